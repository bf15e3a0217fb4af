"""Markdown, as far as the three formats need it: its blocks, and the text within a line.

`landmarks` jumps through the text to its headings, fenced code and comments, so a long changelog can be
cut into sections without reading its entries. `blocks` then reads every line between them.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from todo_lint.formats.text import BOM, Pattern, newline

_ITEM = Pattern(r"([ \t]*)([-*+]|[0-9]{1,9}[.)])(?:[ \t]+|\r?$)")
PASTED_BULLET = Pattern(r"^([ \t]*+(?:[-*+]|[0-9]{1,9}[.)]))[\xa0\u202f]", re.MULTILINE)
# A line that may be a landmark. The lookahead turns the commonest lines away early.
_CANDIDATE = Pattern(
    r"\n(?!\n|[-*] [^-*+`~<0-9 \t\r\n])"
    r"(?:(#{1,6})(?![^ \t\r\n])|[ \t]*+(?:#|[=-]++[ \t\r]*+$|(?:[-*+0-9.)]++[ \t]++)*+(?:```|~~~|<!--))).*",
    re.MULTILINE,
)


class Block:
    """A run of lines. `kind` is heading, item, text, rule, code or comment.

    `text` is what follows the bullet or the hashes, with continuation lines joined by one space.
    `line` and `end` are the first and last line, from 1; `start` is the first line's offset.
    A fence or comment that `is_left_open` has no closer, and so hides what is written behind it.
    """

    __slots__ = ("bullet", "end", "indent", "is_left_open", "kind", "level", "line", "start", "text")

    def __init__(self, kind: str, start: int, line: int, end: int, text: str = "", level: int = 0) -> None:
        self.kind, self.text, self.level = kind, text, level
        self.start, self.line, self.end = start, line, end
        self.indent, self.bullet, self.is_left_open = 0, "", False


def hidden(text: str) -> list[tuple[int, int, str]]:
    """Fenced code and block comments as (start, stop, kind). `stop` is the end of the last line."""
    return [(block.start, stop, block.kind) for block, stop in landmarks(text) if block.kind != "heading"]


def without_hidden(text: str) -> str:
    """The text with its fenced code and block comments as empty lines."""
    pieces, taken = [], 0
    for start, stop, _ in hidden(text):
        pieces += [text[taken:start], "\n" * text.count("\n", start, stop)]
        taken = stop
    return "".join(pieces) + text[taken:]


def headings(text: str) -> Iterator[Block]:
    """Every heading, with hashes or underlined, outside code and comments."""
    return (block for block, _ in landmarks(text) if block.kind == "heading")


def landmarks(text: str) -> Iterator[tuple[Block, int]]:
    """Each heading, fence and comment with the end of its last line, found as they are asked for.

    A landmark's `indent` is that of the list item's content which holds it, or 0 outside a list.
    """
    shift = 0 if text.startswith(BOM) else -1  # from an offset in `page` to one in `text`
    page = "\n" + text.removeprefix(BOM)
    blank = "\n" + newline(text)
    lists = _Lists()
    stop = counted = line = 0
    while found := _CANDIDATE.search(page, stop):
        floor, start, stop = stop + 1, found.start() + 1, found.end()
        if found[1]:
            lists.reset()
            kind, content = "heading", found[0][1:]
        else:
            lists.catch_up(page, floor, start, blank)
            above = lists.paragraph
            kind, content = lists.read(page[start:stop], start)
            if not kind:
                continue
        line += page.count("\n", counted, start)
        counted = start
        if kind == "heading":
            level = len(content) - len(content.lstrip("#"))
            block = Block(kind, start + shift, line, line, _title(content[level:]), level)
        elif kind == "underline":
            lines = page[above : start - 1].split("\n")
            title, level = " ".join(map(str.strip, lines)), 1 if content[0] == "=" else 2
            block = Block("heading", above + shift, line - len(lines), line, title, level)
        else:
            stop, is_closed = _hidden_end(page, stop, content, lists.indents[-1])
            end = line + page.count("\n", start, stop)
            block = Block(kind, start + shift, line, end, page[start:stop].strip())
            block.is_left_open = not is_closed
        block.indent = lists.indents[-1]
        yield block, stop + shift


def blocks(text: str, first_line: int = 1) -> list[Block]:
    """Every block in order. A list item is its first paragraph; what is nested in it follows it.

    An item is an item however far it is indented, because that is what its writer meant.
    """
    known = {block.line: block for block, _ in landmarks(text)}
    result: list[Block] = []
    paragraph: list[str] = []
    skip_to = offset = margin = 0
    for number, raw in enumerate(text.split("\n"), 1):
        start, offset = offset, offset + len(raw) + 1
        if number <= skip_to:
            continue
        raw = raw.removeprefix(BOM)
        content = raw.strip()
        block = known.get(number)
        if content and not block:
            item = _ITEM.match(raw)
            wrapped = bool(paragraph) and raw[0] in " \t"
            if _is_rule(content):
                block = Block("rule", start, number, number)
            elif item and not (wrapped and _indent(raw) >= margin and _is_wrapped_word(item)):
                block = Block("item", start, number, number, raw[item.end() :].strip())
                block.bullet, margin = item[2], _width(item[0])
            elif content.startswith("<!--") and content.find("-->") == len(content) - 3:
                block = Block("comment", start, number, number, content)
            elif wrapped:
                paragraph.append(content)
                result[-1].end += 1
                continue
            else:
                block = Block("text", start, number, number, content)
        if len(paragraph) > 1:
            result[-1].text = " ".join(paragraph).strip()
        paragraph = [block.text] if block and block.kind in ("item", "text") else []
        if block:
            block.indent = _indent(raw) if raw.startswith((" ", "\t")) else 0
            skip_to = block.end
            block.line += first_line - 1
            block.end += first_line - 1
            result.append(block)
    if len(paragraph) > 1:
        result[-1].text = " ".join(paragraph).strip()
    return result


def pasted_blocks(text: str, first_line: int = 1) -> list[Block]:
    """Read the blocks, letting a bullet with a no-break space, as a web page has it, start an item too."""
    is_pasted = "\xa0" in text or "\u202f" in text
    return blocks(PASTED_BULLET.sub(r"\1 ", text) if is_pasted else text, first_line)


class _Lists:
    """The list items and the paragraph that are open at a line, as CommonMark counts them."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.indents = [0]  # where the content of the page, and of each open item, starts
        self.paragraph = 0  # the open paragraph's offset, or 0
        self.quoted = False

    def catch_up(self, page: str, floor: int, stop: int, blank: str) -> None:
        """Read the lines before `stop` that matter: those after the last fresh start."""
        fresh = page.rfind(blank, floor - 1, stop) + len(blank)
        if page[stop] in "`~<":
            fresh = stop
        if fresh >= max(floor, len(blank)) and page[fresh] not in " \t":
            self.reset()
            floor = fresh
        for line in page[floor:stop].split("\n")[:-1]:
            self.read(line, floor)
            floor += len(line) + 1

    def read(self, line: str, start: int) -> tuple[str, str]:
        """Take in one line. Gives the landmark that it starts, if any, and its text without bullets."""
        line = line.expandtabs(4).rstrip()
        content = line.lstrip(" ")
        column = len(line) - len(content)
        depth = sum(indent <= column for indent in self.indents[: column + 1])
        if not content:
            self.paragraph = 0
        elif column >= self.indents[depth - 1] + 4:
            del self.indents[len(self.indents) if self.paragraph else depth :]
        elif self._is_in_paragraph(depth) and content[0] in "=-" and not content.strip(content[0]):
            self.paragraph = 0
            return "underline" if depth == 1 else "", content
        elif _is_rule(content):
            self.paragraph = 0
            del self.indents[depth:]
        else:
            return self._read_content(line, start, column, depth)
        return "", content

    def _read_content(self, line: str, start: int, column: int, depth: int) -> tuple[str, str]:
        while (item := _ITEM.match(line, column)) and len(item[1]) < 4:
            if self._is_in_paragraph(depth) and _is_wrapped_word(item):
                break
            column = item.end() if 0 < item.end() - item.end(2) < 5 else item.end(2) + 1
            self.indents[depth:] = [column]
            self.paragraph, depth = 0, depth + 1
        content = line[column:]
        kind, quoted = _opening(content), content.startswith(">")
        if kind or quoted or not self.paragraph:
            del self.indents[depth:]
            self.paragraph, self.quoted = 0 if kind or content[:1] in " " else start, quoted
        return kind, content

    def _is_in_paragraph(self, depth: int) -> bool:
        return bool(self.paragraph) and not self.quoted and depth == len(self.indents)


