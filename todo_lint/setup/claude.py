"""`init --claude`: our hooks and status line in Claude Code's settings, and the skill."""

from __future__ import annotations

import json
import os
import posixpath
import re
from typing import Any

from todo_lint.formats.text import BOM
from todo_lint.setup.agents import install_skill
from todo_lint.setup.draft import Action, Draft, LeftAlone, Note, Step, Topic
from todo_lint.setup.edits import encoded_like
from todo_lint.setup.installed import shipped

SETTINGS, SKILLS = ".claude/settings.json", ".claude/skills"
_STATUS_LINE = {"type": "command", "command": "todo-lint statusline"}

_LONE_STRING = re.compile(r'\[\n\s+("[^"\n]{0,45}")\n\s+\]')  # a short list, which prettier keeps on one line
_INDENT = re.compile(r"\n([ \t]+)")


def install_claude(draft: Draft, worktrees: str | None) -> None:
    """Add what is missing, and keep a status line or a skill that the project has.

    `worktrees` is the folder that tasks' worktrees go in, beside the main checkout.
    """
    old = draft.read(SETTINGS) or ""
    theirs, ours = _parse(old), json.loads(shipped("hooks", "hooks.json"))
    # FileChanged fires only for the names in its matcher, and the project may have chosen others.
    names = dict.fromkeys(map(posixpath.basename, draft.settings.files))
    ours["hooks"]["FileChanged"][0]["matcher"] = "|".join(names)
    hooks = dict(theirs.get("hooks", {}))
    for event, groups in ours["hooks"].items():
        if "todo-lint claude" not in json.dumps(hooks.get(event)):
            hooks[event] = [*hooks.get(event, ()), *groups]
    merged = theirs | {"hooks": hooks, "statusLine": theirs.get("statusLine", _STATUS_LINE)}
    if worktrees:
        # Claude Code goes back to the project after a `cd` to any folder that is not named here.
        folder, permissions = f"../{os.path.basename(worktrees)}", theirs.get("permissions", {})
        if folder not in (folders := permissions.get("additionalDirectories", [])):
            merged["permissions"] = permissions | {"additionalDirectories": [*folders, folder]}
            draft.notes.append(Note(Topic.WORKTREES_OPENED, SETTINGS, folder))
    if "todo-lint statusline" not in json.dumps(merged["statusLine"]):
        draft.notes.append(Note(Topic.STATUS_LINE_KEPT))
    if merged != theirs:
        draft.put(SETTINGS, _written(merged, old), Step(Action.ADDED_HOOKS, SETTINGS))
    install_skill(draft, SKILLS)


def _parse(text: str) -> dict[str, Any]:
    try:
        settings = json.loads(text.removeprefix(BOM).rstrip() or "{}", object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise LeftAlone(SETTINGS, f"this is not valid JSON: {error}", "mend it") from None
    hooks = settings.get("hooks", {}) if isinstance(settings, dict) else None
    if not isinstance(hooks, dict) or not all(isinstance(groups, list) for groups in hooks.values()):
        hint = 'make it an object whose "hooks" has a list for each event'
        raise LeftAlone(SETTINGS, "these are not settings of Claude Code", hint)
    permissions = settings.get("permissions", {})
    if not isinstance(permissions, dict) or not isinstance(
        permissions.get("additionalDirectories", []), list
    ):
        hint = 'make "permissions" an object, and its "additionalDirectories" a list'
        raise LeftAlone(SETTINGS, "these are not settings of Claude Code", hint)
    return dict(settings)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Refuse a key that is there twice, as writing the file again would lose its first value."""
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f'the key "{key}" is there twice')
        found[key] = value
    return found


def _written(settings: dict[str, Any], old: str) -> str:
    """The settings as JSON, indented as the old file was."""
    indent = _INDENT.search(old)
    text = json.dumps(settings, indent=indent[1] if indent else 2, ensure_ascii=False)
    return encoded_like(old, _LONE_STRING.sub(r"[\1]", text) + "\n")
