"""Edits of a changelog: text in, text out, in the file's own style."""

from __future__ import annotations

from todo_lint.formats.changelog.entry import find_parts
from todo_lint.formats.changelog.model import HEADINGS, heading_name
from todo_lint.formats.changelog.parse import parse_changelog
from todo_lint.formats.fences import is_left_open
from todo_lint.formats.ids import KINDS, prefix_of
from todo_lint.formats.inline import GUARD, code, escape
from todo_lint.formats.text import BOM, splice

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from todo_lint.formats.changelog.model import Changelog, Piece, Section
    from todo_lint.formats.text import Splice

EMPTY = "# Changelog\n\n## [Unreleased]\n"


def archive_text(
    task_id: str,
    title: str,
    *,
    type: str | None = None,
    ref: str | None = None,
    validated: Iterable[str] = (),
    origin: str | None = None,
    docs: Iterable[str] = (),
    dropped: Iterable[str] = (),
    includes: Iterable[str] = (),
) -> str:
    """An archive entry without its bullet. The type defaults to that of the ID's prefix."""
    paths = ", ".join(map(_plain, docs))
    parts = {
        "Ref": _plain(ref or ""),
        "Validated": ", ".join(map(code, validated)),
        "From": origin,
        "Docs": paths and f"updated {paths}",
        "Dropped": ", ".join(dropped),
        "Includes": ", ".join(includes),
    }
    lead = f"**{task_id}** ({type or KINDS[prefix_of(task_id)][1]}): {_plain(title).removesuffix('.')}."
    return " ".join([lead, *(f"{name}: {value}." for name, value in parts.items() if value)])


def add_entry(text: str, heading: str, entry_text: str) -> str:
    """Make `entry_text`, which has no bullet, the first item under a heading of Unreleased.

    The section and the heading are created if need be. With `heading=""` it goes above all headings.
    """
    return add_entries(text, heading, [entry_text])


def add_entries(text: str, heading: str, entry_texts: Sequence[str]) -> str:
    text = add_unreleased(text)
    changelog = parse_changelog(text)
    section = changelog.unreleased
    assert section
    under = [piece for piece in content(section) if heading_name(piece.heading) == heading_name(heading)]
    first = next((piece for piece in under if piece.kind == "entry"), None)
    bullet = _bullet(changelog, first)
    gap = [""] * _is_loose(section, first)
    lines = [line for entry in entry_texts for line in (*_item_lines(bullet, entry), *gap)]
    if first:
        return splice(text, [(first.line, first.line - 1, lines)])
    if under or not heading:
        after = under[-1].end if under else section.heading_end
    else:
        after = _place_for_heading(section, heading)
        lines = [f"{'#' * _heading_level(section)} {heading}", "", *lines]
    return splice(text, [insert_block(section, after, lines), *_outdented(text, after)])


def _outdented(text: str, after: int) -> list[Splice]:
    """A heading may be indented a little, but a new list above it would take it in."""
    below = enumerate(text.split("\n")[after:], after + 1)
    number, line = next(((number, line) for number, line in below if line.strip()), (0, ""))
    return [(number, number, [line.strip()])] if line.startswith("  ") and line[:4].strip() else []


def add_unreleased(text: str) -> str:
    """Give the file an open section if it has none."""
    if not text.removeprefix(BOM).strip():
        return splice(text, [(1, text.count("\n") + 1, EMPTY.splitlines())])
    changelog = parse_changelog(text)
    if changelog.unreleased:
        return text
    model, preamble = next(changelog.walk(), None), changelog.preamble
    # An anchor right above the first heading belongs to that heading.
    kept = [piece for piece in preamble.pieces if not piece.text.startswith("<a ")]
    kept = kept if model else content(preamble)
    added = splice(text, [insert_block(preamble, kept[-1].end if kept else 0, unreleased_heading(model))])
    if parse_changelog(added).unreleased:
        return added
    return splice(text, [(1, 0, [*unreleased_heading(model), ""])])  # above a fence that is never closed


def remove_entry(text: str, task_id: str) -> str:
    """Take out the entry that the ID leads, unless it is released."""
    entries = parse_changelog(text).archive_entries(task_id)
    return remove_pieces(text, [entry for entry in entries if entry.id == task_id and entry.section.is_open])


def remove_pieces(text: str, pieces: Iterable[Piece], *, keep_headings: bool = False) -> str:
    """Take out pieces of this very text, and the headings that they leave empty."""
    gone = set(pieces)
    splices: list[Splice] = []
    for section in {piece.section for piece in gone}:
        gone |= set() if keep_headings else _emptied_headings(section, gone)
        splices += _removals(section, gone)
    return splice(text, splices) if splices else text


