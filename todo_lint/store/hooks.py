"""Putting a commit that the helper will write itself to the user's hooks."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path

from todo_lint.repo.git import HEADS, decode, encode, git_folder, on_disk, portable
from todo_lint.repo.writing import write_atomically
from todo_lint.store import changes, git, lending, objects, server, worktrees
from todo_lint.store.clone import Clone
from todo_lint.store.errors import Busy, Declined, LostRace

OF_COMMITS = ("pre-commit", "prepare-commit-msg", "commit-msg")
_MOST_RUNS = 6  # of a hook whose fixers each stop it
_STAND_INS = "refs/todo/stand-ins/"


def check_changes(clone: Clone, checkout: str, start: str) -> None:
    """Run the pre-commit hook as if all the source since `start` were staged. Raises Declined."""
    worktrees.install_hooks(clone, checkout)
    with _as_if_head(clone, clone.head_of(checkout)[0], start, clone.settings.files) as env:
        _run(clone, checkout, "pre-commit", env=env)


def check_files(clone: Clone, checkout: str, head: str, texts: Mapping[str, str]) -> None:
    """Run the pre-commit hook on a commit of only these edits of `head`. Raises Declined.

    What it rewrites goes to the checkout's files, as in `git commit`. If it also passes, as lint-staged does,
    LostRace has the step read them again.
    """
    before = {path: _content(checkout, path) for path in texts}
    branch, tree = clone.head_of(checkout)[1], objects.write_files(clone, head, texts)
    with _scratch(clone, checkout, branch, head, tree, {}) as folder:
        shown = {path: _content(folder, path) for path in texts}
        try:
            _run(clone, folder, "pre-commit", env=variables_in(clone, folder))
        finally:
            for path in texts:
                fixed = _content(folder, path)
                if fixed not in ("", shown[path]) and _content(checkout, path) == before[path]:
                    write_atomically(on_disk(checkout, path), fixed)
    if before != {path: _content(checkout, path) for path in texts}:
        raise LostRace


def check_additions(
    clone: Clone, branch: str, head: str, tree: str, paths: Iterable[str], env: Mapping[str, str]
) -> dict[str, bytes]:
    """Run the pre-commit hook on a commit of this tree to a branch at `head`. Raises Declined.

    Returns those of the paths that it rewrites. While it mends files and fails, it is run again.
    """
    with _scratch(clone, clone.home, branch, head, tree, {}) as folder:
        env = {**variables_in(clone, folder), **env}
        places = {path: Path(on_disk(folder, path)) for path in paths}
        shown = {path: place.read_bytes() for path, place in places.items()}
        for runs_left in reversed(range(_MOST_RUNS)):
            try:
                _run(clone, folder, "pre-commit", env=env)
                break
            except Declined:
                if not runs_left or not git.run(folder, "diff", "--name-only"):
                    raise
                git.run(folder, "add", "--update")
        left = {path: place.read_bytes() if place.exists() else b"" for path, place in places.items()}
        return dict(left.items() - shown.items())


def check_message(clone: Clone, checkout: str, message: str) -> str:
    """Return the message as the hooks leave it. Raises Declined."""
    worktrees.install_hooks(clone, checkout)
    path = Path(git_folder(checkout), "COMMIT_EDITMSG")
    path.write_bytes(encode(message + "\n"))
    _run(clone, checkout, "prepare-commit-msg", portable(str(path)), "message")
    _run(clone, checkout, "commit-msg", portable(str(path)))
    return decode(path.read_bytes()).strip()


def check_push(
    clone: Clone,
    checkout: str,
    branch: str,
    old: str,
    new: str,
    *,
    since: str = "",
    env: Mapping[str, str] = {},
) -> bool:
    """Run the pre-push hook on a move of the server's branch, by a dry run. Raises Declined.

    Returns False if the branch has moved on, so that the hook was shown nothing. For a new branch, `since`
    stands as its upstream, from which lefthook works out the pushed files.
    """
    remote, ref = clone.remote or "", HEADS + branch
    options = ("--dry-run", "--porcelain", "--no-follow-tags", "--recurse-submodules=no")
    push = ("push", *options, f"--force-with-lease={ref}:{old}", "--", remote)
    command = (*server.from_anywhere(clone, remote), *push)
    place: AbstractContextManager[str]
    if clone.head_of(checkout) == (new, branch) and not changes.glance(clone, checkout):
        worktrees.install_hooks(clone, checkout)
        place = nullcontext(checkout)
    else:
        place = _scratch(clone, checkout, branch, new, new, {server.tracking_ref(remote, ref): old or since})
    with place as folder:
        return _dry_run(clone, folder, branch, env, *command, f"{ref}:{ref}")


def variables_in(clone: Clone, checkout: str) -> dict[str, str]:
    """Return the user's variables, fitted to a checkout that we made as they are for its tests.

    An activated environment would otherwise have a hook test the main checkout, or install this one there.
    """
    if os.path.samefile(checkout, clone.home):
        return {}
    from todo_lint.proof.environment import variables  # it is slow to load

    return variables(checkout, clone.home, os.environ)


def _dry_run(clone: Clone, folder: str, branch: str, env: Mapping[str, str], *command: str) -> bool:
    try:
        with lending.hook_files(clone, folder):
            git.run_as_user(
                folder, *command, env={**variables_in(clone, folder), **env}, limit=clone.settings.timeout
            )
    except git.GitFailed as failure:
        if "\t[rejected]" in failure.output:
            return False
        if failure.code != 1:
            raise Busy(
                f"cannot push {branch} to {clone.remote}: {failure.errors}", "repeat the command"
            ) from failure
        raise Declined(f"the pre-push hook refused the push to {branch}", failure.words) from failure
    return True


def _run(clone: Clone, checkout: str, hook: str, *args: str, env: dict[str, str] | None = None) -> None:
    # Relative where git's own is, so that a repository which the hook's tests make has an index to itself.
    own = ".git" if Path(checkout, ".git").is_dir() else git_folder(checkout)
    as_in_commit = {"GIT_INDEX_FILE": f"{own}/index", "GIT_EDITOR": ":"}
    command = ("hook", "run", "--ignore-missing", hook, "--", *args)
    try:
        with lending.hook_files(clone, checkout):
            git.run_as_user(checkout, *command, env=(env or {}) | as_in_commit, limit=clone.settings.timeout)
    except git.GitFailed as failure:
        raise Declined(f"the {hook} hook refused the commit that would land", failure.words) from failure


def _scratch(
    clone: Clone, checkout: str, branch: str, head: str, tree: str, refs: Mapping[str, str]
) -> AbstractContextManager[str]:
    from todo_lint.store import scratch  # it loads proof/

    worktrees.install_hooks(clone, checkout)
    return scratch.checkout_of(clone, checkout, branch, head, tree, refs)


def _content(checkout: str, path: str) -> str:
    """Read a file with its line ends. "" if it is gone, or no text."""
    with suppress(OSError, UnicodeError):
        return Path(on_disk(checkout, path)).read_bytes().decode()
    return ""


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
