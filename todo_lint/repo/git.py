"""Read-only questions to git. Objects come through one long-lived `git cat-file`."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable, Mapping

from todo_lint.repo.errors import UsageError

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
# Into a pipe, `git log` would write each commit by itself, which takes half as long again.
_FOR_READING = {"LC_ALL": "C", "GIT_FLUSH": "0"}


def native(text: str) -> str:
    """Convert a path or a ref from UTF-8, as git and the files hold it, to what this locale's system calls
    want.
    """
    return text if text.isascii() else os.fsdecode(encode(text))


def portable(text: str) -> str:
    """Convert what the system gave to UTF-8, as git and the files hold it."""
    return os.fsencode(text).decode(errors="surrogateescape")


def encode(text: str) -> bytes:
    """Convert text for git's input. Bytes that were no UTF-8 come back as they were."""
    return text.encode(errors="surrogateescape")


def decode(output: bytes) -> str:
    """Convert what git printed, less its last newline."""
    return output.decode(errors="surrogateescape").removesuffix("\n")


def on_disk(top: str, path: str) -> str:
    """Where a checkout has the file that git calls `path`. An absolute one is the system's already."""
    return path if os.path.isabs(path) else os.path.join(top, native(path))


def behind_links(top: str, path: str) -> str | None:
    """What git calls the file that `path` leads to. None if a symbolic link leads out of the checkout."""
    inside, target = os.path.join(os.path.realpath(top), ""), os.path.realpath(on_disk(top, path))
    return portable(target.removeprefix(inside)).replace(os.sep, "/") if target.startswith(inside) else None


def clean_environment() -> dict[str, str]:
    """The environment without the variables that tie git to a hook's repository."""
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
        self._environment = {**(os.environ if environment is None else environment), **_FOR_READING}
        self._batch: Process | None = None
        self._asked_ahead: dict[tuple[str, ...], Process] = {}
        # The objects that were read in vain, because a partial clone lacks them and could not fetch them.
        self.unfetched: list[str] = []

    def __enter__(self) -> GitReader:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        while self._asked_ahead:
            self._asked_ahead.popitem()[1].finish()
        if self._batch:
            self._batch.finish()
            self._batch = None

    def ask(self, *args: str) -> str | None:
        """A command's output without its last newline, or None if it failed."""
        process = self._asked_ahead.pop(args, None) or self._start(args, quiet=True)
        succeeded, output, _ = process.finish()
        return decode(output) if succeeded else None

    def ask_ahead(self, *args: str) -> None:
        """Start the reader of objects and a command that `ask` will want, so that git works meanwhile."""
        try:
            self._reader()
            if args not in self._asked_ahead:
                self._asked_ahead[args] = self._start(args, quiet=True)
        except UsageError:
            return  # the question itself will report it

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

    def _reader(self) -> Process:
        self._batch = self._batch or self._start(("cat-file", "--batch-command"), quiet=False)
        return self._batch

    def _request(self, verb: str, name: str) -> tuple[str, str, int] | None:
        if "\n" in name or "\0" in name:
            return None
        batch = self._reader()
        try:
            batch.input.write(encode(f"{verb} {name}\n"))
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
        """Describe a file that a partial clone lacks.

        Its id is in its folder, so it can still be compared.
        """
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


