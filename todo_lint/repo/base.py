"""The base branch: where finished work lands."""

from __future__ import annotations

from todo_lint.formats import readme
from todo_lint.repo.snapshot import README

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.repo.git import GitReader
    from todo_lint.repo.snapshot import Snapshot

USUAL_NAMES = ("main", "master", "trunk", "develop")


def base_name(git: GitReader, files: Snapshot) -> str | None:
    """The base branch's bare name, or None where nothing says which it is."""
    named = files.settings.base or readme.base_branch(files.text(README) or "")
    return named or next((name for name in USUAL_NAMES if git.commit_id(f"refs/heads/{name}")), None)
