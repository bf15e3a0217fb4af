"""Task IDs: `FEAT-007` for a root, `FEAT-007.2` for its child."""

from __future__ import annotations

import re

from todo_lint.formats.text import Pattern

# prefix: (changelog heading, commit type)
KINDS = {"FEAT": ("Added", "feat"), "FIX": ("Fixed", "fix"), "TASK": ("Changed", "chore")}

ID = r"(?:FEAT|FIX|TASK)-[0-9]{3,18}(?![0-9])(?:\.[0-9]{1,18}(?![0-9]))*"
_ID = Pattern(rf"(?<![A-Za-z0-9]){ID}", re.IGNORECASE | re.ASCII)


def is_id(text: str) -> bool:
    """Whether the whole text is an ID, in any letter case."""
    prefix, _, numbers = text.partition("-")
    parts = numbers.split(".")
    for part in parts:
        if not part.isdigit() or len(part) > 18:
            return False
    return prefix.upper() in KINDS and len(parts[0]) >= 3 and text.isascii()


def find_ids(text: str) -> list[str]:
    """Every ID in the text, in upper case."""
    return [found.upper() for found in _ID.findall(text)]


def prefix_of(task_id: str) -> str:
    return task_id.partition("-")[0]


def root_of(task_id: str) -> str:
    return task_id.partition(".")[0]


def parent_of(task_id: str) -> str | None:
    return task_id.rpartition(".")[0] or None


def number_of(task_id: str) -> int:
    """The root's number, which is one sequence across the prefixes."""
    return int(root_of(task_id).partition("-")[2])


def is_within(task_id: str, ancestor: str) -> bool:
    """Whether the ID is `ancestor` or one of its descendants."""
    return task_id == ancestor or task_id.startswith(ancestor + ".")


def task_of_branch(branch: str | None) -> str | None:
    """The task that a `todo/<ID>-<slug>` branch works on."""
    found = _ID.match(branch, len("todo/")) if branch and branch.startswith("todo/") else None
    return found[0].upper() if found else None
