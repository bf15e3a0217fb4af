"""What each command says: a step's typed result, worded as a `Reply`. `todo-flow --json` prints the same."""

import shlex
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, wraps
from typing import Any, Concatenate, ParamSpec, TypedDict, TypeVar

from todo_lint.formats.ids import find_ids, root_of
from todo_lint.formats.tree.model import MANUAL, PLACEHOLDER
from todo_lint.repo.errors import UsageError
from todo_lint.steps.board import Cause, Obstacle, Obstructed
from todo_lint.steps.describe import Standing, TaskInfo
from todo_lint.steps.prospects import next_or_better, review_or_wait
from todo_lint.steps.queries import Lane
from todo_lint.steps.session import Repeated, Session
from todo_lint.steps.start.context import Context
from todo_lint.steps.start.turns import NothingToClaim
from todo_lint.store import remarks
from todo_lint.store.errors import Refusal, listed
from todo_lint.store.remarks import Ended, Fate, PullRequest, Remark
from todo_lint.store.suggestions import NEXT, NEXT_REVIEW, Suggestion, new_check_for, suggest

T = TypeVar("T")
P = ParamSpec("P")
Note = str | Suggestion

_NEW_ROOTS_TITLE = "chore(backlog): add new tasks"
_FATES = {Fate.LANDED: "has landed", Fate.REVERTED: "has landed and was reverted", Fate.CLOSED: "is closed"}
_AWAITED = {  # each follows "waits for"
    Cause.DEPENDENCY: "{}",
    Cause.BLOCKED_ANCESTOR: "{}, which is blocked",
    Cause.PHASE: "Phase {}",
    Cause.CHILDREN: "its children {all}",
    Cause.SIGN_OFF: "a sign-off of {}",
}
_OBSTACLES = _AWAITED | {
    Cause.BLOCKED: "{} is blocked: {}",
    Cause.NO_TASK: "has no task that can start",
    Cause.HELD: "held by {} ({})",
    Cause.DRAINED: "drained, to be merged",
    Cause.CLAIMED: "claimed on {}",
    Cause.CLAIMED_IN_PLACE: "claimed on these files",
    Cause.CLAIMED_FROM_ANOTHER_BASE: "claimed from {}",
    Cause.ASSIGNED: "assigned to {}",
    Cause.OWNED: "owned by {all}",
    Cause.LANE_IS_BUSY: "lane {} is busy with {}",
}


class _Facts(TypedDict, total=False):
    message: str  # what happened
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
    notes: list[str]
    command: str  # what to run next


class Draft(_Facts, total=False):
    """A reply whose commands are still data, unless they are another program's. A `Caller` words it."""

    notes: list[Note]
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
            look_ahead = {NEXT: cache(next_or_better), NEXT_REVIEW: cache(review_or_wait)}

            def draft(result: T) -> Draft:
                reply = word(result)
                suggested = reply.get("command")
                if isinstance(suggested, Suggestion) and suggested in look_ahead:
                    with suppress(UsageError):  # no failure to look ahead may pass for the command's own
                        reply["command"] = look_ahead[suggested](session.latest)
                return reply

            session.begin_command(draft, {root_of(task_id) for task_id in find_ids(repr((args, options)))})
            try:
                reply = draft(step(session, *args, **options))
            except Repeated as killed:
                reply = _from_json(killed.reply)
            except Refusal as refusal:
                refusal.message = "\n".join([_refusal_text(refusal), *map(_remark_text, session.remarks)])
                raise
            if session.remarks:
                reply["notes"] = [*map(_remark_text, session.remarks), *reply.get("notes", ())]
            return reply

        command.__name__ = command.__qualname__ = word.__name__
        return command

    return decorate


def _from_json(reply: Any) -> Draft:
    draft: Draft = reply
    if "command" in reply:
        draft["command"] = _restored(reply["command"])
    if "notes" in reply:
        draft["notes"] = list(map(_restored, reply["notes"]))
    return draft


def _restored(stored: Any) -> Note:
    """Return text as it is, and a suggestion from the list that JSON made of it."""
    if isinstance(stored, str):
        return stored
    command, arguments, clause = stored
    return suggest(command, *arguments).within(clause)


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


def obstacle_text(obstacle: Obstacle) -> str:
    return _OBSTACLES[obstacle.cause].format(*obstacle.names, all=", ".join(obstacle.names))


def reasons_text(obstacles: Sequence[Obstacle]) -> str:
    return "; ".join(
        f"waits for {obstacle_text(obstacle)}" if obstacle.cause in _AWAITED else obstacle_text(obstacle)
        for obstacle in obstacles
    )


def task_info(standing: Standing) -> TaskInfo:
    """Return the task with the words for what holds it up."""
    info, waits, obstacle = standing
    if info["state"] != "archived":
        info["waits_for"] = list(map(obstacle_text, waits))
    if obstacle:
        info["claim"] = obstacle_text(obstacle)
    return info


def ended_text(ended: Ended) -> str:
    return f"{ended.name} {_FATES[ended.fate]}."


def _refusal_text(refusal: Refusal) -> str:
    if isinstance(refusal, Obstructed):
        return f"{refusal.message}: {reasons_text(refusal.obstacles)}"
    if isinstance(refusal, NothingToClaim):
        lines = [f"{root_id}: {reasons_text(obstacles)}" for root_id, obstacles in refusal.trees.items()]
        return "\n  ".join([refusal.message, *lines, *([f"and {refusal.more} more"] if refusal.more else [])])
    return refusal.message


def _remark_text(remark: Remark) -> str:
    match remark:
        case remarks.PullRequest(base, branch):
            command = pull_request_command(remark)
            return f"The tasks that {base} still lacks are on {branch}: run `{command}`"
        case remarks.Renumbered(old_id, new_id, base):
            return f"{old_id} is now {new_id}, as {base} has another task of that number."
        case remarks.LeftUncommitted(hook, paths):
            return f"Left uncommitted, as your {hook} hook refuses: {', '.join(paths)}"
        case remarks.AttachmentMended(name):
            return f"Your pre-commit hook rewrote the attached copy of {name}. Your own file is as it was."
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
