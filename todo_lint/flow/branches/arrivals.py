"""Roots that wait in the journal, once the protected base has their number.

It is the same task if its proposal or its branch was merged. Otherwise a person typed the number, and the
journal's root takes another.
"""

from __future__ import annotations

from contextlib import suppress

from todo_lint.flow.branches.steps import subject
from todo_lint.flow.numbering import Numbering
from todo_lint.formats.ids import is_within, prefix_of, root_of, task_of_branch, with_new_id
from todo_lint.formats.tree import edit
from todo_lint.formats.tree.model import DONE_WHEN
from todo_lint.merge.three_way import wording
from todo_lint.repo.change import JOURNAL_TREE
from todo_lint.repo.git import HEADS
from todo_lint.store import merging, proposals, replaying
from todo_lint.store.protected import is_same_root, waiting_roots

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.formats.tree.model import Task
    from todo_lint.store.transaction import Transaction
    from todo_lint.store.view import View

_NOTES = ("claims", "wording", "verified")  # what a clone remembers about a root


def settle(txn: Transaction) -> dict[str, str] | None:
    """Stage whatever the base's news calls for. Returns each new ID by the old one, or None if idle."""
    followed, is_reworded = _follow_other_clones(txn), _follow_reviewers(txn)
    waiting = waiting_roots(txn.journal)
    arrived = _arrived(txn, waiting.roots)
    is_unproposed = bool(waiting.roots) and not _is_on_base(txn, txn.journal.state.get("settled"))
    if is_unproposed and not _replay_proposal(txn):
        txn.journal.state.pop("proposal", None)
    if not (followed or is_reworded or arrived or is_unproposed):
        return None
    own = [one for one, twin in arrived.items() if _is_own(txn, waiting.by_id[one], twin)]
    txn.journal.write(JOURNAL_TREE, edit.remove_all(waiting.text, own).encode())
    if any(arrived[one] and not waiting.by_id[one].branch for one in own):
        txn.journal.state.pop("proposal", None)  # it was merged
    before, numbering = proposals.on_offer(txn.journal), Numbering(txn)
    new_ids = {one: numbering.root(prefix_of(one)) for one in arrived if one not in own}
    for old_id, new_id in new_ids.items():
        _renumber(txn, old_id, new_id)
        before = with_new_id(before, old_id, new_id)
    txn.journal.state["settled"] = txn.require_tip(txn.base)
    known = proposals.open_branch(txn)
    branch = proposals.update(txn, before, subject("add", "the tasks that wait in the journal"), {})
    txn.proposal = None if known else branch
    return followed | new_ids


def _is_on_base(view: View, commit: str | None) -> bool:
    return bool(commit and view.clone.is_ancestor(commit, view.require_tip(view.base)))


def _replay_proposal(txn: Transaction) -> bool:
    """Move the proposal off the commits that the base has lost. False if a new one is needed."""
    branch, former = proposals.open_branch(txn), txn.journal.state.get("settled")
    if branch and former and txn.clone.is_ancestor(former, txn.require_tip(branch)):
        with suppress(merging.MergeConflict):
            replaying.replay(txn, [branch], [former])
            return True
    return False


def _arrived(view: View, roots: list[Task]) -> dict[str, Task | None]:
    """By ID, each as the base first had it. None for one that came archived."""
    since, tip = view.journal.state.get("settled"), view.tip(view.base)
    if not roots or not tip or since == tip:
        return {}
    names = [root.id for root in roots]
    options = ("--first-parent", "--reverse", "--format=%H", "--no-patch", "-i", f"-G{'|'.join(names)}")
    span = ("--ignore-missing", tip, *([f"^{since}"] if since else []))
    found: dict[str, Task | None] = {}
    for commit in [*view.clone.ask("log", *options, *span, "--", view.settings.tree).split(), tip]:
        tasks = view.at(commit).tree.by_id
        found = {name: tasks[name] for name in names if name in tasks} | found
    return {name: None for name in names if view.at(tip).changelog.archives(name)} | found


