"""Making and removing a tree's worktree."""

from __future__ import annotations

import os
import shutil
import time
from contextlib import suppress

from todo_lint.repo.git import native, portable
from todo_lint.store import checkouts, git, submodules
from todo_lint.store.errors import Abandoned, Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.store.clone import Clone

KEPT_DAYS = 14


def add(clone: Clone, path: str, branch: str) -> None:
    # One that was deleted by hand is still registered.
    with suppress(git.GitFailed):
        git.run(clone.home, "worktree", "remove", "--force", "--", portable(path), shielded=True)
    try:
        git.run(clone.home, "worktree", "add", "--quiet", "--", portable(path), branch, shielded=True)
    except git.GitFailed as failure:
        raise Abandoned(
            f"cannot make the worktree {path}: {failure.errors or 'a post-checkout hook failed'}",
            f"mend that, then run `todo-flow resume {os.path.basename(path)}`",
        ) from failure


def remove(clone: Clone, path: str) -> None:
    """Remove a worktree if nothing would be lost and git lets us. Otherwise only take it off its branch."""
    # Windows cannot remove the folder that a process is in, and elsewhere nothing would start from it.
    if (os.getcwd() + os.sep).startswith(path + os.sep):
        os.chdir(clone.home)
    for _ in range(2):  # another program may have a file open for a moment
        with suppress(git.GitFailed):
            if not os.path.isdir(path) or _make_dispensable(clone, path):
                git.run(clone.home, "worktree", "remove", "--force", "--", portable(path), shielded=True)
                return
    with suppress(Refusal):
        # After a squash merge no branch has this commit, and yet nobody will miss it.
        clone.remember(clone.head_of(path)[0], "detached", os.path.basename(path))
        git.run(path, "update-ref", "--no-deref", "HEAD", "HEAD", shielded=True)


def kept_from(clone: Clone, path: str) -> str:
    """The folder that takes the untracked files of a removed worktree, such as its `.env`."""
    return clone.local("kept", os.path.basename(path))


def _make_dispensable(clone: Clone, path: str) -> bool:
    """Git would delete untracked files with the worktree, and the commits made in its submodules."""
    if not checkouts.is_clean(path) or submodules.hold_work(path):
        return False
    if names := checkouts.leftovers(path):
        _prune(clone.local("kept"))
        folder = os.path.join(kept_from(clone, path), time.strftime("%Y-%m-%d-%H%M%S"))
        for name in map(native, names):
            os.makedirs(os.path.dirname(os.path.join(folder, name)), exist_ok=True)
            shutil.move(os.path.join(path, name), os.path.join(folder, name))
    return True


def _prune(folder: str) -> None:
    for name in os.listdir(folder) if os.path.isdir(folder) else ():
        if time.time() - os.path.getmtime(os.path.join(folder, name)) > KEPT_DAYS * 86400:
            shutil.rmtree(os.path.join(folder, name), ignore_errors=True)
