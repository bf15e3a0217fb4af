"""`sync`: bring a clone up to date with the team's server."""

from __future__ import annotations

from todo_lint.flow.branches.landed import tidy_landed
from todo_lint.store.errors import Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.flow.replies import Reply
    from todo_lint.flow.session import Session
    from todo_lint.store.transaction import Transaction


def sync(session: Session) -> Reply:
    """Fetch the base, the task branches and the journal, for the read-only commands."""
    if not session.clone.remote:
        raise Refusal(
            "no remote is set, so there is nothing to fetch", "pass `--remote origin`, or set `remote`"
        )

    def step(txn: Transaction) -> Reply:
        txn.follow(txn.base)
        notes = tidy_landed(txn, session.handle)
        notes += [f"Your {txn.base} has commits of its own, and was left as it is."] * txn.has_stray_base
        return {
            "message": f"Up to date with {txn.clone.remote}.",
            "notes": notes,
            "command": "todo-flow status",
        }

    return session.transact(step)
