"""Small task trees for the rules' examples."""

from __future__ import annotations

DONE_WHEN = "a month exports; `pytest tests/export`"


def task(
    task_id: str,
    *fields: str,
    marker: str = " ",
    title: str = "Export invoices",
    size: str = "",
    done_when: str = DONE_WHEN,
) -> str:
    indent = "  " * task_id.count(".")
    parts = (f"{indent}- [{marker}] **{task_id}**", "" if indent else "P1", "mid", size, title)
    lines = [" · ".join(filter(None, parts)), f"Done when: {done_when}", *fields]
    return f"\n{indent}  - ".join(lines) + "\n"


def tree(*tasks: str, lanes: str = "") -> dict[str, str]:
    section = f"## Lanes\n\n{lanes}\n\n" if lanes else ""
    return {"TODO.md": f"# Active Backlog\n\n{section}## Task Tree\n\n{''.join(tasks)}"}
