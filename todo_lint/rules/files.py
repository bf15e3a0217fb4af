"""H: what stops a file, or its history, from being read at all."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from todo_lint.repo.change import Change
from todo_lint.rules.rule import ERROR, Example, Finding, Rule

_LOG = "# Changelog\n\n## [Unreleased]\n\n### Added\n\n"
_OURS, _THEIRS = "- Export invoices.\n", "- Import invoices.\n"

H1 = Rule(
    "H1",
    ERROR,
    "The history to compare with is missing",
    "Most rules judge a change, and a shallow clone or an unfetched base branch leaves them nothing to "
    "compare. Passing would look like approval, so this is an error. Fetch the history, name a commit with "
    "`--base`, or choose `--no-history`. The rules that need no history still run.",
    bad=Example(
        {".todo-lint.toml": 'base = "stable"\n', "CHANGELOG.md": _LOG + _OURS}, {"CHANGELOG.md": _LOG}
    ),
    good=Example(
        {".todo-lint.toml": 'base = "main"\n', "CHANGELOG.md": _LOG + _OURS}, {"CHANGELOG.md": _LOG}
    ),
)
H2 = Rule(
    "H2",
    ERROR,
    "A file cannot be read",
    "The files are UTF-8 text of at most 50 MB, with at most 100,000 characters on a line. Anything else "
    "is refused whole, because a guess at its meaning could pass a bad change.",
    bad=Example({"CHANGELOG.md": _LOG + "- Export\0invoices.\n"}),
    good=Example({"CHANGELOG.md": _LOG + _OURS}),
)
H3 = Rule(
    "H3",
    ERROR,
    "A file holds conflict markers",
    "A half-resolved merge holds both sides at once, so any other finding in that file would be noise. "
    "Markers quoted in a code fence and heading underlines do not count.",
    bad=Example({"CHANGELOG.md": f"{_LOG}{'<' * 7} HEAD\n{_OURS}{'=' * 7}\n{_THEIRS}{'>' * 7} work\n"}),
    good=Example({"CHANGELOG.md": _LOG + _OURS + _THEIRS}),
)


def check_files(change: Change, paths: Iterable[str]) -> Iterator[Finding]:
    """Report each of the files that is damaged."""
    for path in paths:
        if damage := change.after.damage(path):
            yield (H3 if damage.code == "H3" else H2).at(path, damage.line, damage.message, damage.hint)


def check_history(change: Change, paths: list[str]) -> Iterator[Finding]:
    """Report missing history.

    The changelog's rules need history even with no file there, since it could show one deleted.
    """
    if change.gap:
        present = [path for path in paths if change.after.exists(path)]
        if present or change.settings.changelog in paths:
            yield H1.at([*present, change.settings.changelog][0], 1, change.gap.message, change.gap.hint)
