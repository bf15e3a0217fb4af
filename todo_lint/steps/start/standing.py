"""Where a caller stands, which decides what can be suggested to it."""

from todo_lint.steps.board import Board
from todo_lint.steps.session import Session, base_in_use


def root_to_review(session: Session) -> str | None:
    """Return the caller's active task, if it is a root that `review` must finish and `done` cannot."""
    board = Board(session.read(base_in_use))
    for root_id in board.team.trees_in_hand():
        active = board.active(root_id)
        if active and active.id == root_id and board.team.needs_review(root_id):
            return root_id
    return None
