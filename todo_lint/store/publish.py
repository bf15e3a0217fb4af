"""Making a transaction real: write down the intent, then push, move refs and update checkouts.

Every step is safe to repeat. After a kill, the next transaction finds the intent and finishes it.
"""

from __future__ import annotations

import json
import os
from contextlib import nullcontext

from todo_lint.repo.change import JOURNAL
from todo_lint.store import moves, receipts, refs, worktrees
from todo_lint.store.errors import Abandoned, Busy, Conflict, LostRace, Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.store.clone import Clone
    from todo_lint.store.records import Intent


INTENT = "intent.json"


def publish_unlocked(clone: Clone, intent: Intent) -> None:
    """For the journal alone, which one compare-and-swap publishes."""
    receipt, (_, commit) = intent["receipt"], intent["refs"][JOURNAL]
    with receipts.pending(clone, receipt, commit) if receipt else nullcontext():
        refs.update(clone, intent["refs"])


def publish(clone: Clone, intent: Intent) -> None:
    for move in intent["moves"]:
        moves.rehearse(clone, move)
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
    except Abandoned:
        clone.forget(INTENT)
        raise
    except LostRace:
        # Once pushed it has happened; the next transaction brings the local refs along.
        if not intent["pushes"]:
            clone.forget(INTENT)
            raise
    # A caller that has gone on to something else no longer waits for an old answer.
    if intent["writes"] or intent["refs"].keys() - {JOURNAL}:
        receipts.void(clone)
    # Ending the reader first leaves next to no time in which a kill would lose the answer.
    clone.git.close()
    clone.forget(INTENT)


def apply(clone: Clone, intent: Intent) -> None:
    # The refs stay locked while the files move, so that no commit can slip in between.
    with refs.moving(clone, {ref: pair for ref, pair in intent["refs"].items() if pair[1]}):
        for move in intent["moves"]:
            moves.move_files(clone, move)
    for move in intent["moves"]:
        moves.move_head(move)
    for path in intent["old_worktrees"]:
        worktrees.remove(clone, path)
    refs.update(clone, {ref: pair for ref, pair in intent["refs"].items() if not pair[1]})
    for write in intent["writes"]:
        try:
            moves.write_files(clone, write)
        except Conflict as clash:
            raise Abandoned(clash.message, "repeat the command") from clash
    for path, branch in intent["new_worktrees"].items():
        worktrees.add(clone, path, branch)
