"""Putting a commit that the helper will write itself to the user's hooks."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from todo_lint.repo.git import HEADS, decode, encode, git_folder, portable
from todo_lint.store import git, objects, server, worktrees
from todo_lint.store.clone import Clone
from todo_lint.store.errors import Busy, Declined

OF_COMMITS = ("pre-commit", "prepare-commit-msg", "commit-msg")
_STAND_INS = "refs/todo/stand-ins/"


def check_changes(clone: Clone, checkout: str, start: str) -> None:
    """Run the pre-commit hook as if all the source since `start` were staged. Raises Declined."""
    with _as_if_staged(clone, checkout, start) as env:
        _run(clone, checkout, "pre-commit", env=env)


def check_files(clone: Clone, checkout: str, head: str, texts: Mapping[str, str]) -> None:
    """Run the pre-commit hook as if only these edits of `head` were staged. Raises Declined."""
    tree = objects.write_files(clone, head, texts)
    with tempfile.TemporaryDirectory(prefix="todo-", dir=git_folder(checkout)) as folder:
        index = os.path.join(folder, "index")
        git.run(checkout, "read-tree", f"--index-output={portable(index)}", "--reset", "-i", tree)
        _run(clone, checkout, "pre-commit", env={"GIT_INDEX_FILE": index})


def check_message(clone: Clone, checkout: str, message: str) -> str:
    """Return the message as the hooks leave it. Raises Declined."""
    path = Path(git_folder(checkout), "COMMIT_EDITMSG")
    path.write_bytes(encode(message + "\n"))
    _run(clone, checkout, "prepare-commit-msg", portable(str(path)), "message")
    _run(clone, checkout, "commit-msg", portable(str(path)))
    return decode(path.read_bytes()).strip()


def check_push(clone: Clone, checkout: str, branch: str, old: str, new: str) -> bool:
    """Run the pre-push hook on a move of the server's branch, by a dry run. Raises Declined.

    Returns False if the branch has moved on, so that the hook was shown nothing.
    """
    remote, ref = clone.remote or "", HEADS + branch
    worktrees.install_hooks(clone, checkout)
    options = ("--dry-run", "--porcelain", "--no-follow-tags", "--recurse-submodules=no")
    push = ("push", *options, f"--force-with-lease={ref}:{old}", "--", remote, f"{new}:{ref}")
    try:
        git.run_as_user(checkout, *server.from_anywhere(clone, remote), *push, limit=clone.settings.timeout)
    except git.GitFailed as failure:
        if "\t[rejected]" in failure.output:
            return False
        if failure.code != 1:
            raise Busy(
                f"cannot push {branch} to {remote}: {failure.errors}", "repeat the command"
            ) from failure
        raise Declined(f"the pre-push hook refused the push to {branch}", failure.words) from failure
    return True


def _run(clone: Clone, checkout: str, hook: str, *args: str, env: dict[str, str] | None = None) -> None:
    worktrees.install_hooks(clone, checkout)
    as_in_commit = {"GIT_INDEX_FILE": os.path.join(git_folder(checkout), "index"), "GIT_EDITOR": ":"}
    command = ("hook", "run", "--ignore-missing", hook, "--", *args)
    try:
        git.run_as_user(checkout, *command, env=as_in_commit | (env or {}), limit=clone.settings.timeout)
    except git.GitFailed as failure:
        raise Declined(f"the {hook} hook refused the commit that would land", failure.words) from failure


@contextmanager
def _as_if_staged(clone: Clone, checkout: str, start: str) -> Iterator[dict[str, str]]:
    """Yield variables under which git takes HEAD to have the start's source.

    The files, the index and the branch stay as they are, so a kill leaves nothing to mend.
    """
    head = clone.head_of(checkout)[0]
    backlog = {path: blob for path in clone.settings.files if (blob := clone.git.object_id(f"{head}:{path}"))}
    stand_in = objects.write_commit(clone, objects.write_tree(clone, start, backlog), [start], "stand-in")
    git.run(clone.home, "update-ref", _STAND_INS + head, stand_in, shielded=True)
    try:
        yield {"GIT_REPLACE_REF_BASE": _STAND_INS}
    finally:
        git.run(clone.home, "update-ref", "-d", _STAND_INS + head, shielded=True)
