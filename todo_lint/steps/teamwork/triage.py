"""`triage` and `wait`: what needs a decision, and sleeping until something needs the caller."""

import time
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum, auto
from typing import NamedTuple

from todo_lint.formats.text import Pattern
from todo_lint.formats.tree.model import DONE, PLACEHOLDER
from todo_lint.steps.board import Board, Cause
from todo_lint.steps.queries import current_board
from todo_lint.steps.session import Session
from todo_lint.steps.start.turns import candidates, free_trees, handoffs, in_lanes, unmet_needs
from todo_lint.store.errors import Busy, NothingToDo, Refusal
from todo_lint.store.suggestions import STATUS, WAIT, flags_of
from todo_lint.team.holds import DRAINED, ESCALATED, LEASED, PARKED, REVIEW, REVIEWING
from todo_lint.team.teams import PM, REVIEWER, WORKER

_POLL = 0.5  # seconds between looks at the refs, which cost one git process
_REREAD = 3  # between fetches, and between looks at what changes no ref: leases and uncommitted edits
_DURATION = Pattern(r"([0-9]+(?:\.[0-9]+)?)([smh]?)")


class Trouble(Enum):
    BRANCH_GONE = auto()
    LEASE_LAPSED = auto()
    REVIEW_LAPSED = auto()
    NO_COMMITS = auto()
    AWAITS_REVIEW = auto()
    ESCALATED = auto()
    AWAITS_NEEDS = auto()
    CAN_GO_ON = auto()
    AWAITS_MERGE = auto()
    AWAITS_PULL_REQUEST = auto()
    BLOCKED = auto()
    NO_COMMAND = auto()
    AWAITS_SIGN_OFF = auto()
    OVERDUE = auto()
    UNASSIGNED = auto()
    IDLE = auto()


class Item(NamedTuple):
    """One thing that needs a decision."""

    trouble: Trouble
    subject: str  # a task, or a handle
    facts: tuple[str, ...] = ()  # what the trouble is about: a branch, a holder, a date or a reason
    moment: float = 0  # when it was last touched
    suggested: str | None = None  # the agent or the root that would settle it


class Triage(NamedTuple):
    items: list[Item]
    is_agent: bool
    flags: list[str]  # that a command of this caller needs


class Woken(NamedTuple):
    role: str
    root_id: str | None  # the tree that needs the caller; None if there is only news


def triage(session: Session) -> Triage:
    """List what needs a decision."""
    board = current_board(session)
    items = [*claim_troubles(board), *_held(board), *_blocked(board), *_overdue(board), *_unmatched(board)]
    return Triage(items, board.team.is_agent, flags_of(session.handle, session.named_remote))


def wait(session: Session, *, timeout: str | float = "9m") -> Woken:
    """Sleep until there is work or news. `timeout` is seconds, or text such as 90s, 9m or 1h."""
    deadline = time.monotonic() + seconds_of(str(timeout))
    refs, reread = None, 0.0
    while True:
        is_due = time.monotonic() >= reread
        if is_due:
            # A server that is away for a while is waited for, like everything else.
            with suppress(Busy):
                session.transact(lambda _: None, journal_only=True)
        txn = session.read()
        if is_due or txn.branches.refs != refs:
            if woken := _reason_to_wake(Board(txn)):
                return woken
            refs, reread = txn.branches.refs, time.monotonic() + _REREAD
        left = deadline - time.monotonic()
        if left <= 0:
            raise NothingToDo(
                f"no work or news came before the timeout of {timeout}",
                (WAIT.within("run {} again"), STATUS.within(", or {}")),
            )
        time.sleep(min(_POLL, left))


def claim_troubles(board: Board) -> Iterator[Item]:
    """Yield the claims whose branch is gone, and those that nobody has touched for a whole lease."""
    txn = board.txn
    for root in board.roots:
        if not root.branch:
            continue
        hold = board.team.holds.get(root.id)
        if root.id not in txn.branches.of_tasks:
            yield Item(Trouble.BRANCH_GONE, root.id, (root.branch,))
        elif hold and hold.has_lapsed():
            trouble = Trouble.REVIEW_LAPSED if hold.stage is REVIEWING else Trouble.LEASE_LAPSED
            yield Item(trouble, root.id, (hold.actor,), hold.stored["renewed"])
        elif not hold and (live := board.live(root.id)):
            tip = txn.branches.require_tip(board.home_of(board.active(root.id) or live))
            touched = int(txn.clone.ask("log", "-1", "--format=%ct", tip, "--"))
            if time.time() - touched > txn.settings.lease_minutes * 60:
                yield Item(Trouble.NO_COMMITS, root.id, moment=touched)


