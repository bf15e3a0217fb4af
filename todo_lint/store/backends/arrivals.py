"""Roots that wait in the journal, once the protected base has their number.

It is the same task if its proposal or its branch was merged. Otherwise a person typed the number, and the
journal's root takes another.
"""

from contextlib import suppress

from todo_lint.formats.ids import is_within, prefix_of, with_new_id
from todo_lint.formats.plan import edit as plan
from todo_lint.formats.tree import edit
from todo_lint.formats.tree.model import DONE_WHEN, Task
from todo_lint.merge.three_way import wording
from todo_lint.store import merging, replaying
from todo_lint.store.backends import proposals
from todo_lint.store.branches import PROPOSALS, tree_of
from todo_lint.store.history import subject
from todo_lint.store.numbering import Numbering
from todo_lint.store.transaction import Transaction


def has_clash(txn: Transaction) -> bool:
    """Say whether the base may have given the number of a waiting root to another task."""
    base = txn.backlog.committed(txn.base)
    for root in txn.journal.waiting_roots.roots:
        known = base.tree.by_id.get(root.id)
        entry = None if known else base.archive.archive_entry(root.id)
        if (known and not _is_same(root, known)) or (entry and entry.title != root.title):
            return True
    return False


def settle(txn: Transaction) -> dict[str, str] | None:
    """Stage whatever the base's news calls for. Returns each new ID by the old one, or None if idle."""
    state = txn.journal.state
    followed, is_reworded = _follow_other_clones(txn), _follow_reviewers(txn)
    waiting = txn.journal.waiting_roots
    arrived = _arrivals(txn, waiting.roots)
    is_unproposed = bool(waiting.roots) and not _is_on_base(txn, state.get("settled"))
    if is_unproposed and not _replay_proposal(txn):
        state.pop("proposal", None)
    if not (followed or is_reworded or arrived or is_unproposed):
        return None
    twins = {root_id: txn.backlog.at(commit).tree.by_id.get(root_id) for root_id, commit in arrived.items()}
    own = [root_id for root_id, twin in twins.items() if _is_own(txn, waiting.by_id[root_id], twin)]
    txn.journal.set_waiting_roots(edit.remove_all(waiting.text, own))
    if any(twins[root_id] and not waiting.by_id[root_id].branch for root_id in own):
        state.pop("proposal", None)  # it was merged
    before, numbering = proposals.on_offer(txn.journal), Numbering(txn)
    new_ids = {old_id: numbering.root(prefix_of(old_id)) for old_id in arrived if old_id not in own}
    base = relinked = txn.backlog.committed(txn.base).tree.text
    for old_id, new_id in new_ids.items():
        _renumber(txn, old_id, new_id)
        before = with_new_id(before, old_id, new_id)
        relinked = _relinked(txn, relinked, arrived[old_id], old_id, new_id)
    txn.journal.state["settled"] = txn.branches.base_tip
    texts = {txn.settings.tree: relinked} if relinked != base else {}
    texts |= _tick_landed(txn, [task.id for root_id in own for task in waiting.by_id[root_id].subtree()])
    proposals.update(
        txn, before, subject("add", "the tasks that wait in the journal"), texts, may_replace=True
    )
    return followed | new_ids


def _tick_landed(txn: Transaction, task_ids: list[str]) -> dict[str, str]:
    """Tick the boxes that the work's pull request never had. Returns the base's plan, if it has got one."""
    base, path = txn.backlog.committed(txn.base), txn.settings.plan
    landed = list(filter(base.archive.archives, task_ids))
    proposals.close_boxes(txn, landed, base)
    text = base.text(path) or ""
    ticked = plan.tick(text, landed)
    return {path: ticked} if ticked != text else {}


def _is_same(root: Task, other: Task) -> bool:
    return root.value("title") == other.value("title") and root.meaning(DONE_WHEN) == other.meaning(DONE_WHEN)


def _is_on_base(txn: Transaction, commit: str | None) -> bool:
    return bool(commit and txn.clone.is_ancestor(commit, txn.branches.base_tip))


def _replay_proposal(txn: Transaction) -> bool:
    """Move the proposal off the commits that the base has lost. False if a new one is needed."""
    branch, former = proposals.open_branch(txn), txn.journal.state.get("settled")
    if branch and former and txn.clone.is_ancestor(former, txn.branches.require_tip(branch)):
        with suppress(merging.MergeConflict):
            replaying.replay(txn.backlog, [branch], [former])
            return True
    return False


def _arrivals(txn: Transaction, roots: list[Task]) -> dict[str, str]:
    """Return the commit in which the base first had each of these IDs. Its tip, if one came archived."""
    since, tip = txn.journal.state.get("settled"), txn.branches.tip(txn.base)
    if not roots or not tip or since == tip:
        return {}
    names = [root.id for root in roots]
    options = ("--first-parent", "--reverse", "--format=%H", "--no-patch", "-i", f"-G{'|'.join(names)}")
    span = ("--ignore-missing", tip, *([f"^{since}"] if since else []))
    found: dict[str, str] = {}
    for commit in [*txn.clone.ask("log", *options, *span, "--", txn.settings.tree).split(), tip]:
        tasks = txn.backlog.at(commit).tree.by_id
        found = {name: commit for name in names if name in tasks} | found
    return {name: tip for name in names if txn.backlog.at(tip).archive.archives(name)} | found


