"""Which sections differ between two versions of a changelog. What both end with is never read."""

from __future__ import annotations

from functools import cached_property, lru_cache

from todo_lint.formats.changelog.parse import parse_changelog
from todo_lint.formats.text import newline

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Hashable

    from todo_lint.formats.changelog.model import Changelog, Entry, Section


class Comparison:
    """`old` and `new` are the sections of each version whose text the other does not have."""

    def __init__(self, before: Changelog, after: Changelog) -> None:
        self.before, self.after = before, after
        self.old, self.new = _above_common_end(before, after)
        self.old, self.new = _pair(self.old, self.new, lambda one: (one.is_open, one.text.rstrip()), {})

        # Each release that changed, with what it was.
        self.changed: dict[Section, Section] = {}
        removed, added = [one for one in self.old if not one.is_open], self.new
        for likeness in _LIKENESSES:
            if removed:
                removed, added = _pair(removed, added, likeness, self.changed)
        self.removed = removed
        self.added = {one for one in added if not one.is_open}

    @cached_property
    def old_entries(self) -> list[Entry]:
        return [entry for section in self.old for entry in section.entries]

    @cached_property
    def new_entries(self) -> list[Entry]:
        return [entry for section in self.new for entry in section.entries]


@lru_cache(maxsize=8)
def compare(before: Changelog, after: Changelog) -> Comparison:
    # Git may convert the line ends on checkout, which would make every section look changed.
    if (old_end := newline(before.text)) != (end := newline(after.text)):
        before = parse_changelog(before.text.replace(old_end, end))
    return Comparison(before, after)


def find_release(changelog: Changelog, wanted: Section) -> Section | None:
    """The same release in another version of the file. Of two with one name, that with the same date."""
    found = changelog.releases.get(wanted.name, [])
    return next((one for one in found if one.date == wanted.date), found[0] if found else None)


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


def _common_end(one: str, other: str) -> int:
    """How many characters the two end with alike, found a block at a time."""
    length, step, limit = 0, 1 << 16, min(len(one), len(other))
    while step:
        stop = len(other) - length
        if length + step <= limit and one.endswith(other[stop - step : stop], 0, len(one) - length):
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
    return [one for one in old if one not in taken], [one for one in new if one not in pairs]


# Surest first. The last finds a release whose version was edited.
_LIKENESSES: tuple[Callable[[Section], Hashable], ...] = (
    lambda one: (one.name, one.date, tuple(entry.body for entry in one.entries)),
    lambda one: (one.name, one.date),
    lambda one: one.name,
    lambda one: not one.is_open and tuple(entry.body for entry in one.entries),
)
