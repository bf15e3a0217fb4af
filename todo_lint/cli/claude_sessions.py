"""Which worktree a session of Claude Code works in. Its own folder often stays the main checkout."""

from __future__ import annotations

import json
import os
import re

from todo_lint.repo.git import git_folder

_WORKTREE = r".+?\.todo[/\\][A-Z]+-[0-9-]+"
_HANDS_OUT = r"todo-flow\b.*[ -](next|claim|resume)\b"


def worktree_of(top: str, session: str) -> str | None:
    """Return the worktree that the session was last seen at work in, while that is there."""
    try:
        with open(_note(top, session), "rb") as file:
            path = os.fsdecode(file.read())
    except OSError:
        return None
    return path if _is_checkout(path) else None


def follow_edit(top: str, session: str, path: str) -> None:
    if found := re.match(_WORKTREE, os.path.normpath(path)):
        _remember(top, session, found[0])


def follow_command(top: str, session: str, command: str, output: str) -> None:
    """Go where `todo-flow` has just handed a task out, as its text or its JSON says."""
    found = re.search(r'^worktree: (.+)$|"worktree": ("(?:[^"\\]|\\.)+")', output, re.MULTILINE)
    if found and re.search(_HANDS_OUT, command):
        _remember(top, session, found[1].rstrip() if found[1] else json.loads(found[2]))


def _remember(top: str, session: str, checkout: str) -> None:
    """Note it, and forget the sessions whose worktrees have gone."""
    if (
        not (session and _is_checkout(top) and _is_checkout(checkout))
        or worktree_of(top, session) == checkout
    ):
        return
    note = _note(top, session)
    try:
        os.makedirs(folder := os.path.dirname(note), exist_ok=True)
        for name in os.listdir(folder):
            if name == os.path.basename(note) or not worktree_of(top, name):
                os.remove(os.path.join(folder, name))
        if checkout != top:
            with open(note, "wb") as file:
                file.write(os.fsencode(checkout))
    except OSError:  # the hooks then serve the session's own folder
        pass


def _note(top: str, session: str) -> str:
    return os.path.join(git_folder(top), "todo", "sessions", "".join(filter(str.isalnum, session)))


def _is_checkout(path: str) -> bool:
    return os.path.isabs(path) and os.path.exists(os.path.join(path, ".git"))
