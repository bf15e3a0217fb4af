"""Text from the files as HTML. Emphasis, code and web links are drawn; all else stays the text it was."""

from collections.abc import Container
from typing import Any

from markupsafe import Markup, escape

from todo_lint.formats.ids import ID
from todo_lint.formats.markdown import escape as as_markdown
from todo_lint.formats.markdown import unescape
from todo_lint.formats.text import Pattern

_MARK = Pattern(r"[\\`*_\[<&~]")
_TASK_ID = Pattern(rf"\b({ID})")
_SCHEMES = ("https://", "http://", "mailto:")
_TAGS = {"Strong": "strong", "Emphasis": "em", "Strikethrough": "del", "InlineCode": "code"}
# mistletoe takes more than linear time on a flood of markup, and recurses on nesting.
_LONGEST, _MOST_MARKS = 2000, 100


def inline(markdown: str) -> Markup:
    """One line of Markdown."""
    marks = len(_MARK.findall(markdown))
    if not marks or marks > _MOST_MARKS or len(markdown) > _LONGEST:
        return escape(unescape(markdown))
    from mistletoe.block_token import Document  # slow to load, and most lines have no markup

    # As a heading, the text cannot turn out to be a list, a fence or a link definition.
    document: Any = Document([f"# {' '.join(markdown.split())} #\n"])
    return Markup(_inside(document.children[0]))


def literal(text: str) -> Markup:
    """Text whose escapes were read already, so that only its code spans are markup."""
    return inline(as_markdown(text))


def reread(text: str, source: str) -> Markup:
    """Text that a parser took from `source`. It is still Markdown unless an escape in it was read."""
    return inline(text) if text in source else literal(text)


def with_task_links(text: str, known: Container[str]) -> Markup:
    """Plain text in which each known task's ID leads to its row."""
    link = Markup('<a class="id" href="#{0}">{0}</a>')
    return Markup().join(link.format(part) if part in known else part for part in _TASK_ID.split(text))


def _inside(token: Any) -> str:
    return "".join(map(_html, token.children))


def _html(token: Any) -> str:
    kind = type(token).__name__
    if kind in _TAGS:
        return f"<{_TAGS[kind]}>{_inside(token)}</{_TAGS[kind]}>"
    if kind == "Image":
        return f"![{_inside(token)}]({escape(token.src)})"
    if kind in ("Link", "AutoLink"):
        target = escape(token.target)
        if token.target.lower().startswith(_SCHEMES):
            return f'<a href="{target}" rel="noreferrer">{_inside(token)}</a>'
        return f"[{_inside(token)}]({target})" if kind == "Link" else f"&lt;{target}&gt;"
    return _inside(token) if token.children is not None else str(escape(token.content))
