"""Edits of a task tree, each from text to text. They touch only the lines they mean to."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence

from todo_lint.formats.ids import is_within
from todo_lint.formats.markdown import GUARD, code, code_spans, escape, split, take_comments, unescape
from todo_lint.formats.text import Splice, splice
from todo_lint.formats.tree.fields import ARROW, DOT, ERROR_LINES, READERS, SLASH, STATE_FORMS, looks_sized
from todo_lint.formats.tree.model import (
    BLOCKED_BY,
    DONE_WHEN,
    HEADER,
    LINES,
    LINKS,
    PLAIN_CRITERIA,
    STATE,
    STATE_ITEMS,
    TITLE,
    Task,
    Tree,
)
from todo_lint.formats.tree.parse import parse_tree, read_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

EMPTY = f"# {TITLE}\n\n## 🌳 Task Tree\n"
_CHECKED = ("criteria", "commands", "regression")


def parse_or_begin(text: str) -> Tree:
    """Parse a tree, taking a blank file for an empty one."""
    return parse_tree(text if text.strip() else EMPTY)


def update(text: str, task_id: str, **fields: Any) -> str:
    """Set attributes of a task. `state` is the whole dict; a field left with nothing loses its line."""
    tree = parse_tree(text)
    return splice(text, rewrite(tree, tree.by_id[task_id], fields))


def add(text: str, task: Task, parent_id: str | None = None) -> str:
    """Add a task with its children, as the last child of a task or as the last root."""
    tree = parse_or_begin(text)
    if not parent_id:
        return _append_root(tree, write_task(task, 0))
    parent = tree.by_id[parent_id]
    last = parent.extent[1]
    return splice(text, [(last + 1, last, write_task(task, parent.level + 1))])


def remove(text: str, task_id: str) -> str:
    """Remove a task with its subtree."""
    return remove_all(text, [task_id])


def remove_all(text: str, task_ids: Iterable[str]) -> str:
    """Remove tasks, none within another, with their subtrees. The comments in them stay."""
    tree = parse_tree(text)
    runs: list[tuple[int, int, list[str]]] = []
    for task in sorted(map(tree.by_id.__getitem__, task_ids), key=lambda task: task.line):
        first, last = task.extent
        first, _, kept = runs.pop() if runs and runs[-1][1] == first - 1 else (first, last, [])
        kept += ["  " * task.level + line if line else "" for line in comments_in(tree, task)]
        runs.append((first, last, kept))

    def with_gap(first: int, last: int, kept: list[str]) -> Splice:
        leaves_two_gaps = not kept and _is_blank(tree, first - 1) and _is_blank(tree, last + 1)
        return first - 1 if leaves_two_gaps else first, last, kept

    return splice(text, [with_gap(*run) for run in runs])


def resize(text: str, root_id: str) -> str:
    """Make the sizes in a tree true. A task without a size stays without."""
    tree = parse_tree(text)
    return _resize(tree, list(tree.by_id[root_id].subtree()))


def resize_all(text: str) -> str:
    """Make the sizes in every tree true."""
    tree = parse_tree(text)
    return _resize(tree, tree.tasks)


def tidy(text: str) -> str:
    """Write the proper form of every slip."""
    text = splice(text, parse_tree(text).repairs)
    tree = parse_tree(text)
    return splice(text, [change for task in tree.stray_owners for change in _move_owner(tree, task)])


def _move_owner(tree: Tree, task: Task) -> list[Splice]:
    """The splices that take an Owner from a line of its own into the Links."""
    stray = tree.stray_owners[task]
    spans = [task.lines_of(LINKS), stray] if LINKS in task.offsets else [stray]
    comments = [comment for span in spans for comment in comments_on(tree, *span)]
    links = write_commented(task, LINKS, task.level, comments)
    return [(*spans[0], links), *((*span, []) for span in spans[1:])]


def number_jottings(text: str, highest: int) -> str:
    """Make each jotting a manual task, with the numbers after `highest`."""
    tree = parse_tree(text)
    splices: list[Splice] = []
    for number, jotting in enumerate(tree.jottings, highest + 1):
        task = Task(f"TASK-{number:03}")
        task.priority, task.criteria = "P1", PLAIN_CRITERIA
        task.title, task.typed["title"] = jotting.title, jotting.typed
        header = write_commented(task, HEADER, 0, comments_on(tree, jotting.line, jotting.end))
        splices.append((jotting.line, jotting.end, header + write_commented(task, DONE_WHEN, 0, [])))
    return splice(text, splices)


def order_states(text: str) -> str:
    """Put the items of every State in order."""
    tree = parse_tree(text)
    tasks = _readable(tree, tree.tasks, STATE)
    return splice(text, [change for task in tasks for change in rewrite(tree, task, {"state": task.state})])


def add_lane(text: str, name: str, description: str) -> str:
    """Declare a lane, or describe a declared one anew."""
    tree = parse_or_begin(text)
    line = f"- {name}: {escape(description) or name}"
    if name in tree.lanes:
        first, last = tree.lane_lines[name]
        if tree.lanes[name] == " ".join(description.split()):
            return text
        return splice(text, [(first, last, [" ".join([line, *comments_on(tree, first, last)])])])
    if tree.lanes:
        last, new = max(last for _, last in tree.lane_lines.values()), [line]
    elif tree.lanes_heading:
        last, new = tree.lanes_heading, ["", line]
    else:
        last, new = tree.tree_heading - 1, ["## 🛤️ Lanes", "", line, ""]
        if not tree.lines[last].lstrip().startswith("#"):  # an underlined heading has two lines
            last -= 1
    return splice(tree.text, [(last + 1, last, new)])


def renumber(text: str, old_id: str, new_id: str) -> str:
    """Give a task and its subtree new IDs, and follow them in every link."""

    def moved(task_id: str) -> str:
        return new_id + task_id[len(old_id) :] if is_within(task_id, old_id) else task_id

    tree = parse_tree(text)
    splices: list[Splice] = []
    for task in tree.tasks:
        fields: dict[str, object] = {"id": moved(task.id), "depends": tuple(map(moved, task.depends))}
        fields["origin"] = task.origin and moved(task.origin)
        step, _, target = task.state.get("next", "").partition(" ")
        if moved(target) != target:
            fields["state"] = task.state | {"next": f"{step} {moved(target)}"}
        splices += rewrite(tree, task, fields)
    return splice(text, splices)


def source(text: str, task_id: str) -> str:
    """A task's whole subtree as it is written, with plain line ends."""
    tree = parse_tree(text)
    return "".join(line + "\n" for line in lines_between(tree, *tree.by_id[task_id].extent))


