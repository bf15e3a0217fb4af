"""Whether a command ran to its end, so that no failure can hide behind another.

A failure ends `a && b`, make and most scripts. So after one the command is written out, through its package
scripts, make's recipes, shell scripts and tox's environments, to see whether anything was left to do.
"""

import json
import re
import shlex
import subprocess
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from todo_lint.formats.command.calls import SHELLS, Segment, flatten, take_apart
from todo_lint.formats.command.runners import RUNNERS, TEST, runner_of, runs_tests
from todo_lint.formats.command.shell import ShellError
from todo_lint.formats.text import Pattern
from todo_lint.proof.results import Outcome
from todo_lint.proof.runners.launch import Launch, is_minor, package_script, starts, steps_of
from todo_lint.proof.runners.report import Report, Runner
from todo_lint.proof.runners.text import find
from todo_lint.repo.git import native

_PATIENCE = 30  # seconds for make to say what it would do
_LARGEST_SCRIPT = 1 << 16  # bytes
_SHEBANG = Pattern(r"#!.*\b(?:ba|da|k|z)?sh\b")
_IDLE_MAKE = ": make"  # a dry run does start $(MAKE), so that is made to do nothing


def has_finished(
    launch: Launch, status: int | None, text: str, by_runner: Mapping[Runner, list[Report]]
) -> bool:
    """After a failure, the last step must be a runner, and each that runs tests must have its report."""
    reports = [report for reports in by_runner.values() for report in reports]
    if status is None or not all(report.finished for report in reports):
        return False
    if status == 0:
        return True
    if not any(map(_has_failure, reports)):
        return False
    try:
        steps = steps_of(_straight(launch.command), launch.folder, _Scripts(launch, text).line_of)
    except _Unknown:
        return False
    reported = []
    for runner, its_reports in by_runner.items():
        its_steps = [step for step in steps if starts(step, runner.PROGRAMS)]
        if len(its_steps) == len(its_reports):
            reported += [step for step in its_steps if runner.ends_with_the_tests(step.call)]
    owed = steps[-1:] + [step for step in steps if runs_tests(step.call, runner_of(step))]
    return bool(owed) and all(step in reported for step in owed)


def _has_failure(report: Report) -> bool:
    unnamed = report.summary.failed if report.summary else 0
    return bool(unnamed or report.unloaded or Outcome.FAILED in report.tests.values())


class _Unknown(Exception):
    """It cannot be told what a command left undone, or which of its steps failed."""


def _straight(line: str) -> str:
    """Return a command line, if it runs each step once and keeps no step's failure for later."""
    try:
        segments = flatten(take_apart(line))
    except ShellError:
        raise _Unknown from None
    if "$?" in line or any(map(_is_crooked, segments)):
        raise _Unknown
    return line


def _is_crooked(segment: Segment) -> bool:
    if segment.step.opener in ("for", "while", "until"):
        return not all(map(is_minor, flatten(segment.body)))
    if segment.previous and segment.joined_by == "||" and segment.call.program not in ("exit", "true", ":"):
        return _may_fail_unseen(segment.previous)
    return (segment.step.is_condition or segment.step.then == "&") and _may_fail_unseen(segment)


def _may_fail_unseen(segment: Segment) -> bool:
    return not all(is_minor(each) or _is_runner(each) for each in flatten([segment]))


def _is_runner(segment: Segment) -> bool:
    runner = runner_of(segment)
    return runner is not None and runner.kind == TEST


@dataclass(frozen=True)
class _Scripts:
    """What the steps of a command that has failed stand for."""

    launch: Launch
    text: str  # its plain output

    def line_of(self, step: Segment, folder: Path) -> str:
        """The command line behind a step; empty if the step is to stay as it is."""
        if step.call.program == "make":
            line = "\n".join(self._recipes(step, folder))
        elif step.call.program == "tox":
            line = "\n".join(self._tox_commands(folder))
        else:
            line = package_script(step, folder) or shell_script(step, folder)
        return _straight(line)

    def _recipes(self, step: Segment, folder: Path) -> Iterator[str]:
        # Under -j and -k several targets can fail, and each make then complains more than once.
        complaints = Counter(find(r"^(\S*make(?:\[\d+\])?): \*\*\*", self.text))
        if set(complaints.values()) == {1}:
            yield from make_recipes(step, folder, self.launch.environment)

    def _tox_commands(self, folder: Path) -> Iterator[str]:
        """Yield what the probe saw tox run, with the failures last. Nothing if any command was left out."""
        environments = [json.loads(path.read_bytes()) for path in self.launch.found("tox-*.json")]
        passed, failed = (
            [line for each in environments for line in each[key]] for key in ("passed", "failed")
        )
        # An environment may fail before its commands, or be skipped after another's failure.
        verdicts = Counter(find(r"^  \S+: (FAIL|SKIP)\b", self.text))
        is_seen = verdicts["FAIL"] == sum(bool(each["failed"]) for each in environments)
        is_seen &= verdicts["SKIP"] <= self.text.count("could not find python interpreter")
        is_whole = is_seen and not any(each["left_out"] for each in environments)
        if is_whole and not any(_may_fail_unseen(take_apart(line)[0]) for line in failed[:-1]):
            yield from (_in(folder, line) for line in passed + failed)


def make_recipes(step: Segment, folder: Path, environment: Mapping[str, str]) -> Iterator[str]:
    """Ask make what it would run."""
    if len(step.calls) > 1 or "$" in "".join(step.step.words):
        return
    options = ["--dry-run", "--print-directory", f"MAKE={_IDLE_MAKE}"]
    try:
        output = subprocess.check_output(
            ["env", *map(native, step.step.words), *options],
            cwd=folder,
            env={**environment, "LANGUAGE": "en"},
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=_PATIENCE,
        )
    except (OSError, subprocess.SubprocessError):
        return
    for line in re.split(r"(?<!\\)\n", output.decode(errors="replace")):
        if entered := re.fullmatch(r"\S+: Entering directory [`'](.*)'", line):
            folder = Path(entered[1])
        elif not re.match(r"\S*make(\[\d+\])?: ", line):
            yield _in(folder, line.replace(_IDLE_MAKE, "make"))


def _in(folder: Path, line: str) -> str:
    return f"cd {shlex.quote(str(folder))}\n{line}"


def shell_script(step: Segment, folder: Path) -> str:
    """The text of the project's own shell script that a step runs; empty for any other step."""
    path = folder / native(step.call.typed)
    if "/" not in step.call.typed or step.call.program in RUNNERS or is_minor(step):
        return ""
    try:
        with path.open("rb") as file:
            text = file.read(_LARGEST_SCRIPT).decode(errors="replace")
            is_whole = not file.read(1)
    except OSError:
        return ""
    is_shell = _SHEBANG.match(text) or any(call.program in SHELLS for call in step.calls)
    return re.sub(r"(?m)^\s*exec ", "", text) if is_shell and is_whole else ""
