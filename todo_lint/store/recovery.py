"""Finishing what a killed command began, from the intent that it left."""

from __future__ import annotations

import json
import os
import time

from todo_lint.repo.git import GitReader, git_folder, on_disk
from todo_lint.repo.writing import sweep_drafts
from todo_lint.store import moves, receipts, remote
from todo_lint.store.errors import Abandoned, LostRace
from todo_lint.store.publish import INTENT, apply

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.store.clone import Clone
    from todo_lint.store.records import Intent, Move


def recover(clone: Clone, stored: str) -> None:
    """An intent whose refs have since been moved by hand is dropped, and the files that it moved go back."""
    intent: Intent = json.loads(stored)
    for write in (*intent["writes"], *intent["moves"]):
        for name in write["files"]:
            sweep_drafts(on_disk(write["path"], name))
    happened = True
    if intent["pushes"] and intent["remote"]:
        happened = remote.was_accepted(clone, intent["remote"], intent["pushes"])
    try:
        if happened:
            apply(clone, _remainder(clone, intent))
    except Abandoned:
        happened = False
    except LostRace:
        happened = bool(intent["pushes"])
        for move in (one for one in intent["moves"] if _head(clone, one) == (one["old"], one["branches"][0])):
            moves.adopt_written(move)
            moves.move_files(clone, moves.reversed_move(move))
    if happened and intent["receipt"]:
        receipts.leave(clone, intent["receipt"])
    clone.forget(INTENT)


def _remainder(clone: Clone, intent: Intent) -> Intent:
    """The intent less what is already done."""
    if not clone.has_git:
        return intent
    _await_orphans(clone, intent)
    with GitReader(clone.home) as reader:
        refs = {ref: pair for ref, pair in intent["refs"].items() if reader.object_id(ref) != pair[1]}
        if any(reader.object_id(ref) != old for ref, (old, _) in refs.items()):
            raise LostRace
    moved = {new for ref, (_, new) in intent["refs"].items() if ref not in refs}
    unfinished = []
    for move in intent["moves"]:
        head, branch = _head(clone, move)
        # A checkout that has since been put to other use is left to it.
        if head in (move["old"], move["new"], *moved) and branch in move["branches"]:
            moves.adopt_written(move)
            unfinished.append(move)
    rest = intent.copy()
    rest["refs"], rest["moves"] = refs, unfinished
    rest["old_worktrees"] = [path for path in intent["old_worktrees"] if os.path.isdir(path)]
    rest["new_worktrees"] = {
        path: one for path, one in intent["new_worktrees"].items() if not os.path.isdir(path)
    }
    return rest


def _head(clone: Clone, move: Move) -> tuple[str, str]:
    return clone.head_of(move["path"]) if os.path.isdir(move["path"]) else ("", "")


def _await_orphans(clone: Clone, intent: Intent) -> None:
    """A shielded git may still be filling a worktree for the killed command."""
    deadline = time.monotonic() + 30
    for path in intent["new_worktrees"]:
        while os.path.exists(os.path.join(git_folder(path), "locked")) and time.monotonic() < deadline:
            time.sleep(0.05)
