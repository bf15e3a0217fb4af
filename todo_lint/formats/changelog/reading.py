"""What a reader sees in some Markdown, whichever way it is written."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from todo_lint.formats.markdown import PASTED_BULLET
from todo_lint.formats.text import Pattern

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# These stand on both sides of what they mark.
STRONG, EMPHASIS, CODE = "\x01", "\x02", "\x04"
_MARKS = {"Strong": STRONG, "Emphasis": EMPHASIS, "Strikethrough": "\x03", "InlineCode": CODE}
_UNSEEN = Pattern(r"<!--(?:(?!<!--).)*?-->|</?a\b[^<>]*>|\b(?:href|src)=\"[^\"]*\"", re.DOTALL)
# Whether a reference is drawn as a link depends on link lines, which are free to change.
_BRACKETS = r"\]\[[^\[\]]*\]|[\[\]]"
_REFERENCE = Pattern(_BRACKETS)
_CODE_OR_REFERENCE = Pattern(rf"({CODE}[^{CODE}]*+{CODE})|{_BRACKETS}")
_SPACE_IN_CJK = Pattern(r" (?=[\u2e80-\uffef])|(?<=[\u2e80-\uffef]) ")
_MOST_MARKS = 2000  # in one paragraph
_DEEPEST = 80  # columns of nesting
_WIDEST_GAP = " " * 1000


def reading(lines: Sequence[str]) -> str:
    """Reduce Markdown to what a reader sees.

    Wrapping, bullets, escapes, link targets and comments make no difference.
    """
    return plain_reading(lines) or library_reading(lines)


def library_reading(lines: Sequence[str]) -> str:
    from mistletoe.block_token import Document
    from mistletoe.html_renderer import HtmlRenderer

    text = " ".join(lines)
    # The library takes more than linear time on a flood of markup, and recurses on nesting.
    if not _is_tame(lines):
        return " ".join(text.split())
    # To a formatter, a bullet with a no-break space is prose that it may wrap; to the library it is not.
    lines = [PASTED_BULLET.sub(r"\1&nbsp;", line) for line in lines]
    with HtmlRenderer():  # type: ignore[no-untyped-call]
        try:
            text = "".join(_seen(Document([line + "\n" for line in lines])))
        except RecursionError:
            return " ".join(text.split())
    return _tidy(text)


# Most entries are one paragraph with code, emphasis and links. Those are read without the library.
_PLAIN_LEAD = Pattern(r"([-*+]) {1,4}(?! )|#{1,6} +(?!.*#)|")
_PLAIN_START = Pattern(r"[^\W\d_]|`[^`]|[*_]{1,2}[\w(]|\[[^\[\]]*\](?!:)")
_PROSE = r"(?:[^*_`<\\~&\[\]]|(?<=[^\W_])_(?=[^\W_]))++"
_PLAIN_MARKUP = Pattern(
    r"(?=[*_`<\\~&\[\]])(?:"
    r"(?<![`!])`(?P<code>[^` ](?:[^`]*[^` ])?)`(?!`)"
    rf"|(?<![^ (])(?P<mark>\*\*?|__?)(?! )(?P<stressed>{_PROSE})(?<! )(?P=mark)(?![^ .,:;)])"
    rf"|(?<![!\]])\[(?:(?P<link>{_PROSE})|`(?P<linked>[\w.:()-]++)`)\]"
    r"(?:\([\w:/.#?=%+@-]++\)|(?![(\[]))"
    r"|(?P<sign>(?<=[^\W_])_(?=[^\W_])|[&<](?= ))|.)"
)
_UNPLAIN = "\0"


def plain_reading(lines: Sequence[str]) -> str | None:
    """The same as `reading`, many times faster. None unless it is one plain paragraph, item or heading."""
    lead = _PLAIN_LEAD.match(lines[0])
    assert lead
    rows = [lines[0][lead.end() :], *map(str.lstrip, lines[1:])]
    text = " ".join(rows)
    if len(text) > _MOST_MARKS or not text.isprintable() or not all(map(_PLAIN_START.match, rows)):
        return None
    if len(rows) > 1 and (lead[0].startswith("#") or "|" in text):
        return None
    seen = _PLAIN_MARKUP.sub(_plain_seen, text)
    return None if _UNPLAIN in seen else _tidy(f"• {seen}" if lead[1] else seen)


def _plain_seen(found: re.Match[str]) -> str:
    if code := found["code"] or found["linked"]:
        return CODE + code + CODE
    if found["mark"]:
        mark = STRONG if len(found["mark"]) == 2 else EMPHASIS
        return mark + found["stressed"] + mark
    return found["link"] or found["sign"] or _UNPLAIN


def without_brackets(text: str) -> str:
    """Remove from a reading the brackets of its code too, as if that were prose."""
    return _REFERENCE.sub("", text) if "]" in text or "[" in text else text


def _tidy(text: str) -> str:
    words = " ".join((_CODE_OR_REFERENCE.sub(r"\1", text) if "]" in text or "[" in text else text).split())
    return words if words.removeprefix("•").isascii() else _SPACE_IN_CJK.sub("", words)


def _is_tame(lines: Sequence[str]) -> bool:
    """Whether the Markdown library can read the lines in reasonable time."""
    marks = 0
    for line in lines:
        words = line.lstrip(" >-*+")
        starts_paragraph = not words or line.lstrip()[:2] in ("- ", "* ", "+ ") or words[0] == "|"
        marks = sum(map(words.count, "[]*_`<")) + (0 if starts_paragraph else marks)
        is_deep = words and len(line) - len(words) > _DEEPEST
        if marks > _MOST_MARKS or is_deep or _WIDEST_GAP in line.replace("\t", " "):
            return False
    return True


def _seen(token: Any) -> Iterator[str]:
    kind = type(token).__name__
    if kind in ("CodeFence", "BlockCode"):
        from todo_lint.formats.changelog.samples import unformatted

        yield f" {CODE} {unformatted(token.children[0].content, token.language)} {CODE} "
    elif kind in ("HtmlBlock", "HtmlSpan"):
        yield _UNSEEN.sub("", token.content)
    elif kind == "LineBreak":
        yield " "
    elif kind == "RawText":
        yield token.content
    else:
        edge = _MARKS.get(kind, "" if kind in ("Link", "AutoLink", "EscapeSequence", "Image") else " ")
        yield f"{edge}• " if kind == "ListItem" else edge
        for child in (*filter(None, [getattr(token, "header", None)]), *(token.children or ())):
            yield from _seen(child)
        yield edge
