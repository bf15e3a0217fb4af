"""Pick, claim, verify, drain, land and release: the operations of `todo-flow`, as a Python API.

    with flow.Session("path/to/project") as session:
        task = flow.next_task(session)["task"]
        ...
        flow.done(session, merge=True)

Each name is imported on first use, so that a command loads only what it runs.
"""

from __future__ import annotations

from functools import wraps

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.flow.backlog.adding import add, add_file
    from todo_lint.flow.backlog.blocking import block, ready
    from todo_lint.flow.backlog.dropping import drop
    from todo_lint.flow.backlog.editing import edit
    from todo_lint.flow.backlog.releasing import release
    from todo_lint.flow.backlog.reverting import revert
    from todo_lint.flow.branches.claims import unclaim
    from todo_lint.flow.finish.drained import merge, refresh
    from todo_lint.flow.finish.finishing import done
    from todo_lint.flow.finish.verifying import verify
    from todo_lint.flow.queries import search, show, status
    from todo_lint.flow.replies import Reply, TaskInfo
    from todo_lint.flow.session import Session
    from todo_lint.flow.start.picking import claim, next_task, resume
    from todo_lint.repo.errors import UsageError
    from todo_lint.store.errors import Busy, Conflict, NotFound, NothingToDo, Refusal, VerificationFailed

__all__ = [
    "Busy",
    "Conflict",
    "NotFound",
    "NothingToDo",
    "Refusal",
    "Reply",
    "Session",
    "TaskInfo",
    "UsageError",
    "VerificationFailed",
    "add",
    "add_file",
    "block",
    "claim",
    "done",
    "drop",
    "edit",
    "merge",
    "next_task",
    "ready",
    "refresh",
    "release",
    "resume",
    "revert",
    "search",
    "show",
    "status",
    "unclaim",
    "verify",
]

_HOMES = {
    "flow.backlog.adding": "add add_file",
    "flow.branches.claims": "unclaim",
    "flow.backlog.dropping": "drop",
    "flow.backlog.blocking": "block ready",
    "flow.backlog.editing": "edit",
    "flow.finish.finishing": "done",
    "flow.finish.verifying": "verify",
    "flow.finish.drained": "merge refresh",
    "flow.start.picking": "claim next_task resume",
    "flow.queries": "search show status",
    "flow.backlog.releasing": "release",
    "flow.replies": "Reply TaskInfo",
    "flow.backlog.reverting": "revert",
    "flow.session": "Session",
    "repo.errors": "UsageError",
    "store.errors": "Busy Conflict NotFound NothingToDo Refusal VerificationFailed",
}

if not TYPE_CHECKING:

    def __getattr__(name):
        for module, names in _HOMES.items():
            if name in names.split():
                found = getattr(__import__(f"todo_lint.{module}", fromlist=[name]), name)
                return found if name[0].isupper() else _as_a_command(found)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def _as_a_command(operation):
        @wraps(operation)
        def call(session, *args, **options):
            return session.perform(operation, *args, **options)

        return call
