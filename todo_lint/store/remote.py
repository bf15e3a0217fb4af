"""The team's git server, which decides every race between clones."""

from __future__ import annotations

import os
import sys
import time

from todo_lint.formats.text import Pattern
from todo_lint.repo.branches import HEADS
from todo_lint.repo.change import JOURNAL
from todo_lint.store import git
from todo_lint.store.errors import Busy, LostRace, Refusal
from todo_lint.store.view import tracking_ref

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.store.clone import Clone
    from todo_lint.store.records import Updates

_FETCH_SECONDS = 300
_FETCH_TRIES = 6
_BY_LOAD = Pattern(r"reset by peer|hung up|early EOF|not our ref|cannot lock ref")
_BY_RULE = Pattern(r"hook declined|\(deny|prohibited|protected branch|currently checked out|rule violation")
_BY_RACE = Pattern(r"stale info|fetch first|cannot lock ref|failed to (?:update|lock)|transaction failed")


def fetch(clone: Clone, remote: str) -> None:
    # A pattern, unlike a name, may match nothing: a new server has no journal yet.
    refs = (HEADS + clone.base, HEADS + "todo/", JOURNAL)
    specs = [f"+{ref}*:{tracking_ref(remote, ref)}*" for ref in refs]
    options = ("--quiet", "--prune", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")
    for tries_left in reversed(range(_FETCH_TRIES)):
        try:
            git.run(clone.home, "fetch", *options, "--", remote, *specs, env=_quiet(), timeout=_FETCH_SECONDS)
            return
        except git.GitFailed as failure:
            if remote not in clone.ask("remote").split("\n"):
                raise Refusal(f"there is no remote named {remote}", "see `git remote -v`") from failure
            if not tries_left or not _BY_LOAD.search(failure.errors):
                raise Busy(
                    f"cannot reach the remote {remote}: {failure.errors}",
                    f"repeat the command once `git fetch {remote}` works",
                ) from failure
        time.sleep(os.urandom(1)[0] / 256)


def push(clone: Clone, remote: str, updates: Updates) -> None:
    """Move all the refs from their old values, or none of them."""
    options = ["--atomic", "--porcelain", "--no-follow-tags", "--recurse-submodules=no"]
    options += [f"--force-with-lease={ref}:{old or ''}" for ref, (old, _) in updates.items()]
    options += [] if _carries_work(clone, remote, updates) else ["--no-verify"]
    specs = [f"{new or ''}:{ref}" for ref, (_, new) in updates.items()]
    try:
        git.run(clone.home, "push", *options, "--", remote, *specs, env=_quiet())
    except git.GitFailed as failure:
        rejected = [row for row in failure.output.split("\n") if row.startswith("!")]
        words = "\n".join([failure.errors, *(rejected or [failure.output])]).strip()
        if _BY_RULE.search(words):
            raise Refusal(
                f"{remote} refused the push: {words}",
                "if the base only takes pull requests, run `todo-flow init --pull-requests`",
            ) from failure
        if _BY_RACE.search(words):
            raise LostRace from failure
        if not was_accepted(clone, remote, updates):
            if _BY_LOAD.search(words):
                raise LostRace from failure
            raise Refusal(f"the push to {remote} failed: {words}", "mend that, then repeat") from failure


def was_accepted(clone: Clone, remote: str, updates: Updates) -> bool:
    """Whether a push with no answer arrived. Pushes are atomic and their commits unique, so one ref tells."""
    fetch(clone, remote)
    pattern = "--format=%(objectname)"
    tips = {ref: clone.ask("for-each-ref", pattern, tracking_ref(remote, ref)) for ref in updates}
    if sent := {ref: new for ref, (_, new) in updates.items() if new}:
        return any((tip := tips[ref]) and clone.is_ancestor(new, tip) for ref, new in sent.items())
    return not any(tips.values())


def push_ahead(checkout: str, remote: str) -> None:
    """An ordinary push of the checkout's branch."""
    git.run(
        checkout, "push", "--no-follow-tags", "--recurse-submodules=no", "--", remote, "HEAD", env=_quiet()
    )


def _carries_work(clone: Clone, remote: str, updates: Updates) -> bool:
    """The user's pre-push hook sees every commit of work. Backlog steps were linted in process."""
    tips = [new for ref, (_, new) in updates.items() if new and ref != JOURNAL]
    ours = ("--no-merges", "--invert-grep", "--extended-regexp", r"--grep=^chore\((backlog|release)\): ")
    return bool(tips and clone.ask("rev-list", "-1", *ours, *tips, "--not", f"--remotes={remote}", "--"))


def _quiet() -> dict[str, str]:
    return {} if sys.stdin and sys.stdin.isatty() else {"GIT_TERMINAL_PROMPT": "0"}
