"""A free-form to-do file as Markdown: its sections, and what its shape says of the text in each."""

from __future__ import annotations

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import Any, NamedTuple

from mistletoe.block_token import Document
from mistletoe.html_renderer import HtmlRenderer

from todo_lint.formats.ids import ID
from todo_lint.formats.markdown import code
from todo_lint.formats.text import BOM

BOX = re.compile(
    r"(?i)\s*(?:[-*+•]\s*)?(?:\[([ x/!~>?*✅✔✓-]?)\ufe0f?\](?!\()"
    r"|([☐☑☒⬜])\ufe0f?|([✅✔✓])\ufe0f?|(done|todo|fixme):"
    r"|[\[(](done|completed?|finished|fixed|todo|wip)[\])](?!\():?)\s*"
)
STARTS_WITH_ID = re.compile(rf"(?i)\[?{ID}")
_TITLE_COLUMN = re.compile(r"(?i)task|title|item|to ?do|description|summary|what|name")
HEADINGS = ("Heading", "SetextHeading")
_FRONT_MATTER = re.compile(r"(?s)\A---\n(?=\w+:).*?\n---\n")
DETAIL = re.compile(r"[A-Z][a-z]+(?: [A-Za-z]+)?: ")  # a line such as `Priority: low`, under an item's own
# Markdown lets only the number 1 begin a list right under a line of text. People number on.
_NUMBER_AFTER_TEXT = re.compile(r"(?m)^(?![-*+] |\d+[.)] )\S.*\n(?=\d+[.)] )")
_TIGHT_HEADING = re.compile(r"(?m)^#{1,6}(?=[^\W\d])")
_TYPESET_BULLET = re.compile(r"(?m)^([ \t]*)[•●◦○▪■‣][ \t]*")
_TIGHT_BULLET = re.compile(r"(?m)^[ \t]*-(?=\w)")
_TIGHT_NUMBER = re.compile(r"(?m)^([ \t]*\d+)(?:[.)](?=[^\W\d]{2})|、 ?)")
_ANY_BULLET = re.compile(r"(?m)^[ \t]*+(?:(?:[-*+]|\d+[.)]) |```)")
_OUTLINE = re.compile(r"(?m)^\w.{0,60}(?:\n|(?<!:)\n[ \t]*\n)[ \t]+\w")  # lines nested by indents alone
_OUTLINE_LINE = re.compile(r"(?m)^[ \t]*+(?=[^\s#=|<-].*+(?!\n[=-]{3}))")
_BULLET_IN_HEADING = re.compile(r"(?m)^#{1,6} +(?=[-*+] )")  # an item in large print
_EMPTY_MARKED_HEADING = re.compile(r"(?im)^#{1,6} +(?=todo: *\w.*\s*+(?:\Z|#{1,6} +todo:))")  # one more
_MARKED_LINE = re.compile(r"(?im)^(?=(?:todo|fixme):)")  # it ends the list above it
BULLET = re.compile(r"\s*[-*+•] ")  # in a paragraph, where it was indented too far to begin a list
_STARS = re.compile(r"(?m)^\*((?: ?\*){1,5}) (?=[^\s*])(?!.*\*\*)")  # `** …` or `* * …`, as in a wiki
NUMBERED = re.compile(r"^\d+[.)] ")
STRUCK = "~~"
COLONS = (":", "：")
FULL_STOPS = (".", "!", "。", "！")
# A heading made of these words alone tells nothing that the task's header does not.
_EMPTY_WORDS = re.compile(
    r"(?i)\b(?:to.?dos?|tasks?|list|backlog|ready|open|pending|remaining|next|steps|items|work|in.progress|doing|now"
    r"|general|features|bugs|priority|p\d|high(?:est)?|medium|low(?:er|est)?|md)\b"
)
_TWO_WORDS = re.compile(r"\w\W+\w|[\u3040-\u9fff]{5}")  # Chinese and Japanese have no spaces
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|\w[^\s\u3040-\u9fff]*")
_IN_BRACKETS = re.compile(r"\([^()]*\)")
LABEL_WORDS = 6  # the most that a name for a group of items has
WRAPPED = 60  # characters; a line of prose that is this long may go on in the next


