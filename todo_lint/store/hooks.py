"""Putting a commit that the helper will write itself to the user's hooks."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path

from todo_lint.repo.git import HEADS, decode, encode, git_folder, on_disk, parents, portable
from todo_lint.store import git, objects, server, worktrees
from todo_lint.store.clone import Clone
from todo_lint.store.errors import Busy, Declined, LostRace

OF_COMMITS = ("pre-commit", "prepare-commit-msg", "commit-msg")
_STAND_INS = "refs/todo/stand-ins/"


def check_changes(clone: Clone, checkout: str, start: str) -> None:
    """Run the pre-commit hook as if all the source since `start` were staged. Raises Declined."""
    with _as_if_head(clone, clone.head_of(checkout)[0], start, clone.settings.files) as env:
        _run(clone, checkout, "pre-commit", env=env)


def check_files(clone: Clone, checkout: str, head: str, texts: Mapping[str, str]) -> None:
    """Run the pre-commit hook as if only these edits of `head` were staged. Raises Declined.

    If it passes and has rewritten them, as under lint-staged, LostRace has the step read them again.
    """
    files = [Path(on_disk(checkout, path)) for path in texts]
    before = [file.read_bytes() for file in files]
    with _nothing_unstaged(checkout, objects.write_files(clone, head, texts)) as index:
        tree = git.run(checkout, "write-tree", env=index)
        working = objects.write_commit(clone, tree, parents(clone.git, head), "stand-in")
        with _as_if_head(clone, head, working, texts) as env:
            _run(clone, checkout, "pre-commit", env=index | env)
    if before != [file.read_bytes() for file in files]:
        raise LostRace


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
    command = (*server.from_anywhere(clone, remote), *push)
    is_edited = clone.ask("ls-files", "--modified", checkout=checkout)
    try:
        with _nothing_unstaged(checkout, "HEAD") if is_edited else nullcontext() as index:
            git.run_as_user(checkout, *command, env=index, limit=clone.settings.timeout)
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
def _nothing_unstaged(checkout: str, tree: str) -> Iterator[dict[str, str]]:
    """Yield the variable for a stand-in index, which has the tree's files as they are in the checkout.

    pre-commit takes unstaged edits out of the files while it runs. A kill would leave them out, and what is
    saved meanwhile would be lost.
    """
    index = Path(git_folder(checkout), f"todo-index-{os.getpid()}")
    # Relative where git's own is, so that a repository which the hook's tests make has an index to itself.
    env = {"GIT_INDEX_FILE": f".git/{index.name}" if Path(checkout, ".git").is_dir() else str(index)}
    try:
        git.run(checkout, "read-tree", f"--index-output={portable(str(index))}", "--reset", "-i", tree)
        git.run(checkout, "add", "--update", env=env)
        yield env
    finally:
        index.unlink(missing_ok=True)


@contextmanager
def _as_if_head(clone: Clone, head: str, start: str, kept: Iterable[str]) -> Iterator[dict[str, str]]:
    """Yield variables under which git takes `head` to have the start's files, but for its own `kept` ones.

    The files, the index and the branch stay as they are, so a kill leaves nothing to mend.
    """
    blobs = {path: clone.git.object_id(f"{head}:{path}") for path in kept}
    blobs = {path: blob for path, blob in blobs.items() if blob != clone.git.object_id(f"{start}:{path}")}
    stand_in = objects.write_commit(clone, objects.write_tree(clone, start, blobs), [start], "stand-in")
    git.run(clone.home, "update-ref", _STAND_INS + head, stand_in, shielded=True)
    try:
        yield {"GIT_REPLACE_REF_BASE": _STAND_INS}
    finally:
        git.run(clone.home, "update-ref", "-d", _STAND_INS + head, shielded=True)
