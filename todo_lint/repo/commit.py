"""Inside `git commit`: the index against the parents of the commit being made.

CI's and pre-commit's range variables play no part here, for a job may make commits of its own.
"""

from __future__ import annotations

import os

from todo_lint.repo.change import Change
from todo_lint.repo.git import GitReader, newest, parents, unique
from todo_lint.repo.settings import Settings
from todo_lint.repo.snapshot import Revision


def staged_change(git: GitReader, settings: Settings) -> Change:
    """Compare the index with the parents.

    These two sides are enough to tell whether the commit touches the files.
    """
    head = git.commit_id("HEAD")
    tips = unique([head, *_merged(git, head)]) if head else []
    befores = [Revision(git, tip, settings) for tip in tips]
    return Change(Revision(git, "", settings), befores, git=git, in_commit=True, tips=tips)


def place(git: GitReader, change: Change) -> Change:
    """Fill in the branch and the base of a staged change, at the cost of a git process."""
    from todo_lint.repo.branches import Branches, base_of

    branches, head = Branches(git), next(iter(change.tips), None)
    change.branch = branches.current
    change.base = base = base_of(git, change.after, branches, change.branch, head)
    change.targets_base = change.on_base
    if change.on_base:
        change.base_tip = head
    elif base:
        change.base_tip = newest(git, branches.tips(base, change.settings.remote))
    return change


def _merged(git: GitReader, head: str) -> list[str | None]:
    """The other parents. A clean merge runs its hook before it writes MERGE_HEAD."""
    if stopped := git.own_file("MERGE_HEAD"):
        return [git.commit_id(line) for line in stopped.split()]
    named = [
        git.commit_id(name.removeprefix("GITHEAD_")) for name in os.environ if name.startswith("GITHEAD_")
    ]
    # A commit made by a post-merge hook inherits the variables of a merge that is over.
    return [commit for commit in named if commit not in parents(git, head)]
