"""A hold says which agent has a claimed tree, and at which stage. This is its state machine and its lease."""

import os
import time
from enum import Enum, StrEnum

from todo_lint.store.errors import Conflict
from todo_lint.store.journal import Handoff, StoredHold
from todo_lint.store.notes import Sighting
from todo_lint.store.suggestions import NEXT
from todo_lint.store.transaction import Transaction

_CLOCK_SKEW = 600  # seconds by which two machines' clocks may differ


class Stage(StrEnum):
    WORKING = "working"
    PARKED = "parked"  # it waits for something, and its worker is free
    REVIEW = "review"  # handed over
    REVIEWING = "reviewing"
    REJECTED = "rejected"  # back with its worker, who has yet to take it up
    ESCALATED = "escalated"  # rejected too often, and waiting for a pm
    DRAINED = "drained"  # it waits to land


class Event(Enum):
    """What can happen to a held tree. Each value completes "the tree cannot be …"."""

    TAKE = "taken up"
    PARK = "parked"
    HAND_OVER = "handed over"
    BEGIN_REVIEW = "reviewed"
    LEAVE_REVIEW = "put back for another reviewer"
    SEND_BACK = "sent back"
    ESCALATE = "escalated"
    REASSIGN = "passed to another"
    DRAIN = "drained"
    UNDRAIN = "opened again"


WORKING, PARKED, REVIEW, REVIEWING, REJECTED, ESCALATED, DRAINED = Stage

# For each stage, the events that it allows and where they lead. Landing, dropping and unclaiming end a hold.
TRANSITIONS: dict[Stage, dict[Event, Stage]] = {
    WORKING: {
        Event.TAKE: WORKING,
        Event.PARK: PARKED,
        Event.HAND_OVER: REVIEW,
        Event.REASSIGN: REJECTED,
        Event.DRAIN: DRAINED,
        Event.UNDRAIN: REJECTED,
    },
    PARKED: {
        Event.TAKE: WORKING,
        Event.PARK: PARKED,
        Event.REASSIGN: PARKED,
        Event.DRAIN: DRAINED,
        Event.UNDRAIN: REJECTED,
    },
    REVIEW: {Event.TAKE: WORKING, Event.BEGIN_REVIEW: REVIEWING},
    REVIEWING: {
        Event.BEGIN_REVIEW: REVIEWING,
        Event.LEAVE_REVIEW: REVIEW,
        Event.SEND_BACK: REJECTED,
        Event.ESCALATE: ESCALATED,
        Event.DRAIN: DRAINED,
    },
    REJECTED: {
        Event.TAKE: WORKING,
        Event.PARK: PARKED,
        Event.REASSIGN: REJECTED,
        Event.DRAIN: DRAINED,
        Event.UNDRAIN: REJECTED,
    },
    ESCALATED: {Event.PARK: PARKED, Event.REASSIGN: REJECTED},
    DRAINED: {Event.TAKE: WORKING, Event.PARK: PARKED, Event.DRAIN: DRAINED, Event.UNDRAIN: REJECTED},
}

LEASED = (WORKING, REVIEWING)
EXPIRING = (*LEASED, REJECTED)  # a rejected tree must not wait for ever for a worker that has died


class Hold:
    """One tree's hold in a transaction's journal. Changing it changes the journal."""

    def __init__(self, txn: Transaction, root_id: str, stored: StoredHold) -> None:
        self._txn, self.root_id, self.stored = txn, root_id, stored

    def __str__(self) -> str:
        return f"held by {self.actor} ({self.stage})"

    @property
    def stage(self) -> Stage:
        return Stage(self.stored["status"])

    @property
    def worker(self) -> str:
        return self.stored["handle"]

    @property
    def actor(self) -> str:
        """The handle that may write to the tree now."""
        return self.stored["reviewer"] if self.stage is REVIEWING else self.worker

    @property
    def handoff(self) -> Handoff:
        return self.stored["handoff"]

    def allows(self, event: Event) -> bool:
        return event in TRANSITIONS[self.stage]

    def move(self, event: Event) -> None:
        if not self.allows(event):
            raise Conflict(f"{self.root_id} is {self}, and cannot be {event.value}", NEXT)
        self.stored["status"] = TRANSITIONS[self.stage][event]

    def renew(self) -> None:
        self.stored["renewed"], self.stored["clock"] = time.time(), self._clock()

    def has_lapsed(self) -> bool:
        """Say whether the lease ran out.

        Another machine's time stamp is trusted only with a wide margin, or once this clone has watched it
        stand still for a whole lease.
        """
        if self.stage not in EXPIRING:
            return False
        if self.actor not in self._txn.journal.agents:
            return True
        now, lease, renewed = time.time(), self._txn.settings.lease_minutes * 60, self.stored["renewed"]
        if self.stored["clock"] == self._clock():
            return now - renewed >= lease
        leases = self._txn.clone.notes.leases
        sighting = leases.get(self.root_id)
        if not sighting or sighting.renewed != renewed:
            sighting = Sighting(renewed, first_seen=now)
            leases.put(sighting, self.root_id)
        return now - renewed >= lease + _CLOCK_SKEW or now - sighting.first_seen >= lease

    def is_abandoned(self) -> bool:
        """Say whether its worker let the lease run out."""
        return self.stage is not REVIEWING and self.has_lapsed()

    def _clock(self) -> str:
        """Return a name for this clone's clock."""
        note = self._txn.clone.notes.clock
        name = note.get()
        if not name:
            name = os.urandom(4).hex()
            note.put(name)
        return name
