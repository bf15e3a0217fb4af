"""Compare two versions of a changelog: which sections differ, and how. What both end with is never read."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import cached_property, lru_cache

from todo_lint.formats.changelog.headings import is_prerelease, version_order
from todo_lint.formats.changelog.model import Changelog, Entry, Section, SeparateArchive, parse_changelog
from todo_lint.formats.text import newline


class Comparison:
    """How two versions of a changelog differ, by section.

    `old` and `new` are the sections of each version whose text the other does not have.
    """

    def __init__(self, before: Changelog, after: Changelog) -> None:
        self.before, self.after = before, after
        self.old, self.new = _above_common_end(before, after)
        self.old, self.new = _pair(
            self.old, self.new, lambda section: (section.is_open, section.text.rstrip()), {}
        )

        # Each release that changed, with what it was.
        self.changed: dict[Section, Section] = {}
        removed, added = [section for section in self.old if not section.is_open], self.new
        names = {section.name for section in removed}, {section.name for section in added}
        has_twins = len(names[0]) < len(removed) or len(names[1]) < len(added)
        for likeness in _LIKENESSES if has_twins else _LIKENESSES[2:]:
            if removed:
                removed, added = _pair(removed, added, likeness, self.changed)
        # A pre-release whose heading now names a later version was folded into a new release.
        folded = {new: self.changed.pop(new) for new, old in [*self.changed.items()] if follows(new, old)}
        self.removed = [*removed, *folded.values()]
        self.added = {section for section in (*added, *folded) if not section.is_open}

    @cached_property
    def old_entries(self) -> list[Entry]:
        return [entry for section in self.old for entry in section.records]

    @cached_property
    def new_entries(self) -> list[Entry]:
        return [entry for section in self.new for entry in section.records]


class _ArchiveComparison(Comparison):
    """Both files of a separate archive as one, so that an entry may move from the changelog to it."""

    def __init__(self, before: SeparateArchive, after: SeparateArchive) -> None:
        own = _compare_files(before, after)
        notes = compare(before.changelog, after.changelog)
        self.before, self.after = before, after
        self.old, self.new = own.old + notes.old, own.new + notes.new
        self.changed, self.removed, self.added = own.changed, own.removed, own.added
        self.old_entries = [*own.old_entries, *filter(before.counts, notes.old_entries)]
        self.new_entries = [*own.new_entries, *filter(after.counts, notes.new_entries)]


@lru_cache(maxsize=8)
def compare(before: Changelog, after: Changelog) -> Comparison:
    """Compare two versions. The result is shared between the rules that ask."""
    if isinstance(before, SeparateArchive) and isinstance(after, SeparateArchive):
        return _ArchiveComparison(before, after)
    return _compare_files(before, after)


def _compare_files(before: Changelog, after: Changelog) -> Comparison:
    # Git may convert the line ends on checkout, which would make every section look changed.
    if (old_end := newline(before.text)) != (end := newline(after.text)):
        before = parse_changelog(before.text.replace(old_end, end), is_notes=before.is_notes)
    return Comparison(before, after)


def follows(section: Section, prerelease: Section) -> bool:
    """Whether a section is a later version than a pre-release, and so may take its entries."""
    if not (section.version and prerelease.version and is_prerelease(prerelease.version)):
        return False
    is_later = version_order(section.version) > version_order(prerelease.version)
    return is_later and section.package == prerelease.package


def find_release(changelog: Changelog, wanted: Section) -> Section | None:
    """The same release in another version of the file. Of two with one name, that with the same date."""
    found = changelog.releases.get(wanted.name, [])
    return next((release for release in found if release.date == wanted.date), found[0] if found else None)


def _above_common_end(before: Changelog, after: Changelog) -> tuple[list[Section], list[Section]]:
    """The sections of each, down to the first heading from which the two files are the same."""
    if before.text == after.text:
        return [], []
    shared = _common_end(before.text, after.text)
    olds, news = before.walk(), after.walk()
    old, new = next(olds, None), next(news, None)
    above: tuple[list[Section], list[Section]] = [], []
    while old or new:
        old_left = len(before.text) - old.start if old else 0
        new_left = len(after.text) - new.start if new else 0
        if old and new and old_left == new_left <= shared and old.is_open == new.is_open:
            break
        if old and old_left >= new_left:
            above[0].append(old)
            old = next(olds, None)
        if new and new_left >= old_left:
            above[1].append(new)
            new = next(news, None)
    return above


def _common_end(text: str, other: str) -> int:
    """How many characters the two end with alike, found a block at a time."""
    length, step, limit = 0, 1 << 16, min(len(text), len(other))
    while step:
        stop = len(other) - length
        if length + step <= limit and text.endswith(other[stop - step : stop], 0, len(text) - length):
            length += step
        else:
            step //= 2
    return length


def _pair(
    old: list[Section],
    new: list[Section],
    likeness: Callable[[Section], Hashable],
    pairs: dict[Section, Section],
) -> tuple[list[Section], list[Section]]:
    """Put the sections that are alike in `pairs`, from the bottom up. Gives those left on each side."""
    waiting: dict[Hashable, list[Section]] = {}
    for section in old:
        waiting.setdefault(likeness(section), []).append(section)
    for section in reversed(new):
        if (key := likeness(section)) and waiting.get(key):
            pairs[section] = waiting[key].pop()
    taken = set(pairs.values())
    return [section for section in old if section not in taken], [
        section for section in new if section not in pairs
    ]


# Surest first. The first two tell apart releases with one name, and the last
# finds one whose version was edited.
_LIKENESSES: tuple[Callable[[Section], Hashable], ...] = (
    lambda section: (section.name, section.date, tuple(entry.body for entry in section.entries)),
    lambda section: (section.name, section.date),
    lambda section: section.name,
    lambda section: not section.is_open and tuple(entry.body for entry in section.entries),
)
