"""The three-way merge of what tasks mean, attribute by attribute."""

from __future__ import annotations

from todo_lint.formats.tree.model import BLOCKED, DONE_WHEN, LINES, MANUAL, Task
from todo_lint.merge.three_way import Conflict, merge_lists, pick, pick_layout

_ATTRIBUTES = [name for names in LINES.values() for name in names]


def is_same_task(ours: Task, theirs: Task) -> bool:
    """Whether a task that both sides added is one task, and not two with one number."""
    same_words = ours.value("title") == theirs.value("title")
    same_claim = bool(ours.branch) and ours.branch == theirs.branch
    return same_claim or (same_words and ours.meaning(DONE_WHEN) == theirs.meaning(DONE_WHEN))


def is_untouched(base: Task, task: Task) -> bool:
    """Claiming or releasing a tree is no work on it, and neither is a size that follows its children."""
    ignored = ["size"] if base.children else []
    if not task.parent and (_is_claim(task) or (_is_claim(base) and not task.branch)):
        ignored.append("state")
        if _besides_claim(base) != _besides_claim(task):
            return False
    return all(base.value(name) == task.value(name) for name in _ATTRIBUTES if name not in ignored)


def merge_task(base: Task | None, ours: Task, theirs: Task) -> Task:
    """A new task with both sides' changes, and no children yet."""
    if not base:
        base = Task(ours.id)
        base.complexity = ""
    merged = ours.copy()
    merged.children, merged.typed = [], dict(ours.typed)
    for name in _ATTRIBUTES:
        if name not in ("depends", "state", "size"):
            side = _changed_side(name, base, ours, theirs)
            setattr(merged, name, getattr(side, name))
            merged.typed[name] = side.typed.get(name, "")
    merged.depends = tuple(merge_lists(base.depends, ours.depends, theirs.depends))
    merged.state = _merge_state(base, ours, theirs)
    if ours.children or theirs.children:  # its children will settle it
        merged.size = pick_layout(base.size, [ours.size, theirs.size])
    else:
        merged.size = pick(base.size, ours.size, theirs.size)
    return merged


def _changed_side(name: str, base: Task, ours: Task, theirs: Task) -> Task:
    try:
        value = pick(getattr(base, name), getattr(ours, name), getattr(theirs, name))
        return ours if value == getattr(ours, name) else theirs
    except Conflict:  # one side may only have been through a formatter
        value = pick(base.value(name), ours.value(name), theirs.value(name))
        return ours if value == ours.value(name) else theirs


def _merge_state(base: Task, ours: Task, theirs: Task) -> dict[str, str]:
    for claim, further in ((ours, theirs), (theirs, ours)):
        if _is_claim(claim) and _besides_claim(claim) == _besides_claim(base) and _is_past(further, claim):
            return further.state
    names = dict.fromkeys((*ours.state, *theirs.state))
    items = {name: pick(base.state.get(name), ours.state.get(name), theirs.state.get(name)) for name in names}
    return {name: value for name, value in items.items() if value is not None}


def _is_claim(task: Task) -> bool:
    """Whether its State says no more than a claim does."""
    step = task.state.get("next", "")
    waiting = step in ("build children", "resume") or step.startswith("start ")
    return waiting and not task.parent and bool(task.branch) and "attempts" not in task.state


def _is_past(task: Task, claim: Task) -> bool:
    """Whether the task is the claimed one, further on. Only work on it can end in a failed command."""
    if task.marker == BLOCKED:
        return bool(task.blocked) and MANUAL not in (task.blocked or ())
    return task.branch == claim.branch and (not _is_claim(task) or claim.state["next"].startswith("start "))


def _besides_claim(task: Task) -> dict[str, str]:
    return {name: value for name, value in task.state.items() if name not in ("branch", "next")}