def _opening(content: str) -> str:
    """The landmark that starts with this text, or ""."""
    if content.startswith("<!--"):
        return "comment"
    if content.startswith("~~~") or (content.startswith("```") and "`" not in content.lstrip("`")):
        return "code"
    words = content.lstrip("#")
    return "heading" if 0 < len(content) - len(words) < 7 and words[:1] in " " else ""


def _is_wrapped_word(item: re.Match[str]) -> bool:
    """Whether a seeming list item inside a paragraph is a word: a lone bullet, or a number other than 1."""
    rest = item.string[item.end() : item.end() + 3].strip()
    return not rest or (len(item[2]) > 1 and int(item[2][:-1]) != 1 and rest[::2] != "[]")


def _title(text: str) -> str:
    """A heading's text without its closing hashes."""
    title = text.strip()
    bare = title.rstrip("#")
    return bare.rstrip() if bare[-1:] in ("", " ", "\t") else title


def _hidden_end(text: str, stop: int, opening: str, container: int) -> tuple[int, bool]:
    """Where a fence or comment ends, and whether with a closer. It ends too with the item that holds it."""
    if opening[0] == "<" and "-->" in opening:
        return stop, True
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
                return stop, True
        elif content.startswith(fence) and not content.strip(fence[0]) and _indent(line) < container + 4:
            return stop, True
    return stop, False


