"""Bringing one branch into a tree's branch."""

from __future__ import annotations

from todo_lint.flow.branches.steps import subject
from todo_lint.flow.numbering import Numbering
from todo_lint.formats.ids import parent_of, prefix_of, root_of, task_of_branch, with_new_id
from todo_lint.formats.tree import edit
from todo_lint.merge.tree import collisions
from todo_lint.store.merging import merge
from todo_lint.store.replaying import replay_tree

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.store.transaction import Transaction


def merge_subject(source: str, into: str) -> str:
    return f"Merge {task_of_branch(source) or source} into {task_of_branch(into) or into}"


def bring_in(txn: Transaction, branch: str, source: str) -> bool:
    """Merge `source` into a task's branch. False if there was nothing new."""
    root_id = root_of(task_of_branch(branch) or "")
    is_new = (source == txn.base and replay_tree(txn, root_id, branch)) or _merge(txn, branch, source)
    # A protected base may get a root, by its proposal, only after the branch has drained it.
    files = txn.files(branch) if is_new and txn.is_protected else None
    if files and root_id in files.tree.by_id and files.changelog.archives(root_id):
        txn.commit(
            branch, {txn.settings.tree: edit.remove(files.tree.text, root_id)}, subject("edit", root_id)
        )
    return is_new


def _merge(txn: Transaction, branch: str, source: str) -> bool:
    ours, theirs = txn.require_tip(branch), txn.require_tip(source)
    fork = txn.clone.fork(ours, theirs)
    if fork == theirs:
        return False
    if fork and fork != ours:
        _give_way(txn, branch, fork, theirs)
    return merge(txn, branch, source, merge_subject(source, branch))


def _give_way(txn: Transaction, branch: str, fork: str, theirs: str) -> None:
    """Where both sides made a task with one ID, ours gets another, unless it is claimed."""
    old, ours, other = txn.at(fork).tree, txn.committed(branch).tree, txn.at(theirs)
    added = [task for task in ours.tasks if task.id not in old.by_id]
    if not added:
        return
    taken = {*collisions(old.text, ours.text, other.tree.text)}
    taken |= {task.id for task in added if not task.parent and other.changelog.archives(task.id)}
    for task in (task for task in added if task.id in taken and not task.branch):
        numbering, parent = Numbering(txn, branch), parent_of(task.id)
        new_id = numbering.child(parent) if parent else numbering.root(prefix_of(task.id))
        files = txn.files(branch)
        texts = {txn.settings.tree: edit.renumber(files.tree.text, task.id, new_id)}
        if text := files.text(txn.settings.plan):
            texts[txn.settings.plan] = with_new_id(text, task.id, new_id)
        txn.commit(
            branch, texts, f"{subject('edit', new_id)}\n\nRenumbered from {task.id}, which the base has."
        )
