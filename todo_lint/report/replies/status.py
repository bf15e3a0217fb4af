"""The replies of `status`, `show` and `search`, and one task as text: its card, and its line in a list."""

from collections.abc import Iterator
from typing import cast

from todo_lint.report.replies import Draft, block_text, reply_to, task_info
from todo_lint.steps import queries
from todo_lint.steps.describe import Standing, TaskInfo
from todo_lint.steps.start.context import Context
from todo_lint.steps.teamwork import talk
from todo_lint.store.errors import listed

_MARKS = {"open": "[ ]", "active": "[/]", "blocked": "[!]"}
# What `work_card` prints in its own way, or leaves out.
_WORDED = ("id", "title", "criteria", "commands", "regression", "comments", "blocked_by", "tier", "model")
_FOR_WORK = ("ref", "hyp", "branch", "worktree", "baseline", "attempts", "blocked", "due")


@reply_to(queries.status)
def status(found: queries.Status) -> Draft:
    rows: dict[str, list[str]] = {lane["name"]: [] for lane in found.lanes}
    tasks = list(map(task_info, found.tasks))
    for task in tasks:
        depth = 0 if found.is_flat else task["id"].count(".")
        rows[task["lane"]].append("  " * (depth + 1) + _list_line(task))
    lines = []
    for lane in found.lanes:
        name, covers = lane["name"], lane["description"]
        lines.append(f"Lane {name}" if covers in ("", name) else f"Lane {name} · {covers}")
        lines += rows[name] or ["  (empty)"]
    if found.jottings:
        lines += [
            "Jottings · `todo-lint --fix` makes them tasks",
            *(f"  [ ] {text}" for text in found.jottings),
        ]
    if found.queue:
        lines.append(f"Landing, in this order: {', '.join(found.queue)}")
    return {
        "lanes": found.lanes,
        "queue": found.queue,
        "jottings": found.jottings,
        "tasks": tasks,
        "progress": {**vars(found.progress), "summary": found.progress.summary},
        "message": "\n".join([*lines, found.progress.summary]),
    }


@reply_to(queries.show)
def show(found: list[Standing]) -> Draft:
    return _cards(list(map(task_info, found)))


@reply_to(talk.show)
def show_with_comments(shown: talk.Shown) -> Draft:
    tasks = list(map(task_info, shown.tasks))
    if keys := shown.keys:
        tasks = [cast(TaskInfo, {key: value for key, value in task.items() if key in keys}) for task in tasks]
    return _cards(tasks)


@reply_to(queries.search)
def search(found: list[Standing]) -> Draft:
    tasks = list(map(task_info, found))
    return {"tasks": tasks, "message": "\n".join(map(_list_line, tasks)) or "No task matches."}


def work_card(task: TaskInfo) -> str:
    """Return what an agent needs to do the task, and no more."""
    return "\n".join(_lines(task, _FOR_WORK))


def context_lines(context: Context) -> Iterator[str]:
    """Yield what follows the card of a task that was begun before."""
    yield from (f"commit: {commit}" for commit in context["commits"])
    yield f"changed so far: {listed(context['files'], 50) or 'nothing'}"
    if context["conflicts"]:
        yield f"conflicts to resolve: {listed(context['conflicts'], 50)}"
    if context["failure"]:
        # Indenting keeps a command's output from passing for the helper's.
        yield "last failure: " + "\n  ".join(context["failure"].splitlines())


def _cards(tasks: list[TaskInfo]) -> Draft:
    cards = ("\n".join(_lines(task, tuple(name for name in task if name not in _WORDED))) for task in tasks)
    reply: Draft = {"tasks": tasks, "message": "\n\n".join(cards)}
    return {"task": tasks[0], **reply} if tasks else reply


def _list_line(task: TaskInfo) -> str:
    """Return a line such as `[ ] FEAT-001 · P1 · Title — waits for TASK-002`."""
    head = [
        f"{_MARKS.get(task['state'], '[x]')} {task['id']}",
        None if task.get("parent") else task.get("priority"),
        task["title"],
    ]
    remarks = [
        f"archived in {task.get('version') or 'Unreleased'}" if task["state"] == "archived" else None,
        (blocked := task.get("blocked")) and f"blocked: {block_text(blocked)}",
        None if task.get("parent") else task.get("claim"),
        task.get("waits_for") and f"waits for {', '.join(task['waits_for'])}",
        task.get("due") and f"due {task['due']}",
    ]
    tail = "; ".join(str(remark) for remark in remarks if remark)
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
