"""A command's output: recording it within bounds, and making it plain enough to read."""

from __future__ import annotations

import codecs
import os
import re
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

CUT = "[todo-lint left out the middle of this output]"

_READ = 16 << 20  # bytes from each end of a long output, to read results from
_LOGGED = 500_000  # and to keep on disk
_MOST_LOGS = 200
_CHUNK = 1 << 16
_BACKLOG = 4096  # chunks that wait for a slow `echo`, before the oldest is dropped
_GRACE = 1.0  # seconds to wait for the end of the output, which a background job may never send
_LONGEST_LINE = 1000
_ESCAPES = re.compile(r"\x1b(?:\[[0-9;?]*[A-Za-z]|\(B)|\x00")
# What Turborepo, pnpm and Docker Compose put before each line of a package's or a service's output.
_PREFIX = re.compile(r"^(?:(?:[\w@/.-]+:|[\w.-]+/[\w/.-]+ )test[\w:-]*: |[\w.-]+[-_]\d+ +\| )", re.MULTILINE)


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

    def __enter__(self) -> Recording:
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


def remove_old_logs(folder: Path) -> None:
    """Make room for one more log."""
    with suppress(OSError):  # another command is doing the same
        for log in sorted(folder.glob("*.log"), key=os.path.getmtime, reverse=True)[_MOST_LOGS - 1 :]:
            log.unlink()


def plain(output: str) -> str:
    """The output without colours and prefixes, and with no line so long that matching it would be slow."""
    lines = _ESCAPES.sub("", output).replace("\r\n", "\n").replace("\r", "\n").split("\n")
    return _PREFIX.sub("", "".join(f"{line[:_LONGEST_LINE].rstrip()}\n" for line in lines))


def tail(text: str) -> str:
    """The last lines of a plain output that say something."""
    lines = [line for line in text.split("\n") if line]
    return "\n".join(line[:300] for line in lines[-100:])


def find(pattern: str, text: str) -> list[str]:
    """Every match of a pattern with at most one group, in which ^ and $ match at each line."""
    return re.findall(pattern, text, re.MULTILINE)


def find_groups(pattern: str, text: str) -> list[tuple[str, ...]]:
    """The same for a pattern with several groups."""
    return re.findall(pattern, text, re.MULTILINE)


def total(pattern: str, lines: list[str]) -> int:
    """The sum of the numbers that stand where the pattern has a `#`."""
    return sum(map(int, find(pattern.replace("#", r"\b(\d{1,9})\b"), "\n".join(lines))))
