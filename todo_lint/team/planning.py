"""The pm's tools: `assign`, `rank` and `lanes`."""

from __future__ import annotations

from todo_lint.flow import presence, queries
from todo_lint.flow.board import Board
from todo_lint.flow.describe import describe
from todo_lint.flow.start.turns import is_abandoned
from todo_lint.store.errors import Conflict, Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.flow.replies import Reply
    from todo_lint.flow.session import Session
    from todo_lint.formats.tree.model import Task
    from todo_lint.store.transaction import Transaction


def assign(session: Session, root_id: str, assignee: str) -> Reply:
    """Keep a tree for one agent. A held tree that stands still passes to it with its work. "none" clears."""
    session.require_git("assign")

    def step(txn: Transaction) -> Reply:
        session.focus(txn, root_id.upper())
        board = Board(txn)
        root, record = _root(board, root_id), txn.journal.record(root_id.upper())
        if assignee == "none":
            record.pop("assignee", None)
            return {"message": f"{root.id} is unassigned.", "command": "todo-flow triage"}
        presence.require_agent(txn, assignee)
        hold = board.holds.get(root.id)
        if hold and (hold["status"] in ("parked", "rejected", "escalated") or is_abandoned(board, root.id)):
            presence.dispossess(txn, root.id)
            txn.journal.tell(root.id, f"passed to {assignee}", session.handle)
            hold["handle"], hold["rejections"] = assignee, 0
            hold["status"] = "parked" if hold["status"] == "parked" else "rejected"
            presence.stamp(txn, hold)
        elif board.is_claimed(root.id) and (not hold or hold["handle"] != assignee):
            raise Conflict(
                f"{root.id} is not free: {board.obstacle(root)}",
                f"ask its holder, or run `todo-flow unclaim {root.id}`",
            )
        record["assignee"] = assignee
        txn.journal.tell(root.id, f"assigned to {assignee}: {root.title}", session.handle)
        return {
            "message": f"{root.id} is assigned to {assignee}.",
            "task": describe(board, root),
            "command": "todo-flow triage",
        }

    return session.transact(step, journal_only=True)


def rank(session: Session, root_id: str, *, top: bool = False, before: str | None = None) -> Reply:
    """Order a root among those of its priority."""
    session.require_git("rank")
    if top == bool(before):
        raise Refusal("say where it goes", f"run `todo-flow rank {root_id} --top`, or `--before ROOT`")

    def step(txn: Transaction) -> Reply:
        board = Board(txn)
        root = _root(board, root_id)
        ranked = [one for one in txn.journal.state["rank"] if one != root.id and one in board.tree.by_id]
        if before:
            other = _root(board, before)
            if other.priority != root.priority or other is root:
                raise Refusal(
                    "rank orders two roots of one priority",
                    f"run `todo-flow edit {root.id} -p {other.priority}` first",
                )
            peers = [one.id for one in board.roots if one.priority == root.priority and one is not root]
            ranked = list(dict.fromkeys([*ranked, *peers[: peers.index(other.id) + 1]]))
        ranked.insert(ranked.index(before.upper()) if before else 0, root.id)
        txn.journal.state["rank"] = ranked
        place = f"before {before.upper()}" if before else f"first in {root.priority}"
        return {
            "message": f"{root.id} is now {place}.",
            "task": describe(board, root),
            "command": "todo-flow status",
        }

    return session.transact(step, journal_only=True)


def lanes(session: Session) -> Reply:
    board = queries.current_board(session)
    found, lines = queries.lanes_of(board), []
    for lane in found:
        agents = [
            handle for handle, agent in board.view.journal.agents.items() if lane["name"] in agent["lanes"]
        ]
        claimed = sum(map(board.is_claimed, lane["roots"]))
        parts = (
            lane["name"],
            lane["description"],
            f"{len(lane['roots'])} open, {claimed} claimed",
            ", ".join(agents),
        )
        lines.append(" · ".join(filter(None, parts)))
    return {"lanes": found, "message": "\n".join(lines), "command": "todo-flow status"}


def _root(board: Board, root_id: str) -> Task:
    root = board.find_root(root_id)
    if root.id != root_id.upper():
        raise Refusal(f"{root_id.upper()} is not a root", f"name {root.id} instead")
    return root
