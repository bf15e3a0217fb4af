"""Every way that `todo-flow` refuses, with its exit status."""

from collections.abc import Sequence

from todo_lint.repo.errors import UsageError
from todo_lint.repo.git import TEXT_CHECK
from todo_lint.store.suggestions import FINISH, Hint, hint_text, suggest


class Refusal(UsageError):
    """An invalid request, identity or permission. The others derive from it."""

    status = 1

    def __init__(self, message: str, advice: Hint) -> None:
        super().__init__(message, "")
        self.advise(advice)

    def advise(self, advice: Hint) -> None:
        """Set the hint. `advice` keeps its commands as data, for cli/ to fit to the caller."""
        self.advice, self.hint = advice, hint_text(advice)


class Declined(Refusal):
    """A commit or a push of work that a hook, or git itself, would not make."""

    def __init__(self, what: str, words: list[str]) -> None:
        message = "\n  ".join([f"{what}; the task stays active and no attempt is spent", *words])
        super().__init__(message, ("mend what it reports", FINISH.within(", then run {}")))
        self.summary = what  # without the hook's output, for what is stored or pushed
        self.words = words  # the last lines of that output


class TextRefused(Refusal):
    """A hook refuses the text that a command was given."""

    def __init__(self, hook: str, words: list[str]) -> None:
        message = f"your {hook} hook refuses the text that you gave, so nothing was done"
        super().__init__("\n  ".join([message, *words]), "mend it, then repeat")
        self.words = words


class HookFails(Refusal):
    """A hook fails whatever the text, so it cannot pass that which a command was given."""

    def __init__(self, hook: str, words: list[str]) -> None:
        message = f"your {hook} hook fails on your text, and on a harmless one too, so nothing was done"
        hint = (
            f"on the base, mend the check that fails, or have that check skip itself when {TEXT_CHECK}"
            " is set; then repeat. With pre-commit, SKIP=ID skips one check once",
            suggest("init", "--pull-requests").within(". For a base that takes no push, run {}"),
        )
        super().__init__("\n  ".join([message, *words]), hint)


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


class WorktreeNotReady(Abandoned):
    """A tree's worktree could not be made or set up."""

    def __init__(self, message: str, remedy: str, root_id: str) -> None:
        super().__init__(message, (remedy, suggest("resume", root_id).within(", then run {}")))
        self._remedy = remedy

    def note_unclaimed(self, root_id: str) -> None:
        """Change the hint, as the claim was given back."""
        self.advise((self._remedy, suggest("claim", root_id, "--worktree").within(", then run {}")))


class LostRace(Exception):
    """Another writer moved a ref first. The transaction starts again."""


def listed(names: Sequence[str], most: int = 10) -> str:
    """Join names for a message, and only count those past the first few."""
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
