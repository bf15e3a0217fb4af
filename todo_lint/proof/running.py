"""Running one of the user's commands, with a log and a time limit, and reading what its tests did."""

import codecs
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Self

from todo_lint.proof import runners
from todo_lint.proof.results import Result
from todo_lint.proof.runners.launch import Launch
from todo_lint.proof.runners.text import CUT
from todo_lint.repo.git import native

_TICK = 0.05  # seconds
_READ = 16 << 20  # bytes from each end of a long output, to read results from
_LOGGED = 500_000  # and to keep on disk
_MOST_LOGS = 200
_CHUNK = 1 << 16
_BACKLOG = 4096  # chunks that wait for a slow `echo`, before the oldest is dropped
_GRACE = 1.0  # seconds to wait for the end of the output, which a background job may never send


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
    _remove_old_logs(log.parent)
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


class Recording:
    """Copies what is written to `pipe` into a log. Of a long output, the start and the end are kept."""

    def __init__(self, log: Path, echo: Callable[[str], object] | None) -> None:
        self.text = ""  # the output, once the recording has ended
        self._echo = echo
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._log = log.open("wb", buffering=0)
        self._kept = bytearray()
        self._unsaid: deque[bytes] = deque(maxlen=_BACKLOG)
        self._lock = threading.Lock()
        source, self.pipe = os.pipe()
        self._reader = threading.Thread(target=self._read, args=[source], daemon=True)

    def __enter__(self) -> Self:
        self._reader.start()
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self.pipe)
        self._reader.join(_GRACE)
        with self._lock, self._log:
            self._log.write(_ends(self._kept, _LOGGED)[self._log.tell() :])
        self.text = _ends(self._kept, _READ).decode(errors="replace")
        self.relay()

    def relay(self) -> None:
        """Hand what has come since the last call to `echo`."""
        chunks = [self._unsaid.popleft() for _ in range(len(self._unsaid))]
        if self._echo and chunks:
            self._echo(self._decoder.decode(b"".join(chunks)))

    def _read(self, source: int) -> None:
        with open(source, "rb", buffering=0) as stream:
            while chunk := stream.read(_CHUNK):
                with self._lock:
                    if not self._log.closed:
                        self._keep(chunk)

    def _keep(self, chunk: bytes) -> None:
        with suppress(OSError):  # go on reading, or the command would hang; the last write reports it
            self._log.write(chunk[: max(_LOGGED - len(self._kept), 0)])
        self._kept += chunk
        if len(self._kept) > 4 * _READ:
            del self._kept[_READ + 1 : -_READ]
        if self._echo:
            self._unsaid.append(chunk)


def _ends(output: bytearray, size: int) -> bytearray:
    """So many bytes from each end of the output, or all of it if that is no more."""
    return output if len(output) <= 2 * size else output[:size] + f"\n{CUT}\n".encode() + output[-size:]


def _remove_old_logs(folder: Path) -> None:
    """Make room for one more log."""
    with suppress(OSError):  # another command is doing the same
        for log in sorted(folder.glob("*.log"), key=os.path.getmtime, reverse=True)[_MOST_LOGS - 1 :]:
            log.unlink()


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
    # `wait` with a time limit polls, and would notice the end up to a tick late.
    waiter = threading.Thread(target=process.wait, daemon=True)
    waiter.start()
    deadline = time.monotonic() + timeout
    while time.monotonic() < deadline:
        waiter.join(_TICK)
        if not waiter.is_alive():
            break
        for chore in filter(None, chores):
            chore()
    return process.returncode


def _end_group(process: subprocess.Popen[bytes]) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True, check=False)
    else:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()
