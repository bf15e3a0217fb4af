"""How one release reads differently from what it was."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import zip_longest

from todo_lint.formats.changelog.compare import Comparison
from todo_lint.formats.changelog.corrections import is_corrected_title, is_correction
from todo_lint.formats.changelog.model import Entry, Piece, Section
from todo_lint.formats.changelog.reading import CODE, plain_reading, reading
from todo_lint.formats.text import Pattern, alike, alike_ends

_YANKED = Pattern(r"[ \-–—:*_`(\\]*+\[?\byanked\b[\\\]*_`)]*+", re.IGNORECASE)
_TOPIC = Pattern(r"add|chang|deprec|remov|fix|secur|feat|break|improv|doc|perf|other|misc", re.IGNORECASE)
_WORD = Pattern(r"[^\W_]+")
_LINK_TARGET = Pattern(r"\]\([^()\s]*\)")


# A corrected piece is looked for among so many new neighbours.
_REACH = 10


class Difference:
    """How one release reads differently from what it was.

    `added` are pieces of the new section. `removed` are pieces of the old, each with its new line.
    `corrected` are the lines whose meaning is as it was.
    """

    def __init__(self, old: Section, new: Section) -> None:
        self.old, self.new = old, new
        self.retitled = False
        self.added: list[Piece] = []
        self.removed: dict[Piece, int] = {}
        self.corrected: list[int] = []
        self._readings: dict[Piece, str] = {}
        self._pairs: list[tuple[Piece, Piece]] = []  # each corrected piece, with what it became
        was, now = ([], []) if old.lines == new.lines else (_visible(old), _visible(new))
        self._align(was, now)
        if self and self._may_be_recut() and _reads_alike(was, now):
            self.added, self.removed, self.corrected = [], {}, []
        if not _same_title(old.title, new.title):
            self.retitled = not is_corrected_title(old, new)
            self.corrected += [] if self.retitled else [new.line]

    def __bool__(self) -> bool:
        return bool(self.retitled or self.added or self.removed or self.corrected)

    def _align(self, was: list[Piece], now: list[Piece]) -> None:
        bodies = [{piece: _key(piece) for piece in side} for side in (was, now)]
        shared = {*bodies[0].values()} & {*bodies[1].values()}
        old, new = (
            [body if body in shared else self._read(piece) for piece, body in side.items()] for side in bodies
        )
        for first, stop, new_first, new_stop in _differing_runs(old, new):
            above = now[new_first - 1].end if new_first else self.new.heading_end
            old_above = was[first - 1].end if first else self.old.heading_end
            last_line = self.new.line + len(self.new.lines) - (1 if self.new.is_last else 0)
            for piece, successor in zip_longest(*self._uncorrected(was[first:stop], now[new_first:new_stop])):
                if successor and self._read(successor):
                    self.added.append(successor)
                if piece and self._read(piece):
                    gap = min(above + piece.line - old_above, last_line)
                    self.removed[piece] = _first_changed_line(piece, successor) if successor else gap

    def _uncorrected(self, was: list[Piece], now: list[Piece]) -> tuple[list[Piece], list[Piece]]:
        """Note the corrections in a run of pieces, and return the others of each side."""
        if was and now and len(was) != len(now) and self._corrects(was, now):  # a paragraph became a list
            self.corrected.append(now[0].line)
            return [], []
        lost, gained, start = [], [], 0
        for turn, piece in enumerate(was):
            places = range(start, len(now))[:_REACH] if len(was) != len(now) else [turn]
            place = next((place for place in places if self._corrects([piece], [now[place]])), None)
            if place is None:
                lost.append(piece)
            else:
                self.corrected.append(_first_changed_line(piece, now[place]))
                self._pairs.append((piece, now[place]))
                gained += now[start:place]
                start = place + 1
        return lost, gained + now[start:]

    def _corrects(self, was: list[Piece], now: list[Piece]) -> bool:
        old, new = " ".join(map(self._read, was)), " ".join(map(self._read, now))
        if old.count("://") != new.count("://"):  # a mended bracket turns an address into a link's target
            old, new = (" ".join(piece.body for piece in side).replace("`", CODE) for side in (was, now))
        if not is_correction(old, new):
            return False
        records = [_records(was), _records(now)]
        return not any(records) or (records[0] == records[1] and is_correction(old, new, may_respell=False))

    def _may_be_recut(self) -> bool:
        """Whether a formatter may have cut the same text into other pieces.

        A plain piece rules that out if it is corrected, or has a new word.
        """
        if any(plain_reading(old.lines) and plain_reading(new.lines) for old, new in self._pairs):
            return False
        for pieces, other in ((self.added, self.old), (self.removed, self.new)):
            text = other.text
            for piece in pieces:
                if any(word not in text for word in _WORD.findall(plain_reading(piece.lines) or "")):
                    return False
        return True

    def _read(self, piece: Piece) -> str:
        if piece not in self._readings:
            lines = piece.lines
            if piece.indent:
                lines = [line[min(piece.indent, len(line) - len(line.lstrip(" "))) :] for line in lines]
            self._readings[piece] = reading(lines)
        return self._readings[piece]


@lru_cache(maxsize=8)
def differences_in(comparison: Comparison) -> dict[Section, Difference]:
    """How each changed release differs. `--fix` asks again on each of its rounds."""
    return {new: Difference(old, new) for new, old in comparison.changed.items()}


def _key(piece: Piece) -> str:
    """Pieces with the same key read alike. In fenced code, the layout may matter too."""
    body = piece.body
    return "\n".join(piece.lines) if "```" in body or "~~~" in body else body


def _records(pieces: Sequence[Piece]) -> list[object]:
    """What tools read in the archive entries among the pieces."""
    entries = (entry for piece in pieces if isinstance(piece, Entry) and piece.id for entry in piece.records)
    return [(entry.ids, entry.type, entry.part_names, entry.ref) for entry in entries]


def _differing_runs(old: list[str], new: list[str]) -> Iterator[tuple[int, ...]]:
    """Where each run that differs starts and stops: in the old list, then in the new."""
    top, bottom = alike_ends(old, new)
    old, new = old[top : len(old) - bottom], new[top : len(new) - bottom]
    if set(old).isdisjoint(new):
        yield top, top + len(old), top, top + len(new)
        return
    from difflib import SequenceMatcher

    for tag, *ends in SequenceMatcher(None, old, new).get_opcodes():
        if tag != "equal":
            yield tuple(top + end for end in ends)


def _reads_alike(was: list[Piece], now: list[Piece]) -> bool:
    keys = [[(piece.kind, _key(piece)) for piece in pieces] for pieces in (was, now)]
    # One piece on each side of what differs is context enough.
    top, bottom = (max(count - 1, 0) for count in alike_ends(*keys))
    return _whole_reading(was[top : len(was) - bottom]) == _whole_reading(now[top : len(now) - bottom])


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
    """Read a run of pieces as one text, since a formatter may cut the same text into other pieces."""
    if not pieces:
        return ""
    section = pieces[0].section
    return reading(section.lines[pieces[0].line - section.line : pieces[-1].end - section.line + 1])


def _first_changed_line(old: Piece, new: Piece) -> int:
    if new.line == new.end:
        return new.line
    was, now = ([_WORD.findall(_LINK_TARGET.sub("", line)) for line in piece.lines] for piece in (old, new))
    numbers = [new.line + index for index, words in enumerate(now) for _ in words]
    flat = [[word for words in lines for word in words] for lines in (was, now)]
    if flat[0] == flat[1]:  # punctuation
        return min(new.line + alike(old.lines, new.lines), new.end)
    return [*numbers, new.end][alike(*flat)]
