"""Running one of the user's commands, with a log and a time limit, and reading what its tests did."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from todo_lint.proof import runners
from todo_lint.proof.results import Result
from todo_lint.proof.runners.launch import Launch
from todo_lint.proof.runners.output import Recording, remove_old_logs
from todo_lint.repo.git import native

_TICK = 0.05  # seconds


def run(
    command: str,
    folder: str | Path,
    *,
    log: str | Path,
    timeout: float,
    environment: Mapping[str, str],
    echo: Callable[[str], object] | None = None,
    heartbeat: Callable[[], object] | None = None,
) -> Result:
    """Run a command through the shell, with no input.

    `environment` is the whole environment. `echo` gets the output as it comes. `heartbeat` is called
    many times a second, and decides for itself when to act. Only the newest logs in its folder are kept.
    """
    log = Path(log).absolute()
    log.parent.mkdir(parents=True, exist_ok=True)
    remove_old_logs(log.parent)
    with tempfile.TemporaryDirectory(prefix="todo-lint-", ignore_cleanup_errors=True) as reports:
        launch = Launch(command, Path(folder).resolve(), dict(environment), Path(reports), log)
        runners.prepare(launch)
        with Recording(log, echo) as recording:
            process = _start(launch, recording)
            try:
                status = _watch(process, timeout, [recording.relay, *launch.chores, heartbeat])
            finally:
                if process.poll() is None:
                    _end_group(process)
        return runners.read(launch, status, recording.text)


def _start(launch: Launch, recording: Recording) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        native(launch.line),
        shell=True,
        cwd=launch.folder,
        env=launch.environment,
        stdin=subprocess.DEVNULL,
        stdout=recording.pipe,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )


def _watch(
    process: subprocess.Popen[bytes], timeout: float, chores: list[Callable[[], object] | None]
) -> int | None:
    """Wait for the exit status, doing the chores meanwhile. None if the time ran out."""
    deadline = time.monotonic() + timeout
    while time.monotonic() < deadline:
        with suppress(subprocess.TimeoutExpired):
            return process.wait(_TICK)
        for chore in filter(None, chores):
            chore()
    return process.poll()


def _end_group(process: subprocess.Popen[bytes]) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True, check=False)
    else:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()
