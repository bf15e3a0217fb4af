"""Which trees can be taken, in which order, and why none can."""

import shlex
from collections.abc import Collection, Iterator

from todo_lint.formats.tree.model import DEFAULT_LANE, Task
from todo_lint.steps.board import Board, Obstacle, is_kept_from, is_owned_by
from todo_lint.store.errors import Conflict, NothingToDo
from todo_lint.store.suggestions import ADD, STATUS, WAIT, Suggestion, suggest
from todo_lint.store.transaction import Transaction
from todo_lint.team.holds import PARKED, REJECTED, REVIEW, REVIEWING, WORKING, Event, Hold

_TREES_SHOWN = 20


def free_trees(board: Board, lanes: Collection[str], handle: str | None) -> Iterator[str]:
    """Yield the trees that this caller could claim now, the best first."""
    for root in board.roots:
        is_free = in_lanes(root, lanes) and not board.is_claimed(root.id) and not board.obstacle(root, handle)
        if is_free and can_be_taken(board, root.id):
            yield root.id


def in_lanes(root: Task, lanes: Collection[str]) -> bool:
    return not lanes or (root.lane or DEFAULT_LANE) in lanes


def can_be_taken(board: Board, root_id: str) -> bool:
    """Say whether there is anything to do. Branches that outlived a claim may hold a drained tree."""
    return board.has_work(root_id) or not board.live(root_id)


def turn_of(board: Board, handle: str, lanes: Collection[str]) -> str | None:
    """Return an agent's next tree. One that it leaves for another is parked, as it holds one at a time."""
    current = board.team.holds.get(board.team.current_root or "")
    if current and current.stage is REVIEWING:
        hint = (suggest("approve", current.root_id, "-m TEXT"), ", or `reject`")
        raise Conflict(f"{handle} is reviewing {current.root_id}", hint)
    chosen = next(candidates(board, handle, lanes), None)
    if chosen and current and chosen != current.root_id:
        current.move(Event.PARK if board.live(current.root_id) else Event.DRAIN)
    return chosen


def candidates(board: Board, handle: str, lanes: Collection[str]) -> Iterator[str]:
    """Yield the trees that an agent could work on now, in the order that it takes them."""
    holds, records = board.team.holds, board.txn.journal.trees
    held = [(root, holds[root.id]) for root in board.roots if root.id in holds]
    own = [hold for _, hold in held if hold.worker == handle and board.has_work(hold.root_id)]

    yield from (hold.root_id for hold in own if hold.stage is WORKING and board.active(hold.root_id))
    yield from (hold.root_id for hold in own if hold.stage is REJECTED)
    parked = (hold for hold in own if hold.stage is PARKED)
    yield from (
        hold.root_id for hold in parked if not unmet_needs(board, hold) and not board.rival(hold.root_id)
    )
    yield from (hold.root_id for hold in own if hold.stage is WORKING)
    assigned = {root_id for root_id, record in records.items() if record.get("assignee") == handle}
    assigned |= {root.id for root in board.roots if is_owned_by(root, handle)}
    if assigned:
        yield from (root_id for root_id in free_trees(board, (), handle) if root_id in assigned)
    yield from free_trees(board, lanes, handle)
    for root, hold in held:
        is_open_to_us = in_lanes(root, lanes) and not is_kept_from(root, handle)
        if is_open_to_us and hold.is_abandoned() and can_be_taken(board, root.id):
            yield root.id


def handoffs(board: Board, handle: str, lanes: Collection[str]) -> Iterator[str]:
    """Yield the roots that an agent could review: the one it has begun, then those that are free."""
    branches = board.txn.branches.of_tasks
    held = [hold for hold in board.team.holds.values() if hold.worker != handle and hold.root_id in branches]
    yield from (hold.root_id for hold in held if hold.stage is REVIEWING and hold.actor == handle)
    places = {root.id: place for place, root in enumerate(board.roots) if in_lanes(root, lanes)}
    for hold in sorted(held, key=lambda hold: places.get(hold.root_id, -1)):
        is_free = hold.stage is REVIEW or (hold.stage is REVIEWING and hold.has_lapsed())
        if is_free and (hold.root_id in places or hold.stored["base"] != board.txn.base):
            yield hold.root_id


def unmet_needs(board: Board, hold: Hold) -> list[str]:
    """Return the roots that a tree was parked for, and still waits for."""
    root = board.live(hold.root_id)
    wanted = {need for task in (root.subtree() if root else ()) for need in task.depends}
    return [need for need in hold.stored.get("needs", ()) if need in board.tree.by_id and need in wanted]


class NothingToClaim(NothingToDo):
    """Has what the first few trees wait for. report/ words that, and adds it to the message."""

    def __init__(self, board: Board, lanes: Collection[str]) -> None:
        roots = [root for root in board.roots if in_lanes(root, lanes)]
        message = "nothing to claim" if roots else "nothing to claim: no task is open"
        super().__init__(message, WAIT if board.team.is_agent else idle_hint(board))
        self.more = len(roots[_TREES_SHOWN:])
        self.trees: dict[str, list[Obstacle]] = {}
        for root in roots[:_TREES_SHOWN]:
            waits = [] if can_be_taken(board, root.id) else board.why_stuck(root.id)
            obstacle = board.obstacle(root, board.team.handle)
            self.trees[root.id] = [obstacle, *waits] if obstacle else waits


def idle_hint(board: Board) -> Suggestion:
    txn = board.txn
    for root in board.roots[:_TREES_SHOWN]:
        if (
            board.is_claimed(root.id)
            and root.id not in board.team.holds
            and txn.clone.notes.claims.get(root.id)
        ):
            live = None if can_be_taken(board, root.id) else board.live(root.id)
            if blocked := live and next((task.id for task in live.subtree() if task.blocked), None):
                return suggest("ready", blocked).within("once its cause is settled, run {}")
            verb = "resume" if board.live(root.id) else "merge"
            return suggest(verb, root.id).within(f"if {root.id} is yours, run {{}}")
    base = ["--base", shlex.quote(txn.base)] if txn.base != txn.clone.usual_base else []
    return STATUS if board.roots else ADD.plus(*base)


def needs_worktree(txn: Transaction, root_id: str, checkout: str) -> bool:
    """Say whether the tree would start in this checkout, and uncommitted changes are in its way."""
    starts_here = not (txn.handle or txn.clone.is_own_worktree(checkout) or txn.checkouts.of_tree(root_id))
    return starts_here and bool(txn.work_in(checkout).source_changes() or txn.backlog.unproposed(checkout))
