"""Making a transaction real: write down the intent, then push, move refs and update checkouts.

Every step is safe to repeat. After a kill, the next transaction finds the intent and finishes it.
"""

from __future__ import annotations

import json
import os
import time
import zlib
from contextlib import contextmanager

from todo_lint.check.fix import write_atomically
from todo_lint.repo.change import JOURNAL
from todo_lint.store import checkouts, git
from todo_lint.store.errors import Busy, LostRace, NoWorktree, Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from typing import Any

    from todo_lint.store.clone import Clone
    from todo_lint.store.records import Intent

    Updates = Mapping[str, tuple[str | None, str | None]]

INTENT = "intent.json"
_RECEIPT_SECONDS = 3600


def publish(clone: Clone, intent: Intent, *, is_locked: bool) -> None:
    if not is_locked:
        _update_refs(clone, intent["refs"])
        return
    for move in intent["moves"]:
        checkouts.rehearse(move)
    for path in intent["new_worktrees"]:
        os.makedirs(os.path.dirname(path), exist_ok=True)
    clone.remember(json.dumps(intent), INTENT)
    try:
        if intent["pushes"] and intent["remote"]:
            from todo_lint.store import remote

            remote.push(clone, intent["remote"], intent["pushes"])
    except (LostRace, Refusal) as refusal:
        # Busy means that the server never answered. The push may have arrived, so the intent stays.
        if not isinstance(refusal, Busy):
            clone.forget(INTENT)
        raise
    try:
        apply(clone, intent)
    except NoWorktree:
        clone.forget(INTENT)
        raise
    except LostRace:
        # Once pushed it has happened; the next transaction brings the local refs along.
        if not intent["pushes"]:
            clone.forget(INTENT)
            raise
    # A caller that has gone on to something else no longer waits for an old answer.
    if intent["writes"] or intent["refs"].keys() - {JOURNAL}:
        clone.forget(*_receipt(clone.caller))
    # Ending the reader first leaves next to no time in which a kill would lose the answer.
    clone.git.close()
    clone.forget(INTENT)


def take_receipt(clone: Clone, request: str) -> list[Any]:
    """The answer, in a list, that an interrupted run of this request never got to give."""
    stored = clone.recall(*_receipt(clone.caller))
    written, asked, answer = json.loads(stored) if stored else (0, None, None)
    if asked != request:
        return []
    clone.forget(*_receipt(clone.caller))
    return [answer] if time.time() - written < _RECEIPT_SECONDS else []


def leave_receipt(clone: Clone, caller: str, request: str, answer: object) -> None:
    clone.remember(json.dumps([time.time(), request, answer]), *_receipt(caller))


def _receipt(caller: str) -> tuple[str, str]:
    return "receipts", str(zlib.crc32(os.fsencode(caller)))


def apply(clone: Clone, intent: Intent) -> None:
    # The refs stay locked while the files move, so that no commit can slip in between.
    with _moving(clone, {ref: pair for ref, pair in intent["refs"].items() if pair[1]}):
        for move in intent["moves"]:
            checkouts.move_files(clone, move)
    for move in intent["moves"]:
        checkouts.move_head(move)
    for path in intent["old_worktrees"]:
        checkouts.remove_worktree(clone, path)
    _update_refs(clone, {ref: pair for ref, pair in intent["refs"].items() if not pair[1]})
    for path, text in intent["writes"].items():
        os.makedirs(os.path.dirname(path), exist_ok=True)
        write_atomically(path, text)
    for path, branch in intent["new_worktrees"].items():
        checkouts.add_worktree(clone, path, branch)


def _update_refs(clone: Clone, updates: Updates) -> None:
    with _moving(clone, updates):
        pass


@contextmanager
def _moving(clone: Clone, updates: Updates) -> Iterator[None]:
    """Lock the refs at their old values, and move them all if the block ends well."""
    if not updates:
        yield
        return
    rows = [
        f"delete {ref} {old}" if not new else f"update {ref} {new} {old}" if old else f"create {ref} {new}"
        for ref, (old, new) in updates.items()
    ]
    command = ("-c", "core.filesRefLockTimeout=2000", "update-ref", "-m", "todo-flow", "--stdin")
    # If we die, git sees the end of its input and lets go of the refs.
    with git.start(clone.home, *command, shielded=True) as process:
        git.exchange(process, "start\n")
        prepared = git.exchange(process, "\n".join([*rows, "prepare", ""]))
        if prepared:
            yield
        errors = git.decode(process.communicate(b"commit\n" if prepared else b"")[1])
    if process.returncode:
        git.refuse_held_lock(errors)
        if any(words in errors for words in ("but expected", "already exists", "unable to resolve")):
            raise LostRace
        raise git.GitFailed(command[2:], process.returncode, "", errors)