class Process:
    """A child process with three pipes.

    Importing `subprocess` is a tenth of a hook's whole run, so it is left to Windows, which has no
    `posix_spawn`.
    """

    _wait: Callable[[], int]

    def __init__(self, command: list[str], environment: Mapping[str, str], *, quiet: bool) -> None:
        """`quiet` discards the child's standard error, which could otherwise fill its pipe and block it."""
        child_in, to_child = os.pipe()
        from_child, child_out = os.pipe()
        errors, child_errors = os.pipe()
        ends = (child_in, child_out, os.open(os.devnull, os.O_WRONLY) if quiet else child_errors)
        self.input, self.output = os.fdopen(to_child, "wb", 0), os.fdopen(from_child, "rb")
        self._errors = os.fdopen(errors, "rb")
        try:
            if sys.platform == "win32":
                import subprocess

                child = subprocess.Popen(
                    command, env=environment, stdin=ends[0], stdout=ends[1], stderr=ends[2]
                )
                self._wait = child.wait
            else:
                actions = [(os.POSIX_SPAWN_DUP2, end, number) for number, end in enumerate(ends)]
                pid = os.posix_spawnp(command[0], command, environment, file_actions=actions)
                self._wait = lambda: os.waitpid(pid, 0)[1]
        finally:
            for end in {*ends, child_errors}:
                os.close(end)

    def finish(self) -> tuple[bool, bytes, bytes]:
        """Whether it succeeded, the rest of its output, and its errors."""
        self.input.close()
        with self.output, self._errors:
            output, errors = self.output.read(), self._errors.read()
        return not self._wait(), output, errors


# Refs and commits

HEADS, REMOTES = "refs/heads/", "refs/remotes/"
TEXT_CHECK = "TODO_TEXT_CHECK"  # set while hooks see a command's text, in a commit that is never pushed
_BRANCH_FACTS = "%(HEAD)%09%(refname)%09%(objectname)%09%(upstream)%09%(symref)"
LIST_BRANCHES = ("for-each-ref", f"--format={_BRANCH_FACTS}", HEADS, REMOTES)


def branch_of(ref: str | None) -> str | None:
    """The name in `refs/heads/NAME`; None for a tag or any other ref."""
    return ref.removeprefix(HEADS) if ref and ref.startswith(HEADS) else None


def unique(values: Iterable[str | None]) -> list[str]:
    """The values in order, without repeats and empty ones."""
    return [value for value in dict.fromkeys(values) if value]


def parents(git: GitReader, commit: str) -> list[str]:
    """The parents that a commit names. At the edge of a shallow clone they are named and absent."""
    return _headers(git, commit, "parent")


def merge_base(git: GitReader, commit: str, others: list[str]) -> str | None:
    """The newest commit that `commit` shares with any of the others."""
    if commit in others:
        return commit
    return git.ask("merge-base", commit, *others) if others else None


def newest(git: GitReader, commits: list[str]) -> str | None:
    """The latest of a branch's copies: by date, and within one second by descent."""
    if len(commits) < 2:
        return next(iter(commits), None)
    latest = max(_date(git, commit) for commit in commits)
    tied = [commit for commit in commits if _date(git, commit) == latest]
    pending = tied[:]
    ancestors: set[str] = set()
    while pending and len(ancestors.intersection(tied)) < len(tied) - 1:
        for parent in parents(git, pending.pop(0)):
            if parent not in ancestors and _date(git, parent) == latest:
                ancestors.add(parent)
                pending.append(parent)
    return next(commit for commit in tied if commit not in ancestors)


def _date(git: GitReader, commit: str) -> int:
    words = "".join(_headers(git, commit, "committer")).rpartition(">")[2].split()
    return int(words[0]) if words and words[0].isdecimal() else 0


def _headers(git: GitReader, commit: str, name: str) -> list[str]:
    head = (git.read(commit) or b"").partition(b"\n\n")[0].decode(errors="replace")
    return [line[len(name) + 1 :] for line in head.split("\n") if line.startswith(name + " ")]


def checkouts(git: GitReader) -> list[str]:
    """The real paths of the repository's checkouts, the main one first."""
    rows = (git.ask("worktree", "list", "--porcelain", "-z") or "").split("\0")
    paths = (row.removeprefix("worktree ") for row in rows if row.startswith("worktree "))
    return [os.path.realpath(native(path)) for path in paths]


def is_shallow(git: GitReader) -> bool:
    return git.ask("rev-parse", "--is-shallow-repository") == "true"
