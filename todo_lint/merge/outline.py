"""The three-way merge of a Markdown outline: nested units such as headings, list items and lines.

The changelog, the plan and the matrix are each merged this way.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import count, pairwise

from todo_lint.formats.markdown import Block, blocks, unescape, without_emphasis
from todo_lint.merge.three_way import (
    Conflict,
    merge_lists,
    pick,
    pick_layout,
    pick_text,
    refuse_doubles,
    wording,
)

TOP = 0  # the key of the file itself


class Unit:
    """One block. `key` is the same for the same unit in every version."""

    key = -1
    is_new = False
    is_layout = False  # it says nothing, so either side's text will do
    # A unit with an identity (a task's ID, a Req, a phase's label) is that one wherever it stands.
    identity: Hashable = None
    parts: Sequence[str] = ()  # its text in pieces, where the sides may each change another piece

    def __init__(self, block: Block, text: str, gap: int, parent: Unit | None) -> None:
        self.block, self.kind, self.line = block, block.kind, block.line
        self.text, self.gap, self.parent = text, gap, parent  # `gap` counts the blank lines above it
        self.words = without_emphasis(unescape(block.text))
        self.section: Unit | None = parent if not parent or parent.kind == "heading" else parent.section

    @property
    def parent_key(self) -> int:
        return self.parent.key if self.parent else TOP

    @property
    def name(self) -> Hashable:
        return self.kind, self.identity or self.words


def outline(text: str, read: Callable[[str], list[Block]] = blocks) -> list[Unit]:
    """Cut a text into its units, in order."""
    lines = text.split("\n")
    units: list[Unit] = []
    above: list[Unit] = []
    end = 0
    for block in read(text):
        while above and not _holds(above[-1], block):
            above.pop()
        own = "\n".join(lines[block.line - 1 : block.end])
        units.append(Unit(block, own, block.line - end - 1, above[-1] if above else None))
        if block.kind in ("heading", "item"):
            above.append(units[-1])
        end = block.end
    return units


def assign_keys(base: list[Unit], *sides: list[Unit]) -> None:
    """Give each unit of a side the key of the base's unit that it continues, or else a new one."""
    for key, unit in enumerate(base, TOP + 1):
        unit.key = key
    added: dict[Hashable, int] = defaultdict(count(len(base) + 1).__next__)  # both sides may add one unit
    for side in sides:
        for is_heading, ways in ((True, _HEADING_WAYS), (False, _BODY_WAYS)):
            old, new = (
                [unit for unit in units if (unit.kind == "heading") == is_heading] for units in (base, side)
            )
            for way in ways:
                old = _match(old, (unit for unit in new if unit.key < 0), way)
            _match_rest(new, _places(base, old), added)


def _holds(unit: Unit, block: Block) -> bool:
    if unit.kind == "heading":
        return block.kind != "heading" or block.level > unit.block.level
    return block.kind != "heading" and block.indent >= unit.block.indent + 2


def _match(old: list[Unit], new: Iterable[Unit], way: Callable[[Unit], Hashable]) -> list[Unit]:
    """Pair, in order, the units that are alike in one way. Returns the old ones left."""
    waiting: dict[Hashable, deque[Unit]] = {}
    for unit in old:
        waiting.setdefault(way(unit), deque()).append(unit)
    taken = set()
    for unit in new:
        if way(unit) and (alike := waiting.get(way(unit))):
            unit.key = alike.popleft().key
            taken.add(unit.key)
    return [unit for unit in old if unit.key not in taken]


def _match_rest(new: list[Unit], places: dict[Hashable, int], added: dict[Hashable, int]) -> None:
    """Match each unit that stands just where one is missing with that one, as reworded. Any other is new."""
    previous: dict[int, int] = {}
    seen: Counter[Hashable] = Counter()
    for unit in new:
        place = (unit.parent_key, previous.get(unit.parent_key), unit.kind)
        if unit.key < 0 and not unit.identity and place in places:
            unit.key = places.pop(place)
        elif unit.key < 0:
            name = (None if unit.identity else unit.parent_key, unit.name)
            seen[name] += 1
            unit.key, unit.is_new = added[name, seen[name]], True
        previous[unit.parent_key] = unit.key


