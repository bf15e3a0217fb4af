"""`todo-lint claude`: the command behind every Claude Code hook. This part decides whether to act."""

from __future__ import annotations

import os
import sys

from todo_lint.cli.claude_input import Event, settings_mention

# In lower case, for the file systems that ignore it.
_BACKLOG_NAMES = ("todo.md", "changelog.md", "readme.md", "rtm.md")


def claude() -> int:
    """Claude Code reads 2 as "show this to the agent", and 1 as a hook's own failure."""
    event = Event()
    name, path = event.text("hook_event_name"), ""
    if name in ("PostToolUse", "FileChanged"):
        path = event.text("tool_input", "file_path") or event.text("file_path")
        if not path or event.text("tool_name") not in ("", "Write", "Edit", "MultiEdit"):
            return 0
        path = os.path.join(os.path.abspath(event.text("cwd")), path)
        if not _may_be_backlog(path):
            return 0
    elif not name:
        hint = "run it from Claude Code; `todo-flow init --claude` sets that up"
        print(f"todo-lint: standard input holds no hook event\n  hint: {hint}", file=sys.stderr)
        return 1
    elif name not in ("SessionStart", "Stop") or event.fields.get("stop_hook_active"):
        return 0

    from todo_lint.cli.claude_events import serve

    return serve(name, event.folder, path)


def _may_be_backlog(path: str) -> bool:
    folder, name = os.path.split(path)
    is_plan = "/docs/plans/" in path.replace(os.sep, "/")
    return name.lower() in _BACKLOG_NAMES or is_plan or settings_mention(name, folder)
