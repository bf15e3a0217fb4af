"""What one run of a command showed about each test."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Any


class Outcome(StrEnum):
    """How a test ended. One that is expected to fail counts as skipped, however it ends."""

    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Origin:
    """Where a test is written, as far as its runner tells."""

    file: str = ""  # from the folder of the run, with forward slashes
    function: str = ""  # the test's name without its parameters, if it has any


@dataclass(frozen=True)
class Summary:
    """The totals of a runner that did not name every test."""

    passed: int
    failed: int
    failures: tuple[str, ...] = ()  # fewer than `failed` if the runner hid some


@dataclass(frozen=True)
class Result:
    """A finished command. Names of tests hold no line numbers, times or paths of the checkout."""

    command: str
    status: int | None  # None if it ran out of time
    tests: Mapping[str, Outcome] | None = None  # None if uncounted; empty if a runner said that it ran none
    origins: Mapping[str, Origin] = field(default_factory=dict)
    unloaded: tuple[str, ...] = ()  # files, packages or targets that failed to load or build
    summary: Summary | None = None  # of tests that are not in `tests`
    causes: Mapping[str, str] = field(default_factory=dict)  # a digest of each failure's message, if known
    labels: Mapping[str, str] = field(default_factory=dict)  # what to show for a name that may hold a value
    reached_runner: bool = False
    finished: bool = False  # known to have run to its end, so that no failure hides behind another
    lacks_network: bool = False
    log: str = ""
    tail: str = ""  # the end of the output, for people

    @property
    def succeeded(self) -> bool:
        """Whether the command exited with 0."""
        return self.status == 0

    @property
    def is_counted(self) -> bool:
        return self.tests is not None

    @property
    def ran_no_test(self) -> bool:
        """Whether it is known that no test passed or failed."""
        return self.passing == 0 and not self.failures and not (self.summary and self.summary.failed)

    @property
    def passing(self) -> int | None:
        """How many tests passed, named or not; None if no runner said."""
        if self.tests is None and self.summary is None:
            return None
        return len(self.named(Outcome.PASSED)) + (self.summary.passed if self.summary else 0)

    @property
    def failures(self) -> frozenset[str]:
        """The tests that failed. An uncounted run may still name them."""
        return self.named(Outcome.FAILED).union(self.summary.failures if self.summary else ())

    def named(self, outcome: Outcome) -> frozenset[str]:
        """The tests in `tests` that ended in this way."""
        return frozenset(name for name, ended in (self.tests or {}).items() if ended is outcome)

    def file_of(self, test: str) -> str:
        """The file that holds a test; empty if the runner does not tell.

        For Go it is the package's import path. It is spelled as in `unloaded`.
        """
        return self.origins.get(test, Origin()).file

    def function_of(self, test: str) -> str:
        """A test's name without its parameters."""
        return self.origins.get(test, Origin()).function or test

    def last_lines(self, count: int) -> list[str]:
        return self.tail.splitlines()[-count:]

    def to_json(self) -> dict[str, Any]:
        """Plain data for `json.dump`, which `from_json` reads back."""
        return asdict(self)

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Result:
        tests, summary = data["tests"], data["summary"]
        typed = {
            "tests": None if tests is None else {name: Outcome(ended) for name, ended in tests.items()},
            "origins": {name: Origin(**origin) for name, origin in data["origins"].items()},
            "unloaded": tuple(data["unloaded"]),
            "labels": dict(data["labels"]),
            "summary": summary and Summary(summary["passed"], summary["failed"], tuple(summary["failures"])),
        }
        return cls(**{**data, **typed})


def labels(names: Iterable[str], *seen_in: Result) -> list[str]:
    """Return these names as people may be shown them, sorted and each once.

    A test's own name may hold a value of the run, such as a password, so it is never shown or committed.
    """
    shown = (next((run.labels[name] for run in seen_in if name in run.labels), name) for name in names)
    return sorted(set(shown))
