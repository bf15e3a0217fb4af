"""Failures that are reported as a message and a hint, instead of a traceback."""

from __future__ import annotations


class UsageError(Exception):
    """The request, the settings or the machine's set-up is wrong. The hint says what to do."""

    def __init__(self, message: str, hint: str) -> None:
        super().__init__(message)
        self.message, self.hint = message, hint


class Gap(UsageError):
    """History that a comparison needs and the clone lacks (H1). The hint says how to get it."""


class Damage(Exception):
    """Why a file cannot be parsed: H2 (unreadable, past a limit) or H3 (conflict markers)."""

    def __init__(self, code: str, line: int, message: str, hint: str) -> None:
        super().__init__(message)
        self.code, self.line, self.message, self.hint = code, line, message, hint
