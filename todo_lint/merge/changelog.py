"""The three-way merge of a changelog: by section, and within a section by entry."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby, pairwise, zip_longest

from todo_lint.formats.changelog.edit import remove_pieces, unreleased_heading
from todo_lint.formats.changelog.headings import version_order
from todo_lint.formats.changelog.model import (
    HEADINGS,
    LINK_LINE,
    Changelog,
    Entry,
    Piece,
    Section,
    heading_name,
    parse_changelog,
)
from todo_lint.formats.ids import find_ids
from todo_lint.formats.markdown import pasted_blocks
from todo_lint.formats.text import splice
from todo_lint.merge.outline import Unit, merge_units, outline
from todo_lint.merge.three_way import (
    Conflict,
    letters,
    merge_lists,
    pick_layout,
    pick_text,
    proofread,
    refuse_doubles,
    whole_file,
    wording,
)


@whole_file
def merge_changelog(base: str, ours: str, theirs: str) -> str:
    """Merge two changelogs by section, and within a section by entry."""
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
        [
            section
            for key, section in side.sections.items()
            if not section.is_open and key not in base.sections
        ]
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
    """Merge an open section as it stands, so that every entry keeps its place.

    Where that fails, settle the clear cases first.
    """
    texts = _under_one_heading(texts)
    if not any(releases):
        with suppress(Conflict):
            merged = _merge_part(key, texts)
            if merged in texts or count_entries(merged) <= count_entries(texts[1]) | count_entries(texts[2]):
                return merged
    return _merge_part(key, settle(texts, releases, is_main=key == OPEN))


def _under_one_heading(texts: Sequence[str]) -> Sequence[str]:
    """Where each side began an Unreleased section in its own spelling, give theirs the heading of ours."""
    base, ours, theirs = texts
    if base or not ours or not theirs:
        return texts
    mine, other = _sections(ours)[0], _sections(theirs)[0]
    if (
        mine.version
        or other.version
        or mine.level != other.level
        or letters(mine.title) != letters(other.title)
    ):
        return texts
    heading = ours.split("\n")[mine.line - 1 : mine.heading_end]
    return base, ours, splice(theirs, [(other.line, other.heading_end, heading)])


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
    """Put each new heading in its place in the order of Keep a Changelog."""
    new = [unit for unit in siblings if unit.is_new and unit.kind == "heading" and unit.identity in HEADINGS]
    result = [unit for unit in siblings if unit not in new]
    for unit in new:
        later = HEADINGS[HEADINGS.index(str(unit.identity)) + 1 :]
        places = (
            index
            for index, sibling in enumerate(result)
            if sibling.kind == "heading" and sibling.identity in later
        )
        result.insert(next(places, len(result)), unit)
    return result


def _proofread(changelogs: Sequence[Changelog]) -> None:
    """Refuse a merge that lost or doubled something.

    Of (base, ours, theirs, merged), only the sections that differ are read.
    """
    versions = [[changelog.preamble, *changelog.sections] for changelog in changelogs]
    same = set.intersection(*({section.text for section in version} for version in versions))
    changed = [[section for section in version if section.text not in same] for version in versions]
    proofread(*map(_contents, changed))

    base, *others = ([entry for section in sections for entry in section.entries] for sections in changed)
    old = {entry.wording for entry in base}
    added = ([entry.wording for entry in entries if entry.section.is_open] for entries in others)
    refuse_doubles(*([wording for wording in wordings if wording not in old] for wordings in added))
    # Two entries for one ID are two tasks with one number, or one task told in two ways.
    # Only a backport, which both sides have released, may stand twice.
    unreleased = {entry.id for entry in others[-1] if entry.id and entry.section.is_open}
    refuse_doubles(*([entry.id for entry in entries if entry.id in unreleased] for entries in others))


def _contents(sections: Sequence[Section]) -> Iterator[Hashable]:
    """List what the sections hold, less subheadings, which come and go with their entries."""
    for section in sections:
        if section.version:
            yield "version", section.name
        yield from (("entry", entry.id or letters(entry.text)) for entry in section.entries)
        for piece in section.pieces:
            units = _units("\n".join(piece.lines), is_section=False) if piece.kind != "heading" else []
            yield from ((piece.kind, unit.kind, letters(unit.words)) for unit in units)


# The file as keyed parts, and putting merged parts back in order with the gaps between them

Key = tuple[str, int]  # a kind and name, and how many more of it stand further down

PREAMBLE, OPEN, FOOTER = ("preamble", 0), ("open", 0), ("footer", 0)


class Version:
    """One version of the file, cut into its preamble, its sections and its closing link lines."""

    def __init__(self, text: str) -> None:
        self.changelog = changelog = parse_changelog(text)
        self.sections: dict[Key, Section] = {}
        seen: Counter[str] = Counter()
        for section in reversed(changelog.sections):
            name = f"{'open' if section.is_open else 'release'} {section.name}"
            self.sections[OPEN if section is changelog.unreleased else (name, seen[name])] = section
            seen[name] += 1
        starts = {PREAMBLE: 0} | {key: section.start for key, section in reversed(self.sections.items())}
        starts[FOOTER] = _footer_start([changelog.preamble, *changelog.sections][-1])
        stops = [*starts.values(), len(text)][1:]
        parts = {key: text[start:stop] for (key, start), stop in zip(starts.items(), stops, strict=True)}
        self.texts = {key: part.rstrip() for key, part in parts.items() if part.strip()}
        # The white space between two neighbours, and at the end.
        pairs = pairwise([*self.texts, None])
        self.gaps = {(key, below): parts[key][len(self.texts[key]) :] for key, below in pairs if key}


def join_parts(parts: dict[Key, str], versions: Sequence[Version]) -> str:
    """Put the merged parts in order, with their gaps. `versions` are the base, ours and theirs."""
    order = [key for key in _order(versions) if key in parts]
    return "".join(parts[key] + _gap(versions, key, below) for key, below in zip_longest(order, order[1:]))


def _gap(versions: Sequence[Version], key: Key, below: Key | None) -> str:
    base, *sides = (version.gaps.get((key, below), "") for version in versions)
    known = [gap for gap in sides if gap]
    if known:
        return pick_layout(base, known)
    return "\n\n" if below else "\n"


def _order(versions: Sequence[Version]) -> list[Key]:
    """The parts in order. Where both sides put releases in one place, the newest comes first."""
    base, ours, theirs = versions
    # The three fixed parts have their place, even where one side removed them.
    removable = [key for key in base.texts if key not in (PREAMBLE, OPEN, FOOTER)]
    merged = merge_lists(removable, [*ours.texts], [*theirs.texts])
    sections = ours.sections | theirs.sections
    order: list[Key] = []
    for is_new, keys in groupby(merged, lambda key: key[0].startswith("release") and key not in base.texts):
        run = list(keys)
        if is_new and not any(side.texts.keys() >= set(run) for side in (ours, theirs)):
            run.sort(
                key=lambda key: (sections[key].date or "", version_order(sections[key].version or "")),
                reverse=True,
            )
        order += run
    leading = {*ours.changelog.open_sections, *theirs.changelog.open_sections}
    rank = {PREAMBLE: 0, FOOTER: 3}
    return sorted(order, key=lambda key: rank.get(key, 1 if sections.get(key) in leading else 2))


def _footer_start(last: Section) -> int:
    """The offset of the link lines that close the file."""
    line = last.line + len(last.lines)
    for piece in reversed(last.pieces):
        if piece.kind not in ("link", "comment"):
            break
        line = piece.line if piece.kind == "link" else line
    above = last.text.split("\n")[: line - last.line]
    return min(last.start + sum(len(row) + 1 for row in above), last.stop)


# Before an open section is merged: taking out what one side has released, removed or has too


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
    gone = {words for words in base if (words in sides[0]) != (words in sides[1])}
    gone |= (base & shipped[0] & shipped[1]) - (sides[0] & sides[1])  # a backport leaves its entry open
    unwanted = [gone, gone | (shipped[1] - base), gone | (shipped[0] - base)]
    unwanted[2] |= _new_entries(texts[0], texts[1])
    texts = [_without(text, wordings, texts) for text, wordings in zip(texts, unwanted, strict=True)]
    if texts[0] and not all(texts) and any(releases):
        return _after_last_release(texts, is_main)
    return texts


def count_entries(text: str) -> Counter[str]:
    """Count each entry, by its wording."""
    return Counter(entry.wording for entry in _entries(text))


def _new_entries(base: str, side: str) -> set[str]:
    """Find the entries that a side added.

    An old entry that was changed below its first paragraph, or that keeps its ID, is not new.
    """
    old = {key for entry in _entries(base) for key in (entry.wording, entry.id or wording(entry.text))}
    return {
        entry.wording
        for entry in _entries(side)
        if old.isdisjoint((entry.wording, entry.id or wording(entry.text)))
    }


def _refuse_clashes(base: set[str], sides: Sequence[set[str]], releases: Sequence[Sequence[Section]]) -> None:
    """Raise `Conflict` if one side released an entry that the other reworded, removed, or released as another
    version.
    """
    homes = [
        {entry.wording: release.name for release in sections for entry in release.entries}
        for sections in releases
    ]
    for own, other, others_open in ((homes[0], homes[1], sides[1]), (homes[1], homes[0], sides[0])):
        if any(other.get(entry) != own[entry] for entry in base & own.keys() - others_open):
            raise Conflict


def _refuse_lookalikes(base: set[str], sides: Sequence[Sequence[Section]]) -> None:
    """Raise `Conflict` if the sides added texts that differ only in signs or spaces, so that neither is
    surely a copy.
    """
    ours, theirs = ([piece for piece in _pieces(side) if piece.kind in ("entry", "text")] for side in sides)
    shared = ({piece.wording for piece in ours} & {piece.wording for piece in theirs}) - base
    mine, other = ({piece.spelling for piece in side if piece.wording in shared} for side in (ours, theirs))
    if mine != other:
        raise Conflict


def _after_last_release(texts: list[str], is_main: bool) -> list[str]:
    """Keep an open section that one side released and removed, only for what the other side added."""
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
