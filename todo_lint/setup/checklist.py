"""A free-form to-do file as its reader sees it.

`read_items` finds the nested items, with their notes and headings. `Meaning` is what one item's words say of
its task: state, priority, kind, and the command that proves it.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from enum import Enum, auto
from typing import Any, TypeVar

from mistletoe.block_token import Document
from mistletoe.html_renderer import HtmlRenderer

from todo_lint.formats.command.calls import flatten, take_apart
from todo_lint.formats.command.judge import refusal
from todo_lint.formats.command.runners import HELPER, runner_of, runs_tests
from todo_lint.formats.ids import ID, find_ids
from todo_lint.formats.markdown import code, code_spans, code_text, mask
from todo_lint.formats.text import BOM
from todo_lint.formats.tree.model import TIERS


class State(Enum):
    OPEN = auto()
    ACTIVE = auto()
    BLOCKED = auto()
    DONE = auto()
    ASIDE = auto()  # no task at all, as under a heading such as Notes


# The items

_BOX = re.compile(
    r"(?i)\s*(?:[-*+•]\s*)?(?:\[([ x/!~>?*-]?)\](?!\()|([☐☑☒✅✔✓⬜❌])\ufe0f?|(todo|fixme|done):)\s*"
)
_MARKS = {
    **dict.fromkeys(("x", "-", "☑", "☒", "✅", "✔", "✓", "❌", "done"), State.DONE),
    **dict.fromkeys(("/", "~", ">"), State.ACTIVE),
    "!": State.BLOCKED,
}
_STARTS_WITH_ID = re.compile(rf"(?i)\[?{ID}")
_TITLE_COLUMN = re.compile(r"(?i)task|title|item|to ?do|description|summary|what|name")
_FRONT_MATTER = re.compile(r"(?s)\A---\n(?=\w+:).*?\n---\n")
_STRUCK = "~~"
_LABEL_LEVEL = 7  # a line such as "Later:" ranks below every heading


class Item:
    """One list item, table row or heading that may be a task. Its `state` is None if it has no box."""

    def __init__(self, text: str, headings: list[str]) -> None:
        box = _BOX.match(text)
        self.state = _MARKS.get(box[box.lastindex or 0].lower(), State.OPEN) if box else None
        self.text = " ".join(text[box.end() if box else 0 :].split())
        if self.text.startswith(_STRUCK):
            self.state = State.DONE
        self.headings = headings
        self.notes: list[str] = []
        self.children: list[Item] = []

    def holds_a_box(self) -> bool:
        return self.state is not None or any(child.holds_a_box() for child in self.children)


def read_items(text: str) -> list[Item]:
    """The top-level items of a file. Raises RecursionError for absurdly deep nesting."""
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
    """Walks mistletoe's blocks, which have no types, and collects the items."""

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
            self._headings[_LABEL_LEVEL] = _plain(block).split("\n")[-1].strip(": ")
        else:
            self._content(block, self._owner)

    def _heading(self, level: int, title: str) -> None:
        if self._owner and level > self._owner_level and not _STARTS_WITH_ID.match(title):
            return
        self._headings = {above: text for above, text in self._headings.items() if above < level}
        self._owner = None
        if _STARTS_WITH_ID.match(title) or title.startswith(("[ ]", "[x]", "[X]")):
            self._owner, self._owner_level = self._add(title, None), level
            self._owner.state = self._owner.state or State.OPEN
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
        if column is None:
            return
        for row in table.children:
            cells = dict(enumerate(_plain(cell).strip() for cell in row.children))
            item = self._add(cells.pop(column, ""), None)
            item.state = item.state or State.OPEN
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
    if kind == "Strikethrough":
        return f"{_STRUCK}{inner}{_STRUCK}"
    if kind == "Strong" and token.delimiter == "_" and inner.isidentifier() and inner.islower():
        return f"__{inner}__"  # a Python name, and no emphasis
    return inner


def _kind(token: object) -> str:
    return type(token).__name__


