"""Compare two versions of a changelog: which sections differ, and how. What both end with is never read."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import zip_longest

from todo_lint.formats.changelog.model import (
    Changelog,
    Entry,
    Piece,
    Section,
    SeparateArchive,
    parse_changelog,
)
from todo_lint.formats.markdown import PASTED_BULLET
from todo_lint.formats.text import Pattern, newline

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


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
        for likeness in _LIKENESSES:
            if removed:
                removed, added = _pair(removed, added, likeness, self.changed)
        self.removed = removed
        self.added = {section for section in added if not section.is_open}

    @cached_property
    def old_entries(self) -> list[Entry]:
        return [entry for section in self.old for entry in section.entries]

    @cached_property
    def new_entries(self) -> list[Entry]:
        return [entry for section in self.new for entry in section.entries]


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


# Surest first. The last finds a release whose version was edited.
_LIKENESSES: tuple[Callable[[Section], Hashable], ...] = (
    lambda section: (section.name, section.date, tuple(entry.body for entry in section.entries)),
    lambda section: (section.name, section.date),
    lambda section: section.name,
    lambda section: not section.is_open and tuple(entry.body for entry in section.entries),
)


# How one release reads differently from what it was

_YANKED = Pattern(r"[ \-–—:*_`(\\]*+\[?\byanked\b[\\\]*_`)]*+", re.IGNORECASE)
_TOPIC = Pattern(r"add|chang|deprec|remov|fix|secur|feat|break|improv|doc|perf|other|misc", re.IGNORECASE)
_WORD = Pattern(r"[^\W_]+")
_LINK_TARGET = Pattern(r"\]\([^()\s]*\)")


class Difference:
    """How one release reads differently from what it was.

    `added` are pieces of the new section. `removed` are pieces of the old, each with its new line.
    """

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
        old, new = (
            [piece.body if piece.body in shared else _read(piece) for piece in side] for side in (was, now)
        )
        top, bottom = _alike_ends(old, new)
        matcher = SequenceMatcher(None, old[top : len(old) - bottom], new[top : len(new) - bottom])
        for tag, *ends in matcher.get_opcodes():
            first, stop, new_first, new_stop = (top + end for end in ends)
            if tag == "equal":
                continue
            above = now[new_first - 1].end if new_first else self.new.heading_end
            old_above = was[first - 1].end if first else self.old.heading_end
            last_line = self.new.line + len(self.new.lines) - (1 if self.new.is_last else 0)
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
    """Read a run of pieces as one text, since a formatter may cut the same text into other pieces."""
    if not pieces:
        return ""
    section = pieces[0].section
    return reading(section.lines[pieces[0].line - section.line : pieces[-1].end - section.line + 1])


def _alike_ends(items: Sequence[object], other: Sequence[object]) -> tuple[int, int]:
    top = _alike(items, other)
    return top, _alike(items[top:][::-1], other[top:][::-1])


def _alike(items: Sequence[object], other: Sequence[object]) -> int:
    """How many items the two start with alike."""
    pairs = enumerate(zip(items, other, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(items), len(other)))


def _first_changed_line(old: Piece, new: Piece) -> int:
    was, now = ([_WORD.findall(_LINK_TARGET.sub("", line)) for line in piece.lines] for piece in (old, new))
    numbers = [new.line + index for index, words in enumerate(now) for _ in words]
    flat = [[word for words in lines for word in words] for lines in (was, now)]
    if flat[0] == flat[1]:  # punctuation
        return min(new.line + _alike(old.lines, new.lines), new.end)
    return [*numbers, new.end][_alike(*flat)]


# What a reader sees in some Markdown, whichever way it is written

_MARKS = {"Strong": "\x01", "Emphasis": "\x02", "Strikethrough": "\x03", "InlineCode": "\x04"}
# Prettier rewrites code in these languages, down to its quotes, commas and letter case.
_SCRIPT = Pattern(r"(?:[cm]?[jt]sx?|javascript|typescript|json[c5l]?)\b")
_MARKUP = Pattern(r"(?:ya?ml|s?css|less|html|vue|md|mdx|markdown|g(?:raph)?ql)\b")
_UNSEEN = Pattern(r"<!--(?:(?!<!--).)*?-->|</?a\b[^<>]*>|\b(?:href|src)=\"[^\"]*\"", re.DOTALL)
# Whether a reference is drawn as a link depends on link lines, which are free to change.
_REFERENCE = Pattern(r"\]\[[^\[\]]*\]|[\[\]]")
_SPACE_IN_CJK = Pattern(r" (?=[\u2e80-\uffef])|(?<=[\u2e80-\uffef]) ")
_MOST_MARKS = 2000  # in one paragraph
_DEEPEST = 80  # columns of nesting
_WIDEST_GAP = " " * 1000


def reading(lines: Sequence[str]) -> str:
    """Reduce Markdown to what a reader sees.

    Wrapping, bullets, escapes, link targets and comments make no difference.
    """
    from mistletoe.block_token import Document
    from mistletoe.html_renderer import HtmlRenderer

    text = " ".join(lines)
    # The library takes more than linear time on a flood of markup, and recurses on nesting.
    if not _is_tame(lines):
        return " ".join(text.split())
    # To a formatter, a bullet with a no-break space is prose that it may wrap; to the library it is not.
    lines = [PASTED_BULLET.sub(r"\1&nbsp;", line) for line in lines]
    with HtmlRenderer():  # type: ignore[no-untyped-call]
        try:
            text = "".join(_seen(Document([line + "\n" for line in lines])))
        except RecursionError:
            return " ".join(text.split())
    words = " ".join(_REFERENCE.sub("", text).split())
    return words if words.isascii() else _SPACE_IN_CJK.sub("", words)


def _is_tame(lines: Sequence[str]) -> bool:
    """Whether the Markdown library can read the lines in reasonable time."""
    marks = 0
    for line in lines:
        words = line.lstrip(" >-*+")
        starts_paragraph = not words or line.lstrip()[:2] in ("- ", "* ", "+ ") or words[0] == "|"
        marks = sum(map(words.count, "[]*_`<")) + (0 if starts_paragraph else marks)
        is_deep = words and len(line) - len(words) > _DEEPEST
        if marks > _MOST_MARKS or is_deep or _WIDEST_GAP in line.replace("\t", " "):
            return False
    return True


def _unformatted(code: str, language: str) -> str:
    if _SCRIPT.match(language):  # where it leaves these operators as they are
        return re.sub(r"[^a-z0-9<>=!*%?-]", "", code.lower())
    return re.sub(r"[^a-z0-9]", "", code.lower()) if _MARKUP.match(language) else code


def _seen(token: Any) -> Iterator[str]:
    kind = type(token).__name__
    if kind in ("CodeFence", "BlockCode"):
        yield f" {_unformatted(token.children[0].content, token.language)} "
    elif kind in ("HtmlBlock", "HtmlSpan"):
        yield _UNSEEN.sub("", token.content)
    elif kind == "LineBreak":
        yield " "
    elif kind == "RawText":
        yield token.content
    else:
        edge = _MARKS.get(kind, "" if kind in ("Link", "AutoLink", "EscapeSequence", "Image") else " ")
        yield f"{edge}• " if kind == "ListItem" else edge
        for child in (*filter(None, [getattr(token, "header", None)]), *(token.children or ())):
            yield from _seen(child)
        yield edge
