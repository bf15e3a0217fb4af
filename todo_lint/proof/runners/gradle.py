"""Gradle: read from the JUnit XML of its test tasks."""

from __future__ import annotations

from pathlib import Path

from todo_lint.proof.results import Outcome
from todo_lint.proof.runners import junit
from todo_lint.proof.runners.launch import PROBES, Launch
from todo_lint.proof.runners.layout import Layout
from todo_lint.proof.runners.output import find, find_groups, total
from todo_lint.proof.runners.report import Report, totals

PROGRAMS = ("gradle",)

_LAYOUT = Layout(PROGRAMS, "*.gradle*", "build/test-results/*/TEST-*.xml")
_TEST_TASK = (
    r"^(?:> Task )?((?::[\w.-]+)*):((?!compile|clean|lint|ksp)[a-zA-Z]*[tT]est)(?: ([A-Z-]+)$|$|(?=[A-Z]{2}))"
)


def prepare(launch: Launch) -> None:
    _LAYOUT.watch(launch)
    steps = launch.steps_with(PROGRAMS)
    goes_on = [] if any(step.call.option("--continue --no-continue") for step in steps) else ["--continue"]
    for step in steps:
        launch.add_options(step, [*goes_on, "--init-script", str(PROBES / "init.gradle")])


def read_reports(launch: Launch, text: str) -> list[Report]:
    files = _LAYOUT.collect(launch) + [[path] for path in _still_valid(launch, text)]
    if not files:
        return []
    report = junit.read_classes(launch, files)
    report.unloaded = _unbuilt(launch, text)
    if Outcome.FAILED in report.tests.values() or report.unloaded:
        failed_tasks = len(find(r"^Execution failed for task ", text))
        only_tests_failed = 0 < failed_tasks == len(find(r"^> There were failing tests", text))
        report.finished &= (
            only_tests_failed and "--continue" in launch.line and "--fail-fast" not in launch.line
        )
    return [report]


def _still_valid(launch: Launch, text: str) -> list[Path]:
    """The earlier reports of the tasks that Gradle found up to date."""
    return [
        path
        for project, task, state in find_groups(_TEST_TASK, text)
        if state == "UP-TO-DATE"
        for path in launch.folder.joinpath(*project.split(":"), "build/test-results", task).glob("TEST-*.xml")
    ]


def _unbuilt(launch: Launch, text: str) -> set[str]:
    if "FAILURE: Build" not in text:
        return set()
    errors = find_groups(r"^(?::\w+)*(\S.*\.java):\d+: error:|^e: (?:file://)?(\S.*?\.kt):", text)
    return {launch.relative(java or kotlin) for java, kotlin in errors}


def read_text(launch: Launch, text: str) -> Report | None:
    if summaries := find(r"^\d+ tests? completed, \d+ failed.*", text):
        passed = total("# test", summaries) - total("# (?:failed|skipped)", summaries)
        failures = find_groups(r"^(?!> )(\S[^>\n]*) > (.+?)(?:\(\))? FAILED$", text)
        return totals(passed, total("# failed", summaries), map(".".join, failures))
    if unloaded := _unbuilt(launch, text):
        return Report(unloaded=unloaded)
    states = {state for _, _, state in find_groups(_TEST_TASK, text)}
    if not states or "BUILD SUCCESSFUL" not in text:
        return None
    return Report(is_counted=states <= {"NO-SOURCE", "SKIPPED"}, finished=True)
