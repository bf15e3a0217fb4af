"""Making a transaction real: write down the intent, then push, move refs and update checkouts.

Every step is safe to repeat. After a kill, the next transaction finds the intent and finishes it.
"""

from __future__ import annotations

import json
import os

from todo_lint.check.fix import write_atomically
from todo_lint.repo.change import JOURNAL
from todo_lint.store import moves, receipts, refs, worktrees
from todo_lint.store.errors import Busy, LostRace, NoWorktree, Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.store.clone import Clone
    from todo_lint.store.records import Intent


INTENT = "intent.json"


def publish(clone: Clone, intent: Intent, *, is_locked: bool) -> None:
    if not is_locked:
        refs.update(clone, intent["refs"])
        return
    for move in intent["moves"]:
        moves.rehearse(move)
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
        worktrees.remove_worktree(clone, path)
    refs.update(clone, {ref: pair for ref, pair in intent["refs"].items() if not pair[1]})
    for path, text in intent["writes"].items():
        os.makedirs(os.path.dirname(path), exist_ok=True)
        write_atomically(path, text)
    for path, branch in intent["new_worktrees"].items():
        worktrees.add_worktree(clone, path, branch)
