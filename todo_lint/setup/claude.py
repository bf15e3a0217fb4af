"""`init --claude`: our hooks and status line in Claude Code's settings, and the skill."""

from __future__ import annotations

import json
import os
import posixpath
import re
from contextlib import suppress
from typing import Any

from todo_lint.formats.text import BOM
from todo_lint.repo.settings import Settings
from todo_lint.repo.snapshot import Snapshot
from todo_lint.setup.agents import install_skill
from todo_lint.setup.draft import Action, Draft, LeftAlone, Note, Step, Topic
from todo_lint.setup.edits import encoded_like
from todo_lint.setup.installed import shipped

SETTINGS, SKILLS = ".claude/settings.json", ".claude/skills"
_COMMAND = "todo-lint claude"
_STATUS_LINE = {"type": "command", "command": "todo-lint statusline"}

_LONE_STRING = re.compile(r'\[\n\s+("[^"\n]{0,45}")\n\s+\]')  # a short list, which prettier keeps on one line
_INDENT = re.compile(r"\n([ \t]+)")


def install_claude(draft: Draft, worktrees: str | None) -> None:
    """Add what is missing, and keep a status line or a skill that the project has.

    `worktrees` is the folder that tasks' worktrees go in, beside the main checkout.
    """
    old = draft.read(SETTINGS) or ""
    theirs = _parse(old)
    merged, steps = dict(theirs), []
    if lacking := _lacking_hooks(theirs, draft.settings):
        hooks = theirs.get("hooks", {})
        merged["hooks"] = hooks | {event: [*hooks.get(event, ()), group] for event, group in lacking.items()}
        steps.append(Step(Action.ADDED_CLAUDE_HOOKS, SETTINGS, _named(lacking)))
    if "statusLine" not in theirs:
        merged["statusLine"] = _STATUS_LINE
        steps.append(Step(Action.ADDED_STATUS_LINE, SETTINGS))
    elif "todo-lint statusline" not in json.dumps(theirs["statusLine"]):
        draft.notes.append(Note(Topic.STATUS_LINE_KEPT))
    if worktrees:
        # Claude Code goes back to the project after a `cd` to any folder that is not named here.
        folder, permissions = f"../{os.path.basename(worktrees)}", theirs.get("permissions", {})
        if folder not in (folders := permissions.get("additionalDirectories", [])):
            merged["permissions"] = permissions | {"additionalDirectories": [*folders, folder]}
            steps.append(Step(Action.OPENED_WORKTREES, SETTINGS, folder))
    if steps:
        draft.put(SETTINGS, _written(merged, old), steps[0])
        draft.steps += steps[1:]
    install_skill(draft, SKILLS)


def missed_events(files: Snapshot) -> str:
    """Name the events that do not run todo-lint, in a project that has some of our hooks."""
    text = files.text(SETTINGS) or ""
    return _named(_lacking_hooks(_parse(text), files.settings)) if _COMMAND in text else ""


def _lacking_hooks(theirs: dict[str, Any], settings: Settings) -> dict[str, dict[str, Any]]:
    """By event, the group of hooks to add, for the tools or files at which todo-lint does not run yet."""
    ours = json.loads(shipped("hooks", "hooks.json"))["hooks"]
    # FileChanged fires only for the names in its matcher, and the project may have chosen others.
    ours["FileChanged"][0]["matcher"] = "|".join(dict.fromkeys(map(posixpath.basename, settings.files)))
    lacking = {}
    for event, (group,) in ours.items():
        groups = theirs.get("hooks", {}).get(event, ())
        present = [other for other in groups if isinstance(other, dict) and _COMMAND in json.dumps(other)]
        if not present:
            lacking[event] = group
        elif names := _unmatched(group.get("matcher", ""), present):
            lacking[event] = {"matcher": "|".join(names), "hooks": _our_calls(present[0]) or group["hooks"]}
    return lacking


def _unmatched(wanted: str, groups: list[dict[str, Any]]) -> list[str]:
    """The names in our matcher that no group's matcher takes. One that is empty or `*` takes all."""
    names = wanted.split("|") if wanted else []
    for group in groups:
        matcher = str(group.get("matcher") or "*")
        listed = re.split(r"\s*[|,]\s*", matcher)
        names = [name for name in names if matcher != "*" and name not in listed]
        with suppress(re.error):
            names = [name for name in names if not re.fullmatch(matcher, name)]
    return names


def _our_calls(group: dict[str, Any]) -> list[Any]:
    """The group's hooks that run todo-lint, which the project may do its own way, as with `uv run`."""
    hooks = group.get("hooks")
    return [hook for hook in hooks if _COMMAND in json.dumps(hook)] if isinstance(hooks, list) else []


def _named(groups: dict[str, dict[str, Any]]) -> str:
    return ", ".join(
        f"{event} ({group['matcher']})" if "matcher" in group else event for event, group in groups.items()
    )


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
