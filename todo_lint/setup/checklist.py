"""A free-form to-do file as its reader sees it: nested items with their notes, under headings."""

from __future__ import annotations

from typing import Any

from mistletoe.block_token import Document
from mistletoe.html_renderer import HtmlRenderer

from todo_lint.formats.ids import ID
from todo_lint.formats.markdown import code
from todo_lint.formats.text import BOM, Pattern

_BOX = Pattern(
    r"(?i)\s*(?:[-*+•]\s*)?(?:\[([ x/!~>?*-]?)\](?!\()|([☐☑☒✅✔✓⬜❌])\ufe0f?|(todo|fixme|done):)\s*"
)
_MARKS = dict.fromkeys(("x", "-", "☑", "☒", "✅", "✔", "✓", "❌", "done"), "done")
_MARKS |= {"/": "active", "~": "active", ">": "active", "!": "blocked"}
_STARTS_WITH_ID = Pattern(rf"(?i)\[?{ID}")
_TITLE_COLUMN = Pattern(r"(?i)task|title|item|to ?do|description|summary|what|name")
_FRONT_MATTER = Pattern(r"(?s)\A---\n(?=\w+:).*?\n---\n")
_STRUCK = "~~"


class Item:
    """`state` is None for an item with no box, else open, active, blocked or done."""

    def __init__(self, text: str, headings: list[str]) -> None:
        box = _BOX.match(text)
        self.state = box and _MARKS.get((box[box.lastindex or 0]).lower(), "open")
        self.text = " ".join(text[box.end() if box else 0 :].split())
        if self.text.startswith(_STRUCK):
            self.state = "done"
        self.headings = headings
        self.notes: list[str] = []
        self.children: list[Item] = []

    def holds_a_box(self) -> bool:
        return self.state is not None or any(child.holds_a_box() for child in self.children)


def read_items(text: str) -> list[Item]:
    """RecursionError for absurdly deep nesting."""
    body = _FRONT_MATTER.sub("", text.removeprefix(BOM).replace("\r\n", "\n"))
    # Only inside a renderer are comments known as such.
    with HtmlRenderer():  # type: ignore[no-untyped-call]
        document = Document([line + "\n" for line in body.split("\n")])
    reader = _Reader()
    for block in document.children or ():
        reader.read(block)
    # With no list at all, the lines themselves are the list.
    return reader.items or (reader.loose if len(reader.loose) > 1 else [])


class _Reader:
    def __init__(self) -> None:
        self.items: list[Item] = []
        self.loose: list[Item] = []  # lines of prose outside any item
        self._headings: dict[int, str] = {}  # by level
        self._owner: Item | None = None  # a heading that is itself a task
        self._owner_level = 0

    def read(self, block: Any) -> None:
        if _kind(block) in ("Heading", "SetextHeading"):
            self._heading(block.level, _plain(block))
        elif _kind(block) == "Paragraph" and _plain(block).rstrip().endswith(":") and not self._owner:
            self._content(block, None)
            self._headings[7] = _plain(block).split("\n")[-1].strip(": ")  # a label above a list
        else:
            self._content(block, self._owner)

    def _heading(self, level: int, title: str) -> None:
        if self._owner and level > self._owner_level and not _STARTS_WITH_ID.match(title):
            return
        self._headings = {above: one for above, one in self._headings.items() if above < level}
        self._owner = None
        if _STARTS_WITH_ID.match(title) or title.startswith(("[ ]", "[x]", "[X]")):
            self._owner, self._owner_level = self._add(title, None), level
            self._owner.state = self._owner.state or "open"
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
        elif kind in ("CodeFence", "BlockCode") and owner:
            owner.notes += [
                code(line.removeprefix("$ ")) for line in block.content.split("\n") if line.strip()
            ]

    def _entry(self, blocks: list[Any], owner: Item | None) -> None:
        has_text = blocks and _kind(blocks[0]) in ("Paragraph", "Heading", "SetextHeading")
        first, *rest = _plain(blocks.pop(0)).split("\n") if has_text else [""]
        # A wrapped sentence goes on in lower case; another line is a note, or a box with no bullet.
        while rest and rest[0][:1].islower() and ":" not in rest[0].partition(" ")[0]:
            first += " " + rest.pop(0)
        item = self._add(first, owner) if first.strip() else owner
        self._lines(rest, item, owner)
        for block in blocks:
            self._content(block, item)

    def _lines(self, lines: list[str], item: Item | None, owner: Item | None) -> None:
        for line in filter(str.strip, lines):
            if _BOX.match(line) or line.startswith("•"):
                item = self._add(line.removeprefix("•"), owner)
            elif item:
                item.notes.append(line.strip())
            else:
                self.loose.append(Item(line, [*self._headings.values()]))

    def _table(self, table: Any) -> None:
        names = [_plain(cell).strip() for cell in table.header.children]
        column = next((index for index, name in enumerate(names) if _TITLE_COLUMN.fullmatch(name)), None)
        for row in table.children if column is not None else ():
            cells = dict(enumerate(_plain(cell).strip() for cell in row.children))
            item = self._add(cells.pop(column or 0, ""), None)
            item.state = item.state or "open"
            item.notes = [f"{names[n]}: {cell}" for n, cell in cells.items() if cell and n < len(names)]

    def _add(self, text: str, owner: Item | None) -> Item:
        item = Item(text, [*self._headings.values()])
        (owner.children if owner else self.items).append(item)
        return item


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
    is_dunder = kind == "Strong" and token.delimiter == "_" and inner.isidentifier() and inner.islower()
    around = _STRUCK if kind == "Strikethrough" else "__" * is_dunder
    return around + inner + around


def _kind(token: object) -> str:
    return type(token).__name__
