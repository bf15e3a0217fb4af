"""Files as they are saved: a merge sees plain text, and its result gets the sides' habits back."""

from __future__ import annotations

from todo_lint.formats.text import BOM, newline
from todo_lint.merge.three_way import Conflict, pick
from todo_lint.repo.damage import Damage, decode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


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
