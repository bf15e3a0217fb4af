"""Where new lines go in a changelog, and how they come to look like their neighbours."""

from __future__ import annotations

from todo_lint.formats.changelog.model import heading_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from todo_lint.formats.changelog.model import Changelog, Piece, Section
    from todo_lint.formats.text import Splice


def content(section: Section) -> list[Piece]:
    """Its pieces, less the link lines, comments and anchors at its end, which speak of other sections."""
    pieces = list(section.pieces)
    while pieces and _is_trailer(pieces[-1]):
        pieces.pop()
    return pieces


def unreleased_heading(model: Section | None) -> list[str]:
    """An Unreleased heading that looks like the model's."""
    if not model:
        return ["## [Unreleased]"]
    return heading_like(model, "[Unreleased]" if model.title.startswith("[") else "Unreleased")


def heading_like(model: Section, title: str) -> list[str]:
    """At the model's level, and underlined if that is."""
    if model.heading_end > model.line:
        return [title, "=-"[model.level - 1] * len(title)]
    return [f"{'#' * model.level} {title}"]


def insert_block(section: Section, after: int, lines: Sequence[str]) -> Splice:
    """Put lines behind line `after` of the section, with a blank line on each side."""
    index = after + 1 - section.line
    crowded = section.lines[index].strip() if index < len(section.lines) else not section.is_last
    return after + 1, after, [*[""] * bool(after), *lines, *[""] * bool(crowded)]


def outdented(lines: Sequence[str], after: int) -> list[Splice]:
    """A heading may be indented a little, but a new list above it would take it in."""
    below = ((index + 1, lines[index]) for index in range(after, len(lines)))
    number, line = next(((number, line) for number, line in below if line.strip()), (0, ""))
    return [(number, number, [line.strip()])] if line.startswith("  ") and line[:4].strip() else []


def usual_bullet(changelog: Changelog) -> str:
    entries = (entry for section in changelog.walk() for entry in section.entries)
    return next((bullet_like(entry) for entry in entries if len(entry.bullet) == 1), "- ")


def bullet_like(model: Piece) -> str:
    """What starts an item like this one: indent, bullet and space."""
    gap = model.margin - model.indent - len(model.bullet)
    return " " * min(model.indent, 3) + model.bullet + " " * (gap if 0 < gap < 5 else 1)


def heading_level(section: Section) -> int:
    levels = (piece.level for piece in section.pieces if piece.level > section.level)
    return next(levels, min(section.level + 1, 6))


def place_for_heading(section: Section, later: Sequence[str]) -> int:
    """The line after which a new heading goes, so that it stands above those named `later`."""
    after = section.heading_end
    for piece in content(section):
        if piece.kind == "heading" and (heading_name(piece.text) in later or piece.level <= section.level):
            break
        after = piece.end
    return after


def _is_trailer(piece: Piece) -> bool:
    return piece.kind in ("link", "comment", "rule") or piece.text.startswith("<a ") or piece.is_left_open
