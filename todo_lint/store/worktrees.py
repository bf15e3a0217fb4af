"""Making and removing a tree's worktree."""

from __future__ import annotations

import os
from contextlib import suppress

from todo_lint.store import git
from todo_lint.store.checkouts import is_clean
from todo_lint.store.errors import NoWorktree, Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.store.clone import Clone


def add_worktree(clone: Clone, path: str, branch: str) -> None:
    # One that was deleted by hand is still registered.
    with suppress(git.GitFailed):
        git.run(clone.home, "worktree", "remove", "--force", "--", path, shielded=True)
    try:
        git.run(clone.home, "worktree", "add", "--quiet", "--", path, branch, shielded=True)
    except git.GitFailed as failure:
        raise NoWorktree(
            f"cannot make the worktree {path}: {failure.errors or 'a post-checkout hook failed'}",
            f"mend that, then run `todo-flow resume {os.path.basename(path)}`",
        ) from failure


def remove_worktree(clone: Clone, path: str) -> None:
    """Remove a worktree if it is clean and git lets us. Otherwise only take it off its branch."""
    # Windows cannot remove the folder that a process is in, and elsewhere nothing would start from it.
    if (os.getcwd() + os.sep).startswith(path + os.sep):
        os.chdir(clone.home)
    for _ in range(2):  # another program may have a file open for a moment
        with suppress(git.GitFailed):
            if not os.path.isdir(path) or is_clean(path):
                git.run(clone.home, "worktree", "remove", "--force", "--", path, shielded=True)
                return
    with suppress(Refusal):
        git.run(path, "update-ref", "--no-deref", "HEAD", "HEAD", shielded=True)
