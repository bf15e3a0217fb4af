"""Edits of a changelog: text in, text out, in the file's own style."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from todo_lint.formats.changelog.compare import compare
from todo_lint.formats.changelog.model import (
    CHECKED_BY,
    HEADINGS,
    SIGNED_OFF,
    Changelog,
    Piece,
    Section,
    find_parts,
    heading_name,
    parse_changelog,
)
from todo_lint.formats.ids import KINDS, prefix_of
from todo_lint.formats.markdown import GUARD, code, escape
from todo_lint.formats.text import BOM, Splice, confirm, set_apart, splice

# Each release has its own Added and Fixed, which markdownlint would take for duplicates.
_REPEATED_HEADINGS = '<!-- markdownlint-configure-file { "MD024": { "siblings_only": true } } -->'
EMPTY = f"# Changelog\n\n{_REPEATED_HEADINGS}\n\n## [Unreleased]\n"
EMPTY_ARCHIVE = f"# Finished tasks\n\n{_REPEATED_HEADINGS}\n\n## [Unreleased]\n"


def archive_text(
    task_id: str,
    title: str,
    *,
    type: str | None = None,
    ref: str | None = None,
    validated: Iterable[str] = (),
    signed_off: str | None = None,
    origin: str | None = None,
    docs: Iterable[str] = (),
    dropped: Iterable[str] = (),
    includes: Iterable[str] = (),
    child_checks: Iterable[str] = (),
    waived: Iterable[str] = (),
) -> str:
    """An archive entry without its bullet. The type defaults to that of the ID's prefix."""
    paths = ", ".join(map(_plain, docs))
    checks = ", ".join(map(code, child_checks))
    parts = {
        "Ref": _plain(ref or ""),
        "Validated": f"{SIGNED_OFF}, {_reasons([signed_off])}"
        if signed_off
        else ", ".join(map(code, validated)),
        "From": origin,
        "Docs": paths and f"updated {paths}",
        "Dropped": ", ".join(dropped),
        "Includes": ", ".join(includes) + (checks and f" ({CHECKED_BY} {checks})"),
        "Waived": _reasons(waived),
    }
    lead = f"**{task_id}** ({type or KINDS[prefix_of(task_id)][1]}): {_plain(title).removesuffix('.')}."
    return " ".join([lead, *(f"{name}: {value}." for name, value in parts.items() if value)])


def add_waivers(text: str, task_id: str, reasons: Iterable[str]) -> str:
    """Put further reasons at the end of the unreleased entry that the ID leads."""
    entries = parse_changelog(text).archive_entries(task_id)
    entry = next((entry for entry in entries if entry.id == task_id and entry.section.is_open), None)
    added = _reasons(
        reason for reason in reasons if entry and reason.removesuffix(".") not in (entry.waived or "")
    )
    if not entry or not added:
        return text
    joint = "; " if entry.waived else ". Waived: "
    last = entry.lines[-1].rstrip().removesuffix(".")
    return splice(text, [(entry.end, entry.end, [f"{last}{joint}{added}."])])


def _reasons(reasons: Iterable[str]) -> str:
    return _plain("; ".join(reason.removesuffix(".") for reason in reasons))


def add_entry(text: str, heading: str, entry_text: str) -> str:
    """Make `entry_text`, which has no bullet, the first item under a heading of Unreleased.

    The section and the heading are created if need be. With `heading=""` it goes above all headings.
    """
    added = _with_entries(text, [(heading, entry_text)])
    entry = "entry", " ".join(entry_text.split()), OPEN
    return read_back("add an entry to the changelog", text, added, [entry])


def _with_entries(text: str, additions: Iterable[tuple[str, str]]) -> str:
    """Add each (heading, text) to Unreleased in one pass. Those under one heading keep their order."""
    text = add_unreleased(text)
    changelog = parse_changelog(text)
    section = changelog.unreleased
    assert section
    firsts, ends = _lists(section)
    loose = {
        above
        for above, below in pairwise(section.pieces)
        if below.kind == "entry" and below.line > above.end + 1
    }
    usual, hashes = usual_bullet(changelog), "#" * heading_level(section)
    places = [place_for_heading(section, HEADINGS[rank + 1 :]) for rank in range(len(HEADINGS) + 1)]
    splices: list[Splice] = []
    blocks: dict[int, list[str]] = {}  # what goes behind a line, with a blank line above each list
    groups = _by_heading(additions)
    for name in sorted(groups, key=lambda name: (name not in ends, _rank(name))):
        (heading, entry_texts), first = groups[name], firsts.get(name)
        bullet = bullet_like(first) if first else usual
        gap = [""] if first in loose else []
        lines = [line for entry in entry_texts for line in (*_item_lines(bullet, entry), *gap)]
        if first:
            splices.append((first.line, first.line - 1, lines))
        elif name in ends:
            blocks.setdefault(ends[name], []).extend(["", *lines])
        else:
            blocks.setdefault(places[_rank(name)], []).extend(["", f"{hashes} {heading}", "", *lines])
    rows = text.split("\n")
    for after, lines in blocks.items():
        splices += [insert_block(section, after, lines[1:]), *outdented(rows, after)]
    return splice(text, splices)


def _by_heading(additions: Iterable[tuple[str, str]]) -> dict[str, tuple[str, list[str]]]:
    """Group additions by their heading's name, giving how it was first written, and its entries."""
    groups: dict[str, tuple[str, list[str]]] = {}
    for heading, entry_text in additions:
        groups.setdefault(_name(heading), (heading, []))[1].append(entry_text)
    return groups


