"""The steps of a command line, with the scripts of package.json that it names written out."""

from __future__ import annotations

import json
from pathlib import Path

from todo_lint.formats.command.calls import Segment, flatten, take_apart
from todo_lint.formats.command.runners import HELPER, LOOK, runner_of
from todo_lint.formats.command.shell import ShellError

_DEEPEST_SCRIPT = 8
# With these a package manager runs another package's script, or those of several.
_ELSEWHERE = "--prefix -C --dir --cwd -w --workspace --workspaces -ws -r --recursive -F --filter workspace"


def steps_of(command: str, folder: Path, depth: int = 0) -> list[Segment]:
    """Every program that the command starts, in order, less those that only prepare or look."""
    try:
        segments = flatten(take_apart(command))
    except ShellError:
        return []
    steps = []
    for segment in segments:
        if segment.call.program == "cd":
            folder = folder.joinpath(*segment.call.operands())
        elif depth < _DEEPEST_SCRIPT and (script := _script(segment, folder)):
            steps += steps_of(script, folder, depth + 1) or [segment]
        elif not _is_minor(segment):
            steps.append(segment)
    return steps


def _is_minor(segment: Segment) -> bool:
    runner = runner_of(segment)
    if runner is None:
        return False
    return runner.kind == HELPER or (runner.kind == LOOK and segment.joined_by == "|")


def _script(segment: Segment, folder: Path) -> str:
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
