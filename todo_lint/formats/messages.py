"""Commit messages and pull request titles, in the form that commitlint's conventional preset accepts."""

import re

WIDTH = 100  # of any line, in UTF-16 units, as commitlint counts
_AT_A_SPACE, _IN_A_WORD = "\n  ", "\n\t"  # how a folded line goes on
_ISSUE_FOOTER = re.compile(r"^[A-Za-z][\w-]*:? [\w./-]*#\d+(?:,? [\w ./-]*#\d+)*\.?$", re.MULTILINE)
_BREAKING = re.compile(r"^(?:[a-z][a-z0-9]*(?:\([^()\n]*\))?!|BREAKING[ -]CHANGE): ", re.MULTILINE)


def is_breaking(message: str) -> bool:
    """Say whether a subject or a footer marks a breaking change."""
    return bool(_BREAKING.search(message))


def header(kind: str, title: str, tail: str = "") -> str:
    """Return `kind: title`, with no capital at the start and no full stop, cut to fit before `tail`."""
    first, space, rest = title.rstrip(". ").partition(" ")
    if first[:1] != first[:1].lower():
        # Lower case would misspell a name such as API. In backticks it may stand.
        is_name = first[1:] != first[1:].lower() or first == "I"
        first = f"`{first}`" if is_name and "`" not in first else first[0].lower() + first[1:]
    return shortened(f"{kind}: {first}{space}{rest}", WIDTH - _width(tail)) + tail


def shortened(line: str, width: int = WIDTH) -> str:
    """Cut a header that is too long, at a space if it can."""
    if _width(line) <= width:
        return line
    fitting = line[: _fit(line, width - 1)]
    before, _, _ = fitting.rpartition(" ")
    return (before if " " in before else fitting) + "…"


def fitted(message: str) -> str:
    """Make a whole message fit. A header that is cut is repeated in the body."""
    first, _, body = message.partition("\n")
    short = shortened(first.rstrip(". "))
    if short.endswith("…") and short != first:
        body = f"\n{first.partition(': ')[2]}\n{body}".rstrip("\n")
    return f"{short}\n{folded(body)}" if body else short


def folded(text: str) -> str:
    """Break the lines that are too long, so that `unfolded` gives them back."""
    parts = []
    for line in text.split("\n"):
        start = 0
        while start + (length := _fit(line[start : start + WIDTH], WIDTH - 2)) < len(line):
            space = line.rfind(" ", start + 1, start + length + 1)
            stop, mark = (space, _AT_A_SPACE) if space > 0 else (start + length, _IN_A_WORD)
            parts.append(line[start:stop] + mark)
            start = stop + (space > 0)
        parts.append(line[start:] + "\n")
    return "".join(parts)[:-1]


def unfolded(text: str) -> str:
    return text.replace(_IN_A_WORD, "").replace(_AT_A_SPACE, " ")


def issue_footers(text: str) -> list[str]:
    """Return the lines such as `Closes #12`, which a host acts on once they reach the base."""
    return list(dict.fromkeys(_ISSUE_FOOTER.findall(text)))


def _width(text: str) -> int:
    return sum(1 + (char > "\uffff") for char in text)


def _fit(text: str, width: int) -> int:
    """Return how many characters at the start take up no more than the width."""
    length = min(len(text), width)
    while _width(text[:length]) > width:
        length -= 1
    return length
