"""Taking pieces out of a changelog, with the headings and blank lines that were there for them."""

from __future__ import annotations

from todo_lint.formats.changelog.placing import content
from todo_lint.formats.text import splice

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from todo_lint.formats.changelog.model import Piece, Section
    from todo_lint.formats.text import Splice


def remove_pieces(text: str, pieces: Iterable[Piece], *, keep_headings: bool = False) -> str:
    """Take out pieces of this very text, and the headings that they leave empty."""
    gone = set(pieces)
    splices: list[Splice] = []
    for section in {piece.section for piece in gone}:
        gone |= set() if keep_headings else _emptied_headings(section, gone)
        splices += _removals(section, gone)
    return splice(text, splices) if splices else text


def _emptied_headings(section: Section, gone: set[Piece]) -> set[Piece]:
    groups: list[list[Piece]] = [[]]
    for piece in content(section):
        if piece.kind == "heading":
            groups.append([])
        groups[-1].append(piece)
    below = [group[0].level for group in groups[2:]] + [0]
    return {
        heading
        for (heading, *rest), next_level in zip(groups[1:], below, strict=False)
        if rest and gone.issuperset(rest) and next_level <= heading.level
    }


def _removals(section: Section, gone: set[Piece]) -> list[Splice]:
    """Each run of pieces goes with the blank lines on one side, so that one gap is left, the wider."""
    splices: list[Splice] = []
    above = section.heading_end
    run: list[Piece] = []
    for piece in [*section.pieces, None]:
        if piece and piece in gone:
            run.append(piece)
            continue
        below = piece.line if piece else section.line + len(section.lines)
        if run and (run[0].line - above <= below - run[-1].end or (not piece and section.is_last)):
            splices.append((above + 1, run[-1].end, []))
        elif run:
            splices.append((run[0].line, below - 1, []))
        above, run = piece.end if piece else above, []
    return splices
