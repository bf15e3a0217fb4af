"""Plain text, as every format needs it: line ends, patterns, splices, and reading an edit back."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence

Edit = Callable[[str], str]
Splice = tuple[int, int, Sequence[str]]

BOM = "\ufeff"

TYPE_CHECKING = False
if TYPE_CHECKING:
    Pattern = re.compile
else:

    class Pattern:
        """`re.compile`, put off until first use: compiling is a large part of a hook's start-up."""

        def __init__(self, source, flags=0):
            self.pattern, self.flags = source, flags

        def __getattr__(self, name):
            value = getattr(re.compile(self.pattern, self.flags), name)
            setattr(self, name, value)
            return value


def newline(text: str) -> str:
    """The line end that the file uses."""
    return "\r\n" if text[: text.find("\n") + 1].endswith("\r\n") else "\n"


def splice(text: str, splices: Iterable[Splice]) -> str:
    """Replace lines `first` to `last` (1-based, inclusive) with new ones, for each splice.

    `last == first - 1` inserts before `first`. New lines come without line ends and get the file's.
    Every other byte stays: a byte-order mark, mixed line ends, a missing last newline.
    """
    body = text.removeprefix(BOM)
    end = newline(body)
    missing_end = end if body and not body.endswith("\n") else ""
    lines = (body + missing_end).split("\n")[:-1]
    result: list[str] = []
    taken = 0
    for first, last, new in sorted(splices, key=lambda change: change[:2]):
        result += lines[taken : first - 1]
        result += [line + end[:-1] for line in new]
        taken = max(taken, last)
    result += lines[taken:]
    spliced = "\n".join([*result, ""]).removesuffix(missing_end)
    return BOM + spliced if text.startswith(BOM) else spliced


def set_apart(after: int, lines: Sequence[str], *, is_followed: bool) -> Splice:
    """Insert lines behind line `after`, with a blank line between them and each neighbour."""
    above = [""] if after else []
    below = [""] if is_followed else []
    return after + 1, after, [*above, *lines, *below]


def replace_spans(text: str, changes: Iterable[tuple[tuple[int, int], str]]) -> str:
    """Put new text between each pair of offsets. The spans must not overlap."""
    pieces, taken = [], 0
    for (start, stop), new in sorted(changes):
        pieces += [text[taken:start], new]
        taken = stop
    return "".join(pieces) + text[taken:]


def alike(items: Sequence[object], other: Sequence[object]) -> int:
    """How many items the two start with alike."""
    count = 0
    for item, twin in zip(items, other, strict=False):
        if item != twin:
            break
        count += 1
    return count


def alike_ends(items: Sequence[object], other: Sequence[object]) -> tuple[int, int]:
    """How many items the two start with alike, and how many of the rest they end with."""
    top = alike(items, other)
    return top, alike(items[top:][::-1], other[top:][::-1])


def nearest(word: str, choices: Iterable[str], count: int = 1) -> list[str]:
    """The choices that look most like a mistyped word, best first."""
    import difflib

    return difflib.get_close_matches(word, list(choices), count)


# Reading an edit back. In Markdown a new line can change what its neighbours mean, or be hidden by them.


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


def changed_lines(old: str, new: str) -> tuple[int, list[str], int]:
    """Return how many lines both texts begin with, the new one's lines after those, and how many both end in.

    Neither is split whole, which would cost most of the time that a small change takes to read.
    """
    most = min(len(old), len(new))
    head = _longest(most, lambda low, high: old[low:high] == new[low:high])
    start = new.rfind("\n", 0, head) + 1
    tail = _longest(most - start, lambda low, high: old[-high : -low or None] == new[-high : -low or None])
    stop = new.find("\n", len(new) - tail)
    stop = len(new) if stop < 0 else stop
    return new.count("\n", 0, start), new[start:stop].split("\n"), new.count("\n", stop)


def _longest(most: int, is_same: Callable[[int, int], bool]) -> int:
    """Find by bisection how far two texts agree. `is_same` compares the part between two offsets."""
    low, high = 0, most
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if is_same(low, middle) else (low, middle - 1)
    return low