def _lists(section: Section) -> tuple[dict[str, Piece], dict[str, int]]:
    """Find the first entry under each heading, and the last line, by its name.

    "" is what is above them all.
    """
    firsts: dict[str, Piece] = {}
    ends = {"": section.heading_end}
    for piece in content(section):
        name = _name(piece.heading)
        ends[name] = piece.end
        if piece.kind == "entry":
            firsts.setdefault(name, piece)
    return firsts, ends


def _name(heading: str) -> str:
    """Name a heading, which may be no more than an emoji."""
    return heading_name(heading) or heading


def _rank(name: str) -> int:
    return HEADINGS.index(name) if name in HEADINGS else len(HEADINGS)


def add_unreleased(text: str) -> str:
    """Give the file an open section if it has none."""
    if not text.removeprefix(BOM).strip():
        return splice(text, [(1, text.count("\n") + 1, ["# Changelog", "", "## [Unreleased]"])])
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
    gone = [entry for entry in entries if entry.id == task_id and entry.section.is_open]
    for bullet in (entry for record in gone for entry in record.section.entries if entry.line == record.line):
        if others := [entry.record for entry in bullet.records if entry.id != task_id]:
            nested = bullet.body.removeprefix(" ".join(bullet.text.split()))
            return splice(
                text, [(bullet.line, bullet.end, [bullet_like(bullet) + " ".join(others) + nested])]
            )
    return read_back("take an entry out of the changelog", text, remove_pieces(text, gone), gone=gone)


def move_entries(text: str, moves: Sequence[tuple[Piece, str]], dropped: Iterable[Piece] = ()) -> str:
    """Move entries of this very text, in order, each to a heading of Unreleased; take out `dropped`."""
    # A heading in the writer's own words goes only with its entries.
    dropped = [piece for piece in dropped if piece.kind != "heading" or _name(piece.text) in HEADINGS]
    text = remove_pieces(text, [*(entry for entry, _ in moves), *dropped])
    return move_in(text, moves)


def move_in(text: str, moves: Sequence[tuple[Piece, str]]) -> str:
    """Write entries of any changelog, in order, each under a heading of Unreleased."""
    return _with_entries(text, [(heading, _entry_body(entry)) for entry, heading in moves]) if moves else text


def _entry_body(entry: Piece) -> str:
    """Its lines as typed, less the bullet and the indent that goes with it."""
    first, *rest = entry.lines
    words, margin = first.lstrip()[len(entry.bullet) :].lstrip(), entry.margin
    rest = [line.expandtabs(4) if line.startswith("\t") else line for line in rest]
    return "\n".join([words, *(line[:margin].lstrip() + line[margin:] for line in rest)])


def _plain(text: str) -> str:
    """A user's text, with nothing that could be read as a part's name."""
    text = escape(text)
    for found in reversed(find_parts(f"{text}.")):
        text = text[: found.end()] + GUARD + text[found.end() :].lstrip()
    return text


def _item_lines(bullet: str, entry_text: str) -> list[str]:
    first, *rest = entry_text.split("\n")
    return [bullet + first, *(line and " " * len(bullet) + line for line in rest)]


# Where new lines go, and how they come to look like their neighbours


def content(section: Section) -> list[Piece]:
    """List a section's pieces, less the link lines, comments and anchors at its end, which speak of other
    sections.
    """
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
    """Write a heading at the model's level, and underlined if that is."""
    if model.heading_end > model.line:
        return [title, "=-"[model.level - 1] * len(title)]
    return [f"{'#' * model.level} {title}"]


def insert_block(section: Section, after: int, lines: Sequence[str]) -> Splice:
    """Put lines behind line `after` of the section, with a blank line on each side."""
    index = after + 1 - section.line
    crowded = section.lines[index].strip() if index < len(section.lines) else not section.is_last
    return set_apart(after, lines, is_followed=bool(crowded))


def outdented(lines: Sequence[str], after: int) -> list[Splice]:
    """Outdent a heading that follows line `after`, since a new list above it would take it in."""
    below = ((index + 1, lines[index]) for index in range(after, len(lines)))
    number, line = next(((number, line) for number, line in below if line.strip()), (0, ""))
    return [(number, number, [line.strip()])] if line.startswith("  ") and line[:4].strip() else []


def usual_bullet(changelog: Changelog) -> str:
    """What starts an entry in this file."""
    entries = (entry for section in changelog.walk() for entry in section.entries)
    return next((bullet_like(entry) for entry in entries if len(entry.bullet) == 1), "- ")


def bullet_like(model: Piece) -> str:
    """What starts an item like this one: indent, bullet and space."""
    gap = model.margin - model.indent - len(model.bullet)
    return " " * min(model.indent, 3) + model.bullet + " " * (gap if 0 < gap < 5 else 1)


def heading_level(section: Section) -> int:
    """The level for a new heading inside the section."""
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


# Taking pieces out, with the headings and blank lines that were there for them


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
    """Cut out each run of pieces with the blank lines on one side, so that one gap is left, the wider."""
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


# Checking that an edit left the rest as it was

Thing = tuple[str, str, str | None]  # a kind, its words, and for an entry its version or OPEN

OPEN = "open"


def read_back(what: str, old: str, new: str, added: Iterable[Thing] = (), gone: Iterable[Piece] = ()) -> str:
    """Return the new text if it holds all that the old one did, but for these changes.

    Else raise `Misread`.
    """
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
    """List what the pieces say, less headings and link lines, which are the edits' to write."""
    for piece in pieces:
        if piece.kind not in ("heading", "link"):
            yield piece.kind, piece.body, _home(piece.section) if piece.kind == "entry" else None


def _home(section: Section) -> str | None:
    return OPEN if section.is_open else section.version
