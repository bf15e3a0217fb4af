"""What every merge is made of: choosing between a base and two sides, and reading the result back."""

from __future__ import annotations

from bisect import bisect
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cmp_to_key
from itertools import combinations
from typing import TypeVar

from todo_lint.formats.markdown import unescape
from todo_lint.formats.text import BOM, newline
from todo_lint.repo.errors import Damage
from todo_lint.repo.snapshot import decode

Value = TypeVar("Value")
Key = TypeVar("Key", bound=Hashable)


class Conflict(Exception):
    """The two sides changed one thing in different ways."""


def pick(base: Value, ours: Value, theirs: Value) -> Value:
    """Choose the side that changed a value. Raises `Conflict` if both did, in different ways."""
    if theirs in (base, ours):
        return ours
    if ours == base:
        return theirs
    raise Conflict


def pick_text(base: str, ours: str, theirs: str) -> str:
    """Like `pick`, but a side that has only been through a formatter gives way."""
    try:
        return pick(base, ours, theirs)
    except Conflict:
        old, mine, other = map(wording, (base, ours, theirs))
        return ours if pick(old, mine, other) == mine else theirs


def pick_layout(base: Value, sides: Sequence[Value]) -> Value:
    """Choose the first side that changed what is not worth a conflict, such as blank lines."""
    return next((side for side in sides if side != base), base)


def wording(text: str) -> str:
    """The text less what a formatter changes: wrapping, escapes, the bullet and the mark of emphasis."""
    words = unescape(text)
    return (words[2:] if words.startswith(("- ", "* ", "+ ")) else words).replace("*", "_")


def merge_lists(base: Sequence[Key], ours: Sequence[Key], theirs: Sequence[Key]) -> list[Key]:
    """What neither side removed, with both sides' moves. Our additions come first."""
    in_base, in_ours, in_theirs = set(base), set(ours), set(theirs)
    shared = in_base & in_ours & in_theirs
    added: dict[Key | None, list[Key]] = {}
    for side in (ours, theirs):
        anchor = None
        for key in side:
            if key in shared:
                anchor = key
            elif key not in in_base and (side is ours or key not in in_ours):
                added.setdefault(anchor, []).append(key)
    merged = added.get(None, [])
    for key in _merge_orders(*([key for key in side if key in shared] for side in (base, ours, theirs))):
        merged += [key, *added.get(key, ())]
    return list(dict.fromkeys(merged))


def _merge_orders(*orders: list[Key]) -> list[Key]:
    """Merge three orders of the same keys.

    Two keys change places if either side swapped them. Where no order allows that, the moves conflict.
    """
    if any(order == other for order, other in combinations(orders, 2)):
        return pick(*orders)
    base, ours, theirs = (list(dict.fromkeys(order)) for order in orders)
    places = [{key: place for place, key in enumerate(order)} for order in (base, ours, theirs)]

    def compare(key: Key, other: Key) -> int:
        return -1 if pick(*(place[key] < place[other] for place in places)) else 1

    merged = sorted(places[0], key=cmp_to_key(compare))
    # Sorting asks about few of the pairs, and asking about each is too slow for a long list. So count them:
    # the result must agree with the sides wherever they agree, and have every swap that either made.
    disputed = _swaps(ours, theirs)
    if _swaps(ours, merged) + _swaps(theirs, merged) != disputed:
        raise Conflict
    if 2 * _swaps(base, merged) != _swaps(base, ours) + _swaps(base, theirs) + disputed:
        raise Conflict
    return merged


def _swaps(order: list[Key], other: list[Key]) -> int:
    """How many pairs of keys stand the other way round."""
    places = {key: place for place, key in enumerate(order)}
    seen: list[int] = []
    swaps = 0
    for place in (places[key] for key in other):
        rank = bisect(seen, place)
        swaps += len(seen) - rank
        seen.insert(rank, place)
    return swaps


# Reading a merge back. Changes that are each fine can lose or double text when put together.


def proofread(*contents: Iterable[Hashable]) -> None:
    """Raise `Conflict` if the result lost or doubled something.

    Each argument lists what a format's parser finds: in the base, ours, theirs and the result.
    """
    counts = [Counter(things) for things in contents]
    for thing in set().union(*counts):
        base, ours, theirs, merged = (count[thing] for count in counts)
        must_stay = ours + theirs > base  # a side added it, or both kept it
        # Of a thing that is repeated, nobody can tell whether the sides kept the same copies.
        most = ours + theirs if max(base, ours, theirs) > 1 else max(ours + theirs - base, 0)
        if (must_stay and not merged) or merged > most:
            raise Conflict


def refuse_doubles(*contents: Iterable[Hashable]) -> None:
    """Raise `Conflict` if the result repeats a thing more often than a side does.

    The arguments are ours, theirs and the result.
    """
    ours, theirs, merged = map(Counter, contents)
    if any(count > max(ours[thing], theirs[thing], 1) for thing, count in merged.items()):
        raise Conflict


def letters(text: str) -> str:
    """What a text is known by, whatever a formatter or an editor has put between its letters."""
    return "".join(filter(str.isalnum, unescape(text).casefold()))


# Files as they are saved: a merge sees plain text, and its result gets the sides' habits back.


def whole_file(merge: Callable[[str, str, str], str]) -> Callable[[str, str, str], str | None]:
    """Make a merge fit for files as they are saved. It then gives None for a conflict or a damaged side.

    `merge` gets three different texts with no byte-order mark, and LF after every line.
    """

    def merge_saved(*texts: str) -> str | None:
        try:
            for side in texts[1:]:
                decode(side.encode(errors="surrogateescape"))
            if len(set(texts)) < 3:
                return pick(*texts)
            bodies, *habits = zip(*map(_take_habits, texts), strict=True)
            merged: str = pick(*bodies) if len(set(bodies)) < 3 else merge(*bodies)
        except (Conflict, Damage):
            return None
        has_mark, is_crlf, is_unterminated = (pick(*habit) for habit in habits)
        merged = merged.removesuffix("\n") if is_unterminated else merged
        merged = merged.replace("\r\n", "\n").replace("\n", "\r\n") if is_crlf else merged
        return BOM + merged if has_mark else merged

    return merge_saved


def _take_habits(text: str) -> tuple[str, bool, bool, bool]:
    """The plain text, and whether it had a byte-order mark, CRLF, and no last newline."""
    body = text.removeprefix(BOM).replace(newline(text), "\n")
    is_unterminated = bool(body) and not body.endswith("\n")
    plain = body + "\n" if is_unterminated else body
    return plain, text.startswith(BOM), newline(text) != "\n", is_unterminated
