"""A changelog as keyed parts, and putting merged parts back in order with the gaps between them."""

from __future__ import annotations

from collections import Counter
from itertools import groupby, pairwise, zip_longest

from todo_lint.formats.changelog.parse import parse_changelog
from todo_lint.formats.changelog.titles import version_order
from todo_lint.merge.three_way import merge_lists, pick_layout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from todo_lint.formats.changelog.model import Section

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
        starts = {PREAMBLE: 0} | {key: one.start for key, one in reversed(self.sections.items())}
        starts[FOOTER] = _footer_start([changelog.preamble, *changelog.sections][-1])
        stops = [*starts.values(), len(text)][1:]
        parts = {key: text[start:stop] for (key, start), stop in zip(starts.items(), stops, strict=True)}
        self.texts = {key: part.rstrip() for key, part in parts.items() if part.strip()}
        # The white space between two neighbours, and at the end.
        pairs = pairwise([*self.texts, None])
        self.gaps = {(key, below): parts[key][len(self.texts[key]) :] for key, below in pairs if key}


def join_parts(parts: dict[Key, str], versions: Sequence[Version]) -> str:
    """`versions` are the base, ours and theirs."""
    order = [key for key in _order(versions) if key in parts]
    return "".join(parts[key] + _gap(versions, key, below) for key, below in zip_longest(order, order[1:]))


def _gap(versions: Sequence[Version], key: Key, below: Key | None) -> str:
    base, *sides = (version.gaps.get((key, below), "") for version in versions)
    known = [gap for gap in sides if gap]
    return pick_layout(base, known) if known else "\n" * (2 if below else 1)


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
    return min(last.start + sum(len(one) + 1 for one in above), last.stop)
