"""A free-form to-do file as its reader sees it: nested items, with their boxes, notes and headings."""

from __future__ import annotations

import re
from enum import Enum, auto
from itertools import pairwise
from typing import Any, NamedTuple

from mistletoe.block_token import Document
from mistletoe.html_renderer import HtmlRenderer

from todo_lint.formats.ids import ID
from todo_lint.formats.markdown import code
from todo_lint.formats.text import BOM


class State(Enum):
    OPEN = auto()
    ACTIVE = auto()
    BLOCKED = auto()
    DONE = auto()


_BOX = re.compile(
    r"(?i)\s*(?:[-*+•]\s*)?(?:\[([ x/!~>?*-]?)\](?!\()"
    r"|([☐☑☒⬜])\ufe0f?|([✅✔✓])\ufe0f?|(done|todo|fixme):"
    r"|[\[(](done|completed?|fixed|todo|wip)[\])](?!\():?)\s*"
)
_ANY_BOX = re.compile(r"(?i)\[[ x]\]|[☐☑☒⬜]")
_MARKS = {
    **dict.fromkeys(
        ("x", "-", "☑", "☒", "✅", "✔", "✓", "done", "complete", "completed", "fixed"), State.DONE
    ),
    **dict.fromkeys(("/", "~", ">", "wip"), State.ACTIVE),
    "!": State.BLOCKED,
}
_STARTS_WITH_ID = re.compile(rf"(?i)\[?{ID}")
_TITLE_COLUMN = re.compile(r"(?i)task|title|item|to ?do|description|summary|what|name")
_HEADINGS = ("Heading", "SetextHeading")
_FRONT_MATTER = re.compile(r"(?s)\A---\n(?=\w+:).*?\n---\n")
_DETAIL = re.compile(r"[A-Z][a-z]+(?: [A-Za-z]+)?: ")  # a line such as `Priority: low`, under an item's own
# Markdown lets only the number 1 begin a list right under a line of text. People number on.
_NUMBER_AFTER_TEXT = re.compile(r"(?m)^(?![-*+] |\d+[.)] )\S.*\n(?=\d+[.)] )")
_TIGHT_HEADING = re.compile(r"(?m)^#{1,6}(?=[^\W\d])")
_TYPESET_BULLET = re.compile(r"(?m)^([ \t]*)[•●◦○▪■‣][ \t]*")
_BULLET_IN_HEADING = re.compile(r"(?m)^#{1,6} +(?=[-*+] )")  # an item in large print
_EMPTY_MARKED_HEADING = re.compile(r"(?im)^#{1,6} +(?=todo: *\w.*\s*+(?:\Z|#{1,6} +todo:))")  # one more
_MARKED_LINE = re.compile(r"(?im)^(?=(?:todo|fixme):)")  # it ends the list above it
_BULLET = re.compile(r"\s*[-*+•] ")  # in a paragraph, where it was indented too far to begin a list
_DESCRIBES = re.compile(r"(?i)(?:problem|description|goal|status|priority): ")  # its heading, that is
_NUMBERED = re.compile(r"^\d+[.)] ")
_COLONS = (":", "：")
_STRUCK = "~~"
_TICKS = ("(done)", "[done]", " - done", " — done")  # at the end of an item
_WRAPPED = 60  # characters; a line of prose that is this long may go on in the next
_NAME = 20  # characters; an item this short was not wrapped
_LABEL_WORDS = 6
_LABEL_LEVEL = 7  # a line such as "Later:" ranks below every heading


class Item:
    """One list item, table row or heading that may be a task. Its `state` is None if it has no mark."""

    def __init__(self, text: str, headings: list[str]) -> None:
        box = _BOX.match(text)
        self.state = _MARKS.get(box[box.lastindex or 0].lower(), State.OPEN) if box else None
        # A tick or a word such as TODO marks one item, and does not make a checklist of the file.
        self.has_box = bool(box and box.lastindex in (1, 2))
        self.text = " ".join(text[box.end() if box else 0 :].split())
        ticks = _TICKS if self.has_box else (*_TICKS, "✅", " [x]")
        if self.text.startswith((_STRUCK, "✅")) or self.text.lower().endswith(ticks):
            self.state = State.DONE
        self.is_marked = bool(box)
        self.headings = headings
        self.notes: list[str] = []
        self.children: list[Item] = []

    def holds_a_box(self) -> bool:
        return self.has_box or any(child.holds_a_box() for child in self.children)


