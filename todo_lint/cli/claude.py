"""`todo-lint claude`, the command behind every Claude Code hook: read the event, and decide whether to act.

It runs after every step of an agent, so it imports little.
"""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterator

from todo_lint.repo.settings import SOURCES, may_hold_settings

# In lower case, for the file systems that ignore it.
_BACKLOG_NAMES = ("todo.md", "changelog.md", "readme.md", "rtm.md")


def claude() -> int:
    """Serve the event on standard input.

    Claude Code reads 2 as "show this to the agent", and 1 as a hook's own failure.
    """
    event = Event()
    name, path = event.text("hook_event_name"), ""
    if name == "PostToolUse" and "todo-flow" in (command := event.text("tool_input", "command")):
        from todo_lint.cli.claude_sessions import follow_command

        follow_command(event.folder, event.session, command, event.text("tool_response", "stdout"))
        return 0
    if name in ("PostToolUse", "FileChanged"):
        path = event.text("tool_input", "file_path") or event.text("file_path")
        if not path or event.text("tool_name") not in ("", "Write", "Edit", "MultiEdit"):
            return 0
        path = os.path.join(os.path.abspath(event.text("cwd")), path)
        if name == "PostToolUse" and f".todo{os.sep}" in path:
            from todo_lint.cli.claude_sessions import follow_edit

            follow_edit(event.folder, event.session, path)
        if not _may_be_backlog(path):
            return 0
    elif not name:
        hint = "run it from Claude Code; `todo-flow init --claude` sets that up"
        print(f"todo-lint: standard input holds no hook event\n  hint: {hint}", file=sys.stderr)
        return 1
    elif name not in ("SessionStart", "Stop") or event.fields.get("stop_hook_active"):
        return 0

    from todo_lint.cli.claude_events import serve

    return serve(name, event.folder, event.workplace, path)


def _may_be_backlog(path: str) -> bool:
    folder, name = os.path.split(path)
    is_plan = "/docs/plans/" in path.replace(os.sep, "/")
    return name.lower() in _BACKLOG_NAMES or is_plan or settings_mention(name, folder)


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
    def session(self) -> str:
        return self.text("session_id")

    @property
    def workplace(self) -> str:
        """The checkout of the session's task, even where the agent's own folder has stayed behind."""
        if not self.session:
            return self.folder
        from todo_lint.cli.claude_sessions import worktree_of

        return worktree_of(self.folder, self.session) or self.folder

    @property
    def folder(self) -> str:
        """The top of the checkout that holds the agent's current folder."""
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
