"""A free-form to-do file as its reader sees it: nested items, with their boxes, notes and headings."""

from __future__ import annotations

import re
from enum import Enum, auto
from itertools import pairwise
from typing import Any, NamedTuple

from todo_lint.formats.markdown import code
from todo_lint.setup.sections import (
    BOX,
    BULLET,
    COLONS,
    DETAIL,
    FULL_STOPS,
    HEADINGS,
    LABEL_WORDS,
    NUMBERED,
    STARTS_WITH_ID,
    STRUCK,
    WRAPPED,
    Role,
    Section,
    as_markdown,
    blocks_of,
    count_words,
    is_task_heading,
    kind_of,
    plain_text,
    roles_of,
    says_something,
    sections_of,
    title_column,
    with_stars_indented,
)


class State(Enum):
    OPEN = auto()
    ACTIVE = auto()
    BLOCKED = auto()
    DONE = auto()


_ANY_BOX = re.compile(
    r"(?im)^[ \t>#]*+(?:(?:[-*+]|\d+[.)]) *+(?:\[[ x✅✔✓]\ufe0f?\](?!\()|[☐☑☒⬜])|\[ \]|[☐☑☒⬜]) *+\S"
)
_MARKS = {
    **dict.fromkeys(
        ("x", "-", "☑", "☒", "✅", "✔", "✓", "done", "complete", "completed", "finished", "fixed"),
        State.DONE,
    ),
    **dict.fromkeys(("/", "~", ">", "wip"), State.ACTIVE),
    "!": State.BLOCKED,
}
_HTML_PART = re.compile(r"(?is)<(summary|li)\b[^<>]*>(.*?)(?=</?(?:summary|li|ul|ol)\b|$)|</details>")
_HTML_TAG = re.compile(r"(?s)<!--.*?(?:-->|$)|<[^<>]*>")
_DESCRIBES = re.compile(r"(?i)(?:problem|description|goal|status|priority): ")  # its heading, that is
_TICKS = ("(done)", "[done]", " - done", " — done")  # at the end of an item
_SAID_DONE = re.compile(r"[-–—.>] DONE(?:$|[.,:!]| \(| (?:in|on|with|by) )|\. Done(?: \([^()]*\))?$")
_COMMAND = re.compile(r"[a-z$./]\S*(?: \S+){0,3} --?[a-z]")  # a program and an option, as in `ls -l`
_NAME = 20  # characters; an item this short was not wrapped
_LABEL_LEVEL = 7  # a line such as "Later:" ranks below every heading


class Item:
    """One list item, table row or heading that may be a task. Its `state` is None if it has no mark."""

    def __init__(self, text: str, headings: list[str]) -> None:
        box = BOX.match(text)
        self.state = _MARKS.get(box[box.lastindex or 0].lower(), State.OPEN) if box else None
        # A tick or a word such as TODO marks one item, and does not make a checklist of the file.
        self.has_box = bool(box and box.lastindex in (1, 2) and text[box.end() :])
        self.text = " ".join(text[box.end() if box else 0 :].split())
        ticks = _TICKS if self.has_box else (*_TICKS, "✅", " [x]")
        is_ticked = self.text.lower().endswith(ticks) or (not self.has_box and _SAID_DONE.search(self.text))
        if is_ticked or self.text.startswith((STRUCK, "✅")):
            self.state = State.DONE
        self.is_marked = bool(box)
        self.is_heading = self.is_line = False  # what it was written as, if not as a list item
        self.headings = headings
        self.notes: list[str] = []
        self.children: list[Item] = []

    def holds_a_box(self) -> bool:
        return self.has_box or any(child.holds_a_box() for child in self.children)


class Checklist(NamedTuple):
    items: list[Item]  # those at the top level
    prose: list[str]  # the lines of text that belong to none of them


def read_checklist(text: str) -> Checklist:
    """Raises RecursionError for absurdly deep nesting."""
    body = as_markdown(text)
    has_boxes = bool(_ANY_BOX.search(body))
    sections = sections_of(blocks_of(body if has_boxes else with_stars_indented(body)))
    reader = _Reader(has_boxes=has_boxes)
    for section, role in zip(sections, roles_of(sections), strict=True):
        reader.read(section, Role.PROSE if has_boxes else role)
    if len(reader.items) == 1 and _is_sentence(reader.items[0]):  # such as "There is nothing to do."
        return Checklist([], [reader.items[0].text])
    return Checklist(reader.items, reader.prose)


def _is_label(line: Item) -> bool:
    return count_words(line.text) <= LABEL_WORDS and not (": " in line.text or _is_sentence(line))


def _is_prose(line: Item, role: Role) -> bool:
    is_aside = role is Role.JOTTINGS and (_is_sentence(line) or _COMMAND.match(line.text))
    return role is Role.PROSE or line.text.endswith(COLONS) or bool(is_aside)


