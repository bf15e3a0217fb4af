"""`assign`, `rank`, `need` and `lanes`: who does which tree, and in which order."""

from collections.abc import Sequence
from typing import NamedTuple

from todo_lint.formats.tree.model import ACTIVE, Task
from todo_lint.steps.backlog.adding import add_roots
from todo_lint.steps.backlog.amending import Amended, amended, editable
from todo_lint.steps.backlog.blocking import keep_work, reopen, set_fields
from todo_lint.steps.board import Board, NotFree
from todo_lint.steps.describe import TaskInfo, describe
from todo_lint.steps.queries import Lane, current_board, lanes_of
from todo_lint.steps.session import Session, base_of_tree
from todo_lint.store.errors import Refusal
from todo_lint.store.suggestions import suggest
from todo_lint.store.transaction import Transaction
from todo_lint.team.holds import WORKING, Event
from todo_lint.team.teams import team_of


class Ranked(NamedTuple):
    task: TaskInfo
    before: str | None  # None if it is now the first of its priority


class Needed(NamedTuple):
    amended: Amended  # the new root
    by: str


class LaneUse(NamedTuple):
    lane: Lane
    claimed: int
    agents: list[str]


def assign(session: Session, root_id: str, assignee: str) -> TaskInfo:
    """Keep a tree for one agent. A held tree that stands still passes to it with its work. "none" clears."""
    session.clone.require_git("assign")

    def step(txn: Transaction) -> TaskInfo:
        board = Board(txn)
        root, team = _root(board, root_id), board.team
        record, hold = txn.journal.record(root.id), team.holds.get(root.id)
        if assignee == "none":
            record.pop("assignee", None)
            return describe(board, root)
        team.agent(assignee)
        if hold and hold.allows(Event.REASSIGN) and (hold.stage is not WORKING or hold.is_abandoned()):
            team.dispossess(root.id)
            team.tell(root.id, f"passed to {assignee}")
            hold.move(Event.REASSIGN)
            hold.stored["handle"], hold.stored["rejections"] = assignee, 0
            hold.renew()
        elif board.is_claimed(root.id) and board.holder(root.id) != assignee:
            raise NotFree(
                f"{root.id} is not free",
                [*filter(None, [board.obstacle(root)])],
                ("ask its holder", suggest("unclaim", root.id).within(", or run {}")),
            )
        _keep_for(txn, root, assignee)
        return describe(board, root)

    return session.transact(step, base=base_of_tree(root_id), journal_only=True)


def rank(session: Session, root_id: str, *, top: bool = False, before: str | None = None) -> Ranked:
    """Order a root among those of its priority."""
    if top == bool(before):
        raise Refusal("say where it goes", (suggest("rank", root_id, "--top"), ", or `--before ROOT`"))

    def step(txn: Transaction) -> Ranked:
        board = Board(txn)
        root, other = _root(board, root_id), _root(board, before) if before else None
        ranked = [name for name in txn.journal.state["rank"] if name != root.id and name in board.tree.by_id]
        if other:
            if other.priority != root.priority or other is root:
                hint = suggest("edit", root.id, f"-p {other.priority}").within("run {} first")
                raise Refusal("rank orders two roots of one priority", hint)
            peers = [peer.id for peer in board.roots if peer.priority == root.priority and peer is not root]
            ranked = list(dict.fromkeys([*ranked, *peers[: peers.index(other.id) + 1]]))
        ranked.insert(ranked.index(other.id) if other else 0, root.id)
        txn.journal.state["rank"] = ranked
        return Ranked(describe(board, root), other.id if other else None)

    return session.transact(step, journal_only=True)


def need(
    session: Session,
    task_id: str,
    text: str,
    *,
    run: str | Sequence[str] | None = None,
    lane: str | None = None,
    assign: str | None = None,
) -> Needed:
    """Add a root, make the task depend on it, and park the task's tree with its work kept."""
    session.clone.require_git("need")
    if assign:
        team_of(session.read()).agent(assign)
    session.screen(text, run)
    keep_work(session, task_id)

    def step(txn: Transaction) -> Needed:
        task = editable(txn, task_id)
        active = Board(txn).active(task.root.id)
        if active and active.id != task.id:
            hint = (suggest("need", active.id, "..."), ", or finish it first")
            raise Refusal(f"{active.id} is the active task", hint)
        spec = {"title": text, "run": run, "lane": lane, "priority": task.root.priority, "from": task.root.id}
        (root,) = add_roots(txn, {"tasks": [spec]}, commit=True)
        depends = (*task.depends, root.id)
        if task.marker == ACTIVE:
            reopen(txn, task.id, "edit", depends=depends)
        else:
            set_fields(txn, task.id, "edit", depends=depends)
        if hold := team_of(txn).holds.get(task.root.id):
            hold.move(Event.PARK)
            hold.stored.setdefault("needs", []).append(root.id)
            txn.journal.record(root.id)["watchers"] = [hold.worker]
        if assign:
            _keep_for(txn, root, assign)
        return Needed(amended(txn, root.id), task.id)

    return session.transact(step, request=("need", task_id, text))


def lanes(session: Session) -> list[LaneUse]:
    """List the lanes, with their trees and their agents."""
    board = current_board(session)
    return [
        LaneUse(
            lane,
            sum(map(board.is_claimed, lane["roots"])),
            [handle for handle, agent in board.team.agents.items() if lane["name"] in agent["lanes"]],
        )
        for lane in lanes_of(board)
    ]


def _keep_for(txn: Transaction, root: Task, assignee: str) -> None:
    txn.journal.record(root.id)["assignee"] = assignee
    team_of(txn).tell(root.id, f"assigned to {assignee}: {root.title}")


def _root(board: Board, root_id: str) -> Task:
    root = board.find_root(root_id)
    if root.id != root_id.upper():
        raise Refusal(f"{root_id.upper()} is not a root", f"name {root.id} instead")
    return root
