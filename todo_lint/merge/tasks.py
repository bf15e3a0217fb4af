"""The three-way merge of what tasks mean, attribute by attribute."""

from __future__ import annotations

from todo_lint.formats.tree.model import BLOCKED, DONE_WHEN, LINES, MANUAL, Task

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Hashable, Sequence
    from typing import TypeVar

    Value = TypeVar("Value")
    Key = TypeVar("Key", bound=Hashable)

_ATTRIBUTES = [name for names in LINES.values() for name in names]


class Conflict(Exception):
    """The two sides changed one thing in different ways."""


def pick(base: Value, ours: Value, theirs: Value) -> Value:
    if theirs in (base, ours):
        return ours
    if ours == base:
        return theirs
    raise Conflict


def merge_lists(base: Sequence[Key], ours: Sequence[Key], theirs: Sequence[Key]) -> list[Key]:
    """What neither side removed, in the order of the side that reordered. Our additions come first."""
    in_base, in_ours, in_theirs = set(base), set(ours), set(theirs)
    shared = in_base & in_ours & in_theirs
    old, mine, other = ([key for key in side if key in shared] for side in (base, ours, theirs))
    added: dict[Key | None, list[Key]] = {}
    for side in (ours, theirs):
        anchor = None
        for key in side:
            if key in shared:
                anchor = key
            elif key not in in_base and (side is ours or key not in in_ours):
                added.setdefault(anchor, []).append(key)
    merged = added.get(None, [])
    for key in other if mine == old else mine:
        merged += [key, *added.get(key, ())]
    return list(dict.fromkeys(merged))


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
        merged.size = theirs.size if ours.size == base.size else ours.size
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
