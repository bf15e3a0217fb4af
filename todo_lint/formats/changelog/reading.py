"""What a reader sees in some Markdown, whichever way it is written."""

from __future__ import annotations

import re

from todo_lint.formats.markdown import PASTED_BULLET
from todo_lint.formats.text import Pattern

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Any

_MARKS = {"Strong": "\x01", "Emphasis": "\x02", "Strikethrough": "\x03", "InlineCode": "\x04"}
# Prettier rewrites code in these languages, down to its quotes, commas and letter case.
_SCRIPT = Pattern(r"(?:[cm]?[jt]sx?|javascript|typescript|json[c5l]?)\b")
_MARKUP = Pattern(r"(?:ya?ml|s?css|less|html|vue|md|mdx|markdown|g(?:raph)?ql)\b")
_UNSEEN = Pattern(r"<!--(?:(?!<!--).)*?-->|</?a\b[^<>]*>|\b(?:href|src)=\"[^\"]*\"", re.DOTALL)
# Whether a reference is drawn as a link depends on link lines, which are free to change.
_REFERENCE = Pattern(r"\]\[[^\[\]]*\]|[\[\]]")
_SPACE_IN_CJK = Pattern(r" (?=[\u2e80-\uffef])|(?<=[\u2e80-\uffef]) ")
_MOST_MARKS = 2000  # in one paragraph
_DEEPEST = 80  # columns of nesting
_WIDEST_GAP = " " * 1000


def reading(lines: Sequence[str]) -> str:
    """Equal for two texts that differ only in wrapping, bullets, escapes, link targets and comments."""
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
    words = " ".join(_REFERENCE.sub("", text).split())
    return words if words.isascii() else _SPACE_IN_CJK.sub("", words)


def _is_tame(lines: Sequence[str]) -> bool:
    marks = 0
    for line in lines:
        words = line.lstrip(" >-*+")
        starts_paragraph = not words or line.lstrip()[:2] in ("- ", "* ", "+ ") or words[0] == "|"
        marks = sum(map(words.count, "[]*_`<")) + (0 if starts_paragraph else marks)
        is_deep = words and len(line) - len(words) > _DEEPEST
        if marks > _MOST_MARKS or is_deep or _WIDEST_GAP in line.replace("\t", " "):
            return False
    return True


def _unformatted(code: str, language: str) -> str:
    if _SCRIPT.match(language):  # where it leaves these operators as they are
        return re.sub(r"[^a-z0-9<>=!*%?-]", "", code.lower())
    return re.sub(r"[^a-z0-9]", "", code.lower()) if _MARKUP.match(language) else code


def _seen(token: Any) -> Iterator[str]:
    kind = type(token).__name__
    if kind in ("CodeFence", "BlockCode"):
        yield f" {_unformatted(token.children[0].content, token.language)} "
    elif kind in ("HtmlBlock", "HtmlSpan"):
        yield _UNSEEN.sub("", token.content)
    elif kind == "LineBreak":
        yield " "
    elif kind == "RawText":
        yield token.content
    else:
        edge = _MARKS.get(kind, " " * (kind not in ("Link", "AutoLink", "EscapeSequence", "Image")))
        yield edge + "• " * (kind == "ListItem")
        for child in (*filter(None, [getattr(token, "header", None)]), *(token.children or ())):
            yield from _seen(child)
        yield edge
