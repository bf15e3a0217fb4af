"""What a commit touches: its files, and in them its lines."""

from __future__ import annotations

from collections import Counter
from itertools import accumulate, pairwise

from todo_lint.formats import MATRIX
from todo_lint.repo.change import Change
from todo_lint.repo.settings import SOURCES, may_hold_settings
from todo_lint.repo.snapshot import README, Snapshot

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.rules.rule import Finding


def touches_backlog(change: Change) -> bool:
    """Whether a backlog file, a changelog or the requirements matrix, differs from a before."""
    after, home = change.after, change.settings.home
    paths = {*change.settings.files, *change.changelogs, home + MATRIX}
    if not change.befores:
        return any(map(after.exists, paths))
    return any(
        any(after.differs(before, path) for path in paths)
        or (after.differs(before, home + README) and _readme_matrix(after) != _readme_matrix(before))
        for before in change.befores
    )


def touches_settings(change: Change) -> bool:
    """Whether the settings or the README's test command may differ from every before. No TOML is parsed."""
    return bool(change.befores) and all(_settings_differ(change.after, before) for before in change.befores)


def _settings_differ(after: Snapshot, before: Snapshot) -> bool:
    sides = (after, before)
    for path in SOURCES:
        texts = (files.text(path) or "" for files in sides)
        if after.differs(before, path) and any(may_hold_settings(path, text.encode()) for text in texts):
            return True
    return after.differs(before, README) and _command_paragraphs(after) != _command_paragraphs(before)


def _command_paragraphs(files: Snapshot) -> list[str]:
    """The README's paragraphs that could hold the test command or hide it, found without its parser."""
    paragraphs = (files.text(README) or "").replace("\r\n", "\n").split("\n\n")
    signs = ("tests:", "tests**:", "<!--", "-->", "```", "~~~")
    return [paragraph for paragraph in paragraphs if any(sign in paragraph.lower() for sign in signs)]


def may_have_matrix(files: Snapshot) -> bool:
    """Whether there may be a requirements matrix.

    Its parser, which most projects never need, is not loaded.
    """
    home = files.settings.home
    return files.exists(home + MATRIX) or "rtm" in (files.text(home + README) or "").lower()


def _readme_matrix(files: Snapshot) -> list[list[str]]:
    if not may_have_matrix(files):
        return []
    from todo_lint.formats.matrix import locate, rows

    path = locate(files.text, files.settings.home)
    return [row.cells for row in rows(files.text(path) or "")] if path else []


def only_touched(change: Change, found: list[Finding]) -> list[Finding]:
    """Leave out the warnings about lines that the commit does not touch."""
    totals: dict[str, list[int]] = {}

    def is_shown(finding: Finding) -> bool:
        if finding.severity == "error" or finding.span is None or not change.befores:
            return True
        if finding.path not in totals:
            text = change.after.text(finding.path) or ""
            sides = [touched_lines(before.text(finding.path) or "", text) for before in change.befores]
            totals[finding.path] = [0, *accumulate(map(all, zip(*sides, strict=True)))]
        total, (first, last) = totals[finding.path], finding.span
        return total[min(last, len(total) - 1)] > total[min(max(first, 1), len(total)) - 1]

    return list(filter(is_shown, found))


def touched_lines(old: str, new: str) -> list[bool]:
    """For each line of `new`, whether it was added, or lost a field below it.

    Lines are counted instead of diffed, which takes linear time and lets a task move untouched. Of
    several equal lines, the added one is the one that also follows another line than it used to.
    """
    before, after = _pairs(old), _pairs(new)
    old_lines, new_lines = (Counter(line for _, line in pairs) for pairs in (before, after))
    added, removed = new_lines - old_lines, old_lines - new_lines
    new_pairs, lost_pairs = Counter(after) - Counter(before), Counter(before) - Counter(after)
    bereft = {above for above, line in lost_pairs if line in removed and _is_field(line)}
    arrivals = {(above, line) for above, line in new_pairs if line in added}
    return [bool(line) and ((above, line) in arrivals or line in bereft) for above, line in after]


def _pairs(text: str) -> list[tuple[str, str]]:
    return list(pairwise(["", *(line.rstrip() for line in text.removeprefix("\ufeff").split("\n"))]))


def _is_field(line: str) -> bool:
    return line.startswith((" ", "\t", ">")) and not line.lstrip(" \t-*+").startswith("[")
