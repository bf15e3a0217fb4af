"""Running the agent's command once, so that no process of it outlives a timeout, a Ctrl-C or a kill."""

import os
import re
import shlex
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from todo_lint.proof.running import Recording

_MARK = "TODO_AGENT_RUN"  # in the environment, by which a process that has left the group is still known
_GRACE = 5  # seconds for an agent to end by itself, once it is asked to
_TICK = 0.1
_SIGKILL = 9  # `signal` lacks the name on Windows, for which this file is type-checked too
# It leads the agent's process group, and ends it when its input closes, as that does if we are killed.
_GUARD = "trap '' TERM; read -r _; kill -KILL 0"
_RELATIVE_PROGRAM = re.compile(r"\s*([\w.-]+/[\w./-]+)(?=\s|$)")


class Ending(NamedTuple):
    status: int | None  # None if the time ran out
    seconds: float
    last_lines: list[str]


def anchored(command: str) -> str:
    """Make a relative path to the program absolute, as the command is typed here and runs in a worktree."""
    found = _RELATIVE_PROGRAM.match(command)
    if not found or not os.path.isfile(found[1]):
        return command
    return shlex.quote(os.path.abspath(found[1])) + command[found.end() :]


def run_agent(
    command: str,
    folder: str,
    *,
    brief: str,
    environment: Mapping[str, str],
    log: Path,
    timeout: float,
    echo: Callable[[str], object],
    heartbeat: Callable[[], object],
) -> Ending:
    """Run the command through the shell, with the brief as its input."""
    token, began, status = os.urandom(8).hex(), time.monotonic(), None
    log.parent.mkdir(exist_ok=True)
    with (
        tempfile.TemporaryFile() as stdin,
        Recording(log, echo) as recording,
        subprocess.Popen(_GUARD, shell=True, stdin=subprocess.PIPE, process_group=0) as guard,
    ):
        stdin.write(brief.encode(errors="replace"))
        stdin.seek(0)
        process = subprocess.Popen(
            command,
            shell=True,
            cwd=folder,
            env={**environment, _MARK: token},
            stdin=stdin,
            stdout=recording.pipe,
            stderr=subprocess.STDOUT,
            process_group=guard.pid,
        )
        try:
            while status is None and time.monotonic() < began + timeout:
                recording.relay()
                heartbeat()
                with suppress(subprocess.TimeoutExpired):
                    status = process.wait(_TICK)
        finally:
            _end(process, guard.pid, token)
    return Ending(status, time.monotonic() - began, recording.text.splitlines()[-10:])


def _end(process: subprocess.Popen[bytes], group: int, token: str) -> None:
    """Ask an agent that still runs to end, and then kill all that is left of it."""
    try:
        if process.poll() is None:
            _signal(group, token, signal.SIGTERM)
            deadline = time.monotonic() + _GRACE
            while (process.poll() is None or _marked(token)) and time.monotonic() < deadline:
                time.sleep(_TICK)
    finally:
        _signal(group, token, _SIGKILL)
        process.wait()


def _signal(group: int, token: str, number: int) -> None:
    for target in (-group, *_marked(token)):
        with suppress(OSError):
            os.kill(target, number)


def _marked(token: str) -> list[int]:
    """List the processes that one run of the agent has started. Only Linux can tell."""
    found = []
    for name in filter(str.isdigit, os.listdir("/proc") if os.path.isdir("/proc") else ()):
        with suppress(OSError):
            if f"{_MARK}={token}".encode() in Path("/proc", name, "environ").read_bytes():
                found.append(int(name))
    return found