# What an item means

_STATES = {
    State.DONE: re.compile(
        r"(?i)^\W*(?:recently )?(?:done|completed?|finished|closed|shipped|released|archived?|cancell?ed"
        r"|dropped|won.?t (?:do|fix))(?: (?:tasks|items|work|column|recently|this \w+|in [\w.]+))?(?:\W|\d)*$"
        r"|^\W*[✅✔✓]\W*$|^\[x\]$"
    ),
    State.BLOCKED: re.compile(r"(?i)^\W*(?:blocked|on hold|waiting|stuck)\b"),
    State.ACTIVE: re.compile(r"(?i)^\W*(?:in[ -]progress|doing|wip|started|now|in review)\b"),
    State.ASIDE: re.compile(
        r"(?i)^\W*(?:notes?|links|references|legend|resources|conventions|(?:table of )?contents)\W*$"
    ),
}
_PRIORITIES = {
    "P0": re.compile(
        r"(?i)^\W*(?:p0|critical|urgent|blocker|highest|high)(?![\w-])|high[ -]priority|^a$|^!!+$"
    ),
    "P1": re.compile(r"(?i)^\W*(?:p1|medium|normal)(?![\w-])|medium[ -]priority|^b$"),
    "P2": re.compile(
        r"(?i)^\W*(?:p[2-9]|lowest|low|later|someday|nice.to.have)(?![\w-])|low[ -]priority|^c$"
    ),
}
_KINDS = {
    "FIX": re.compile(r"(?i)^\W*(?:bug ?fix(?:es)?|fix(?:es)?|bugs?|known (?:bugs|issues))\b"),
    "TASK": re.compile(
        r"(?i)^\W*(?:chores?|refactor\w*|clean ?up|maintenance|tech(?:nical)? debt|docs|document\w*|upgrade"
        r"|update|bump|remove|rename)\b"
    ),
}
_WORD = "critical|urgent|blocker|high|medium|low"
_TAG = re.compile(
    rf"(?i)[\[(](?:priority:? ?)?(p\d|{_WORD})(?: priority)?[\])]|^\(([abc])\)|^(!!+)|^({_WORD}):"
    rf"|(?<!\S)(?:priority: ?|#)(p\d|{_WORD})\b|^(p\d)\b|(?<!\S)(p\d)$"
)
_LEAD = re.compile(rf"(?i)\[?({ID})\]?")
_SEPARATORS = " :·|–—"
_PROOF = r"done when|acceptance(?: criteria)?|verif(?:y|ication)|validat(?:e|ion)|tests?|check|run|command"
_FIELD = re.compile(
    rf"(?i)(?:(?P<proof>{_PROOF})|(?P<priority>priority)|(?P<state>status|state)|(?P<complexity>complexity)"
    r"|(?P<blocked>blocked(?: by| on)?|blocker|reason|waiting (?:on|for))|(?P<depends>depends(?: on)?)"
    r"|(?P<id>id)|notes?|ref|see|owner|due) ?: *"
)
_CUE = re.compile(rf"(?i)(?:\b(?:{_PROOF})(?: with| by| via)?:?|[;:(→–—]| -) *$")
_PASSES = re.compile(r"(?i) (?:should |must )?pass")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_LONGEST = 5000  # characters of one line that are read

_Name = TypeVar("_Name")