def _is_rule(content: str) -> bool:
    return content[0] in "-*_" and not content.strip(content[0] + " \t") and content.count(content[0]) > 2


def _line_end(text: str, start: int) -> int:
    end = text.find("\n", start)
    return len(text) if end < 0 else end


def _width(lead: str) -> int:
    return len(lead.expandtabs(4))


def _indent(line: str) -> int:
    return _width(line[: len(line) - len(line.lstrip(" \t"))])


# Within a line: escapes, code spans and comments

# Stands for the space after a separator that is only text. Unlike `\;`, no formatter takes it away.
GUARD = "&nbsp;"
# Says that the angle brackets behind it are no part of the text. mdformat writes it as the character.
_BARE, _BARE_SIGN = "&zwnj;", "\u200c"

_ENTITY = r"&#?[A-Za-z0-9]{1,32};"
_IN_URL = r"[A-Za-z0-9!#$%&'+,./:;=?@_~-]"
# A web or mail address, less the punctuation after it. markdownlint wants it in angle brackets.
_ADDRESS = (
    rf"(?i:https?)://(?:{_IN_URL}|\({_IN_URL}*+\)){{0,2000}}(?:[A-Za-z0-9/=]|\({_IN_URL}*+\))"
    r"|[A-Za-z0-9][A-Za-z0-9._+-]{0,63}@(?:[A-Za-z0-9]{1,63}[.-]){1,9}[A-Za-z]{2,63}"
)
# In angle brackets, mdformat would respell an address that has a square bracket or a letter outside ASCII.
_UNLINKABLE = rf"(?i:https?)://(?:{_IN_URL}|[()]){{0,2000}}+[\[\w]"
# An address in brackets of its own, if it reads back just as it is, or else a bare one.
_ANY_ADDRESS = Pattern(
    rf"((?<!{_BARE_SIGN})<(?![^<>\s]{{0,2000}}{_ENTITY})(?:{_ADDRESS})>"
    rf"|(?<![^\W_])(?!{_UNLINKABLE})(?:{_ADDRESS})(?![^\W_]))"
)
_BRACKETED_ADDRESS = Pattern(rf"<({_ADDRESS})>")
# Brackets would not link a name that has no scheme. The mark alone makes it plain text.
_BEFORE_WWW = Pattern(r"(?i)(?<![^ (*_\[\]~])(?=www\.)")
_ESCAPED = Pattern(rf"\\([!-/:-@\[-`{{-~])|(?:{_BARE}|{_BARE_SIGN})(?:<({_ADDRESS})>|((?i:www)\.))|{_ENTITY}")
_MARKUP = Pattern(
    rf"[\\`*\[]|<(?! )|(?={_ENTITY})&|(?<![^\W_])_|_(?![^\W_])"
    r"|(?<![^ ])(?:-(?=-++(?![^ ]))|=(?==*+$|=++ ))"  # wrapped onto a line of its own, it would be a rule
)


def escape(text: str, separators: str = "", *, keep_code: bool = True) -> str:
    """Text as one line of Markdown that `unescape` reads back, with whitespace runs collapsed.

    No character of `separators` is left before a space. Code spans stay code, unless told otherwise.
    """
    text = " ".join(text.split())
    paired = [mark for mark in "~$" if text.count(mark) > 1]

    def prose(part: str) -> str:
        pieces = _ANY_ADDRESS.split(part) if "://" in part or "@" in part else [part]
        return "".join(link(piece) if place % 2 else words(piece) for place, piece in enumerate(pieces))

    def link(address: str) -> str:
        return address if address.startswith("<") else f"{_BARE}<{address}>"

    def words(part: str) -> str:
        part = _MARKUP.sub(r"\\\g<0>", part)
        for mark in paired:
            part = part.replace(mark, "\\" + mark)
        for mark in separators:
            part = part.replace(mark + " ", mark + GUARD)
        return _BEFORE_WWW.sub(_BARE, part)

    spans = code_spans(text, escapes=False) if keep_code else []
    # A formatter would respell any other span.
    usual = [(start, stop) for start, stop in spans if code(code_text(text[start:stop])) == text[start:stop]]
    return _outside(text, usual, prose)


