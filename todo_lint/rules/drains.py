"""D1, D7 and D8: no task and no archive entry goes without a trace."""

from __future__ import annotations

from todo_lint.formats.ids import root_of
from todo_lint.formats.tree.model import ACTIVE, DONE
from todo_lint.rules import entries, merges
from todo_lint.rules.losses import last_line, lost_entries, lost_tasks, topmost
from todo_lint.rules.rule import ERROR, WARNING, Example, Rule
from todo_lint.rules.samples import ARCHIVE, TASK, changelog, tree

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from todo_lint.formats.changelog.model import Entry
    from todo_lint.formats.tree.model import Task
    from todo_lint.repo.change import Change
    from todo_lint.rules.rule import Finding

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


def check(change: Change) -> Iterator[Finding]:
    after, befores, settings = change.after, change.befores, change.settings
    if not befores or any(before.damage(settings.changelog) for before in befores):
        return
    if not any(files.tree.is_task_tree for files in (after, *befores)):
        return
    new = entries.new_entries(change)
    if any(files.damage(settings.tree) for files in (after, *befores)):
        yield from entries.check(change, new, {})
        return

    tasks = _lost_tasks(change)
    if after.text(settings.changelog) is None and any(one.text(settings.changelog) for one in befores):
        # The deleted changelog is C1's to report, and may have archived what else is missing.
        yield from _left(change, tasks if after.text(settings.tree) is None else [])
        return

    gone, in_merges = _lost_entries(change), merges.losses(change)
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
    found = [*entries.check(change, new, omitted), *_left(change, unexplained)]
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
    lost = {one.id or one.wording: one for before in befores for one in lost_entries(before, change.after)}

    def is_explained(task_id: str) -> bool:
        fork = (
            None if all(before.changelog.archives(task_id) for before in befores) else history.fork(befores)
        )
        return bool(fork and fork.changelog.archives(task_id)) or history.dropped(task_id)

    return [entry for entry in lost.values() if not (entry.id and is_explained(entry.id))]


def _left(change: Change, tasks: Sequence[Task]) -> Iterator[Finding]:
    path = change.settings.tree
    if tasks and change.after.text(path) is None:
        hint = f"bring it back: `git restore --source={change.befores[0].revision[:12]} -- {path}`"
        yield D1.at(path, 1, f"the task tree was deleted while it held {tasks[0].id}", hint)
        return
    end = last_line(change.after, path)
    for top, group in topmost(tasks).items():
        hint = f"put it back, then finish it with `todo-flow done` or run `todo-flow drop {top.id} -m WHY`"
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
    path = change.settings.changelog
    end = last_line(change.after, path) if gone else 0
    for entry in gone:
        hint = f"put the entry back; if the work was reverted, run `todo-flow revert {entry.id}`"
        yield D7.at(path, min(entry.line, end), f"the entry for {entry.id} is gone from Unreleased", hint)


def _invented(change: Change, new: Sequence[Entry]) -> Iterator[Finding]:
    """A squash merge onto the base leaves no trace of a branch's tasks, so the base is not asked."""
    if change.on_base or not change.git:
        return

    def existed(task_id: str) -> bool:
        return (
            any(task_id in files.tree.by_id for files in (*change.befores, change.after))
            or any(before.changelog.archives(task_id) for before in change.befores)
            or bool(change.base_files and task_id in change.base_files.tree.by_id)
            or root_of(task_id) in change.journal_ids
            or change.history.ever_listed(task_id)
        )

    for entry in new:
        if unknown := next((task_id for task_id in entry.ids if not existed(task_id)), None):
            message = f"{unknown} is archived, but was never in {change.settings.tree}"
            yield D8.at(change.settings.changelog, entry.line, message, "correct the ID, or leave it out")
