"""The three-way merge of a changelog: by section, and within a section by entry."""

from __future__ import annotations

from contextlib import suppress

from todo_lint.formats.changelog.model import HEADINGS, LINK_LINE, heading_name
from todo_lint.formats.changelog.parse import parse_changelog
from todo_lint.formats.ids import find_ids
from todo_lint.formats.markdown import pasted_blocks
from todo_lint.merge.outline import outline
from todo_lint.merge.parts import FOOTER, OPEN, PREAMBLE, Version, join_parts
from todo_lint.merge.proofread import letters, proofread, refuse_doubles
from todo_lint.merge.saved import whole_file
from todo_lint.merge.three_way import Conflict, pick_text
from todo_lint.merge.units import merge_units
from todo_lint.merge.unreleased import count_entries, settle

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Hashable, Iterator, Sequence

    from todo_lint.formats.changelog.model import Changelog, Section
    from todo_lint.merge.outline import Unit
    from todo_lint.merge.parts import Key


@whole_file
def merge_changelog(base: str, ours: str, theirs: str) -> str:
    versions = [Version(text) for text in (base, ours, theirs)]
    parts = _merge_parts(versions)
    merged = join_parts(parts, versions)
    read = parse_changelog(merged)
    if len(read.sections) != len(parts.keys() - {PREAMBLE, FOOTER}):
        raise Conflict
    _proofread([*(version.changelog for version in versions), read])
    return merged


def _merge_parts(versions: Sequence[Version]) -> dict[Key, str]:
    base, *sides = versions
    releases = [
        [one for key, one in side.sections.items() if not one.is_open and key not in base.sections]
        for side in sides
    ]
    merged: dict[Key, str] = {}
    for key in sides[0].texts | sides[1].texts:
        texts = [version.texts.get(key, "") for version in versions]
        is_open = key[0].startswith("open")
        if text := _merge_open(key, texts, releases) if is_open else _merge_part(key, texts):
            merged[key] = text
    return merged


def _merge_open(key: Key, texts: Sequence[str], releases: Sequence[Sequence[Section]]) -> str:
    """Merged as it stands, every entry keeps its place. Where that fails, the clear cases go first."""
    if not any(releases):
        with suppress(Conflict):
            merged = _merge_part(key, texts)
            if merged in texts or count_entries(merged) <= count_entries(texts[1]) | count_entries(texts[2]):
                return merged
    return _merge_part(key, settle(texts, releases, is_main=key == OPEN))


def _merge_part(key: Key, texts: Sequence[str]) -> str:
    is_section = key not in (PREAMBLE, FOOTER)
    # A section that one side removed, or that each side released on its own, is not taken apart.
    is_whole = not all(texts) if texts[0] else key[0].startswith("release")
    if len(set(texts)) < 3 or (is_section and is_whole):
        return pick_text(*texts)
    return merge_units(texts, lambda text: _units(text, is_section), _tidy).rstrip()


def _units(text: str, is_section: bool) -> list[Unit]:
    units: list[Unit] = []
    for unit in outline(text, pasted_blocks):
        link = LINK_LINE.match(unit.text.strip()) if unit.kind == "text" else None
        if unit.kind == "text" and not (link or unit.gap) and units and units[-1].kind == "item":
            units[-1].text += "\n" + unit.text  # wrapped without an indent
            units[-1].words = f"{units[-1].words} {unit.words}".lstrip()
            continue
        units.append(unit)
        if link:
            unit.kind, unit.identity = "link", link[1].lower()
        elif unit.kind == "heading":
            unit.identity = "section" if is_section and unit is units[0] else heading_name(unit.words)
        elif (
            unit.kind == "item"
            and unit.parent is unit.section
            and unit.words.upper().startswith(("FEAT-", "FIX-", "TASK-"))
        ):
            unit.identity = next(iter(find_ids(unit.words)), None)
    return units


def _tidy(siblings: list[Unit]) -> list[Unit]:
    """A new heading takes its place in the order of Keep a Changelog."""
    new = [unit for unit in siblings if unit.is_new and unit.kind == "heading" and unit.identity in HEADINGS]
    result = [unit for unit in siblings if unit not in new]
    for unit in new:
        later = HEADINGS[HEADINGS.index(str(unit.identity)) + 1 :]
        places = (
            index for index, one in enumerate(result) if one.kind == "heading" and one.identity in later
        )
        result.insert(next(places, len(result)), unit)
    return result


def _proofread(changelogs: Sequence[Changelog]) -> None:
    """Of (base, ours, theirs, merged), only the sections that differ are read."""
    versions = [[changelog.preamble, *changelog.sections] for changelog in changelogs]
    same = set.intersection(*({section.text for section in version} for version in versions))
    changed = [[section for section in version if section.text not in same] for version in versions]
    proofread(*map(_contents, changed))

    base, *others = ([entry for section in sections for entry in section.entries] for sections in changed)
    old = {entry.wording for entry in base}
    added = ([one.wording for one in entries if one.section.is_open] for entries in others)
    refuse_doubles(*([wording for wording in wordings if wording not in old] for wordings in added))
    # Two entries for one ID are two tasks with one number, or one task told in two ways.
    # Only a backport, which both sides have released, may stand twice.
    unreleased = {entry.id for entry in others[-1] if entry.id and entry.section.is_open}
    refuse_doubles(*([entry.id for entry in entries if entry.id in unreleased] for entries in others))


def _contents(sections: Sequence[Section]) -> Iterator[Hashable]:
    """Subheadings are left out, since they come and go with their entries."""
    for section in sections:
        if section.version:
            yield "version", section.name
        yield from (("entry", entry.id or letters(entry.text)) for entry in section.entries)
        for piece in section.pieces:
            units = _units("\n".join(piece.lines), is_section=False) if piece.kind != "heading" else []
            yield from ((piece.kind, unit.kind, letters(unit.words)) for unit in units)
