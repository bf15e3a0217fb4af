"""Running the git commands that write, through GitPython. Read-only commands never load it."""

from __future__ import annotations

import os
import subprocess
import time
from contextlib import suppress

from todo_lint.formats.text import Pattern
from todo_lint.repo.git import native
from todo_lint.store.errors import Busy, Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

_HELD_LOCK = Pattern(r"Unable to create '(.+\.lock)': File exists")
_LOCK_PATIENCE = 2.0  # seconds; an editor's or agent's `git status` holds index.lock for a moment


class GitFailed(Refusal):
    def __init__(self, args: Sequence[str], status: int, output: str, errors: str) -> None:
        super().__init__(f"git {args[0]} failed: {errors or output}", "mend that, then repeat the command")
        self.code, self.output, self.errors = status, output, errors


def start(
    folder: str, *args: str, env: Mapping[str, str] | None = None, shielded: bool = False
) -> subprocess.Popen[bytes]:
    """Start git. A shielded process outlives a kill of ours, so it leaves no lock or half-written file."""
    try:
        from git.cmd import Git
    except ImportError as error:  # GitPython tries git as it loads
        raise Refusal(f"cannot run git: {error}", "check that `git version` works, then repeat") from error

    # GitPython would silently run in the current directory instead.
    if not os.path.isdir(folder):
        raise Refusal(f"the checkout {folder} is gone", "run `todo-flow doctor` in the main checkout")
    wrapped = Git(folder).execute(
        ["git", *map(native, args)],
        as_process=True,
        istream=subprocess.PIPE,
        env=env,
        start_new_session=shielded,
    )
    # The wrapper kills its process when collected, so take the process out of it.
    process, wrapped.proc = wrapped.proc, None
    assert process
    return process


def run(
    folder: str,
    *args: str,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    shielded: bool = False,
    timeout: float | None = None,
) -> str:
    """A command's output without its last newline. Raises GitFailed, or Busy for a lock of git's."""
    deadline = time.monotonic() + _LOCK_PATIENCE
    while True:
        process = start(folder, *args, env=env, shielded=shielded)
        try:
            output, errors = map(decode, process.communicate(stdin, timeout))
        except subprocess.TimeoutExpired:
            process.terminate()
            raise GitFailed(args, process.wait(), "", f"no answer in {timeout:.0f} seconds") from None
        if process.returncode == 0:
            return output
        if not _HELD_LOCK.search(errors) or "remote:" in errors:
            raise GitFailed(args, process.returncode, output, errors)
        if time.monotonic() > deadline:
            refuse_held_lock(errors)
        time.sleep(0.05)


def exchange(process: subprocess.Popen[bytes], request: str) -> str:
    """Send a request to a running git, and read one line. "" if it has ended; its status says why."""
    assert process.stdin and process.stdout
    with suppress(BrokenPipeError):
        process.stdin.write(encode(request))
        process.stdin.flush()
    return decode(process.stdout.readline())


def refuse_held_lock(errors: str) -> None:
    if held := _HELD_LOCK.search(errors):
        raise Busy(f"git's lock {held[1]} is held", f"if no git is running, delete {held[1]}; then repeat")


def encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def decode(data: bytes) -> str:
    return data.decode(errors="surrogateescape").removesuffix("\n")
