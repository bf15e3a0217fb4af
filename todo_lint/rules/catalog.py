"""Every rule, gathered from the modules that define them."""

from __future__ import annotations

import importlib
import pkgutil

from todo_lint import rules
from todo_lint.rules.rule import Rule

# In the order of the reference.
FAMILIES = {
    "H": "Files and history",
    "I": "The task tree",
    "W": "Advice on tasks",
    "R": "The requirements matrix",
    "S": "The team's own policy",
    "G": "Claims and branches",
    "C": "The changelog",
    "D": "Drains",
    "PH": "The phase plan",
    "M": "Commit messages",
    "V": "Proof",
}


def family_of(code: str) -> str:
    return code.rstrip("0123456789")


def all_rules() -> dict[str, Rule]:
    """Each rule by its code, in the order of the reference."""
    names = (module.name for module in pkgutil.walk_packages(rules.__path__, f"{rules.__name__}."))
    values = (value for name in names for value in vars(importlib.import_module(name)).values())
    found = {value.code: value for value in values if isinstance(value, Rule)}
    order = sorted(found, key=lambda code: (list(FAMILIES).index(family_of(code)), len(code), code))
    return {code: found[code] for code in order}
