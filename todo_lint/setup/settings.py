"""Adding keys to the project's settings, as text, so that its comments and layout stay."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from todo_lint.formats.text import BOM, Pattern, splice
from todo_lint.repo.settings import PYPROJECT, SETTINGS_FILE, apply_keys, may_hold_settings, parse_table
from todo_lint.repo.snapshot import Snapshot
from todo_lint.setup.draft import Draft, appended, left_alone

_HEADER = Pattern(r"""\s*\[\s*tool\s*\.\s*["']?todo-lint["']?\s*\]""")


def given(files: Snapshot) -> dict[str, Any]:
    """The keys that the project sets itself."""
    path = settings_file(files)
    return parse_table(path, files.read(path) or b"") or {}


def settings_file(files: Snapshot) -> str:
    project = b"" if files.exists(SETTINGS_FILE) else files.read(PYPROJECT) or b""
    is_there = may_hold_settings(PYPROJECT, project) and parse_table(PYPROJECT, project) is not None
    return PYPROJECT if is_there else SETTINGS_FILE


def set_key(draft: Draft, key: str, value: str | int) -> None:
    """Add a top-level key. One that the project has set keeps its value."""
    path, table = settings_file(draft.files), given(draft.files)
    line = f"{key} = {json.dumps(value, ensure_ascii=False)}"
    if key in table:
        if table[key] != value:
            draft.notes.append(f"{path} sets {key} = {json.dumps(table[key])}, which was kept over {line}.")
        return
    for text in _placements(path, draft.read(path) or "", line):
        with suppress(ValueError):
            if parse_table(path, text.encode()) == table | {key: value}:
                draft.put(path, text, f"Set {line} in {path}.")
                apply_keys(draft.settings, {key: value}, path)
                return
    raise left_alone(path, f"{key} cannot be added to settings in this layout", f"add {line} by hand")


def _placements(path: str, text: str, line: str) -> Iterator[str]:
    """The text with the line in each place where it may belong. The caller parses them to be sure."""
    lines = text.removeprefix(BOM).removesuffix("\n").split("\n") if text else []
    if path == SETTINGS_FILE:
        yield splice(text, [(len(lines) + 1, len(lines), [line])])
        yield splice(text, [(1, 0, [line])])
        return
    for number, old in enumerate(lines, 1):
        if _HEADER.match(old):
            yield splice(text, [(number + 1, number, [line])])
    yield appended(text, ["[tool.todo-lint]", line])
