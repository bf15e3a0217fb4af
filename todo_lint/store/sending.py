"""Which commits may go to the server, and how.

Work goes only from its own checkout, through the user's pre-push hook. A transaction pushes the backlog
steps that it made, and nothing else that the server lacks.
"""

from __future__ import annotations

from todo_lint.repo.git import HEADS
from todo_lint.store import git, hooks
from todo_lint.store.errors import Busy, Conflict, Declined

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from todo_lint.store.clone import Clone
    from todo_lint.store.view import View


def unsent_work(view: View, branch: str) -> set[str]:
    """The local branch's commits that the server lacks, and that change more than the three files."""
    clone, ref = view.clone, HEADS + branch
    ours, theirs = view.local.get(ref), view.on_remote(ref)
    fork = ours and theirs and clone.fork(ours, theirs)
    if not clone.remote or not ours or ours == fork:
        return set()
    # A commit that was pushed to some other branch was not thereby meant for the base.
    known = fork if branch == view.base and fork else f"--remotes={clone.remote}"
    # Of a merge, --remerge-diff shows only what was changed by hand.
    options = ("-z", "--format=/%H", "--name-only", "--no-renames", "--root", "--remerge-diff")
    log = clone.ask("log", *options, "--ignore-submodules=none", ours, "--not", known, "--")
    work, commit = set(), ""
    for word in filter(None, (one.lstrip("\n") for one in log.split("\0"))):
        if word.startswith("/"):
            commit = word[1:]
        elif word not in view.settings.files:
            work.add(commit)
    return work


def contains(clone: Clone, tip: str, commits: Iterable[str]) -> bool:
    return any(clone.is_ancestor(commit, tip) for commit in commits)


def require_base_sent(view: View, tips: Iterable[str]) -> None:
    """Refuse to push what is built on the user's own unpushed commits."""
    clone, base = view.clone, view.base
    private = unsent_work(view, base) if base != clone.own_branch else set()
    if private and any(contains(clone, tip, private) for tip in tips):
        raise Conflict(
            f"{base} has commits that {clone.remote} lacks, and todo-flow does not push them for you",
            f"push them with `git push {clone.remote} {base}`, or move them to a branch of their own and"
            f" put {base} back to {clone.remote}/{base}; then repeat the command",
        )


def push_work(view: View, checkout: str, branch: str) -> None:
    """Push the checkout's branch if it has unsent work. Raises Declined if a hook or the server refuses."""
    clone = view.clone
    if not clone.remote or not unsent_work(view, branch):
        return
    require_base_sent(view, [view.local[HEADS + branch]])
    hooks.install(clone, checkout)
    options = ("--porcelain", "--no-follow-tags", "--recurse-submodules=no")
    spec = f"{HEADS}{branch}:{HEADS}{branch}"
    try:
        git.run_as_user(checkout, "push", *options, "--", clone.remote, spec, limit=clone.settings.timeout)
    except git.GitFailed as failure:
        # The words are in the user's language. Only the status and the porcelain rows can be read.
        if "\t[rejected]" in failure.output:
            raise Conflict(
                f"{branch} and {clone.remote}/{branch} have diverged",
                f"run `git pull --rebase {clone.remote} {branch}` in {checkout}, then repeat the command",
            ) from failure
        if failure.code != 1 or "\t[remote failure]" in failure.output:
            raise Busy(
                f"cannot push {branch} to {clone.remote}: {failure.errors}", "repeat the command"
            ) from failure
        raise Declined(f"a hook or {clone.remote} refused the push", failure.words) from failure
