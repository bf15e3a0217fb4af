"""The README's `Tests:`, `Base:` and `Models:` lines."""

from __future__ import annotations

import re

from todo_lint.formats.inline import code_spans, code_text
from todo_lint.formats.markdown import hidden
from todo_lint.formats.text import Pattern

_LINE = Pattern(
    r"^\ufeff?(?:[-*+] +)?(?:\*\*)?(Tests|Base|Models)(?:\*\*)?:(?:\*\*)?[ \t]*(.*)",
    re.MULTILINE | re.IGNORECASE,
)


def test_command(text: str) -> str | None:
    spans = ((value, code_spans(value)) for value in _values(text, "tests") if value.startswith("`"))
    return next(
        (code_text(value[: found[0][1]]) for value, found in spans if found and not found[0][0]), None
    )


def base_branch(text: str) -> str | None:
    """A README may say `Base:` of a URL or an image too, so only what could name a branch counts."""
    return next(filter(_may_be_branch, (value.strip("`") for value in _values(text, "base"))), None)


def models(text: str) -> dict[str, str]:
    """The model to use at each tier, from `Models: low=NAME, mid=NAME, high=NAME`."""
    pairs = (part.partition("=") for value in _values(text, "models") for part in value.split(","))
    return {tier.strip(" `").lower(): name.strip(" `") for tier, _, name in pairs if name}


def without_backlog_lines(text: str) -> str:
    """The README less the lines that count as backlog and not as source."""
    lines = (line.rstrip() for line in text.split("\n"))
    return "\n".join(line for line in lines if line and not (test_command(line) or base_branch(line)))


def _may_be_branch(name: str) -> bool:
    return (
        len(name.split()) == 1
        and name[0] not in "/.-"
        and name[-1] not in "/."
        and set(name).isdisjoint(":~^?*[\\")
    )


def _values(text: str, name: str) -> list[str]:
    if name not in text.lower():
        return []
    found = [line for line in _LINE.finditer(text) if line[1].lower() == name]
    spans = hidden(text) if found else []
    return [line[2].strip() for line in found if not any(a <= line.start() < b for a, b, _ in spans)]
