"""Which trees can be taken, and in which order."""

from __future__ import annotations

from todo_lint.flow import presence
from todo_lint.formats.tree.model import DEFAULT_LANE
from todo_lint.store.errors import Conflict

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterator

    from todo_lint.flow.board import Board
    from todo_lint.formats.tree.model import Task


def free_trees(board: Board, lanes: Collection[str], handle: str | None) -> Iterator[str]:
    """The trees that the caller could claim now, best first."""
    for root in board.roots:
        if (
            in_lanes(root, lanes)
            and not board.is_claimed(root.id)
            and not board.obstacle(root, handle)
            and can_be_taken(board, root.id)
        ):
            yield root.id


def in_lanes(root: Task, lanes: Collection[str]) -> bool:
    return not lanes or (root.lane or DEFAULT_LANE) in lanes


def can_be_taken(board: Board, root_id: str) -> bool:
    """Branches that outlived a claim may hold an active task, or a drained tree."""
    return board.has_work(root_id) or not board.live(root_id)


def is_abandoned(board: Board, root_id: str) -> bool:
    """Whether the tree's worker let its lease run out."""
    hold = board.holds[root_id]
    return hold["status"] != "reviewing" and presence.has_lapsed(board.view, root_id, hold)


def turn_of(board: Board, handle: str, lanes: Collection[str]) -> str | None:
    """The agent's next tree. A tree that it leaves for another is parked, so that it holds one at a time."""
    current = presence.worked_by(board.view, handle)
    if current and board.holds[current]["status"] == "reviewing":
        raise Conflict(
            f"{handle} is reviewing {current}", f"run `todo-flow approve {current} -m TEXT`, or `reject`"
        )
    chosen = next(candidates(board, handle, lanes), None)
    if chosen and current and chosen != current:
        board.holds[current]["status"] = "parked" if board.live(current) else "drained"
    return chosen


def candidates(board: Board, handle: str, lanes: Collection[str]) -> Iterator[str]:
    """The trees that the agent could work on now, in the order it takes them."""
    journal = board.view.journal
    held = [(root, board.holds[root.id]) for root in board.roots if root.id in board.holds]
    own = [(root.id, hold["status"]) for root, hold in held if hold["handle"] == handle]

    has_work = board.has_work
    yield from (one for one, status in own if status == "working" and board.active(one))
    yield from (one for one, status in own if status == "rejected" and has_work(one))
    parked = (one for one, status in own if status == "parked" and has_work(one))
    yield from (one for one in parked if not unmet_needs(board, one) and not board.rival(one))
    yield from (one for one, status in own if status == "working" and has_work(one))
    if any(record.get("assignee") == handle for record in journal.trees.values()):
        yield from (
            one for one in free_trees(board, (), handle) if journal.trees.get(one, {}).get("assignee")
        )
    yield from free_trees(board, lanes, handle)
    for root, _ in held:
        if in_lanes(root, lanes) and is_abandoned(board, root.id) and can_be_taken(board, root.id):
            yield root.id


def unmet_needs(board: Board, root_id: str) -> list[str]:
    root = board.live(root_id)
    wanted = {need for task in (root.subtree() if root else ()) for need in task.depends}
    return [one for one in board.holds[root_id].get("needs", ()) if one in board.tree.by_id and one in wanted]
