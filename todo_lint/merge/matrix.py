"""The three-way merge of the requirements matrix, by row and cell."""

from __future__ import annotations

from todo_lint.formats.matrix import rows
from todo_lint.merge.outline import Unit, merge_units, outline
from todo_lint.merge.three_way import proofread, whole_file


@whole_file
def merge_matrix(base: str, ours: str, theirs: str) -> str:
    """Merge two requirements matrices by row and cell."""
    merged = merge_units((base, ours, theirs), _units)
    proofread(*([row.req.casefold() for row in rows(text)] for text in (base, ours, theirs, merged)))
    return merged


def _units(text: str) -> list[Unit]:
    by_line, units = {row.line: row for row in rows(text)}, outline(text)
    for unit in units:
        if (row := by_line.get(unit.line)) and "\n" not in unit.text:
            unit.kind, unit.identity = "row", row.req.casefold() or None
            unit.parts = [piece for cell in row.cells for piece in ("|", cell)][1:]
        elif "|" in unit.text and not unit.text.strip("|:- \t"):
            # A formatter redraws this line whenever a column's width changes.
            unit.kind, unit.words, unit.is_layout = "ruler", "", True
    return units
