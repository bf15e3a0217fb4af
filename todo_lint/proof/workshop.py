"""The worktree of our own in which the extra runs happen. It is kept warm between tasks.

Each process takes one that no other holds. Nothing in it is worth keeping, and every use starts by making
it what it should be, so a kill leaves nothing to mend.
"""

import os
import shutil
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import count, pairwise
from pathlib import Path

from filelock import FileLock, Timeout

from todo_lint.proof import git
from todo_lint.proof.environment import furnish
from todo_lint.repo.git import git_folder, native, portable
from todo_lint.repo.untracked import without_caches


class Workshop:
    def __init__(self, folder: Path, checkout: Path) -> None:
        self.folder = folder
        self._checkout = checkout  # the one whose dependencies it borrows
        self.missing_submodules: list[str] = []

    @property
    def is_warm(self) -> bool:
        """Whether it has held files before."""
        return self._own_file("todo-clock").exists()

    @property
    def is_set_up(self) -> bool:
        return self._own_file("todo-setup").exists()

    def mark_set_up(self) -> None:
        self._own_file("todo-setup").touch()

    def hold(self, tree: str) -> None:
        """Make the tracked files exactly this tree's, and remove the untracked ones that are not ignored."""
        changed = git.rows(self.folder, "diff-index", "-z", "--name-only", "--no-renames", tree, "--")
        git.run(self.folder, "read-tree", "--reset", "-u", "--no-recurse-submodules", tree)
        git.run(self.folder, "clean", "-ffdq")
        self._outdate_caches([self.folder / native(name) for name in changed])
        self.missing_submodules = furnish(self.folder, self._checkout, disposable=True)

    def empty(self) -> None:
        """Remove what earlier runs and the setup left."""
        self._own_file("todo-setup").unlink(missing_ok=True)
        git.run(self.folder, "clean", "-ffdxq")

    def has_residue(self) -> bool:
        """Say whether it holds ignored files that a run may have built from other source."""
        return bool(_ignored_files(self.folder))

    def lacking(self) -> list[str]:
        """List what the checkout has and this worktree has not, of the things that a test may need."""
        ignored = _ignored_files(self._checkout)
        absent = [name for name in ignored if not os.path.lexists(self.folder / native(name))]
        return [*self.missing_submodules, *absent]

    def _own_file(self, name: str) -> Path:
        return Path(git_folder(str(self.folder)), name)

    def _outdate_caches(self, changed: list[Path]) -> None:
        """Give changed files a second that no file here has had, and remove folders that lost their files.

        Python reuses bytecode if the source's size and second are the same, and takes a folder that holds
        only `__pycache__` for a package.
        """
        if not changed:
            return
        clock = self._own_file("todo-clock")
        second = max(time.time(), int(clock.stat().st_mtime) + 1 if clock.exists() else 0)
        clock.touch()
        for path in (clock, *changed):
            if path.is_file() and not path.is_symlink():
                os.utime(path, (second, second))
        gone = (path.relative_to(self.folder) for path in changed if not os.path.lexists(path))
        for folder in sorted({folder for path in gone for folder in path.parents[:-1]}, reverse=True):
            with suppress(OSError):
                if set(os.listdir(self.folder / folder)) <= {"__pycache__"}:
                    shutil.rmtree(self.folder / folder)
        git.run(self.folder, "update-index", "-q", "--ignore-submodules", "--refresh")


@contextmanager
def open_workshop(
    checkout: Path,
    main: Path,
    notes: Path,
    head: str,
    exclusively: Callable[[], AbstractContextManager[object]],
) -> Iterator[Workshop]:
    """Take the first workshop that is free, with its HEAD at a commit, and make it if it is not there.

    `notes` holds the locks. `exclusively` keeps other commands from seeing a half-made worktree.
    """
    notes.mkdir(parents=True, exist_ok=True)
    for number in count(1):
        lock = FileLock(notes / f"workshop-{number}.lock")
        with suppress(Timeout):
            lock.acquire(blocking=False)
            break
    try:
        folder = parent_folder(main) / f"proof-{number}"
        if not _reuse(folder, checkout, head):
            shutil.rmtree(folder, ignore_errors=True)
            # Given twice, --force also takes the place of one that git still has on its list, and locked.
            options = ("--quiet", "--force", "--force", "--detach", "--no-checkout")
            with exclusively():
                git.run(checkout, "worktree", "add", *options, "--", portable(str(folder)), head)
        yield Workshop(folder, checkout)
    finally:
        lock.release()


def parent_folder(main: Path) -> Path:
    """Return the folder of the tasks' worktrees, or one in the user's cache where that cannot be written.

    Inside the checkout, runners would find the checkout's own settings and packages above them.
    """
    beside = Path(os.path.realpath(f"{main}.todo"))
    if os.access(beside if beside.exists() else beside.parent, os.W_OK):
        return beside
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return cache.resolve() / "todo-lint" / f"{main.name}-{zlib.crc32(os.fsencode(main)):08x}"


def _reuse(folder: Path, checkout: Path, head: str) -> bool:
    """Put an existing workshop at a commit. False if it is missing, damaged or another repository's."""
    if not (folder / ".git").is_file():
        return False
    own = Path(git_folder(str(folder)))
    try:
        common = checkout / native(git.run(checkout, "rev-parse", "--git-common-dir"))
        if own.parent.parent != common.resolve():
            return False
        for name in ("index.lock", "HEAD.lock"):  # the workshop is ours alone, so these are a dead process's
            (own / name).unlink(missing_ok=True)
        git.run(folder, "update-ref", "--no-deref", "HEAD", head)
        git.run(folder, "ls-files", "--unmerged")
    except git.GitError:
        return False
    return True


def _ignored_files(checkout: Path) -> list[str]:
    """List the ignored files and folders, less caches and installed packages."""
    listing = git.rows(
        checkout, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"
    )
    # Git also lists a folder that is not ignored itself, if all that it holds is.
    holders = {
        name for name, following in pairwise(listing) if name[-1] == "/" and following.startswith(name)
    }
    return without_caches(str(checkout), (name for name in listing if name not in holders), are_ignored=True)
