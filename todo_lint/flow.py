"""The commands of `todo-flow`, as a Python API. Each takes a `Session` and returns a `Reply`.

with flow.Session("path/to/project") as session:
    task = flow.next_task(session)["task"]
    ...
    flow.done(session, merge=True)
"""

from todo_lint.repo.errors import UsageError
from todo_lint.report.replies import Reply
from todo_lint.report.replies.backlog import add, add_file, block, drop, edit, ready, release, revert, unclaim
from todo_lint.report.replies.finishing import done, fail, merge, refresh, review, stage, verify
from todo_lint.report.replies.starting import claim, next_task, resume
from todo_lint.report.replies.status import search, show, show_with_comments, status
from todo_lint.report.replies.team import join, leave, team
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
