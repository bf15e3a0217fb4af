"""How far a task has got, for an agent that comes back to it and remembers nothing."""

from typing import TypedDict

from todo_lint.formats.tree.model import Task
from todo_lint.steps.board import Board
from todo_lint.steps.describe import TaskInfo, describe
from todo_lint.store import changes, objects
from todo_lint.store.clone import unfinished
from todo_lint.store.errors import Conflict
from todo_lint.store.suggestions import Hint

_COMMITS = 20


class Context(TypedDict):
    commits: list[str]  # those of its branch that change source, the newest first
    files: list[str]  # what the work changes, committed or not
    conflicts: list[str]  # the files that a stopped merge has left to resolve
    failure: str | None  # why it was last refused in this clone, or else rejected


class StillActive(Conflict):
    """The caller asked for a task, in a checkout that has one."""

    def __init__(self, board: Board, task: Task, hint: Hint) -> None:
        super().__init__(f"{task.id} is active: {task.title}", hint)
        self.task: TaskInfo = describe(board, task, board.txn.clone.here)
        self.context = context_of(board, task, board.txn.clone.here)


def context_of(board: Board, task: Task, checkout: str) -> Context:
    txn, clone = board.txn, board.txn.clone
    failure = clone.notes.failures.get(task.id) or _rejection(board, task)
    upstream = txn.branches.tip(txn.branches.name_for(task.parent))
    if not upstream:
        return Context(commits=[], files=[], conflicts=[], failure=failure)
    sources = [".", *(f":(exclude,literal){path}" for path in txn.settings.files)]
    options = ("--no-merges", "--full-history", f"--max-count={_COMMITS}", "--format=%h %s")
    log = clone.ask("log", *options, f"{upstream}..HEAD", "--", *sources, checkout=checkout)

    # What a stopped merge is bringing in is no part of the work.
    heads = ["HEAD", "MERGE_HEAD"] if unfinished(checkout) == "merge" else ["HEAD"]
    start = clone.ask("merge-base", upstream, *heads, checkout=checkout)
    edited = clone.ask("diff", "--name-only", "-z", "--no-renames", start, "--", checkout=checkout)
    status = changes.status_of(checkout, untracked=True)
    paths = {*edited.split("\0")[:-1], *changes.strays(status, checkout)}
    return Context(
        commits=log.splitlines(),
        files=sorted(path for path in paths if not objects.is_backlog(clone, path)),
        conflicts=changes.unmerged(status),
        failure=failure,
    )


def _rejection(board: Board, task: Task) -> str | None:
    hold = board.team.holds.get(task.id)
    comments = board.txn.journal.comments(task.id) if hold and "handoff" in hold.stored else []
    rejections = [comment for comment in comments if comment["kind"] == "rejection"]
    return f"rejected by {rejections[-1]['by']}: {rejections[-1]['text']}" if rejections else None
