"""The team's git server, which decides every race between clones."""

import os
import time

from todo_lint.formats.text import Pattern
from todo_lint.repo.change import JOURNAL
from todo_lint.repo.git import HEADS
from todo_lint.store import git
from todo_lint.store.branches import PROPOSALS
from todo_lint.store.clone import Clone
from todo_lint.store.errors import Busy, LostRace, Refusal
from todo_lint.store.notes import Updates
from todo_lint.store.suggestions import suggest

SILENCE_SECONDS = 60  # the lock is held meanwhile, and others wait about as long for it
_FETCH_TRIES = 6
_LOCK_PATIENCE = 10.0  # seconds; a push holds the server's locks for a moment, and a killed one for good
_BY_LOAD = Pattern(r"reset by peer|hung up|early EOF|not our ref|cannot lock ref")
_BY_RULE = Pattern(r"hook declined|\(deny|prohibited|protected branch|currently checked out|rule violation")
_BY_RACE = Pattern(r"stale info|fetch first|cannot lock ref|failed to (?:update|lock)|transaction failed")


def tracking_ref(remote: str, ref: str) -> str:
    """Return where a fetch puts the server's copy of a branch or of the journal."""
    if ref.startswith(HEADS):
        return f"refs/remotes/{remote}/{ref.removeprefix(HEADS)}"
    return f"refs/todo/remotes/{remote}/{ref.rpartition('/')[2]}"


def from_anywhere(clone: Clone, remote: str) -> tuple[str, ...]:
    """Return git's options for reaching the remote from any worktree, even if its URL is a relative path."""
    url = clone.ask("remote", "get-url", "--push", "--", remote)
    path = os.path.join(clone.home, url)
    return ("-c", f"url.{path}.insteadOf={url}") if url and path != url and os.path.isdir(path) else ()


def forced_push(remote: str, branch: str) -> str:
    """Return the command by which the user replaces the server's branch, unless it has others' new commits.

    A lease alone does not protect those, since every fetch of ours renews it.
    """
    return f"git push --force-with-lease --force-if-includes {remote} {branch}"


def fetch(clone: Clone, remote: str, *wanted: str) -> None:
    """Fetch these refs, the tasks' branches, the journal and the proposals to a protected base."""
    # A pattern, unlike a name, may match nothing: a new server has no journal yet.
    refs = [HEADS + "todo/", JOURNAL, *([HEADS + PROPOSALS] if clone.settings.protected_base else [])]
    refs += [ref for ref in wanted if not ref.startswith(tuple(refs))]
    specs = [f"+{ref}*:{tracking_ref(remote, ref)}*" for ref in refs]
    options = ("--prune", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")
    for tries_left in reversed(range(_FETCH_TRIES)):
        try:
            _exchange(clone, "fetch", *options, "--", remote, *specs)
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
    """Move all the refs from their old values, or none of them.

    The pre-push hook is not run: it has passed all work and any landing, and the rest was linted in process.
    """
    options = ["--atomic", "--porcelain", "--no-verify", "--no-follow-tags", "--recurse-submodules=no"]
    options += [f"--force-with-lease={ref}:{old or ''}" for ref, (old, _) in updates.items()]
    specs = [f"{new or ''}:{ref}" for ref, (_, new) in updates.items()]
    try:
        _push_once_unlocked(clone, remote, *options, "--", remote, *specs)
    except git.Stalled as failure:
        raise Busy(f"the push to {remote} got {failure.errors}", "repeat the command") from failure
    except git.GitFailed as failure:
        rejected = [row for row in failure.output.split("\n") if row.startswith("!")]
        words = "\n".join([failure.errors, *(rejected or [failure.output])]).strip()
        if "does not support --atomic" in words:
            raise Refusal(
                f"{remote} does not take atomic pushes, which decide the races between clones",
                "use a server that does, or remove the `remote` setting and work in one clone",
            ) from failure
        if _BY_RULE.search(words):
            raise Refusal(
                f"{remote} refused the push: {words}",
                suggest("init", "--pull-requests").within("if the base only takes pull requests, run {}"),
            ) from failure
        if _BY_RACE.search(words):
            raise LostRace from failure
        if not was_accepted(clone, remote, updates):
            if _BY_LOAD.search(words):
                raise LostRace from failure
            raise Refusal(f"the push to {remote} failed: {words}", "mend that, then repeat") from failure


def _push_once_unlocked(clone: Clone, remote: str, *args: str) -> None:
    """Repeat a push while the server has a ref locked. Raises Busy if the lock stays."""
    deadline, pause = time.monotonic() + _LOCK_PATIENCE, 0.05
    while True:
        try:
            return _exchange(clone, "push", *args)
        except git.GitFailed as failure:
            if not (held := git.HELD_LOCK.search(failure.errors)):
                raise
            if time.monotonic() > deadline:
                raise Busy(
                    f"git's lock {held[1]} is held on {remote}",
                    f"if no push is running there, delete {held[1]} on that server; then repeat",
                ) from failure
        time.sleep(pause)
        pause = min(pause * 2, 1.0)


def was_accepted(clone: Clone, remote: str, updates: Updates) -> bool:
    """Say whether a push with no answer arrived. It was atomic and its commits unique, so one ref tells."""
    fetch(clone, remote, *updates)
    pattern = "--format=%(objectname)"
    tips = {ref: clone.ask("for-each-ref", pattern, tracking_ref(remote, ref)) for ref in updates}
    if sent := {ref: new for ref, (_, new) in updates.items() if new}:
        return any((tip := tips[ref]) and clone.is_ancestor(new, tip) for ref, new in sent.items())
    return not any(tips.values())


def _exchange(clone: Clone, verb: str, *args: str) -> None:
    """Fetch or push, in English as its words are read. Its progress shows that a slow transfer is alive."""
    command = (*git.WITH_REFLOGS, verb, "--progress", *args)
    git.run_as_user(clone.home, *command, env=git.IN_ENGLISH, silence=SILENCE_SECONDS)