def _is_own(txn: Transaction, root: Task, twin: Task | None) -> bool:
    """Say whether the base's task of this ID is the journal's. `twin` is None for one that came archived."""
    proposal, branch = txn.journal.state.get("proposal"), txn.branches.of_tasks.get(root.id)
    copies = [txn.backlog.committed(name) for name in (proposal, branch) if name and txn.branches.tip(name)]
    versions = [root, *(files.tree.by_id[root.id] for files in copies if root.id in files.tree.by_id)]
    if not twin:
        # Its worker may have changed the title, on a branch that was deleted once it was merged.
        entries = (
            files.archive.archive_entry(root.id) for files in (txn.backlog.committed(txn.base), *copies)
        )
        landed, *drained = (wording(entry.title) if entry else None for entry in entries)
        is_known = landed in (*drained, *(wording(version.title) for version in versions))
        return is_known or bool(root.branch and not branch)
    # So may a reviewer have changed one part, on a proposal that is now gone.
    is_merged = proposal and not root.branch and not proposals.open_branch(txn)
    is_alike = root.value("title") == twin.value("title") or root.meaning(DONE_WHEN) == twin.meaning(
        DONE_WHEN
    )
    return any(_is_same(version, twin) for version in versions) or bool(is_merged and is_alike)


def _follow_reviewers(txn: Transaction) -> bool:
    """Take into the journal what people have changed in the roots on the proposal."""
    branch, waiting = proposals.open_branch(txn), txn.journal.waiting_roots
    offered = txn.backlog.committed(branch).tree if branch else waiting
    text, on_base = waiting.text, txn.backlog.committed(txn.base).tree.by_id
    for root in waiting.roots if not offered.unread_lines else ():
        if root.id in offered.by_id and root.id not in on_base and not root.branch:
            text = edit.put(text, edit.source(offered.text, root.id))
    if text != waiting.text:
        txn.journal.set_waiting_roots(text)
    return text != waiting.text


def _renumber(txn: Transaction, old_id: str, new_id: str) -> None:
    journal, branches, waiting = txn.journal, txn.branches, txn.journal.waiting_roots
    for task in waiting.by_id[old_id].subtree():
        journal.move_talk(task.id, with_new_id(task.id, old_id, new_id))
    others = [branch for branch in branches.of_tasks.values() if tree_of(branch) != old_id]
    edits = [branch for branch in branches.local if branch.startswith(PROPOSALS)]
    for branch in filter(None, dict.fromkeys([proposals.open_branch(txn), *edits, *others])):
        if branch in edits and branches.was_deleted_elsewhere(branch):
            continue
        # Where the branch has the person's task, the ID means that one.
        files = txn.backlog.committed(branch)
        known = files.tree.by_id.get(old_id)
        if _is_same(waiting.by_id[old_id], known) if known else not files.archive.archives(old_id):
            _renumber_files(txn, branch, old_id, new_id)
    journal.renumber(old_id, new_id)
    for branch in branches.of_tree(old_id):
        _rename(txn, branch, old_id, new_id)
        journal.state.setdefault("renamed", {})[branch] = new_id
    journal.set_waiting_roots(with_new_id(waiting.text, old_id, new_id))
    journal.add_comment(
        new_id, None, "note", f"renumbered from {old_id}, which {txn.base} has for another task"
    )


def _relinked(txn: Transaction, text: str, arrival: str, old_id: str, new_id: str) -> str:
    """Correct the links that the base had before the person's task came. They meant the journal's root."""
    tasks = edit.parse_or_begin(text).by_id

    def corrected(link: str | None, earlier: Task) -> str | None:
        is_stale = link and is_within(link, old_id) and link in (*earlier.depends, earlier.origin)
        return with_new_id(link, old_id, new_id) if link and is_stale else link

    for earlier in txn.backlog.at(f"{arrival}~1").tree.tasks:
        if task := tasks.get(earlier.id):
            depends = tuple(corrected(link, earlier) for link in task.depends)
            origin = corrected(task.origin, earlier)
            if (depends, origin) != (task.depends, task.origin):
                text = edit.update(text, task.id, depends=depends, origin=origin)
    return text


def _follow_other_clones(txn: Transaction) -> dict[str, str]:
    """Rename this clone's copies of the branches that another clone renamed."""
    new_ids = {}
    for branch, new_id in txn.journal.state.get("renamed", {}).items():
        if branch in txn.branches.local and txn.branches.was_deleted_elsewhere(branch):
            old_id = tree_of(branch) or ""
            txn.branches.follow(_rename(txn, branch, old_id, new_id))
            new_ids[old_id] = new_id
    return new_ids


def _rename(txn: Transaction, branch: str, old_id: str, new_id: str) -> str:
    """Give a branch its new name and IDs. Its checkout follows, with whatever is uncommitted there."""
    branches, name = txn.branches, with_new_id(branch, old_id, new_id)
    theirs = branches.tip(name)
    if not theirs or not txn.clone.is_ancestor(branches.require_tip(branch), theirs):
        _renumber_files(txn, branch, old_id, new_id)
        if theirs:
            with suppress(merging.MergeConflict):
                merging.merge(txn.backlog, branch, name)
        branches.move(name, branches.require_tip(branch))
    if checkout := txn.checkouts.of.get(branch):
        txn.checkouts.switch(checkout, name)
    branches.move(branch, None)
    notes = txn.clone.notes
    if claim := notes.claims.get(old_id):
        notes.claims.put(claim, new_id)
    if source := notes.verified.get(old_id):
        notes.verified.put(source, new_id)
    if shown := notes.wording.get(old_id):
        notes.wording.put({with_new_id(task_id, old_id, new_id): shown[task_id] for task_id in shown}, new_id)
    return name


def _renumber_files(txn: Transaction, branch: str, old_id: str, new_id: str) -> None:
    files = txn.backlog.committed(branch)
    texts = {
        path: with_new_id(text, old_id, new_id) for path in txn.settings.files if (text := files.text(path))
    }
    proposals.commit(txn, branch, texts, f"{subject('edit', new_id)}\n\nRenumbered from {old_id}.")
