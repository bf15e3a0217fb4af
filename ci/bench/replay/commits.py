"""Choosing the commits to replay, and reading the task that each one stands for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from bench.replay.copy import Copy

_CODE = (".py", ".js", ".cjs", ".mjs", ".jsx", ".ts", ".tsx", ".go", ".rs", ".rb", ".java", ".kt", ".cs")
_TEST_FILE = re.compile(r"(^|/)test_[^/]*\.py$|[._](test|spec)\.\w+$|(^|/)(test|__tests__)/[^/]*\.[cm]?js$")
_TEST_SUPPORT = re.compile(r"(^|/)(tests?|__tests__|spec|conftest\.py)(/|$)")
_CONVENTIONAL = re.compile(
    r"(feat|fix|build|chore|ci|docs|perf|refactor|revert|style|test|types)(\(.*?\))?!?:"
)
_HOUSEKEEPING = re.compile(
    r"\b(refactor|clean|simplif|renam|reformat|format code|lint|flake8|typo|bump|release|upgrade|pre-commit"
    r"|drop|deprecat|revert|speed|perf|optimi[sz]|typing|type hint|type annotation|docs?\b|docstring)",
    re.IGNORECASE,
)
_FIX = re.compile(r"\b(fix|bug|correct|prevent|avoid)", re.IGNORECASE)


@dataclass(frozen=True)
class Commit:
    id: str
    subject: str
    tests: tuple[str, ...]  # the test files that it adds or edits
    sources: tuple[str, ...]  # the other code that it changes

    @property
    def type(self) -> str:
        """The type that the subject gives. One that gives no hint is a feature, as for `todo-flow add`."""
        if conventional := _CONVENTIONAL.match(self.subject):
            return conventional[1] if conventional[1] in ("feat", "fix") else "task"
        if _HOUSEKEEPING.search(self.subject):
            return "task"
        return "fix" if _FIX.search(self.subject) else "feat"


def is_test_file(path: str) -> bool:
    return path.endswith(_CODE) and bool(_TEST_FILE.search(path))


def is_source(path: str) -> bool:
    return path.endswith(_CODE) and not is_test_file(path) and not _TEST_SUPPORT.search(path)


def recent(copy: Copy, newest: str) -> Iterator[Commit]:
    """Yield, newest first, the main line's commits that change both source and a test file."""
    for commit in copy.git("rev-list", "--first-parent", "--min-parents=1", newest).split():
        changed = copy.changed(f"{commit}^", commit)
        tests = tuple(filter(is_test_file, copy.changed(f"{commit}^", commit, "--diff-filter=AM")))
        sources = tuple(filter(is_source, changed))
        if tests and sources:
            yield Commit(commit, _subject(copy, commit), tests, sources)


def _subject(copy: Copy, commit: str) -> str:
    """Read the subject, or for a merged pull request its title."""
    lines = [line for line in copy.git("log", "-1", "--format=%B", commit).splitlines() if line.strip()]
    if len(lines) > 1 and lines[0].startswith("Merge pull request"):
        return lines[1]
    return lines[0] if lines else commit
