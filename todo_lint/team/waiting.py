"""`wait`: sleep until there is work or news for the caller."""

from __future__ import annotations

import time
from contextlib import suppress

from todo_lint.flow import presence
from todo_lint.flow.board import Board
from todo_lint.flow.start.turns import candidates, free_trees
from todo_lint.formats.text import Pattern
from todo_lint.store.errors import Busy, NothingToDo, Refusal
from todo_lint.team.reviews import handoffs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.flow.replies import Reply
    from todo_lint.flow.session import Session
    from todo_lint.store.view import View

_POLL = 0.5  # seconds between looks at the refs, which cost one git process
_REREAD = 3  # between fetches, and between looks at what changes no ref: leases and uncommitted edits
_DURATION = Pattern(r"([0-9]+(?:\.[0-9]+)?)([smh]?)")


def wait(session: Session, *, timeout: str | float = "9m") -> Reply:
    """`timeout` is seconds, or text such as 90s, 9m or 1h."""
    deadline = time.monotonic() + _seconds(str(timeout))
    refs, reread = None, 0.0
    while True:
        is_due = time.monotonic() >= reread
        if is_due and session.clone.remote:
            # A server that is away for a while is waited for, like everything else.
            with suppress(Busy):
                session.transact(lambda _: None)
        view = session.view()
        if is_due or view.local != refs:
            if reply := _reason_to_wake(view, session.handle):
                return reply
            refs, reread = view.local, time.monotonic() + _REREAD
        left = deadline - time.monotonic()
        if left <= 0:
            raise NothingToDo(
                f"no work or news came before the timeout of {timeout}",
                "run `todo-flow wait` again, or `todo-flow status`",
            )
        time.sleep(min(_POLL, left))


def _reason_to_wake(view: View, handle: str | None) -> Reply | None:
    board = Board(view)
    agent = view.journal.agents[handle] if handle else None
    if not handle or not agent:
        found, command = free_trees(board, (), None), "todo-flow next"
    elif agent["role"] == "reviewer":
        found, command = handoffs(board, handle, agent["lanes"]), "todo-flow next --review"
    elif agent["role"] == "pm":
        found = (one for one, hold in board.holds.items() if presence.has_lapsed(view, one, hold))
        command = "todo-flow triage"
    else:
        found, command = candidates(board, handle, agent["lanes"]), "todo-flow next"
    if root_id := next(found, None):
        return {"message": f"{root_id} needs you.", "command": command}
    if agent and agent["news"]:
        return {"message": "There is news for you.", "command": "todo-flow check"}
    return None


def _seconds(text: str) -> float:
    found = _DURATION.fullmatch(text.strip().lower())
    if not found:
        raise Refusal(f"{text!r} is not a duration", "write it as 90s, 9m or 1h")
    return float(found[1]) * {"m": 60, "h": 3600}.get(found[2], 1)
