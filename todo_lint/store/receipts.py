"""Answers that a killed command never gave, kept for when it is repeated."""

from __future__ import annotations

import json
import os
import time
import zlib

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from todo_lint.store.clone import Clone

    Updates = Mapping[str, tuple[str | None, str | None]]

_RECEIPT_SECONDS = 3600


def take_receipt(clone: Clone, request: str) -> list[Any]:
    """The answer, in a list, that an interrupted run of this request never got to give."""
    stored = clone.recall(*_receipt(clone.caller))
    written, asked, answer = json.loads(stored) if stored else (0, None, None)
    if asked != request:
        return []
    clone.forget(*_receipt(clone.caller))
    return [answer] if time.time() - written < _RECEIPT_SECONDS else []


def leave_receipt(clone: Clone, caller: str, request: str, answer: object) -> None:
    clone.remember(json.dumps([time.time(), request, answer]), *_receipt(caller))


def void(clone: Clone) -> None:
    clone.forget(*_receipt(clone.caller))


def _receipt(caller: str) -> tuple[str, str]:
    return "receipts", str(zlib.crc32(os.fsencode(caller)))
