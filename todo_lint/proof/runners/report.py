"""What one start of a runner showed, and the two kinds of file that most runners show it in.

One is JUnit XML. The other is a probe's events: a file for each start, with a JSON object on each line.

    {"file": PATH, "title": TEXT, "outcome": "passed"}    a test; "function" is its title less parameters
    {"unloaded": PATH}                                    a file that failed to load
    {"finished": true}                                    the runner came to its end

A failure of either kind has a "message". A runner that knows no parameters may give a test's "line" instead
of its "function", which shows the rows of a table.
"""

import json
import re
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar
from xml.etree import ElementTree

from todo_lint.formats.command.calls import Call
from todo_lint.formats.text import Pattern
from todo_lint.proof.results import Origin, Outcome, Summary
from todo_lint.proof.runners.launch import Launch
from todo_lint.proof.runners.shim import Plan

_TEST_FILE = Pattern(r"[._-](?:test|spec)\.\w+$")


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


class Runner(ABC):
    """One test runner: how it is made to report each test, and how that is read."""

    PROGRAMS: ClassVar[tuple[str, ...]]  # how a command line starts it

    @property
    def name(self) -> str:
        """What its shim and its files of events are named after."""
        return type(self).__name__.lower()

    @abstractmethod
    def prepare(self, launch: Launch) -> None:
        """Have the runner report each test, and go on after a failure, should the command start it."""

    def intercept(self, args: list[str], stem: str) -> Plan | None:
        """Say how its shim, if it has one, is to start it. None if these arguments ask for no tests."""
        return None

    def ends_with_the_tests(self, call: Call) -> bool:
        """Whether this start of it has nothing left to do once its tests have run."""
        return True

    @abstractmethod
    def read_reports(self, launch: Launch, text: str) -> list[Report]:
        """What it wrote to files during the run. `text` is the command's plain output."""

    @abstractmethod
    def read_text(self, launch: Launch, text: str) -> Report | None:
        """What the output says, for a run that left no report. None if none of it is this runner's."""


def worst(first: Outcome | None, second: Outcome) -> Outcome:
    """The outcome of a test that ran twice: any failure counts, and a pass counts before a skip."""
    return next(
        ended for ended in (Outcome.FAILED, Outcome.PASSED, Outcome.SKIPPED) if ended in (first, second)
    )


def read_events(launch: Launch, runner: str, separator: str = " > ") -> list[Report]:
    """A report for each start of the runner. A test's name is its file, the separator and its title."""
    return [_report_of_events(launch, path, separator) for path in launch.found(f"{runner}-*.jsonl")]


def _report_of_events(launch: Launch, path: Path, separator: str) -> Report:
    report = Report()
    files: dict[str, str] = {}
    has_ended = False
    events = list(_events(path))
    _name_tables([event for event in events if event.get("line") and event.get("file")])
    for event in events:
        if "title" in event:
            written = event.get("file") or ""
            file = files[written] = files.get(written) or launch.relative(written)
            prefix = file and file + separator
            function = prefix + event["function"] if event.get("function") else ""
            name = prefix + launch.portable(event["title"])
            report.add(name, Outcome(event["outcome"]), file, function, event.get("message") or "")
        elif "unloaded" in event:
            file = launch.relative(event["unloaded"])
            report.unloaded.add(file)
            report.messages[file] = event.get("message") or ""
        else:
            report.finished, has_ended = bool(event.get("finished")), True
    report.is_counted = has_ended or bool(report.tests or report.unloaded)
    return report


def _name_tables(tests: list[dict[str, Any]]) -> None:
    """Give the tests that one line of a suite declares, in a loop or with `each`, a common function."""
    places: dict[tuple[str, str, int], list[dict[str, Any]]] = defaultdict(list)
    for test in tests:
        places[test["file"], test["title"].rpartition(" > ")[0], test["line"]].append(test)
    tables: Counter[tuple[str, str]] = Counter()
    for (file, suite, _), rows in sorted(places.items()):
        if len(rows) > 1 and not _are_written_out(file, rows):
            tables[file, suite] += 1
            for row in rows:
                row["function"] = f"{suite} > (table {tables[file, suite]})"


def _are_written_out(file: str, tests: list[dict[str, Any]]) -> bool:
    """Whether these are separate tests, which share a line only because a wrapper declares them."""
    try:
        source = Path(file).read_text("utf-8", "replace")
    except OSError:
        return True
    titles = {title for _, title in re.findall(r"""\(\s*(["'`])(.*?)\1""", source)}
    has_a_title = any(test["title"].rpartition(" > ")[2] in titles for test in tests)
    return has_a_title or not _TEST_FILE.search(file)  # Node.js gives the file of the wrapper


def _events(path: Path) -> Iterator[dict[str, Any]]:
    for line in path.read_bytes().splitlines():
        with suppress(ValueError):  # a killed runner leaves half a line
            yield json.loads(line.decode(errors="replace"))


def parse_xml(path: Path) -> ElementTree.Element | None:
    """The document's root; None if the file is missing or was cut short."""
    try:
        return ElementTree.parse(path).getroot()
    except (OSError, ElementTree.ParseError):
        return None


def outcome_of(case: ElementTree.Element) -> Outcome:
    """How a <testcase> ended."""
    parts = {part.tag for part in case}
    if parts & {"failure", "error"}:
        return Outcome.FAILED
    return Outcome.SKIPPED if "skipped" in parts else Outcome.PASSED


def message_of(case: ElementTree.Element) -> str:
    """Why a <testcase> failed."""
    failures = (part for part in case if part.tag in ("failure", "error"))
    return "\n".join(
        f"{part.get('type', '')} {part.get('message', '')} {part.text or ''}" for part in failures
    )
