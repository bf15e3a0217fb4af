"""`status`, `show` and `search`, with their text."""

from __future__ import annotations

from todo_lint.flow import queries
from todo_lint.report.cards import full_card, list_line

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from todo_lint.flow.replies import Reply
    from todo_lint.flow.session import Session


def status(session: Session, lane: str | None = None, ready: bool = False) -> Reply:
    reply = queries.status(session, lane=lane, ready=ready)
    rows: dict[str, list[str]] = {one["name"]: [] for one in reply["lanes"]}
    for task in reply["tasks"]:
        depth = 0 if ready else task["id"].count(".")
        rows[task["lane"]].append("  " * (depth + 1) + list_line(task))
    lines = []
    for one in reply["lanes"]:
        name, covers = one["name"], one["description"]
        lines.append(f"Lane {name}" if covers in ("", name) else f"Lane {name} · {covers}")
        lines += rows[name] or ["  (empty)"]
    return reply | {"message": "\n".join([*lines, reply["progress"]["summary"]])}


def show(session: Session, **options: Any) -> Reply:
    from todo_lint.team import talk

    reply = talk.show(session, **options)
    return reply | {"message": "\n\n".join(map(full_card, reply["tasks"]))}


def search(session: Session, words: list[str]) -> Reply:
    reply = queries.search(session, " ".join(words))
    return reply | {"message": "\n".join(map(list_line, reply["tasks"])) or "No task matches."}
