"""A finished root leaves the tree and enters the changelog."""

from collections.abc import Collection
from typing import NamedTuple

from todo_lint.formats import matrix
from todo_lint.formats.changelog import edit as changelog
from todo_lint.formats.ids import KINDS, find_ids, prefix_of
from todo_lint.formats.messages import is_breaking
from todo_lint.formats.plan import edit as plan
from todo_lint.formats.readme import is_same_source
from todo_lint.formats.tree import edit
from todo_lint.formats.tree.model import PLACEHOLDER, Task
from todo_lint.repo.snapshot import README, Edited, Snapshot
from todo_lint.steps.finish.records import Record
from todo_lint.store.history import subject
from todo_lint.store.transaction import Transaction

_LOOK_BACK = 2000  # commits; a drop further back is in no range that is still to be squashed


class Trail(NamedTuple):
    """What the work on a tree left in git, as far as its entry tells of it."""

    before: Snapshot  # the base
    messages: str
    changed: list[str]
    dropped: Collection[str] = ()  # descendants that the base may not know


def drain(txn: Transaction, branch: str, root_id: str, record: Record) -> None:
    files = txn.backlog.on(branch)
    root = files.tree.by_id[root_id]
    changed = txn.history.changed_by(branch, "--diff-filter=d")
    trail = Trail(
        txn.files, txn.history.messages(root, branch), changed, _dropped_by_commits(txn, branch, root)
    )
    texts = drained_texts(files, root, trail, record.reasons, record.signed_off)
    txn.commit(branch, texts, f"{subject('drain', root_id)}\n\n{record}")


def drained_texts(
    files: Snapshot, root: Task, trail: Trail, waived: list[str], signed_off: str | None
) -> dict[str, str]:
    """Return the files with the root archived. The tree comes last, so that it is written last."""
    settings, ids = files.settings, [task.id for task in root.subtree()]
    archive = files.archive.text or (
        changelog.EMPTY_ARCHIVE if settings.separate_archive else changelog.EMPTY
    )
    # Without a commit, a kill can come between the two files.
    if not files.archive.archives(root.id):
        entry = changelog.archive_text(
            root.id,
            root.title,
            type=_type(root, trail.messages),
            ref=root.ref,
            validated=root.commands if waived else _with_former_check(root, trail),
            signed_off=signed_off,
            origin=root.origin,
            docs=_docs_changed(trail, files),
            dropped=_dropped(trail, root),
            includes=ids[1:],
            child_checks=root.checks_below_unknown_to(trail.before.tree.by_id.get(root.id)),
            waived=waived,
        )
        archive = changelog.add_entry(archive, KINDS[prefix_of(root.id)][0], entry)
    texts = {settings.archive: archive}
    if text := files.text(settings.plan):
        texts[settings.plan] = plan.tick(text, ids)
    texts |= _filled_matrix(Edited(files, texts), root)
    texts[settings.tree] = edit.remove(files.tree.text, root.id)
    return texts


def _with_former_check(root: Task, trail: Trail) -> tuple[str, ...]:
    """Return the root's commands, and any that the base has instead. With no waiver, those passed too."""
    planned = trail.before.tree.by_id.get(root.id)
    former = planned.commands if planned and root.commands else ()
    return (*root.commands, *(command for command in former if command not in (*root.commands, PLACEHOLDER)))


def complete_drain(txn: Transaction, branch: str, root: Task, record: Record) -> None:
    """Add what has come while a drained root waited: waivers, a breaking commit, complete matrix rows."""
    files = txn.backlog.on(branch)
    entry = files.archive.archive_entry(root.id)
    path = files.path_of(entry) if entry else txn.settings.archive
    archive = changelog.add_waivers(files.text(path) or "", root.id, record.reasons)
    if (kind := _type(root, txn.history.messages(root, branch))).endswith("!"):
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


def _type(root: Task, messages: str) -> str:
    """Return the entry's type, with a `!` if a commit is a breaking change, for the release to see."""
    kind = KINDS[prefix_of(root.id)][1]
    return f"{kind}!" if is_breaking(messages) else kind


def _docs_changed(trail: Trail, files: Snapshot) -> list[str]:
    paths = [path for path in trail.changed if path == README or path.startswith("docs/")]
    if README in paths and is_same_source(trail.before.text(README), files.text(README)):
        paths.remove(README)
    return paths


def _dropped_by_commits(txn: Transaction, branch: str, root: Task) -> set[str]:
    lead = f"{subject('drop', root.id)}."
    return {find_ids(line)[0] for line in txn.history.subjects(branch, _LOOK_BACK) if line.startswith(lead)}


def _dropped(trail: Trail, root: Task) -> list[str]:
    """Return the descendants that the base knows or a commit drops. A squash merge erases those commits."""
    known = trail.before.tree.by_id.get(root.id)
    ids = {*trail.dropped, *(task.id for task in (known.subtree() if known else ()))}
    ids -= {task.id for task in root.subtree()}
    return sorted(ids, key=lambda task_id: [int(part) for part in task_id.split(".")[1:]])
