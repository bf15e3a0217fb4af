"""Tidying a checkout after an agent that nobody watched."""

import os
import tempfile
from collections.abc import Collection

from todo_lint.repo.git import encode, portable
from todo_lint.store import changes, git, worktrees
from todo_lint.store.clone import Clone, unfinished
from todo_lint.store.remarks import FilesKept, Remark


def stage_new_files(clone: Clone, checkout: str) -> list[str]:
    """Stage the new files and return them. An ignored one is left out, even if it was staged by force.

    The main checkout's rules count too, as the work may have changed its own.
    """
    status = changes.status_of(checkout, untracked=True)
    # In a stopped merge, the other side's files are new to the index as well.
    added = (
        []
        if unfinished(checkout)
        else [path for path, letters in status.items() if letters in ("A ", "AM", " A")]
    )
    new = {*added, *changes.strays(status, checkout)}
    ignored = changes.ignored_among(checkout, new) | changes.ignored_among(clone.home, new)
    _for_paths(checkout, ignored.intersection(added), "rm", "--cached", "--force", "--quiet")
    _for_paths(checkout, new - ignored, "add")
    return sorted(new - ignored)


def restore_tree(clone: Clone, checkout: str) -> None:
    """Undo uncommitted edits of the task tree, and keep a patch of them."""
    path = clone.settings.tree
    if not unfinished(checkout) and path in changes.status_of(checkout):
        _keep_patch(clone, checkout, path)
        _for_paths(checkout, [path], "checkout", "HEAD")


def abandon_merge(clone: Clone, checkout: str) -> list[Remark]:
    """End a stopped merge, so that the branch can move again. What was done about it is kept as a patch."""
    if not unfinished(checkout):
        return []
    kept = _keep_patch(clone, checkout, ".")
    git.run_porcelain(checkout, "reset", "--hard", "--quiet")
    return [FilesKept(kept)]


def _keep_patch(clone: Clone, checkout: str, path: str) -> str:
    folder = worktrees.kept_from(clone, checkout)
    os.makedirs(folder, exist_ok=True)
    descriptor, patch = tempfile.mkstemp(".patch", "undone-", folder)
    os.close(descriptor)
    options = ("--patch", "--binary", f"--output={portable(patch)}")
    git.run(checkout, "--literal-pathspecs", "diff-index", *options, "HEAD", "--", path)
    return folder


def _for_paths(checkout: str, paths: Collection[str], *command: str) -> None:
    if paths:
        options = ("--pathspec-from-file=-", "--pathspec-file-nul")
        names = encode("\0".join(paths))
        git.run(checkout, "--literal-pathspecs", *command, *options, stdin=names, shielded=True)
