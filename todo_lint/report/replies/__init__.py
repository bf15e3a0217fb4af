"""What each command says: a step's typed result, worded as a `Reply`. `todo-flow --json` prints the same."""

import shlex
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, wraps
from typing import Any, Concatenate, ParamSpec, TypedDict, TypeVar

from todo_lint.formats.ids import find_ids, root_of
from todo_lint.formats.tree.model import MANUAL, PLACEHOLDER
from todo_lint.repo.errors import UsageError
from todo_lint.steps.describe import TaskInfo
from todo_lint.steps.prospects import next_or_better
from todo_lint.steps.queries import Lane
from todo_lint.steps.session import Repeated, Session
from todo_lint.steps.start.context import Context
from todo_lint.store import remarks
from todo_lint.store.errors import Refusal, listed
from todo_lint.store.remarks import Ended, Fate, PullRequest, Remark
from todo_lint.store.suggestions import NEXT, Suggestion, new_check_for, suggest

T = TypeVar("T")
P = ParamSpec("P")

_NEW_ROOTS_TITLE = "chore(backlog): add new tasks"
_FATES = {Fate.LANDED: "has landed", Fate.REVERTED: "has landed and was reverted", Fate.CLOSED: "is closed"}


class _Facts(TypedDict, total=False):
    message: str  # what happened
    notes: list[str]
    task: TaskInfo
    tasks: list[TaskInfo]
    finished: TaskInfo  # with --next, the task before `task`
    context: Context  # how far `task` has got, if it was begun before
    needs_review: bool  # `task` is to be finished with `review`
    source: str | None  # a fingerprint of the work
    landed: bool
    passed: int | None
    evidence: dict[str, Any]  # the fields of `proof.verdict.Evidence`, if this call made a proof
    pull_request: str
    lanes: list[Lane]
    queue: list[str]  # the roots that are landing, in order
    jottings: list[str]
    progress: dict[str, Any]
    version: str
    files: list[str]
    # With a team:
    handle: str
    role: str
    agents: list[dict[str, Any]]
    changes: list[dict[str, str]]
    items: list[dict[str, str]]
    paths: list[str]
    note: str
    unread: int


class Reply(_Facts, total=False):
    command: str  # what to run next


class Draft(_Facts, total=False):
    """A reply whose command is still data, unless it is another program's. cli/ and flow.py word it."""

    command: Suggestion | str


def block_text(blocked: str) -> str:
    """Return a task's `blocked` for a reader, without the filler that says that no command failed."""
    return blocked.replace(f" → {MANUAL} → ", " → ", 1)


def reply_to(
    step: Callable[Concatenate[Session, P], T],
) -> Callable[[Callable[[T], Draft]], Callable[Concatenate[Session, P], Draft]]:
    """Make a command of a step and the decorated function: it takes the step's arguments, and replies."""

    def decorate(word: Callable[[T], Draft]) -> Callable[Concatenate[Session, P], Draft]:
        @wraps(step, assigned=("__doc__",))
        def command(session: Session, /, *args: P.args, **options: P.kwargs) -> Draft:
            # The receipt asks first, before the step is published, so the answer is ready right after it.
            look_ahead = cache(next_or_better)

            def draft(result: T) -> Draft:
                reply = word(result)
                if reply.get("command") == NEXT:
                    with suppress(UsageError):  # no failure to look ahead may pass for the command's own
                        reply["command"] = look_ahead(session.latest)
                return reply

            session.begin_command(draft, {root_of(task_id) for task_id in find_ids(repr((args, options)))})
            try:
                reply = draft(step(session, *args, **options))
            except Repeated as killed:
                reply = _from_json(killed.reply)
            except Refusal as refusal:
                refusal.message = "\n".join([refusal.message, *map(_remark_text, session.remarks)])
                raise
            if session.remarks:
                reply["notes"] = [*map(_remark_text, session.remarks), *reply.get("notes", ())]
            return reply

        command.__name__ = command.__qualname__ = word.__name__
        return command

    return decorate


def _from_json(reply: Any) -> Draft:
    draft: Draft = reply
    if isinstance(reply.get("command"), list):
        command, arguments, _ = reply["command"]
        draft["command"] = suggest(command, *arguments)
    return draft


def with_pull_request(reply: Draft, pull: PullRequest | None) -> Draft:
    """Add that a protected base sent the edit to a branch. The next step is then its pull request."""
    if not pull:
        return reply
    reply["pull_request"] = pull_request_command(pull)
    note = f"{pull.base} is protected, so the edit is on {pull.branch}"
    if pull.is_new:
        reply["command"] = reply["pull_request"]
    else:
        note += ", with the other new tasks"
    reply.setdefault("notes", []).append(f"{note}.")
    return reply


def pull_request_command(pull: PullRequest, lines: Sequence[str] = ()) -> str:
    """Return the one-line command that opens it. Without `lines` for its text, the commits give that."""
    text = " ".join(f"{line.removesuffix('.')}." for line in (*lines, *pull.footers))
    if pull.is_on_gitlab:
        words = ["glab", "mr", "create", "--target-branch", pull.base, "--source-branch", pull.branch]
        words += ["--fill", "--yes", *([f"--description={text}"] if text else [])]
    else:
        words = ["gh", "pr", "create", "--base", pull.base, "--head", pull.branch, "--fill"]
        words += [f"--body={text}"] if text else []
    command = shlex.join([*words, "--title", _NEW_ROOTS_TITLE if pull.offers_roots else pull.title])
    return (
        command if pull.remote else f"{shlex.join(['git', 'push', '-u', 'origin', pull.branch])} && {command}"
    )


def waiting_text(waiting: remarks.Waiting) -> str:
    root_id, base, ahead = waiting
    return f"{root_id} is number {len(ahead) + 1} in the queue for {base}, behind {listed(ahead, 3)}."


def unblocking_command(task: TaskInfo) -> Suggestion:
    """Return the next step for a blocked task. One that has no command cannot be made ready."""
    if task["commands"] == [PLACEHOLDER]:
        return new_check_for(task["id"])
    return suggest("ready", task["id"])


def ended_text(ended: Ended) -> str:
    return f"{ended.name} {_FATES[ended.fate]}."


def _remark_text(remark: Remark) -> str:
    match remark:
        case remarks.PullRequest(base, branch):
            command = pull_request_command(remark)
            return f"The tasks that {base} still lacks are on {branch}: run `{command}`"
        case remarks.Renumbered(old_id, new_id, base):
            return f"{old_id} is now {new_id}, as {base} has another task of that number."
        case remarks.LeftUncommitted(hook, paths):
            return f"Left uncommitted, as your {hook} hook refuses: {', '.join(paths)}"
        case remarks.WorkRefused(task_id, checkout):
            refused = f"A hook refused the work on {task_id}"
            return f"{refused}, so it is only in {checkout}. Commit or stash it there."
        case remarks.LeftUntracked(task_id, checkout, paths):
            return f"Untracked, and so not kept with {task_id}, in {checkout}: {listed(paths)}"
        case remarks.SubjectUnused():
            return "The work was committed already, so no commit has the subject from -m."
        case remarks.FilesKept(folder):
            return f"Its untracked files are kept in {folder}."
        case remarks.OwnPython(activation):
            why = "Your Python imports this project from another checkout"
            return f"{why}. Before you run tests by hand in the worktree, run `. {shlex.quote(activation)}`."
        case remarks.SubmoduleMissing(path):
            return f"The submodule {path} is not checked out: run `git submodule update --init`."
