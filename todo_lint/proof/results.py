"""What one run of a command showed about each test, and the questions that the rules ask of it."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict, dataclass, field
from difflib import SequenceMatcher
from enum import StrEnum
from typing import Any, Self

from todo_lint.formats.text import Pattern

_SEPARATOR = Pattern(r"::| > | › |#|(?<=\w)[./](?=\w+$)")
_LIKENESS = 0.75  # of a renamed test's name to its old one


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
    def from_json(cls, data: Mapping[str, Any]) -> Self:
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


def broken(result: Result) -> frozenset[str]:
    """Return the tests that failed and the files that did not load."""
    return result.failures.union(result.unloaded)


def ran(result: Result) -> frozenset[str]:
    return result.named(Outcome.PASSED) | result.named(Outcome.FAILED)


def is_green(result: Result) -> bool:
    """Say whether a command passed, and ran a test if it reached a runner that tells."""
    return _has_no_failure(result) and result.succeeded and result.finished and not result.ran_no_test


def is_empty(result: Result) -> bool:
    """Say whether a runner ran no test because there is none, and not because it crashed."""
    found_none = result.status in (0, 5) or "no test" in result.tail.lower()
    return result.ran_no_test and _has_no_failure(result) and found_none


def is_offline(result: Result) -> bool:
    """Say whether a command failed for want of a network, before any test ran."""
    return result.lacks_network and not result.passing and not result.failures


def unnamed_failures(result: Result) -> int:
    return max(result.summary.failed - len(result.summary.failures), 0) if result.summary else 0


class Outcomes:
    """Looks up in one result how a test of another ended."""

    def __init__(self, result: Result) -> None:
        self._tests = {**dict.fromkeys(result.failures, Outcome.FAILED), **(result.tests or {})}
        self._by_function: dict[str, set[Outcome]] = {}
        for name, outcome in self._tests.items():
            self._by_function.setdefault(result.function_of(name), set()).add(outcome)

    def of(self, name: str, seen_in: Result) -> Outcome | None:
        """Return a test's outcome, or its function's if its parameters do not recur. None if it is absent."""
        if name in self._tests:
            return self._tests[name]
        outcomes = self._by_function.get(seen_in.function_of(name), ())
        return next(
            (ended for ended in (Outcome.FAILED, Outcome.PASSED, Outcome.SKIPPED) if ended in outcomes), None
        )


def departed(before: Result, now: Result) -> set[str]:
    """Return the tests that ran before, and are now gone, skipped or deselected.

    Other parameters may take the place of those that do not recur, as long as they are no fewer.
    """
    had, has = (Counter(map(result.function_of, ran(result))) for result in (before, now))
    return {
        name
        for name in ran(before) - ran(now)
        if name in (now.tests or {}) or has[before.function_of(name)] < had[before.function_of(name)]
    }


def moved_failures(before: Result, now: Result) -> dict[str, str]:
    """Return each old failure that now fails in another file or class, with its name there."""
    free: dict[str, list[str]] = {}
    for name in sorted(now.failures.difference(before.tests or (), before.failures)):
        free.setdefault(_own_name(name), []).append(name)
    gone = sorted(before.failures.difference(now.tests or (), now.failures))
    return {name: free[_own_name(name)].pop() for name in gone if free.get(_own_name(name))}


def without_successor(names: Collection[str], newcomers: Collection[str]) -> set[str]:
    """Return the tests that no newcomer succeeds. Each succeeds one, whose own name it has or nearly has."""
    free = Counter(map(_own_name, newcomers))
    unmatched = []
    for name in sorted(names):
        if free[_own_name(name)]:
            free[_own_name(name)] -= 1
        else:
            unmatched.append(name)
    orphans = set()
    for name in unmatched:
        if alike := next((other for other in +free if _is_alike(_own_name(name), other)), None):
            free[alike] -= 1
        else:
            orphans.add(name)
    return orphans


def _own_name(name: str) -> str:
    """Return a test's name without its file, its class or suite, and the word `test`."""
    function, bracket, parameters = name.partition("[")
    own = _SEPARATOR.split(function)[-1].lower()
    return re.sub(r"^test[_ ]?(?=.)", "", own) + bracket + parameters


def _is_alike(name: str, other: str) -> bool:
    words, other_words = (set(re.findall(r"[^\W_]+", text)) for text in (name, other))
    is_extended = bool(words and other_words) and (words <= other_words or other_words <= words)
    return is_extended or SequenceMatcher(None, name, other).ratio() >= _LIKENESS


def _has_no_failure(result: Result) -> bool:
    return not broken(result) and not unnamed_failures(result)
