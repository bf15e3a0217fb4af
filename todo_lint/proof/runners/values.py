"""Keeping the values of one run, which may be secret or random, out of what is stored and compared."""

import hashlib
import re
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

from todo_lint.formats.text import Pattern
from todo_lint.proof.results import Origin

_PARAMETERS = Pattern(r"(?<=\w)[\[(].*[\])]$", re.DOTALL)
_NUMBERED_CASE = Pattern(r"(?<=[^\W_])_\d+_\w+$")  # as ddt and parameterized name a unittest's rows
_OUR_WORDS = "(outside its tests)"
_STACK_FRAME = Pattern(r"^\s+at .*", re.MULTILINE)
_VARYING = Pattern(r"[/\\]|[\d:.]\d|0x")  # in a path, a line number, a time, a port or an address


def labels_for(names: Iterable[str], origins: Mapping[str, Origin], folder: Path) -> dict[str, str]:
    """Return what to show for each test whose name may hold a value.

    That is its name without parameters, and of a title only the words that are written in its file.
    """

    @cache
    def text_of(file: str) -> str:
        try:
            return (folder / file).read_text("utf-8", "replace") + _OUR_WORDS
        except (OSError, ValueError):
            return ""

    found = {}
    for name in names:
        origin = origins.get(name, Origin())
        function = origin.function if origin.function and name.startswith(origin.function) else name
        file = origin.file if origin.file and name.startswith(origin.file) else re.split(r"\s|::", name)[0]
        if not function.startswith(f"{file} "):  # a title has no parameters
            function = _PARAMETERS.sub("", function)
        first, rest = function[: len(file)], function[len(file) :]
        if " " in rest:
            label = first + _written_words(rest, text_of(file))
        elif (row := _NUMBERED_CASE.search(function)) and row[0] not in text_of(file):
            label = function[: row.start()]
        else:
            label = function
        if label != name:
            found[name] = label
    return found


def _written_words(title: str, text: str) -> str:
    """Put an ellipsis in the place of the words that the text does not have."""

    def shown(word: re.Match[str]) -> str:
        is_written = all(part in text for part in word[0].split("::"))
        return word[0] if is_written or not any(map(str.isalnum, word[0])) else "…"

    return re.sub(r"…(\s+…)+", "…", re.sub(r"\S+", shown, title))


def cause_of(message: str) -> str:
    """Return a digest of a failure's message, which is the same wherever and whenever it fails so."""
    words = [word for word in _STACK_FRAME.sub("", message).split() if not _VARYING.search(word)]
    return hashlib.sha256(" ".join(words).encode(errors="replace")).hexdigest()[:12]