class Section(NamedTuple):
    """A heading and the blocks up to the next. The text at the top has no heading, and the level 0."""

    level: int
    title: str
    blocks: list[Any]
    is_leaf: bool  # no heading is nested in it

    @property
    def has_list(self) -> bool:
        return any(map(_is_list, self.blocks))


class Role(Enum):
    """What a section's text is, outside its lists."""

    NOTES = auto()  # about its heading, which is the task
    ITEMS = auto()  # a list with no bullets
    JOTTINGS = auto()  # more items, except for whole sentences
    PROSE = auto()


def says_something(heading: str) -> bool:
    """Whether a heading says more than "To do" or "High priority"."""
    return bool(_WORD.search(_EMPTY_WORDS.sub("", heading)))


def count_words(text: str) -> int:
    """Count the words outside brackets. In Chinese and Japanese, two characters count as one."""
    return len(_WORD.findall(_IN_BRACKETS.sub("", text)))


def as_markdown(text: str) -> str:
    """Respell the lists and headings that a reader sees, and Markdown does not."""
    body = _FRONT_MATTER.sub("", text.removeprefix(BOM).replace("\r\n", "\n").replace("\xa0", " "))
    body = _TIGHT_NUMBER.sub(r"\1. ", _TYPESET_BULLET.sub(r"\1- ", body))
    if 2 * len(_TIGHT_BULLET.findall(body)) > len(_ANY_BULLET.findall(body)):  # else they are such as `-v`
        body = _TIGHT_BULLET.sub(r"\g<0> ", body)
    if _OUTLINE.search(body) and not _ANY_BULLET.search(body):
        body = _OUTLINE_LINE.sub(r"\g<0>- ", body)
    body = _NUMBER_AFTER_TEXT.sub(r"\g<0>\n", _TIGHT_HEADING.sub(r"\g<0> ", body))
    body = _EMPTY_MARKED_HEADING.sub("", _BULLET_IN_HEADING.sub("", body))
    return _MARKED_LINE.sub("\n", body)


def with_stars_indented(text: str) -> str:
    """Respell the bullets whose depth is the number of their stars."""
    return _STARS.sub(lambda stars: "  " * stars[1].count("*") + "* ", text)


def sections_of(blocks: list[Any]) -> list[Section]:
    headings = [block for block in blocks if kind_of(block) in HEADINGS]
    # The file's title is about every item, and so says nothing of any one.
    if headings and blocks[0] is headings[0] and all(other.level > blocks[0].level for other in headings[1:]):
        blocks = blocks if is_task_heading(plain_text(blocks[0])) else blocks[1:]
    sections = [Section(0, "", [], is_leaf=False)]
    for block in blocks:
        if kind_of(block) in HEADINGS:
            if block.level > sections[-1].level:
                sections[-1] = sections[-1]._replace(is_leaf=False)
            sections.append(Section(block.level, plain_text(block), [], is_leaf=True))
        elif plain_text(block).strip():
            sections[-1].blocks.append(block)
    return sections if sections[0].blocks else sections[1:]


def roles_of(sections: list[Section]) -> Iterator[Role]:
    """Tell from the shape of a file without boxes what each section is.

    Where most headings stand alone or above a description, they are the tasks. Elsewhere, text
    mostly explains the lists.
    """
    leaves = [section for section in sections if section.is_leaf]
    described = sum(not section.has_list or _starts_with_prose(section) for section in leaves)
    are_headings_tasks = 2 * described > len(leaves) > 1
    has_lists = any(section.has_list for section in sections)
    for place, section in enumerate(sections):
        is_preface = not place and section.level <= 1
        if is_preface and not section.has_list and (has_lists or (are_headings_tasks and not section.level)):
            yield Role.PROSE
        elif section.is_leaf and (_states_a_task(section) or (are_headings_tasks and _names_a_task(section))):
            yield Role.NOTES
        elif section.has_list:
            yield Role.JOTTINGS if len(sections) == 1 else Role.PROSE
        elif has_lists:
            yield Role.PROSE if _is_explanation(section) else Role.JOTTINGS
        else:
            yield Role.ITEMS


