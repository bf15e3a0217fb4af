"""Repositories inside a checkout, of which a commit holds only the id of one commit."""

from __future__ import annotations

import os

from todo_lint.formats.text import Pattern
from todo_lint.repo.git import on_disk
from todo_lint.store import git

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

_LINK = Pattern(r"\x00160000 \w+ \d\t([^\0]+)")  # in `ls-files --stage`
_EDITED = Pattern(r"\x001 .. S.M. (?:\w+ ){5}([^\0]+)")  # in `status --porcelain=v2`


def stale(found: Mapping[str, str], checkout: str) -> list[str]:
    """Those among these changes that are still at a commit that git has since moved on from."""

    def was_recorded(name: str) -> bool:
        wanted = "--find-object=" + git.run(on_disk(checkout, name), "rev-parse", "HEAD")
        return bool(git.run(checkout, "log", "-1", "--format=%H", wanted, "--", f":(literal){name}"))

    moved = (name for name, status in found.items() if status[1] == "M" and _is_repository(checkout, name))
    return list(filter(was_recorded, moved))


def undeclared(found: Mapping[str, str], checkout: str) -> list[str]:
    """The new ones among these changes that .gitmodules lacks, so that no clone could get their files."""
    new = [name for name, status in found.items() if status[0] in "A?" and _is_repository(checkout, name)]
    if not new or not _has_any(checkout):
        return new
    declared = git.run(checkout, "config", "--file", ".gitmodules", "--list").split("\n")
    return [name for name in new if not any(row.endswith(f".path={name}") for row in declared)]


def edited(checkout: str) -> list[str]:
    """Those with uncommitted edits inside them, unless git is set to ignore that."""
    if not _has_any(checkout):
        return []
    listing = git.run(checkout, "status", "--porcelain=v2", "-z", "--no-renames", "-uno", shielded=True)
    return _EDITED.findall("\0" + listing)


def hold_work(checkout: str) -> bool:
    """Whether any has edits, or commits that none of its remotes has."""
    names = _LINK.findall("\0" + git.run(checkout, "ls-files", "--stage", "-z"))
    questions = (("status", "--porcelain"), ("rev-list", "-1", "--all", "--not", "--remotes", "--tags"))
    paths = (on_disk(checkout, name) for name in names if _is_repository(checkout, name))
    return any(git.run(path, *question) for path in paths for question in questions)


def _has_any(checkout: str) -> bool:
    return os.path.exists(os.path.join(checkout, ".gitmodules"))


def _is_repository(checkout: str, name: str) -> bool:
    path = on_disk(checkout, name)
    return os.path.exists(os.path.join(path, ".git")) and not os.path.islink(path)
