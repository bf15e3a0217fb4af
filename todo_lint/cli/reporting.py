"""Findings as text, JSON or GitHub annotations, and a failure as a message and a hint. Never a traceback."""

from __future__ import annotations

import sys
from collections.abc import Sequence

from todo_lint.cli.terminal import wants_colour, write
from todo_lint.formats.text import Misread
from todo_lint.repo.errors import Gap, UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.rules.rule import Finding

_COLOURS = {"error": "1;31", "warning": "1;33", "place": "1", "hint": "36"}


def show(findings: Sequence[Finding], form: str) -> None:
    """Print the findings in the form that `--format` names."""
    if form == "json":
        import json

        write(json.dumps({"findings": [as_data(finding) for finding in findings]}, indent=2) + "\n")
    elif form == "github":
        write("".join(as_annotation(finding) + "\n" for finding in findings))
    else:
        colour = wants_colour()
        write("".join(as_text(finding, colour) + "\n" for finding in findings))


def as_data(finding: Finding) -> dict[str, object]:
    keys = ("rule", "severity", "path", "line", "column", "message", "hint")
    return {key: getattr(finding, key) for key in keys} | {"fixable": finding.fix is not None}


def as_text(finding: Finding, colour: bool = False) -> str:
    def paint(text: str, role: str) -> str:
        return f"\x1b[{_COLOURS[role]}m{text}\x1b[0m" if colour else text

    place = paint(_one_line(f"{finding.path}:{finding.line}:{finding.column}:"), "place")
    verdict = paint(f"{finding.severity} {finding.rule}", finding.severity)
    message, hint = _one_line(finding.message), _one_line(finding.hint)
    return f"{place} {verdict} {message}\n  {paint('hint:', 'hint')} {hint}"


def as_annotation(finding: Finding) -> str:
    path = _escape(finding.path).replace(":", "%3A").replace(",", "%2C")
    where = f"file={path},line={finding.line},col={finding.column},title={finding.rule}"
    return f"::{finding.severity} {where}::" + _escape(f"{finding.message}\nhint: {finding.hint}")


def _escape(text: str) -> str:
    return harmless(text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A"))


def _one_line(text: str) -> str:
    """Escape line ends too. A message quotes the user's text, which must not start a line of its own."""
    return harmless(text).replace("\n", "\\x0a")


# Failures, for both executables

_CONTROLS = {code: f"\\x{code:02x}" for code in (*range(32), *range(127, 160)) if chr(code) not in "\n\t"}


def explain_failure(error: Exception) -> tuple[str, str]:
    """Turn any exception into a message and a hint."""
    if isinstance(error, UsageError | Misread):
        return error.message, error.hint
    if isinstance(error, FileNotFoundError) and not error.filename:  # as from `os.getcwd`
        return (
            "the current folder is gone, as a worktree is once it lands",
            "`cd` to the project, then repeat",
        )
    if isinstance(error, OSError):
        return str(error), "check the path, its permissions and the free space; then repeat the command"
    import traceback

    place = traceback.extract_tb(error.__traceback__)[-1]
    message = f"internal error in {place.name} ({place.filename}:{place.lineno}): {error!r}"
    return message, "please report this, with the files that set it off"


def complain(error: Exception) -> None:
    """Print a failure as `todo-lint` reports it."""
    message, hint = explain_failure(error)
    print(harmless(f"todo-lint: {message}\n  hint: {hint}"), file=sys.stderr)


def show_caveat(caveat: Gap) -> None:
    """Say what a run could not take in, so that its passing is not taken for more than it is."""
    print(harmless(f"todo-lint: note: {caveat.message}\n  hint: {caveat.hint}"), file=sys.stderr)


def harmless(text: str) -> str:
    """Escape control characters, so that text from files and comments cannot steer a terminal."""
    return text.translate(_CONTROLS)
