"""Commands of `todo-flow` to run next. They are data, to be fitted to the caller before they are shown."""

import re
from typing import NamedTuple, TypeAlias

_COMMAND = r"`todo-flow ([a-z-]+) ?([^`]*)`"
_BETWEEN_CLAUSES = r"(?=; |, or )(?=(?:[^`]*`[^`]*`)*[^`]*$)"  # but not inside backticks


class Suggestion(NamedTuple):
    command: str
    arguments: tuple[str, ...] = ()  # as a shell is to get them
    clause: str = "run {}"  # the words around it in a hint

    def __str__(self) -> str:
        return " ".join(["todo-flow", self.command, *self.arguments])

    def within(self, clause: str) -> "Suggestion":
        return self._replace(clause=clause)

    def plus(self, *arguments: str) -> "Suggestion":
        return self._replace(arguments=(*self.arguments, *arguments))

    @property
    def finishes(self) -> bool:
        """Whether it finishes the active task, and not one that it names."""
        return self.command == "review" or (self.command == "done" and {*self.arguments} <= {MERGE, WAIVE})


# What a refusal advises: plain words, a command, or several clauses that each bring their punctuation.
Hint: TypeAlias = "str | Suggestion | tuple[Hint, ...]"


def suggest(command: str, *arguments: str) -> Suggestion:
    return Suggestion(command, arguments)


def review_of(root_id: str) -> Suggestion:
    return suggest("review", root_id, '-m "what to look at"')


def new_check_for(task_id: str) -> Suggestion:
    return suggest("edit", task_id, '--run "COMMAND"')


def sign_off_of(task_id: str) -> Suggestion:
    return suggest("done", task_id, '--signed-off "WHAT"')


MERGE, WAIVE = "--merge", '--waive "WHY"'
NEXT, FINISH, STATUS, WAIT = map(suggest, ("next", "done", "status", "wait"))
LAND, NEXT_REVIEW = FINISH.plus(MERGE), NEXT.plus("--review")
ADD = suggest("add", '"TITLE"', '--run "COMMAND"')


def flags_of(handle: str | None, remote: str | None) -> list[str]:
    return [f"{flag} {value}" for flag, value in (("--as", handle), ("--remote", remote)) if value]


def hint_from(text: str) -> tuple[str | Suggestion, ...]:
    """Take a hint of rules/ or proof/ apart. Those are text, as `todo-lint` prints them to no one caller."""
    return tuple(map(clause_from, re.split(_BETWEEN_CLAUSES, text)))


def clause_from(text: str) -> str | Suggestion:
    """Return the command that the text quotes, within the words around it."""
    found = re.search(_COMMAND, text)
    if not found:
        return text
    clause = f"{text[: found.start()]}{{}}{text[found.end() :]}"
    return Suggestion(found[1], tuple(found[2].split()), clause)


def clauses_of(hint: Hint) -> list[str | Suggestion]:
    if isinstance(hint, str | Suggestion):
        return [hint]
    return [clause for part in hint for clause in clauses_of(part)]


def hint_text(hint: Hint) -> str:
    if isinstance(hint, Suggestion):
        before, _, after = hint.clause.rpartition("{}")
        return f"{before}`{hint}`{after}"
    return hint if isinstance(hint, str) else "".join(map(hint_text, hint))
