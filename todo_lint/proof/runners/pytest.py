"""pytest: read by a plugin, or from its JUnit XML where the plugin cannot load."""

from __future__ import annotations

import shlex
import time
from contextlib import suppress
from pathlib import Path

from todo_lint.proof.results import Outcome
from todo_lint.proof.runners import junit
from todo_lint.proof.runners.events import read_events
from todo_lint.proof.runners.launch import Launch
from todo_lint.proof.runners.output import find, total
from todo_lint.proof.runners.python import install_probes
from todo_lint.proof.runners.report import Report, totals

PROGRAMS = ("pytest",)

# pytest expands the variable only inside a test, which gives the report of a nested run another name.
_JUNIT = "pytest$PYTEST_CURRENT_TEST"
_STOPPED = (
    r"^!+ (?:stopping after|Interrupted|KeyboardInterrupt|_pytest\.outcomes\.Exit|xdist\.)|^INTERNALERROR"
)


def prepare(launch: Launch) -> None:
    install_probes(launch)
    report = launch.reports / f"{_JUNIT}.xml"
    launch.chores.append(lambda: _set_aside(report))
    options = shlex.join([f"--junitxml={report}", "--continue-on-collection-errors", "--maxfail=0"])
    launch.environment.pop("PYTEST_CURRENT_TEST", None)
    launch.environment["TODO_LINT_PYTEST_ADDOPTS"] = options  # for the plugin to take out again
    launch.extend("PYTEST_ADDOPTS", options)


def _set_aside(report: Path) -> None:
    """Rename the XML, which pytest's next start would overwrite."""
    with suppress(OSError):  # not written yet, or on Windows still open
        report.rename(report.with_stem(f"{report.stem}-{time.monotonic_ns()}"))


def read_reports(launch: Launch, text: str) -> list[Report]:
    from_xml = [_read_junit(launch, path, text) for path in launch.found(f"{_JUNIT}*.xml")]
    reports = read_events(launch, "pytest", "::")
    for report in reports:
        if not report.tests and not report.finished:
            report.unloaded.update(map(launch.relative, find(r"^\w+ while loading conftest '(.+)'", text)))
    return reports + from_xml


def _read_junit(launch: Launch, path: Path, text: str) -> Report:
    root = junit.parse(path)
    if root is None:
        return Report(is_counted=False)
    # The XML does not say whether a failure cut the run short. The text does, unless it was redirected.
    has_failure = any(junit.outcome_of(case) is Outcome.FAILED for case in root.iter("testcase"))
    report = Report(finished=not find(_STOPPED, text) and not (has_failure and not read_text(launch, text)))
    for case in root.iter("testcase"):
        owner, name = case.get("classname", ""), case.get("name", "")
        file, classes = _split(launch, owner or name)
        if owner:
            test = "::".join([file, *classes, launch.portable(name)])
            report.add(test, junit.outcome_of(case), file, test.partition("[")[0], junit.message_of(case))
        elif case.find("error") is not None:
            report.unloaded.add(file)
            report.messages[file] = junit.message_of(case)
    return report


def _split(launch: Launch, dotted: str) -> tuple[str, list[str]]:
    """The file and the classes that a name such as tests.test_tax.TestRates stands for."""
    parts = dotted.split(".")
    for count in range(len(parts), 0, -1):
        file = "/".join(parts[:count]) + ".py"
        if (launch.folder / file).is_file():
            return file, parts[count:]
    return dotted, []


def read_text(launch: Launch, text: str) -> Report | None:
    outcomes = "x?passed|x?failed|skipped|deselected|errors?|tests? collected"
    summaries = find(
        rf"^(?:=+ )?((?:[\d/]+ (?:{outcomes})|no tests (?:ran|collected))\b.*) in [\d.]+ ?s", text
    )
    if summaries:
        passed, failed = total("# passed", summaries), total("# (?:failed|error)", summaries)
    elif marks := "".join(find(r"^(?:\S+\.py )?([.sxXFEuR,-]+) +\[ *\d+%\]$", text)):
        # Under -qq, and with some plugins, only the progress marks are left.
        passed, failed = marks.count("."), marks.count("F") + marks.count("E")
    else:
        return None
    listed = find(r"^(?:FAILED|ERROR|SUBFAILED\S+) ([^\s\[(]+(?:::[^\s\[]+)?(?:\[.*?\])?)(?: - |$)", text)
    # An -r option can turn the list off, which leaves the headings of the tracebacks.
    failures = listed or find(r"^_+ (?:ERROR (?:at \w+ of|collecting) )?([^\s_].*) _+$", text)
    unloaded = set(find(r"^_+ ERROR collecting (.+?) _+$", text) if failed else [])
    failures = [name for name in failures if failed and name not in unloaded]
    subtests = len(find(r"^SUBFAILED", text))  # counted beside the test that holds them
    report = totals(passed, max(failed - subtests - len(unloaded), len(set(failures))), failures, unloaded)
    report.finished = not find(_STOPPED, text)
    return report