def _is_own(txn: Transaction, root: Task, twin: Task | None) -> bool:
    """Whether the base's task of this ID is the journal's. `twin` is None for one that came archived."""
    proposal, branch = txn.journal.state.get("proposal"), txn.task_branches.get(root.id)
    copies = [txn.committed(one) for one in (proposal, branch) if one and txn.tip(one)]
    versions = [root, *(one.tree.by_id[root.id] for one in copies if root.id in one.tree.by_id)]
    if not twin:
        # Its worker may have changed the title, on a branch that was deleted once it was merged.
        entries = (one.changelog.archive_entry(root.id) for one in (txn.committed(txn.base), *copies))
        landed, *drained = (wording(entry.title) if entry else None for entry in entries)
        return landed in (*drained, *(wording(one.title) for one in versions)) or bool(
            root.branch and not branch
        )
    # So may a reviewer have changed one part, on a proposal that is now gone.
    is_merged = proposal and not root.branch and not proposals.open_branch(txn)
    is_alike = root.value("title") == twin.value("title") or root.meaning(DONE_WHEN) == twin.meaning(
        DONE_WHEN
    )
    return any(is_same_root(one, twin) for one in versions) or bool(is_merged and is_alike)


def _follow_reviewers(txn: Transaction) -> bool:
    """Take into the journal what people have changed in the roots on the proposal."""
    branch, waiting = proposals.open_branch(txn), waiting_roots(txn.journal)
    offered = txn.committed(branch).tree if branch else waiting
    text, on_base = waiting.text, txn.committed(txn.base).tree.by_id
    for root in waiting.roots if not offered.unread_lines else ():
        if root.id in offered.by_id and root.id not in on_base and not root.branch:
            text = edit.put(text, edit.source(offered.text, root.id))
    if text != waiting.text:
        txn.journal.write(JOURNAL_TREE, text.encode())
    return text != waiting.text


def _renumber(txn: Transaction, old_id: str, new_id: str) -> None:
    journal = txn.journal
    waiting = waiting_roots(journal)
    for task in waiting.by_id[old_id].subtree():
        journal.move_talk(task.id, with_new_id(task.id, old_id, new_id))
    others = [one for task_id, one in txn.task_branches.items() if root_of(task_id) != old_id]
    for branch in filter(None, [proposals.open_branch(txn), *others]):
        # Where the branch has the person's task, the ID means that one.
        files = txn.committed(branch)
        known = files.tree.by_id.get(old_id)
        if is_same_root(waiting.by_id[old_id], known) if known else not files.changelog.archives(old_id):
            _renumber_files(txn, branch, old_id, new_id)
    journal.renumber(old_id, new_id)
    for branch in [one for task_id, one in txn.task_branches.items() if is_within(task_id, old_id)]:
        _rename(txn, branch, old_id, new_id)
        journal.state.setdefault("renamed", {})[branch] = new_id
    journal.write(JOURNAL_TREE, with_new_id(waiting.text, old_id, new_id).encode())
    news = f"renumbered from {old_id}, which {txn.base} has for another task"
    journal.add_comment(new_id, None, "note", news)
    journal.tell(new_id, news, None, journal.with_role("pm"))


def _follow_other_clones(txn: Transaction) -> dict[str, str]:
    """Rename this clone's copies of the branches that another clone renamed."""
    new_ids = {}
    for branch, new_id in txn.journal.state.get("renamed", {}).items():
        if txn.clone.remote and HEADS + branch in txn.local and not txn.on_remote(HEADS + branch):
            old_id = root_of(task_of_branch(branch) or "")
            txn.follow(_rename(txn, branch, old_id, new_id))
            new_ids[old_id] = new_id
    return new_ids


def _rename(txn: Transaction, branch: str, old_id: str, new_id: str) -> str:
    """Give a branch its new name and IDs. Its checkout follows, with whatever is uncommitted there."""
    name, tip = with_new_id(branch, old_id, new_id), txn.require_tip(branch)
    theirs = txn.tip(name)
    if not theirs or not txn.clone.is_ancestor(tip, theirs):
        _renumber_files(txn, branch, old_id, new_id)
        if theirs:
            with suppress(merging.MergeConflict):
                merging.merge(txn, branch, name, f"Merge {name} into {branch}")
        txn.move(name, txn.require_tip(branch))
    if checkout := txn.checkouts.get(branch):
        txn.check_out(checkout, name)
    txn.move(branch, None)
    for kind in _NOTES:
        if note := txn.clone.recall(kind, old_id):
            txn.clone.remember(with_new_id(note, old_id, new_id), kind, new_id)
    return name


def _renumber_files(txn: Transaction, branch: str, old_id: str, new_id: str) -> None:
    files = txn.committed(branch)
    texts = {
        path: with_new_id(text, old_id, new_id) for path in txn.settings.files if (text := files.text(path))
    }
    proposals.commit(txn, branch, texts, f"{subject('edit', new_id)}\n\nRenumbered from {old_id}.")
