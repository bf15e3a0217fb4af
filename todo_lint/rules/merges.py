"""D9: a merge keeps what each side added."""

from __future__ import annotations

from todo_lint.formats.changelog.compare import compare
from todo_lint.formats.text import nearest
from todo_lint.rules.losses import last_line, lost_entries, lost_tasks, title_of, topmost
from todo_lint.rules.rule import ERROR, Example, Rule
from todo_lint.rules.samples import ADDED, changelog, tree

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence

    from todo_lint.formats.changelog.model import Entry
    from todo_lint.formats.tree.model import Task
    from todo_lint.repo.change import Change
    from todo_lint.repo.snapshot import Revision, Snapshot
    from todo_lint.rules.rule import Finding

_OURS, _THEIRS = "- Send invoices by mail.\n", "- Print receipts.\n"


def _merge(result: str) -> Example:
    merged = changelog(unreleased=ADDED + _THEIRS)
    return Example(changelog(unreleased=ADDED + result), tree() | changelog(), merged=merged)


D9 = Rule(
    "D9",
    ERROR,
    "A merge loses a task or entry that one side added",
    "Settling a conflict by taking one side's file discards the other's work, and the merge's diff does "
    "not show it. After `todo-flow init`, git merges these files by task and entry.",
    bad=_merge(_OURS),
    good=_merge(_OURS + _THEIRS),
)


def losses(change: Change) -> dict[str, Finding | None]:
    """What the change's merges lost, by ID or wording. A lost task's descendants have no finding."""
    merges: Iterable[tuple[Snapshot, Sequence[Revision]]]
    merges = [(change.after, change.befores)] if change.is_merge else change.history.merges()
    found: dict[str, Finding | None] = {}
    for result, parents in merges:
        paths = change.settings.tree, change.settings.changelog
        if not any(result.differs(side, path) for side in parents for path in paths):
            continue
        if any(files.damage(path) for files in (result, *parents) for path in paths):
            continue
        merge = "the merge" if result is change.after else f"merge {getattr(result, 'revision', '')[:12]}"
        for side in parents:
            hint = f"copy it back from `git show {side.revision[:12]}:%s`"
            for top, tasks in topmost(_tasks(change, result, side, parents)).items():
                path, message = change.settings.tree, f"{merge} loses {top.id}, which one side added"
                found |= dict.fromkeys(task.id for task in tasks)
                found[top.id] = D9.at(
                    path, min(top.line, last_line(change.after, path)), message, hint % path
                )
            for entry in _entries(change, result, side, parents):
                path, section = change.settings.changelog, change.after.changelog.unreleased
                message = f"{merge} loses an entry that one side added: {entry.id or entry.text[:60]}"
                found[entry.id or entry.wording] = D9.at(
                    path, section.line if section else 1, message, hint % path
                )
    return found


def _tasks(change: Change, result: Snapshot, side: Revision, parents: Sequence[Revision]) -> Iterator[Task]:
    lost = [*lost_tasks(side, result, change.base_files), *_overwritten(result, side, parents)]
    if lost and result is not change.after:
        still = {
            *lost_tasks(side, change.after, change.base_files),
            *_overwritten(change.after, side, parents),
        }
        lost = [task for task in lost if task in still]
    fork = change.history.fork(parents) if lost else None
    for task in lost:
        if fork and task.id not in fork.tree.by_id and not change.history.dropped(task.id):
            yield task


def _overwritten(result: Snapshot, side: Revision, parents: Sequence[Revision]) -> list[Task]:
    """The tasks whose ID another side gave to another task, which alone is left."""
    if not result.differs(side, result.settings.tree):
        return []
    titles = {title_of(task) for task in result.tree.tasks}
    others = [parent.tree.by_id for parent in parents if parent is not side]
    kept = result.tree.by_id
    return [
        task
        for task in side.tree.tasks
        if task.id in kept
        and title_of(task) not in titles
        and any(task.id in other and other[task.id].title == kept[task.id].title for other in others)
        and not any(
            title_of(task) == title_of(one) for one in compare(side.changelog, result.changelog).new_entries
        )
    ]


def _entries(
    change: Change, result: Snapshot, side: Revision, parents: Sequence[Revision]
) -> Iterator[Entry]:
    lost = lost_entries(side, result)
    if lost and result is not change.after:
        still = set(lost_entries(side, change.after))
        lost = [entry for entry in lost if entry in still]
    fork = change.history.fork(parents) if lost else None
    if not fork:
        return
    own = compare(fork.changelog, side.changelog)
    old, new = ({entry.wording: entry for entry in side} for side in (own.old_entries, own.new_entries))
    # An entry in other words is not lost: the side reworded an old one, or the merge reworded the side's.
    rewordings = [entry.text for wording, entry in old.items() if wording not in new]
    rewordings += _written_in(result, parents)
    for entry in lost:
        if entry.id:
            if not fork.changelog.archives(entry.id) and not change.history.dropped(entry.id):
                yield entry
        elif entry.wording in new and entry.wording not in old and not nearest(entry.text, rewordings):
            yield entry


def _written_in(result: Snapshot, parents: Sequence[Revision]) -> list[str]:
    """The entries that neither side had."""
    comparisons = [compare(parent.changelog, result.changelog) for parent in parents]
    known = {entry.wording for one in comparisons for entry in one.old_entries}
    fresh = set.intersection(*(set(one.new_entries) for one in comparisons))
    return [entry.text for entry in fresh if entry.wording not in known]
