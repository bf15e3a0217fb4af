"""`triage`: what needs a decision, each with the command that settles it."""

from __future__ import annotations

import time

from todo_lint.flow import presence, queries
from todo_lint.flow.start.turns import free_trees, in_lanes, unmet_needs
from todo_lint.formats.command.judge import PLACEHOLDER
from todo_lint.formats.tree.model import DONE
from todo_lint.team.roster import ago

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from todo_lint.flow.board import Board
    from todo_lint.flow.replies import Reply
    from todo_lint.flow.session import Session

    Item = tuple[str, str, str, str]  # kind, subject, detail, command

_SHOWN = 10  # of each kind, in the text


def triage(session: Session) -> Reply:
    board = queries.current_board(session)
    found = [*claim_troubles(board), *_held(board), *_blocked(board), *_overdue(board), *_unmatched(board)]
    if session.handle:
        found = [
            (*item[:3], " && ".join(f"{one} --as {session.handle}" for one in item[3].split(" && ")))
            for item in found
        ]
    lines = []
    for kind in dict.fromkeys(item[0] for item in found):
        items = [item for item in found if item[0] == kind]
        lines += [f"{kind}: {subject} {detail} → {command}" for _, subject, detail, command in items[:_SHOWN]]
        lines += [f"{kind}: {len(items) - _SHOWN} more; see --json"] * (len(items) > _SHOWN)
    return {
        "items": [dict(zip(("kind", "id", "detail", "command"), item, strict=True)) for item in found],
        "message": "\n".join(lines) or "Nothing needs a decision.",
        "command": "todo-flow wait",
    }


def claim_troubles(board: Board) -> Iterator[Item]:
    """Claims whose branch is gone, and those that nobody has touched for a whole lease."""
    view = board.view
    for root in (root for root in board.roots if root.branch):
        hold, release = board.holds.get(root.id), f"todo-flow unclaim {root.id}"
        if root.id not in view.task_branches:
            yield "branch gone", root.id, f"is claimed on {root.branch}, which is not here", release
        elif hold and presence.has_lapsed(view, root.id, hold):
            settle = "todo-flow next --review" if hold["status"] == "reviewing" else release
            detail = f"was last renewed by {presence.actor(hold)} {ago(hold['renewed'])}"
            yield "stale claim", root.id, detail, settle
        elif not hold and (live := board.live(root.id)):
            tip = view.require_tip(board.home_of(board.active(root.id) or live))
            touched = int(view.clone.ask("log", "-1", "--format=%ct", tip, "--"))
            if time.time() - touched > view.settings.lease_minutes * 60:
                yield "stale claim", root.id, f"had its last commit {ago(touched)}", release


def _held(board: Board) -> Iterator[Item]:
    for root_id, hold in board.holds.items():
        if hold["status"] == "review":
            yield "review queue", root_id, f"was handed over by {hold['handle']}", "todo-flow next --review"
        elif hold["status"] == "escalated":
            yield (
                "parked",
                root_id,
                f"was rejected {hold.get('rejections')} times",
                _assignment(board, root_id),
            )
        elif hold["status"] == "parked" and (needs := unmet_needs(board, root_id)):
            yield "parked", root_id, f"waits for {', '.join(needs)}", f"todo-flow rank {needs[0]} --top"
        elif hold["status"] == "parked" and board.has_work(root_id):
            yield "parked", root_id, f"can go on, and waits for {hold['handle']}", _assignment(board, root_id)
        elif hold["status"] == "drained":
            verb = "refresh" if board.view.is_protected else "merge"
            yield "drained", root_id, "waits to land", f"todo-flow {verb} {root_id}"


def _blocked(board: Board) -> Iterator[Item]:
    for root in filter(None, (board.live(root.id) for root in board.roots)):
        for task in root.subtree():
            if task.blocked:
                command = f'todo-flow edit {task.id} --run "COMMAND" && ' * (task.commands == (PLACEHOLDER,))
                yield (
                    "blocked",
                    task.id,
                    f"({task.blocked[0]}; {task.blocked[2]})",
                    f"{command}todo-flow ready {task.id}",
                )


def _overdue(board: Board) -> Iterator[Item]:
    today = time.strftime("%Y-%m-%d")
    for root_id, record in board.view.journal.trees.items():
        for task_id, date in record.get("due", {}).items():
            if date < today and (task := board.get(task_id)) and task.marker != DONE:
                yield "overdue", task_id, f"was due {date}", f"todo-flow rank {root_id} --top"


def _unmatched(board: Board) -> Iterator[Item]:
    """Free trees that nobody was given, and workers with nothing in hand."""
    journal = board.view.journal
    free = list(free_trees(board, (), None))
    for root_id in free:
        yield "unassigned", root_id, board.tree.by_id[root_id].title, _assignment(board, root_id)
    for handle in _idle(board):
        agent = journal.agents[handle]
        fitting = next((one for one in free if in_lanes(board.tree.by_id[one], agent["lanes"])), None)
        command = (
            f"todo-flow assign {fitting} {handle}" if fitting else 'todo-flow add "TITLE" --run "COMMAND"'
        )
        yield "idle", handle, f"holds nothing, and was seen {ago(agent['seen'])}", command


def _idle(board: Board) -> list[str]:
    busy = {presence.actor(hold) for hold in board.holds.values() if hold["status"] in presence.LEASED}
    return [handle for handle in board.view.journal.with_role("worker") if handle not in busy]


def _assignment(board: Board, root_id: str) -> str:
    """To an idle worker of the tree's lane if there is one, the most recently seen first."""
    journal, root = board.view.journal, board.tree.by_id.get(root_id)
    fitting = [
        one for one in journal.with_role("worker") if not root or in_lanes(root, journal.agents[one]["lanes"])
    ]
    idle = _idle(board)
    best = max(fitting, key=lambda one: (one in idle, journal.agents[one]["seen"]), default="HANDLE")
    return f"todo-flow assign {root_id} {best}"
