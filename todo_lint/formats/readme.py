"""The README's `Tests:`, `Base:` and `Models:` lines."""

from __future__ import annotations

import re

from todo_lint.formats.markdown import hidden
from todo_lint.formats.text import Pattern

_LINE = Pattern(
    r"^\ufeff?(?:[-*+] +)?(?:\*\*)?(Tests|Base|Models)(?:\*\*)?:(?:\*\*)?[ \t]*(.*)",
    re.MULTILINE | re.IGNORECASE,
)
_CODE = Pattern(r"(`++)(.+?)\1(?!`)")


def test_command(text: str) -> str | None:
    return next((code[2].strip() for value in _values(text, "tests") if (code := _CODE.match(value))), None)


def base_branch(text: str) -> str | None:
    return next((value.strip("`") for value in _values(text, "base") if len(value.split()) == 1), None)


def models(text: str) -> dict[str, str]:
    """The model to use at each tier, from `Models: low=NAME, mid=NAME, high=NAME`."""
    pairs = (part.partition("=") for value in _values(text, "models") for part in value.split(","))
    return {tier.strip(" `").lower(): name.strip(" `") for tier, _, name in pairs if name}


def without_backlog_lines(text: str) -> str:
    """The README less the lines that count as backlog and not as source."""
    lines = (line.rstrip() for line in text.split("\n"))
    return "\n".join(line for line in lines if line and not (test_command(line) or base_branch(line)))


def _values(text: str, name: str) -> list[str]:
    if name not in text.lower():
        return []
    found = [line for line in _LINE.finditer(text) if line[1].lower() == name]
    spans = hidden(text) if found else []
    return [line[2].strip() for line in found if not any(a <= line.start() < b for a, b, _ in spans)]
