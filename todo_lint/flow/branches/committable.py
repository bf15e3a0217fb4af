"""Whether a commit would hold just what the tests see."""

from __future__ import annotations

import os
import shlex

from todo_lint.flow.branches.places import listed, require_submodules_current
from todo_lint.formats.text import Pattern
from todo_lint.repo.git import on_disk
from todo_lint.store import checkouts, git, submodules, untracked
from todo_lint.store.errors import Conflict, Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.flow.session import Session

# It stands near the top of the status page, and tells a page of ours from a file of the user's.
PAGE_SIGNATURE = b'name="generator" content="todo-flow report"'
_MARKER = Pattern(rb"(?m)^(<{7}|>{7}) ")


def require_tracked(session: Session, found: dict[str, str], checkout: str) -> None:
    """An untracked file could pass the tests here and be missing from the commit."""
    if paths := submodules.undeclared(found, checkout):
        raise Refusal(
            f"a commit would hold none of the files of these git repositories: {listed(paths)}",
            "unstage each; then ignore it, move its .git away, or make it a submodule",
        )
    # What an earlier run made is judged after this one, which may write it again.
    made = untracked.made_in(checkout)
    require_no_strays(session, {name: status for name, status in found.items() if name not in made}, checkout)
    if paths := submodules.edited(checkout):
        raise Refusal(
            f"edits inside a submodule would be tested but not committed: {listed(paths)}",
            "commit them there and `git add` the submodule, or pass --ignore-untracked",
        )
    if paths := checkouts.unwatched_edits(checkout):
        raise Refusal(
            f"edits that git was told not to see would be tested but not committed: {listed(paths)}",
            "unmark them with `git update-index --no-assume-unchanged` or `--no-skip-worktree`,"
            " or pass --ignore-untracked",
        )


def require_no_strays(session: Session, found: dict[str, str], checkout: str) -> None:
    strays = (one for one in untracked.strays(found, checkout) if one not in session.settings.files)
    if paths := [one for one in strays if not _is_status_page(checkout, one)]:
        names = ["./" * one.startswith(":") + one for one in paths[:50]]  # or git would read it as a pattern
        place = "" if os.path.realpath(".") == checkout else f"-C {shlex.quote(checkout)} "
        raise Refusal(
            f"untracked files would be tested but not committed: {listed(paths)}",
            f"run `git {place}add -- {shlex.join(names)}`, or ignore them, or pass --ignore-untracked",
        )


def _is_status_page(checkout: str, name: str) -> bool:
    return name.endswith(".html") and PAGE_SIGNATURE in _content(on_disk(checkout, name))[:200]


def require_settled(found: dict[str, str], checkout: str) -> None:
    """`git commit -a` would take a conflict as it stands, and put a submodule back to where it was."""
    if paths := _unmerged(found):
        raise Conflict(
            f"conflicts remain in: {listed(paths)}", "resolve and `git add` them, then repeat the command"
        )
    require_submodules_current(found, checkout)


def require_resolved(found: dict[str, str], checkout: str) -> None:
    """In a merge, a file whose markers are gone need not be staged."""
    unmerged = _unmerged(found)
    staged = git.run(checkout, "ls-files", "--resolve-undo", "-z").split("\0")[:-1]
    conflicted = {*unmerged, *(row.partition("\t")[2] for row in staged)}
    if paths := sorted(path for path in conflicted if _MARKER.search(_content(on_disk(checkout, path)))):
        raise Conflict(f"conflicts remain in: {listed(paths)}", "resolve them, then run `todo-flow done`")
    if paths := [path for path in unmerged if not _had_markers(checkout, path, found[path])]:
        raise Conflict(
            f"conflicts remain in: {listed(paths)}",
            "`git add` the version to keep, or `git rm` the file; then run `todo-flow done`",
        )
    require_submodules_current(found, checkout)


def _had_markers(checkout: str, path: str, status: str) -> bool:
    """Only then does their absence show that somebody chose a side."""
    if status not in ("UU", "AA") or b"\0" in _content(on_disk(checkout, path)):
        return False
    driver = git.run(checkout, "check-attr", "merge", "--", path).rpartition(" ")[2]
    return driver in ("unspecified", "set", "text") or not checkouts.compare(checkout, [path], ":2")[path]


def _unmerged(found: dict[str, str]) -> list[str]:
    return [path for path, status in found.items() if "U" in status or status in ("AA", "DD")]


def _content(path: str) -> bytes:
    if os.path.islink(path) or not os.path.isfile(path):
        return b"\0"
    with open(path, "rb") as file:
        return file.read()
