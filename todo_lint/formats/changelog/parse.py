"""The way in: text to `Changelog`."""

from __future__ import annotations

from functools import lru_cache

from todo_lint.formats.changelog.model import Changelog


@lru_cache(maxsize=8)
def parse_changelog(text: str) -> Changelog:
    """Most snapshots of a change hold the same text, and so share what has been read of it."""
    return Changelog(text)
