"""Read-only questions to git. Objects come through one long-lived `git cat-file`."""

from __future__ import annotations

import os
import subprocess

from todo_lint.repo.errors import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

# What git exports to hooks, and what would tie a child process to the hook's repository.
HOOK_VARIABLES = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_PREFIX",
)


def clean_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in HOOK_VARIABLES}


def find_top(folder: str) -> str | None:
    """The top of the checkout that holds the folder. Asking git would cost a process."""
    folder = os.path.realpath(folder)
    while not os.path.exists(os.path.join(folder, ".git")):
        if folder == os.path.dirname(folder):
            return None
        folder = os.path.dirname(folder)
    return folder


class GitReader:
    """One checkout. Close it, or use it in a `with` block."""

    def __init__(self, top: str, environment: Mapping[str, str] | None = None) -> None:
        self.top = top
        self._environment = {**(os.environ if environment is None else environment), "LC_ALL": "C"}
        self._batch: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> GitReader:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._batch:
            self._batch.communicate()
            self._batch = None

    def ask(self, *args: str) -> str | None:
        """A command's output without its last newline, or None if it failed."""
        process = self._start(args)
        output = process.communicate()[0].decode(errors="surrogateescape")
        return None if process.returncode else output.removesuffix("\n")

    def info(self, name: str) -> tuple[str, str, int] | None:
        """The id, type and size of an object such as `HEAD`, `HEAD:TODO.md` or `:TODO.md`."""
        return self._request("info", name)

    def object_id(self, name: str) -> str | None:
        found = self.info(name)
        return found[0] if found else None

    def commit_id(self, revision: str) -> str | None:
        return self.object_id(revision + "^{commit}")

    def read(self, name: str) -> bytes | None:
        found = self._request("contents", name)
        assert found is None or (self._batch and self._batch.stdout)
        return self._batch.stdout.read(found[2] + 1)[:-1] if found else None  # type: ignore[union-attr]

    def _request(self, verb: str, name: str) -> tuple[str, str, int] | None:
        if "\n" in name:
            return None
        batch = self._batch = self._batch or self._start(("cat-file", "--batch-command"))
        assert batch.stdin and batch.stdout
        batch.stdin.write(f"{verb} {name}\n".encode(errors="surrogateescape"))
        batch.stdin.flush()
        reply = batch.stdout.readline().decode(errors="replace").split()
        if not reply:
            self._batch = None
            reason = batch.communicate()[1].decode(errors="replace").strip()
            raise UsageError(f"git cannot read {name}: {reason}", "check that `git status` works here")
        return (reply[0], reply[1], int(reply[2])) if reply[-1].isdigit() else None

    def _start(self, args: tuple[str, ...]) -> subprocess.Popen[bytes]:
        pipe = subprocess.PIPE
        try:
            return subprocess.Popen(
                ["git", *args], cwd=self.top, env=self._environment, stdin=pipe, stdout=pipe, stderr=pipe
            )
        except OSError as error:
            raise UsageError(f"cannot run git: {error}", "install git 2.38 or later") from error
