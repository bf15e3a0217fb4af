"""Running the git commands that write: plumbing, porcelain, and those that start the user's hooks."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from todo_lint.formats.text import Pattern
from todo_lint.repo.git import decode, encode, native
from todo_lint.store.errors import Busy, Refusal

# Only a reflog tells a commit that was dropped from one that is new, so our refs get one in any clone.
WITH_REFLOGS = ("-c", "core.logAllRefUpdates=always")
IN_ENGLISH = {"LC_ALL": "C", "LANGUAGE": "C"}  # for a command whose words are read
HELD_LOCK = Pattern(r"Unable to create '(.+\.lock)': File exists")
_PROGRESS = Pattern(r"(?m)^(?:remote: )?(?:\w+ (?:objects|deltas): |Delta compression |Total \d).*\n?")
_LOCK_PATIENCE = 2.0  # seconds; an editor's or agent's `git status` holds index.lock for a moment


class GitFailed(Refusal):
    def __init__(self, args: Sequence[str], status: int, output: str, errors: str) -> None:
        super().__init__(f"git {args[0]} failed: {errors or output}", "mend that, then repeat the command")
        self.code, self.output, self.errors = status, output, errors

    @property
    def words(self) -> list[str]:
        """The last lines that git and its hooks printed."""
        return f"{self.output}\n{self.errors}".strip().splitlines()[-30:]


class Stalled(GitFailed):
    """Git was stopped at its time limit. What it had begun on a server may still happen."""


def start(
    folder: str, *args: str, env: Mapping[str, str] | None = None, shielded: bool = False
) -> subprocess.Popen[bytes]:
    """Start plumbing. A shielded process outlives a kill of ours, and so leaves no lock or half a file."""
    _require_checkout(folder)
    return subprocess.Popen(
        ["git", *map(native, args)],
        cwd=folder,
        env={**os.environ, **IN_ENGLISH, **(env or {})},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=shielded,
    )


def run(
    folder: str,
    *args: str,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    shielded: bool = False,
) -> str:
    """Run plumbing, and return its output without the last newline."""

    def attempt() -> tuple[int, str, str]:
        process = start(folder, *args, env=env, shielded=shielded)
        output, errors = process.communicate(stdin)
        return process.returncode, decode(output), decode(errors)

    return _once_unlocked(attempt, args)


def run_porcelain(folder: str, *args: str) -> str:
    """Run one of git's everyday commands, such as `merge` or `reset`, through GitPython. It is shielded."""
    from git.cmd import Git  # it takes longer to load than a claim's whole work

    def attempt() -> tuple[int, str, str]:
        status, output, errors = Git(folder).execute(
            ["git", *map(native, args)],
            with_extended_output=True,
            with_exceptions=False,
            start_new_session=True,
        )
        return status, output, errors

    _require_checkout(folder)
    return _once_unlocked(attempt, args)


def _require_checkout(folder: str) -> None:
    """Refuse a folder that is gone. GitPython would silently run in the current one instead."""
    if not os.path.isdir(folder):
        raise Refusal(f"the checkout {folder} is gone", "run `todo-flow doctor` in the main checkout")


def _once_unlocked(attempt: Callable[[], tuple[int, str, str]], args: Sequence[str]) -> str:
    """Repeat a command while a lock of git's is held. Raises GitFailed, or Busy if the lock stays."""
    deadline = time.monotonic() + _LOCK_PATIENCE
    while True:
        status, output, errors = attempt()
        if status == 0:
            return output
        if not HELD_LOCK.search(errors) or "remote:" in errors:
            raise GitFailed(args, status, output, errors)
        if time.monotonic() > deadline:
            refuse_held_lock(errors)
        time.sleep(0.05)


def run_as_user(
    folder: str,
    *args: str,
    env: Mapping[str, str] | None = None,
    shielded: bool = False,
    limit: float | None = None,
    silence: float | None = None,
) -> str:
    """Run a command that starts hooks or a network, in the user's own environment and locale.

    It may take `limit` seconds in all, and print nothing for `silence`. Its output goes to files, as a pipe
    stays open for as long as a hook's background job lives.
    """
    prompt = {} if sys.stdin and sys.stdin.isatty() else {"GIT_TERMINAL_PROMPT": "0"}
    with tempfile.TemporaryFile("a+b") as output, tempfile.TemporaryFile("a+b") as errors:
        process = subprocess.Popen(
            ["git", *map(native, args)],
            cwd=folder,
            env={**os.environ, **prompt, **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=errors,
            start_new_session=shielded,
        )
        waited = _wait(process, errors.fileno(), limit, silence)
        output.seek(0)
        errors.seek(0)
        printed, complaints = decode(output.read()), _PROGRESS.sub("", decode(errors.read())).strip()
    if waited:
        raise Stalled(args, process.returncode, printed, f"no answer in {waited:.0f} seconds")
    if process.returncode:
        refuse_held_lock("" if "remote:" in complaints else complaints)
        raise GitFailed(args, process.returncode, printed, complaints)
    return printed


def _wait(process: subprocess.Popen[bytes], errors: int, limit: float | None, silence: float | None) -> float:
    """Wait for the process, or end it and return the seconds that it ran out of."""
    started = heard = time.monotonic()
    size = 0
    while process.poll() is None:
        now = time.monotonic()
        if (printed := os.fstat(errors).st_size) != size:
            heard, size = now, printed
        for since, allowed in ((started, limit), (heard, silence)):
            if allowed and now - since > allowed:
                process.terminate()
                process.wait()
                return allowed
        time.sleep(min(0.001 + (now - started) / 50, 0.1))
    return 0


def exchange(process: subprocess.Popen[bytes], request: str) -> str:
    """Send a request to a running git, and read one line. "" if it has ended; its status says why."""
    assert process.stdin and process.stdout
    with suppress(BrokenPipeError):
        process.stdin.write(encode(request))
        process.stdin.flush()
    return decode(process.stdout.readline())


def refuse_held_lock(errors: str) -> None:
    if held := HELD_LOCK.search(errors):
        raise Busy(f"git's lock {held[1]} is held", f"if no git is running, delete {held[1]}; then repeat")
