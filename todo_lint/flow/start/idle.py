"""When there is nothing to claim: what each tree waits for, and what to do about it."""

from __future__ import annotations

import shlex

from todo_lint.flow.start.turns import can_be_taken, in_lanes
from todo_lint.store.errors import NothingToDo

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection

    from todo_lint.flow.board import Board
    from todo_lint.flow.session import Session
    from todo_lint.formats.tree.model import Task

_TREES_SHOWN = 20


def nothing_to_claim(session: Session, board: Board, lanes: Collection[str]) -> NothingToDo:
    roots = [root for root in board.roots if in_lanes(root, lanes)]
    waits = [f"{one.id}: {_why_not(board, one, session.handle)}" for one in roots[:_TREES_SHOWN]]
    waits += [f"and {len(roots) - _TREES_SHOWN} more"] * (len(roots) > _TREES_SHOWN)
    return NothingToDo(
        "\n  ".join(["nothing to claim" if roots else "nothing to claim: no task is open", *waits]),
        _idle_hint(session, board),
    )


def _why_not(board: Board, root: Task, handle: str | None) -> str:
    waits = None if can_be_taken(board, root.id) else board.tree_waits(root.id)
    return "; ".join(filter(None, (board.obstacle(root, handle), waits)))


def _idle_hint(session: Session, board: Board) -> str:
    if session.handle:
        return "run `todo-flow wait`"
    for root in board.roots[:_TREES_SHOWN]:
        if (
            board.is_claimed(root.id)
            and root.id not in board.holds
            and session.clone.recall("claims", root.id)
        ):
            live = None if can_be_taken(board, root.id) else board.live(root.id)
            if blocked := live and next((task.id for task in live.subtree() if task.blocked), None):
                return f"once its cause is settled, run `todo-flow ready {blocked}`"
            verb = "resume" if board.live(root.id) else "merge"
            return f"if {root.id} is yours, run `todo-flow {verb} {root.id}`"
    base = f" --base {shlex.quote(chosen)}" if (chosen := session.clone.chosen_base) else ""
    return "run `todo-flow status`" if board.roots else f'run `todo-flow add "TITLE" --run "COMMAND"{base}`'
