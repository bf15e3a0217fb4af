"""`init --migrate`: a free-form TODO.md becomes a task tree, and the original is kept."""

from __future__ import annotations

import posixpath
from itertools import count

from todo_lint.flow.backlog.specs import LEVELS, NO_COMMAND
from todo_lint.flow.numbering import Numbering
from todo_lint.formats.command.judge import PLACEHOLDER
from todo_lint.formats.ids import number_of, parent_of
from todo_lint.formats.tree.edit import EMPTY, write_task
from todo_lint.formats.tree.model import BLOCKED, MANUAL, Task, cycles
from todo_lint.formats.tree.parse import parse_tree
from todo_lint.repo.change import Change
from todo_lint.setup.checklist import Item, read_items
from todo_lint.setup.draft import Draft, left_alone
from todo_lint.setup.settings import given, set_key
from todo_lint.setup.wording import Wording, is_field
from todo_lint.store.lint import require_clean
from todo_lint.store.objects import PLANS
from todo_lint.store.pending import with_line_ends
from todo_lint.store.view import View

_TITLE, _NOTES = 160, 300  # characters; what is longer is reached through the task's Ref
_HEADINGS = EMPTY.count("\n") + 1
_ROOM = 30  # lines left free for the next tasks


def migrate(draft: Draft) -> None:
    path = draft.settings.tree
    original = draft.read(path) or ""
    kept = _place_for(draft, original)
    builder = _Builder(draft, kept)
    try:
        roots = builder.build(read_items(original))
    except RecursionError:
        raise left_alone(path, "its lists are nested too deeply to read", "flatten them") from None
    roots = _fitting(draft, roots, kept)
    tasks = [task for root in roots for task in root.subtree()]
    text = _linked(roots, tasks, builder.depends)

    draft.put(kept, original, f"Kept the original as {kept}.")
    draft.put(path, with_line_ends(text, original), f"Converted {path} into {_count(len(tasks), 'task')}.")
    require_clean(Change(draft.files), [path])
    if builder.finished:
        draft.notes.append(f"Only the original lists the {_count(builder.finished, 'finished item')}.")
    if waiting := [task.id for task in tasks if task.commands == (PLACEHOLDER,)]:
        draft.notes.append(
            f"Blocked for want of a command: {_count(len(waiting), 'task')}. Free one with "
            f'`todo-flow edit {waiting[0]} --run "COMMAND" && todo-flow ready {waiting[0]}`.'
        )