class Checklist(NamedTuple):
    items: list[Item]  # those at the top level
    prose: int  # the lines of text that belong to none of them


def read_checklist(text: str) -> Checklist:
    """Raises RecursionError for absurdly deep nesting."""
    body = _FRONT_MATTER.sub("", text.removeprefix(BOM).replace("\r\n", "\n").replace("\xa0", " "))
    body = _TYPESET_BULLET.sub(r"\1- ", body)
    body = _NUMBER_AFTER_TEXT.sub(r"\g<0>\n", _TIGHT_HEADING.sub(r"\g<0> ", body))
    body = _EMPTY_MARKED_HEADING.sub("", _BULLET_IN_HEADING.sub("", body))
    blocks = _blocks(_MARKED_LINE.sub("\n", body))
    headings = [block for block in blocks if _kind(block) in _HEADINGS]
    levels = [heading.level for heading in headings]
    # The file's title is about every item, and so says nothing of any one.
    if headings and blocks[0] is headings[0] and all(level > levels[0] for level in levels[1:]):
        blocks = blocks if _is_task(_plain(headings[0])) else blocks[1:]
    reader = _Reader(has_boxes=bool(_ANY_BOX.search(body)))
    for block in blocks:
        reader.read(block)
    lines = [line for line in reader.loose if line.children or not line.text.endswith(_COLONS)]  # less labels
    if reader.items:
        return Checklist(reader.items, len(lines))
    # With no list at all, the lines themselves are the list.
    return Checklist([item for item in lines if len(reader.loose) > 1 or item.children], 0)


def _blocks(text: str) -> list[Any]:
    # Only inside a renderer are comments known as such.
    with HtmlRenderer():  # type: ignore[no-untyped-call]
        return list(Document([line + "\n" for line in text.split("\n")]).children or ())


