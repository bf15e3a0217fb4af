"""Before an open section is merged: taking out what one side has released, removed or has too."""

from __future__ import annotations

from collections import Counter

from todo_lint.formats.changelog.edit import remove_pieces, unreleased_heading
from todo_lint.formats.changelog.model import Changelog, heading_name
from todo_lint.formats.text import splice
from todo_lint.merge.three_way import Conflict, wording

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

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
    shared = set.intersection(*(_heading_names(text) for text in texts[1:]))
    old = _heading_names(texts[0])
    texts = [
        _without(text, wordings, base, old, shared) for text, wordings in zip(texts, unwanted, strict=True)
    ]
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


def _without(text: str, wordings: set[str], base: set[str], old: set[str], shared: set[str]) -> str:
    """The text less these pieces. An empty heading goes too, if it is old or came with one of them."""
    pieces = [
        piece for piece in _pieces(_sections(text)) if piece.kind != "heading" and piece.wording in wordings
    ]
    headings = (old | {heading_name(one.heading) for one in pieces if one.wording not in base}) - shared
    text = remove_pieces(text, pieces, keep_headings=True)
    pieces = _pieces(_sections(text))
    empty = [
        piece
        for piece, below in zip(pieces, [*pieces[1:], None], strict=False)
        if piece.kind == "heading" and (not below or 0 < below.level <= piece.level)
    ]
    return remove_pieces(text, [one for one in empty if heading_name(one.text) in headings]).rstrip()


def _sections(text: str) -> list[Section]:
    return Changelog(text).sections


def _pieces(sections: Sequence[Section]) -> list[Piece]:
    return [piece for section in sections for piece in section.pieces]


def _entries(text: str) -> list[Entry]:
    return [entry for section in _sections(text) for entry in section.entries]


def _wordings(sections: Sequence[Section]) -> set[str]:
    return {piece.wording for piece in _pieces(sections) if piece.kind != "heading"}


def _heading_names(text: str) -> set[str]:
    return {heading_name(piece.text) for piece in _pieces(_sections(text)) if piece.kind == "heading"}
