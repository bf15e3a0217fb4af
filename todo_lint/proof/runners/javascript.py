"""JavaScript's test runners, and the probe that every Node.js of a run is given for them."""

import json
import re
import shlex
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from todo_lint.formats.command.calls import Call
from todo_lint.formats.text import Pattern
from todo_lint.proof.results import Outcome
from todo_lint.proof.runners import shim
from todo_lint.proof.runners.launch import PROBES, Launch
from todo_lint.proof.runners.report import (
    Report,
    Runner,
    message_of,
    outcome_of,
    parse_xml,
    read_events,
    totals,
)
from todo_lint.proof.runners.text import find, find_groups, total

_FAILING = Pattern(rb"\b(?:test|it)(?:\.\w+)*\.failing\b")
_PROBE = PROBES / "preload.cjs"


class Jest(Runner):
    """Jest: read by a results processor."""

    PROGRAMS = ("jest", "react-scripts test")

    def prepare(self, launch: Launch) -> None:
        _install_probe(launch, self.PROGRAMS)

    def read_reports(self, launch: Launch, text: str) -> list[Report]:
        return read_events(launch, self.name)

    def read_text(self, launch: Launch, text: str) -> Report | None:
        summaries = find(r"^Tests: +(.*\b\d+ total)$", text)
        if not summaries:
            return Report(finished=True) if find(r"^No tests found(?:, exiting| related)", text) else None
        failures, unloaded, path = [], set(), ""
        lines = r"^ ?(PASS|FAIL) +(\S.*?)(?: \(\d[^()\n]*\))?$|^  ● (.+)"
        for verdict, named, title in find_groups(lines, text):
            if verdict:
                path = named.removeprefix("./") if verdict == "FAIL" else ""
            elif path and title == "Test suite failed to run":
                unloaded.add(path)
            elif path and title != "Console":
                failures.append(f"{path} > {title.replace('›', '>')}")
        return totals(total("# passed", summaries), total("# failed", summaries), failures, unloaded)


class Vitest(Runner):
    """Vitest: read by a reporter."""

    PROGRAMS = ("vitest",)

    def prepare(self, launch: Launch) -> None:
        _install_probe(launch, self.PROGRAMS)

    def read_reports(self, launch: Launch, text: str) -> list[Report]:
        return read_events(launch, self.name)

    def read_text(self, launch: Launch, text: str) -> Report | None:
        summaries = find(r"^ +Tests  (no tests|\d+ .*\(\d+\))$", text)
        if not summaries:
            return Report(finished=True) if find(r"^No test files found, exiting", text) else None
        failures = find(r"^ FAIL  (.+ > .+)", text)
        unloaded = find(r"^ FAIL  ([^\[\n]+) \[ .+ \]$", text)
        return totals(total("# passed", summaries), total("# failed", summaries), failures, unloaded)


class Mocha(Runner):
    """Mocha: read by a global fixture, so that the project's reporter stays."""

    PROGRAMS = ("mocha", "_mocha")

    def prepare(self, launch: Launch) -> None:
        _install_probe(launch, self.PROGRAMS)

    def read_reports(self, launch: Launch, text: str) -> list[Report]:
        reports = read_events(launch, self.name)
        _, crashed, trace = text.partition("Exception during run:")
        if crashed:  # one file that fails to load keeps every test from running
            return [each if each.tests else Report(unloaded={_culprit(launch, trace)}) for each in reports]
        return reports

    def read_text(self, launch: Launch, text: str) -> Report | None:
        passing = find(r"^  \d+ passing \(\d+\w+\)$", text)
        if not passing:
            return None
        # After the summary each failure has its suites and its title on lines of their own, up to a colon.
        lists = "".join(
            part.partition(" passing (")[0] for part in re.split(r"(?m)^  \d+ failing$", text)[1:]
        )
        titles = find(r"^  \d+\) ((?:.*[^:\n]\n {5}){0,20}.*):$", lists)
        failures = [" > ".join(line.strip() for line in title.split("\n")) for title in titles]
        return totals(total("# passing", passing), total("^  # failing$", [text]), failures)


def _culprit(launch: Launch, trace: str) -> str:
    """The outermost of the project's files in a stack trace, which is the one that Mocha was loading."""
    paths = find(rf"{re.escape(str(launch.folder))}[^\s:'\")]+\.[cm]?[jt]sx?\b", trace)
    return next((launch.relative(path) for path in reversed(paths) if "node_modules" not in path), "mocha")


class Node(Runner):
    """The test runner of Node.js: read by a second reporter."""

    PROGRAMS = ("node --test", "tsx --test")

    def prepare(self, launch: Launch) -> None:
        _install_probe(launch, self.PROGRAMS)

    def read_reports(self, launch: Launch, text: str) -> list[Report]:
        return read_events(launch, self.name)

    def read_text(self, launch: Launch, text: str) -> Report | None:
        summaries = find(r"^[#ℹ] tests \d+\n(?:[#ℹ] \w+ \d+\n)+", text)
        if not summaries:
            return None
        # A file that holds no test is reported as one passing test.
        empty = find(
            r"^(?:ok \d+ - |✔ )(?:/\S+|[A-Z]:\\\S+|\S+[._-]test)\.[cm]?[jt]s(?: \([\d.]+ms\))?$", text
        )
        listed = find_groups(r"^test at (.+):\d+:\d+\n✖ (.+) \([\d.]+ms\)$", text)
        failures = [f"{path} > {_without_folder(title)}" for path, title in listed] or _tap_failures(text)
        passed = max(0, total(" pass #", summaries) - len(empty))
        return totals(passed, total(" (?:fail|cancelled) #", summaries), failures)


