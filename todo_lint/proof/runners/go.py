"""Go's test runner."""

import json
import subprocess
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from typing import Any

from todo_lint.formats.text import Pattern
from todo_lint.proof.results import Outcome
from todo_lint.proof.runners import shim
from todo_lint.proof.runners.launch import Launch
from todo_lint.proof.runners.report import Report, Runner, totals, worst
from todo_lint.proof.runners.text import find, find_groups

_OUTCOMES = {"pass": Outcome.PASSED, "fail": Outcome.FAILED, "skip": Outcome.SKIPPED}
_PACKAGE_ENDS = r"^(ok  |FAIL|\?   |)\t(\S+)(\t[\d(].*|\s\[.+\]|\t\tcoverage: .*)$"
_NOT_BUILT = Pattern(r"\[(?:build|setup) failed\]")


class _AsText:
    """Turns the events back into what Go prints without -json. An empty chunk marks their end."""

    def __init__(self, is_verbose: bool) -> None:
        self.is_verbose = is_verbose
        self.rest = b""
        self.held: dict[tuple[str, str], list[str]] = defaultdict(list)  # by package and running test

    def __call__(self, chunk: bytes) -> bytes:
        if not chunk and self.rest:
            chunk = b"\n"  # the last line had no end
        *lines, self.rest = (self.rest + chunk).split(b"\n")
        return "".join(self._show(line.decode(errors="replace")) for line in lines).encode(errors="replace")

    def _show(self, line: str) -> str:
        event = _event(line)
        if event is None:
            return f"{line}\n"
        output: str = event.get("Output", "")
        package, test = event.get("Package", ""), event.get("Test", "")
        if self.is_verbose:
            return output
        if not test:
            unended = [key for key in self.held if key[0] == package]  # after a crash
            return "".join(text for key in unended for text in self.held.pop(key)) + output.removeprefix(
                "PASS\n"
            )
        if event["Action"] in _OUTCOMES:
            held = self.held.pop((package, test), [])
            return "".join(held) if event["Action"] == "fail" else ""
        if not output.startswith("=== "):
            self.held[package, test].append(output)
        return ""


class Go(Runner):
    """`go test`: read from the events of -json, or from the lines of -v where there is no shim."""

    PROGRAMS = ("go test", "gotestsum")

    def prepare(self, launch: Launch) -> None:
        if not launch.may_start(self.PROGRAMS):
            return
        by_path = [step.call.typed for step in launch.steps_with(("go test",)) if step.call.typed != "go"]
        is_shimmed = shim.install(launch, "go", self.name)
        if by_path or (not is_shimmed and launch.has_program("go")):
            _ask_for_verbose_text(launch, by_path[0] if by_path else "go")

    def intercept(self, args: list[str], stem: str) -> shim.Plan | None:
        subcommand = 2 if args[:1] == ["-C"] else 0
        given = {
            arg.partition("=")[0].lstrip("-").removeprefix("test.") for arg in args if arg.startswith("-")
        }
        if args[subcommand : subcommand + 1] != ["test"] or given & {"c", "n", "list", "h", "help"}:
            return None
        index = 3 if args[1:2] == ["-C"] else subcommand + 1  # -C must stay the first flag
        changed = shim.with_options(args, index, ["-json", "-failfast=false"], ["-failfast", "--failfast"])
        return shim.Plan(changed) if "json" in given else shim.Plan(changed, _AsText(is_verbose="v" in given))

    def read_reports(self, launch: Launch, text: str) -> list[Report]:
        reports = []
        for transcript in shim.transcripts(launch, self.name):
            report = _read_events(launch, transcript.output + transcript.errors) or Report()
            report.finished &= transcript.status is not None
            reports.append(report)
        return reports

    def read_text(self, launch: Launch, text: str) -> Report | None:
        if '"Action":' in text and (from_events := _read_events(launch, text)):
            return from_events
        lines = find_groups(rf"{_PACKAGE_ENDS}|--- (PASS|FAIL|SKIP): (\S+) \(\d", text)
        if not any(package for _, package, *_ in lines):
            return None
        report, is_terse = Report(), False
        outcomes: dict[str, Outcome] = {}
        for verdict, package, note, result, test in lines:
            if result:
                outcomes[test] = worst(outcomes.get(test), _OUTCOMES[result.lower()])
                continue
            _add(launch, report, package, outcomes, {})
            if _NOT_BUILT.search(note):
                report.unloaded.add(package)
            is_terse |= verdict == "ok  " and not outcomes and "[no tests to run]" not in note
            outcomes = {}
        report.finished = not any(verdict == "FAIL" for verdict, *_ in lines)
        if "=== RUN" in text or not (is_terse or report.tests):
            return report
        # Without -v, Go names only the tests that fail.
        failures = [name for name, outcome in report.tests.items() if outcome is Outcome.FAILED]
        if failures:
            return replace(totals(0, len(failures), failures, report.unloaded), origins=report.origins)
        return Report(unloaded=report.unloaded, is_counted=False, finished=report.finished)


