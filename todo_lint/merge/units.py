"""A three-way merge of outlines: each unit's text, its place, and the order of its siblings."""

from __future__ import annotations

import re
from itertools import pairwise

from todo_lint.merge.outline import TOP, assign_keys
from todo_lint.merge.proofread import proofread_outline
from todo_lint.merge.three_way import Conflict, merge_lists, pick, pick_layout, pick_text, wording

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from todo_lint.merge.outline import Unit

    Version = dict[int, Unit]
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


def _kept(base: Version, ours: Version, theirs: Version) -> Kept:
    kept = {}
    for key, unit in (theirs | ours).items():
        trio = [version.get(key) for version in (base, ours, theirs)]
        if all(trio):
            units = base[key], ours[key], theirs[key]
            kept[key] = unit, pick(*(one.parent_key for one in units)), _text(*units)
        elif state := pick(*(one and (one.parent_key, wording(one.text)) for one in trio)):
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
    from difflib import SequenceMatcher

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
    """Neighbours keep the blank lines that a side had between them; new neighbours get the usual."""
    gaps = [{(one.key, two.key): two.gap for one, two in pairwise(units)} for units in outlines]
    lines = [kept[key][2] for key in order[:1]]
    for pair in pairwise(order):
        above, below = (kept[key][0] for key in pair)
        base, *sides = (version.get(pair) for version in gaps)
        known = [gap for gap in sides if gap is not None]
        lines += [""] * (pick_layout(base, known) or 0 if known else _usual_gap(above, below))
        lines.append(kept[pair[1]][2])
    return lines


def _usual_gap(above: Unit, below: Unit) -> int:
    if above.kind == below.kind and below.kind in ("item", "row"):
        return 0
    is_swallowed = above.kind == "item" and below.kind in ("text", "link")
    return max(below.gap, is_swallowed or below.kind in ("item", "heading"))
