"""What one version of the backlog has and a later one lacks."""

from __future__ import annotations

from todo_lint.formats.changelog.compare import compare
from todo_lint.formats.ids import covers, find_ids, number_of, root_of
from todo_lint.formats.inline import without_emphasis
from todo_lint.formats.markdown import blocks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from todo_lint.formats.changelog.model import Entry
    from todo_lint.formats.tree.model import Task
    from todo_lint.repo.snapshot import Snapshot


def lost_tasks(before: Snapshot, after: Snapshot, base: Snapshot | None = None) -> list[Task]:
    """The tasks that are now nowhere: not in the tree, not in an entry, and not under a new number."""
    if not after.differs(before, after.settings.tree):
        return []
    gone = [task for task in before.tree.by_id.values() if task.id not in after.tree.by_id]
    lost = [task for task in gone if not _is_on_record(task, after)]
    if not lost:
        return []
    excused = _unreadable(after) | _renumbered(lost, before, after, base)
    return [task for task in lost if task.id not in excused]


def lost_entries(before: Snapshot, after: Snapshot) -> list[Entry]:
    """The entries of open sections that are now nowhere, and whose task is not back in the tree."""
    comparison = compare(before.changelog, after.changelog)
    missing = [entry for section in comparison.old if section.is_open for entry in section.entries]
    for section in comparison.new:
        if missing:
            texts = {entry.text for entry in section.entries}
            missing = [entry for entry in missing if entry.text not in texts]
    if not missing:
        return []
    wordings = {entry.wording for entry in comparison.new_entries}
    known = {entry.id for entry in comparison.old_entries} | before.tree.by_id.keys()
    renumbered = {title_of(entry) for entry in comparison.new_entries if entry.id and entry.id not in known}

    def is_kept(entry: Entry) -> bool:
        if not entry.id:
            return entry.wording in wordings
        return (
            entry.id in after.tree.by_id
            or after.changelog.archives(entry.id)
            or title_of(entry) in renumbered
        )

    return [entry for entry in missing if not is_kept(entry)]


def topmost(tasks: Iterable[Task]) -> dict[Task, list[Task]]:
    """The tasks, grouped under the highest of their ancestors that is among them."""
    by_id = {task.id: task for task in tasks}
    groups: dict[Task, list[Task]] = {}
    for task in by_id.values():
        top = next(by_id[one.id] for one in task.lineage() if one.id in by_id)
        groups.setdefault(top, []).append(task)
    return groups


def title_of(holder: Task | Entry) -> str:
    return without_emphasis(holder.title).rstrip(".")


def last_line(files: Snapshot, path: str) -> int:
    return (files.text(path) or "").rstrip().count("\n") + 1


def _is_on_record(task: Task, after: Snapshot) -> bool:
    entry = after.changelog.archive_entry(root_of(task.id))
    return after.changelog.archives(task.id) or bool(entry and covers(entry.dropped, task.id))


def _unreadable(after: Snapshot) -> set[str]:
    """The tasks whose line is still there, though too mistyped to parse. The tree's own rules say so."""
    lines = (block.text for block in blocks(after.tree.text) if block.kind in ("item", "text"))
    return {
        found for line in lines if "[" in line[:4] or line[:2] == "**" for found in find_ids(line[:40])[:1]
    }


def _renumbered(lost: list[Task], before: Snapshot, after: Snapshot, base: Snapshot | None) -> set[str]:
    """Those that gave way to another task with their number, and go on under a new ID."""
    entries = [entry for entry in compare(before.changelog, after.changelog).new_entries if entry.id]
    arrivals: list[Task | Entry] = [*after.tree.tasks, *entries]
    titles = {title_of(one) for one in arrivals if one.id not in before.tree.by_id}
    taken = {number_of(one.id or "") for one in arrivals}
    roots = {root.id: title_of(root) for root in before.tree.roots}
    if base:
        taken |= {number_of(one.id) for one in base.tree.roots if roots.get(one.id) != title_of(one)}
    drained = {title_of(entry) for entry in entries if entry.id not in before.tree.by_id}

    def has_moved(task: Task) -> bool:
        goes_on = title_of(task) in titles or title_of(task.root) in drained
        root_id = task.root.id
        return goes_on and (number_of(task.id) in taken or bool(base and base.changelog.archives(root_id)))

    return {task.id for task in lost if has_moved(task)}
