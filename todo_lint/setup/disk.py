"""The writes of `init`. Each leaves a whole file, whenever it is killed, and can be taken back."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from todo_lint.repo.errors import UsageError
from todo_lint.repo.writing import replacing, sweep_drafts, write_atomically


class Disk:
    def __init__(self) -> None:
        self._undoing: list[Callable[[], object]] = []

    def write(self, path: str, text: str, old: str | None, *, executable: bool) -> None:
        self._prepare(path)
        self._undoing.append(lambda: _restore(path, old))
        (_write_program if executable else write_atomically)(path, text)

    def displace(self, path: str, to: str, program: str) -> None:
        """Put a program in a file's place. The file is copied first, and so is at work until then."""
        self._prepare(path)
        self._prepare(to)
        with replacing(to) as draft:
            shutil.copy2(path, draft, follow_symlinks=False)
        self._undoing.append(lambda: os.replace(to, path))
        _write_program(path, program)

    def undo(self) -> None:
        """It stops where it fails: an earlier write may be the only copy of what a later one replaced."""
        with suppress(OSError, UsageError):
            for step in reversed(self._undoing):
                step()

    def _prepare(self, path: str) -> None:
        folder = os.path.dirname(path)
        if not os.path.isdir(folder):
            self._prepare(folder)
            os.mkdir(folder)
            self._undoing.append(lambda: os.rmdir(folder))
        sweep_drafts(path)


def _restore(path: str, old: str | None) -> None:
    if old is None:
        Path(path).unlink(missing_ok=True)
    elif Path(path).read_bytes() != old.encode():
        write_atomically(path, old)


def _write_program(path: str, text: str) -> None:
    """Git silently skips a hook that appears before its mode does."""
    with replacing(path) as draft:
        write_atomically(draft, text)
        os.chmod(draft, os.stat(draft).st_mode | 0o111)
