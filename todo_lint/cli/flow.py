"""The `todo-flow` executable: run one operation, and print its reply or its refusal."""

from __future__ import annotations

import atexit
import gc
import os
import signal
import sys

from todo_lint.cli import flow_actions, terminal
from todo_lint.cli.flow_arguments import COMMANDS
from todo_lint.cli.flow_output import Output
from todo_lint.cli.flow_parser import parse, whole_parser
from todo_lint.cli.reporting import explain_failure
from todo_lint.store.errors import Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_HANDS_OUT = ("next", "claim", "resume")


def main() -> int:
    # A command is short-lived and makes few cycles. Collecting them is a tenth of its time.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    # So that a command under verification is ended with us.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    terminal.prepare_streams()
    words = sys.argv[1:]
    output = Output(as_json="--json" in words[: words.index("--") if "--" in words else None])
    try:
        name, options = parse(words)
        if name == "completion":
            terminal.write(terminal.completion(whole_parser(), options["shell"]))
        else:
            _run(name, options, output)
    except KeyboardInterrupt:
        output.refusal("interrupted", "repeat the command")
        return 130
    except Exception as error:
        output.refusal(*explain_failure(error))
        return error.status if isinstance(error, Refusal) else 1
    return 0


def _run(name: str, options: dict[str, Any], output: Output) -> None:
    from todo_lint.flow.session import Session

    options.pop("json", None)
    goes_on = options.pop("go_on", False)
    output.handle, output.remote = options.pop("handle", None), options.pop("remote", None)
    handle = None if name == "merge-file" else output.handle or os.environ.get("TODO_AS")
    module, _, function = COMMANDS[name][0].partition(":")
    operation = getattr(__import__(f"todo_lint.{module}", fromlist=[function]), function)
    with Session(handle=handle, remote=output.remote, echo=_echo if sys.stderr.isatty() else None) as session:
        if not session.clone.has_git and name in _HANDS_OUT:
            print("warning: there is no git here, so this works on the files alone", file=sys.stderr)
        here = session.clone.here
        reply = session.perform(operation, **options)
        hands_out = name in _HANDS_OUT and "task" in reply
        if goes_on:
            reviews, in_worktree = name in ("approve", "reject"), session.clone.is_own_worktree(here)
            reply = flow_actions.go_on(session, reply, review=reviews, worktree=in_worktree)
            hands_out = reply["task"] is not reply["finished"]
    output.reply(session, reply, started_in=here, hands_out=hands_out)


def _echo(text: str) -> None:
    print(text, end="", file=sys.stderr, flush=True)
