"""What an edit of a changelog must leave as it was, and the check that it has."""

from __future__ import annotations

from todo_lint.formats.changelog.compare import compare
from todo_lint.formats.changelog.parse import parse_changelog
from todo_lint.formats.readback import confirm

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence

    from todo_lint.formats.changelog.model import Piece, Section

    Thing = tuple[str, str, str | None]  # a kind, its words, and for an entry its version or OPEN

OPEN = "open"


def read_back(what: str, old: str, new: str, added: Iterable[Thing] = (), gone: Iterable[Piece] = ()) -> str:
    """The new text, if it holds all that the old one did but for these changes. Else `Misread`."""
    before, after = parse_changelog(old), parse_changelog(new)
    differing = compare(before, after)
    meant = [*_things([before.preamble, *differing.old]), *added]
    read = [*_things([after.preamble, *differing.new]), *_pieces(gone)]
    confirm(what, meant, read)
    return new


def has_same_entries(old: str, new: str) -> bool:
    """Whether the two have the same releases and entries, wherever and however often these stand."""
    before, after = (
        ({*log.releases}, {entry.wording for section in log.sections for entry in section.entries})
        for log in map(parse_changelog, (old, new))
    )
    return before == after


def _things(sections: Sequence[Section]) -> Iterator[Thing]:
    for section in sections:
        if section.version and not section.is_open:
            yield "release", section.version, None
        yield from _pieces(section.pieces)


def _pieces(pieces: Iterable[Piece]) -> Iterator[Thing]:
    """Headings and link lines are the edits' to write."""
    for piece in pieces:
        if piece.kind not in ("heading", "link"):
            yield piece.kind, piece.body, _home(piece.section) if piece.kind == "entry" else None


def _home(section: Section) -> str | None:
    return OPEN if section.is_open else section.version
