"""What one start of one runner showed, and the protocol of the modules that find that out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Protocol

from todo_lint.proof.results import Origin, Outcome, Summary
from todo_lint.proof.runners.launch import Launch


@dataclass
class Report:
    """One start of a runner. With no arguments: it ran no test, and may have stopped early."""

    tests: dict[str, Outcome] = field(default_factory=dict)
    origins: dict[str, Origin] = field(default_factory=dict)
    unloaded: set[str] = field(default_factory=set)
    messages: dict[str, str] = field(default_factory=dict)  # why a test failed, or a file did not load
    summary: Summary | None = None  # of tests that it did not name
    is_counted: bool = True  # False if tests ran that are not in `tests`
    finished: bool = False
    _seen: Counter[str] = field(default_factory=Counter)

    def add(
        self, name: str, outcome: Outcome, file: str = "", function: str = "", message: str | None = None
    ) -> None:
        """Record a test. Namesakes are numbered, so that one cannot stand in for another."""
        self._seen[name] += 1
        if self._seen[name] > 1:
            name, function = f"{name} #{self._seen[name]}", function or name
        self.tests[name] = outcome
        if outcome is Outcome.FAILED and message is not None:
            self.messages[name] = message
        if file or function:
            self.origins[name] = Origin(file, "" if function == name else function)


def totals(passed: int, failed: int, failures: Iterable[str], unloaded: Iterable[str] = ()) -> Report:
    """The report of a runner whose text gives numbers, and names at most its failures.

    Few runners say that they stopped at a failure, so only a run without one is taken to have finished.
    """
    report = Report(unloaded=set(unloaded))
    report.finished = not failed and not report.unloaded
    if passed or failed:
        report.summary, report.is_counted = Summary(passed, failed, tuple(sorted(set(failures)))), False
    return report


class Runner(Protocol):
    """A module of this package that knows one test runner."""

    @property
    def PROGRAMS(self) -> tuple[str, ...]:
        """How a command line starts it."""

    def prepare(self, launch: Launch) -> None:
        """Have the runner report each test, and go on after a failure, should the command start it."""

    def read_reports(self, launch: Launch, text: str) -> list[Report]:
        """What it wrote to files during the run. `text` is the command's plain output."""

    def read_text(self, launch: Launch, text: str) -> Report | None:
        """What the output says, for a run that left no report. None if none of it is this runner's."""


def worst(first: Outcome | None, second: Outcome) -> Outcome:
    """The outcome of a test that ran twice: any failure counts, and a pass counts before a skip."""
    return next(
        ended for ended in (Outcome.FAILED, Outcome.PASSED, Outcome.SKIPPED) if ended in (first, second)
    )
