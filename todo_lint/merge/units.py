"""A three-way merge of outlines: each unit's text, its place, and the order of its siblings."""

from __future__ import annotations

from itertools import pairwise

from todo_lint.formats.text import BOM, newline
from todo_lint.merge.outline import TOP, assign_keys
from todo_lint.merge.tasks import Conflict, merge_lists, pick

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from todo_lint.merge.outline import Unit

    Version = dict[int, Unit]


def merge_units(
    texts: Sequence[str], read: Callable[[str], list[Unit]], tidy: Callable[[list[Unit]], list[Unit]] = list
) -> str | None:
    """Merge (base, ours, theirs), or None on a conflict. `tidy` may rearrange each run of siblings."""
    if len(set(texts)) < 3:
        return pick(*texts)
    outlines = [read(text) for text in texts]
    assign_keys(*outlines)
    versions = [{unit.key: unit for unit in units} for units in outlines]
    try:
        kept = _kept(*versions)
        order = _in_order(kept, outlines, tidy)
    except Conflict:
        return None
    lines = _write(order, kept, outlines)
    mark = pick(*(text.startswith(BOM) for text in texts))
    last = pick(*(text.endswith("\n") for text in texts))
    end = pick(*map(newline, texts))
    return BOM * mark + "\n".join(lines).replace("\n", end) + end * (last and bool(lines))


def _kept(base: Version, ours: Version, theirs: Version) -> dict[int, tuple[Unit, int, str]]:
    """Each unit that stays, with its parent's key and its text."""
    kept = {}
    for key, unit in (theirs | ours).items():
        trio = [version.get(key) for version in (base, ours, theirs)]
        if all(trio):
            units = base[key], ours[key], theirs[key]
            kept[key] = unit, pick(*(one.parent_key for one in units)), _text(*units)
        elif state := pick(*(one and (one.parent_key, one.text.split()) for one in trio)):
            kept[key] = unit, state[0], unit.text
    return kept


def _text(base: Unit, ours: Unit, theirs: Unit) -> str:
    if len({base.text, ours.text, theirs.text}) < 3:
        return pick(base.text, ours.text, theirs.text)
    if base.is_layout and ours.text.count("|") == theirs.text.count("|"):
        return ours.text
    # A unit known only by its words may have been replaced, and a tick must not pass to its successor.
    is_same = base.identity or base.words == ours.words == theirs.words
    if is_same and len(base.parts) == len(ours.parts) == len(theirs.parts) > 0:
        return "".join(map(_part, base.parts, ours.parts, theirs.parts))
    return _part(base.text, ours.text, theirs.text)


def _part(base: str, ours: str, theirs: str) -> str:
    """A change of spacing alone gives way to any other."""
    words = pick(base.split(), ours.split(), theirs.split())
    return ours if ours.split() == words else theirs


def _in_order(
    kept: dict[int, tuple[Unit, int, str]],
    outlines: list[list[Unit]],
    tidy: Callable[[list[Unit]], list[Unit]],
) -> list[int]:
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
    known = shared & set(old)
    pick(*([key for key in keys if key in known] for keys in (old, mine, other)))  # both may have reordered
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


def _write(order: list[int], kept: dict[int, tuple[Unit, int, str]], outlines: list[list[Unit]]) -> list[str]:
    """Neighbours keep the blank lines that a side had between them; new neighbours get the usual."""
    gaps = [{(one.key, two.key): two.gap for one, two in pairwise(units)} for units in outlines]
    lines = [kept[key][2] for key in order[:1]]
    for pair in pairwise(order):
        above, below = (kept[key][0] for key in pair)
        base, *sides = (version.get(pair) for version in gaps)
        known = sorted((gap for gap in sides if gap is not None), key=lambda gap: gap == base)
        is_run = above.kind == below.kind and below.kind in ("item", "row")
        lines += [""] * (
            known[0] if known else 0 if is_run else max(below.gap, below.kind in ("item", "heading"))
        )
        lines.append(kept[pair[1]][2])
    return lines
