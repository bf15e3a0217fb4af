"""How a release reads differently from what it was."""

from __future__ import annotations

import re
from itertools import zip_longest

from todo_lint.formats.changelog.reading import reading
from todo_lint.formats.text import Pattern

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from todo_lint.formats.changelog.model import Piece, Section

_YANKED = Pattern(r"[ \-–—:*_`(\\]*+\[?\byanked\b[\\\]*_`)]*+", re.IGNORECASE)
_TOPIC = Pattern(r"add|chang|deprec|remov|fix|secur|feat|break|improv|doc|perf|other|misc", re.IGNORECASE)
_WORD = Pattern(r"[^\W_]+")
_LINK_TARGET = Pattern(r"\]\([^()\s]*\)")


class Difference:
    """`added` are pieces of the new section. `removed` are pieces of the old, each with its new line."""

    def __init__(self, old: Section, new: Section) -> None:
        self.old, self.new = old, new
        self.retitled = not _same_title(old.title, new.title)
        self.added: list[Piece] = []
        self.removed: dict[Piece, int] = {}
        if old.lines == new.lines:
            return
        was, now = _visible(old), _visible(new)
        keys = [[(piece.kind, piece.body) for piece in pieces] for pieces in (was, now)]
        if keys[0] == keys[1]:
            return
        # One piece on each side of what differs is context enough.
        top, bottom = (max(count - 1, 0) for count in _alike_ends(*keys))
        if _whole_reading(was[top : len(was) - bottom]) != _whole_reading(now[top : len(now) - bottom]):
            self._align(was, now)

    def __bool__(self) -> bool:
        return bool(self.retitled or self.added or self.removed)

    def _align(self, was: list[Piece], now: list[Piece]) -> None:
        from difflib import SequenceMatcher

        shared = {piece.body for piece in was} & {piece.body for piece in now}
        old, new = ([one.body if one.body in shared else _read(one) for one in side] for side in (was, now))
        top, bottom = _alike_ends(old, new)
        matcher = SequenceMatcher(None, old[top : len(old) - bottom], new[top : len(new) - bottom])
        for tag, *ends in matcher.get_opcodes():
            first, stop, new_first, new_stop = (top + end for end in ends)
            if tag == "equal":
                continue
            above = now[new_first - 1].end if new_first else self.new.heading_end
            old_above = was[first - 1].end if first else self.old.heading_end
            last_line = self.new.line + len(self.new.lines) - self.new.is_last
            for piece, successor in zip_longest(was[first:stop], now[new_first:new_stop]):
                if successor and _read(successor):
                    self.added.append(successor)
                if piece and _read(piece):
                    gap = min(above + piece.line - old_above, last_line)
                    self.removed[piece] = _first_changed_line(piece, successor) if successor else gap


def _read(piece: Piece) -> str:
    return reading([line[min(piece.indent, len(line) - len(line.lstrip(" "))) :] for line in piece.lines])


def _same_title(old: str, new: str) -> bool:
    if "yanked" in new.lower() and "yanked" not in old.lower():
        new = _YANKED.sub("", new[:1000])
    return old == new or reading([f"# {old}"]) == reading([f"# {new}"])


def _visible(section: Section) -> list[Piece]:
    """The pieces that speak of the release. An appendix at the end of the file does not."""
    pieces = []
    for piece in section.pieces:
        if section.is_last and 0 < piece.level <= section.level and not _TOPIC.search(piece.text):
            break
        if piece.kind not in ("link", "rule") and not (
            piece.kind == "comment" and piece.text.endswith("-->")
        ):
            pieces.append(piece)
    return pieces


def _whole_reading(pieces: Sequence[Piece]) -> str:
    """A formatter may cut the same text into other pieces."""
    if not pieces:
        return ""
    section = pieces[0].section
    return reading(section.lines[pieces[0].line - section.line : pieces[-1].end - section.line + 1])


def _alike_ends(one: Sequence[object], other: Sequence[object]) -> tuple[int, int]:
    top = _alike(one, other)
    return top, _alike(one[top:][::-1], other[top:][::-1])


def _alike(one: Sequence[object], other: Sequence[object]) -> int:
    """How many items the two start with alike."""
    pairs = enumerate(zip(one, other, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(one), len(other)))


def _first_changed_line(old: Piece, new: Piece) -> int:
    was, now = ([_WORD.findall(_LINK_TARGET.sub("", line)) for line in one.lines] for one in (old, new))
    numbers = [new.line + index for index, words in enumerate(now) for _ in words]
    flat = [[word for words in lines for word in words] for lines in (was, now)]
    if flat[0] == flat[1]:  # punctuation
        return min(new.line + _alike(old.lines, new.lines), new.end)
    return [*numbers, new.end][_alike(*flat)]