def _tap_failures(text: str) -> list[str]:
    """The failing tests with the titles of their suites. A suite that fails through them is left out."""
    failed: list[tuple[str, ...]] = []
    titles: list[str] = []
    for indent, kind, title in find_groups(r"^((?:    ){0,20})(# Subtest:|not ok \d+ -) (.+)", text):
        titles[len(indent) // 4 :] = [_without_folder(title)]
        if kind != "# Subtest:" and " # TODO" not in title:
            failed.append(tuple(titles))
    suites = {path[:-1] for path in failed}
    return [" > ".join(path) for path in failed if path not in suites]


def _without_folder(title: str) -> str:
    is_file = title.endswith(("js", "ts")) and (title.startswith("/") or title[1:3] == ":\\")
    return title.replace("\\", "/").rpartition("/")[2] if is_file else title


class Bun(Runner):
    """`bun test`: read from its JUnit XML."""

    PROGRAMS = ("bun test",)

    def prepare(self, launch: Launch) -> None:
        if launch.may_start(self.PROGRAMS):
            shim.install(launch, "bun", self.name)

    def intercept(self, args: list[str], stem: str) -> shim.Plan | None:
        call = Call("bun", args)
        if "bun test" not in call.names or call.option("-h --help"):
            return None
        options = (
            []
            if call.option("--reporter-outfile")
            else ["--reporter=junit", f"--reporter-outfile={stem}.xml"]
        )
        return shim.Plan(shim.with_options(args, call.operand_indexes()[0] + 1, options, ["--bail"]))

    def read_reports(self, launch: Launch, text: str) -> list[Report]:
        return [
            self._read_transcript(launch, transcript) for transcript in shim.transcripts(launch, self.name)
        ]

    def read_text(self, launch: Launch, text: str) -> Report | None:
        if not find(r"^bun test v\d", text):
            return None
        if not find(r"^Ran \d+ tests? across", text):
            has_none = find(
                r"^(?:No tests found!|The following filters did not match|error: 0 test files)", text
            )
            return Report(is_counted=bool(has_none), finished=bool(has_none))
        failures = find(r"^\(fail\) (.+?)(?: \[[\d.]+m?s\])?$", text)
        failed = total("^ *# fail$", [text]) - total("^ *# errors?$", [text])
        return totals(total("^ *# pass$", [text]), max(failed, 0), failures, _errors_outside_tests(text))

    def _read_transcript(self, launch: Launch, transcript: shim.Transcript) -> Report:
        text, folder = transcript.text, Path(transcript.folder)
        root = parse_xml(Path(f"{transcript.stem}.xml"))
        if root is None:
            return self.read_text(launch, text) or Report(is_counted=False)
        report = Report(finished=transcript.status is not None and not find(r"^Bailed out after", text))
        for suite in root.findall("testsuite"):
            file = launch.relative(folder / suite.get("name", ""))
            expected_to_fail = _failing_lines(launch.folder / file)
            for title, case in _cases(suite, file):
                if case.get("name") != "(unhandled error)":
                    outcome = outcome_of(case)
                    if outcome is Outcome.PASSED and case.get("line") in expected_to_fail:
                        outcome = Outcome.SKIPPED
                    report.add(launch.portable(title), outcome, file, message=message_of(case))
        loaded = {origin.file for origin in report.origins.values()}
        for written, message in _errors_outside_tests(text).items():
            file = launch.relative(folder / written)
            if file in loaded:
                report.add(f"{file} > (outside its tests)", Outcome.FAILED, file, message=message)
            else:
                report.unloaded.add(file)
                report.messages[file] = message
        return report


def _failing_lines(path: Path) -> set[str]:
    """The numbers of the lines that declare a `test.failing`, which the XML shows as a plain pass."""
    lines = path.read_bytes().split(b"\n") if path.is_file() else []
    return {str(number) for number, line in enumerate(lines, 1) if _FAILING.search(line)}


def _cases(suite: Element, title: str) -> Iterator[tuple[str, Element]]:
    for part in suite:
        if part.tag == "testcase":
            yield f"{title} > {part.get('name')}", part
        elif part.tag == "testsuite":
            yield from _cases(part, f"{title} > {part.get('name')}")


def _errors_outside_tests(text: str) -> dict[str, str]:
    """Each file's error outside its tests, which some versions leave out of the XML."""
    errors, file = {}, ""
    lines = r"^(?:::group::)?(\S.*\.[cm]?[jt]sx?):$|^(# Unhandled error between.*(?:\n.+)*)"
    for heading, error in find_groups(lines, text):
        file = heading or file
        if error:
            errors[file] = error
    return errors


def _install_probe(launch: Launch, programs: tuple[str, ...]) -> None:
    """Add the probe to NODE_OPTIONS, if the command may start one of these programs."""
    option = f"--require={json.dumps(str(_PROBE), ensure_ascii=False)}"
    if not launch.may_start(programs) or option in launch.environment.get("NODE_OPTIONS", ""):
        return
    launch.extend("NODE_OPTIONS", option)
    launch.environment["TODO_LINT_NODE_OPTION"] = option  # for the probe to take out again
    if any(word.startswith("NODE_OPTIONS=") for step in launch.steps for word in step.step.words):
        _wrap_node(launch)


def _wrap_node(launch: Launch) -> None:
    """Put a `node` on PATH that loads the probe, for a script that sets NODE_OPTIONS itself."""
    node = shutil.which("node", path=launch.environment.get("PATH"))
    if node and sys.platform != "win32":
        script = launch.reports / "bin" / "node"
        script.parent.mkdir()
        script.write_text(f'#!/bin/sh\nexec {shlex.join([node, f"--require={_PROBE}"])} "$@"\n', "utf-8")
        script.chmod(0o755)
        launch.put_first("PATH", script.parent)
