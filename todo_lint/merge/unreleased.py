"""Before an open section is merged: taking out what one side has released, removed or has too."""

from __future__ import annotations

from collections import Counter
from itertools import zip_longest

from todo_lint.formats.changelog.model import heading_name
from todo_lint.formats.changelog.parse import parse_changelog
from todo_lint.formats.changelog.placing import unreleased_heading
from todo_lint.formats.changelog.removal import remove_pieces
from todo_lint.formats.text import splice
from todo_lint.merge.three_way import Conflict, wording

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from todo_lint.formats.changelog.model import Entry, Piece, Section


def settle(texts: Sequence[str], releases: Sequence[Sequence[Section]], *, is_main: bool) -> list[str]:
    """The section's (base, ours, theirs), less all whose fate is clear. `releases` are each side's new ones.

    What is left of an entry added on one side then stays here, whatever became of its neighbours.
    """
    base, *sides = (_wordings(_sections(text)) for text in texts)
    shipped = [_wordings(sections) for sections in releases]
    _refuse_clashes(base, sides, releases)
    _refuse_lookalikes(
        base, [[*_sections(text), *new] for text, new in zip(texts[1:], releases, strict=True)]
    )
    gone = {one for one in base if (one in sides[0]) != (one in sides[1])}
    gone |= (base & shipped[0] & shipped[1]) - (sides[0] & sides[1])  # a backport leaves its entry open
    unwanted = [gone, gone | (shipped[1] - base), gone | (shipped[0] - base)]
    unwanted[2] |= _new_entries(texts[0], texts[1])
    texts = [_without(text, wordings, texts) for text, wordings in zip(texts, unwanted, strict=True)]
    if texts[0] and not all(texts) and any(releases):
        return _after_last_release(texts, is_main)
    return texts


def count_entries(text: str) -> Counter[str]:
    return Counter(entry.wording for entry in _entries(text))


def _new_entries(base: str, side: str) -> set[str]:
    """An old entry that was changed below its first paragraph, or that keeps its ID, is not new."""
    old = {key for entry in _entries(base) for key in (entry.wording, entry.id or wording(entry.text))}
    return {
        one.wording for one in _entries(side) if old.isdisjoint((one.wording, one.id or wording(one.text)))
    }


def _refuse_clashes(base: set[str], sides: Sequence[set[str]], releases: Sequence[Sequence[Section]]) -> None:
    """One side released an entry that the other reworded, removed, or released as another version."""
    homes = [{entry.wording: one.name for one in sections for entry in one.entries} for sections in releases]
    for own, other, others_open in ((homes[0], homes[1], sides[1]), (homes[1], homes[0], sides[0])):
        if any(other.get(entry) != own[entry] for entry in base & own.keys() - others_open):
            raise Conflict


def _refuse_lookalikes(base: set[str], sides: Sequence[Sequence[Section]]) -> None:
    """The sides added texts that differ only in signs or spaces, so neither is surely a copy."""
    ours, theirs = ([one for one in _pieces(side) if one.kind in ("entry", "text")] for side in sides)
    shared = ({one.wording for one in ours} & {one.wording for one in theirs}) - base
    mine, other = ({one.spelling for one in side if one.wording in shared} for side in (ours, theirs))
    if mine != other:
        raise Conflict


def _after_last_release(texts: list[str], is_main: bool) -> list[str]:
    """One side released and left no open section. It is kept only for what the other side added."""
    left = texts[1] or texts[2]
    adds_nothing = _wordings(_sections(left)) <= _wordings(_sections(texts[0]))
    if adds_nothing and _heading_names(left) <= _heading_names(texts[0]):
        return ["", "", ""]
    if not is_main:
        raise Conflict
    section = _sections(left)[0]
    if section.version:
        left = splice(left, [(section.line, section.heading_end, unreleased_heading(section))])
    return ["", left, ""]


def _without(text: str, wordings: set[str], texts: Sequence[str]) -> str:
    """The text less these pieces. Of more copies than the base has, the upper ones are new, and stay."""
    copies = Counter(piece.wording for piece in _body(_sections(texts[0])))
    seen: Counter[str] = Counter()
    pieces = []
    for piece in reversed(_body(_sections(text))):
        seen[piece.wording] += 1
        if piece.wording in wordings and seen[piece.wording] <= max(copies[piece.wording], 1):
            pieces.append(piece)
    text = remove_pieces(text, pieces, keep_headings=True)

    # An empty heading goes too, if it is old or came with one of the pieces. One that is underlined
    # may be a remark above a rule.
    old, ours, theirs = map(_heading_names, texts)
    shared = ours & theirs
    came_along = {heading_name(piece.heading) for piece in pieces if piece.wording not in copies}
    empty = [
        heading
        for heading, name in _empty_headings(text)
        if name not in shared and (name in old or (name in came_along and heading.line == heading.end))
    ]
    return remove_pieces(text, empty).rstrip()


def _empty_headings(text: str) -> Iterator[tuple[Piece, str]]:
    pieces = _pieces(_sections(text))
    for piece, below in zip_longest(pieces, pieces[1:]):
        if piece.kind == "heading" and (not below or 0 < below.level <= piece.level):
            yield piece, heading_name(piece.text)


def _sections(text: str) -> list[Section]:
    return parse_changelog(text).sections


def _pieces(sections: Sequence[Section]) -> list[Piece]:
    return [piece for section in sections for piece in section.pieces]


def _body(sections: Sequence[Section]) -> list[Piece]:
    return [piece for piece in _pieces(sections) if piece.kind != "heading"]


def _entries(text: str) -> list[Entry]:
    return [entry for section in _sections(text) for entry in section.entries]


def _wordings(sections: Sequence[Section]) -> set[str]:
    return {piece.wording for piece in _body(sections)}


def _heading_names(text: str) -> set[str]:
    return {heading_name(piece.text) for piece in _pieces(_sections(text)) if piece.kind == "heading"}