def move_entries(text: str, moves: Sequence[tuple[Piece, str]], dropped: Iterable[Piece] = ()) -> str:
    """Move entries of this very text, in order, each to a heading of Unreleased; take out `dropped`."""
    by_heading: dict[str, list[str]] = {}
    for entry, heading in moves:
        by_heading.setdefault(heading, []).append(_entry_body(entry))
    text = remove_pieces(text, [*(entry for entry, _ in moves), *dropped])
    for heading, bodies in by_heading.items():
        text = add_entries(text, heading, bodies)
    return text


def _entry_body(entry: Piece) -> str:
    """Its lines as typed, less the bullet and the indent that goes with it."""
    first, *rest = entry.lines
    words = first.lstrip()[len(entry.bullet) :].lstrip()
    margin = len(first[: len(first) - len(words)].expandtabs(4))
    rest = [line.expandtabs(4) if line.startswith("\t") else line for line in rest]
    return "\n".join([words, *(line[:margin].lstrip() + line[margin:] for line in rest)])


def content(section: Section) -> list[Piece]:
    """Its pieces, less the link lines, comments and anchors at its end, which speak of other sections."""
    pieces = list(section.pieces)
    while pieces and _is_trailer(pieces[-1]):
        pieces.pop()
    return pieces


def unreleased_heading(model: Section | None) -> list[str]:
    """An Unreleased heading that looks like the model's."""
    if model and model.heading_end > model.line:
        title = "[Unreleased]" if model.title.startswith("[") else "Unreleased"
        return [title, "=-"[model.level - 1] * len(title)]
    bare = model and not model.title.startswith("[")
    return ["#" * (model.level if model else 2) + (" Unreleased" if bare else " [Unreleased]")]


def insert_block(section: Section, after: int, lines: Sequence[str]) -> Splice:
    """Put lines behind line `after` of the section, with a blank line on each side."""
    index = after + 1 - section.line
    crowded = section.lines[index].strip() if index < len(section.lines) else not section.is_last
    return after + 1, after, [*[""] * bool(after), *lines, *[""] * bool(crowded)]


def _is_trailer(piece: Piece) -> bool:
    is_aside = piece.kind in ("link", "comment", "rule") or piece.text.startswith("<a ")
    return is_aside or is_left_open(piece.kind, piece.text)


def _plain(text: str) -> str:
    """A user's text, with nothing that could be read as a part's name."""
    text = escape(text)
    for found in reversed(find_parts(f"{text}.")):
        text = text[: found.end()] + GUARD + text[found.end() :].lstrip()
    return text


def _item_lines(bullet: str, entry_text: str) -> list[str]:
    first, *rest = entry_text.split("\n")
    return [bullet + first, *(line and " " * len(bullet) + line for line in rest)]


def _bullet(changelog: Changelog, neighbour: Piece | None) -> str:
    """What starts an item here: indent, bullet and space."""
    nearby = (entry for section in changelog.walk() for entry in section.entries)
    model = neighbour or next((entry for entry in nearby if len(entry.bullet) == 1), None)
    if not model:
        return "- "
    line = model.lines[0].expandtabs(4)
    gap = len(line) - len(line.lstrip()[len(model.bullet) :].lstrip()) - model.indent - len(model.bullet)
    return " " * min(model.indent, 3) + model.bullet + " " * (gap if 0 < gap < 5 else 1)


def _is_loose(section: Section, first: Piece | None) -> bool:
    """Whether blank lines part the items of the list that starts with `first`."""
    following = section.pieces[section.pieces.index(first) + 1 :][:1] if first else []
    return any(first and piece.kind == "entry" and piece.line > first.end + 1 for piece in following)


def _heading_level(section: Section) -> int:
    levels = (piece.level for piece in section.pieces if piece.level > section.level)
    return next(levels, min(section.level + 1, 6))


def _place_for_heading(section: Section, heading: str) -> int:
    """The line after which a new heading goes, in the order of Keep a Changelog."""
    name = heading_name(heading)
    later = HEADINGS[HEADINGS.index(name) + 1 :] if name in HEADINGS else ()
    after = section.heading_end
    for piece in content(section):
        if piece.kind == "heading" and (heading_name(piece.text) in later or piece.level <= section.level):
            break
        after = piece.end
    return after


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