def _ask_for_verbose_text(launch: Launch, go: str) -> None:
    """Add -v to GOFLAGS. Go is asked for them first, as the variable hides what `go env -w` stored."""
    with suppress(OSError, subprocess.SubprocessError):
        flags = subprocess.check_output(
            [go, "env", "GOFLAGS"],
            cwd=launch.folder,
            env=launch.environment,
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=30,
        )
        launch.environment["GOFLAGS"] = f"{flags.decode().strip()} -test.v=true".strip()


def _event(line: str) -> dict[str, Any] | None:
    with suppress(ValueError):
        if line.startswith("{") and "Action" in (event := json.loads(line)):
            return dict(event)
    return None


def _read_events(launch: Launch, output: str) -> Report | None:
    events = [event for line in output.split("\n") if (event := _event(line))]
    packages: dict[str, dict[str, Outcome]] = defaultdict(dict)
    printed: dict[str, dict[str, str]] = defaultdict(lambda: defaultdict(str))  # by package and test
    running, failed, complete = set(), set(), set()
    for event in events:
        package, test, action = event.get("Package", ""), event.get("Test", ""), event["Action"]
        if test and action in _OUTCOMES:
            earlier = packages[package].get(test)  # -count repeats a test
            packages[package][test] = worst(earlier, _OUTCOMES[action])
            running.discard((package, test))
        elif action == "run" and not test.startswith("Benchmark"):
            running.add((package, test))
        elif action == "fail":
            failed.add(package)
        elif not test and event.get("Output") == "FAIL\n":  # which a test binary that crashed never prints
            complete.add(package)
        elif test and not event.get("Output", "").startswith("=== "):
            printed[package][test] += event.get("Output", "")
    for package, test in running:  # it crashed, or Go before 1.20 lost its end in what it printed
        packages[package][test] = Outcome.FAILED if package in failed else Outcome.PASSED
    unloaded = set(find(r"FAIL(?:\t|\\t)(\S+) \[(?:build|setup) failed\]", output))
    if not events and not unloaded:
        return None
    report = Report(unloaded=unloaded, finished=failed <= complete | unloaded)
    report.messages = dict.fromkeys(unloaded, "\n".join(sorted(find(r"\.go:\d+:\d+: (.+)", output))))
    for package, outcomes in packages.items():
        _add(launch, report, package, outcomes, printed[package])
    return report


def _add(
    launch: Launch, report: Report, package: str, outcomes: dict[str, Outcome], printed: dict[str, str]
) -> None:
    """Record a package's tests. One whose subtests were all skipped counts as skipped."""
    parents = {test.partition("/")[0] for test in outcomes if "/" in test}
    busy = {
        test.partition("/")[0] for test in outcomes if "/" in test and outcomes[test] is not Outcome.SKIPPED
    }
    for test, outcome in outcomes.items():
        is_idle = outcome is Outcome.PASSED and test in parents and test not in busy
        name, function = f"{package}.{launch.portable(test)}", f"{package}.{test.partition('/')[0]}"
        report.add(name, Outcome.SKIPPED if is_idle else outcome, package, function, printed.get(test))
