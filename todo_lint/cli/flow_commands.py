"""Running one command of `todo-flow`, and printing its reply or its refusal."""

import json
import os
import signal
import sys
from pkgutil import resolve_name
from typing import Any

from todo_lint.cli import terminal
from todo_lint.cli.flow_actions import closing_notes, go_on
from todo_lint.cli.flow_arguments import COMMANDS, parse, whole_parser
from todo_lint.cli.reporting import explain_failure, harmless
from todo_lint.report.caller import Caller
from todo_lint.report.replies import Reply, waiting_text
from todo_lint.report.replies.status import context_lines, work_card
from todo_lint.report.task_brief import EXIT_WHEN_READY, OPEN_TO_A_DRIVEN_AGENT
from todo_lint.steps.session import Session
from todo_lint.steps.start.context import StillActive
from todo_lint.store.errors import Refusal
from todo_lint.store.remarks import Waiting
from todo_lint.store.suggestions import suggest
from todo_lint.unattended.seats import Seat

_HANDS_OUT = ("next", "claim", "resume")


def run_command_line() -> int:
    # So that a command under verification is ended with us.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    terminal.prepare_streams()
    words = sys.argv[1:]
    output = _Output(as_json="--json" in words[: words.index("--") if "--" in words else None])
    try:
        name, options = parse(words)
        if name == "completion":
            terminal.write(terminal.completion(whole_parser(), options["shell"]))
        else:
            _run(name, options, output)
    except KeyboardInterrupt:
        output.refusal("interrupted", "repeat the command")
        return 130
    except StillActive as refusal:
        lines = [refusal.message, work_card(refusal.task), *context_lines(refusal.context)]
        output.refusal("\n".join(lines), refusal.hint)
        return refusal.status
    except Exception as error:
        output.refusal(*explain_failure(error))
        return error.status if isinstance(error, Refusal) else 1
    return 0


class _Output:
    """Prints text or JSON."""

    def __init__(self, *, as_json: bool) -> None:
        self.as_json = as_json

    def reply(self, session: Session, reply: Reply, *, hands_out: bool, closing: int) -> None:
        """Print a reply. Its first `closing` notes are of a finished task, and go above the next."""
        if session.unread:
            reply["unread"] = session.unread
        if self.as_json:
            terminal.write(json.dumps({"ok": True, **reply}) + "\n")
            return
        notes = reply.get("notes", [])
        lines = [
            reply.get("message"),
            *notes[:closing],
            work_card(reply["task"]) if hands_out else None,
            *(context_lines(reply["context"]) if "context" in reply else ()),
            *notes[closing:],
        ]
        if "command" in reply:
            lines.append(f"next: {reply['command']}")
        if session.unread:
            lines.append(f"· {session.unread} {'change' if session.unread == 1 else 'changes'} for you")
        terminal.write(harmless("".join(f"{line}\n" for line in lines if line)))

    def refusal(self, message: str, hint: str) -> None:
        print(harmless(f"error: {message}\nhint: {hint}"), file=sys.stderr)
        if self.as_json:
            terminal.write(json.dumps({"ok": False, "error": message, "hint": hint}) + "\n")


def _run(name: str, options: dict[str, Any], output: _Output) -> None:
    options.pop("json", None)
    goes_on = options.pop("go_on", False)
    given, remote = options.pop("handle", None), options.pop("remote", None)
    handle = None if name == "merge-file" else given or os.environ.get("TODO_AS")
    # Only this command's own modules are loaded.
    command = resolve_name(f"todo_lint.{COMMANDS[name].function}")
    echo = _echo if sys.stderr.isatty() else None
    with Session(handle=handle, remote=remote, echo=echo, on_wait=_say_waiting) as session:
        if not session.clone.has_git and name in _HANDS_OUT:
            print("warning: there is no git here, so this works on the files alone", file=sys.stderr)
        seat = Seat(session, session.handle) if session.handle else None
        is_driven = bool(seat and seat.is_in_a_turn())
        here, merges = session.clone.here, bool(options.get("merge"))
        caller = Caller(session, handle=given, is_driven=is_driven)
        try:
            if seat and is_driven:
                _admit_driven_agent(session, seat, name)
            reply = command(session, **options)
        except Refusal as refusal:
            refusal.hint = caller.word_hint(refusal.advice, merges=merges)
            raise
        hands_out = name in _HANDS_OUT and "task" in reply
        closing = len(closing_notes(reply)) if goes_on else 0
        if goes_on:
            reviews, in_worktree = name in ("approve", "reject"), session.clone.is_own_worktree(here)
            reply = go_on(session, reply, caller, review=reviews, worktree=in_worktree)
            hands_out = reply["task"] is not reply["finished"]
        worded = caller.word_reply(reply, hands_out=hands_out)
    output.reply(session, worded, hands_out=hands_out, closing=closing)


def _admit_driven_agent(session: Session, seat: Seat, name: str) -> None:
    """Refuse what `todo-flow run` keeps for itself. The agent is told not to stage, so `verify` does that."""
    if seat.is_read_only and name not in ("status", "show", "search", "team", "lanes"):
        raise Refusal(f"{name} cannot run in a sandbox that may not write to .git", EXIT_WHEN_READY)
    if name not in OPEN_TO_A_DRIVEN_AGENT:
        hint = suggest("resume").within("{} shows your task; "), EXIT_WHEN_READY
        raise Refusal(f"{name} is refused to an agent that `todo-flow run` has started", hint)
    if name == "verify":
        from todo_lint.steps.finish.supervising import stage  # it loads proof/, which few commands need

        stage(session)


def _say_waiting(waiting: Waiting) -> None:
    _echo(harmless(f"{waiting_text(waiting)}\n"))


def _echo(text: str) -> None:
    print(text, end="", file=sys.stderr, flush=True)
