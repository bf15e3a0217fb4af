import pytest

from todo_lint.formats.matrix import fill, locate, rows

HEAD = "| Req | Requirement | Tasks | Verification |\n|---|---|---|---|\n"
ROW = "| R-1 | a | FEAT-001 | |\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (HEAD + ROW, [(3, "R-1", ["FEAT-001"], False)]),
        ("\ufeff" + (HEAD + ROW).replace("\n", "\r\n"), [(3, "R-1", ["FEAT-001"], False)]),
        (
            HEAD + "| **R-1** | a \\| FIX-002 | `feat-001`, FIX-003.1 | ok |",
            [(3, "R-1", ["FEAT-001", "FIX-003.1"], True)],
        ),
        (
            HEAD + "| R-1 | a | FEAT-001 | — |\n| R-2 |\n",
            [(3, "R-1", ["FEAT-001"], False), (4, "R-2", [], False)],
        ),
        (
            "verification | **Tasks** | Req\n:-:|--|--\nok | FEAT-001 | R-1\n",
            [(3, "R-1", ["FEAT-001"], True)],
        ),
        (HEAD + "\n" + ROW, []),
        (f"```\n{HEAD}{ROW}```\n<!--\n{HEAD}{ROW}-->\n", []),
        (HEAD.replace("Tasks", "Owner") + ROW, []),
        (
            f"{HEAD}{ROW}\n## RTM\n### Core\n{HEAD}{ROW}## Other\n{HEAD}{ROW}",
            [(9, "R-1", ["FEAT-001"], False)],
        ),
    ],
)
def test_rows(text, expected):
    assert [(row.line, row.req, row.task_ids, row.is_verified) for row in rows(text)] == expected


def test_where_the_matrix_is():
    assert locate({"docs/RTM.md": "", "README.md": "## RTM\n"}.get) == "docs/RTM.md"
    assert locate({"README.md": "# App\n\n## RTM\n"}.get) == "README.md"
    assert locate({"README.md": "## Departments\n\n```\n## RTM\n```\n"}.get) is None


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ("| R | a | FEAT-001 | |", "| R | a | FEAT-001 | `a \\| b`, `c` |"),
        ("| R | a | FEAT-001.2, FIX-002 | - |", "| R | a | FEAT-001.2, FIX-002 | `a \\| b`, `c` |"),
        ("| R | a | FEAT-001 |", "| R | a | FEAT-001 | `a \\| b`, `c` |"),
        ("R | a | FEAT-001 |", "R | a | FEAT-001 | `a \\| b`, `c`"),
        ("| R | a | FEAT-001, FIX-003 | |", None),
        ("| R | a | FIX-002 | |", None),
        ("| R | a | FEAT-001 | by hand |", None),
    ],
)
def test_fill(row, expected):
    filled = fill(f"{HEAD}{row}\n", {"FIX-002"}.__contains__, "FEAT-001", ["a | b", "c"])
    assert filled == f"{HEAD}{expected or row}\n"
