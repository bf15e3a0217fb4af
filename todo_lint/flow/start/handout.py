"""A task as it is handed to its worker, with what to do about it."""

from __future__ import annotations

from todo_lint.flow import presence
from todo_lint.flow.board import Board
from todo_lint.flow.describe import describe
from todo_lint.formats.ids import root_of
from todo_lint.formats.tree.model import ACTIVE, BLOCKED, DONE, OPEN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.flow.replies import Reply
    from todo_lint.formats.tree.model import Task

# The command for a task that has its branch and still needs its baseline.
MEASURE = "todo-flow resume"


def is_to_start(task: Task) -> bool:
    """A leaf that is to be split gets a branch, and stays open."""
    return task.marker == OPEN and (bool(task.children) or task.state.get("next") != "decompose")


def hand_out(board: Board, task_id: str, checkout: str | None) -> Reply:
    task = board.get(task_id)
    info = describe(board, task or board.tree.by_id[task_id], checkout)
    reply: Reply = {"task": info, "command": "todo-flow done --merge", "notes": []}
    if not task:
        info["state"] = "drained"
        reply["notes"], reply["command"] = ["It is drained and waits to land."], f"todo-flow merge {task_id}"
        if board.view.is_protected:
            reply["command"] = "todo-flow done"
    elif task.marker in (ACTIVE, DONE):
        if not task.parent and presence.needs_review(board.view, task.id):
            reply["command"] = f'todo-flow review {task_id} -m "what to look at"'
    elif not board.is_workable(task):
        blocked = next((one.id for one in task.subtree() if one.marker == BLOCKED), None)
        reply["notes"] = [f"Nothing in it can start: {board.tree_waits(root_of(task_id))}"]
        reply["command"] = f"todo-flow ready {blocked}" if blocked else "todo-flow next"
    elif not is_to_start(task):
        reply["notes"] = ["Split this task into children first, then run `todo-flow next`."]
        reply["command"] = f'todo-flow add "TITLE" --parent {task_id} --run "COMMAND"'
    else:
        reply["command"] = MEASURE
    return reply
