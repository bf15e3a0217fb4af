"""One command's turn in the landing queue: taking a place, watching those ahead, and leaving."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from todo_lint.repo.errors import UsageError
from todo_lint.steps.finish.forecast import Forecast, Forecaster
from todo_lint.steps.session import Session
from todo_lint.store.errors import Busy
from todo_lint.store.journal import Place
from todo_lint.store.landed import has_landed
from todo_lint.store.queue import Ticket
from todo_lint.store.remarks import Waiting
from todo_lint.store.transaction import Transaction

_LEASE_SECONDS = 2, 60  # the least and the most for which the first in the queue may be silent
_LOOK_SECONDS = 0.05
_FETCH_SECONDS = 0.5, 10  # the least, for each place ahead, and the most


class _Outdated(Exception):
    """What is being proved will not land, as the trees ahead are no longer the same."""


class Turn:
    """One command's wait for its turn to land.

    Use it in a `with` block. It takes no place until it must, so a lone landing writes nothing.
    """

    def __init__(self, session: Session, root_id: str) -> None:
        self._session, self._root_id = session, root_id
        self._ticket = Ticket(session.clone, os.urandom(8).hex())
        least, most = _LEASE_SECONDS
        self._lease = min(max(session.settings.lease_minutes * 60, least), most)
        self._is_over = threading.Event()
        self._keeper = threading.Thread(target=self._keep_place, daemon=True)
        self._forecaster = Forecaster()
        self._first: tuple[str, int] | None = None  # the first place's token and beats, as last seen
        self._first_since = self._news_since = self._looked = time.monotonic()
        self._ahead: list[Place] = []

    def __enter__(self) -> "Turn":
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        """Give up the place in the queue.

        A landing takes its place along. One that cannot be given up is found dead by those behind.
        """
        if not self._ticket.is_held:
            return
        self._is_over.set()
        try:
            self._keeper.join()
            with suppress(UsageError, OSError):
                if failure:
                    self._session.transact(lambda txn: txn.queue.remove(self._ticket.token))
                self._ticket.discard()
        finally:
            self._ticket.let_go()

    def has_come(self, txn: Transaction) -> bool:
        """Take the dead out of the queue, and say whether nobody is ahead."""
        txn.queue.remove(*self._dead(txn))
        return not txn.queue.ahead_of(self._ticket)

    def take_place(self, txn: Transaction) -> None:
        txn.queue.join(self._root_id, self._ticket)
        if self._ticket.is_held and not self._keeper.ident:
            self._keeper.start()

    def wait(self, prove_on: Callable[[Forecast], bool]) -> None:
        """Return when nobody is ahead. Meanwhile, prove the tree on each base that it is likely to meet.

        If that fails it stands aside, so that those behind do without it. It tries again only once a tree
        that it was proved on top of has fallen out.
        """
        self._take_in(self._session.read_between_writes())
        proved, failed = None, None
        while self._ahead:
            forecast = self._proving_on = self._forecast
            if forecast.source == proved or (failed and self._still_holds(failed)):
                time.sleep(_LOOK_SECONDS)
                self._look()
                continue
            if failed:
                self._stand_aside(False)
            self._ticket.note_proved(False)
            proved, failed = None, None
            with suppress(_Outdated):
                if prove_on(forecast):
                    proved = forecast.source
                else:
                    failed = forecast
                    self._stand_aside(True)
                self._ticket.note_proved(True)

    def watch(self) -> None:
        """End the proof that `wait` began, if it has become useless."""
        self._look()
        if self._forecast.source != self._proving_on.source:
            raise _Outdated

    def await_start(self) -> bool:
        """Wait a moment for the tree just ahead, whose results are this proof's start. False if in vain."""
        if not any(self._txn.queue.ticket_of(last).is_being_proved() for last in self._forecast.places[-1:]):
            return False
        time.sleep(_LOOK_SECONDS)
        self.watch()
        return True

    def _look(self) -> None:
        """Read the queue again if anything has happened. Those far back look less often."""
        now, distance, (least, most) = time.monotonic(), len(self._ahead), _FETCH_SECONDS
        if now - self._looked < _LOOK_SECONDS * min(distance, 10):
            return
        self._looked = now
        with suppress(Busy):
            self._txn.refetch(min(max(least * distance, (now - self._news_since) / 10), most))
        if self._txn.branches.have_moved() or self._dead(self._txn):
            self._read()

    def _read(self) -> None:
        """Read the queue without the lock, unless that gives news which would end a proof.

        A landing moves the base and the journal one after the other. Between the two, its tree seems to have
        fallen out.
        """
        expected = self._forecast.source
        self._take_in(self._session.read())
        if self._forecast.source != expected:
            self._take_in(self._session.read_between_writes())

    def _take_in(self, txn: Transaction) -> None:
        session = self._session
        if self._dead(txn):
            session.transact(self.has_come)
            txn = session.read_between_writes()
        # Without a place there is nothing to wait for: the next step takes one, or says why it cannot.
        ahead = txn.queue.ahead_of(self._ticket) if txn.queue.place_of(self._ticket) else []
        roots = [place["root"] for place in ahead]
        if roots != [place["root"] for place in self._ahead]:
            self._news_since = time.monotonic()
            if roots and session.on_wait:
                session.on_wait(Waiting(self._root_id, txn.base, roots))
        self._txn, self._ahead, self._forecast = txn, ahead, self._forecaster.after(txn, ahead)

    def _dead(self, txn: Transaction) -> list[str]:
        """Return the tokens of those ahead that were killed here, and of a first one that is silent."""
        ahead, now = txn.queue.ahead_of(self._ticket), time.monotonic()
        dead = [place["token"] for place in ahead if txn.queue.ticket_of(place).is_abandoned()]
        first = (ahead[0]["token"], ahead[0]["beats"]) if ahead else None
        if first != self._first:
            self._first, self._first_since = first, now
        return [*dead, first[0]] if first and now - self._first_since > self._lease else dead

    def _still_holds(self, earlier: Forecast) -> bool:
        expected = {place["token"] for place in self._forecast.places}
        return all(
            place["token"] in expected or has_landed(self._txn, place["root"]) for place in earlier.places
        )

    def _stand_aside(self, is_aside: bool) -> None:
        def step(txn: Transaction) -> None:
            if place := txn.queue.place_of(self._ticket):
                place["aside"] = is_aside

        self._session.transact(step, journal_only=True)

    def _keep_place(self) -> None:
        """Show other clones that we are alive, even in a long hook, and renew the caller's lease.

        Only the first in the queue does so, as every write may cost the one that is landing its race.
        """

        def beat(txn: Transaction) -> None:
            if (place := txn.queue.place_of(self._ticket)) and not txn.queue.ahead_of(self._ticket):
                place["beats"] += 1

        while not self._is_over.wait(self._lease / 4):
            with suppress(UsageError, OSError), self._session.for_another_thread() as session:
                session.transact(beat, journal_only=True)
