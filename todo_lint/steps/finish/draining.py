"""A finished root leaves the tree and enters the changelog."""

import re

from todo_lint.formats import matrix
from todo_lint.formats.changelog import edit as changelog
from todo_lint.formats.ids import KINDS, find_ids, prefix_of
from todo_lint.formats.plan import edit as plan
from todo_lint.formats.readme import is_same_source
from todo_lint.formats.tree import edit
from todo_lint.formats.tree.model import Task
from todo_lint.repo.snapshot import README, Edited, Snapshot
from todo_lint.steps.finish.records import Record
from todo_lint.store.history import subject
from todo_lint.store.transaction import Transaction

_BREAKING = re.compile(r"^([a-z]+(\([^()\n]*\))?!|BREAKING[ -]CHANGE): ", re.MULTILINE)
_LOOK_BACK = 2000  # commits; a drop further back is in no range that is still to be squashed


def drain(txn: Transaction, branch: str, root_id: str, record: Record) -> None:
    settings, files = txn.settings, txn.backlog.on(branch)
    root = files.tree.by_id[root_id]
    ids = [task.id for task in root.subtree()]
    archive = files.archive.text or (
        changelog.EMPTY_ARCHIVE if settings.separate_archive else changelog.EMPTY
    )
    # Without git, a kill can come between the two files.
    if not files.archive.archives(root_id):
        entry = changelog.archive_text(
            root_id,
            root.title,
            type=_type(txn, branch, root),
            ref=root.ref,
            validated=root.commands,
            origin=root.origin,
            docs=_docs_changed(txn, branch),
            dropped=_dropped(txn, branch, root),
            includes=ids[1:],
            waived=record.reasons,
        )
        archive = changelog.add_entry(archive, KINDS[prefix_of(root_id)][0], entry)
    texts = {settings.archive: archive}
    if text := files.text(settings.plan):
        texts[settings.plan] = plan.tick(text, ids)
    texts |= _filled_matrix(Edited(files, texts), root)
    texts[settings.tree] = edit.remove(files.tree.text, root_id)
    txn.commit(branch, texts, f"{subject('drain', root_id)}\n\n{record}")


def complete_drain(txn: Transaction, branch: str, root: Task, record: Record) -> None:
    """Add what has come while a drained root waited: waivers, a breaking commit, complete matrix rows."""
    files = txn.backlog.on(branch)
    entry = files.archive.archive_entry(root.id)
    path = files.path_of(entry) if entry else txn.settings.archive
    archive = changelog.add_waivers(files.text(path) or "", root.id, record.reasons)
    if (kind := _type(txn, branch, root)).endswith("!"):
        lead = f"**{root.id}** ("
        archive = archive.replace(f"{lead}{kind[:-1]})", f"{lead}{kind})")
    texts = {path: archive}
    texts |= _filled_matrix(Edited(files, texts), root)
    if any(text != files.text(path) for path, text in texts.items()):
        txn.commit(branch, texts, f"{subject('edit', root.id)}\n\n{record}")


def _filled_matrix(files: Snapshot, root: Task) -> dict[str, str]:
    path = matrix.locate(files.text)
    if not path:
        return {}
    return {path: matrix.fill(files.text(path) or "", files.archive.archives, root.id, root.commands)}


def _type(txn: Transaction, branch: str, root: Task) -> str:
    """Return the entry's type, with a `!` if a commit is a breaking change, for the release to see."""
    kind = KINDS[prefix_of(root.id)][1]
    return f"{kind}!" if _BREAKING.search(txn.history.messages(root, branch)) else kind


def _docs_changed(txn: Transaction, branch: str) -> list[str]:
    changed = txn.history.changed_by(branch, "--diff-filter=d")
    paths = [path for path in changed if path == README or path.startswith("docs/")]
    before, after = (txn.backlog.committed(name) for name in (txn.base, branch))
    if README in paths and is_same_source(before.text(README), after.text(README)):
        paths.remove(README)
    return paths


def _dropped(txn: Transaction, branch: str, root: Task) -> list[str]:
    """Return the descendants that the base knows or a commit drops. A squash merge erases those commits."""
    known = txn.files.tree.by_id.get(root.id)
    ids = {task.id for task in known.subtree()} if known else set()
    lead = f"{subject('drop', root.id)}."
    ids |= {find_ids(line)[0] for line in txn.history.subjects(branch, _LOOK_BACK) if line.startswith(lead)}
    ids -= {task.id for task in root.subtree()}
    return sorted(ids, key=lambda task_id: [int(part) for part in task_id.split(".")[1:]])
