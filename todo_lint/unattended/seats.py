"""The handles that a run works under. They are noted in the clone, for the next run to resume."""

import errno
import os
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
        self._note = Path(session.clone.notes.path("seats", handle))
        self._owner: BaseFileLock | None = None

    def take(self, lane: str | None) -> bool:
        """Make it this run's, unless it is another's."""
        self._note.parent.mkdir(parents=True, exist_ok=True)
        self._owner = self._try_lock("run")
        if self._owner:
            self._note.write_text(lane or "", "utf-8")
        return bool(self._owner)

    def release(self) -> None:
        if self._owner:
            self._owner.release()

    def forget(self) -> None:
        for path in (self._note, *self._note.parent.glob(f"{self.handle}.*")):
            path.unlink(missing_ok=True)

    def turn(self) -> "BaseFileLock":
        """Return the lock that a turn holds. The turn of a killed run keeps it until its agent is gone."""
        return self._lock("turn")

    def is_in_a_turn(self) -> bool:
        if not self._note.exists():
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

        return FileLock(f"{self._note}.{name}")


def left_behind(session: Session, lane: str | None) -> list[Seat]:
    """Take the seats of the runs that were stopped. A run for one lane takes only that lane's."""
    folder = Path(session.clone.notes.path("seats"))
    names = sorted(name for name in os.listdir(folder) if "." not in name) if folder.is_dir() else []
    seats = (Seat(session, name) for name in names if lane in (None, (folder / name).read_text("utf-8")))
    return [seat for seat in seats if seat.take(lane)]
