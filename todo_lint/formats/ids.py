"""Task IDs: `FEAT-007` for a root, `FEAT-007.2` for its child."""

from __future__ import annotations

import re
from collections.abc import Container

from todo_lint.formats.text import Pattern

# prefix: (changelog heading, commit type)
KINDS = {"FEAT": ("Added", "feat"), "FIX": ("Fixed", "fix"), "TASK": ("Changed", "chore")}

_NUMBERS = r"[0-9]{3,18}(?![0-9])(?:\.[0-9]{1,18}(?![0-9]))*"
ID = rf"(?:FEAT|FIX|TASK)-{_NUMBERS}"
# An ID from its hyphen on, which lets a search skip ahead. The prefix is checked behind it.
ID_TAIL = Pattern(
    rf"-(?=[0-9])(?:(?<=(?<![A-Z0-9])(FEAT|TASK)-)|(?<=(?<![A-Z0-9])(FIX)-)){_NUMBERS}",
    re.IGNORECASE | re.ASCII,
)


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
    return [(found[1] or found[2]).upper() + found[0] for found in ID_TAIL.finditer(text)]


def ids_in_subjects(subjects: str) -> list[str]:
    """Every ID in commit subjects. A branch's name, such as `fix-1843-crash` or `ann/fix-1843`, has none."""
    ids = []
    for found in ID_TAIL.finditer(subjects):
        prefix = found[1] or found[2]
        start = found.start() - len(prefix)
        is_joined = subjects.endswith("/", 0, start) or subjects.startswith(("-", "_"), found.end())
        if prefix.isupper() or not is_joined:
            ids.append(prefix.upper() + found[0])
    return ids


def with_new_id(text: str, old_id: str, new_id: str) -> str:
    """Give a task and its descendants another ID, wherever the text names them."""

    def renamed(found: re.Match[str]) -> str:
        return new_id + found[0][len(old_id) :] if is_within(found[0].upper(), old_id) else found[0]

    return re.sub(rf"(?<![A-Za-z0-9]){ID}", renamed, text, flags=re.IGNORECASE | re.ASCII)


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


def covers(task_ids: Container[str], task_id: str) -> bool:
    """Whether the ID or one of its ancestors is among them."""
    while task_id and task_id not in task_ids:
        task_id = parent_of(task_id) or ""
    return bool(task_id)


def task_of_branch(branch: str | None) -> str | None:
    """The task that a `todo/<ID>-<slug>` branch works on."""
    if not branch or not branch.startswith("todo/"):
        return None
    first = next(iter(find_ids(branch)), None)
    return first if first and branch.upper().startswith(first, len("todo/")) else None
