"""What every merge is made of: choosing between a base and two sides, for a value, a list or a file."""

from __future__ import annotations

from todo_lint.formats.inline import unescape
from todo_lint.formats.text import BOM, newline
from todo_lint.repo.damage import Damage, decode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Hashable, Sequence
    from typing import TypeVar

    Value = TypeVar("Value")
    Key = TypeVar("Key", bound=Hashable)


class Conflict(Exception):
    """The two sides changed one thing in different ways."""


def pick(base: Value, ours: Value, theirs: Value) -> Value:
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
    """For what is not worth a conflict, such as blank lines: the first side that changed it."""
    return next((side for side in sides if side != base), base)


def wording(text: str) -> str:
    """The text less what a formatter changes: wrapping, escapes, the bullet and the mark of emphasis."""
    words = unescape(text)
    return (words[2:] if words.startswith(("- ", "* ", "+ ")) else words).replace("*", "_")


def merge_lists(base: Sequence[Key], ours: Sequence[Key], theirs: Sequence[Key]) -> list[Key]:
    """What neither side removed, in the order of the side that reordered. Our additions come first."""
    in_base, in_ours, in_theirs = set(base), set(ours), set(theirs)
    shared = in_base & in_ours & in_theirs
    old, mine, other = ([key for key in side if key in shared] for side in (base, ours, theirs))
    added: dict[Key | None, list[Key]] = {}
    for side in (ours, theirs):
        anchor = None
        for key in side:
            if key in shared:
                anchor = key
            elif key not in in_base and (side is ours or key not in in_ours):
                added.setdefault(anchor, []).append(key)
    merged = added.get(None, [])
    for key in other if mine == old else mine:
        merged += [key, *added.get(key, ())]
    return list(dict.fromkeys(merged))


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
    return body + "\n" * is_unterminated, text.startswith(BOM), newline(text) != "\n", is_unterminated
