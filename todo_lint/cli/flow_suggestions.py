"""Seeing that a reply or a hint suggests no command which its caller would be refused.

A step suggests what usually comes next. Whether that is open to this caller now is settled here, once.
"""

from contextlib import suppress

from todo_lint.formats.ids import root_of
from todo_lint.formats.text import Pattern
from todo_lint.repo.errors import UsageError
from todo_lint.report.replies import NEXT, Reply
from todo_lint.report.task_brief import EXIT_WHEN_READY, advice_for_a_driven_agent, is_open_to_a_driven_agent
from todo_lint.steps.queries import root_to_review
from todo_lint.steps.session import Session
from todo_lint.steps.start.context import StillActive
from todo_lint.store.errors import NothingToDo
from todo_lint.team.teams import WORKER

_FINISH = Pattern(r"todo-flow (?:done(?: --merge)?|review \S+ -m \"[^\"]*\")(?=`|$| --waive)")
_PLAIN_DONE = Pattern(r"todo-flow done(?=`|$| --waive)")
_COMMAND = Pattern(r"`([^`]*)`")
_JOIN = "todo-flow join"


class Suggestion:
    """The command that one reply suggests."""

    def __init__(self, session: Session, *, is_driven: bool) -> None:
        self._session, self._is_driven = session, is_driven
        self._settled: dict[str, tuple[str | None, str | None]] = {}

    def settle(self, reply: Reply) -> tuple[str | None, str | None]:
        """Return the command to suggest in place of the reply's, and a note. Git is asked only once."""
        command = reply.get("command", "")
        if command not in self._settled:
            self._settled[command] = self._instead_of(command)
        return self._settled[command]

    def fit(self, reply: Reply, *, hands_out: bool) -> None:
        # A task that is handed out comes with the right command, unless that takes a handle.
        if "command" not in reply or (hands_out and not self._is_driven and "needs_review" not in reply):
            return
        command, note = self.settle(reply)
        if command:
            reply["command"] = command
        else:
            del reply["command"]
        if note:
            reply.setdefault("notes", []).append(note)

    def _instead_of(self, command: str) -> tuple[str | None, str | None]:
        session = self._session
        if self._is_driven and not is_open_to_a_driven_agent(command):
            return None, f"{EXIT_WHEN_READY.capitalize()}."
        # The command has been done. No failure to look ahead may pass for its own.
        with suppress(UsageError):
            if command == NEXT and session.role == WORKER:
                command = _instead_of_next(session)
            if _FINISH.fullmatch(command) and (root_id := root_to_review(session)):
                if session.handle:
                    return _review(root_id), None
                return _JOIN, f"{root_id} needs a review: {_how_to_join(root_id)}."
        return command, None


def fit_hint(session: Session, hint: str, *, is_driven: bool, merges: bool) -> str:
    """`merges` says that the caller gave `--merge`, and so wants it when it tries again."""
    if is_driven:
        return advice_for_a_driven_agent(hint)
    if merges:
        hint = _PLAIN_DONE.sub("todo-flow done --merge", hint)
    with suppress(UsageError):
        # After another command, `next` may well have a task that it has not now.
        if (first := _COMMAND.search(hint)) and first[1] == NEXT and session.role == WORKER:
            hint = hint.replace(first[0], f"`{_instead_of_next(session)}`", 1)
        if _FINISH.search(hint) and (root_id := root_to_review(session)):
            hint = _FINISH.sub(lambda found: _review(root_id) if "review" not in found[0] else found[0], hint)
            return hint if session.handle else f"{_how_to_join(root_id)}; with that handle, {hint}"
    return hint


def _instead_of_next(session: Session) -> str:
    from todo_lint.steps.start.picking import next_task  # most commands never suggest it

    other_base, session.other_base = session.other_base, None
    try:
        task = next_task(session, dry_run=True).task
        return f"{NEXT} --worktree" if _needs_worktree(session, root_of(task["id"])) else NEXT
    except StillActive:
        return "todo-flow done --merge"
    except NothingToDo:
        return "todo-flow wait" if session.handle else "todo-flow status"
    finally:
        session.other_base = other_base


def _needs_worktree(session: Session, root_id: str) -> bool:
    """Say whether the tree would be started in this checkout, and uncommitted changes are in its way."""
    clone = session.clone
    if session.handle or clone.is_own_worktree(clone.here):
        return False
    txn = session.read()
    return not txn.checkouts.of_tree(root_id) and bool(txn.work_in(clone.here).source_changes())


def _review(root_id: str) -> str:
    return f'todo-flow review {root_id} -m "what to look at"'


def _how_to_join(root_id: str) -> str:
    return f"run `{_JOIN}` for a handle, then `todo-flow resume {root_id} --as HANDLE`"
