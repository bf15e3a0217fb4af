"""`attach` and `attachments`: files kept in the journal beside a task."""

from __future__ import annotations

import os

from todo_lint.formats.text import Pattern
from todo_lint.store.errors import NotFound, Refusal
from todo_lint.team.talk import require_task

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from todo_lint.flow.replies import Reply
    from todo_lint.flow.session import Session
    from todo_lint.store.transaction import Transaction

LARGEST = 25 << 20
_UNSAFE = Pattern(r"^[.\s-]|[^\w. +@()-]|[. ]$")


def attach(session: Session, task_id: str, paths: Sequence[str]) -> Reply:
    """Store all of the files, or none. A name that is taken by other content gets a number."""
    session.require_git("an attachment")
    files = [(_safe_name(path), _read(path)) for path in paths]

    def step(txn: Transaction) -> str:
        known = require_task(txn, task_id)
        names = [txn.journal.attach(known, name, data) for name, data in files]
        txn.journal.tell(known, f"attached {', '.join(names)}", session.handle)
        return known

    return attachments(session, session.transact(step, journal_only=True))


def attachments(session: Session, task_id: str) -> Reply:
    """Paths to open. The files are copied out of the journal into the clone's git folder."""
    session.require_git("an attachment")
    view = session.view()
    known, paths = require_task(view, task_id), []
    for name, blob in sorted(view.journal.attachments(known).items()):
        paths.append(session.clone.local("attachments", known, _safe_name(name)))
        os.makedirs(os.path.dirname(paths[-1]), exist_ok=True)
        with open(paths[-1], "wb") as file:
            file.write(session.clone.git.read(blob) or b"")
    return {
        "paths": paths,
        "message": "\n".join(paths) or f"{known} has no attachment.",
        "command": f"todo-flow show {known}",
    }


def _read(path: str) -> bytes:
    if not os.path.isfile(path):
        raise NotFound(f"{path} is not a file", "check the path; nothing was attached")
    if os.path.getsize(path) > LARGEST:
        raise Refusal(
            f"{path} is over 25 MB", "attach a part of it, or comment with a link; nothing was attached"
        )
    with open(path, "rb") as file:
        return file.read()


def _safe_name(path: str) -> str:
    """A name that git and every file system take."""
    return _UNSAFE.sub("_", os.path.basename(path)[-80:])
