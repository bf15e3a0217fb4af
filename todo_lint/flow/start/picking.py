"""`next`, `claim` and `resume`: which task the caller gets."""

from __future__ import annotations

from todo_lint.flow.board import Board
from todo_lint.flow.branches import ownership
from todo_lint.flow.describe import describe
from todo_lint.flow.start.idle import nothing_to_claim
from todo_lint.flow.start.starting import Start
from todo_lint.flow.start.turns import can_be_taken, free_trees, is_abandoned, turn_of
from todo_lint.formats.ids import root_of
from todo_lint.formats.tree.model import ACTIVE
from todo_lint.store.errors import Conflict, NothingToDo

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection

    from todo_lint.flow.replies import Reply
    from todo_lint.flow.session import Session
    from todo_lint.flow.start.starting import Choose


class _Unmerged(Exception):
    """The tree in hand, which this names, has a ticked task that never reached its parent."""


def next_task(
    session: Session,
    *,
    lane: str | None = None,
    base: str | None = None,
    worktree: bool = False,
    no_baseline: bool = False,
    dry_run: bool = False,
) -> Reply:
    """Pick, claim and start the next workable task."""
    session.use_base(base)

    def choose(board: Board) -> str:
        session.focus(board.view, session.current_root(board.view))
        session.focus_on_checkout(board.view)
        if board.view.clone.has_git:
            board.view.require_tip(board.view.base)
        lanes = [board.require_lane(lane)] if lane else []
        return _pick(session, board, lanes)

    if dry_run:
        return _preview(session, choose)
    start = Start(session, choose, worktree=worktree, no_baseline=no_baseline)
    try:
        return start.run(("next", lane))
    except _Unmerged as interrupted:
        from todo_lint.flow.finish.finishing import done

        resume(session, str(interrupted))
        done(session)
        return start.run(("next", lane))


def claim(
    session: Session,
    task_id: str,
    *,
    base: str | None = None,
    worktree: bool = False,
    no_baseline: bool = False,
) -> Reply:
    """Claim and start a named task, or the next one of a named tree."""
    session.use_base(base)

    def choose(board: Board) -> str:
        session.focus_on_checkout(board.view)
        root = board.find_root(task_id)
        if session.current_root(board.view) == root.id and board.is_claimed(root.id):
            ownership.require_ours(session, board, root.id)
            _require_none_active(board, root.id)
        elif not _can_take_over(session, board, root.id) and (
            obstacle := board.obstacle(root, session.handle)
        ):
            hint = f"run `todo-flow next`, or `todo-flow resume {root.id}` if it is yours"
            raise Conflict(f"{root.id} is not free: {obstacle}", hint)
        _require_free_hands(session, board, root.id)
        if task_id.upper() != root.id:
            task = board.find(task_id)
            found = next(
                (one for one in task.subtree() if board.is_workable(one) or one.marker == ACTIVE), None
            )
            if found:
                return found.id
        elif can_be_taken(board, root.id):
            return root.id
        raise NothingToDo(
            f"{task_id.upper()} cannot start: {board.tree_waits(root.id)}", "run `todo-flow next`"
        )

    return Start(session, choose, worktree=worktree, no_baseline=no_baseline).run(("claim", task_id))


def resume(session: Session, task_id: str, *, worktree: bool = False, no_baseline: bool = False) -> Reply:
    """Return to a tree that is already claimed in this clone."""

    def choose(board: Board) -> str:
        session.focus(board.view, root_of(task_id.upper()))
        root = board.find_root(task_id)
        ownership.require_ours(session, board, root.id)
        _require_free_hands(session, board, root.id)
        hold = board.holds.get(root.id)
        if hold and hold["status"] in ("reviewing", "escalated"):
            raise Conflict(f"{root.id} is {hold['status']}", "run `todo-flow next`")
        task = board.get(task_id.upper())
        return task.id if task and board.is_workable(task) else root.id

    return Start(session, choose, worktree=worktree, no_baseline=no_baseline).run(("resume", task_id))


def _pick(session: Session, board: Board, lanes: Collection[str]) -> str:
    """The root whose next task the caller should do."""
    if session.handle:
        lanes = lanes or board.view.journal.agents[session.handle]["lanes"]
        found = turn_of(board, session.handle, lanes)
    else:
        found = _continue_here(session, board) or next(free_trees(board, lanes, None), None)
    if not found:
        raise nothing_to_claim(session, board, lanes)
    return found


def _continue_here(session: Session, board: Board) -> str | None:
    """On a tree's branch, that tree comes first."""
    view = board.view
    if not view.clone.has_git:
        claimed = [root.id for root in board.roots if board.is_claimed(root.id) or board.active(root.id)]
        for root_id in claimed:
            _require_none_active(board, root_id)
        return next((root_id for root_id in claimed if board.workable(root_id)), None)
    current = session.current_root(view)
    if not current or not board.is_claimed(current):
        return None
    if board.unmerged(current):
        raise _Unmerged(current)
    _require_none_active(board, current)
    if not board.workable(current) or board.active(board.rival(current) or ""):
        return None
    ownership.require_ours(session, board, current)
    return current


def _require_none_active(board: Board, root_id: str) -> None:
    if active := board.active(root_id):
        is_here = board.home_of(active) == board.view.branch_here
        hint = "finish it with `todo-flow done`" if is_here else f"run `todo-flow resume {active.id}`"
        raise Conflict(
            f"{active.id} is active: {active.title}",
            f"{hint}, or set it aside with `todo-flow block {active.id} -m WHY`",
        )


def _require_free_hands(session: Session, board: Board, root_id: str) -> None:
    """An agent holds one tree at a time, and a checkout has one active task."""
    current = session.current_root(board.view)
    if session.handle and current not in (None, root_id):
        raise Conflict(
            f"{session.handle} already holds {current}", f"finish it, or run `todo-flow unclaim {current}`"
        )
    if not board.view.clone.has_git:
        for root in board.roots:
            if root.id != root_id:
                _require_none_active(board, root.id)


def _can_take_over(session: Session, board: Board, root_id: str) -> bool:
    hold = board.holds.get(root_id)
    if not session.handle or not hold:
        return False
    if hold["handle"] == session.handle:
        return hold["status"] in ("parked", "rejected")
    return is_abandoned(board, root_id)


def _preview(session: Session, choose: Choose) -> Reply:
    def look(board: Board) -> Reply:
        try:
            root_id = choose(board)
        except _Unmerged:
            return {"message": "A verified task waits to be merged.", "command": "todo-flow next"}
        task = board.active(root_id) or board.workable(root_id) or board.tree.by_id[root_id]
        return {"task": describe(board, task), "notes": ["Nothing was claimed."], "command": "todo-flow next"}

    return session.read(lambda view: look(Board(view)))
