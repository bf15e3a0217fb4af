"""The three-way merge of a changelog: by section, and within a section by entry."""

from __future__ import annotations

from collections import Counter
from contextlib import suppress
from itertools import groupby, pairwise, zip_longest

from todo_lint.formats.changelog.model import HEADINGS, LINK_LINE, heading_name
from todo_lint.formats.changelog.parse import parse_changelog
from todo_lint.formats.changelog.titles import version_order
from todo_lint.formats.ids import find_ids
from todo_lint.formats.markdown import pasted_blocks
from todo_lint.merge.outline import outline
from todo_lint.merge.proofread import letters, proofread
from todo_lint.merge.saved import whole_file
from todo_lint.merge.three_way import Conflict, merge_lists, pick_layout, pick_text
from todo_lint.merge.units import merge_units
from todo_lint.merge.unreleased import count_entries, settle

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from todo_lint.formats.changelog.model import Changelog, Section
    from todo_lint.merge.outline import Unit

    Key = tuple[str, int]  # a kind and name, and how many more of it stand further down

PREAMBLE, OPEN, FOOTER = ("preamble", 0), ("open", 0), ("footer", 0)


class _Version:
    """One version of the file, cut into its preamble, its sections and its closing link lines."""

    def __init__(self, text: str) -> None:
        self.changelog = changelog = parse_changelog(text)
        self.sections: dict[Key, Section] = {}
        seen: Counter[str] = Counter()
        for section in reversed(changelog.sections):
            name = f"{'open' if section.is_open else 'release'} {section.name}"
            self.sections[OPEN if section is changelog.unreleased else (name, seen[name])] = section
            seen[name] += 1
        starts = {PREAMBLE: 0} | {key: one.start for key, one in reversed(self.sections.items())}
        starts[FOOTER] = _footer_start([changelog.preamble, *changelog.sections][-1])
        stops = [*starts.values(), len(text)][1:]
        parts = {key: text[start:stop] for (key, start), stop in zip(starts.items(), stops, strict=True)}
        self.texts = {key: part.rstrip() for key, part in parts.items() if part.strip()}
        # The white space between two neighbours, and at the end.
        pairs = pairwise([*self.texts, None])
        self.gaps = {(key, below): parts[key][len(self.texts[key]) :] for key, below in pairs if key}


@whole_file
def merge_changelog(base: str, ours: str, theirs: str) -> str:
    versions = [_Version(text) for text in (base, ours, theirs)]
    parts = _merge_parts(versions)
    order = [key for key in _order(versions) if key in parts]
    merged = "".join(parts[key] + _gap(versions, key, below) for key, below in zip_longest(order, order[1:]))
    _proofread([*(version.changelog for version in versions), parse_changelog(merged)])
    return merged


def _merge_parts(versions: Sequence[_Version]) -> dict[Key, str]:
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


def _gap(versions: Sequence[_Version], key: Key, below: Key | None) -> str:
    base, *sides = (version.gaps.get((key, below), "") for version in versions)
    known = [gap for gap in sides if gap]
    return pick_layout(base, known) if known else "\n" * (2 if below else 1)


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


def _order(versions: Sequence[_Version]) -> list[Key]:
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
    return min(last.start + sum(len(one) + 1 for one in above), last.stop)


def _proofread(changelogs: Sequence[Changelog]) -> None:
    """Of (base, ours, theirs, merged), only the sections that differ are read."""
    versions = [[changelog.preamble, *changelog.sections] for changelog in changelogs]
    same = set.intersection(*({section.text for section in version} for version in versions))
    changed = [[section for section in version if section.text not in same] for version in versions]
    proofread(*map(_contents, changed))

    # Two entries for one ID are two tasks with one number, or one task told in two ways.
    # Only a backport, which both sides have released, may stand twice.
    _, ours, theirs, merged = (Counter(one.id for part in parts for one in part.entries) for parts in changed)
    unreleased = {one.id for part in changed[-1] if part.is_open for one in part.entries if one.id}
    if any(merged[task_id] > max(ours[task_id], theirs[task_id]) for task_id in unreleased):
        raise Conflict


def _contents(sections: Sequence[Section]) -> Iterator[tuple[str, str]]:
    """Subheadings are left out, since they come and go with their entries."""
    for section in sections:
        if section.version:
            yield "version", section.name
        yield from (("entry", entry.id or letters(entry.text)) for entry in section.entries)
        units = _units(section.text, is_section=False)
        yield from ((unit.kind, letters(unit.words)) for unit in units if unit.kind != "heading")