def put(text: str, source: str) -> str:
    """Replace the root that `source` holds, or add it as the last root."""
    tree = parse_or_begin(text)
    lines = source.replace("\r\n", "\n").removesuffix("\n").split("\n")
    root = tree.by_id.get(read_file(EMPTY + source).roots[0].id)
    return splice(text, [(*root.extent, lines)]) if root else _append_root(tree, lines)


def rewrite(tree: Tree, task: Task, fields: Mapping[str, object]) -> Iterator[Splice]:
    """The splices that give a task these values."""
    new = task.copy()
    changed = set()
    for name, value in fields.items():
        value = tuple(value) if isinstance(value, list) else value
        if value != getattr(task, name) or (name == "state" and not task.has_ordered_state):
            setattr(new, name, value)
            changed.add(name)
    last = task.line
    for line, names in LINES.items() if changed else ():
        first, last = task.lines_of(line) if line in task.offsets else (last + 1, last)
        if changed.intersection(names):
            yield first, last, write_commented(new, line, task.level, comments_on(tree, first, last))


def lines_between(tree: Tree, first: int, last: int) -> list[str]:
    """The lines from `first` to `last`, without their line ends."""
    return [line.removesuffix("\r") for line in tree.lines[first - 1 : last]]


def comments_in(tree: Tree, task: Task) -> list[str]:
    """The lines of a subtree that are no header or field, and the comments on those, without their indent."""
    own = dict(below.lines_of(name) for below in task.subtree() for name in below.offsets)
    kept: list[str] = []
    indent = ""
    number, last = task.extent
    while number <= last:
        line = tree.lines[number - 1].rstrip()
        if number in own:
            kept += comments_on(tree, number, own[number])
            number, indent = own[number], ""
        elif line or (indent and kept):
            if not indent or line.lstrip().startswith("<!--"):
                indent = line[: len(line) - len(line.lstrip())]
            kept.append(line.removeprefix(indent))
        number += 1
    return "\n".join(kept).strip("\n").split("\n") if kept else []


def comments_on(tree: Tree, first: int, last: int) -> list[str]:
    """The comments within a header, a field or a lane."""
    return take_comments(" ".join(line.strip() for line in tree.lines[first - 1 : last]))[1]


def _readable(tree: Tree, tasks: Sequence[Task], line: str) -> list[Task]:
    """Leave out the tasks whose line has an unread part, which writing it anew would lose."""
    unread = tree.unread_lines
    return [task for task in tasks if task.lines_of(line)[0] not in unread]


def _resize(tree: Tree, tasks: Sequence[Task]) -> str:
    tasks = _readable(tree, tasks, HEADER)
    return splice(
        tree.text, [change for task in tasks for change in rewrite(tree, task, {"size": task.true_size})]
    )