def _states_a_task(section: Section) -> bool:
    """Whether a heading is too long to name a group, and has only a few bullets, which explain it."""
    words = count_words(section.title)
    bullets = sum(len(block.children) for block in section.blocks if kind_of(block) == "List")
    names_a_list = section.title.endswith(COLONS) or _EMPTY_WORDS.search(section.title)
    return words > LABEL_WORDS and 0 < 2 * bullets <= words and not names_a_list


def _names_a_task(section: Section) -> bool:
    """Whether a heading stands alone, or is explained or numbered. One word above text names a group."""
    title = NUMBERED.sub("", section.title)
    is_explained = (title != section.title or _is_explanation(section)) and _TWO_WORDS.search(title)
    return says_something(section.title) and bool(is_explained or not section.blocks)


def _is_explanation(section: Section) -> bool:
    """Whether a section is prose, and not a bare list or several short lines."""
    if section.has_list:
        return _starts_with_prose(section)
    text = "\n".join(plain_text(block).strip() for block in section.blocks)
    return "\n" not in text or kind_of(section.blocks[0]) != "Paragraph" or _starts_with_prose(section)


def _starts_with_prose(section: Section) -> bool:
    """Whether a sentence comes first, and no items follow but those of a plain list."""
    first = plain_text(section.blocks[0]).strip().partition("\n")[0]
    is_sentence = len(first) > WRAPPED or first.endswith(FULL_STOPS) or DETAIL.match(first)
    is_plain = all(kind_of(block) == "List" for block in section.blocks if _is_list(block))
    return bool(is_sentence) and is_plain and kind_of(section.blocks[0]) == "Paragraph"


def _is_list(block: Any) -> bool:
    """Whether a block has items, however they are written."""
    kind, text = kind_of(block), plain_text(block)
    if kind == "Table":
        return title_column(block) is not None
    if kind == "HtmlBlock":
        return "<li>" in text
    marks = (BOX.match(line) or BULLET.match(line) for line in text.split("\n"))
    return kind == "List" or any(mark and mark.string[mark.end() :] for mark in marks)


def blocks_of(text: str) -> list[Any]:
    # Only inside a renderer are comments known as such.
    with HtmlRenderer():  # type: ignore[no-untyped-call]
        return list(Document([line + "\n" for line in text.split("\n")]).children or ())


def title_column(table: Any) -> int | None:
    names = [plain_text(cell).strip() for cell in table.header.children] if hasattr(table, "header") else []
    return next((index for index, name in enumerate(names) if _TITLE_COLUMN.fullmatch(name)), None)


def is_task_heading(heading: str) -> bool:
    return bool(STARTS_WITH_ID.match(heading)) or heading.startswith(("[ ]", "[x]", "[X]"))


def plain_text(token: Any) -> str:
    """Inline text without its emphasis. Code keeps its backticks, and a link its address."""
    kind = kind_of(token)
    if kind == "LineBreak":
        return "\n"
    if not token.children:
        # An empty heading has the last one's content, which mistletoe keeps in the class.
        text = "" if kind == "Heading" else getattr(token, "content", "")
        return "" if kind == "HtmlSpan" and text.startswith("<!--") else text
    inner = "".join(map(plain_text, token.children))
    if kind == "InlineCode":
        return code(inner)
    if kind == "Link" and inner != token.target:
        return f"{inner} ({token.target})"
    if kind == "Strikethrough":
        return f"{STRUCK}{inner}{STRUCK}"
    if kind == "Strong" and token.delimiter == "_" and inner.isidentifier() and inner.islower():
        return f"__{inner}__"  # a Python name, and no emphasis
    return inner


def kind_of(token: object) -> str:
    return type(token).__name__
