"""The small files that the rules' examples are made of."""

from __future__ import annotations

from todo_lint.rules.rule import Example

ADDED = "### Added\n\n"
RELEASE = f"## [1.0.0] - 2026-01-15\n\n{ADDED}- Export invoices as CSV.\n"
MAIL = "- Send invoices by mail.\n"
ENTRY = "- **FEAT-001** (feat): Export invoices. Validated: `pytest tests/export`.\n"


def task(
    task_id: str,
    *fields: str,
    marker: str = " ",
    title: str = "Export invoices",
    size: str = "",
    done_when: str = "a month exports; `pytest tests/export`",
) -> str:
    indent = "  " * task_id.count(".")
    parts = (f"{indent}- [{marker}] **{task_id}**", "" if indent else "P1", "mid", size, title)
    lines = [" · ".join(filter(None, parts)), f"Done when: {done_when}", *fields]
    return f"\n{indent}  - ".join(lines) + "\n"


def tree(*tasks: str, lanes: str = "") -> dict[str, str]:
    section = f"## Lanes\n\n{lanes}\n\n" if lanes else ""
    return {"TODO.md": f"# Active Backlog\n\n{section}## Task Tree\n\n{''.join(tasks)}"}


def changelog(*sections: str, unreleased: str = "") -> dict[str, str]:
    parts = ("# Changelog\n", "## [Unreleased]\n", unreleased, *sections)
    return {"CHANGELOG.md": "\n".join(filter(None, parts))}


def drain(unreleased: str, *children: str) -> Example:
    """FEAT-001 leaves the tree, and this is what Unreleased then holds."""
    return Example(tree() | changelog(unreleased=unreleased), tree(TASK, *children) | changelog())


TASK, CHILD = task("FEAT-001"), task("FEAT-001.1", title="Write the header")
ARCHIVE = changelog(unreleased=ADDED + ENTRY)