def _held(board: Board) -> Iterator[Item]:
    for root_id, hold in board.team.holds.items():
        if hold.stage is REVIEW:
            yield Item(Trouble.AWAITS_REVIEW, root_id, (hold.worker,))
        elif hold.stage is ESCALATED:
            rejections = str(hold.stored.get("rejections"))
            yield Item(Trouble.ESCALATED, root_id, (rejections,), suggested=_best_worker(board, root_id))
        elif hold.stage is PARKED and (needs := unmet_needs(board, hold)):
            yield Item(Trouble.AWAITS_NEEDS, root_id, tuple(needs), suggested=needs[0])
        elif hold.stage is PARKED and board.has_work(root_id):
            yield Item(Trouble.CAN_GO_ON, root_id, (hold.worker,), suggested=_best_worker(board, root_id))
        elif hold.stage is DRAINED:
            yield Item(
                Trouble.AWAITS_PULL_REQUEST if board.txn.takes_pull_requests else Trouble.AWAITS_MERGE,
                root_id,
            )


def _blocked(board: Board) -> Iterator[Item]:
    for root in filter(None, (board.live(root.id) for root in board.roots)):
        for task in root.subtree():
            if task.blocked:
                reason, _, action = task.blocked
                trouble = Trouble.NO_COMMAND if task.commands == (PLACEHOLDER,) else Trouble.BLOCKED
                yield Item(trouble, task.id, (reason, action))
            elif [wait.cause for wait in board.waits(task)] == [Cause.SIGN_OFF]:
                yield Item(Trouble.AWAITS_SIGN_OFF, task.id, (task.owner or "a person",))


def _overdue(board: Board) -> Iterator[Item]:
    today = time.strftime("%Y-%m-%d")
    for root_id, record in board.txn.journal.trees.items():
        for task_id, date in record.get("due", {}).items():
            if date < today and (task := board.get(task_id)) and task.marker != DONE:
                yield Item(Trouble.OVERDUE, task_id, (date,), suggested=root_id)


def _unmatched(board: Board) -> Iterator[Item]:
    """Yield the free trees that nobody was given, and the workers with nothing in hand."""
    free = [board.tree.by_id[root_id] for root_id in free_trees(board, (), None)]
    for root in free:
        yield Item(Trouble.UNASSIGNED, root.id, (root.title,), suggested=_best_worker(board, root.id))
    for handle in _idle(board):
        agent = board.team.agents[handle]
        fitting = next((root.id for root in free if in_lanes(root, agent["lanes"])), None)
        yield Item(Trouble.IDLE, handle, moment=agent["seen"], suggested=fitting)


def _idle(board: Board) -> list[str]:
    busy = {hold.actor for hold in board.team.holds.values() if hold.stage in LEASED}
    return [handle for handle in board.team.with_role(WORKER) if handle not in busy]


def _best_worker(board: Board, root_id: str) -> str | None:
    """Return a worker of the tree's lane: an idle one if there is any, and the most recently seen."""
    agents, root, idle = board.team.agents, board.tree.by_id.get(root_id), _idle(board)
    fitting = [
        name for name in board.team.with_role(WORKER) if not root or in_lanes(root, agents[name]["lanes"])
    ]
    return max(fitting, key=lambda name: (name in idle, agents[name]["seen"]), default=None)


def _reason_to_wake(board: Board) -> Woken | None:
    team, agent = board.team, board.team.me
    role = agent["role"] if agent else WORKER
    if not team.handle or not agent:
        found = free_trees(board, (), None)
    elif role == REVIEWER:
        found = handoffs(board, team.handle, agent["lanes"])
    elif role == PM:
        found = (root_id for root_id, hold in team.holds.items() if hold.has_lapsed())
    else:
        found = candidates(board, team.handle, agent["lanes"])
    root_id = next(found, None)
    return Woken(role, root_id) if root_id or (agent and agent["news"]) else None


def seconds_of(text: str) -> float:
    found = _DURATION.fullmatch(text.strip().lower())
    if not found:
        raise Refusal(f"{text!r} is not a duration", "write it as 90s, 9m or 1h")
    return float(found[1]) * {"m": 60, "h": 3600}.get(found[2], 1)
