"""Edits of a changelog: text in, text out, in the file's own style."""

from __future__ import annotations

from itertools import pairwise

from todo_lint.formats.changelog.contents import OPEN, read_back
from todo_lint.formats.changelog.entry import find_parts
from todo_lint.formats.changelog.model import HEADINGS, heading_name
from todo_lint.formats.changelog.parse import parse_changelog
from todo_lint.formats.changelog.placing import (
    bullet_like,
    content,
    heading_level,
    insert_block,
    outdented,
    place_for_heading,
    unreleased_heading,
    usual_bullet,
)
from todo_lint.formats.changelog.removal import remove_pieces
from todo_lint.formats.ids import KINDS, prefix_of
from todo_lint.formats.inline import GUARD, code, escape
from todo_lint.formats.text import BOM, splice

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from todo_lint.formats.changelog.model import Piece, Section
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
    waived: Iterable[str] = (),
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
        "Waived": _reasons(waived),
    }
    lead = f"**{task_id}** ({type or KINDS[prefix_of(task_id)][1]}): {_plain(title).removesuffix('.')}."
    return " ".join([lead, *(f"{name}: {value}." for name, value in parts.items() if value)])


def add_waivers(text: str, task_id: str, reasons: Iterable[str]) -> str:
    """Put further reasons at the end of the unreleased entry that the ID leads."""
    entries = parse_changelog(text).archive_entries(task_id)
    entry = next((one for one in entries if one.id == task_id and one.section.is_open), None)
    added = _reasons(one for one in reasons if entry and one.removesuffix(".") not in (entry.waived or ""))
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
    """Each (heading, text) in one pass. Those under one heading keep their order."""
    text = add_unreleased(text)
    changelog = parse_changelog(text)
    section = changelog.unreleased
    assert section
    firsts, ends = _lists(section)
    loose = {one for one, two in pairwise(section.pieces) if two.kind == "entry" and two.line > one.end + 1}
    usual, hashes = usual_bullet(changelog), "#" * heading_level(section)
    places = [place_for_heading(section, HEADINGS[rank + 1 :]) for rank in range(len(HEADINGS) + 1)]
    splices: list[Splice] = []
    blocks: dict[int, list[str]] = {}  # what goes behind a line, with a blank line above each list
    groups = _by_heading(additions)
    for name in sorted(groups, key=lambda name: (name not in ends, _rank(name))):
        (heading, entry_texts), first = groups[name], firsts.get(name)
        bullet, gap = bullet_like(first) if first else usual, [""] * (first in loose)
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
    """By a heading's name: how it was first written, and its entries."""
    groups: dict[str, tuple[str, list[str]]] = {}
    for heading, entry_text in additions:
        groups.setdefault(_name(heading), (heading, []))[1].append(entry_text)
    return groups


def _lists(section: Section) -> tuple[dict[str, Piece], dict[str, int]]:
    """By a heading's name: the first entry under it, and its last line. "" is what is above them all."""
    firsts: dict[str, Piece] = {}
    ends = {"": section.heading_end}
    for piece in content(section):
        name = _name(piece.heading)
        ends[name] = piece.end
        if piece.kind == "entry":
            firsts.setdefault(name, piece)
    return firsts, ends


def _name(heading: str) -> str:
    """A heading may be no more than an emoji."""
    return heading_name(heading) or heading


def _rank(name: str) -> int:
    return HEADINGS.index(name) if name in HEADINGS else len(HEADINGS)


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
    gone = [entry for entry in entries if entry.id == task_id and entry.section.is_open]
    return read_back("take an entry out of the changelog", text, remove_pieces(text, gone), gone=gone)


def move_entries(text: str, moves: Sequence[tuple[Piece, str]], dropped: Iterable[Piece] = ()) -> str:
    """Move entries of this very text, in order, each to a heading of Unreleased; take out `dropped`."""
    # A heading in the writer's own words goes only with its entries.
    dropped = [piece for piece in dropped if piece.kind != "heading" or _name(piece.text) in HEADINGS]
    text = remove_pieces(text, [*(entry for entry, _ in moves), *dropped])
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
