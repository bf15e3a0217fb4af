"""Text within a line of Markdown: escapes, code spans and comments."""

from __future__ import annotations

from todo_lint.formats.text import Pattern

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# Stands for the space after a separator that is only text. Unlike `\;`, no formatter takes it away.
GUARD = "&nbsp;"

_ENTITY = r"&#?[A-Za-z0-9]{1,32};"
_ESCAPED = Pattern(rf"\\([!-/:-@\[-`{{-~])|{_ENTITY}")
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
        part = _MARKUP.sub(r"\\\g<0>", part)
        for mark in paired:
            part = part.replace(mark, "\\" + mark)
        for mark in separators:
            part = part.replace(mark + " ", mark + GUARD)
        return part

    spans = code_spans(text, escapes=False) if keep_code else []
    # A formatter would respell any other span.
    usual = [(start, stop) for start, stop in spans if code(code_text(text[start:stop])) == text[start:stop]]
    return _outside(text, usual, prose)


def unescape(text: str) -> str:
    """What a reader sees, with whitespace runs collapsed. Code spans keep their backticks."""
    if "\\" in text or "&" in text:
        text = _outside(text, code_spans(text), _read_escapes)
    return " ".join(text.split())


def without_emphasis(text: str) -> str:
    """For comparing text that a formatter may have been over, which swaps `*` and `_`."""
    return text.replace("*", "").replace("_", "")


def code(command: str) -> str:
    """A code span on one line, in the shortest fence that can hold the text."""
    command = " ".join(command.strip().splitlines())
    taken = {stop - start for start, stop in _backticks(command)}
    fence = "`" * next(length for length in range(1, len(taken) + 2) if length not in taken)
    padding = " " * (command.startswith("`") or command.endswith("`"))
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
            opener = start + (escapes and text[start - 1] == "\\" and _is_escaped(text, done, start))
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
    return _ESCAPED.sub(lambda found: found[1] or _read_entity(found[0]), text)


def _read_entity(entity: str) -> str:
    if entity == GUARD:
        return " "
    import html

    return html.unescape(entity)
