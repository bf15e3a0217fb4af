"""`init --migrate`: a free-form TODO.md becomes a task tree, and the original is kept."""

from __future__ import annotations

import posixpath
from collections import Counter
from collections.abc import Iterator

from todo_lint.formats.ids import number_of, parent_of
from todo_lint.formats.markdown import with_bracketed_addresses
from todo_lint.formats.text import BOM, newline
from todo_lint.formats.tree.edit import EMPTY, write_task
from todo_lint.formats.tree.model import BLOCKED, MANUAL, PLAIN_CRITERIA, Task, cycles
from todo_lint.formats.tree.parse import parse_tree
from todo_lint.repo.change import Change
from todo_lint.repo.snapshot import Snapshot
from todo_lint.repo.source import PLANS
from todo_lint.setup.checklist import Item, State, read_checklist
from todo_lint.setup.draft import Action, Draft, LeftAlone, Note, Step, Topic
from todo_lint.setup.edits import given_settings, set_key
from todo_lint.setup.meaning import (
    Meaning,
    closed_section,
    context_of,
    heads_tasks,
    is_background,
    is_field,
    is_mere_name,
)
from todo_lint.steps.backlog.adding import LEVELS
from todo_lint.store.backlog import require_clean
from todo_lint.store.errors import listed
from todo_lint.store.numbering import Numbering

_TITLE, _NOTES = 300, 300  # characters; longer notes are reached through the task's Ref
_SAMPLE = 40  # characters that are quoted of what was left out
_HEADINGS = EMPTY.count("\n") + 1
_ROOM = 30  # lines left free for the next tasks


def is_free_form(files: Snapshot) -> bool:
    """Whether the to-do file holds something, and is no task tree."""
    return bool(files.tree.text.removeprefix(BOM).strip()) and not files.tree.is_task_tree


def migrate(draft: Draft, numbering: Numbering) -> None:
    """Convert the open items into tasks, which take their new IDs from `numbering`."""
    path = draft.settings.tree
    original = draft.read(path) or ""
    kept = _place_for(draft, original)
    builder = _Builder(draft, kept, numbering)
    try:
        items, prose = read_checklist(original)
        roots = builder.build(items)
    except RecursionError:
        raise LeftAlone(path, "its lists are nested too deeply to read", "flatten them") from None
    roots = _fitting(draft, roots, kept)
    tasks = [task for root in roots for task in root.subtree()]
    text = _linked(roots, tasks, builder.depends)

    draft.put(kept, original, Step(Action.KEPT_ORIGINAL, kept))
    draft.put(path, text.replace("\n", newline(original)), Step(Action.CONVERTED, path, number=len(tasks)))
    require_clean(Change(draft.files), [path])
    draft.notes += builder.left_out() if items else [Note(Topic.NO_LIST, kept)]
    if prose and items:
        draft.notes.append(Note(Topic.PROSE_LEFT_OUT, kept, found=_sample(prose), number=len(prose)))
    if manual := [task.id for task in tasks if not task.commands]:
        draft.notes.append(Note(Topic.MANUAL_TASKS, manual[0], number=len(manual)))


