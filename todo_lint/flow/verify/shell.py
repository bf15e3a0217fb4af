"""Running one of the user's commands, with a log and a time limit."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from contextlib import nullcontext, suppress

from todo_lint.formats.command.counts import counting_environment, read_counts
from todo_lint.repo.git import clean_environment, native
from todo_lint.store import untracked

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.flow.session import Session

_LARGEST_OUTPUT = 32 << 20  # of more, only the end is read
_LARGEST_LOG, _MOST_LOGS = 1 << 20, 200


class Run:
    """A finished command. `status` is None if it ran out of time."""

    def __init__(self, command: str, status: int | None, output: str, log: str) -> None:
        self.command, self.status, self.output, self.log = command, status, output, log
        self.counts = read_counts(command, output)

    @property
    def ran_no_test(self) -> bool:
        return self.counts is not None and not self.counts.passed and not self.counts.failed

    @property
    def found_no_test(self) -> bool:
        """It ran none because there are none, and not because it crashed."""
        return self.ran_no_test and (self.status in (0, 5) or "no test" in self.output.lower())

    def last_lines(self, count: int) -> list[str]:
        return [line[:300] for line in self.output[-20_000:].splitlines() if line.strip()][-count:]


def run(session: Session, command: str, checkout: str, name: str) -> Run:
    """Run through the shell, from the checkout's top, with no input. A handle's lease stays alive."""
    log = session.clone.local("logs", f"{name}.log")
    os.makedirs(os.path.dirname(log), exist_ok=True)
    environment = counting_environment(command, clean_environment())
    # One file that pytest cannot import would otherwise hide how every other test stands.
    environment["PYTEST_ADDOPTS"] = f"{environment.get('PYTEST_ADDOPTS', '')} --continue-on-collection-errors"
    if session.echo:
        session.echo(f"$ {command}\n")
    _prune(os.path.dirname(log))
    with untracked.noting_made(checkout) if session.clone.has_git else nullcontext():
        process = subprocess.Popen(
            native(command),
            shell=True,
            cwd=checkout,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        chunks: deque[bytes] = deque()
        reader = threading.Thread(target=_collect, args=(session, process, chunks), daemon=True)
        reader.start()
        try:
            status = _watch(session, process)
        finally:
            if process.poll() is None:
                _end_group(process)
    reader.join(1)  # a background job may keep the pipe open
    output = b"".join(chunks.copy())
    with open(log, "wb") as file:
        file.write(output[-_LARGEST_LOG:])
    return Run(command, status, output.decode(errors="replace"), log)


def _collect(session: Session, process: subprocess.Popen[bytes], chunks: deque[bytes]) -> None:
    assert process.stdout
    size = 0
    while chunk := os.read(process.stdout.fileno(), 1 << 16):
        chunks.append(chunk)
        size += len(chunk)
        while size > _LARGEST_OUTPUT:
            size -= len(chunks.popleft())
        if session.echo:
            session.echo(chunk.decode(errors="replace"))


def _prune(folder: str) -> None:
    with suppress(FileNotFoundError):  # another command is doing the same
        for entry in sorted(os.scandir(folder), key=lambda one: -one.stat().st_mtime)[_MOST_LOGS:]:
            os.remove(entry.path)


def _watch(session: Session, process: subprocess.Popen[bytes]) -> int | None:
    started = renewed = time.monotonic()
    beat = min(max(session.settings.lease_minutes * 15, 0.2), 120)
    while process.poll() is None:
        now = time.monotonic()
        if now - started > session.settings.timeout:
            return None
        if session.handle and now - renewed > beat:
            session.keep_alive()
            renewed = now
        with suppress(subprocess.TimeoutExpired):
            process.wait(0.1)
    return process.returncode


def _end_group(process: subprocess.Popen[bytes]) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True, check=False)
    else:
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
