"""`join`, `team`, `leave` and `sync`: who is here, and keeping up with them."""

import time
from typing import NamedTuple

from todo_lint.formats.text import nearest
from todo_lint.steps import claims
from todo_lint.steps.backlog.blocking import keep_work
from todo_lint.steps.board import Board, is_owned_by
from todo_lint.steps.session import Session, base_of_tree
from todo_lint.store.errors import NotFound, Refusal
from todo_lint.store.journal import Agent
from todo_lint.store.remarks import Ended
from todo_lint.store.suggestions import suggest
from todo_lint.store.transaction import Transaction
from todo_lint.team.holds import PARKED, REJECTED, REVIEWING, WORKING, Event, Stage
from todo_lint.team.teams import PM, REVIEWER, WORKER, team_of

_ROLES = (WORKER, REVIEWER, PM)


class Joined(NamedTuple):
    handle: str
    role: str
    prompt: str | None  # its profile's own
    lease_minutes: float
    require_review: bool
    to_resume: str | None  # the root that it joined for


class Present(NamedTuple):
    handle: str
    agent: Agent
    holds: dict[str, Stage]  # by root


class Left(NamedTuple):
    handle: str
    released: list[str]


class Synced(NamedTuple):
    remote: str
    ended: list[Ended]
    stray_base: str | None  # the base, if it has commits of its own here


def join(
    session: Session,
    profile: str = WORKER,
    *,
    cli: str | None = None,
    lanes: list[str] | None = None,
    owns_nothing: bool = False,
) -> Joined:
    """Give the caller a new handle. The session goes on as that handle.

    With `owns_nothing`, a handle that an `Owner:` already names is passed over.
    """
    settings = session.settings
    if profile not in _ROLES and profile not in settings.profiles:
        known = [*_ROLES, *settings.profiles]
        raise NotFound(
            f"there is no profile {profile}; near matches: {', '.join(nearest(profile, known) or known)}",
            suggest("join", "worker"),
        )
    own = settings.profiles.get(profile, {})
    role: str = own.get("role", profile if profile in _ROLES else WORKER)
    letters = (char for char in profile.lower() if char.isascii() and (char.isalnum() or char in "-_"))
    stem = "".join(letters).strip("-") or role
    session.handle = None

    def step(txn: Transaction) -> str:
        journal = txn.journal
        names = [Board(txn).require_lane(lane) for given in lanes or () for lane in given.split(",")]
        roots = Board(txn).roots if owns_nothing else ()
        while True:
            journal.state["joined"] += 1
            handle = f"{stem}-{journal.state['joined']}"
            if not any(is_owned_by(root, handle) for root in roots):
                break
        journal.agents[handle] = {
            "profile": profile,
            "role": role,
            "lanes": names or list(own.get("lanes", ())),
            "cli": cli,
            "seen": time.time(),
            "news": {},
            "read": {},
        }
        return handle

    session.handle = session.transact(step, journal_only=True)
    txn = session.read()  # as that handle, whose first command depends on what it finds
    begun = _begun_without_handle(Board(txn)) if role == WORKER and settings.require_review else None
    return Joined(
        session.handle, role, own.get("prompt"), settings.lease_minutes, settings.require_review, begun
    )


def _begun_without_handle(board: Board) -> str | None:
    """Return the active root of this checkout if no agent holds it. Its worker had to join for the review."""
    for root_id in board.txn.trees_here():
        active = board.active(root_id)
        if active and active.id == root_id and root_id not in board.team.holds:
            return root_id
    return None


def team(session: Session) -> list[Present]:
    """List who is here, and what they hold."""
    found = team_of(session.read())
    holds = found.holds.values()
    return [
        Present(
            handle, agent, {hold.root_id: hold.stage for hold in holds if handle in (hold.worker, hold.actor)}
        )
        for handle, agent in sorted(found.agents.items())
    ]


def leave(session: Session) -> Left:
    """Hand back what is held. The branches and worktrees stay for the next agent to adopt."""
    handle, board = session.require_handle(), Board(session.read(base_of_tree(None)))
    current = board.team.holds.get(board.team.current_root or "")
    if current and current.stage is WORKING and (active := board.active(current.root_id)):
        keep_work(session, active.id)

    def step(txn: Transaction) -> Left:
        board, released = Board(txn), []
        for root_id, hold in board.team.holds.items():
            is_on_this_base = not txn.branches.is_other_base(hold.stored["base"])
            if hold.actor == handle and hold.stage is REVIEWING:
                hold.move(Event.LEAVE_REVIEW)
            elif hold.worker == handle and hold.stage in (WORKING, PARKED, REJECTED) and is_on_this_base:
                for branch in txn.branches.of_tree(root_id):
                    txn.branches.share(branch)
                claims.release_claim(txn, board.tree.by_id[root_id])
                released.append(root_id)
        for record in txn.journal.trees.values():
            if record.get("assignee") == handle:
                del record["assignee"]
        del txn.journal.agents[handle]
        return Left(handle, released)

    left = session.transact(step, base=base_of_tree(None), request="leave")
    session.handle, session.unread = None, 0
    return left


def sync(session: Session) -> Synced:
    """Fetch the base, the task branches and the journal, for the read-only commands."""
    remote = session.clone.remote
    if not remote:
        raise Refusal(
            "no remote is set, so there is nothing to fetch", "pass `--remote origin`, or set `remote`"
        )

    def step(txn: Transaction) -> Synced:
        txn.branches.follow(txn.base)
        return Synced(remote, claims.tidy(txn), txn.base if txn.branches.has_stray_base() else None)

    return session.transact(step)
