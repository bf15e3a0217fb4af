"""`bun test`: read from its JUnit XML."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from todo_lint.formats.command.calls import Call
from todo_lint.proof.results import Outcome
from todo_lint.proof.runners import junit, shim
from todo_lint.proof.runners.launch import Launch
from todo_lint.proof.runners.output import find, find_groups, total
from todo_lint.proof.runners.report import Report, totals

PROGRAMS = ("bun test",)

_FAILING = re.compile(rb"\b(?:test|it)(?:\.\w+)*\.failing\b")


def prepare(launch: Launch) -> None:
    if launch.may_start(PROGRAMS):
        shim.install(launch, "bun", "bun")


def intercept(args: list[str], stem: str) -> shim.Plan | None:
    call = Call("bun", args)
    if "bun test" not in call.names or call.option("-h --help"):
        return None
    options = (
        [] if call.option("--reporter-outfile") else ["--reporter=junit", f"--reporter-outfile={stem}.xml"]
    )
    return shim.Plan(shim.with_options(args, call.operand_indexes()[0] + 1, options, ["--bail"]))


def read_reports(launch: Launch, text: str) -> list[Report]:
    return [_read(launch, transcript) for transcript in shim.transcripts(launch, "bun")]


def _read(launch: Launch, transcript: shim.Transcript) -> Report:
    text, folder = transcript.text, Path(transcript.folder)
    root = junit.parse(Path(f"{transcript.stem}.xml"))
    if root is None:
        return read_text(launch, text) or Report(is_counted=False)
    report = Report(finished=transcript.status is not None and not find(r"^Bailed out after", text))
    for suite in root.findall("testsuite"):
        file = launch.relative(folder / suite.get("name", ""))
        expected_to_fail = _failing_lines(launch.folder / file)
        for title, case in _cases(suite, file):
            if case.get("name") != "(unhandled error)":
                outcome = junit.outcome_of(case)
                if outcome is Outcome.PASSED and case.get("line") in expected_to_fail:
                    outcome = Outcome.SKIPPED
                report.add(launch.portable(title), outcome, file, message=junit.message_of(case))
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


def read_text(launch: Launch, text: str) -> Report | None:
    if not find(r"^bun test v\d", text):
        return None
    if not find(r"^Ran \d+ tests? across", text):
        has_none = find(r"^(?:No tests found!|The following filters did not match|error: 0 test files)", text)
        return Report(is_counted=bool(has_none), finished=bool(has_none))
    failures = find(r"^\(fail\) (.+?)(?: \[[\d.]+m?s\])?$", text)
    failed = total("^ *# fail$", [text]) - total("^ *# errors?$", [text])
    return totals(total("^ *# pass$", [text]), max(failed, 0), failures, _errors_outside_tests(text))
