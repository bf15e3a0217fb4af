"""A task as lines in the proper form. Whatever text it holds reads back as that text."""

from __future__ import annotations

from todo_lint.formats.inline import GUARD, code, code_spans, escape, split, unescape
from todo_lint.formats.tree.model import BLOCKED_BY, DONE_WHEN, HEADER, LINES, LINKS, STATE, STATE_ITEMS
from todo_lint.formats.tree.read import ARROW, DOT, ERROR_LINES, READERS, SLASH, STATE_FORMS, looks_sized

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.formats.tree.model import Task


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
    checks = (", ".join(map(code, task.commands)), regression)
    if typed := _as_typed(task, "criteria", task.criteria):
        line, read = "; ".join(filter(None, (typed, *checks))), task.copy()
        read.typed = {}
        READERS[DONE_WHEN](read, line)
        # Beside other commands, code that was typed in the criteria might be read as one more.
        if not code_spans(typed) or read.meaning(DONE_WHEN) == task.meaning(DONE_WHEN):
            return line
    return "; ".join(filter(None, (escape(task.criteria, keep_code=False), *checks)))


def _links(task: Task) -> str:
    ref = task.ref and (_as_typed(task, "ref", task.ref) or _closed(escape(task.ref, "·:"), "·:"))
    links = {"Ref": ref, "Depends": ", ".join(task.depends), "From": task.origin, "Lane": task.lane}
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
    return text + GUARD * text.endswith(tuple(separators))


_WRITERS = {DONE_WHEN: _done_when, LINKS: _links, STATE: _state, BLOCKED_BY: _blocked}
