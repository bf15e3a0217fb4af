"""What Claude Code writes to a hook or the status line. Both run constantly, so this imports little."""

from __future__ import annotations

import json
import os
import sys

from todo_lint.repo.settings import SOURCES, may_hold_settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator


class Event:
    """The JSON object on standard input. It is empty where there is none."""

    def __init__(self) -> None:
        try:
            data = json.loads(sys.stdin.buffer.read()) if sys.stdin and not sys.stdin.isatty() else None
        except (ValueError, RecursionError, OSError):
            data = None
        self.fields = data if isinstance(data, dict) else {}

    def text(self, *keys: str) -> str:
        """The string under these nested keys, or ""."""
        value: object = self.fields
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value if isinstance(value, str) and "\0" not in value else ""

    @property
    def folder(self) -> str:
        """The top of the agent's checkout. Unlike the project's folder, it follows into a worktree."""
        project = self.text("workspace", "project_dir") or os.environ.get("CLAUDE_PROJECT_DIR", "")
        here = os.path.abspath(self.text("cwd") or self.text("workspace", "current_dir") or project)
        above = list(_upwards(here))
        tops = (folder for folder in above if os.path.exists(os.path.join(folder, ".git")))
        return next(tops, project if project in above else here)


def settings_mention(word: str, folder: str) -> bool:
    """Whether a settings file here or above holds the word. Parsing TOML would double the run."""
    wanted = word.encode(errors="replace")
    for above in _upwards(folder):
        for name in SOURCES:
            if os.path.isfile(path := os.path.join(above, name)):
                try:
                    with open(path, "rb") as file:
                        data = file.read()
                except OSError:
                    continue
                if wanted in data and may_hold_settings(name, data):
                    return True
    return False


def _upwards(folder: str) -> Iterator[str]:
    yield folder
    while folder != (folder := os.path.dirname(folder)):
        yield folder
