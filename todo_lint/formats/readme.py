"""The README's `Tests:`, `Base:` and `Models:` lines, also after a formatter has joined or wrapped them."""

from __future__ import annotations

import re
from collections.abc import Iterator

from todo_lint.formats.markdown import code_text, unescape, without_hidden
from todo_lint.formats.text import Pattern

_SPACE = r"[ \t\r]*+(?:\n[ \t]*+)?"
_LABEL = r"(?:\*\*)?(Tests|Base|Models)(?:\*\*)?:(?:\*\*)?"
_FIRST = Pattern(rf"^\ufeff?(?:[-*+] +)?{_LABEL}{_SPACE}", re.MULTILINE | re.IGNORECASE)
_NEXT = Pattern(rf"[ \t]+{_LABEL}{_SPACE}", re.IGNORECASE)
_VALUES = {
    "tests": Pattern(r"(`++)(?:.|\n(?=[ \t]*\S)){1,10000}?(?<!`)\1(?!`)"),
    "base": Pattern(rf"\S++(?=[ \t\r]*+(?:$|{_LABEL}))", re.MULTILINE | re.IGNORECASE),
    "models": Pattern(rf"(?:{_SPACE},?{_SPACE}`?\w++`? *= *[^\s,]++(?: (?!{_LABEL})[^\s,=]++(?!=))*+)++"),
}


def test_command(text: str) -> str | None:
    """The command in the `Tests:` line."""
    return next(
        (code_text(value.replace("\r", "").replace("\n", " ")) for value in _values(text, "tests")), None
    )


def base_branch(text: str) -> str | None:
    """The branch in the `Base:` line."""
    return next((unescape(value).strip("`") for value in _values(text, "base")), None)


def models(text: str) -> dict[str, str]:
    """The model to use at each tier, from `Models: low=NAME, mid=NAME, high=NAME`."""
    pairs = (unescape(part).partition("=") for value in _values(text, "models") for part in value.split(","))
    return {tier.strip(" `").lower(): name.strip(" `") for tier, _, name in pairs if name}


def without_backlog_lines(text: str) -> str:
    """The README less the lines that count as backlog and not as source."""
    backlog = {number for name, _, numbers in _fields(text) if name != "models" for number in numbers}
    lines = (line.rstrip() for number, line in enumerate(text.split("\n")) if number not in backlog)
    return "\n".join(filter(None, lines))


def is_same_source(text: str | None, other: str | None) -> bool:
    """Whether two READMEs differ in no more than their backlog lines."""
    return without_backlog_lines(text or "") == without_backlog_lines(other or "")


def _values(text: str, wanted: str) -> list[str]:
    return [value for name, value, _ in _fields(text) if name == wanted] if wanted in text.lower() else []


def _fields(text: str) -> Iterator[tuple[str, str, range]]:
    """Each name with its value and its lines, from 0. It starts a line, or follows another's value."""
    if not _FIRST.search(text):
        return
    text = without_hidden(text)
    line = counted = 0
    for first in _FIRST.finditer(text):
        line, counted = line + text.count("\n", counted, first.start()), first.start()
        label: re.Match[str] | None = first
        last = line
        while label and (value := _VALUES[name := label[1].lower()].match(text, label.end())):
            last += text.count("\n", label.start(), value.end())
            if name != "base" or _may_be_branch(unescape(value[0]).strip("`")):
                yield name, value[0], range(line, last + 1)
            label = _NEXT.match(text, value.end())


def _may_be_branch(name: str) -> bool:
    """Whether git could have a branch of this name. A README may say `Base:` of a URL or an image too."""
    return name[:1] not in "/.-" and name[-1] not in "/." and set(name).isdisjoint(":~^?*[\\")
