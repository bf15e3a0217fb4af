"""`init --claude`: our hooks and status line in Claude Code's settings, and the skill."""

from __future__ import annotations

import json
import posixpath
from typing import Any

from todo_lint.formats.text import BOM, Pattern
from todo_lint.setup.draft import Draft, left_alone
from todo_lint.setup.installed import shipped
from todo_lint.store.pending import with_line_ends

SETTINGS, SKILL = ".claude/settings.json", ".claude/skills/todo-flow/SKILL.md"

_INDENT = Pattern(r"\n([ \t]+)")


def install_claude(draft: Draft) -> None:
    old = draft.read(SETTINGS) or ""
    theirs, ours = _parse(old), json.loads(shipped("hooks", "claude/settings.json"))
    # FileChanged fires only for the names in its matcher, and the project may have chosen others.
    names = dict.fromkeys(map(posixpath.basename, draft.settings.files))
    ours["hooks"]["FileChanged"][0]["matcher"] = "|".join(names)
    hooks = dict(theirs.get("hooks", {}))
    for event, groups in ours["hooks"].items():
        if "todo-lint claude" not in json.dumps(hooks.get(event)):
            hooks[event] = [*hooks.get(event, ()), *groups]
    merged = theirs | {"hooks": hooks, "statusLine": theirs.get("statusLine", ours["statusLine"])}
    if "todo-lint statusline" not in json.dumps(merged["statusLine"]):
        draft.notes.append("Your own status line was kept. Ours is the command `todo-lint statusline`.")
    draft.put(SETTINGS, old if merged == theirs else _written(merged, old), f"Added the hooks to {SETTINGS}.")

    skill = shipped("hooks", "claude/SKILL.md")
    draft.create(SKILL, skill)
    if (draft.read(SKILL) or "").split() != skill.split():
        draft.notes.append(f"{SKILL} differs from this version's and was kept. Delete it to get ours.")


def _parse(text: str) -> dict[str, Any]:
    try:
        settings = json.loads(text.removeprefix(BOM).rstrip() or "{}", object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise left_alone(SETTINGS, f"this is not valid JSON: {error}", "mend it") from None
    hooks = settings.get("hooks", {}) if isinstance(settings, dict) else None
    if not isinstance(hooks, dict) or not all(isinstance(groups, list) for groups in hooks.values()):
        hint = 'make it an object whose "hooks" has a list for each event'
        raise left_alone(SETTINGS, "these are not settings of Claude Code", hint)
    return dict(settings)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Writing the file again would lose the first of two values."""
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f'the key "{key}" is there twice')
        found[key] = value
    return found


def _written(settings: dict[str, Any], model: str) -> str:
    indent = _INDENT.search(model)
    text = json.dumps(settings, indent=indent[1] if indent else 2, ensure_ascii=False)
    return BOM * model.startswith(BOM) + with_line_ends(text + "\n", model)
