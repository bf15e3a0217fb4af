"""Seeing that the user's git hooks are there in each checkout, and asking them about carried files."""

from __future__ import annotations

import os
import posixpath
import shutil
import tempfile

from todo_lint.repo.git import HEADS, git_folder, native, on_disk, portable
from todo_lint.store import git, objects, untracked
from todo_lint.store.errors import Busy
from todo_lint.store.view import PROPOSALS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from todo_lint.store.clone import Clone


def install(clone: Clone, checkout: str) -> None:
    """Copy the untracked hooks of the user's checkout to another.

    Git looks for a relative `core.hooksPath` in each checkout, and says nothing if it finds none there.
    """
    if not os.path.isdir(os.path.join(clone.common, "worktrees")):
        return
    folder = posixpath.normpath(clone.git.ask("config", "--path", "core.hooksPath") or ".")
    if os.path.isabs(folder) or folder.partition("/")[0] in (".", ".."):
        return
    is_ours = clone.is_own_worktree(checkout)
    origins = [one for one in _users_checkouts(clone) if os.path.isdir(on_disk(one, folder))]
    if not origins or (checkout in origins and not is_ours):
        return
    # Husky's hooks run the scripts of the same names in the folder above.
    origin, above = origins[0], posixpath.dirname(folder)
    places = [folder, *(f"{above}/{portable(name)}" for name in os.listdir(on_disk(origin, folder)) if above)]
    copies = untracked.listing(checkout, *places, ignored_too=True) if is_ours else []
    with untracked.noting_made(checkout):
        for name in untracked.listing(origin, *places, ignored_too=True):
            source, target = on_disk(origin, name), on_disk(checkout, name)
            if os.path.exists(source) and (
                not os.path.lexists(target) or _is_stale(name, copies, source, target)
            ):
                _copy(source, target)


def objection(clone: Clone, checkout: str, head: str, texts: Mapping[str, str]) -> str | None:
    """The stage whose hook would refuse a commit of these files on `head`, or its push. Nothing is sent."""
    install(clone, checkout)
    tree, limit = objects.write_files(clone, head, texts), clone.settings.timeout
    with tempfile.TemporaryDirectory(prefix="todo-", dir=git_folder(checkout)) as folder:
        index = os.path.join(folder, "index")
        git.run(checkout, "read-tree", f"--index-output={portable(index)}", "--reset", "-i", tree)
        try:
            asked = ("hook", "run", "--ignore-missing", "pre-commit")
            git.run_as_user(checkout, *asked, env={"GIT_INDEX_FILE": index}, limit=limit)
        except git.GitFailed:
            return "pre-commit"
    if not clone.remote:
        return None
    commit = objects.write_commit(clone, tree, [head], "chore(backlog): edit plans")
    options = ("--dry-run", "--no-follow-tags", "--recurse-submodules=no")
    spec = f"{commit}:{HEADS}{PROPOSALS}{commit[:8]}"
    try:
        git.run_as_user(checkout, "push", *options, "--", clone.remote, spec, limit=limit)
    except git.GitFailed as failure:
        if failure.code != 1:
            raise Busy(f"cannot reach {clone.remote}: {failure.errors}", "repeat the command") from failure
        return "pre-push"
    return None


def _users_checkouts(clone: Clone) -> list[str]:
    """The current one first, then the main one."""
    rows = clone.ask("worktree", "list", "--porcelain", "-z").split("\0")
    listed = (os.path.realpath(native(row[9:])) for row in rows if row.startswith("worktree "))
    return [one for one in (clone.here, clone.home, *listed) if not clone.is_own_worktree(one)]


def _is_stale(name: str, copies: list[str], source: str, target: str) -> bool:
    """Whether an earlier copy is older than its original. Behind a linked folder, each file may be."""
    return os.path.isdir(source) or (name in copies and os.path.getmtime(source) > os.lstat(target).st_mtime)


def _copy(source: str, target: str) -> None:
    if os.path.realpath(source) == os.path.realpath(target):
        return
    os.makedirs(os.path.dirname(target.rstrip("/")), exist_ok=True)
    if os.path.isdir(source):  # a link, or a repository of its own
        shutil.copytree(source, target, ignore=shutil.ignore_patterns(".git"), dirs_exist_ok=True)
    else:
        shutil.copy2(source, target)