class Meaning:
    """What an item says of its task, given the lines under it that are notes and not tasks."""

    def __init__(self, item: Item, notes: list[str]) -> None:
        self.fields: dict[str, str] = {}
        self.notes: list[str] = []
        for note in map(_one_line, notes):
            field = _FIELD.match(note)
            if field and field.lastgroup and field.lastgroup not in self.fields:
                self.fields[field.lastgroup] = note[field.end() :]
            else:
                self.notes.append(note)
        title, tag = _without_tag(_one_line(item.text))
        lead = _LEAD.match(title)
        self.id = next(iter(find_ids(lead[1] if lead else self.fields.get("id", ""))), None)
        title, later_tag = _without_tag(title[lead.end() if lead else 0 :].lstrip(_SEPARATORS))
        self.title = title.removeprefix("- ") or item.text

        above = item.headings[::-1]
        self.state = _state(item, self.fields)
        self.priority = _first(_PRIORITIES, [tag, later_tag, self.fields.get("priority", ""), *above]) or "P1"
        self.kind = _first(_KINDS, [self.title, *above]) or "FEAT"
        tier = self.fields.get("complexity", "").lower()
        self.complexity = tier if tier in TIERS else "mid"
        self.depends = find_ids(self.fields.get("depends", ""))

        proof = self.fields.get("proof", "")
        found = list(_commands(proof, is_proof=True))
        if not found:
            found = [command for text in (self.title, *self.notes) for command in _commands(text)]
        self.commands = tuple(dict.fromkeys(found))
        self.criteria = _without_trailing(proof, self.commands)


def is_field(text: str) -> bool:
    """Whether a line is a detail of a task, such as `Priority: low`."""
    return bool(_FIELD.match(text))


def _state(item: Item, fields: Mapping[str, str]) -> State | None:
    """The state that the item's box gives, or else its `Status:` line, or else its headings."""
    marked = None if item.state is State.OPEN else item.state
    section = _first(_STATES, item.headings[::-1])
    if item.state and section in (State.DONE, State.ASIDE):  # an open box is open wherever it stands
        section = None
    stated = _first(_STATES, [fields.get("state", "")])
    state = marked or stated or section
    return State.BLOCKED if "blocked" in fields and state is not State.DONE else state


def _one_line(text: str) -> str:
    return " ".join(_CONTROL.sub(" ", text[:_LONGEST]).split())


def _first(patterns: Mapping[_Name, re.Pattern[str]], texts: list[str]) -> _Name | None:
    """The name of the pattern that is found in the earliest of the texts."""
    for text in texts:
        for name, pattern in patterns.items():
            if pattern.search(text[:200]):
                return name
    return None


def _without_tag(title: str) -> tuple[str, str]:
    """Split a title into its words and its priority tag, if it has one."""
    tag = _TAG.search(mask(title))
    if not tag:
        return title, ""
    rest = f"{title[: tag.start()].rstrip()} {title[tag.end() :].lstrip()}"
    return rest.strip(_SEPARATORS), tag[tag.lastindex or 0]


def _commands(text: str, *, is_proof: bool = False) -> Iterator[str]:
    """The code spans that are meant as a check. In "Move from `nose2` to `pytest`" none is."""
    if is_proof and text and "`" not in text and text[0].islower() and _runs_tests(text):
        yield text
    for start, stop in code_spans(text, escapes=False):
        command = code_text(text[start:stop])
        is_cued = _CUE.search(text[max(start - 40, 0) : start]) or _PASSES.match(text, stop)
        is_alone = stop - start == len(text)
        names_a_file = " " in command and ("/" in command or "." in command)
        if (is_proof and _is_known(command)) or (
            (is_cued or is_alone or names_a_file) and _runs_tests(command)
        ):
            yield command


def _is_known(command: str) -> bool:
    """Whether the command is allowed, and runs a known program or a script of the project."""
    if refusal(command):
        return False
    runners = map(runner_of, flatten(take_apart(command)))
    return command.startswith("./") or any(runner and runner.kind != HELPER for runner in runners)


def _runs_tests(command: str) -> bool:
    """Whether the command is allowed, and runs tests."""
    if refusal(command):
        return False
    return any(runs_tests(segment.call, runner_of(segment)) for segment in flatten(take_apart(command)))


def _without_trailing(proof: str, commands: tuple[str, ...]) -> str:
    """The words of a `Done when` that come before its commands."""
    for command in reversed(commands):
        proof = proof.rstrip(" ,;.").removesuffix(code(command))
    return "" if proof in commands else proof.rstrip(" ,;:")