def _is_sentence(item: Item) -> bool:
    """Whether an item is a line outside any list that reads as prose."""
    is_prose = item.text.endswith(FULL_STOPS) or DETAIL.match(item.text)
    return bool(item.is_line and not item.children and is_prose)


class _Reader:
    """Walks mistletoe's blocks, which have no types, and collects the items."""

    def __init__(self, *, has_boxes: bool) -> None:
        self._has_boxes = has_boxes
        self.items: list[Item] = []
        self.prose: list[str] = []
        self._headings: dict[int, str] = {}  # by level
        self._owner: Item | None = None  # a heading that is itself a task
        self._owner_level = 0
        self._lead: Item | None = None  # a line such as "TODO: …" that was read last

    def read(self, section: Section, role: Role) -> None:
        known, self._lead = len(self.items), None
        if section.level:
            self._heading(section.level, section.title, is_task=role is Role.NOTES)
        is_left_out = role is Role.PROSE or not section.blocks
        if is_left_out and section.is_leaf and not (section.has_list or self._owner):
            self.prose += filter(says_something, [section.title])
        for block, following in pairwise([*section.blocks, None]):
            self._block(block, is_above_list=kind_of(following) == "List")
        found, self.items[known:] = self.items[known:], []
        for item in found:
            if not item.is_line or item.children:
                self.items.append(item)
            elif not says_something(item.text) or (item.text.endswith(COLONS) and _is_label(item)):
                pass
            elif _is_prose(item, role):
                self.prose.append(item.text)
            else:
                self.items.append(item)

    def _block(self, block: Any, *, is_above_list: bool) -> None:
        lead, self._lead = self._lead, None
        if kind_of(block) == "List" and lead:
            self._content(block, lead)
        elif self._describes_heading(block):
            level = max(self._headings, default=0)
            owner = self._owner or self._own(level, self._headings.pop(level))
            owner.is_marked = True
            self._content(block, owner)
        elif kind_of(block) == "Paragraph":
            lines = plain_text(block).strip().split("\n")
            if self._has_boxes and _heads_bare_boxes(lines):
                self._paragraph([lines.pop(0)], is_above_list=True)
            self._paragraph(lines, is_above_list=is_above_list)
        else:
            self._content(block, self._owner)

    def _paragraph(self, lines: list[str], *, is_above_list: bool) -> None:
        """Read text outside any list. Its last line may head what follows."""
        known = len(self.items)
        self._lines(lines, self._owner, self._owner)
        last = self.items[-1] if len(self.items) > known else None
        if lines[-1].rstrip().endswith(COLONS):
            self._label(lines[-1].strip(":： "))
        elif last and last.is_marked and last.text and last.state is State.OPEN:
            self._lead = last
        elif last and last.is_line and is_above_list and len(lines) == 1:
            self._headings.pop(_LABEL_LEVEL, None)
            introduce = self._label if _is_label(last) else self.prose.append
            introduce(self.items.pop().text)

    def _describes_heading(self, block: Any) -> bool:
        """Whether a list with no box begins as "Problem: …" does, which makes its heading the task."""
        if kind_of(block) != "List" or not (self._owner or self._headings) or self._has_boxes:
            return False
        return bool(_DESCRIBES.match(plain_text(block.children[0])))

    def _label(self, words: str) -> None:
        """Let a line such as "Later:" head the items below. A whole sentence does not displace a heading."""
        self._headings.pop(_LABEL_LEVEL, None)
        if len(words.split()) <= LABEL_WORDS or not self._headings:
            self._headings[_LABEL_LEVEL] = words

    def _heading(self, level: int, title: str, *, is_task: bool) -> None:
        if self._owner and level > self._owner_level and not STARTS_WITH_ID.match(title):
            return
        self._headings = {above: text for above, text in self._headings.items() if above < level}
        self._owner = None
        if is_task_heading(title):
            self._own(level, title).has_box = True
        elif is_task:
            self._own(level, title).is_heading = True
        else:
            self._headings[level] = title

    def _own(self, level: int, title: str) -> Item:
        """Make an item of a heading, to which all that is under it belongs."""
        self._owner, self._owner_level = self._add(NUMBERED.sub("", title), None), level
        return self._owner

    def _content(self, block: Any, owner: Item | None) -> None:
        kind = kind_of(block)
        if kind == "List":
            for entry in block.children:
                self._entry(list(entry.children), owner)
        elif kind == "Table" and not owner and (column := title_column(block)) is not None:
            self._table(block, column)
        elif kind == "HtmlBlock" and not owner:
            self._html(block.content)
        elif kind == "Quote":
            for inner in block.children:
                self._content(inner, owner)
        elif kind == "Paragraph":
            self._lines(plain_text(block).split("\n"), owner, owner)
        elif kind == "BlockCode" and _begins_a_list(block.content):
            for inner in blocks_of(block.content.lstrip()):  # a list that is indented too far
                self._content(inner, owner)
        elif kind in ("CodeFence", "BlockCode") and owner:
            owner.notes += [
                code(line.removeprefix("$ ")) for line in block.content.split("\n") if line.strip()
            ]
        else:
            rows = map(plain_text, block.children) if kind == "Table" else plain_text(block).split("\n")
            self.prose += filter(says_something, (_HTML_TAG.sub("", row) for row in rows))

    def _entry(self, blocks: list[Any], owner: Item | None) -> None:
        has_text = blocks and kind_of(blocks[0]) in ("Paragraph", *HEADINGS)
        first, *rest = plain_text(blocks.pop(0)).split("\n") if has_text else [""]
        while rest and _goes_on(first, rest[0]):
            first += " " + rest.pop(0)
        item = self._add(first, owner) if first.strip() else owner
        self._lines(rest, item, owner)
        for block in blocks:
            self._content(block, item)
        if item and not item.has_box and _is_finished_below(item):
            item.state = State.DONE

    def _lines(self, lines: list[str], item: Item | None, owner: Item | None) -> None:
        loose = None  # the last of these lines that is an item by itself
        for before, line in pairwise(["", *filter(str.strip, lines)]):
            if BOX.match(line):
                item = self._add(line, owner)
                # With no bullet, `[x]` is a mere tick: people put it before what they take off a plain list.
                item.has_box &= not (item.state is State.DONE and line.startswith("["))
            elif (bullet := BULLET.match(line)) and (above := owner or loose):
                self._add(line[bullet.end() :], above)
            elif (above := item or loose) and _was_wrapped(before, line, is_loose=not item):
                self._go_on(above, line.strip())
            elif item:
                item.notes.append(line.strip())
            else:
                loose = self._add(line, None)
                loose.is_line = loose.state is None

    def _go_on(self, item: Item, line: str) -> None:
        """Add the rest of a wrapped line to what was read last."""
        if item.notes:
            item.notes[-1] += f" {line}"
        else:
            item.text += f" {line}"

    def _html(self, html: str) -> None:
        """Read a list in HTML. The summary of a folded part heads what is in that part."""
        html = _HTML_TAG.sub(lambda tag: "" if tag[0].startswith("<!") else tag[0], html)
        for part in _HTML_PART.finditer(html):
            words = " ".join(_HTML_TAG.sub("", part[2] or "").split())
            if not part[1]:
                self._headings.pop(_LABEL_LEVEL, None)
            elif part[1].lower() == "summary":
                self._headings[_LABEL_LEVEL] = words
            else:
                self._add(words, None)
        self.prose += filter(says_something, _HTML_TAG.sub("", _HTML_PART.sub("", html)).split("\n"))

    def _table(self, table: Any, column: int) -> None:
        names = [plain_text(cell).strip() for cell in table.header.children]
        for row in table.children:
            cells = dict(enumerate(plain_text(cell).strip() for cell in row.children))
            item = self._add(cells.pop(column, ""), None)
            item.notes = [f"{names[n]}: {cell}" for n, cell in cells.items() if cell and n < len(names)]

    def _add(self, text: str, owner: Item | None) -> Item:
        item = Item(text, [*self._headings.values()])
        (owner.children if owner else self.items).append(item)
        return item


