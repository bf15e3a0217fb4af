"""C5: new lines keep the style of a file that follows Keep a Changelog."""

from __future__ import annotations

from collections import Counter
from itertools import islice

from todo_lint.formats.changelog.model import HEADINGS, heading_name
from todo_lint.formats.text import nearest
from todo_lint.rules.rule import WARNING, Example, Rule
from todo_lint.rules.samples import ADDED, MAIL, RELEASE, changelog

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from todo_lint.formats.changelog.compare import Comparison
    from todo_lint.formats.changelog.model import Changelog, Piece, Section
    from todo_lint.rules.rule import Finding

# So many sections tell what style a file has today.
_SAMPLE = 8

C5 = Rule(
    "C5",
    WARNING,
    "New lines depart from Keep a Changelog",
    "In a file that follows it, each entry stands under one of its six headings, a heading appears once in "
    "a section, and a release says something and has a link line if the others do.",
    bad=Example(changelog(RELEASE, unreleased=f"### New\n\n{MAIL}"), changelog(RELEASE)),
    good=Example(changelog(RELEASE, unreleased=ADDED + MAIL), changelog(RELEASE)),
)


def check_style(
    path: str, comparisons: Sequence[Comparison], releases: Sequence[Section], has_tree: bool
) -> Iterator[Finding]:
    """`releases` are those that the change adds."""
    first = comparisons[0]
    opened = [section for section in first.new if section.is_open]
    notes = [
        *_new_faults(comparisons, [*opened, *releases], has_tree),
        *_bare_releases(first.after, releases),
    ]
    if notes and _keeps_a_changelog(first.before):
        yield from (C5.at(path, *note) for note in notes)


def _new_faults(
    comparisons: Sequence[Comparison], sections: Sequence[Section], has_tree: bool
) -> Iterator[tuple[int, str, str]]:
    """Faults of headings and entries, less those that a before had in what these sections were."""
    known: Counter[tuple[str, str]] = Counter()
    faults = [fault for section in sections for fault in _faults(section, has_tree)]
    for one in comparisons if faults else ():
        olds = one.old if set(sections) <= set(one.new) else [*one.old, *set(sections) - set(one.new)]
        known |= Counter((kind, name) for old in olds for kind, name, _ in _faults(old, has_tree))
    for kind, name, piece in faults:
        if known[kind, name]:
            known[kind, name] -= 1
        elif kind == "repeated":
            yield piece.line, f"this section has a heading {piece.text} already", "join the two lists"
        elif kind == "unknown":
            choices = ", ".join(nearest(name, HEADINGS) or HEADINGS)
            yield piece.line, f"{piece.text} is not a heading of Keep a Changelog", f"use {choices}"
        else:
            hint = f"put it under one of {', '.join(HEADINGS)}"
            yield piece.line, "this entry stands under no heading", hint


def _faults(section: Section, has_tree: bool) -> Iterator[tuple[str, str, Piece]]:
    seen = set()
    for piece in _topics(section):
        name = heading_name(piece.text)
        if name in seen or name not in HEADINGS:
            yield "repeated" if name in seen else "unknown", name, piece
        seen.add(name)
    for entry in section.entries:
        if not entry.heading and not (has_tree and entry.id):  # an archive entry's heading is D3's
            yield "bare", entry.wording, entry


def _bare_releases(after: Changelog, releases: Sequence[Section]) -> Iterator[tuple[int, str, str]]:
    new = set(releases)
    others = (
        list(islice((one for one in after.walk() if not one.is_open and one not in new), 2)) if new else []
    )
    for section in releases:
        if not any(piece.kind in ("entry", "text", "code") for piece in section.pieces):
            hint = "move its entries here from Unreleased"
            yield section.line, f"release {section.name} says nothing", hint
        if others and all(_has_link(after, one) for one in others) and not _has_link(after, section):
            hint = f"add `[{section.name}]: URL` beside the others"
            yield section.line, f"release {section.name} has no link line", hint


def _has_link(after: Changelog, section: Section) -> bool:
    names = (section.name.lower(), f"v{section.name}".lower(), section.title[1:].partition("]")[0].lower())
    return any(name in after.links for name in names) or ("](" in section.title and bool(after.links))


def _topics(section: Section) -> list[Piece]:
    return [piece for piece in section.subheadings if piece.level == section.level + 1]


def _keeps_a_changelog(before: Changelog) -> bool:
    """What the file does counts for more than what it says of itself."""
    sample = list(islice(before.walk(), _SAMPLE))
    names = [heading_name(piece.text) for section in sample for piece in _topics(section)]
    if names:
        return sum(name in HEADINGS for name in names) * 2 > len(names)
    claims = "keepachangelog" in before.preamble.text.lower().replace(" ", "")
    looks_so = any(section.title.lower() == "[unreleased]" for section in sample)
    return (claims or looks_so) and not any(section.entries for section in sample)
