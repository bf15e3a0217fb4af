"""What a tree's commits keep for its later proofs: evidence, waivers, and commands that were corrected.

These are in commit messages since they must reach other clones with the branch, and outlive a rebase.
"""

import re
import textwrap
from typing import NamedTuple

from todo_lint.formats.tree.model import PLACEHOLDER, Task
from todo_lint.proof.waivers import Waiver
from todo_lint.proof.wording import sign_off
from todo_lint.steps.describe import regression_of
from todo_lint.store.history import correction
from todo_lint.store.transaction import Transaction

_MANUAL = "manual"  # in place of the commands. I3 allows no command of this name
_RECORD = re.compile(
    r"^Verified: (?P<commands>.*)\n\n(?P<evidence>(?:.+\n)*?)\n?"
    r"Proved: (?P<id>\S+)(?P<red>, red without the work)?\n(?P<waivers>(?:Waiver: .*\n)*)",
    re.MULTILINE,
)


class Record(NamedTuple):
    """What one proof has to say. Its text goes into the commit of the step that follows the proof."""

    task_id: str
    commands: str
    evidence: tuple[str, ...]
    waivers: tuple[Waiver, ...]
    was_red: bool
    signed_off: str | None = None  # what was vouched for, if the task is manual

    @classmethod
    def of_sign_off(cls, task_id: str, what: str) -> "Record":
        return cls(task_id, "", (sign_off(what),), (), False, what)

    @property
    def reasons(self) -> list[str]:
        return list(dict.fromkeys(waiver.reason for waiver in self.waivers))

    @property
    def paragraph(self) -> str:
        """The evidence, for a commit that people read."""
        return "\n".join(map(wrapped, self.evidence))

    def __str__(self) -> str:
        trailers = [
            f"Proved: {self.task_id}{', red without the work' if self.was_red else ''}",
            *(f"Waiver: [{' '.join(sorted(waiver.marks))}] {waiver.reason}" for waiver in self.waivers),
        ]
        parts = (f"Verified: {self.commands or _MANUAL}", "\n".join(self.evidence), "\n".join(trailers))
        return "\n\n".join(filter(None, parts))


class Replaced(NamedTuple):
    """The commands that a task had, and has no longer."""

    checks: tuple[str, ...]
    regression: str | None
    is_corrected: bool  # openly, by `edit`, and not swapped by hand


class Records:
    """The newest record of a task, and of each of its descendants."""

    def __init__(self, txn: Transaction, task: Task, branch: str) -> None:
        self._txn, self._task, self._branch = txn, task, branch
        self._log = txn.history.messages(task, branch)
        # A tree may have been renumbered since, so a task is known by its place in it.
        newest_last = reversed([*map(_parsed, _RECORD.finditer(self._log))])
        by_place = {_place(record.task_id): record for record in newest_last}
        self.own = by_place.get(_place(task.id))
        below = (other.id for other in task.subtree() if other.id != task.id)
        self.of_descendants = {name: by_place[_place(name)] for name in below if _place(name) in by_place}

    @property
    def fewer_tests(self) -> str | None:
        """The reason for fewer tests in a branch that version 0.1 began, which wrote no records."""
        found = re.search(r"^Fewer-tests: (.+) \(\d+ to \d+\)$", self._log, re.MULTILINE)
        return found[1] if found else None

    def replaced(self) -> Replaced:
        """Compare the task's commands with those it was started with, or that the base has given it since."""
        task, files = self._task, self._txn.files
        earlier = self._earlier_commands()
        old = (command for commands, _ in earlier for command in commands)
        checks = list(
            dict.fromkeys(command for command in old if command not in (*task.commands, PLACEHOLDER))
        )
        regressions = (command for _, command in earlier if command not in (None, regression_of(task, files)))
        regression = next(regressions, None)
        changed = [task] if checks or regression else []
        for descendant in [] if task.parent else [other for other in task.subtree() if other.parent]:
            if check := self._former_check(descendant):
                checks.append(check)
                changed.append(descendant)
        is_corrected = all(correction(other) in self._log for other in changed)
        return Replaced(tuple(checks), regression, is_corrected)

    def _earlier_commands(self) -> list[tuple[tuple[str, ...], str | None]]:
        txn, task = self._txn, self._task
        # Where the task lives on the base itself, that holds no second opinion.
        planned = txn.files.tree.by_id.get(task.id) if self._branch != txn.base else None
        if planned and correction(planned) == correction(task):
            return []
        started = txn.history.as_started(task.id, self._branch)
        earlier = [(started.commands, started.regression)] if started else []
        if planned and not task.parent:
            earlier.append((planned.commands, regression_of(planned, txn.files)))
        return earlier

    def _former_check(self, task: Task) -> str | None:
        """Return the check that a descendant was proved with, or else planned with, if it has another now."""
        planned = self._txn.files.tree.by_id.get(task.id)
        now, intended = (" && ".join(version.commands) for version in (task, planned or task))
        earlier = self.of_descendants[task.id].commands if task.id in self.of_descendants else intended
        is_from_base = planned and intended == now
        return None if is_from_base or earlier in (now, PLACEHOLDER, "") else earlier


def wrapped(line: str) -> str:
    """Fold a line for a commit message, whose width a hook may limit."""
    return textwrap.fill(line, 72, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False)


def _parsed(found: re.Match[str]) -> Record:
    rows = re.findall(r"Waiver: \[(.*?)\] (.*)", found["waivers"])
    waivers = tuple(Waiver(reason, frozenset(marks.split())) for marks, reason in rows)
    evidence = tuple(filter(None, found["evidence"].split("\n")))
    if found["commands"] != _MANUAL:
        return Record(found["id"], found["commands"], evidence, waivers, bool(found["red"]))
    lead = sign_off("")
    what = next((line.removeprefix(lead) for line in evidence if line.startswith(lead)), None)
    return Record(found["id"], "", evidence, waivers, bool(found["red"]), what)


def _place(task_id: str) -> str:
    return task_id.partition(".")[2]
