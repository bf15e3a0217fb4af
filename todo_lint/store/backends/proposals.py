"""The branch that offers the journal's unclaimed roots to a protected base, so that people see them too.

One branch carries them all, as two that each add a task conflict on a server. It only ever gains commits,
and so keeps whatever a reviewer adds to it.
"""

from collections.abc import Collection, Mapping

from todo_lint.formats.plan import edit as plan
from todo_lint.formats.tree import edit
from todo_lint.repo.snapshot import Snapshot
from todo_lint.store import merging, objects
from todo_lint.store.branches import NEW_ROOTS
from todo_lint.store.history import subject
from todo_lint.store.journal import Journal
from todo_lint.store.pending import carry
from todo_lint.store.transaction import Transaction


def on_offer(journal: Journal) -> str:
    """Return the journal's unclaimed roots, as a task tree."""
    waiting = journal.waiting_roots
    return edit.remove_all(waiting.text, [root.id for root in waiting.roots if root.branch])


def open_branch(txn: Transaction) -> str | None:
    """Return the branch. None once it was deleted, here and on the server."""
    branch = txn.journal.state.get("proposal")
    if not branch or (branch not in txn.branches.moved and txn.branches.was_deleted_elsewhere(branch)):
        return None
    return branch if txn.branches.tip(branch) else None


def update(
    txn: Transaction, before: str, message: str, texts: Mapping[str, str], *, may_replace: bool = False
) -> str | None:
    """Bring the branch in step with the journal, whose offer was `before`. Returns it, unless it is gone.

    `texts` are the same step's other edits of the base, which go along. They may be about tasks that the
    base got later. So if the branch conflicts with the base, `may_replace` has a new one carry them.
    """
    path, base, after = txn.settings.tree, txn.backlog.committed(txn.base), on_offer(txn.journal)
    branch = open_branch(txn)
    if branch and texts and not _follow_base(txn, branch) and may_replace:
        branch = None
    if not branch:
        txn.journal.state.pop("proposal", None)
        if after.split() == edit.EMPTY.split() and not texts:
            return None
        branch, before = NEW_ROOTS + txn.branches.token[:8], edit.EMPTY
        txn.journal.state["proposal"] = branch
        txn.branches.move(branch, txn.branches.base_tip)
    files = txn.backlog.committed(branch)
    wanted = {
        name: carry(txn.clone.here, name, txn.settings, base.text(name), text, files.text(name))
        for name, text in texts.items()
    }
    text = wanted.get(path) or files.tree.text or edit.EMPTY
    wanted[path] = _with_roots(text, before, after)
    commit(txn, branch, wanted, message)
    _follow_base(txn, branch)
    if _offers_nothing(txn, branch):
        del txn.journal.state["proposal"]
        txn.branches.move(branch, None)
        return None
    return branch


def close_boxes(txn: Transaction, task_ids: Collection[str], files: Snapshot) -> None:
    """Tick the proposed boxes of tasks that `files` has archived, and cancel those of the others."""
    branch, path = open_branch(txn), txn.settings.plan
    if task_ids and branch and (text := txn.backlog.committed(branch).text(path)):
        text = plan.cancel(plan.tick(text, filter(files.archive.archives, task_ids)), task_ids)
        commit(txn, branch, {path: text}, subject("edit", min(task_ids)))


def _follow_base(txn: Transaction, branch: str) -> bool:
    """Merge the base into the branch. False if they conflict."""
    try:
        merging.merge(txn.backlog, branch, txn.base)
    except merging.MergeConflict:
        return False
    return True


def commit(txn: Transaction, branch: str, texts: Mapping[str, str], message: str) -> None:
    """Commit without linting: the same edit was linted on the base, as the journal shows it."""
    tip = txn.branches.require_tip(branch)
    if changed := {name: text for name, text in texts.items() if text != txn.backlog.at(tip).text(name)}:
        txn.branches.move(
            branch, txn.branches.new_commit(objects.write_files(txn.clone, tip, changed), [tip], message)
        )


def _with_roots(text: str, before: str, after: str) -> str:
    """Return the tree with the roots that changed between the two offers put in, or taken out."""
    old, new = (
        {root.id: edit.source(offer, root.id) for root in edit.parse_or_begin(offer).roots}
        for offer in (before, after)
    )
    text = edit.remove_all(text, (old.keys() - new.keys()) & edit.parse_or_begin(text).by_id.keys())
    for root_id, source in new.items():
        if source != old.get(root_id):
            text = edit.put(text, source)
    return text


def _offers_nothing(txn: Transaction, branch: str) -> bool:
    tip = txn.branches.require_tip(branch)
    fork = txn.clone.fork(tip, txn.branches.base_tip) or tip
    changed = txn.clone.ask("diff-tree", "-r", "--name-only", "-z", fork, tip).split("\0")[:-1]
    words = [(txn.backlog.at(name).tree.text or edit.EMPTY).split() for name in (fork, tip)]
    return {*changed} <= {txn.settings.tree} and words[0] == words[1]