def _places(base: list[Unit], left: list[Unit]) -> dict[Hashable, int]:
    """Each unmatched unit by where it stood: under what, and after what."""
    wanted = {unit.key for unit in left if not unit.identity}
    places: dict[Hashable, int] = {}
    previous: dict[tuple[int, bool], int] = {}
    for unit in base:
        siblings = (unit.parent_key, unit.kind == "heading")
        if unit.key in wanted:
            places[unit.parent_key, previous.get(siblings), unit.kind] = unit.key
        previous[siblings] = unit.key
    return places


# Surest first. A heading's words outlast a renumbering, and its identity a new title.
_HEADING_WAYS: tuple[Callable[[Unit], Hashable], ...] = (
    lambda unit: (unit.parent and unit.parent.words, unit.identity, unit.words),
    lambda unit: (unit.identity, unit.words),
    lambda unit: unit.words,
    lambda unit: unit.identity,
)
_BODY_WAYS: tuple[Callable[[Unit], Hashable], ...] = (
    lambda unit: (unit.section and unit.section.key, unit.parent and unit.parent.name, unit.name),
    lambda unit: (unit.section and unit.section.key, unit.name),
    lambda unit: unit.name,  # moved
)


# Merging each unit's text, its place, and the order of its siblings

UnitsByKey = dict[int, Unit]
Kept = dict[int, tuple[Unit, int, str]]  # each unit that stays, with its parent's key and its text

_LONGEST_COMPARED = 500  # characters; difflib is quadratic


def merge_units(
    texts: Sequence[str], read: Callable[[str], list[Unit]], tidy: Callable[[list[Unit]], list[Unit]] = list
) -> str:
    """Merge (base, ours, theirs), each cut up by `read`. `tidy` may rearrange each run of siblings."""
    outlines = [read(text) for text in texts]
    assign_keys(*outlines)
    kept = _kept(*({unit.key: unit for unit in units} for units in outlines))
    order = _in_order(kept, outlines, tidy)
    merged = "".join(line + "\n" for line in _write(order, kept, outlines))
    proofread_outline(read(merged), {key: kept[key][1] for key in order}, outlines)
    return merged


def _kept(base: UnitsByKey, ours: UnitsByKey, theirs: UnitsByKey) -> Kept:
    kept = {}
    for key, unit in (theirs | ours).items():
        trio = [version.get(key) for version in (base, ours, theirs)]
        if all(trio):
            units = base[key], ours[key], theirs[key]
            kept[key] = unit, pick(*(version.parent_key for version in units)), _text(*units)
        elif state := pick(*(copy and (copy.parent_key, wording(copy.text)) for copy in trio)):
            kept[key] = unit, state[0], unit.text
    return kept


def _text(base: Unit, ours: Unit, theirs: Unit) -> str:
    if len({base.text, ours.text, theirs.text}) < 3:
        return pick(base.text, ours.text, theirs.text)
    if base.is_layout and ours.text.count("|") == theirs.text.count("|"):
        return ours.text
    if len(base.parts) == len(ours.parts) == len(theirs.parts) > 0 and (
        base.identity or (_is_alike(base.words, ours.words) and _is_alike(base.words, theirs.words))
    ):
        return "".join(map(pick_text, base.parts, ours.parts, theirs.parts))
    return pick_text(base.text, ours.text, theirs.text)


def _is_alike(old: str, new: str) -> bool:
    """Whether a unit was reworded and not replaced: a tick must not pass to its successor."""
    fewer, more = sorted((set(re.findall(r"\w+", text.casefold())) for text in (old, new)), key=len)
    matcher = SequenceMatcher(None, old[:_LONGEST_COMPARED], new[:_LONGEST_COMPARED])
    return fewer <= more or matcher.ratio() > 0.8


