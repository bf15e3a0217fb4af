"""R: the requirements matrix names real tasks, and says how each finished requirement was verified."""

from __future__ import annotations

from collections.abc import Iterator

from todo_lint.formats.matrix import MATRIX, locate, rows
from todo_lint.repo.change import Change
from todo_lint.rules.files import check_files
from todo_lint.rules.rule import ERROR, Example, Finding, Rule
from todo_lint.rules.samples import ARCHIVE, tree


def _example(*lines: str) -> Example:
    table = ("| Req | Requirement | Tasks | Verification |", "|---|---|---|---|", *lines)
    return Example({MATRIX: "\n".join(table) + "\n"} | tree() | ARCHIVE)


_VERIFIED = "| REQ-1 | Invoices export | FEAT-001 | `pytest tests/export` |"

R1 = Rule(
    "R1",
    ERROR,
    "The matrix names a task that exists nowhere",
    "A requirement that points at a mistyped or dropped task looks covered, and nobody is working on it.",
    bad=_example(_VERIFIED.replace("FEAT-001", "FEAT-010")),
    good=_example(_VERIFIED),
)
R2 = Rule(
    "R2",
    ERROR,
    "A finished requirement has no verification",
    "Once all the tasks of a row are archived, its Verification is the record of what proved it. "
    "`todo-flow done` fills the cell when it drains the last of them.",
    bad=_example("| REQ-1 | Invoices export | FEAT-001 | |"),
    good=_example(_VERIFIED),
)
R3 = Rule(
    "R3",
    ERROR,
    "A Req is used twice",
    "Documents and reviews refer to a requirement by its Req, so each must mean one row.",
    bad=_example(_VERIFIED, "| REQ-1 | Invoices import | | |"),
    good=_example(_VERIFIED, "| REQ-2 | Invoices import | | |"),
)


def check(change: Change) -> Iterator[Finding]:
    path = change.settings.home + MATRIX
    return check_files(change, [path]) if change.after.damage(path) else _faults(change)


def _faults(change: Change) -> Iterator[Finding]:
    files = change.after
    path = locate(files.text, change.settings.home)
    if not path:
        return
    first_line: dict[str, int] = {}
    for row in rows(files.text(path) or ""):
        name, key = row.req or "this row", row.req.casefold()
        if key and first_line.setdefault(key, row.line) != row.line:
            hint = "give this row a Req of its own, or join the two rows"
            yield R3.at(path, row.line, f"{name} is already on line {first_line[key]}", hint)
        for task_id in row.task_ids:
            if not change.knows(task_id):
                message = f"{name} names {task_id}, which is in neither the tree nor the archive"
                hint = "correct the ID, or take it out of the row if the task was dropped"
                yield R1.at(path, row.line, message, hint)
        if row.task_ids and not row.is_verified and all(map(files.archive.archives, row.task_ids)):
            message = f"every task of {name} is archived, but its Verification is empty"
            hint = f"write in the command that proves it, such as the `Validated:` one of {row.task_ids[-1]}"
            yield R2.at(path, row.line, message, hint)
