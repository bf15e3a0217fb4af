"""Inside `git push`: each pushed branch's tip, against what the remote has. Never the working files."""

from __future__ import annotations

import os

from todo_lint.formats.ids import task_of_branch
from todo_lint.repo.base import base_of
from todo_lint.repo.branches import HEADS, branch_of, merge_base, newest, unique
from todo_lint.repo.change import Change
from todo_lint.repo.checkout import settings_at
from todo_lint.repo.ci import real_commit
from todo_lint.repo.errors import UsageError
from todo_lint.repo.gaps import is_shallow, no_commit, no_merge_base
from todo_lint.repo.git import on_disk
from todo_lint.repo.snapshot import Revision

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.repo.branches import Branches
    from todo_lint.repo.git import GitReader

_PRE_COMMIT_SIGNS = ("PRE_COMMIT", "PRE_COMMIT_TO_REF", "PRE_COMMIT_LOCAL_BRANCH")


class Push:
    """One branch on its way. `source` is its name here, `target` its name there, and `old` its tip there."""

    # `old` may be no more than the last commit that the remote has on some other branch.
    may_be_new = False

    def __init__(self, remote: str, source: str | None, tip: str, target: str, old: str | None) -> None:
        self.remote, self.source, self.tip, self.target, self.old = remote, source, tip, target, old


def find_pushes(git: GitReader, branches: Branches, remote: str | None, lines: str | None) -> list[Push]:
    """`lines` is what git gave its pre-push hook, or None where that did not reach us."""
    remote = remote or os.environ.get("PRE_COMMIT_REMOTE_NAME") or branches.followed(branches.current)
    remote = remote or "origin"
    if lines is None:
        found = [_from_pre_commit(git, branches, remote)]
    else:
        found = [_from_git(git, branches, remote, line) for line in lines.split("\n") if line.strip()]
    return [push for push in found if push]


def gits_lines(git: GitReader, text: str | None, url: str | None) -> str | None:
    """Our input, if it is git's. An empty one means "up to date" only if it comes from git itself.

    Git gives its hook the remote's address. So may lefthook, which keeps the input unless a job asks for it.
    """
    if text is None or text.strip():
        return text
    if not url or not os.environ.keys().isdisjoint(_PRE_COMMIT_SIGNS):
        return None
    hook = git.ask("rev-parse", "--git-path", "hooks/pre-push") or ""
    try:
        with open(on_disk(git.top, hook), "rb") as file:
            return None if b"call_lefthook" in file.read() else text
    except OSError:
        return text


def pushed_change(git: GitReader, branches: Branches, push: Push) -> Change:
    after = Revision(git, push.tip, settings_at(git, push.tip))
    branch = push.source if task_of_branch(push.source) and not task_of_branch(push.target) else push.target
    base = base_of(git, after, branches, branch, push.tip)
    change = Change(
        after, git=git, tips=[push.tip], branch=branch, base=base, targets_base=push.target == base
    )
    old = git.commit_id(push.old) if push.old else None
    if change.targets_base:
        change.base_tip, befores = old, unique([old])
        if push.old and not old:
            change.gap = no_commit(git, push.old, f"the remote's {base}")
    else:
        tips = (branches.remote_tips(base, push.remote) or branches.tips(base)) if base else []
        continued = old if old and not push.may_be_new and merge_base(git, push.tip, [old]) == old else None
        befores = unique([continued, merge_base(git, push.tip, tips)])
        change.base_tip = newest(git, tips)
        # A branch that shares nothing with the base, such as gh-pages, has no history to miss.
        if not befores and ((base and not tips) or is_shallow(git)):
            change.gap = no_merge_base(git, base, is_here=bool(tips))
    change.befores = [Revision(git, commit, after.settings) for commit in befores]
    return change


def _from_git(git: GitReader, branches: Branches, remote: str, line: str) -> Push | None:
    words = line.strip().rsplit(" ", 3)  # the local name is as typed, and may hold spaces
    if len(words) != 4:
        hint = "run it from a pre-push hook, or with a terminal as its input"
        raise UsageError(f"push expects git's four words on each input line, not {line!r:.80}", hint)
    local_ref, tip, remote_ref, old = words
    target = branch_of(remote_ref)
    if not target or not real_commit(tip):
        return None
    return Push(remote, _source(branches, local_ref), _commit(git, tip), target, real_commit(old))


def _from_pre_commit(git: GitReader, branches: Branches, remote: str) -> Push | None:
    """With none of its variables set, this is the push that the current branch would make."""
    local_ref = os.environ.get("PRE_COMMIT_LOCAL_BRANCH") or "HEAD"
    source, remote_ref = _source(branches, local_ref), os.environ.get("PRE_COMMIT_REMOTE_BRANCH")
    if remote_ref and remote_ref.startswith("refs/") and not branch_of(remote_ref):
        return None
    target = (remote_ref or source or "HEAD").removeprefix(HEADS)
    tip = _commit(git, os.environ.get("PRE_COMMIT_TO_REF") or local_ref)
    # FROM_REF is the remote's tip, except for a new branch or a forced push, where it is the last commit
    # that the remote has on any branch. The tracking branch tells these apart.
    told = real_commit(os.environ.get("PRE_COMMIT_FROM_REF"))
    push = Push(remote, source, tip, target, told)
    tracked = branches.remote.get(remote, {}).get(target)
    if tracked and (not told or git.commit_id(told)):
        push.old = newest(git, unique([told and git.commit_id(told), tracked]))
    push.may_be_new = bool(remote_ref) and not tracked and remote in branches.remote
    return push


def _source(branches: Branches, local_ref: str) -> str | None:
    return branches.current if local_ref == "HEAD" else branch_of(local_ref)


def _commit(git: GitReader, name: str) -> str:
    commit = git.commit_id(name)
    if not commit:
        raise UsageError(f"the pushed {name} is not a commit here", "run it from a pre-push hook")
    return commit
