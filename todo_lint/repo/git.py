"""Read-only questions to git. Objects come through one long-lived `git cat-file`."""

from __future__ import annotations

import os

from todo_lint.repo.errors import UsageError
from todo_lint.repo.process import Process

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

# What git exports to hooks, and what would tie a child process to the hook's repository.
HOOK_VARIABLES = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_GRAFT_FILE",
    "GIT_SHALLOW_FILE",
    "GIT_PREFIX",
)
UNKNOWN_SIZE = -1


def native(text: str) -> str:
    """A path or a ref, which git and the files hold as UTF-8, as the system calls of this locale want it."""
    return text if text.isascii() else os.fsdecode(text.encode(errors="surrogateescape"))


def portable(text: str) -> str:
    """The other way: what the system gave, as git and the files hold it."""
    return os.fsencode(text).decode(errors="surrogateescape")


def on_disk(top: str, path: str) -> str:
    """Where a checkout has the file that git calls `path`. An absolute one is the system's already."""
    return path if os.path.isabs(path) else os.path.join(top, native(path))


def behind_links(top: str, path: str) -> str | None:
    """What git calls the file that `path` leads to. None if a symbolic link leads out of the checkout."""
    inside, target = os.path.join(os.path.realpath(top), ""), os.path.realpath(on_disk(top, path))
    return portable(target.removeprefix(inside)).replace(os.sep, "/") if target.startswith(inside) else None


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


def git_folder(checkout: str, entry: str = ".git") -> str:
    """A checkout's own git folder. In a linked worktree or a submodule, `.git` is a file that names it."""
    path = os.path.join(checkout, entry)
    link = None if os.path.isdir(path) else _contents(path)
    return os.path.realpath(os.path.join(checkout, link.removeprefix("gitdir: ")) if link else path)


class GitReader:
    """One checkout. Close it, or use it in a `with` block."""

    def __init__(self, top: str, environment: Mapping[str, str] | None = None) -> None:
        self.top = top
        self._environment = {**(os.environ if environment is None else environment), "LC_ALL": "C"}
        self._batch: Process | None = None
        # The objects that were read in vain, because a partial clone lacks them and could not fetch them.
        self.unfetched: list[str] = []

    def __enter__(self) -> GitReader:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._batch:
            self._batch.finish()
            self._batch = None

    def ask(self, *args: str) -> str | None:
        """A command's output without its last newline, or None if it failed."""
        succeeded, output, _ = self._start(args, quiet=True).finish()
        return output.decode(errors="surrogateescape").removesuffix("\n") if succeeded else None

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
        if not found:
            return None
        if found[2] == UNKNOWN_SIZE:
            self.unfetched.append(found[0])
            return None
        assert self._batch
        data = self._batch.output.read(found[2])
        self._batch.output.read(1)
        return data

    def own_file(self, name: str) -> str | None:
        """A file in this checkout's own git folder, such as MERGE_HEAD."""
        return _contents(os.path.join(git_folder(self.top, self._environment.get("GIT_DIR", ".git")), name))

    def _request(self, verb: str, name: str) -> tuple[str, str, int] | None:
        if "\n" in name or "\0" in name:
            return None
        batch = self._batch = self._batch or self._start(("cat-file", "--batch-command"), quiet=False)
        try:
            batch.input.write(f"{verb} {name}\n".encode(errors="surrogateescape"))
            reply = batch.output.readline().decode(errors="replace").split()
        except OSError:
            reply = []
        if not reply:
            self._batch = None
            errors = batch.finish()[2].decode(errors="replace").strip()
            if "from promisor remote" in errors:
                return self._promised(name)
            reason = errors.partition("\n")[0]
            raise UsageError(
                f"git failed: {reason}", "check that git is 2.38 or later and `git status` works"
            )
        return (reply[0], reply[1], int(reply[2])) if reply[-1].isdigit() else None

    def _promised(self, name: str) -> tuple[str, str, int] | None:
        """A file's id is in its folder, so it can be compared though its text is not here."""
        if name.endswith("^{commit}"):
            return None
        return self.ask("rev-parse", "--quiet", "--verify", name) or name, "blob", UNKNOWN_SIZE

    def _start(self, args: tuple[str, ...], quiet: bool) -> Process:
        try:
            return Process(["git", "-C", self.top, *map(native, args)], self._environment, quiet=quiet)
        except OSError as error:
            raise UsageError(
                f"cannot run git: {error}", "install git 2.38 or later, and put it on PATH"
            ) from error


def _contents(path: str) -> str | None:
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read()).strip()
    except OSError:
        return None