class _Builder:
    """Makes tasks of items. `kept` is the path of the original, to which a task refers for what it lacks."""

    def __init__(self, draft: Draft, kept: str, numbering: Numbering) -> None:
        self.depends: dict[Task, list[str]] = {}
        self._kept, self._archive = kept, draft.files.archive
        self._numbering = numbering
        self._taken: set[str | int] = set()  # the numbers of roots, and the IDs of children
        self._has_boxes = False
        self._ticked_under: set[str] = set()  # headings
        # What was left out: items that are done, items with no box, and the unticked ones of closed sections.
        self._finished = 0
        self._plain: list[str] = []
        self._closed: Counter[str] = Counter()

    def build(self, items: list[Item]) -> list[Task]:
        self._has_boxes = any(item.holds_a_box() for item in items)
        ticked = (item for item in items if item.has_box and item.state is State.DONE)
        self._ticked_under = {heading for item in ticked for heading in item.headings}
        # Nothing on the base may be active. Started work gets the lowest numbers, and so comes first.
        started_first = sorted(items, key=lambda item: Meaning(item, []).state is not State.ACTIVE)
        return [root for item in started_first for root in self._tasks(item, None, item.headings)]

    def left_out(self) -> Iterator[Note]:
        if self._finished:
            yield Note(Topic.FINISHED_LEFT_OUT, self._kept, number=self._finished)
        if self._closed:
            names = listed([f'"{name}"' for name in self._closed])
            yield Note(Topic.SECTIONS_LEFT_OUT, self._kept, found=names, number=self._closed.total())
        if self._plain:
            yield Note(Topic.PLAIN_LEFT_OUT, self._kept, found=_sample(self._plain), number=len(self._plain))

    def _tasks(self, item: Item, parent: Task | None, above: list[str]) -> list[Task]:
        """The item's task, then those that cannot stand below it. `above` is the context that they lack."""
        below, asides = self._split(item)
        meaning = Meaning(item, [*item.notes, *(line for child in asides for line in _lines(child))])
        if self._leaves_out(item, meaning):
            is_group = not meaning.title and meaning.state is not State.DONE
            boxed = (child for child in below if child.holds_a_box() or is_group)
            return [task for child in boxed for task in self._tasks(child, parent, [*above, meaning.title])]
        task = self._task(meaning, parent, context_of(above))
        if task.ref and not self._has_boxes:  # the notes were too long to come along
            self._plain += (child.text for child in asides if not is_field(child.text))
        finished = self._finished
        is_deepest = len(task.lineage()) == LEVELS
        place, context = (parent, [meaning.title]) if is_deepest else (task, [])
        others = [other for child in below for other in self._tasks(child, place, context)]
        if self._finished > finished:
            task.ref = self._kept
        if is_deepest:
            return [task, *others]
        task.children = others
        return [task]

    def _leaves_out(self, item: Item, meaning: Meaning) -> bool:
        """Say whether an item gives no task, and count it by the reason."""
        if meaning.state is State.DONE:
            self._finished += 1
        elif not meaning.title or (item.holds_a_box() and not item.has_box):
            pass  # it only groups others
        elif section := closed_section(item, self._ticked_under):
            self._closed[section] += 1
        elif not item.has_box and (self._has_boxes or is_background(item)):
            self._plain.append(meaning.title)
        else:
            return False
        return True

    def _split(self, item: Item) -> tuple[list[Item], list[Item]]:
        """Divide the items under one into tasks and notes. In doubt it is a note, which loses nothing."""
        are_tasks = not self._has_boxes and heads_tasks(item)
        tasks: list[Item] = []
        notes: list[Item] = []
        for child in item.children:
            is_note = not are_tasks or is_field(child.text) or is_mere_name(child)
            is_note |= bool(item.is_marked and item.text and not child.is_marked)  # as under a "TODO: …"
            (notes if is_note and not child.holds_a_box() else tasks).append(child)
        return tasks, notes

    def _task(self, meaning: Meaning, parent: Task | None, context: str) -> Task:
        task = Task(self._id(meaning, parent))
        task.parent, task.priority = parent, None if parent else meaning.priority
        task.complexity, task.commands = meaning.complexity, meaning.commands
        task.title, task.owner = meaning.title, meaning.fields.get("owner") or None
        task.criteria = meaning.criteria or PLAIN_CRITERIA
        if len(meaning.title) > _TITLE:  # the criteria then have all of it
            task.title = meaning.title[: _TITLE // 2].rsplit(" ", 1)[0] + "…"
            task.criteria = " / ".join(filter(None, (meaning.title, meaning.criteria)))
        if context and context.casefold() not in task.title.casefold():
            task.title = f"{task.title.removesuffix('.')} ({context})"
        notes = " / ".join(meaning.notes)
        if 0 < len(notes) <= _NOTES:
            task.criteria += f" ({notes})"
        task.title = with_bracketed_addresses(task.title)
        task.criteria = with_bracketed_addresses(task.criteria, keep_code=False)
        task.ref = self._kept if len(notes) > _NOTES else None
        self.depends[task] = meaning.depends
        # A manual task is handed to nobody anyway.
        if meaning.state is State.BLOCKED and meaning.commands:
            reason = meaning.fields.get("blocked") or "it was listed as blocked"
            task.marker, task.blocked = BLOCKED, (reason, MANUAL, "settle that, then make it ready")
        return task

    def _id(self, meaning: Meaning, parent: Task | None) -> str:
        """A new ID, or the item's own if that is free, since commits and people may know it."""
        if meaning.id and parent_of(meaning.id) == (parent and parent.id):
            key = meaning.id if parent else number_of(meaning.id)
            if key not in self._taken and not self._archive.archives(meaning.id):
                self._taken.add(key)
                return meaning.id
        return self._numbering.child(parent.id) if parent else self._numbering.root(meaning.kind)


def _sample(lines: list[str]) -> str:
    """The start of the first line, by which its owner can find the place."""
    line = "".join(filter(str.isprintable, lines[0])).strip()
    return f'"{line}"' if len(line) <= _SAMPLE else f'"{line[:_SAMPLE].rstrip()}…"'


def _lines(item: Item) -> list[str]:
    return [item.text, *item.notes, *(line for child in item.children for line in _lines(child))]


def _place_for(draft: Draft, original: str) -> str:
    """A path for the original that is free, or has it already from a run that was killed."""
    stem = posixpath.splitext(posixpath.basename(draft.settings.tree))[0]
    path, number = f"{PLANS}/{stem}-original.md", 1
    while draft.files.exists(path) and draft.files.text(path) != original:
        number += 1
        path = f"{PLANS}/{stem}-original-{number}.md"
    return path


def _fitting(draft: Draft, roots: list[Task], kept: str) -> list[Task]:
    """The roots that fit in `max-lines`, which is raised for them unless the project has set it."""
    lengths = {root: sum(3 if task.ref or task.owner else 2 for task in root.subtree()) for root in roots}
    needed, limit = _HEADINGS + sum(lengths.values()), draft.settings.max_lines
    if "max-lines" not in given_settings(draft.files):
        if needed + _ROOM // 3 > limit:
            set_key(draft, "max-lines", round(needed + _ROOM, -1))
        return roots
    fitting, room = set(), limit - _HEADINGS
    for root in sorted(roots, key=lambda root: root.priority or ""):
        if lengths[root] <= room:
            fitting.add(root)
            room -= lengths[root]
    if left := len(roots) - len(fitting):
        draft.notes.append(Note(Topic.TOO_MANY_ITEMS, kept, found=str(limit), number=left))
    return [root for root in roots if root in fitting]


def _linked(roots: list[Task], tasks: list[Task], depends: dict[Task, list[str]]) -> str:
    """The tree with the dependencies on its own tasks, or with none if they go round in a circle."""
    unlinked, known = _written(roots), {task.id for task in tasks}
    for task in tasks:
        task.depends = tuple(dict.fromkeys(task_id for task_id in depends[task] if task_id in known))
    linked = _written(roots)
    return unlinked if any(cycles(parse_tree(linked))) else linked


def _written(roots: list[Task]) -> str:
    lines = [line for root in roots for line in write_task(root, 0)]
    return "\n".join([EMPTY, *lines, ""]) if lines else EMPTY
