"""One list item of the changelog, and the parts of one that archives a task."""

from __future__ import annotations

import re
from functools import cached_property

from todo_lint.formats.changelog.pieces import Piece
from todo_lint.formats.ids import ID, find_ids
from todo_lint.formats.inline import code_spans, code_text, mask, unescape
from todo_lint.formats.text import Pattern

PARTS = ("Ref", "Validated", "From", "Docs", "Dropped", "Includes", "Waived")

_LEAD = Pattern(rf"(?:\*\*|__|`)+({ID}):?(?:\*\*|__|`)+|({ID})(?=[ :(]|$)", re.IGNORECASE | re.ASCII)
_TYPE = Pattern(r"\s?\(([A-Za-z]+)(?:\([^()]*\))?(!?)\)(!?):")
# Titles are free text, so a name starts a part only where a sentence ends or the right value follows.
_PART = Pattern(
    r"""(?<![^ ])(?:
        (?<=[.!?;][ ]) (?:Ref|Validated|Docs|Waived) :(?=[ `])
        | (?i:validated) :(?=[ ]*`)
        | Ref :(?=[ ]\S+\.(?:[ ]|$))
        | (?:(?<=[.!?;][ ])(?i:from)|(?i:dropped|includes)) :(?=[ *`]+(?i:feat|fix|task)-\d)
    )""",
    re.VERBOSE,
)


class Entry(Piece):
    """A top-level list item with all that is nested in it. Its parts are read when asked for."""

    @cached_property
    def id(self) -> str | None:
        """The task ID that leads it, which makes it an archive entry."""
        lead = _LEAD.match(self.text)
        return (lead[1] or lead[2]).upper() if lead else None

    @property
    def type(self) -> str | None:
        """The commit type in lower case, with its `!`."""
        return self._type[1].lower() + (self._type[2] or self._type[3]) if self._type else None

    @property
    def title(self) -> str:
        return unescape(self._parts[0][1].removeprefix("" if self._type else ":"))

    @property
    def part_names(self) -> list[str]:
        """The parts that it has, in the order written."""
        return [name for name, _ in self._parts[1:]]

    @property
    def ref(self) -> str | None:
        return unescape(self._part("Ref")) or None

    @property
    def validated(self) -> tuple[str, ...]:
        value = self._part("Validated")
        return tuple(code_text(value[start:stop]) for start, stop in code_spans(value))

    @property
    def origin(self) -> str | None:
        return next(iter(find_ids(self._part("From"))), None)

    @property
    def docs(self) -> tuple[str, ...]:
        paths = unescape(self._part("Docs")).removeprefix("updated ")
        return tuple(paths.split(", ")) if paths else ()

    @cached_property
    def dropped(self) -> tuple[str, ...]:
        return tuple(find_ids(self._part("Dropped")))

    @cached_property
    def includes(self) -> tuple[str, ...]:
        return tuple(find_ids(self._part("Includes"))) if "includes:" in self.text.lower() else ()

    @property
    def waived(self) -> str | None:
        """Why the task was closed although its proof fell short."""
        return unescape(self._part("Waived")) or None

    @property
    def ids(self) -> tuple[str, ...]:
        """Every ID that it archives."""
        return (self.id, *self.includes) if self.id else ()

    @cached_property
    def _type(self) -> re.Match[str] | None:
        lead = _LEAD.match(self.text)
        return lead and _TYPE.match(self.text, lead.end())

    @cached_property
    def _parts(self) -> list[tuple[str, str]]:
        """(name, value) for the title, which has no name, and for each part."""
        lead = self._type or _LEAD.match(self.text)
        text = self.text[lead.end() :] if lead else self.text
        # Text pasted from a web page may have no-break spaces throughout. One alone is meant as it is.
        text = text.replace("\xa0", " ") if lead and "\xa0" in lead[0] else text
        parts, name, start = [], "", 0
        for found in find_parts(text):
            parts.append((name, text[start : found.start()]))
            name, start = found[0][:-1].capitalize(), found.end()
        parts.append((name, text[start:]))
        return [(name, value.strip().removesuffix(".")) for name, value in parts]

    def _part(self, wanted: str) -> str:
        return " ".join(value for name, value in self._parts if name == wanted)


def find_parts(text: str) -> list[re.Match[str]]:
    """Where each part's name stands, outside code."""
    return list(_PART.finditer(mask(text)))
