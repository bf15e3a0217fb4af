"""`join`, `team` and `leave`: who is here."""

from __future__ import annotations

import time

from todo_lint.flow import presence
from todo_lint.flow.board import Board
from todo_lint.flow.branches import claims
from todo_lint.formats.ids import is_within
from todo_lint.formats.text import nearest
from todo_lint.store.errors import NotFound, Refusal
from todo_lint.team.briefing import FIRST_COMMANDS, LOOPS, briefing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.flow.replies import Reply
    from todo_lint.flow.session import Session
    from todo_lint.store.transaction import Transaction


def require_handle(session: Session) -> str:
    if not session.handle:
        raise Refusal("this command needs a handle", "run `todo-flow join`, then add `--as HANDLE`")
    return session.handle


def join(
    session: Session, profile: str = "worker", *, cli: str | None = None, lanes: list[str] | None = None
) -> Reply:
    """A new handle, with its role's rules and loop. The session goes on as that handle."""
    session.require_git("a team")
    settings = session.settings
    if profile not in LOOPS and profile not in settings.profiles:
        known = [*LOOPS, *settings.profiles]
        raise NotFound(
            f"there is no profile {profile}; near matches: {', '.join(nearest(profile, known) or known)}",
            "run `todo-flow join worker`",
        )
    own = settings.profiles.get(profile, {})
    role: str = own.get("role", profile if profile in LOOPS else "worker")
    session.handle = None

    def step(txn: Transaction) -> str:
        journal = txn.journal
        names = [Board(txn).require_lane(lane) for given in lanes or () for lane in given.split(",")]
        journal.state["joined"] += 1
        stem = "".join(
            one for one in profile.lower() if one.isascii() and (one.isalnum() or one in "-_")
        ).strip("-")
        handle = f"{stem or role}-{journal.state['joined']}"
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

    handle = session.handle = session.transact(step, journal_only=True)
    text = briefing(handle, role, lease=settings.lease_minutes, require_review=settings.require_review)
    message = "\n".join(filter(None, (f"handle: {handle}", text, own.get("prompt"))))
    return {"handle": handle, "role": role, "message": message, "command": FIRST_COMMANDS[role]}


def team(session: Session) -> Reply:
    """Who is here, holding what, and last seen when."""
    view = session.view()
    holds = presence.holds(view)
    agents, lines = [], []
    for handle, agent in sorted(view.journal.agents.items()):
        held = {
            root: hold["status"]
            for root, hold in holds.items()
            if handle in (hold["handle"], presence.actor(hold))
        }
        seen = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(agent["seen"]))
        agents.append(
            {"handle": handle, "holds": held, "seen": seen}
            | {key: agent[key] for key in ("profile", "role", "lanes", "cli")}
        )
        holding = ", ".join(f"{root} ({status})" for root, status in held.items()) or "idle"
        about = [
            agent["role"],
            agent["cli"],
            agent["lanes"] and f"lanes {', '.join(agent['lanes'])}",
            holding,
        ]
        lines.append(" · ".join([handle, *(str(one) for one in about if one), f"seen {ago(agent['seen'])}"]))
    return {
        "agents": agents,
        "message": "\n".join(lines) or "Nobody has joined.",
        "command": "todo-flow triage" if agents else "todo-flow join",
    }


def leave(session: Session) -> Reply:
    """Hand back what is held. The branches and worktrees stay for the next agent to adopt."""
    from todo_lint.flow.backlog.blocking import keep_work

    handle = require_handle(session)
    view = session.view()
    current = presence.worked_by(view, handle)
    if (
        current
        and presence.holds(view)[current]["status"] == "working"
        and (active := Board(view).active(current))
    ):
        keep_work(session, active.id)

    def step(txn: Transaction) -> Reply:
        session.focus(txn, session.current_root(txn))
        board, released = Board(txn), []
        for root_id, hold in board.holds.items():
            if hold["status"] == "reviewing" and hold["reviewer"] == handle:
                hold["status"] = "review"
            elif (
                hold["handle"] == handle
                and hold["status"] in ("working", "parked", "rejected")
                and not txn.is_other_base(hold["base"])
            ):
                for task_id, branch in list(txn.task_branches.items()):
                    if is_within(task_id, root_id):
                        txn.share(branch)
                claims.release_claim(txn, board.tree.by_id[root_id])
                released.append(root_id)
        for record in txn.journal.trees.values():
            if record.get("assignee") == handle:
                del record["assignee"]
        del txn.journal.agents[handle]
        return {
            "message": f"{handle} has left"
            + (f" and handed back {', '.join(released)}." if released else ".")
        }

    reply = session.transact(step, request="leave")
    session.handle, session.unread = None, 0
    return reply


def ago(moment: float) -> str:
    minutes = max(int(time.time() - moment) // 60, 0)
    if minutes < 120:
        return f"{minutes} min ago" if minutes else "just now"
    return f"{minutes // 60} h ago" if minutes < 2880 else f"{minutes // 1440} days ago"
