"""The requirements matrix: a table with the columns Req, Requirement, Tasks and Verification."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from todo_lint.formats import MATRIX as MATRIX
from todo_lint.formats.ids import find_ids, is_within
from todo_lint.formats.markdown import code, headings, unescape, without_hidden
from todo_lint.formats.text import BOM, Pattern, splice

PLACES = (MATRIX, "README.md")

_PIPE = Pattern(r"(?<!\\)\|")
_COLUMNS = ("req", "tasks", "verification")


class Row:
    """One requirement. `cells` are as typed, and `"|".join(cells)` is its line."""

    def __init__(self, line: int, cells: list[str], columns: list[int]) -> None:
        self.line, self.cells = line, cells
        self.columns = [column + 1 for column in columns] if _has_edge(cells) else columns
        req, tasks, verification = (cells[index] if index < len(cells) else "" for index in self.columns)
        self.req = _plain(req)
        self.task_ids = list(dict.fromkeys(find_ids(tasks)))
        self.is_verified = bool(verification.strip(" \t\\-–—"))

    def with_verification(self, value: str) -> str:
        """Its line with that cell set."""
        index = self.columns[-1]
        cells = self.cells + [" "] * (index + 1 - len(self.cells))
        cells[index] = f" {value} "
        if index == len(cells) - 1 and _has_edge(cells):
            cells.append("")
        return "|".join(cells).rstrip()


def locate(text_of: Callable[[str], str | None], home: str = "") -> str | None:
    """The path of the file that holds the matrix: docs/RTM.md, else a README with an RTM section."""
    own, readme = (home + place for place in PLACES)
    if text_of(own) is not None:
        return own
    return readme if _section(text_of(readme) or "") else None


def rows(text: str) -> list[Row]:
    """The rows of every table with the matrix's columns; in the RTM section alone, if there is one."""
    found: list[Row] = []
    columns: list[int] = []
    above = ""
    for number, line in _visible_lines(text):
        if "|" not in line or line.lstrip().startswith(("# ", "##", "> ", "- ", "* ")):
            columns = []
        elif columns:
            found.append(Row(number, _PIPE.split(line), columns))
        if "-" in line and not line.strip("|:- \t") and not columns:
            columns = _columns(_PIPE.split(above))
        above = line
    return found


def fill(text: str, is_archived: Callable[[str], bool], root_id: str, commands: Sequence[str]) -> str:
    """Put the root's commands in the empty Verification of each row that draining it completes."""
    value = ", ".join(code(command) for command in commands).replace("|", "\\|") or "signed off"

    def is_completed(row: Row) -> bool:
        others = [task_id for task_id in row.task_ids if not is_within(task_id, root_id)]
        return len(others) < len(row.task_ids) and all(map(is_archived, others))

    empty = [row for row in rows(text) if not row.is_verified and is_completed(row)]
    return splice(text, [(row.line, row.line, [row.with_verification(value)]) for row in empty])


def _section(text: str) -> tuple[int, int] | None:
    """The offsets of the `## RTM` section."""
    if "rtm" not in text.lower():
        return None
    start = None
    for heading in headings(text):
        if start is not None and heading.level <= 2:
            return start, heading.start
        if heading.level == 2 and "".join(filter(str.isalnum, heading.text)).lower() == "rtm":
            start = heading.start
    return None if start is None else (start, len(text))


def _visible_lines(text: str) -> Iterator[tuple[int, str]]:
    """Each line of the matrix's part of the file with its number, and code and comments as blank lines."""
    start, stop = _section(text) or (0, len(text))
    lines = without_hidden(text[start:stop]).removeprefix(BOM).split("\n")
    return enumerate((line.rstrip() for line in lines), text.count("\n", 0, start) + 1)


def _columns(header: list[str]) -> list[int]:
    names = [_plain(cell).lower() for cell in (header[1:] if _has_edge(header) else header)]
    return [names.index(name) for name in _COLUMNS] if set(_COLUMNS) <= set(names) else []


def _has_edge(cells: list[str]) -> bool:
    """Whether the line starts with a pipe, which is optional."""
    return not cells[0].strip()


def _plain(cell: str) -> str:
    return unescape(cell.strip(" \t*_`"))
