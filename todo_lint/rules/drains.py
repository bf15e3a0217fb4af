"""D, drains: no task and no archive entry goes without a trace.

D2 to D6, about what a new archive entry says, are in `archive_entries`.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from todo_lint.formats.changelog.compare import compare
from todo_lint.formats.changelog.model import Entry
from todo_lint.formats.ids import covers, find_ids, number_of, root_of
from todo_lint.formats.markdown import bare_title, blocks
from todo_lint.formats.text import nearest
from todo_lint.formats.tree.model import ACTIVE, DONE, Task
from todo_lint.repo.change import Change
from todo_lint.repo.snapshot import Revision, Snapshot
from todo_lint.rules.archive_entries import check_entries, new_entries
from todo_lint.rules.rule import ERROR, WARNING, Example, Finding, Rule
from todo_lint.rules.samples import ADDED, ARCHIVE, TASK, changelog, tree

_BRANCH = "todo/FEAT-001-export-invoices"
_CLAIMED = tree(TASK, f"  - State: branch {_BRANCH} from main; next: start FEAT-001\n") | changelog()
_DRAINED = tree() | ARCHIVE

D1 = Rule(
    "D1",
    ERROR,
    "Started work vanishes from the tree",
    "A task that is active, verified or claimed leaves TODO.md in one of two ways: into the changelog, or "
    "by a commit whose subject drops it, as `todo-flow drop` writes. Deleting a TODO.md that holds tasks "
    "counts too.",
    bad=Example(tree(), _CLAIMED, branch=_BRANCH),
    good=Example(_DRAINED, _CLAIMED, branch=_BRANCH),
)
D7 = Rule(
    "D7",
    ERROR,
    "An archive entry vanishes from Unreleased",
    "The entry is all that is left of the task. If the work was reverted, the task goes back to TODO.md.",
    bad=Example(changelog(), _DRAINED),
    good=Example(tree(TASK) | changelog(), _DRAINED),
)
D8 = Rule(
    "D8",
    WARNING,
    "A task leaves the tree unrecorded, or an entry archives a task that never was",
    "An ID that is on no record may be given out again, and one that was never in TODO.md is most likely "
    "mistyped. `todo-flow drop` removes a task and records why.",
    bad=Example(tree(), tree(TASK) | changelog()),
    good=Example(_DRAINED, tree(TASK) | changelog()),
)


_OURS, _THEIRS = "- Send invoices by mail.\n", "- Print receipts.\n"


def _merge_example(result: str) -> Example:
    merged = changelog(unreleased=ADDED + _THEIRS)
    return Example(changelog(unreleased=ADDED + result), tree() | changelog(), merged=merged)


D9 = Rule(
    "D9",
    ERROR,
    "A merge loses a task or entry that one side added",
    "Settling a conflict by taking one side's file discards the other's work, and the merge's diff does "
    "not show it. After `todo-flow init`, git merges these files by task and entry.",
    bad=_merge_example(_OURS),
    good=_merge_example(_OURS + _THEIRS),
)


def check(change: Change, *, are_releases_refused: bool = False) -> Iterator[Finding]:
    """Where C1 refuses the edits of releases, the entries in those are not judged besides."""
    after, befores, settings = change.after, change.befores, change.settings
    if not befores or any(before.damage(path) for before in befores for path in settings.archives):
        return
    if not any(files.tree.is_task_tree for files in (after, *befores)):
        return
    new = new_entries(change)
    if are_releases_refused:
        edited = compare(befores[0].archive, after.archive).changed
        new = [entry for entry in new if entry.section not in edited or entry.id in befores[0].tree.by_id]
    if any(files.damage(settings.tree) for files in (after, *befores)):
        yield from check_entries(change, new, {})
        return

    tasks = _lost_tasks(change)
    if after.text(settings.archive) is None and any(before.text(settings.archive) for before in befores):
        # The deleted changelog is C1's to report, and may have archived what else is missing.
        yield from _left(change, tasks if after.text(settings.tree) is None else [])
        return

    gone, in_merges = _lost_entries(change), _merge_losses(change)
    yield from filter(None, in_merges.values())
    yield from _vanished(change, [entry for entry in gone if entry.id and entry.id not in in_merges])

    # What a new entry fails to mention is that entry's fault.
    omitted: dict[str, list[str]] = {root_of(entry.id or ""): [] for entry in new}
    unexplained: list[Task] = []
    for task in tasks:
        if task.id in in_merges:
            continue
        if task.root.id in omitted and task.root.id not in after.tree.by_id:
            omitted[task.root.id].append(task.id)
        else:
            unexplained.append(task)
    found = [*check_entries(change, new, omitted)] if new or not are_releases_refused else []
    found += _left(change, unexplained)
    if any(finding.rule in ("D1", "D4") for finding in found):
        yield from (finding for finding in found if finding.rule != D8.code)
    else:
        faulty = {finding.line for finding in found if finding.rule in ("D2", "D6")}
        yield from found
        yield from _invented(change, [entry for entry in new if entry.line not in faulty])


def _lost_tasks(change: Change) -> list[Task]:
    """The tasks that the change itself loses, and does not drop."""
    befores, history = change.befores, change.history
    lost = {
        task.id: task for before in befores for task in lost_tasks(before, change.after, change.base_files)
    }

    def was_removed_by_a_side(task_id: str) -> bool:
        fork = None if all(task_id in before.tree.by_id for before in befores) else history.fork(befores)
        return bool(fork and task_id in fork.tree.by_id)

    return [
        task for task in lost.values() if not was_removed_by_a_side(task.id) and not history.dropped(task.id)
    ]


def _lost_entries(change: Change) -> list[Entry]:
    befores, history = change.befores, change.history
    lost = {
        entry.id or entry.wording: entry for before in befores for entry in lost_entries(before, change.after)
    }

    def is_explained(task_id: str) -> bool:
        fork = None if all(before.archive.archives(task_id) for before in befores) else history.fork(befores)
        return bool(fork and fork.archive.archives(task_id)) or history.dropped(task_id)

    return [entry for entry in lost.values() if not (entry.id and is_explained(entry.id))]


def _left(change: Change, tasks: Sequence[Task]) -> Iterator[Finding]:
    path = change.settings.tree
    if tasks and change.after.text(path) is None:
        hint = f"bring it back: `git restore --source={change.befores[0].revision[:12]} -- {path}`"
        yield D1.at(path, 1, f"the task tree was deleted while it held {tasks[0].id}", hint)
        return
    end = last_line(change.after, path)
    for top, group in topmost(tasks).items():
        hint = f"put it back, then finish it with `todo-flow done`, or run `todo-flow drop {top.id} -m WHY`"
        if any(_is_started(change, task.id) for task in group):
            yield D1.at(path, min(top.line, end), f"{top.id} was started, and left the tree unarchived", hint)
        else:
            yield D8.at(
                path, min(top.line, end), f"{top.id} left the tree, neither archived nor dropped", hint
            )


def _is_started(change: Change, task_id: str) -> bool:
    versions = filter(None, (before.tree.by_id.get(task_id) for before in change.befores))
    return any(task.marker in (ACTIVE, DONE) or (task.branch and not task.parent) for task in versions)


def _vanished(change: Change, gone: Sequence[Entry]) -> Iterator[Finding]:
    ends = {path: last_line(change.after, path) for path in change.settings.archives} if gone else {}
    for entry in gone:
        path = change.after.path_of(entry)
        hint = f"put the entry back; if the work was reverted, run `todo-flow revert {entry.id}`"
        yield D7.at(
            path, min(entry.line, ends[path]), f"the entry for {entry.id} is gone from Unreleased", hint
        )


def _invented(change: Change, new: Sequence[Entry]) -> Iterator[Finding]:
    """Report archived IDs that were never in the tree.

    A squash merge onto the base leaves no trace of a branch's tasks, so the base is not asked.
    """
    if change.on_base or not change.git:
        return

    edited = (compare(before.archive, change.after.archive).old_entries for before in change.befores if new)
    archived = {task_id for entries in edited for entry in entries for task_id in entry.ids}

    def existed(task_id: str) -> bool:
        return (
            task_id in archived
            or any(task_id in files.tree.by_id for files in (*change.befores, change.after))
            or any(before.archive.archives(task_id) for before in change.befores)
            or bool(change.base_files and task_id in change.base_files.tree.by_id)
            or root_of(task_id) in change.journal_ids
            or change.history.ever_listed(task_id)
        )

    for entry in new:
        if unknown := next((task_id for task_id in entry.ids if not existed(task_id)), None):
            message = f"{unknown} is archived, but was never in {change.settings.tree}"
            yield D8.at(change.after.path_of(entry), entry.line, message, "correct the ID, or leave it out")


# A merge keeps what each side added


def _merge_losses(change: Change) -> dict[str, Finding | None]:
    """What the change's merges lost, by ID or wording. A lost task's descendants have no finding."""
    merges: Iterable[tuple[Snapshot, Sequence[Revision]]]
    merges = [(change.after, change.befores)] if change.is_merge else change.history.merges()
    found: dict[str, Finding | None] = {}
    for result, parents in merges:
        paths = change.settings.tree, *change.settings.archives
        if not any(result.differs(side, path) for side in parents for path in paths):
            continue
        if any(files.damage(path) for files in (result, *parents) for path in paths):
            continue
        merge = "the merge" if result is change.after else f"merge {getattr(result, 'revision', '')[:12]}"
        for side in parents:
            hint = f"copy it back from `git show {side.revision[:12]}:%s`"
            for top, tasks in topmost(_tasks_lost_in(change, result, side, parents)).items():
                path, message = change.settings.tree, f"{merge} loses {top.id}, which one side added"
                found |= dict.fromkeys(task.id for task in tasks)
                found[top.id] = D9.at(
                    path, min(top.line, last_line(change.after, path)), message, hint % path
                )
            for entry in _entries_lost_in(change, result, side, parents):
                path = change.after.path_of(entry)
                section = change.after.changelog_at(path).unreleased
                message = f"{merge} loses an entry that one side added: {entry.id or entry.text[:60]}"
                found[entry.id or entry.wording] = D9.at(
                    path, section.line if section else 1, message, hint % path
                )
    return found


def _tasks_lost_in(
    change: Change, result: Snapshot, side: Revision, parents: Sequence[Revision]
) -> Iterator[Task]:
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
    titles = {bare_title(task.title) for task in result.tree.tasks}
    others = [parent.tree.by_id for parent in parents if parent is not side]
    kept = result.tree.by_id
    return [
        task
        for task in side.tree.tasks
        if task.id in kept
        and bare_title(task.title) not in titles
        and any(task.id in other and other[task.id].title == kept[task.id].title for other in others)
        and not any(
            bare_title(task.title) == bare_title(entry.title)
            for entry in compare(side.archive, result.archive).new_entries
        )
    ]


def _entries_lost_in(
    change: Change, result: Snapshot, side: Revision, parents: Sequence[Revision]
) -> Iterator[Entry]:
    lost = lost_entries(side, result)
    if lost and result is not change.after:
        still = set(lost_entries(side, change.after))
        lost = [entry for entry in lost if entry in still]
    fork = change.history.fork(parents) if lost else None
    if not fork:
        return
    own = compare(fork.archive, side.archive)
    old, new = ({entry.wording: entry for entry in side} for side in (own.old_entries, own.new_entries))
    # An entry in other words is not lost: the side reworded an old one, or the merge reworded the side's.
    rewordings = [entry.text for wording, entry in old.items() if wording not in new]
    rewordings += _written_in(result, parents)
    for entry in lost:
        if entry.id:
            if not fork.archive.archives(entry.id) and not change.history.dropped(entry.id):
                yield entry
        elif entry.wording in new and entry.wording not in old and not nearest(entry.text, rewordings):
            yield entry


def _written_in(result: Snapshot, parents: Sequence[Revision]) -> list[str]:
    """The entries that neither side had."""
    comparisons = [compare(parent.archive, result.archive) for parent in parents]
    known = {entry.wording for comparison in comparisons for entry in comparison.old_entries}
    fresh = set.intersection(*(set(comparison.new_entries) for comparison in comparisons))
    return [entry.text for entry in fresh if entry.wording not in known]


# What one version of the backlog has and a later one lacks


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
    comparison = compare(before.archive, after.archive)
    missing = [entry for section in comparison.old if section.is_open for entry in section.records]
    for section in comparison.new:
        if missing:
            texts = {entry.text for entry in section.records}
            missing = [entry for entry in missing if entry.text not in texts]
    if not missing:
        return []
    wordings = {entry.wording for entry in comparison.new_entries}
    known = {entry.id for entry in comparison.old_entries} | before.tree.by_id.keys()
    renumbered = {
        bare_title(entry.title) for entry in comparison.new_entries if entry.id and entry.id not in known
    }

    def is_kept(entry: Entry) -> bool:
        if not entry.id:
            return entry.wording in wordings
        return (
            entry.id in after.tree.by_id
            or after.archive.archives(entry.id)
            or bare_title(entry.title) in renumbered
        )

    return [entry for entry in missing if not is_kept(entry)]


def topmost(tasks: Iterable[Task]) -> dict[Task, list[Task]]:
    """The tasks, grouped under the highest of their ancestors that is among them."""
    by_id = {task.id: task for task in tasks}
    groups: dict[Task, list[Task]] = {}
    for task in by_id.values():
        top = next(by_id[ancestor.id] for ancestor in task.lineage() if ancestor.id in by_id)
        groups.setdefault(top, []).append(task)
    return groups


def last_line(files: Snapshot, path: str) -> int:
    """The number of a file's last line that is not blank."""
    return (files.text(path) or "").rstrip().count("\n") + 1


