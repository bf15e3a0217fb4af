"""Reading a merge back. Changes that are each fine can lose or double text when put together."""

from __future__ import annotations

from collections import Counter

from todo_lint.formats.inline import unescape
from todo_lint.merge.three_way import Conflict

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Hashable, Iterable, Mapping, Sequence

    from todo_lint.merge.outline import Unit


def proofread(*contents: Iterable[Hashable]) -> None:
    """Each argument lists what a format's parser finds: in the base, ours, theirs and the result."""
    counts = [Counter(things) for things in contents]
    for thing in set().union(*counts):
        base, ours, theirs, merged = (count[thing] for count in counts)
        must_stay = ours + theirs > base  # a side added it, or both kept it
        # Of a thing that is repeated, nobody can tell whether the sides kept the same copies.
        most = ours + theirs if max(base, ours, theirs) > 1 else max(ours + theirs - base, 0)
        if not must_stay <= merged <= most:
            raise Conflict


def refuse_doubles(*contents: Iterable[Hashable]) -> None:
    """Of ours, theirs and the result: things that should stand once, unless a side repeats them."""
    ours, theirs, merged = map(Counter, contents)
    if any(count > max(ours[thing], theirs[thing], 1) for thing, count in merged.items()):
        raise Conflict


def letters(text: str) -> str:
    """What a text is known by, whatever a formatter or an editor has put between its letters."""
    return "".join(filter(str.isalnum, unescape(text).casefold()))


def proofread_outline(merged: list[Unit], parents: Mapping[int, int], outlines: Sequence[list[Unit]]) -> None:
    """`parents` holds the key of each unit that was written, in order, with that of its parent."""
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
    """Each side may have cut in between a line and its continuation, and taken the continuation along."""
    base, ours, theirs, merged = (Counter(line for unit in one for line in _lines(unit)) for one in outlines)
    return any(
        merged[line] > max(ours[line], theirs[line], ours[line] + theirs[line] - base[line])
        for unit in outlines[0]
        for line in _lines(unit)[1:]
    )


def _lines(unit: Unit) -> list[str]:
    return [] if unit.kind in ("code", "comment") else [line.strip() for line in unit.text.split("\n")]
