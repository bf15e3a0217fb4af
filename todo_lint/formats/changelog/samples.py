"""What a code sample says, however prettier lays it out.

Every word, number and sign counts, except those that prettier adds or removes in the sample's language.
"""

from __future__ import annotations

import re

from todo_lint.formats.text import Pattern

_TOKEN = Pattern(r"\w+|\S")
_QUOTES = r"""(?:(?<!\\)\\*+['"]|&quot;|&apos;)++"""
_STRING = r""""(?:\\.|[^"\\\n])*+"?|(?<!\w)'(?:\\.|[^'\\\n])*+'?"""
_COMMENT = r"(?<!:)//.*|/\*(?s:.*?)(?:\*/|\Z)"
_NUMBER = (
    r"(?<![\w.#])(?:(?P<hex>(?:#|0[box])[\da-f]++)"
    r"|(?P<decimal>(?:\d[\d_]*+\.[\d_]*+|\.\d[\d_]*+)(?:e[-+]?\d++)?|\d++e[-+]?\d++))"
)
# Each finds the numbers that prettier respells, and steps over the text in which it does not.
_IN_SCRIPT = Pattern(rf"(?i)\\.|{_STRING}|(?P<comment>{_COMMENT})|{_NUMBER}")
_IN_STYLE = Pattern(rf"(?i){_STRING}|{_COMMENT}|{_NUMBER}")
_IN_PAGE = Pattern(rf"(?i)>[^<>{{}}&|;=()]*+<|{_NUMBER}")

# What prettier adds or removes. The first two of a script are JSX's space and the bar before a union type.
_FREE_IN_SCRIPT = Pattern(
    rf"""\{{['"] ['"]\}}|(?:(?<=[=:(<,\[?])|(?<==>)|(?<=\bas)|(?<=\bextends))\s*+[|&](?![|&]|quot;|apos;)"""
    rf"|{_QUOTES}|[,;()]|/(?=>)"
)
_FREE_IN_STYLE = Pattern(rf"{_QUOTES}|[,;]")
_FREE_IN_YAML = Pattern(r"(?m),|^(?:---|\.\.\.)(?!\S)|(?<!\S)\?(?!\S)")
_CLOSING_TAG = Pattern(r"</[\w.:-]*+\s*+>")
_BRACKETED_TARGET = Pattern(r"(\]\(|\]: )<([^<>\n]*+)>")
_FREE_IN_MARKDOWN = Pattern(
    r"(?m)^[-=:|*_ \t]++$|^(?:[ \t>]|(?:[-+*]|\d++[.)]|#++)(?!\S))++|(?<!#)#++$|[*_|`~\\]"
)
_QUOTE = Pattern(_QUOTES)
_FLAGS = Pattern(r"(?<=/ )[dgimsuvy]{2,8}\b")


def unformatted(code: str, language: str) -> str:
    """Reduce a sample to one line that is the same before and after prettier."""
    for names, reduce in _LANGUAGES.items():
        if re.match(rf"(?:{names})\b", language):
            return reduce(code)
    return _with_depths(code)


def _script(code: str) -> str:
    comments = [found["comment"] for found in _IN_SCRIPT.finditer(code) if found["comment"]]
    # A comment may be moved past an operator or a brace, so all are put last.
    code = _IN_SCRIPT.sub(lambda found: " " if found["comment"] else _respelt(found), code)
    return _script_tokens("\n".join([code, *comments]))


def _script_tokens(code: str) -> str:
    tokens = _tokens(_FREE_IN_SCRIPT.sub(" ", code))
    return _FLAGS.sub(lambda flags: "".join(sorted(flags[0])), tokens)


def _style(code: str) -> str:
    return _tokens(_FREE_IN_STYLE.sub(" ", _IN_STYLE.sub(_respelt, code.lower())))


def _yaml(code: str) -> str:
    return _tokens(_QUOTE.sub('"', _FREE_IN_YAML.sub(" ", code)))


def _page(code: str) -> str:
    """HTML, which may hold scripts and styles."""
    code = _IN_PAGE.sub(_respelt, code.lower().replace("&nbsp;", " "))
    return _script_tokens(_CLOSING_TAG.sub(" ", code))


def _markdown(code: str) -> str:
    """Markdown, which may hold samples in all the other languages."""
    code = _BRACKETED_TARGET.sub(r"\1\2", code.lower().replace("&amp;", "&"))
    return _script_tokens(_CLOSING_TAG.sub(" ", _FREE_IN_MARKDOWN.sub(" ", code)))


def _with_depths(code: str) -> str:
    """Code that prettier leaves alone, in which a line's depth may have a meaning, as in Python."""
    lines = [line.expandtabs(4) for line in code.split("\n") if line.strip()]
    indents = [len(line) - len(line.lstrip()) for line in lines]
    depths = {indent: depth for depth, indent in enumerate(sorted(set(indents)))}
    return " ".join(f"¶{depths[indent]} {line}" for indent, line in zip(indents, lines, strict=True))


def _respelt(found: re.Match[str]) -> str:
    """One spelling for a number: `.50` is `0.5`, and `0XFF` is `0xff`."""
    if found["decimal"]:
        return f"{float(found[0].replace('_', '')):.17g}"
    return found[0].lower() if found["hex"] else found[0]


def _tokens(code: str) -> str:
    return " ".join(_TOKEN.findall(code))


_LANGUAGES = {
    "[cm]?[jt]sx?|javascript|typescript|flow|json[c5l]?": _script,
    "s?css|less|p(?:ost)?css": _style,
    "ya?ml": _yaml,
    "g(?:raph)?ql": _script_tokens,
    "x?html?|vue|hbs|handlebars": _page,
    "mdx?|markdown": _markdown,
}
