"""One list item of the changelog, and the parts of one that archives a task."""

from __future__ import annotations

import re
from functools import cached_property

from todo_lint.formats.changelog.pieces import Piece
from todo_lint.formats.ids import ID, find_ids
from todo_lint.formats.inline import unescape
from todo_lint.formats.text import Pattern

PARTS = ("Ref", "Validated", "From", "Docs", "Dropped", "Includes")

_LEAD = Pattern(rf"(?:\*\*|__|`)+({ID}):?(?:\*\*|__|`)+|({ID})(?=[ :(]|$)", re.IGNORECASE | re.ASCII)
_TYPE = Pattern(r" ?\(([A-Za-z]+)(?:\([^()]*\))?(!?)\)(!?):")
_TICKS = Pattern(r"\\.|`+")
# Titles are free text, so a name starts a part only where a sentence ends or the right value follows.
PART = Pattern(
    r"(?<![^ ])(?:(?<=[.!?;] )(?:Ref|Validated|Docs):|(?<=: )Validated:|(?i:validated):(?= *`)|Ref:(?= \S+\.(?: |$))"
    r"|(?:(?<=[.!?;] )(?i:from)|(?i:dropped|includes)):(?=[ *`]*(?i:feat|fix|task)-\d))"
)


class Entry(Piece):
    """A top-level list item with all that is nested in it. Its parts are read when asked for."""

    @cached_property
    def id(self) -> str | None:
        """The task ID that leads it, which makes it an archive entry."""
        return (self._lead[1] or self._lead[2]).upper() if self._lead else None

    @property
    def type(self) -> str | None:
        """The commit type in lower case, with its `!`."""
        return self._type[1].lower() + (self._type[2] or self._type[3]) if self._type else None

    @property
    def title(self) -> str:
        return unescape(self._parts[0][1].lstrip(": "))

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
        return tuple(value[start:stop].strip("`").strip() for start, stop in code_spans(value))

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
    def ids(self) -> tuple[str, ...]:
        """Every ID that it archives."""
        return (self.id, *self.includes) if self.id else ()

    @cached_property
    def _lead(self) -> re.Match[str] | None:
        return _LEAD.match(self.text)

    @cached_property
    def _type(self) -> re.Match[str] | None:
        return _TYPE.match(self.text, self._lead.end()) if self._lead else None

    @cached_property
    def _parts(self) -> list[tuple[str, str]]:
        """(name, value) for the title, which has no name, and for each part."""
        lead = self._type or self._lead
        text = self.text[lead.end() :] if lead else self.text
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
    masked, taken = [], 0
    for start, stop in code_spans(text):
        masked += [text[taken:start], "`" * (stop - start)]
        taken = stop
    return list(PART.finditer("".join([*masked, text[taken:]])))


def code_spans(text: str) -> list[tuple[int, int]]:
    """The start and stop of each code span, backticks included."""
    last = {len(run[0]): run.start() for run in re.finditer("`+", text)}
    spans, position = [], 0
    while opener := _TICKS.search(text, position):
        position = opener.end()
        if opener[0][0] == "`" and last.get(len(opener[0]), 0) > position:
            closer = re.compile(f"(?<!`){opener[0]}(?!`)").search(text, position)
            assert closer
            position = closer.end()
            spans.append((opener.start(), position))
    return spans
