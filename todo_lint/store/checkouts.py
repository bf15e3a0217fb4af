"""Which folder is on which branch, and the switches that a transaction stages."""

import os
import shlex

from todo_lint.repo.git import git_folder
from todo_lint.store.branches import Branches, tree_of
from todo_lint.store.errors import Conflict


class Checkouts:
    """The checkouts of the base and of the tasks' branches. They show no staged switch."""

    def __init__(self, branches: Branches) -> None:
        self._branches, self._clone = branches, branches.clone
        self.of = {branch: path for branch, path in branches.folders.items() if os.path.isdir(path)}
        # Worktrees that were removed by hand.
        self.deleted = {branch: path for branch, path in branches.folders.items() if branch not in self.of}
        self.switches: dict[str, str] = {}  # folder: the branch that it is to be on
        self.removals: list[str] = []
        self.branch_here = self.branch_in(self._clone.here)

    def branch_in(self, checkout: str) -> str | None:
        return next((branch for branch, path in self.of.items() if path == checkout), None)

    def of_tree(self, root_id: str) -> str | None:
        """Return a checkout that is on one of the tree's branches, the current one first."""
        paths = [path for branch, path in self.of.items() if tree_of(branch) == root_id]
        return self._clone.here if self._clone.here in paths else next(iter(paths), None)

    def choose(self, root_id: str, *, worktree: bool) -> str:
        """Return where a tree is to be worked on: where it already is, here, or in its own worktree."""
        clone = self._clone
        if existing := self.of_tree(root_id):
            return existing
        if not worktree and not clone.is_own_worktree(clone.here):
            return clone.here
        path = clone.worktree_for(root_id)
        while path in self.of.values():  # a tree that was renumbered keeps its folder
            path += "-2"
        if (
            os.path.isdir(path)
            and os.listdir(path)
            and not git_folder(path).startswith(clone.common + os.sep)
        ):
            repair = f"if it was moved with the repository, run `git worktree repair {shlex.quote(path)}`"
            raise Conflict(
                f"{path} is in the way of the worktree", f"{repair}, or else move it away; then repeat"
            )
        return path

    def switch(self, path: str, branch: str) -> None:
        """Put the checkout on the branch, making a worktree if there is none. "" detaches it at the base."""
        if branch:
            self._branches.share(branch)
        # Git would list the branch in both places, and might name the one that is gone.
        if self.deleted.get(branch, path) != path:
            self.remove(self.deleted[branch])
        self.switches[path] = branch

    def remove(self, path: str) -> None:
        """Remove a worktree. It stays, off its branch, if it holds anything that would be lost."""
        self.switches.pop(path, None)
        if path not in self.removals:
            self.removals.append(path)

    def vacate(self, branch: str) -> None:
        """Take the branch's checkout off it: a tree's worktree goes, and any other returns to the base."""
        path, base = self._branches.folders.get(branch), self._branches.base.name
        if path and (self._clone.is_own_worktree(path) or branch in self.deleted):
            self.remove(path)
        elif path:
            self.switch(path, "" if base in self.of else base)
