"""Answers that a killed command never gave, kept for when it is repeated."""

from __future__ import annotations

import json
import time
import zlib
from contextlib import contextmanager

from todo_lint.repo.change import JOURNAL

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from todo_lint.store.clone import Clone
    from todo_lint.store.records import Receipt

_KEPT_SECONDS = 3600


def leave(clone: Clone, receipt: Receipt) -> None:
    clone.remember(json.dumps([time.time(), receipt, None]), *_note(receipt[0]))


@contextmanager
def pending(clone: Clone, receipt: Receipt, commit: str | None) -> Iterator[None]:
    """For a write to the journal alone, which leaves no intent. It counts if the journal got the commit."""
    note = _note(*receipt[:2])
    clone.remember(json.dumps([time.time(), receipt, commit]), *note)
    yield
    clone.git.close()
    clone.forget(*note)


def take(clone: Clone, request: str) -> list[Any]:
    """The answer, in a list, that an interrupted run of this request never got to give."""
    for note in (_note(clone.caller), _note(clone.caller, request)):
        written, (_, asked, answer), commit = json.loads(clone.recall(*note) or "[0, [0, 0, 0], 0]")
        if asked == request:
            has_happened = not commit or clone.is_ancestor(commit, JOURNAL)
            clone.forget(*note)
            return [answer] if has_happened and time.time() - written < _KEPT_SECONDS else []
    return []


def void(clone: Clone) -> None:
    clone.forget(*_note(clone.caller))


def _note(*keys: str) -> tuple[str, str]:
    return "receipts", str(zlib.crc32(ascii(keys).encode()))
