"""`dotnet test`: read from the TRX files of VSTest."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from todo_lint.proof.results import Outcome
from todo_lint.proof.runners import junit
from todo_lint.proof.runners.launch import Launch
from todo_lint.proof.runners.layout import Layout
from todo_lint.proof.runners.output import find, total
from todo_lint.proof.runners.report import Report, totals

PROGRAMS = ("dotnet test",)

_LAYOUT = Layout(PROGRAMS, "*.??proj", "TestResults/todo-lint-*.trx")
_OUTCOMES = {"Passed": Outcome.PASSED, "NotExecuted": Outcome.SKIPPED, "Inconclusive": Outcome.SKIPPED}
_ABORTED = r"^(?:The active test run was aborted|Test Run Aborted)"


def prepare(launch: Launch) -> None:
    if not _LAYOUT.is_used(launch):
        return
    # The files go where the project has its results: another folder would move its coverage reports too.
    logger = f"trx;LogFilePrefix={launch.reports.name}"
    # MSBuild takes properties from variables, and reads a semicolon as the end of one logger.
    own = launch.environment.get("VSTestLogger")
    launch.environment["VSTestLogger"] = ";".join(filter(None, [own, logger.replace(";", "%3B")]))
    for step in launch.steps_with(PROGRAMS):
        # A logger on the command line replaces the property, and an assembly is run without MSBuild.
        if any(arg.startswith(("-l", "--logger")) or arg.endswith(".dll") for arg in step.call.args):
            launch.add_options(step, ["--logger", logger], "test")


def read_reports(launch: Launch, text: str) -> list[Report]:
    announced = map(Path, find(r"^ *Results File: (.+)", text))
    paths = sorted(path for path in {*_LAYOUT.find(launch), *announced} if launch.reports.name in path.name)
    if not paths:
        return []
    report = Report(unloaded=_unbuilt(launch, text))
    report.finished = not report.unloaded and not find(_ABORTED, text)
    for path in paths:
        _add_tests(launch, report, path)
        with suppress(OSError):
            path.unlink()
            if path.parent.name == "TestResults":
                path.parent.rmdir()
    report.is_counted &= bool(report.finished or report.tests)
    return [report]


def _add_tests(launch: Launch, report: Report, path: Path) -> None:
    root = junit.parse(path)
    if root is None:
        report.is_counted = report.finished = False
        return
    owners = {
        test.get("id"): method.get("className", "").partition(",")[0]
        for test in root.iterfind(".//{*}UnitTest")
        for method in test.iterfind("{*}TestMethod")
    }
    for result in root.iterfind("{*}Results/{*}UnitTestResult"):
        # xUnit puts the class in a test's name; MSTest and NUnit do not.
        owner = owners.get(result.get("testId"), "")
        name = f"{owner}.{launch.portable(result.get('testName', '')).removeprefix(f'{owner}.')}"
        outcome = _OUTCOMES.get(result.get("outcome", ""), Outcome.FAILED)
        message = result.findtext(".//{*}ErrorInfo/{*}Message", "")
        report.add(name, outcome, function=name.partition("(")[0].rstrip(), message=message)
    notes = [note.text or "" for note in root.iterfind(".//{*}RunInfo/{*}Text")]
    report.finished &= not find(_ABORTED, "\n".join(notes))


def _unbuilt(launch: Launch, text: str) -> set[str]:
    return set(map(launch.relative, find(r"^ *(\S.*?\.(?:cs|fs|vb))\([\d,]+\): error .*\[.*proj", text)))


def read_text(launch: Launch, text: str) -> Report | None:
    summaries = find(
        r"^(?:(?:Passed|Failed|Skipped)! +- Failed:.*|Test summary: total:.*"
        r"|(?:Total tests|Test run summary): .*(?:\n+ +\S.*)*)",
        text,
    )
    unloaded = _unbuilt(launch, text)
    if not summaries:
        has_none = find(r"^No test (?:is available in|matches the given testcase filter) ", text)
        return Report(unloaded=unloaded, finished=not unloaded) if has_none or unloaded else None
    failures = find(r"^(?:  Failed|failed) (.+) [\[(][<\d][^\[(\n]*s[\])]$", text)
    passed, failed = total("(?:Passed|succeeded): +#", summaries), total("[Ff]ailed: +#", summaries)
    return totals(passed, failed, failures, unloaded)
