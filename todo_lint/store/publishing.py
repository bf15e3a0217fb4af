"""Making a transaction real: write down its intent, then push, move the refs and update the checkouts.

Every step is safe to repeat. After a kill, the next transaction finds the intent and finishes it, and
leaves a receipt with the reply that the killed command never gave.
"""

import os
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from todo_lint.repo.change import JOURNAL
from todo_lint.repo.git import GitReader, git_folder, on_disk
from todo_lint.repo.writing import sweep_drafts
from todo_lint.store import moves, objects, server, worktrees
from todo_lint.store.clone import Clone
from todo_lint.store.errors import Abandoned, Busy, Conflict, LostRace, Refusal
from todo_lint.store.notes import Intent, KeptReceipt, Move, Receipt, Updates

LOCK_SECONDS = 60
_RECEIPT_SECONDS = 3600


@contextmanager
def lock(clone: Clone) -> Iterator[None]:
    """Keep the clone's other commands from writing, after finishing what a killed one left."""
    from filelock import FileLock, Timeout  # it takes longer to load than `status` takes to run

    path = clone.notes.path("lock")
    os.makedirs(clone.notes.folder, exist_ok=True)
    try:
        with FileLock(path).acquire(LOCK_SECONDS, poll_interval=0.01):
            if intent := clone.notes.intent.get():
                _recover(clone, intent)
            yield
    except Timeout:
        raise Busy(f"another todo-flow holds {path}", "repeat the command") from None


def publish(clone: Clone, intent: Intent, caller: str) -> None:
    """Publish under the lock. Raises LostRace, with nothing changed, if another writer came first."""
    for move in intent["moves"]:
        moves.rehearse(clone, move)
    for path in intent["new_worktrees"]:
        os.makedirs(os.path.dirname(path), exist_ok=True)
    clone.notes.intent.put(intent)
    try:
        if intent["pushes"] and intent["remote"]:
            server.push(clone, intent["remote"], intent["pushes"])
    except Busy:
        raise  # the server never answered, so the push may have arrived, and the intent stays
    except (LostRace, Refusal):
        clone.notes.intent.drop()
        raise
    try:
        _apply(clone, intent)
    except Abandoned:
        clone.notes.intent.drop()
        raise
    except LostRace:
        # Once pushed it has happened; the next transaction brings the local refs along.
        if not intent["pushes"]:
            clone.notes.intent.drop()
            raise
    # A caller that has gone on to something else no longer waits for an old reply.
    if intent["writes"] or intent["refs"].keys() - {JOURNAL}:
        clone.notes.receipts.drop(_key(caller))
    # Ending the reader first leaves next to no time in which a kill would lose the reply.
    clone.git.close()
    clone.notes.intent.drop()


def publish_journal(clone: Clone, intent: Intent) -> None:
    """Publish a change to the journal alone. That is one compare-and-swap, and needs no lock or intent."""
    receipt, (_, commit) = intent["receipt"], intent["refs"][JOURNAL]
    if receipt:
        clone.notes.receipts.put(KeptReceipt(time.time(), receipt, commit), _key(*receipt[:2]))
    objects.update_refs(clone, intent["refs"])
    if receipt:
        clone.git.close()
        clone.notes.receipts.drop(_key(*receipt[:2]))


def take_receipt(clone: Clone, caller: str, request: str) -> Any:
    """Return the reply that an interrupted run of this request never got to give, or None."""
    for key in (_key(caller), _key(caller, request)):
        kept = clone.notes.receipts.get(key)
        if kept and kept.receipt.request == request:
            has_happened = not kept.commit or clone.is_ancestor(kept.commit, JOURNAL)
            clone.notes.receipts.drop(key)
            is_recent = time.time() - kept.written < _RECEIPT_SECONDS
            return kept.receipt.reply if has_happened and is_recent else None
    return None


def _key(*names: str) -> str:
    return str(zlib.crc32(ascii(names).encode()))


def _apply(clone: Clone, intent: Intent) -> None:
    kept: Updates = {ref: (old, new) for ref, (old, new) in intent["refs"].items() if new}
    # The refs stay locked while the files move, so that no commit can slip in between.
    with objects.moving_refs(clone, kept):
        for move in intent["moves"]:
            moves.move_files(clone, move)
    for move in intent["moves"]:
        moves.move_head(move)
    for path in intent["old_worktrees"]:
        worktrees.remove(clone, path)
    objects.update_refs(clone, {ref: pair for ref, pair in intent["refs"].items() if ref not in kept})
    for write in intent["writes"]:
        try:
            moves.write_files(clone, write)
        except Conflict as clash:
            raise Abandoned(clash.message, "repeat the command") from clash
    for path, branch in intent["new_worktrees"].items():
        worktrees.add(clone, path, branch)


def _recover(clone: Clone, intent: Intent) -> None:
    """Finish an intent. If its refs were since moved by hand it is dropped, and its files go back."""
    for write in (*intent["writes"], *intent["moves"]):
        for name in write["files"]:
            sweep_drafts(on_disk(write["path"], name))
    has_happened = True
    if intent["pushes"] and intent["remote"]:
        has_happened = server.was_accepted(clone, intent["remote"], intent["pushes"])
    try:
        if has_happened:
            _apply(clone, _remainder(clone, intent))
    except Abandoned:
        has_happened = False
    except LostRace:
        has_happened = bool(intent["pushes"])
        for move in intent["moves"]:
            if _head(clone, move) == (move["old"], move["branches"][0]):
                moves.adopt_written(move)
                moves.move_files(clone, moves.reversed_move(move))
    receipt: Receipt | None = intent["receipt"]
    if has_happened and receipt:
        clone.notes.receipts.put(KeptReceipt(time.time(), receipt, None), _key(receipt.caller))
    clone.notes.intent.drop()


def _remainder(clone: Clone, intent: Intent) -> Intent:
    """Return the intent less what is already done."""
    _await_orphans(intent)
    with GitReader(clone.home) as reader:
        refs = {ref: (old, new) for ref, (old, new) in intent["refs"].items() if reader.object_id(ref) != new}
        if any(reader.object_id(ref) != old for ref, (old, _) in refs.items()):
            raise LostRace
    moved = {new for ref, (_, new) in intent["refs"].items() if ref not in refs}
    rest = intent.copy()
    rest["refs"], rest["moves"] = refs, []
    for move in intent["moves"]:
        head, branch = _head(clone, move)
        # A checkout that has since been put to other use is left to it.
        if head in (move["old"], move["new"], *moved) and branch in move["branches"]:
            moves.adopt_written(move)
            rest["moves"].append(move)
    rest["old_worktrees"] = [path for path in intent["old_worktrees"] if os.path.isdir(path)]
    rest["new_worktrees"] = {
        path: branch for path, branch in intent["new_worktrees"].items() if not os.path.isdir(path)
    }
    return rest


def _head(clone: Clone, move: Move) -> tuple[str, str]:
    return clone.head_of(move["path"]) if os.path.isdir(move["path"]) else ("", "")


def _await_orphans(intent: Intent) -> None:
    """Wait for a shielded git that is still filling a worktree for the killed command."""
    deadline = time.monotonic() + 30
    for path in intent["new_worktrees"]:
        while os.path.exists(os.path.join(git_folder(path), "locked")) and time.monotonic() < deadline:
            time.sleep(0.05)
