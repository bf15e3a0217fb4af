"""A reader for each test runner's output. Each gives None unless its runner wrote some of the text."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple


class Tally(NamedTuple):
    passed: int
    failed: int
    failures: Sequence[str] = ()
    is_counted: bool = True


NO_TESTS = Tally(0, 0)
UNCOUNTED = Tally(0, 0, is_counted=False)  # tests ran and passed, but the runner does not say how many


def _all(pattern: str, text: str) -> list:  # type: ignore[type-arg]
    return re.findall(pattern, text, re.MULTILINE)


def _sum(words: str, summaries: list[str]) -> int:
    """Add up the numbers that stand before one of the words, as in `3 passed`."""
    return sum(map(int, _all(rf"\b(\d{{1,9}}) (?:{words})\b", "\n".join(summaries))))


def _pytest(text: str) -> Tally | None:
    summaries = _all(r"^(?:=+ )?((?:\d+ [a-z ]+, )*\d+ [a-z ]+|no tests ran) in [\d.]+ ?s", text)
    if not summaries:
        return None
    failures = _all(r"^(?:FAILED|ERROR) (\S+?(?:\[.*?\])?)(?: - |$)", text)
    return Tally(_sum("passed|xpassed", summaries), _sum("failed|errors?", summaries), failures)


READERS: tuple[Callable[[str], Tally | None], ...] = (_pytest,)
