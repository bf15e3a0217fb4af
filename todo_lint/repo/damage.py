"""Turning a file's bytes into text, or saying why that cannot be done."""

from __future__ import annotations

MAX_BYTES = 50 * 1024 * 1024
MAX_LINE = 100_000
_RESAVE = "save the file as UTF-8"


class Damage(Exception):
    """Why a file cannot be parsed: H2 (unreadable, past a limit) or H3 (conflict markers)."""

    def __init__(self, code: str, line: int, message: str, hint: str) -> None:
        super().__init__(message)
        self.code, self.line, self.message, self.hint = code, line, message, hint


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise Damage("H2", 1, "the file is over 50 MB", "move its oldest part to another file")


def conflict(line: int, message: str) -> Damage:
    return Damage(
        "H3", line, message, "keep what both sides meant, delete the markers, and `git add` the file"
    )


def decode(data: bytes) -> str:
    """The text of a sound file. Raises `Damage` for any other."""
    if data.startswith((b"\xff\xfe", b"\xfe\xff")) or b"\0" in data[:2]:
        name = "UTF-32" if b"\0\0" in data[:4] else "UTF-16"
        raise Damage("H2", 1, f"the file is {name}, not UTF-8", _RESAVE)
    try:
        text = data.decode()
    except UnicodeDecodeError as error:
        message = f"the file is not UTF-8: it holds the byte 0x{data[error.start]:02X}"
        raise Damage("H2", data.count(b"\n", 0, error.start) + 1, message, _RESAVE) from None
    if "\0" in text:
        line = _line_at(text, text.index("\0"))
        raise Damage(
            "H2", line, "the file is not UTF-8 text: it holds a NUL byte", f"remove it and {_RESAVE}"
        )
    if "\n" not in text and "\r" in text.rstrip():
        raise Damage("H2", 1, "the lines end in a bare carriage return", "save the file with LF or CRLF")
    if (start := _long_line(text)) is not None:
        raise Damage("H2", _line_at(text, start), "the line is over 100,000 characters", "wrap or shorten it")
    if (start := _first_marker(text)) is not None:
        raise conflict(_line_at(text, start), "the file holds conflict markers")
    return text


def _long_line(text: str) -> int | None:
    """Leap from line start to line start, a limit's length at a time."""
    start = 0
    while len(text) - start > MAX_LINE:
        end = text.rfind("\n", start, start + MAX_LINE + 1)
        if end < 0 and not text.startswith("\r\n", start + MAX_LINE):
            return start
        start = end + 1 if end >= 0 else start + MAX_LINE + 2
    return None


def _first_marker(text: str) -> int | None:
    """Where the first marker outside fenced code starts. `=======` alone is a heading's underline."""
    if not any(sign in text and sign * 7 in text for sign in "<|>"):
        return None
    import re
    from bisect import bisect

    from todo_lint.formats.markdown import hidden

    fences = [edge for start, stop, kind in hidden(text) if kind == "code" for edge in (start, stop)]
    markers = re.finditer(r"^\ufeff?(?:(?:<{7,}|>{7,})(?![^ \r\n])|\|{7} \w)", text, re.MULTILINE)
    return next((found.start() for found in markers if bisect(fences, found.start()) % 2 == 0), None)


def _line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1
