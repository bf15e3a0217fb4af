"""A command about to run: its steps, how each runner adjusts it, and where the reports go."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from todo_lint.formats.command.calls import Segment, flatten, take_apart
from todo_lint.formats.command.runners import HELPER, LOOK, SCRIPT, TEST, runner_of
from todo_lint.formats.command.shell import ShellError
from todo_lint.repo.git import native

PROBES = Path(__file__).parent / "probes"  # the files that runners load, in their own languages
STARTUP = PROBES / "startup"  # holds the `sitecustomize` that keeps a worktree's imports in it
# Tells a probe where to report. The first one to act takes it away, so a run inside a test reports nothing.
REPORTS_VARIABLE = "TODO_LINT_REPORTS"
_DEEPEST_SCRIPT = 8
# With these a package manager runs another package's script, or those of several.
_ELSEWHERE = "--prefix -C --dir --cwd -w --workspace --workspaces -ws -r --recursive -F --filter workspace"


@dataclass
class Launch:
    command: str
    folder: Path
    environment: dict[str, str]
    reports: Path  # an empty folder, for this run alone
    log: Path
    line: str = field(init=False)  # what the shell is given: the command, perhaps with a flag added
    chores: list[Callable[[], object]] = field(default_factory=list)  # done again and again while it runs
    known: dict[Path, tuple[int, int]] = field(default_factory=dict)  # reports in the project: time and size

    def __post_init__(self) -> None:
        self.line = self.command
        self.environment[REPORTS_VARIABLE] = str(self.reports)

    @cached_property
    def steps(self) -> list[Segment]:
        return steps_of(self.command, self.folder, package_script)

    @cached_property
    def upper_files(self) -> set[str]:
        """The names of what the folder holds, three levels deep."""
        return {path.name for pattern in ("*", "*/*", "*/*/*") for path in self.folder.glob(pattern)}

    def steps_with(self, programs: tuple[str, ...]) -> list[Segment]:
        """The steps that run one of these programs, such as "pytest" or "go test"."""
        return [step for step in self.steps if starts(step, programs)]

    def may_start(self, programs: tuple[str, ...]) -> bool:
        """Whether the command names one of these programs, or a script that could start anything."""
        return not self.steps or bool(self.steps_with(programs)) or any(map(_is_script, self.steps))

    def has_program(self, name: str) -> bool:
        return bool(shutil.which(name, path=self.environment.get("PATH")))

    def extend(self, variable: str, words: str) -> None:
        """Add options to a variable, after the user's own."""
        self.environment[variable] = f"{self.environment.get(variable, '')} {words}".strip()

    def put_first(self, variable: str, folder: Path) -> None:
        """Put a folder at the front of a search path."""
        entries = [str(folder), self.environment.get(variable)]
        self.environment[variable] = os.pathsep.join(filter(None, entries))

    def add_options(self, step: Segment, options: list[str], subcommand: str = "") -> None:
        """Put options after a step's program and subcommand, if those words mean nothing else in the line."""
        words = f"{step.call.typed} {subcommand}".strip()
        pattern = re.compile(rf"(?:^|(?<=[\s;&|(])){re.escape(words)}(?=\s|$)")
        calls = [each for each in self.steps if each.call.typed == step.call.typed]
        added = subprocess.list2cmdline(options) if sys.platform == "win32" else shlex.join(options)
        if len(pattern.findall(self.line)) <= len(calls) and added not in self.line:
            self.line = pattern.sub(lambda found: f"{found[0]} {added}", self.line)

    def found(self, pattern: str) -> list[Path]:
        """The reports of this run whose names match."""
        return sorted(self.reports.glob(pattern))

    def relative(self, path: str | Path) -> str:
        """A path as it reads in every checkout: from the folder of the run, with forward slashes."""
        if not path:
            return ""
        whole = Path(os.path.normpath(self.folder / path))
        for spelling in (whole, Path(os.path.realpath(whole))):
            if spelling.is_relative_to(self.folder):
                return spelling.relative_to(self.folder).as_posix()
        return whole.as_posix()

    def portable(self, name: str) -> str:
        """A test's name without the checkout's path, which a parameter may hold."""
        return name.replace(f"{self.folder}{os.sep}", "").replace(str(self.folder), ".")


def starts(step: Segment, programs: tuple[str, ...]) -> bool:
    if step.call.is_interpreter and "--test" in step.call.args:
        return f"{step.call.program} --test" in programs
    return any(name in programs for name in step.call.names)


def _is_script(step: Segment) -> bool:
    """Whether a step may start any runner. So may the subcommands that others add to cargo."""
    runner = runner_of(step)
    if runner is None or runner.kind == SCRIPT:
        return True
    return step.call.program == "cargo" and runner.kind != TEST


def steps_of(
    command: str, folder: Path, line_of: Callable[[Segment, Path], str], depth: int = 0
) -> list[Segment]:
    """Every program that the command starts, in order, less those that only prepare or look.

    A step is written out where `line_of` knows the command line that it stands for.
    """
    try:
        segments = flatten(take_apart(command))
    except ShellError:
        return []
    steps = []
    for segment in segments:
        if segment.call.program == "cd":
            folder = folder.joinpath(*map(native, segment.call.operands()))
        elif depth < _DEEPEST_SCRIPT and (script := line_of(segment, folder)):
            steps += steps_of(script, folder, line_of, depth + 1) or [segment]
        elif not is_minor(segment):
            steps.append(segment)
    return steps


def is_minor(segment: Segment) -> bool:
    runner = runner_of(segment)
    if runner is None:
        return False
    return runner.kind == HELPER or (runner.kind == LOOK and segment.joined_by == "|")


def package_script(segment: Segment, folder: Path) -> str:
    """The command line that a step such as `npm test` stands for; empty for any other step."""
    call = segment.call
    if call.program not in ("npm", "pnpm", "yarn", "bun") or "bun test" in call.names:
        return ""
    names = [name for name in call.operands() if name not in ("run", "run-script")]
    if not names or call.option(_ELSEWHERE):
        return ""
    name = "test" if names[0] == "t" else names[0]
    try:
        scripts = json.loads((folder / "package.json").read_bytes())["scripts"]
        if name not in scripts and name in ("jest", "vitest", "mocha"):  # as in `yarn jest`
            return name
        lines = [scripts.get(f"pre{name}"), scripts[name], scripts.get(f"post{name}")]
        return " && ".join(filter(None, lines))
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return ""
