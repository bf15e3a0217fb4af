"""Running a step as a transaction: under the lock, on fresh state, and again after a lost race."""

from __future__ import annotations

import os
import time
from contextlib import contextmanager

from todo_lint.store import publish, receipts
from todo_lint.store.errors import Busy, LostRace
from todo_lint.store.transaction import Transaction

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import TypeVar

    from todo_lint.store.clone import Clone

    T = TypeVar("T")

LOCK_SECONDS = 60
RACE_SECONDS = 120


def transact(
    clone: Clone, step: Callable[[Transaction], T], *, request: str = "", journal_only: bool = False
) -> T:
    """Run the step and publish what it staged. After a lost race it runs again, on the new state.

    A step that must not happen twice names its `request` and returns plain data: if it is killed
    while publishing, repeating the request gives that answer. The journal alone needs no lock.
    """
    is_locked = not journal_only or bool(clone.remote) or os.path.exists(clone.local(publish.INTENT))
    deadline = time.monotonic() + RACE_SECONDS
    pause = 0.02
    while True:
        try:
            with lock(clone, is_locked):
                answers: list[T] = receipts.take(clone, request) if request else []
                return answers[0] if answers else _attempt(clone, step, request, is_locked)
        except LostRace:
            if time.monotonic() > deadline:
                raise Busy("other writers kept getting there first", "repeat the command") from None
            time.sleep(pause * os.urandom(1)[0] / 128)
            pause = min(pause * 2, 1.5)


def _attempt(clone: Clone, step: Callable[[Transaction], T], request: str, is_locked: bool) -> T:
    if clone.remote:
        from todo_lint.store.remote import fetch

        fetch(clone, clone.remote)
    txn = Transaction(clone)
    answer = step(txn)
    if intent := txn.intent((clone.caller, request, answer) if request else None):
        (publish.publish if is_locked else publish.publish_unlocked)(clone, intent)
    return answer


@contextmanager
def lock(clone: Clone, is_needed: bool = True) -> Iterator[None]:
    """Keep the clone's other commands from writing, after finishing what a killed one left."""
    if not is_needed:
        yield
        return
    from filelock import FileLock, Timeout

    os.makedirs(clone.local(), exist_ok=True)
    try:
        with FileLock(clone.local("lock")).acquire(LOCK_SECONDS, poll_interval=0.01):
            if stored := clone.recall(publish.INTENT):
                from todo_lint.store.recovery import recover

                recover(clone, stored)
            yield
    except Timeout:
        raise Busy(f"another todo-flow holds {clone.local('lock')}", "repeat the command") from None
