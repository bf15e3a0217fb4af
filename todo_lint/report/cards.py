"""One task as text: the card that `next` hands out, and its line in a list."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from todo_lint.flow.replies import TaskInfo

_MARKS = {"open": "[ ]", "active": "[/]", "blocked": "[!]"}
# What `work_card` prints in its own way, or leaves out.
_WORDED = ("id", "title", "criteria", "commands", "regression", "comments", "blocked_by", "tier", "model")
_FOR_WORK = ("ref", "hyp", "branch", "worktree", "baseline", "attempts", "blocked", "due")


def work_card(task: TaskInfo) -> str:
    """What an agent needs to do the task, and no more."""
    return "\n".join(_lines(task, _FOR_WORK))


def full_card(task: TaskInfo) -> str:
    return "\n".join(_lines(task, tuple(name for name in task if name not in _WORDED)))


def list_line(task: TaskInfo) -> str:
    """`[ ] FEAT-001 · P1 · Title — waits for TASK-002`"""
    head = [
        f"{_MARKS.get(task['state'], '[x]')} {task['id']}",
        None if task.get("parent") else task.get("priority"),
        task["title"],
    ]
    remarks = [
        f"archived in {task.get('version') or 'Unreleased'}" if task["state"] == "archived" else None,
        task.get("blocked") and f"blocked: {task['blocked']}",
        None if task.get("parent") else task.get("claim"),
        task.get("waits_for") and f"waits for {', '.join(task['waits_for'])}",
        task.get("due") and f"due {task['due']}",
    ]
    tail = "; ".join(str(one) for one in remarks if one)
    return " · ".join(filter(None, head)) + (f" — {tail}" if tail else "")


def _lines(task: TaskInfo, names: tuple[str, ...]) -> Iterator[str]:
    yield " · ".join(filter(None, (task["id"], task.get("title"))))
    if task.get("criteria"):
        yield f"done when: {task['criteria']}"
    yield from (f"check: {command}" for command in task.get("commands", ()))
    if task.get("regression"):
        yield f"regression: {task['regression']}"
    if task.get("tier") or task.get("model"):
        yield f"model: {task['model']}" if task.get("model") else f"tier: {task['tier']}"
    for name in names:
        if value := task.get(name):
            shown = ", ".join(value) if isinstance(value, list) else "yes" if value is True else value
            yield f"{name.replace('_', ' ')}: {shown}"
    yield from (f"blocked by: {need}" for need in task.get("blocked_by", ()))
    for comment in task.get("comments", ()):
        # Indenting keeps a comment's own lines from passing for the helper's.
        text = "\n    ".join(comment["text"].splitlines())
        yield f"{comment['kind']} from {comment['by'] or 'a person'}: {text}"