class _Builder:
    def __init__(self, draft: Draft, kept: str) -> None:
        self.finished = 0
        self.depends: dict[Task, list[str]] = {}
        self._kept, self._archive = kept, draft.files.changelog
        self._numbering = Numbering(View(draft.clone))
        self._taken: set[object] = set()
        self._has_boxes = False

    def build(self, items: list[Item]) -> list[Task]:
        self._has_boxes = any(item.holds_a_box() for item in items)
        # Nothing on the base may be active. Started work gets the lowest numbers, and so comes first.
        started_first = sorted(items, key=lambda item: Wording(item, []).state != "active")
        return [root for item in started_first for root in self._tasks(item, None)]

    def _tasks(self, item: Item, parent: Task | None) -> list[Task]:
        """The item's task, then those that cannot stand below it."""
        below = [child for child in item.children if self._is_task(child)]
        asides = [child for child in item.children if not self._is_task(child)]
        words = Wording(item, [*item.notes, *(line for child in asides for line in _lines(child))])
        if words.state in ("done", "aside") or not words.title:
            self.finished += words.state == "done"
            still_open = [child for child in below if child.holds_a_box() or not words.title]
            return [task for child in still_open for task in self._tasks(child, parent)]
        task = self._task(words, parent)
        finished = self.finished
        is_deepest = len(task.lineage()) == LEVELS
        others = [one for child in below for one in self._tasks(child, parent if is_deepest else task)]
        if self.finished > finished:
            task.ref = self._kept
        if is_deepest:
            return [task, *others]
        task.children = others
        return [task]

    def _is_task(self, child: Item) -> bool:
        """Where the file has boxes, a plain bullet under a task is a note."""
        return child.holds_a_box() or not (self._has_boxes or is_field(child.text))

    def _task(self, words: Wording, parent: Task | None) -> Task:
        task = Task(self._id(words, parent))
        task.parent, task.priority = parent, None if parent else words.priority
        task.complexity, task.commands = words.complexity, words.commands or (PLACEHOLDER,)
        is_long = len(words.title) > _TITLE
        task.title = words.title[:_TITLE].rsplit(" ", 1)[0] + "…" if is_long else words.title
        notes = " / ".join(words.notes)
        task.criteria = (words.criteria or task.title) + f" ({notes})" * (0 < len(notes) <= _NOTES)
        task.ref = self._kept if is_long or len(notes) > _NOTES or "depends" in words.fields else None
        self.depends[task] = words.depends

        if not words.commands:
            task.marker, task.blocked = BLOCKED, NO_COMMAND
        if words.state == "blocked":
            reason = words.fields.get("blocked") or "it was listed as blocked"
            action = task.blocked[2] if task.blocked else "settle that, then make it ready"
            task.marker, task.blocked = BLOCKED, (reason, MANUAL, action)
        return task

    def _id(self, words: Wording, parent: Task | None) -> str:
        """An ID that the item already has is kept, since commits and people may know it."""
        if words.id and parent_of(words.id) == (parent and parent.id):
            key = words.id if parent else number_of(words.id)
            if key not in self._taken and not self._archive.archives(words.id):
                self._taken.add(key)
                return words.id
        return self._numbering.child(parent.id) if parent else self._numbering.root(words.kind)


def _lines(item: Item) -> list[str]:
    return [item.text, *item.notes, *(line for child in item.children for line in _lines(child))]


def _place_for(draft: Draft, original: str) -> str:
    stem = posixpath.splitext(posixpath.basename(draft.settings.tree))[0]
    paths = (f"{PLANS}/{stem}-original{f'-{number}' * (number > 1)}.md" for number in count(1))
    return next(path for path in paths if not draft.files.exists(path) or draft.files.text(path) == original)


def _fitting(draft: Draft, roots: list[Task], kept: str) -> list[Task]:
    """Make room for all of them, unless the project has set a limit itself."""
    lengths = {root: sum(2 + bool(task.ref) for task in root.subtree()) for root in roots}
    needed, limit = _HEADINGS + sum(lengths.values()), draft.settings.max_lines
    if "max-lines" not in given(draft.files):
        if needed + _ROOM // 3 > limit:
            set_key(draft, "max-lines", round(needed + _ROOM, -1))
        return roots
    fitting, room = set(), limit - _HEADINGS
    for root in sorted(roots, key=lambda root: root.priority or ""):
        if lengths[root] <= room:
            fitting.add(root)
            room -= lengths[root]
    if left := len(roots) - len(fitting):
        draft.notes.append(f"For max-lines = {limit}, only {kept} lists {_count(left, 'further open item')}.")
    return [root for root in roots if root in fitting]


def _linked(roots: list[Task], tasks: list[Task], depends: dict[Task, list[str]]) -> str:
    """The tree with the dependencies on its own tasks, or with none if they go round in a circle."""
    unlinked, known = _written(roots), {task.id for task in tasks}
    for task in tasks:
        task.depends = tuple(dict.fromkeys(one for one in depends[task] if one in known))
    linked = _written(roots)
    return unlinked if any(cycles(parse_tree(linked))) else linked


def _written(roots: list[Task]) -> str:
    lines = [line for root in roots for line in write_task(root, 0)]
    return EMPTY + "\n" * bool(lines) + "".join(line + "\n" for line in lines)


def _count(number: int, thing: str) -> str:
    return f"{number} {thing}{'s' * (number != 1)}"
