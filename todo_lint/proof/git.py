"""The git commands with which a proof builds trees and fills a worktree. None moves a branch."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from todo_lint.repo.errors import UsageError
from todo_lint.repo.git import clean_environment, decode, encode, git_folder, native

# The user's hooks are for the user's checkouts and commits, and these are neither.
_PLAIN = (f"core.hooksPath={os.devnull}", "core.fsmonitor=false", "core.splitIndex=false")
_PATIENCE = 600  # seconds for a command that may fail; only the clone of a new submodule comes near it


class GitError(UsageError):
    def __init__(self, command: str, errors: str) -> None:
        super().__init__(f"git {command} failed: {errors}", "mend that, then repeat the command")


@dataclass(frozen=True)
class Blob:
    """A file as a tree has it."""

    mode: str
    id: str

    @property
    def is_regular(self) -> bool:
        """Whether it is neither a link nor a submodule."""
        return self.mode.startswith("100")


def run(
    folder: Path, *args: str, stdin: str = "", index: Path | None = None, timeout: float | None = None
) -> str:
    """Run git and return its output without the last newline.

    It runs in a session of its own, so that a kill of ours leaves no lock or half-written file.
    """
    options = [word for setting in _PLAIN for word in ("-c", setting)]
    done = subprocess.run(
        ["git", "-C", str(folder), *options, *map(native, args)],
        env=clean_environment()
        | {"GIT_TERMINAL_PROMPT": "0"}
        | ({"GIT_INDEX_FILE": str(index)} if index else {}),
        input=encode(stdin),
        capture_output=True,
        start_new_session=True,
        timeout=timeout,
        check=False,
    )
    if done.returncode:
        raise GitError(args[0], done.stderr.decode(errors="replace").strip())
    return decode(done.stdout)


def rows(folder: Path, *args: str) -> list[str]:
    """Run a command that was given `-z`, and return its rows."""
    return run(folder, *args).split("\0")[:-1]


def ask(folder: Path, *args: str, stdin: str = "") -> str | None:
    """Run a command that may fail, and return its output. None if it did."""
    try:
        return run(folder, *args, stdin=stdin, timeout=_PATIENCE)
    except (GitError, subprocess.TimeoutExpired):
        return None


def ask_rows(folder: Path, *args: str, stdin: str = "") -> list[str]:
    """Run a command that was given `-z` and may fail, and return its rows. One that fails has none."""
    return (ask(folder, *args, stdin=stdin) or "").split("\0")[:-1]


def differences(folder: Path, old: str, new: str) -> dict[str, tuple[Blob | None, Blob | None]]:
    """Return both sides of each file that differs between two commits or trees."""
    listing = rows(folder, "diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", old, new)
    found = {}
    for header, path in zip(listing[::2], listing[1::2], strict=True):
        old_mode, new_mode, old_id, new_id, _ = header.removeprefix(":").split()
        found[path] = _blob(old_mode, old_id), _blob(new_mode, new_id)
    return found


def store(folder: Path, text: str) -> str:
    """Write a blob and return its id."""
    return run(folder, "hash-object", "-w", "--stdin", stdin=text)


def tree_with(folder: Path, treeish: str, files: Mapping[str, Blob | None]) -> str:
    """Write a tree that differs from another in these files. None leaves one out."""
    if not files:
        return treeish
    nothing = Blob("0", "0" * len(treeish))
    listing = [f"{(blob or nothing).mode} {(blob or nothing).id}\t{path}\0" for path, blob in files.items()]
    with _spare_index() as index:
        run(folder, "read-tree", "--no-sparse-checkout", treeish, index=index)
        run(folder, "update-index", "-z", "--index-info", stdin="".join(sorted(listing)), index=index)
        return run(folder, "write-tree", "--missing-ok", index=index)


def working_tree(checkout: Path) -> str:
    """Write the tree that `git commit -a` would commit. The checkout's own index is left alone."""
    with _spare_index() as index:
        # The copy keeps the time stamp, by which git knows which files it must read again.
        shutil.copy2(Path(git_folder(str(checkout)), "index"), index)
        run(checkout, "add", "--update", index=index)
        return run(checkout, "write-tree", index=index)


def _blob(mode: str, object_id: str) -> Blob | None:
    return Blob(mode, object_id) if int(mode) else None


@contextmanager
def _spare_index() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="todo-lint-") as folder:
        yield Path(folder, "index")
