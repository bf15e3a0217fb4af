"""Adding lines to .gitattributes."""

from __future__ import annotations

import json
import re

from todo_lint.formats.text import splice
from todo_lint.setup.draft import Draft, appended

ATTRIBUTES = ".gitattributes"


def add_attribute(draft: Draft, path: str, attribute: str, step: str) -> bool:
    """False if the line is there already."""
    old, line = draft.read(ATTRIBUTES) or "", f"{_pattern(path)} {attribute}"
    lines = old.splitlines()
    if line in lines:
        return False
    is_in_group = lines and lines[-1].endswith(f" {attribute}")
    text = splice(old, [(len(lines) + 1, len(lines), [line])]) if is_in_group else appended(old, [line])
    draft.put(ATTRIBUTES, text, step)
    return True


def _pattern(path: str) -> str:
    """The leading slash keeps a package's own CHANGELOG.md out of it."""
    pattern = "/" + re.sub(r"[*?\[\\]", r"\\\g<0>", path)
    return json.dumps(pattern, ensure_ascii=False) if len(pattern.split()) > 1 else pattern
