"""The handles that a run works under. They are noted in the clone, for the next run to resume."""

import errno
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from todo_lint.steps.session import Session

if TYPE_CHECKING:
    from filelock import BaseFileLock

_READ_ONLY = (errno.EACCES, errno.EPERM, errno.EROFS)


class Seat:
    """Its locks end with the process that holds them, however that ends."""

    def __init__(self, session: Session, handle: str) -> None:
        self.handle = handle
        self.is_read_only = False  # whether `is_in_a_turn` found that it may not write to .git
        self._notes = session.clone.notes
        self._owner: BaseFileLock | None = None

    def take(self, lane: str | None) -> bool:
        """Make it this run's, unless it is another's."""
        self._owner = self._try_lock("run")
        if self._owner:
            self._notes.seats.put(lane or "", self.handle)
        return bool(self._owner)

    def release(self) -> None:
        if self._owner:
            self._owner.release()

    def forget(self) -> None:
        self._notes.seats.drop(self.handle)
        for name in ("run", "turn"):
            Path(self._lock(name).lock_file).unlink(missing_ok=True)

    def turn(self) -> "BaseFileLock":
        """Return the lock that a turn holds. The turn of a killed run keeps it until its agent is gone."""
        return self._lock("turn")

    def is_in_a_turn(self) -> bool:
        if self._notes.seats.get(self.handle) is None:
            return False
        try:
            lock = self._try_lock("turn")
        except OSError as error:
            if error.errno not in _READ_ONLY:
                raise
            self.is_read_only = True  # the caller is the agent, in its sandbox
            return True
        if lock:
            lock.release()
        return not lock

    def _try_lock(self, name: str) -> "BaseFileLock | None":
        lock = self._lock(name)
        with suppress(TimeoutError):
            lock.acquire(blocking=False)
        return lock if lock.is_locked else None

    def _lock(self, name: str) -> "BaseFileLock":
        from filelock import FileLock  # every command with a handle loads this file, and few need a lock

        return FileLock(self._notes.path("locks", f"{self.handle}.{name}"))


def left_behind(session: Session, lane: str | None) -> list[Seat]:
    """Take the seats of the runs that were stopped. A run for one lane takes only that lane's."""
    noted = session.clone.notes.seats
    seats = (Seat(session, handle) for handle in noted.names() if lane in (None, noted.get(handle)))
    return [seat for seat in seats if seat.take(lane)]
