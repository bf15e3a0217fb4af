"""Every way that `todo-flow` refuses, with its exit status."""

from __future__ import annotations

from todo_lint.repo.errors import UsageError


class Refusal(UsageError):
    """An invalid request, identity or permission. The others derive from it."""

    status = 1


class Declined(Refusal):
    """A commit or a push of work that a hook, or git itself, would not make."""

    def __init__(self, what: str, words: list[str]) -> None:
        message = "\n  ".join([f"{what}; the task stays active and no attempt is spent", *words])
        super().__init__(message, "mend what it reports, then run `todo-flow done`")


class NotFound(Refusal):
    status = 2


class Conflict(Refusal):
    """Another holds it, a merge conflicts, or local changes are in the way."""

    status = 3


class NothingToDo(Refusal):
    """Nothing can be claimed, or a wait timed out."""

    status = 4


class Busy(Refusal):
    """A lock stayed held or the server is out of reach. The same command may work later."""

    status = 5


class VerificationFailed(Refusal):
    status = 6
    summary = ""  # in our own words, for what is stored or pushed: the message holds a command's output


class Abandoned(Refusal):
    """A transaction's refs have moved, and what is left of it cannot be done: a worktree, or an edit."""


class LostRace(Exception):
    """Another writer moved a ref first. The transaction starts again."""


class OtherBase(LostRace):
    """The step turns out to be about another base, and starts again on that."""
