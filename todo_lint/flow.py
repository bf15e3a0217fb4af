"""The commands of `todo-flow`, as a Python API. Each takes a `Session` and returns a `Reply`.

with flow.Session("path/to/project") as session:
    task = flow.next_task(session)["task"]
    ...
    flow.done(session, merge=True)
"""

from collections.abc import Callable
from functools import wraps
from typing import Concatenate, ParamSpec

from todo_lint.repo.errors import UsageError
from todo_lint.report.caller import Caller
from todo_lint.report.replies import Draft, Reply, backlog, finishing, starting
from todo_lint.report.replies import status as queries
from todo_lint.report.replies import team as teamwork
from todo_lint.steps.describe import TaskInfo
from todo_lint.steps.session import Session
from todo_lint.steps.start.context import Context
from todo_lint.store.errors import Busy, Conflict, NotFound, NothingToDo, Refusal, VerificationFailed

__all__ = [
    "Busy",
    "Conflict",
    "Context",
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
    "fail",
    "join",
    "leave",
    "merge",
    "next_task",
    "ready",
    "refresh",
    "release",
    "resume",
    "revert",
    "review",
    "search",
    "show",
    "show_with_comments",
    "stage",
    "status",
    "team",
    "unclaim",
    "verify",
]

P = ParamSpec("P")


def _worded(
    command: Callable[Concatenate[Session, P], Draft], *, hands_out: bool = False
) -> Callable[Concatenate[Session, P], Reply]:
    """Have a command word its reply and its hint for the session's caller, as the command line does."""

    @wraps(command)
    def call(session: Session, /, *args: P.args, **options: P.kwargs) -> Reply:
        caller = Caller(session, handle=session.handle)
        try:
            draft = command(session, *args, **options)
        except Refusal as refusal:
            refusal.hint = caller.word_hint(refusal.advice, merges=bool(options.get("merge")))
            raise
        return caller.word_reply(draft, hands_out=hands_out and "task" in draft)

    return call


add = _worded(backlog.add)
add_file = _worded(backlog.add_file)
block = _worded(backlog.block)
drop = _worded(backlog.drop)
edit = _worded(backlog.edit)
ready = _worded(backlog.ready)
release = _worded(backlog.release)
revert = _worded(backlog.revert)
unclaim = _worded(backlog.unclaim)
done = _worded(finishing.done)
fail = _worded(finishing.fail)
merge = _worded(finishing.merge)
refresh = _worded(finishing.refresh)
review = _worded(finishing.review)
stage = _worded(finishing.stage)
verify = _worded(finishing.verify)
claim = _worded(starting.claim, hands_out=True)
next_task = _worded(starting.next_task, hands_out=True)
resume = _worded(starting.resume, hands_out=True)
search = _worded(queries.search)
show = _worded(queries.show)
show_with_comments = _worded(queries.show_with_comments)
status = _worded(queries.status)
join = _worded(teamwork.join)
leave = _worded(teamwork.leave)
team = _worded(teamwork.team)
