"""What `todo-flow` prints: a reply or a refusal, as text or JSON, with commands that run as they stand."""

from __future__ import annotations

import sys

from todo_lint.cli import terminal
from todo_lint.cli.reporting import harmless
from todo_lint.formats.text import Pattern

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.flow.replies import Reply
    from todo_lint.flow.session import Session

_SUGGESTION = Pattern(r"`(todo-flow (?!join|team|init|doctor)[^`]*)`")


class Output:
    """`handle` and `remote` are the caller's flags, which every suggested command repeats."""

    def __init__(self, *, as_json: bool) -> None:
        self.as_json = as_json
        self.handle: str | None = None
        self.remote: str | None = None

    def reply(self, session: Session, reply: Reply, *, started_in: str, hands_out: bool) -> None:
        self.handle = reply.get("handle", self.handle)
        if session.unread:
            reply["unread"] = session.unread
        if reply.get("command", "").startswith("todo-flow "):
            place = reply["task"]["worktree"] if hands_out else session.clone.here
            reply["command"] = _for_caller(session, reply["command"], started_in, place) + self._flags
        if self.as_json:
            _print_json({"ok": True, **reply})
            return
        from todo_lint.report.cards import work_card

        lines = [
            reply.get("message"),
            work_card(reply["task"]) if hands_out else None,
            *reply.get("notes", ()),
        ]
        lines.append(f"next: {reply['command']}" if "command" in reply else None)
        lines.append(
            f"· {session.unread} change{'s' * (session.unread != 1)} for you" if session.unread else None
        )
        terminal.write(harmless("".join(f"{line}\n" for line in lines if line)))

    def refusal(self, message: str, hint: str) -> None:
        hint = _SUGGESTION.sub(lambda found: f"`{found[1]}{self._flags}`", hint)
        print(harmless(f"error: {message}\nhint: {hint}"), file=sys.stderr)
        if self.as_json:
            _print_json({"ok": False, "error": message, "hint": hint})

    @property
    def _flags(self) -> str:
        return (f" --as {self.handle}" if self.handle else "") + (
            f" --remote {self.remote}" if self.remote else ""
        )


def _for_caller(session: Session, command: str, started_in: str, place: str | None) -> str:
    """An agent's next command follows its role. Anyone else's must be run in the right checkout."""
    if session.handle:
        from todo_lint.team.briefing import FIRST_COMMANDS

        return FIRST_COMMANDS[session.role] if command == "todo-flow next" else command
    if not place or place == started_in:
        return command
    import shlex

    return f"cd {shlex.quote(place)} && {command}"


def _print_json(data: dict[str, object]) -> None:
    import json

    terminal.write(json.dumps(data) + "\n")
