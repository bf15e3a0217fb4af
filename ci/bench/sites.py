"""A site is a repository in a known state: commands are run and checked in it, and then it is put back."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

_PATIENCE = 120  # seconds for one command

# A process's peak memory starts at its parent's, so commands are started by one that holds next to nothing.
_STOPWATCH = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print("", time.perf_counter() - start, usage.ru_maxrss, os.waitstatus_to_exitcode(status), sep="\\0", end="")
"""
_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


class Failure(Exception):
    """A command went wrong, or did not do its work."""


@dataclass(frozen=True)
class Call:
    """A command, and what it must give. `{repo}` in its input is the repository, and `{head}` its commit."""

    command: str
    says: str = ""  # a pattern to find in its output
    status: int | None = 0  # None for a peer whose status counts its findings
    stdin: str = ""
    env: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Outcome:
    seconds: float
    megabytes: float
    output: str


class Folder:
    """A folder, and the environment in which commands are run in it."""

    def __init__(self, path: Path, env: dict[str, str]) -> None:
        self.path, self.env = path, env

    def execute(
        self,
        command: str | list[str],
        patience: float,
        *,
        stdin: str = "",
        env: dict[str, str] | None = None,
        stderr: int = subprocess.PIPE,
    ) -> subprocess.CompletedProcess[str]:
        """Run a shell command, or a list of words. Raises TimeoutExpired, after killing all it started."""
        with subprocess.Popen(
            command,
            shell=isinstance(command, str),
            cwd=self.path,
            env=self.env | (env or {}),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        ) as process:
            try:
                output, errors = process.communicate(stdin, timeout=patience)
            finally:
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)
        return subprocess.CompletedProcess(command, process.returncode, output, errors)

    def read(self, name: str) -> str:
        return (self.path / name).read_bytes().decode(errors="surrogateescape")

    def write(self, files: dict[str, str]) -> None:
        for name, text in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_bytes(text.encode(errors="surrogateescape"))


class Site(Folder):
    """The repository is `home/repo`, so that its worktrees and its remote are saved with it."""

    def __init__(self, home: Path, env: dict[str, str]) -> None:
        super().__init__(home / "repo", env)
        self.home = home
        self._saved = home.parent / ".saved" / home.name

    def run(self, call: Call | str) -> Outcome:
        call = Call(call) if isinstance(call, str) else call
        stdin = call.stdin.replace("{repo}", str(self.path))
        if "{head}" in stdin:
            stdin = stdin.replace("{head}", self.run("git rev-parse HEAD").output.strip())
        timed = [sys.executable, "-I", "-S", "-c", _STOPWATCH, *shlex.split(call.command)]
        try:
            done = self.execute(timed, _PATIENCE, stdin=stdin, env=call.env, stderr=subprocess.STDOUT)
        except subprocess.TimeoutExpired:
            raise Failure(f"`{call.command}` in {self.path} took over {_PATIENCE} s") from None
        if done.returncode:
            raise Failure(f"`{call.command}` could not start: {done.stdout.splitlines()[-1]}")
        output, seconds, peak, status = done.stdout.rsplit("\0", 3)
        if call.status not in (None, int(status)) or not re.search(call.says, output):
            wanted = f"exit {call.status}" if call.status not in (None, int(status)) else f"say /{call.says}/"
            raise Failure(
                f"`{call.command}` in {self.path} should {wanted}; it exited {status} with:\n{output[-1000:]}"
            )
        return Outcome(float(seconds), int(peak) * _RSS_UNIT / 1e6, output)

    def passes(self, call: Call) -> bool:
        try:
            self.run(call)
        except Failure:
            return False
        return True

    def save(self) -> None:
        _mirror(self.home, self._saved)

    def restore(self, source: Path | None = None) -> None:
        _mirror(source or self._saved, self.home)
        # A copy has new inodes, and git would otherwise read every file again on the clock.
        for marker in (*self.home.glob("repo/.git"), *self.home.glob("repo.todo/*/.git")):
            subprocess.run(["git", "update-index", "-q", "--refresh"], cwd=marker.parent, env=self.env)


def remove(folder: Path) -> None:
    if folder.exists():
        shutil.rmtree(folder)


def _mirror(source: Path, target: Path) -> None:
    """Git never changes an object's file, so those are linked."""

    def copy(old: str, new: str) -> None:
        (os.link if ".git/objects/" in old else shutil.copy2)(old, new)

    remove(target)
    shutil.copytree(source, target, copy_function=copy)
