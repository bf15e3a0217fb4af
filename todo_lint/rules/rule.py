"""A rule's one definition, and the findings it makes.

A family is a module with `Rule` constants and a `check(change)` that yields findings. `explain`, the
rule reference and the tests of the examples all come from those constants.
"""

from __future__ import annotations

from collections.abc import Mapping

from todo_lint.formats.text import Edit

ERROR, WARNING = "error", "warning"


class Example:
    """Files that break a rule, or keep it. `before` is committed on main, and `files` on `branch`."""

    def __init__(
        self,
        files: Mapping[str, str | None],
        before: Mapping[str, str] | None = None,
        *,
        branch: str = "work",
        message: str | None = None,
        merged: Mapping[str, str] | None = None,
    ) -> None:
        self.files, self.before, self.branch = files, before, branch
        self.message = message  # the commit message, for the M rules
        self.merged = merged  # the other side's files, where the change is a merge


class Finding:
    """One place where a rule is broken, with what to do about it."""

    def __init__(
        self, rule: str, severity: str, path: str, line: int, column: int, message: str, hint: str
    ) -> None:
        self.rule, self.severity, self.message, self.hint = rule, severity, message, hint
        self.path, self.line, self.column = path, line, column
        # An edit of the file at `path`. It finds its place by content, because other fixes may run
        # first, and findings that share one edit have it applied once.
        self.fix: Edit | None = None
        # The lines it is about. A commit is shown a warning only if it touches one of them, or if
        # the span is None, which marks a finding about the change itself.
        self.span: tuple[int, int] | None = None


class Rule:
    """A rule's code, usual level and explanation, with an example that breaks it and one that keeps it."""

    def __init__(self, code: str, level: str, summary: str, why: str, *, bad: Example, good: Example) -> None:
        self.code, self.level, self.summary, self.why = code, level, summary, why
        self.bad, self.good = bad, good

    def at(
        self,
        path: str,
        line: int,
        message: str,
        hint: str,
        *,
        column: int = 1,
        severity: str | None = None,
        fix: Edit | None = None,
        span: tuple[int, int] | None = None,
    ) -> Finding:
        """Make a finding of this rule."""
        finding = Finding(self.code, severity or self.level, path, line, column, message, hint)
        finding.fix, finding.span = fix, span
        return finding
