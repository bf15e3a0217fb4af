"""The test runners whose results can be read.

To add one, write a `report.Runner` in the module of its language, and list it in `RUNNERS`.
"""

from pathlib import Path
from typing import NoReturn

from todo_lint.formats.command.runners import TEST, runner_of
from todo_lint.proof.results import Origin, Outcome, Result, Summary
from todo_lint.proof.runners import shim
from todo_lint.proof.runners.build_tools import Dotnet, Gradle, Maven
from todo_lint.proof.runners.ending import has_finished
from todo_lint.proof.runners.go import Go
from todo_lint.proof.runners.javascript import Bun, Jest, Mocha, Node, Vitest
from todo_lint.proof.runners.launch import Launch
from todo_lint.proof.runners.python import Pytest, Unittest
from todo_lint.proof.runners.report import Report, Runner, worst
from todo_lint.proof.runners.ruby import RSpec
from todo_lint.proof.runners.rust import Cargo, Nextest
from todo_lint.proof.runners.text import CUT, lacks_network, plain, tail
from todo_lint.proof.runners.values import cause_of, labels_for

RUNNERS: tuple[Runner, ...] = (
    Pytest(),
    Unittest(),
    Jest(),
    Vitest(),
    Mocha(),
    Node(),
    Bun(),
    Go(),
    Cargo(),
    Nextest(),
    Maven(),
    Gradle(),
    Dotnet(),
    RSpec(),
)

_Reports = dict[Runner, list[Report]]


def prepare(launch: Launch) -> None:
    """Adjust the launch so that whichever runner starts will report each test."""
    for runner in RUNNERS:
        runner.prepare(launch)


def stand_in(script: str, *args: str) -> NoReturn:
    """Run the program that a shim stands for. The shim's folder is named after its runner."""
    runner = next(runner for runner in RUNNERS if runner.name == Path(script).parent.name)
    shim.main(script, args, runner.intercept)


def read(launch: Launch, status: int | None, output: str) -> Result:
    """Join what all runners showed into the result of the command."""
    text = plain(output)
    by_runner = _reports(launch, text)
    reports = [report for reports in by_runner.values() for report in reports]
    tests: dict[str, Outcome] = {}
    origins: dict[str, Origin] = {}
    messages: dict[str, str] = {}
    for report in reports:
        tests |= {name: worst(tests.get(name), outcome) for name, outcome in report.tests.items()}
        origins |= report.origins
        messages |= report.messages
    summary = _sum([report.summary for report in reports if report.summary])
    has_run = any(outcome is not Outcome.SKIPPED for outcome in tests.values())
    is_counted = has_run or (bool(reports) and all(report.is_counted for report in reports))
    return Result(
        launch.command,
        status,
        tests=tests if is_counted else None,
        origins=origins,
        unloaded=tuple(sorted({file for report in reports for file in report.unloaded})),
        summary=summary,
        causes={name: cause_of(plain(message)) for name, message in messages.items()},
        labels=labels_for([*tests, *(summary.failures if summary else ())], origins, launch.folder),
        reached_runner=bool(reports) or (status == 0 and _names_a_runner(launch)),
        finished=has_finished(launch, status, text, by_runner),
        lacks_network=status != 0 and lacks_network(text),
        log=str(launch.log),
        tail=tail(text),
    )


def _reports(launch: Launch, text: str) -> _Reports:
    """Each runner's own reports, or else its text, as long as that cannot be what a test printed."""
    named = {runner: launch.steps_with(runner.PROGRAMS) for runner in RUNNERS}
    names_all = 0 < len(launch.steps) == sum(map(len, named.values()))
    found = {
        runner: runner.read_reports(launch, text) for runner in RUNNERS if named[runner] or not names_all
    }
    script_has_reported = any(reports and not named[runner] for runner, reports in found.items())
    for runner, reports in found.items():
        if reports:
            is_wanted = all(report == Report(is_counted=False) for report in reports)  # a probe did not act
        else:
            is_wanted = bool(named[runner]) or (launch.may_start(runner.PROGRAMS) and not script_has_reported)
        if is_wanted and (report := runner.read_text(launch, text)):
            found[runner] = [Report(is_counted=False, finished=report.finished) if CUT in text else report]
    return found


def _sum(summaries: list[Summary]) -> Summary | None:
    if not summaries:
        return None
    failures = sorted({name for summary in summaries for name in summary.failures})
    passed, failed = sum(each.passed for each in summaries), sum(each.failed for each in summaries)
    return Summary(passed, failed, tuple(failures))


def _names_a_runner(launch: Launch) -> bool:
    return any(runner and runner.kind == TEST for runner in map(runner_of, launch.steps))
