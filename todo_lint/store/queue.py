"""The landing queue: the order in which trees land on a base, kept in the journal.

It only saves runs and keeps landing fair. Whatever it says, a tree lands only as it was verified.
"""

import os
import shutil
from contextlib import ExitStack

from todo_lint.store.clone import Clone
from todo_lint.store.journal import Journal, Place


class Ticket:
    """What a clone knows of a place that one of its own commands took. It is a folder in the local notes."""

    def __init__(self, clone: Clone, token: str) -> None:
        self.token, self._folder = token, clone.notes.path("queue", token)
        self._lock, self._proved = (os.path.join(self._folder, name) for name in ("lock", "proved"))
        self._holding: ExitStack | None = None

    @property
    def is_held(self) -> bool:
        """Whether this very object holds it."""
        return self._holding is not None

    def hold(self) -> None:
        """Show that the command is alive. The system lets go of the lock if it is killed."""
        from filelock import FileLock  # it takes longer to load than `status` takes to run

        if not self._holding:
            os.makedirs(self._folder, exist_ok=True)
            self._holding = ExitStack()
            self._holding.enter_context(FileLock(self._lock))

    def let_go(self) -> None:
        if self._holding:
            self._holding.close()
            self._holding = None

    def discard(self) -> None:
        self.let_go()
        shutil.rmtree(self._folder, ignore_errors=True)

    def is_abandoned(self) -> bool:
        """Say whether its command has ended. That is not known of another clone's."""
        if self.is_held or not os.path.isdir(self._folder):
            return False
        from filelock import FileLock, Timeout  # it takes longer to load than `status` takes to run

        try:
            with FileLock(self._lock, blocking=False):
                return True
        except (Timeout, FileNotFoundError):
            return False

    def is_being_proved(self) -> bool:
        """Say whether this clone will soon have the results of its tests."""
        return os.path.isdir(self._folder) and not os.path.exists(self._proved)

    def note_proved(self, is_proved: bool) -> None:
        if is_proved:
            os.makedirs(self._proved, exist_ok=True)
        else:
            shutil.rmtree(self._proved, ignore_errors=True)


class Queue:
    """The places of one base, as a transaction read and changed them."""

    def __init__(self, journal: Journal, base: str) -> None:
        self._journal, self._base = journal, base

    @property
    def places(self) -> list[Place]:
        """The places in order: the first lands next."""
        return [place for place in self._journal.state.get("queue", ()) if place["base"] == self._base]

    def ticket_of(self, place: Place) -> Ticket:
        return Ticket(self._journal.clone, place["token"])

    def place_of(self, ticket: Ticket) -> Place | None:
        return next((place for place in self.places if place["token"] == ticket.token), None)

    def ahead_of(self, ticket: Ticket) -> list[Place]:
        """Return the places before the ticket's. Without a place, that is all of them."""
        places, own = self.places, self.place_of(ticket)
        return places[: places.index(own)] if own else places

    def join(self, root_id: str, ticket: Ticket) -> None:
        """Give the ticket the last place, unless it has one."""
        if not self.place_of(ticket):
            ticket.hold()
            place = Place(root=root_id, base=self._base, token=ticket.token, beats=0, aside=False)
            self._journal.state.setdefault("queue", []).append(place)

    def remove(self, *tokens: str) -> None:
        self._journal.leave_queue(lambda place: place["token"] in tokens)


class NoQueue(Queue):
    """The empty queue, for a base on which the helper lands nothing, or nothing side by side."""

    @property
    def places(self) -> list[Place]:
        return []

    def join(self, root_id: str, ticket: Ticket) -> None:
        pass