class _Reader:
    """Walks mistletoe's blocks, which have no types, and collects the items."""

    def __init__(self, *, has_boxes: bool) -> None:
        self._has_boxes = has_boxes
        self.items: list[Item] = []
        self.loose: list[Item] = []  # lines of prose outside any item
        self._headings: dict[int, str] = {}  # by level
        self._owner: Item | None = None  # a heading that is itself a task
        self._owner_level = 0
        self._lead: Item | None = None  # a line such as "TODO: …" that was read last

    def read(self, block: Any) -> None:
        lead, self._lead = self._lead, None
        if _kind(block) in _HEADINGS:
            self._heading(block.level, _plain(block))
        elif _kind(block) == "List" and lead:
            self._content(block, lead)
        elif self._describes_heading(block):
            level = max(self._headings)
            title = _NUMBERED.sub("", self._headings.pop(level))
            self._owner, self._owner_level = self._add(title, None), level
            self._owner.is_marked = True
            self._content(block, self._owner)
        elif _kind(block) == "Paragraph" and _plain(block).rstrip().endswith(_COLONS) and not self._owner:
            self._content(block, None)
            self._label(_plain(block).split("\n")[-1].strip(":： "))
        else:
            known = len(self.items)
            self._content(block, self._owner)
            if _kind(block) == "Paragraph" and len(self.items) > known:
                last = self.items[-1]
                self._lead = last if last.is_marked and last.text and last.state is State.OPEN else None

    def _describes_heading(self, block: Any) -> bool:
        """Whether a list with no box begins as "Problem: …" does, which makes its heading the task."""
        if _kind(block) != "List" or self._owner or not self._headings or self._has_boxes:
            return False
        return bool(_DESCRIBES.match(_plain(block.children[0])))

    def _label(self, words: str) -> None:
        """Let a line such as "Later:" head the items below. A whole sentence does not displace a heading."""
        self._headings.pop(_LABEL_LEVEL, None)
        if len(words.split()) <= _LABEL_WORDS or not self._headings:
            self._headings[_LABEL_LEVEL] = words

    def _heading(self, level: int, title: str) -> None:
        if self._owner and level > self._owner_level and not _STARTS_WITH_ID.match(title):
            return
        self._headings = {above: text for above, text in self._headings.items() if above < level}
        self._owner = None
        if _is_task(title):
            self._owner, self._owner_level = self._add(title, None), level
            self._owner.has_box = True
        else:
            self._headings[level] = title

    def _content(self, block: Any, owner: Item | None) -> None:
        kind = _kind(block)
        if kind == "List":
            for entry in block.children:
                self._entry(list(entry.children), owner)
        elif kind == "Table" and hasattr(block, "header") and not owner:
            self._table(block)
        elif kind == "Quote":
            for inner in block.children:
                self._content(inner, owner)
        elif kind == "Paragraph":
            self._lines(_plain(block).split("\n"), owner, owner)
        elif kind == "BlockCode" and (_BOX.match(block.content) or _BULLET.match(block.content)):
            for inner in _blocks(block.content.lstrip()):  # a list that is indented too far
                self._content(inner, owner)
        elif kind in ("CodeFence", "BlockCode") and owner:
            owner.notes += [
                code(line.removeprefix("$ ")) for line in block.content.split("\n") if line.strip()
            ]

    def _entry(self, blocks: list[Any], owner: Item | None) -> None:
        has_text = blocks and _kind(blocks[0]) in ("Paragraph", *_HEADINGS)
        first, *rest = _plain(blocks.pop(0)).split("\n") if has_text else [""]
        while rest and _goes_on(first, rest[0]):
            first += " " + rest.pop(0)
        item = self._add(first, owner) if first.strip() else owner
        self._lines(rest, item, owner)
        for block in blocks:
            self._content(block, item)

    def _lines(self, lines: list[str], item: Item | None, owner: Item | None) -> None:
        for before, line in pairwise(["", *filter(str.strip, lines)]):
            if _BOX.match(line):
                item = self._add(line, owner)
                # With no bullet, `[x]` is a mere tick: people put it before what they take off a plain list.
                item.has_box &= not (item.state is State.DONE and line.startswith("["))
            elif (bullet := _BULLET.match(line)) and (above := owner or next(reversed(self.loose), None)):
                self._add(line[bullet.end() :], above)
            elif len(before) > _WRAPPED and not _DETAIL.match(line) and (item or line[0].islower()):
                self._go_on(item or self.loose[-1], line.strip())
            elif item:
                item.notes.append(line.strip())
            else:
                self.loose.append(Item(line, [*self._headings.values()]))

    def _go_on(self, item: Item, line: str) -> None:
        """Add the rest of a wrapped line to what was read last."""
        if item.notes:
            item.notes[-1] += f" {line}"
        else:
            item.text += f" {line}"

    def _table(self, table: Any) -> None:
        names = [_plain(cell).strip() for cell in table.header.children]
        column = next((index for index, name in enumerate(names) if _TITLE_COLUMN.fullmatch(name)), None)
        if column is None:
            return
        for row in table.children:
            cells = dict(enumerate(_plain(cell).strip() for cell in row.children))
            item = self._add(cells.pop(column, ""), None)
            item.notes = [f"{names[n]}: {cell}" for n, cell in cells.items() if cell and n < len(names)]

    def _add(self, text: str, owner: Item | None) -> Item:
        item = Item(text, [*self._headings.values()])
        (owner.children if owner else self.items).append(item)
        return item


def _goes_on(text: str, line: str) -> bool:
    """Whether a line is the rest of an item's text, and no item or note of its own."""
    is_explanation = len(text) <= _NAME and line[:1].isupper() and not _BOX.match(text)
    return not (is_explanation or _BOX.match(line) or _DETAIL.match(line))


def _is_task(heading: str) -> bool:
    return bool(_STARTS_WITH_ID.match(heading)) or heading.startswith(("[ ]", "[x]", "[X]"))


def _plain(token: Any) -> str:
    """Inline text without its emphasis. Code keeps its backticks, and a link its address."""
    kind = _kind(token)
    if kind == "LineBreak":
        return "\n"
    if not token.children:
        text = getattr(token, "content", "")
        return "" if kind == "HtmlSpan" and text.startswith("<!--") else text
    inner = "".join(map(_plain, token.children))
    if kind == "InlineCode":
        return code(inner)
    if kind == "Link" and inner != token.target:
        return f"{inner} ({token.target})"
    if kind == "Strikethrough":
        return f"{_STRUCK}{inner}{_STRUCK}"
    if kind == "Strong" and token.delimiter == "_" and inner.isidentifier() and inner.islower():
        return f"__{inner}__"  # a Python name, and no emphasis
    return inner


def _kind(token: object) -> str:
    return type(token).__name__
