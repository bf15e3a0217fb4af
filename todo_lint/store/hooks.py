"""Seeing that the user's git hooks are there to run, in whichever checkout the work is."""

from __future__ import annotations

import os
import posixpath
import shutil

from todo_lint.repo.git import on_disk, portable
from todo_lint.store import untracked

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.store.clone import Clone


def install(clone: Clone, checkout: str) -> None:
    """Copy the main checkout's untracked hooks to a worktree.

    Git looks for a relative `core.hooksPath` in each checkout, and says nothing if it finds none there.
    """
    if checkout == clone.home:
        return
    folder = posixpath.normpath(clone.git.ask("config", "--path", "core.hooksPath") or ".")
    source = on_disk(clone.home, folder)
    if os.path.isabs(folder) or folder.partition("/")[0] in (".", "..") or not os.path.isdir(source):
        return
    # Husky's hooks run the scripts of the same names in the folder above.
    above = posixpath.dirname(folder)
    scripts = [f"{above}/{portable(name)}" for name in os.listdir(source) if above]
    with untracked.noting_made(checkout):
        for name in untracked.listing(clone.home, folder, *scripts, ignored_too=True):
            _copy(on_disk(clone.home, name), on_disk(checkout, name))


def _copy(source: str, target: str) -> None:
    if os.path.lexists(target) or not os.path.exists(source):
        return
    os.makedirs(os.path.dirname(target.rstrip("/")), exist_ok=True)
    if os.path.isdir(source):  # a link, or a repository of its own
        shutil.copytree(source, target, ignore=shutil.ignore_patterns(".git"))
    else:
        shutil.copy2(source, target)
