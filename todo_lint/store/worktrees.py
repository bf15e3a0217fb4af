"""Making and removing a tree's worktree."""

from __future__ import annotations

import filecmp
import os
import shutil
import tempfile
import time
from contextlib import suppress

from todo_lint.repo.git import native, portable
from todo_lint.store import checkouts, git, hooks, submodules, untracked
from todo_lint.store.errors import Abandoned, Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.store.clone import Clone


def add(clone: Clone, path: str, branch: str) -> None:
    # One that was deleted by hand is still registered.
    with suppress(git.GitFailed):
        git.run(clone.home, "worktree", "remove", "--force", "--", portable(path), shielded=True)
    try:
        git.run_as_user(clone.home, "worktree", "add", "--quiet", "--", portable(path), branch, shielded=True)
    except git.GitFailed as failure:
        raise Abandoned(
            f"cannot make the worktree {path}: {failure.errors or 'a post-checkout hook failed'}",
            f"mend that, then run `todo-flow resume {os.path.basename(path)}`",
        ) from failure
    hooks.install(clone, path)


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
    names = [one for one in map(native, untracked.leftovers(path)) if not _is_copy(clone.home, path, one)]
    if names:
        os.makedirs(kept_from(clone, path), exist_ok=True)
        folder = tempfile.mkdtemp(prefix=time.strftime("%Y-%m-%d-"), dir=kept_from(clone, path))
        for name in names:
            os.makedirs(os.path.dirname(os.path.join(folder, name)), exist_ok=True)
            shutil.move(os.path.join(path, name), os.path.join(folder, name))
    return True


def _is_copy(home: str, worktree: str, name: str) -> bool:
    """Whether the main checkout has the very same file, or each file of this folder."""
    ours, theirs = os.path.join(worktree, name), os.path.join(home, name)
    if os.path.isdir(ours) and not os.path.islink(ours):
        return all(_is_copy(home, worktree, os.path.join(name, one)) for one in os.listdir(ours))
    is_linked_here = os.path.realpath(theirs).startswith(worktree + os.sep)
    return (
        not is_linked_here
        and os.path.exists(ours)
        and os.path.isfile(theirs)
        and filecmp.cmp(ours, theirs, False)
    )
