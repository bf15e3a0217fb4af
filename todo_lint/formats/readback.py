"""Reading an edit back. In Markdown a new line can change what its neighbours mean, or be hidden by them."""

from __future__ import annotations

from collections import Counter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Hashable, Iterable


class Misread(Exception):
    """An edit is refused, because the file would not say what was meant."""

    hint = "near that place, close any open code fence or comment and mend the indents; then try again"

    def __init__(self, what: str) -> None:
        self.message = f"cannot {what}: the Markdown around it would be misread"
        super().__init__(self.message)


def confirm(what: str, meant: Iterable[Hashable], read: Iterable[Hashable]) -> None:
    """Refuse to do `what` unless the parser has read just the things that were meant."""
    if Counter(meant) != Counter(read):
        raise Misread(what)
