"""Maven: read from the JUnit XML of Surefire and Failsafe."""

from __future__ import annotations

from todo_lint.proof.results import Outcome
from todo_lint.proof.runners import junit
from todo_lint.proof.runners.launch import Launch
from todo_lint.proof.runners.layout import Layout
from todo_lint.proof.runners.output import find, find_groups, total
from todo_lint.proof.runners.report import Report, totals

PROGRAMS = ("mvn",)

_LAYOUT = Layout(PROGRAMS, "pom.xml", "target/*-reports/TEST-*.xml")
_LEVEL = r"^(?:\[\w+\] )?"
_FAILED = r"^\[ERROR\] Failed to execute goal"
_CUT_SHORT = (
    r"^\[INFO\] .* SKIPPED$|forked VM terminated|timeout or other error in the fork|COMPILATION ERROR"
)


def prepare(launch: Launch) -> None:
    _LAYOUT.watch(launch)
    for step in launch.steps_with(PROGRAMS):
        if not step.call.option("-fae --fail-at-end -fn --fail-never -ff --fail-fast"):
            launch.add_options(step, ["--fail-at-end"])


def read_reports(launch: Launch, text: str) -> list[Report]:
    files = _LAYOUT.collect(launch)
    if not files:
        return []
    report = junit.read_classes(launch, files)
    if find(_FAILED, text):
        report.unloaded = _unbuilt(launch, text)
        report.finished &= not find(_CUT_SHORT, text)
    if Outcome.FAILED in report.tests.values():
        report.finished &= _ends_with_the_tests(launch, text)
    return [report]


def _ends_with_the_tests(launch: Launch, text: str) -> bool:
    """Whether a failed test held nothing back: no later phase, and no module that --quiet would not name."""
    calls = [step.call for step in launch.steps_with(PROGRAMS)]
    has_modules = bool(find(r"mvn <\w+> -rf ", text))
    is_plain = bool(find(_FAILED, text)) and not has_modules
    return all(call.operands()[-1:] == ["test"] for call in calls) and (is_plain or "Reactor Summary" in text)


def _unbuilt(launch: Launch, text: str) -> set[str]:
    return set(map(launch.relative, find(r"^\[ERROR\] (\S.*?\.(?:java|kt)):\[\d", text)))


def read_text(launch: Launch, text: str) -> Report | None:
    summaries = find(
        rf"{_LEVEL}Tests run: \d+, Failures: \d+, Errors: \d+, Skipped: \d+(?:, Flakes: \d+)?$", text
    )
    if not summaries:
        if unloaded := _unbuilt(launch, text):
            return Report(unloaded=unloaded)
        has_none = find(r"^\[INFO\] (?:No tests to run|Tests are skipped)\.$", text)
        return Report(finished=True) if has_none else None
    failures, owner = [], ""
    lines = rf"{_LEVEL}(?:Tests run: .* in (\S+)$|(?!Tests run)(\S.*?)(?:  | -- )Time elapsed: [^<\n]+<<< )"
    for test_class, test in find_groups(lines, text):
        owner = test_class or owner
        if test:
            failures.append(f"{owner}.{test.removeprefix(f'{owner}.').removesuffix(f'({owner})')}")
    failed = total("(?:Failures|Errors): #", summaries)
    passed = total("run: #", summaries) - failed - total("Skipped: #", summaries)
    return totals(passed, failed, failures if failed else [])
