"""Claiming a tree and opening the branches that lead to one of its tasks."""

from __future__ import annotations

from todo_lint.flow import presence
from todo_lint.flow.board import Board
from todo_lint.flow.branches import claims, steps
from todo_lint.flow.start.handout import is_to_start
from todo_lint.formats.ids import root_of
from todo_lint.formats.tree import edit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.flow.session import Session
    from todo_lint.formats.tree.model import Task
    from todo_lint.store.merging import MergeConflict
    from todo_lint.store.transaction import Transaction


def enter_tree(session: Session, txn: Transaction, board: Board, root: Task, checkout: str) -> Board:
    """Claim the tree unless it is the caller's already, and see that its root has a branch."""
    is_new = not board.is_claimed(root.id)
    if is_new:
        claims.stake_claim(txn, root, in_place=not txn.clone.is_own_worktree(checkout))
    if session.handle:
        presence.take(txn, root.id, session.handle)
    if not txn.clone.has_git:
        return Board(txn)
    branch = steps.branch_name(txn, root)
    if not txn.tip(branch):
        txn.move(branch, txn.require_tip(txn.base))
        if txn.is_protected:
            text = edit.put(txn.files(branch).tree.text, edit.source(txn.files(txn.base).tree.text, root.id))
            message = f"{steps.subject('claim', root.id)} on {branch}\n\nClaim: {txn.token}"
            txn.commit(branch, {txn.settings.tree: text}, message)
    elif is_new and not ((active := board.active(root.id)) and active.id == root.id):
        # What was edited while nobody held the tree is on both sides, and is joined before either goes on.
        _bring_in(txn, branch, txn.base, [])
    return Board(txn)


def restore_ancestors(txn: Transaction, task: Task) -> None:
    """A branch above an active task may have been deleted by hand. All that it held is in the task's."""
    upstream = txn.base
    for one in task.lineage()[:-1] if txn.clone.has_git else ():
        branch = steps.branch_name(txn, one)
        if not txn.tip(branch):
            txn.move(branch, txn.require_tip(upstream))
        upstream = branch


def open_branches(txn: Transaction, board: Board, task: Task, clashes: list[MergeConflict]) -> Task:
    """Give the task and each ancestor a branch that has all it depends on."""
    upstream = txn.base
    for one in task.lineage():
        branch = steps.branch_name(txn, one) if txn.clone.has_git else txn.base
        if txn.clone.has_git and not txn.tip(branch):
            txn.move(branch, txn.require_tip(upstream))
        elif txn.clone.has_git and one.parent:
            _bring_in(txn, branch, upstream, clashes if one is task else [])
        state = steps.placed(txn, one, "build children" if one is not task else "decompose")
        if (one is not task or not is_to_start(task)) and state != one.state:
            steps.set_task(txn, branch, one.id, steps.subject("start", one.id), state=state)
        upstream = branch
    for need in task.needs if txn.clone.has_git else ():
        sibling = board.get(need) if root_of(need) == task.root.id else None
        if sibling or not txn.committed(upstream).changelog.archives(need):
            _bring_in(txn, upstream, board.home_of(sibling) if sibling else txn.base, clashes)
    return Board(txn).find(task.id)


def _bring_in(txn: Transaction, branch: str, source: str, clashes: list[MergeConflict]) -> None:
    """A conflict does not stop the start. It is left in the checkout afterwards, or met again at `done`."""
    from todo_lint.flow.branches.merges import bring_in
    from todo_lint.store.merging import MergeConflict

    try:
        bring_in(txn, branch, source)
    except MergeConflict as clash:
        clashes.append(clash)
