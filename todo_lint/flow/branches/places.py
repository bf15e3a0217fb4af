"""Where a tree is worked on: the current checkout, or a worktree of its own."""

from __future__ import annotations

import os
import shlex

from todo_lint.formats import readme
from todo_lint.formats.ids import root_of, task_of_branch
from todo_lint.repo.git import GitReader, git_folder
from todo_lint.repo.snapshot import README, Folder
from todo_lint.store import checkouts, objects, submodules
from todo_lint.store.errors import Conflict

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.store.transaction import Transaction
    from todo_lint.store.view import View


def checkout_of(view: View, root_id: str) -> str | None:
    """The checkout that is on one of the tree's branches, the current one first."""
    paths = [
        path for branch, path in view.checkouts.items() if root_of(task_of_branch(branch) or "") == root_id
    ]
    return view.clone.here if view.clone.here in paths else next(iter(paths), None)


def choose_checkout(view: View, root_id: str, *, worktree: bool) -> str:
    clone = view.clone
    if not clone.has_git:
        return clone.here
    if existing := checkout_of(view, root_id):
        return existing
    if not worktree and not clone.is_own_worktree(clone.here):
        return clone.here
    path = clone.worktree_for(root_id)
    while path in view.checkouts.values():  # a tree that was renumbered keeps its folder
        path += "-2"
    if os.path.isdir(path) and os.listdir(path) and not git_folder(path).startswith(clone.common + os.sep):
        repair = f"if it was moved with the repository, run `git worktree repair {shlex.quote(path)}`"
        raise Conflict(
            f"{path} is in the way of the worktree", f"{repair}, or else move it away; then repeat"
        )
    return path


def source_changes(view: View, checkout: str) -> list[str]:
    """The tracked files with uncommitted changes, backlog files aside."""
    paths = [path for path in checkouts.changes(checkout) if not objects.is_backlog(view.clone, path)]
    if README in paths:
        committed = GitReader(checkout).ask("cat-file", "blob", f"HEAD:{README}")
        if readme.is_same_source(Folder(checkout, view.settings).text(README), committed):
            paths.remove(README)
    return paths


def require_committed(view: View, checkout: str, hint: str) -> None:
    if paths := source_changes(view, checkout):
        require_submodules_current(checkouts.changes(checkout), checkout)
        raise Conflict(f"uncommitted changes are in the way in {checkout}: {listed(paths)}", hint)


def require_submodules_current(found: dict[str, str], checkout: str) -> None:
    if paths := submodules.stale(found, checkout):
        raise Conflict(
            f"these submodules in {checkout} are behind the commit that git records: {listed(paths)}",
            "there, run `git submodule update`, or `git add` one that you put back on purpose; then repeat",
        )


def vacate(txn: Transaction, branch: str) -> None:
    """Take whatever checkout has the branch off it: a tree's worktree goes, any other returns to the base."""
    path = txn.checkouts.get(branch) or txn.deleted_checkouts.get(branch)
    if path and (txn.clone.is_own_worktree(path) or branch in txn.deleted_checkouts):
        txn.remove_worktree(path)
    elif path:
        txn.check_out(path, "" if txn.base in txn.checkouts else txn.base)


def listed(paths: list[str], most: int = 10) -> str:
    return ", ".join(paths[:most]) + (f" and {len(paths) - most} more" if len(paths) > most else "")