def unescape(text: str) -> str:
    """What a reader sees, with whitespace runs collapsed. Code spans keep their backticks."""
    if "\\" in text or "&" in text or _BARE_SIGN in text:
        text = _outside(text, code_spans(text), _read_escapes)
    return " ".join(text.split())


def with_bracketed_addresses(text: str, *, keep_code: bool = True) -> str:
    """Put each bare address in angle brackets, so that `escape` writes it as a person would."""

    def prose(part: str) -> str:
        return _ANY_ADDRESS.sub(lambda address: f"<{address[0].strip('<>')}>", part)

    return _outside(text, code_spans(text, escapes=False) if keep_code else [], prose)


def without_emphasis(text: str) -> str:
    """Remove `*`, `_` and the brackets round an address, for comparing text that a tool may have respelt."""
    if "<" in text:
        text = _BRACKETED_ADDRESS.sub(r"\1", text)
    return text.replace("*", "").replace("_", "")


def bare_title(title: str) -> str:
    """Strip a title of emphasis and its full stop, so that a task's compares equal to its entry's."""
    return without_emphasis(title).rstrip(".")


def code(command: str) -> str:
    """A code span on one line, in the shortest fence that can hold the text."""
    command = " ".join(command.strip().splitlines())
    taken = {stop - start for start, stop in _backticks(command)}
    fence = "`" * next(length for length in range(1, len(taken) + 2) if length not in taken)
    padding = " " if command.startswith("`") or command.endswith("`") else ""
    return fence + padding + command + padding + fence


def code_text(span: str) -> str:
    """What a code span holds."""
    return span.strip("`").strip()


def code_spans(text: str, *, escapes: bool = True) -> list[tuple[int, int]]:
    """Each code span as (start, stop), fences included."""
    runs = _backticks(text)
    last = {stop - start: start for start, stop in runs}
    spans = []
    opener = width = done = 0
    for start, stop in runs:
        if width:
            if stop - start == width:
                spans.append((opener, stop))
                width = 0
        else:
            is_escaped = escapes and text[start - 1] == "\\" and _is_escaped(text, done, start)
            opener = start + 1 if is_escaped else start
            if last.get(stop - opener, -1) > start:
                width = stop - opener
        done = stop
    return spans


def mask(text: str) -> str:
    """The text at the same length with its code spans blanked out, for finding separators."""
    if "`" not in text:
        return text
    return _outside(text, code_spans(text), str, lambda span: "`" * len(span))


def split(text: str, separator: str) -> list[str]:
    """Split at each separator that is outside code spans."""
    parts, start = [], 0
    for part in mask(text).split(separator):
        parts.append(text[start : start + len(part)])
        start += len(part) + len(separator)
    return parts


def take_comments(text: str) -> tuple[str, list[str]]:
    """The text without its HTML comments, and the comments. An unclosed one runs to the end."""
    masked = mask(text)
    kept, comments = [], []
    taken = position = 0
    while (start := masked.find("<!--", position)) >= 0:
        if _is_escaped(text, position, start):
            position = start + 1
            continue
        close = text.find("-->", start + 2)
        position = close + 3 if close >= 0 else len(text)
        kept.append(text[taken:start].strip())
        comments.append(text[start:position])
        taken = position
    return " ".join(filter(None, [*kept, text[taken:].strip()])), comments


def _backticks(text: str) -> list[tuple[int, int]]:
    runs = []
    stop = 0
    while (start := text.find("`", stop)) >= 0:
        stop = start + 1
        while text.startswith("`", stop):
            stop += 1
        runs.append((start, stop))
    return runs


def _is_escaped(text: str, floor: int, position: int) -> bool:
    before = text[floor:position]
    return (len(before) - len(before.rstrip("\\"))) % 2 == 1


def _outside(
    text: str, spans: list[tuple[int, int]], change: Callable[[str], str], inside: Callable[[str], str] = str
) -> str:
    parts, taken = [], 0
    for start, stop in spans:
        parts += [change(text[taken:start]), inside(text[start:stop])]
        taken = stop
    return "".join(parts) + change(text[taken:])


def _read_escapes(text: str) -> str:
    return _ESCAPED.sub(lambda found: found[1] or found[2] or found[3] or _read_entity(found[0]), text)


def _read_entity(entity: str) -> str:
    if entity == GUARD:
        return " "
    import html

    return html.unescape(entity)
