"""Making and removing a tree's worktree, and seeing that the user's hooks are there in it."""

import filecmp
import os
import posixpath
import shutil
import tempfile
import time
from contextlib import suppress

from todo_lint.repo.git import checkouts, native, on_disk, portable
from todo_lint.store import changes, git
from todo_lint.store.clone import Clone
from todo_lint.store.errors import Refusal, WorktreeNotReady


def add(clone: Clone, path: str, branch: str) -> None:
    if os.path.realpath(path) in checkouts(clone.git):  # as one is that was deleted by hand
        with suppress(git.GitFailed):
            git.run_porcelain(clone.home, "worktree", "remove", "--force", "--", portable(path))
    try:
        git.run_as_user(clone.home, "worktree", "add", "--quiet", "--", portable(path), branch, shielded=True)
    except git.GitFailed as failure:
        message = f"cannot make the worktree {path}: {failure.errors or 'a post-checkout hook failed'}"
        raise WorktreeNotReady(message, "mend that", os.path.basename(path)) from failure
    install_hooks(clone, path)


def remove(clone: Clone, path: str) -> None:
    """Remove a worktree if nothing would be lost and git lets us. Otherwise only take it off its branch."""
    # Windows cannot remove the folder that a process is in, and elsewhere nothing would start from it.
    if (os.getcwd() + os.sep).startswith(path + os.sep):
        os.chdir(clone.home)
    for _ in range(2):  # another program may have a file open for a moment
        with suppress(git.GitFailed):
            if not os.path.isdir(path) or _make_dispensable(clone, path):
                git.run_porcelain(clone.home, "worktree", "remove", "--force", "--", portable(path))
                return
    with suppress(Refusal):
        # After a squash merge no branch has this commit, and yet nobody will miss it.
        clone.notes.detached.put(clone.head_of(path)[0], os.path.basename(path))
        git.run(path, "update-ref", "--no-deref", "HEAD", "HEAD", shielded=True)


def kept_from(clone: Clone, path: str) -> str:
    """Return the folder that takes the untracked files of a removed worktree, such as its `.env`."""
    return clone.notes.path("kept", os.path.basename(path))


def install_hooks(clone: Clone, checkout: str) -> None:
    """Copy the untracked hooks of the user's checkout to another.

    Git looks for a relative `core.hooksPath` in each checkout, and says nothing if it finds none there.
    """
    if not os.path.isdir(os.path.join(clone.common, "worktrees")):
        return
    folder = posixpath.normpath(clone.git.ask("config", "--path", "core.hooksPath") or ".")
    if os.path.isabs(folder) or folder.partition("/")[0] in (".", ".."):
        return
    is_ours = clone.is_own_worktree(checkout)
    origins = [path for path in users_checkouts(clone) if os.path.isdir(on_disk(path, folder))]
    if not origins or (checkout in origins and not is_ours):
        return
    # Husky's hooks run the scripts of the same names in the folder above.
    origin, above = origins[0], posixpath.dirname(folder)
    places = [folder, *(f"{above}/{portable(name)}" for name in os.listdir(on_disk(origin, folder)) if above)]
    copies = changes.untracked_files(checkout, *places, ignored_too=True) if is_ours else []
    with changes.noting_made(checkout):
        for name in changes.untracked_files(origin, *places, ignored_too=True):
            source, target = on_disk(origin, name), on_disk(checkout, name)
            if os.path.exists(source) and _needs_copy(source, target, is_our_copy=name in copies):
                _copy(source, target)


def _make_dispensable(clone: Clone, path: str) -> bool:
    """Move out the untracked files, which git would delete. False if the worktree holds other work."""
    if not changes.is_clean(path) or changes.submodules_hold_work(path):
        return False
    names = [name for name in map(native, changes.leftovers(path)) if not _is_copy(clone.home, path, name)]
    if names:
        os.makedirs(kept_from(clone, path), exist_ok=True)
        folder = tempfile.mkdtemp(prefix=time.strftime("%Y-%m-%d-"), dir=kept_from(clone, path))
        for name in names:
            os.makedirs(os.path.dirname(os.path.join(folder, name)), exist_ok=True)
            shutil.move(os.path.join(path, name), os.path.join(folder, name))
    return True


def _is_copy(home: str, worktree: str, name: str) -> bool:
    """Say whether the main checkout has the very same file, or each file of this folder."""
    ours, theirs = os.path.join(worktree, name), os.path.join(home, name)
    if os.path.isdir(ours) and not os.path.islink(ours):
        return all(_is_copy(home, worktree, os.path.join(name, inner)) for inner in os.listdir(ours))
    is_linked_here = os.path.realpath(theirs).startswith(worktree + os.sep)
    return (
        not is_linked_here
        and os.path.exists(ours)
        and os.path.isfile(theirs)
        and filecmp.cmp(ours, theirs, shallow=False)
    )


def users_checkouts(clone: Clone) -> list[str]:
    """List the checkouts that are not ours: the current one first, then the main one."""
    known = (clone.here, clone.home, *checkouts(clone.git))
    return [path for path in known if not clone.is_own_worktree(path)]


def _needs_copy(source: str, target: str, *, is_our_copy: bool) -> bool:
    """Say whether it is missing, or older than its original. Behind a linked folder, each file may be."""
    if not os.path.lexists(target) or os.path.isdir(source):
        return True
    return is_our_copy and os.path.getmtime(source) > os.lstat(target).st_mtime


def _copy(source: str, target: str) -> None:
    if os.path.realpath(source) == os.path.realpath(target):
        return
    os.makedirs(os.path.dirname(target.rstrip("/")), exist_ok=True)
    if os.path.isdir(source):  # a link, or a repository of its own
        shutil.copytree(source, target, ignore=shutil.ignore_patterns(".git"), dirs_exist_ok=True)
    else:
        shutil.copy2(source, target)