def _in_order(kept: Kept, outlines: list[list[Unit]], tidy: Callable[[list[Unit]], list[Unit]]) -> list[int]:
    children: dict[int, list[list[Unit]]] = {}
    for index, units in enumerate(outlines):
        for unit in units:
            if unit.key in kept and kept[unit.key][1] == unit.parent_key:
                children.setdefault(unit.parent_key, [[], [], []])[index].append(unit)
    order, pending = [], [TOP]
    while pending:
        order.append(pending.pop())
        siblings = _siblings(*children.get(order[-1], [[], [], []]))
        # What follows a subheading would belong to it.
        siblings.sort(key=lambda unit: unit.kind == "heading")
        pending += [unit.key for unit in reversed(tidy(siblings))]
    if len(order) <= len(kept):  # one side put something under what the other removed
        raise Conflict
    return order[1:]


def _siblings(base: list[Unit], ours: list[Unit], theirs: list[Unit]) -> list[Unit]:
    old, mine, other = ([unit.key for unit in units] for units in (base, ours, theirs))
    shared = set(mine) & set(other)
    if _new_prose(ours, shared) & _new_prose(theirs, shared):
        raise Conflict
    units = {unit.key: unit for unit in (*theirs, *ours)}
    return [units[key] for key in merge_lists(old, mine, other)]


def _new_prose(side: list[Unit], shared: set[int]) -> set[tuple[int, str]]:
    """Where this side alone wrote prose, and of what kind. Unlike two items, two such texts may disagree."""
    anchors, anchor = set(), TOP
    for unit in side:
        if unit.key in shared:
            anchor = unit.key
        elif unit.kind in ("text", "code", "goal", "depends"):
            anchors.add((anchor, unit.kind))
    return anchors


def _write(order: list[int], kept: Kept, outlines: list[list[Unit]]) -> list[str]:
    """Write the units as lines.

    Neighbours keep the blank lines that a side had between them; new neighbours get the usual.
    """
    gaps = [{(above.key, below.key): below.gap for above, below in pairwise(units)} for units in outlines]
    lines = [kept[key][2] for key in order[:1]]
    for pair in pairwise(order):
        above, below = (kept[key][0] for key in pair)
        base, *sides = (version.get(pair) for version in gaps)
        known = [gap for gap in sides if gap is not None]
        blank_lines = (pick_layout(base, known) or 0) if known else _usual_gap(above, below)
        lines += [""] * blank_lines
        lines.append(kept[pair[1]][2])
    return lines


def _usual_gap(above: Unit, below: Unit) -> int:
    if above.kind == below.kind and below.kind in ("item", "row"):
        return 0
    is_swallowed = above.kind == "item" and below.kind in ("text", "link")
    return max(below.gap, 1) if is_swallowed or below.kind in ("item", "heading") else below.gap


def proofread_outline(merged: list[Unit], parents: Mapping[int, int], outlines: Sequence[list[Unit]]) -> None:
    """Refuse a merged outline that does not read back as it was written.

    `parents` holds the key of each unit that was written, in order, with that of its parent.
    """
    for unit, key in zip(merged, parents, strict=False):
        unit.key = key
    # An item swallows a new neighbour that is indented further, and a fence that is never closed all.
    if [unit.parent_key for unit in merged] != list(parents.values()):
        raise Conflict
    # One side may have reworded a unit into what the other side added.
    refuse_doubles(*([(unit.parent_key, unit.name) for unit in units] for units in (*outlines[1:], merged)))
    if _doubles_a_line(*outlines, merged):
        raise Conflict


def _doubles_a_line(*outlines: list[Unit]) -> bool:
    """Whether a continuation line stands twice, as when each side cut in above it and took it along."""
    base, ours, theirs, merged = (
        Counter(line for unit in units for line in _lines(unit)) for units in outlines
    )
    return any(
        merged[line] > max(ours[line], theirs[line], ours[line] + theirs[line] - base[line])
        for unit in outlines[0]
        for line in _lines(unit)[1:]
    )


def _lines(unit: Unit) -> list[str]:
    return [] if unit.kind in ("code", "comment") else [line.strip() for line in unit.text.split("\n")]