def _is_on_record(task: Task, after: Snapshot) -> bool:
    entry = after.archive.archive_entry(root_of(task.id))
    return after.archive.archives(task.id) or bool(entry and covers(entry.dropped, task.id))


def _unreadable(after: Snapshot) -> set[str]:
    """The tasks whose line is still there, though too mistyped to parse. The tree's own rules say so."""
    lines = (block.text for block in blocks(after.tree.text) if block.kind in ("item", "text"))
    return {
        found for line in lines if "[" in line[:4] or line[:2] == "**" for found in find_ids(line[:40])[:1]
    }


def _renumbered(lost: list[Task], before: Snapshot, after: Snapshot, base: Snapshot | None) -> set[str]:
    """Those that gave way to another task with their number, and go on under a new ID."""
    entries = [entry for entry in compare(before.archive, after.archive).new_entries if entry.id]
    arrivals: list[Task | Entry] = [*after.tree.tasks, *entries]
    titles = {bare_title(arrival.title) for arrival in arrivals if arrival.id not in before.tree.by_id}
    taken = {number_of(arrival.id or "") for arrival in arrivals}
    roots = {root.id: bare_title(root.title) for root in before.tree.roots}
    if base:
        taken |= {
            number_of(root.id) for root in base.tree.roots if roots.get(root.id) != bare_title(root.title)
        }
    drained = {bare_title(entry.title) for entry in entries if entry.id not in before.tree.by_id}

    def has_moved(task: Task) -> bool:
        goes_on = bare_title(task.title) in titles or bare_title(task.root.title) in drained
        root_id = task.root.id
        return goes_on and (number_of(task.id) in taken or bool(base and base.archive.archives(root_id)))

    return {task.id for task in lost if has_moved(task)}
