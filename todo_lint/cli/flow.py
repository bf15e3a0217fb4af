"""The `todo-flow` executable: run one operation, print its reply or its refusal."""

from __future__ import annotations

import atexit
import gc
import os
import signal
import sys

from todo_lint.cli import terminal
from todo_lint.cli.failures import explain_failure, harmless
from todo_lint.cli.flow_arguments import COMMANDS, parse, whole_parser
from todo_lint.formats.text import Pattern
from todo_lint.repo.errors import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from todo_lint.flow.replies import Reply

_SUGGESTION = Pattern(r"`(todo-flow (?!join|team|init|doctor)[^`]*)`")
_HANDS_OUT = ("next", "claim", "resume")


def main() -> int:
    # A command is short-lived and makes few cycles. Collecting them is a tenth of its time.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    terminal.prepare_streams()
    # So that a command under verification is ended with us.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    words = sys.argv[1:]
    as_json = "--json" in words[: words.index("--") if "--" in words else None]
    flags = ""
    try:
        name, options = parse(words)
        flags = _repeated_flags(options.get("handle"), options.get("remote"))
        if name == "completion":
            terminal.write(terminal.completion(whole_parser(), options["shell"]))
            return 0
        reply = _run(name, options, flags)
    except KeyboardInterrupt:
        return _refuse("interrupted", "repeat the command", as_json, 130)
    except Exception as error:
        message, hint = explain_failure(error)
        hint = _SUGGESTION.sub(lambda found: f"`{found[1]}{flags}`", hint)
        return _refuse(
            message, hint, as_json, getattr(error, "status", 1) if isinstance(error, UsageError) else 1
        )
    _print(reply, as_json, hands_out=_hands_out(name, reply))
    return 0


def _repeated_flags(handle: str | None, remote: str | None) -> str:
    """What a suggested command needs to be run as it stands."""
    return (f" --as {handle}" if handle else "") + (f" --remote {remote}" if remote else "")


def _run(name: str, options: dict[str, Any], flags: str) -> Reply:
    from todo_lint.flow.session import Session

    options.pop("json", None)
    go_on, remote = options.pop("go_on", False), options.pop("remote", None)
    handle = options.pop("handle", None) or os.environ.get("TODO_AS")
    echo = (lambda text: print(text, end="", file=sys.stderr, flush=True)) if sys.stderr.isatty() else None
    module, _, function = COMMANDS[name][0].partition(":")
    operation = getattr(__import__(f"todo_lint.{module}", fromlist=[function]), function)
    with Session(handle=handle if name != "merge-file" else None, remote=remote, echo=echo) as session:
        if not session.clone.has_git and name in _HANDS_OUT:
            print("warning: there is no git here, so this works on the files alone", file=sys.stderr)
        here = session.clone.here
        reply: Reply = operation(session, **options)
        if go_on:
            from todo_lint.cli import flow_actions

            reply = flow_actions.go_on(
                session,
                reply,
                review=name in ("approve", "reject"),
                worktree=session.clone.is_own_worktree(here),
            )
        if session.unread:
            reply["unread"] = session.unread
        if reply.get("command", "").startswith("todo-flow "):
            reply["command"] = _as_runnable(session, name, reply, here) + (
                _repeated_flags(reply["handle"], remote) if name == "join" else flags
            )
        return reply


def _as_runnable(session: Session, name: str, reply: Reply, here: str) -> str:
    """The next command for the caller's role, and for the folder that the caller is in."""
    if session.handle and reply["command"] == "todo-flow next":
        from todo_lint.team.briefing import FIRST_COMMANDS

        return FIRST_COMMANDS[session.role]
    place = reply["task"]["worktree"] if _hands_out(name, reply) else session.clone.here
    if session.handle or not place or place == here:
        return reply["command"]
    import shlex

    return f"cd {shlex.quote(place)} && {reply['command']}"


def _hands_out(name: str, reply: Reply) -> bool:
    return "task" in reply and (
        name in _HANDS_OUT or reply.get("finished", reply["task"]) is not reply["task"]
    )


def _print(reply: Reply, as_json: bool, *, hands_out: bool) -> None:
    if as_json:
        _print_json({"ok": True, **reply})
        return
    from todo_lint.report.cards import work_card

    lines = [
        reply.get("message"),
        work_card(reply["task"]) if hands_out else None,
        *reply.get("notes", ()),
    ]
    lines.append(f"next: {reply['command']}" if "command" in reply else None)
    if unread := reply.get("unread"):
        lines.append(f"· {unread} change{'s' * (unread != 1)} for you")
    terminal.write(harmless("".join(f"{line}\n" for line in lines if line)))


def _refuse(message: str, hint: str, as_json: bool, status: int) -> int:
    print(harmless(f"error: {message}\nhint: {hint}"), file=sys.stderr)
    if as_json:
        _print_json({"ok": False, "error": message, "hint": hint})
    return status


def _print_json(data: dict[str, object]) -> None:
    import json

    terminal.write(json.dumps(data) + "\n")
