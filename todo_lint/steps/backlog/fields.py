"""What a user gives for a task's fields, checked and put in the form that the tree holds."""

import datetime
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from todo_lint.formats.ids import is_id, root_of
from todo_lint.formats.plan.edit import add_box, add_phase, empty
from todo_lint.formats.plan.model import parse_plan
from todo_lint.formats.text import Pattern, splice
from todo_lint.formats.tree import edit
from todo_lint.formats.tree.model import DEFAULT_LANE, PRIORITIES, SIZES, TIERS
from todo_lint.formats.tree.parse import parse_tree
from todo_lint.steps.board import Board
from todo_lint.store.errors import NotFound, Refusal
from todo_lint.store.suggestions import suggest
from todo_lint.store.transaction import Transaction

_LANE = Pattern(r"[a-z][a-z0-9-]*")
_LONGEST = 10_000
_CHOICES: dict[str, Sequence[str]] = {"priority": PRIORITIES, "complexity": TIERS, "size": SIZES}


def read(
    given: Mapping[str, Any], board: Board, task_id: str, *, new_ids: Collection[str] = ()
) -> dict[str, object]:
    """Return task attributes from the keys of the `tasks` schema. None is not given, and "" clears."""
    values: dict[str, object] = {}
    for name, value in given.items():
        if value is None:
            continue
        if name in ("priority", "lane") and task_id != root_of(task_id):
            raise Refusal(f"only a root has a {name}", f"set the {name} on the root; children inherit it")
        if name == "title":
            values[name] = required(value, "the title")
        elif name == "criteria":
            values[name] = one_line(value)
        elif name == "run":
            values["commands"] = tuple(
                _command(command) for command in ([value] if isinstance(value, str) else value)
            )
        elif name == "regression":
            values[name] = _command(value) if value else None
        elif name in _CHOICES:
            values[name] = choice(value, _CHOICES[name], name) if value or name != "size" else None
        elif name in ("ref", "owner"):
            values[name] = one_line(value) or None
        elif name == "lane":
            values[name] = _lane(value)
        elif name == "depends":
            words = (value if isinstance(value, str) else ",".join(value)).replace(",", " ").split()
            values[name] = needs = tuple(
                dict.fromkeys(_link(board, word, task_id, new_ids) for word in words)
            )
            _require_no_cycle(board, root_of(task_id), needs)
        elif name == "from":
            values["origin"] = _link(board, value, task_id, new_ids) if value else None
    return values


def choice(value: str, choices: Collection[str], name: str) -> str:
    for known in choices:
        if known.lower() == value.lower():
            return known
    raise Refusal(f"{value!r} is not a {name}", f"use one of {', '.join(choices)}")


def one_line(text: str) -> str:
    """Return the text with its line breaks and control characters as single spaces."""
    if len(text) > _LONGEST:
        raise Refusal(
            f"the text is over {_LONGEST} characters", "put the detail in a file and give it as --ref"
        )
    if any("\ud800" <= char <= "\udfff" for char in text):
        raise Refusal("the text is not UTF-8", "set the terminal to UTF-8, or pass it with `add --file`")
    return " ".join("".join(" " if char < " " or "\x7f" <= char <= "\x9f" else char for char in text).split())


def required(text: str, what: str) -> str:
    if not (line := one_line(text)):
        raise Refusal(f"{what} is empty", "give a few words")
    return line


def with_lane(text: str, lane: str | None) -> str:
    """Declare a lane on its first use."""
    name = _lane(lane or "")
    return edit.add_lane(text, name, name) if name and name not in parse_tree(text).lanes else text


def with_box(text: str | None, phase: object, task_id: str, title: str) -> str:
    """Return the plan with the task's box in this phase."""
    plan = parse_plan(text or "")
    # A box that follows the task moves, with what is indented under it left in place.
    boxes = [box for known in plan.phases for box in known.boxes if box.task_id == task_id]
    text = splice(text or "", [(box.line, box.end, []) for box in boxes])
    if not plan.phases and str(phase) == "1":
        text = add_phase(text or empty("Plan"), "1", title.rstrip(".,;:!"), title)
    try:
        return add_box(text, str(phase), task_id, title)
    except KeyError:
        labels = ", ".join(known.label for known in plan.phases) or "none"
        raise NotFound(
            f"the plan has no Phase {phase}; it has: {labels}",
            "add its heading to the plan, or see `todo-lint schema tasks` for `add --file`",
        ) from None


def set_due(txn: Transaction, task_id: str, date: str) -> None:
    dates = txn.journal.record(task_id).setdefault("due", {})
    try:
        dates[task_id] = datetime.date.fromisoformat(date).isoformat() if date else ""
    except ValueError:
        raise Refusal(f"{date!r} is not a date", "write it as 2027-03-31") from None
    if not date:
        del dates[task_id]


def _command(text: str) -> str:
    """Check a command. A line break would begin another one, so it is never folded away."""
    required(text, "the command")
    if len(text.strip().splitlines()) > 1 or "\0" in text:
        raise Refusal("a command must be one line", "join the steps with &&, or repeat --run")
    return text.strip()


def _lane(name: str) -> str | None:
    if name and not _LANE.fullmatch(name.lower()):
        raise Refusal(f"{name!r} is not a lane name", "use lower-case letters, digits and hyphens")
    return None if name.lower() in ("", DEFAULT_LANE) else name.lower()


def _link(board: Board, word: str, source: str, new_ids: Collection[str]) -> str:
    """Check a link's target. A child that only another tree's branch has is replaced by its root."""
    target = word.upper()
    if (
        target in new_ids
        or (target in board.tree.by_id and (board.get(target) or not board.live(root_of(target))))
        or (is_id(target) and board.files.archive.archives(target))
    ):
        return target
    if not board.get(target):
        raise board.missing(target)
    return target if root_of(target) == root_of(source) else root_of(target)


def _require_no_cycle(board: Board, root_id: str, depends: Sequence[str]) -> None:
    """Refuse a cycle through other trees' branches, which the checker cannot see."""
    seen = {root_of(need) for need in depends} - {root_id} if root_id in board.tree.by_id else set()
    pending = list(seen)
    for waiting in pending:
        root = board.live(waiting)
        needed = {root_of(need) for task in (root.subtree() if root else ()) for need in task.depends}
        if root_id in needed:
            raise Refusal(
                f"that would be a cycle: {waiting} waits for {root_id}",
                suggest("show", waiting).within("see {}"),
            )
        pending += needed - seen
        seen |= needed