def _append_root(tree: Tree, lines: list[str]) -> str:
    if tree.roots:
        last = tree.roots[-1].extent[1]
    elif tree.jottings:
        last = tree.jottings[0].line - 1
    else:
        last = tree.text.rstrip().count("\n") + 1
        lines = ["", *lines]
    return splice(tree.text, [(last + 1, last, lines)])


def _is_blank(tree: Tree, number: int) -> bool:
    return number > len(tree.lines) or not tree.lines[number - 1].strip()


# A task as lines in the proper form. Whatever text it holds reads back as that text.


def write_line(task: Task, name: str, level: int) -> str | None:
    """The header or a field, or None for a field with nothing in it."""
    if name == HEADER:
        return f"{'  ' * level}- {_header(task)}"
    content = _WRITERS[name](task)
    return f"{'  ' * level}  - {name}: {content}" if content else None


def write_commented(task: Task, name: str, level: int, comments: list[str]) -> list[str]:
    """The line with comments behind it. They outlast a field that is left with nothing."""
    line = write_line(task, name, level)
    return [" ".join([line, *comments])] if line else ["  " * (level + 1) + comment for comment in comments]


def write_task(task: Task, level: int) -> list[str]:
    """The lines of a task and its descendants."""
    lines: list[str] = []
    pending = [(task, level)]
    while pending:
        task, level = pending.pop()
        lines += filter(None, (write_line(task, name, level) for name in LINES))
        pending += [(child, level + 1) for child in reversed(task.children)]
    return lines


def _as_typed(task: Task, name: str, value: str) -> str | None:
    """The Markdown that the value was read from, unless the value has changed since."""
    typed = task.typed.get(name)
    return typed if typed and unescape(typed) == value else None


def _header(task: Task) -> str:
    title = _as_typed(task, "title", task.title) or escape(task.title)
    if not task.size and looks_sized(title):
        word, mark, rest = title.split(" ", 2)
        title = f"{word} {mark}{GUARD}{rest}"
    parts = (f"[{task.marker}] **{task.id}**", task.priority, task.complexity, task.size, title)
    return DOT.join(filter(None, parts))


def _done_when(task: Task) -> str:
    regression = task.regression and f"regression: {code(task.regression)}"
    checks = (", ".join(map(code, task.commands)), regression) if task.commands else (regression, "manual")
    if typed := _as_typed(task, "criteria", task.criteria):
        line, read = "; ".join(filter(None, (typed, *checks))), Task(task.id)
        READERS[DONE_WHEN](read, line)
        # Beside other commands, code that was typed in the criteria might be read as one more.
        if not code_spans(typed) or all(read.value(name) == task.value(name) for name in _CHECKED):
            return line
    criteria = escape(task.criteria, keep_code=False) or ("" if task.commands else PLAIN_CRITERIA)
    return "; ".join(filter(None, (criteria, *checks)))


def _links(task: Task) -> str:
    def free_text(name: str, value: str | None) -> str | None:
        return value and (_as_typed(task, name, value) or _closed(escape(value, "·:"), "·:"))

    links = {
        "Ref": free_text("ref", task.ref),
        "Depends": ", ".join(task.depends),
        "From": task.origin,
        "Lane": task.lane,
        "Owner": free_text("owner", task.owner),
    }
    return DOT.join(f"{label}: {value}" for label, value in links.items() if value)


def _state(task: Task) -> str:
    items = [(name, task.state[name]) for name in sorted(task.state, key=STATE_ITEMS.index)]
    return "; ".join(
        STATE_FORMS[name][0] + (_as_typed(task, name, value) or escape(value, ";"))
        for name, value in items
        if value.strip() or name == "no git"
    )


def _blocked(task: Task) -> str:
    if not task.blocked:
        return ""
    reason, error, action = (_closed(escape(part, "→"), "→") for part in task.blocked)
    lines = split(error, SLASH)
    # Further slashes are written as text.
    error = f" /{GUARD}".join([SLASH.join(lines[:ERROR_LINES]), *lines[ERROR_LINES:]])
    return ARROW.join((reason, error, action))


def _closed(text: str, separators: str) -> str:
    """Guard a separator at the very end, which the space after the text would complete."""
    if not text.endswith(tuple(separators)):
        return text
    # The space before it is guarded too, since mdformat drops a guard that it wraps to the end of a line.
    return (text[:-2] + GUARD + text[-1] if text[-2:-1] == " " else text) + GUARD


_WRITERS = {DONE_WHEN: _done_when, LINKS: _links, STATE: _state, BLOCKED_BY: _blocked}
