"""The block structure of Markdown, as far as the three formats need it.

Each step builds on the one before: `hidden` finds fenced code and comments, `headings` finds the
headings outside them, and `blocks` reads every line. The first two jump through the text with a
pattern, so a long changelog can be cut into sections without reading its entries.
"""

from __future__ import annotations

import re

from todo_lint.formats.text import BOM, Pattern

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_ITEM = Pattern(r"([ \t]*)([-*+]|[0-9]{1,9}[.)])(?:[ \t]+|\r?$)")
_OPENER = Pattern(r"```|~~~|<!--")
_HEADING_LINE = Pattern(r"\n {0,3}(?:(#{1,6})(?![^ \t\r\n])(.*)|(=+|-+)[ \t\r]*$)", re.MULTILINE)


class Block:
    """A run of lines. `kind` is heading, item, text, rule, code or comment.

    `text` is what follows the bullet or the hashes, with continuation lines joined by one space.
    `line` and `end` are the first and last line, from 1; `start` is the first line's offset.
    """

    __slots__ = ("bullet", "end", "indent", "kind", "level", "line", "start", "text")

    def __init__(self, kind: str, start: int, line: int, end: int, text: str = "", level: int = 0) -> None:
        self.kind, self.start, self.line, self.end, self.text, self.level = kind, start, line, end, text, level
        self.indent = 0
        self.bullet = ""


def hidden(text: str) -> list[tuple[int, int, str]]:
    """Fenced code and block comments as (start, stop, kind). `stop` is the end of the last line."""
    spans: list[tuple[int, int, str]] = []
    position = container = 0
    while opener := _OPENER.search(text, position):
        start = text.rfind("\n", 0, opener.start()) + 1
        position = _line_end(text, start)
        lead = text[start : opener.start()].removeprefix(BOM)
        if _ITEM.fullmatch(lead):
            container = _width(lead)
        elif lead.strip(" \t"):
            continue
        else:
            container = _container(text[spans[-1][1] if spans else 0 : start], _width(lead), container)
        opening = text[opener.start() : position]
        if _width(lead) >= container + 4 or (opening[0] == "`" and "`" in opening.lstrip("`")):
            continue
        position = _hidden_end(text, position, opening, container)
        spans.append((start, position, "comment" if opening[0] == "<" else "code"))
    return spans


def headings(text: str, spans: list[tuple[int, int, str]] | None = None) -> Iterator[Block]:
    """Every heading, with hashes or underlined, outside code and comments."""
    pending = iter(hidden(text) if spans is None else spans)
    span = next(pending, None)
    marked = text.startswith(BOM)
    floor = counted = 0
    line = 1
    for found in _HEADING_LINE.finditer("\n" + text[marked:]):
        start = found.start() + marked
        while span and span[1] < start:
            floor = max(floor, span[1] + 1)
            span = next(pending, None)
        if span and span[0] <= start:
            continue
        line += text.count("\n", counted, start)
        counted = start
        if found[1]:
            title = found[2].strip()
            bare = title.rstrip("#")
            title = bare.rstrip() if bare[-1:] in ("", " ", "\t") else title
            yield Block("heading", start, line, line, title, len(found[1]))
        elif above := _paragraph_above(text, floor, start):
            title = " ".join(one.removeprefix(BOM).strip() for one in above)
            top = start - sum(len(one) + 1 for one in above)
            yield Block("heading", top, line - len(above), line, title, 1 if found[3][0] == "=" else 2)
        floor = found.end() + marked


def blocks(text: str, first_line: int = 1) -> list[Block]:
    """Every block in order. A list item is its first paragraph; what is nested in it follows it."""
    spans = hidden(text)
    known = {heading.line: heading for heading in headings(text, spans)}
    line, counted = 1, 0
    for start, stop, kind in spans:
        line += text.count("\n", counted, start)
        counted = start
        known[line] = Block(kind, start, line, line + text.count("\n", start, stop), text[start:stop].strip())

    result: list[Block] = []
    paragraph: list[str] = []
    skip_to = offset = 0
    for number, raw in enumerate(text.split("\n"), 1):
        start, offset = offset, offset + len(raw) + 1
        if number <= skip_to:
            continue
        raw = raw.removeprefix(BOM)
        content = raw.strip()
        block = known.get(number)
        if content and not block:
            if _is_rule(content):
                block = Block("rule", start, number, number)
            elif item := _ITEM.match(raw):
                block = Block("item", start, number, number, raw[item.end() :].strip())
                block.bullet = item[2]
            elif paragraph and raw[0] in " \t":
                paragraph.append(content)
                result[-1].end += 1
                continue
            else:
                block = Block("text", start, number, number, content)
        if len(paragraph) > 1:
            result[-1].text = " ".join(paragraph).strip()
        paragraph = [block.text] if block and block.kind in ("item", "text") else []
        if block:
            block.indent = _indent(raw)
            skip_to = block.end
            block.line += first_line - 1
            block.end += first_line - 1
            result.append(block)
    if len(paragraph) > 1:
        result[-1].text = " ".join(paragraph).strip()
    return result


def _hidden_end(text: str, stop: int, opening: str, container: int) -> int:
    """Where a fence or comment ends: at its closer, or with the list item that holds it."""
    if opening[0] == "<" and "-->" in opening:
        return stop
    fence = opening[: len(opening) - len(opening.lstrip(opening[0]))]
    while stop + 1 < len(text):
        following = _line_end(text, stop + 1)
        line = text[stop + 1 : following]
        content = line.strip()
        if content and _indent(line) < container:
            break
        stop = following
        if opening[0] == "<":
            if "-->" in line:
                break
        elif content.startswith(fence) and not content.strip(fence[0]) and _indent(line) < container + 4:
            break
    return stop


def _container(above: str, indent: int, inherited: int) -> int:
    """The content indent of the list item that holds a line so indented, or 0 outside a list."""
    if not indent:
        return 0
    for line in reversed(above.split("\n")):
        item = _ITEM.match(line)
        if item and _width(item[0]) <= indent:
            return _width(item[0])
        if line.strip() and not _indent(line):
            return 0
    return inherited if inherited <= indent else 0


def _paragraph_above(text: str, floor: int, stop: int) -> list[str]:
    """The lines that an underline at `stop` makes a heading of; none where they are not a paragraph."""
    lines: list[str] = []
    for line in reversed(text[floor:stop].split("\n")[:-1]):
        if not line.strip() or _is_rule(line.strip()):
            break
        if _ITEM.match(line) or line.lstrip().startswith(">"):
            return []
        lines.append(line)
    return lines[::-1] if lines and _indent(lines[-1]) < 2 else []


def _is_rule(content: str) -> bool:
    return content[0] in "-*_" and not content.strip(content[0] + " \t") and content.count(content[0]) > 2


def _line_end(text: str, start: int) -> int:
    end = text.find("\n", start)
    return len(text) if end < 0 else end


def _width(lead: str) -> int:
    return len(lead.expandtabs(4))


def _indent(line: str) -> int:
    return _width(line[: len(line) - len(line.lstrip(" \t"))])
