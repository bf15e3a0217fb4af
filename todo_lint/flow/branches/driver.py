"""`merge-file`: the merge driver that plain `git merge` and `git rebase` call."""

from __future__ import annotations

import os

from todo_lint.merge.files import merge_backlog_file
from todo_lint.repo.git import portable
from todo_lint.repo.snapshot import Folder
from todo_lint.repo.writing import write_atomically
from todo_lint.store.errors import Conflict, Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.flow.replies import Reply
    from todo_lint.flow.session import Session


def merge_file(session: Session, base: str, ours: str, theirs: str, path: str) -> Reply:
    """Write the result to `ours`. What cannot be merged ends in ordinary conflict markers."""
    names = [os.path.abspath(name) for name in (base, ours, theirs)]
    files = Folder(session.clone.here, session.settings)
    if missing := [name for name in names if not files.exists(name)]:
        raise Refusal(f"{missing[0]} does not exist", "git calls this as `todo-flow merge-file %O %A %B %P`")
    old, mine, other = (files.text(name) for name in names)
    if old is not None and mine is not None and other is not None:
        merged = merge_backlog_file(portable(path), session.settings, old, mine, other)
        if merged is not None:
            write_atomically(ours, merged)
            return {}
    _leave_markers(session, names)
    raise Conflict(f"{path} has a conflict", "resolve its conflict markers, then `git add` it")


def _leave_markers(session: Session, names: list[str]) -> None:
    """Git's line merge can succeed where the meaning conflicts, as with two tasks of one ID."""
    base, ours, theirs = map(portable, names)
    labels = ("-L", "ours", "-L", "base", "-L", "theirs")
    if session.clone.git.ask("merge-file", "--stdout", ours, base, theirs) is not None:
        base = os.devnull
    session.clone.git.ask("merge-file", *labels, ours, base, theirs)