def _heads_bare_boxes(lines: list[str]) -> bool:
    """Whether a paragraph is one line of text above boxes that have no bullets."""
    return len(lines) > 1 and not BOX.match(lines[0]) and bool(BOX.match(lines[1]))


def _begins_a_list(text: str) -> bool:
    return any(mark.match(text.lstrip()) for mark in (BOX, BULLET, NUMBERED))


def _goes_on(text: str, line: str) -> bool:
    """Whether a line is the rest of an item's text, and no item or note of its own."""
    is_explanation = len(text) <= _NAME and line[:1].isupper() and not BOX.match(text)
    return not (is_explanation or BOX.match(line) or DETAIL.match(line))


def _was_wrapped(before: str, line: str, *, is_loose: bool) -> bool:
    return len(before) > WRAPPED and not DETAIL.match(line) and (not is_loose or line[0].islower())


def _is_finished_below(item: Item) -> bool:
    """Whether the bullets under an item say that it is done, or are all struck off themselves."""
    struck = [child.state is State.DONE and not child.holds_a_box() for child in item.children]
    is_spent = struck and all(struck) and not (item.is_marked or item.notes)
    return bool(is_spent) or any(map(_says_done, item.children))


def _says_done(child: Item) -> bool:
    """Whether an item is no more than a remark that the one above it is finished."""
    return child.text.lower().strip(".!") == "done" and not (child.children or child.has_box)
