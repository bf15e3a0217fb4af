"""Starting turns until nothing is left, and telling a broken agent command from a hard task."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import wait
from typing import NamedTuple

from todo_lint import flow
from todo_lint.flow import Session
from todo_lint.unattended import seats
from todo_lint.unattended.agent import anchored
from todo_lint.unattended.events import Failure, Fate, Orders, Outcome, Progress, Step
from todo_lint.unattended.seats import Seat
from todo_lint.unattended.worker import Worker

_MOST_SUSPECTS = 3  # tasks in a row on which the agent fails at once, before the command is held to be broken
_MOST_RESTARTS = 3  # turns that one task may end with neither proof nor failure
_TICK = 0.5  # seconds


class Options(NamedTuple):
    agent: str
    timeout: float
    jobs: int
    lane: str | None
    max_tasks: int | None


class _Running(NamedTuple):
    seat: Seat
    after: int  # how many outcomes there were when it began


class Loop:
    """`tell` hears of all that happens, and gets None every now and then."""

    def __init__(
        self, session: Session, options: Options, tell: Callable[[Progress | Outcome | None], object]
    ) -> None:
        self._session, self._options, self._tell = session, options, tell
        self.outcomes: list[Outcome] = []
        self.halt: Outcome | None = None  # why it stopped early
        self._seats: list[Seat] = []
        self._awake: deque[Seat] = deque()
        self._asleep: list[Seat] = []  # they found nothing to do, and no turn has ended since
        self._running: dict[Worker, _Running] = {}
        self._claiming: set[Worker] = set()  # those that have no task yet
        self._taken: set[str] = set()
        # Seats whose agent failed at once. They keep their tasks until it shows whose fault that was.
        self._suspects: dict[Seat, Outcome] = {}
        self._cleared: deque[Seat] = deque()
        self._owed: dict[str, Failure] = {}
        self._has_worked = False

    def run(self) -> None:
        """Work through the backlog. If this is interrupted, the seats keep their trees for the next run."""
        try:
            self._take_old_seats()
            while self._start_turns() or self._settle_suspects():
                self._listen()
            for seat in self._seats:
                self._leave(seat)
        finally:
            for worker in self._running:
                worker.dismiss()
            for worker in self._running:
                worker.wait()
            for seat in self._seats:
                seat.release()

    def _start_turns(self) -> bool:
        """Fill the free jobs, and say whether any turn is running."""
        session, options = self._session, self._options
        while len(self._running) < options.jobs and (seat := self._next_seat()):
            orders = Orders(
                session.clone.home,
                session.clone.remote,
                seat.handle,
                options.lane,
                anchored(options.agent),
                options.timeout,
                self._owed,
            )
            worker = Worker(orders)
            self._running[worker] = _Running(seat, len(self.outcomes))
            self._claiming.add(worker)
        return bool(self._running)

    def _next_seat(self) -> Seat | None:
        if self.halt:
            return None
        if self._cleared:
            return self._cleared.popleft()
        most = self._options.max_tasks
        if len(self._suspects) >= _MOST_SUSPECTS or (most and len(self._taken) + len(self._claiming) >= most):
            return None
        if self._awake:
            return self._awake.popleft()
        return None if self._asleep else self._join()

    def _listen(self) -> None:
        lines = wait([worker.line for worker in self._running], _TICK if self._running else 0)
        for worker in [worker for worker in self._running if worker.line in lines]:
            news = worker.listen()
            if isinstance(news, Outcome) or news.task:
                self._claiming.discard(worker)
            if isinstance(news, Outcome) and self._goes_in_circles(news):
                news = Outcome(
                    Fate.STUCK, news.task, "it is opened again each time that the agent works on it"
                )
            self._tell(news)
            if isinstance(news, Outcome):
                worker.dismiss()
                worker.wait()
                self._note_end(self._running.pop(worker), news)
            elif news.step is Step.STARTED:
                self._taken.add(news.task["id"])
            elif news.step is Step.AGENT_WORKED:
                self._has_worked = True
                self._charge_suspects()
        self._tell(None)

    def _goes_in_circles(self, outcome: Outcome) -> bool:
        lost = [
            old.task["id"] for old in (*self.outcomes, outcome) if old.task and old.fate is Fate.TAKEN_AWAY
        ]
        return outcome.fate is Fate.TAKEN_AWAY and lost.count(lost[-1]) >= _MOST_RESTARTS

    def _note_end(self, turn: _Running, outcome: Outcome) -> None:
        fate, seat = outcome.fate, turn.seat
        if fate is Fate.NOTHING_TO_DO:
            (self._asleep if turn.after == len(self.outcomes) else self._awake).append(seat)
        elif fate is Fate.HALTED or (fate is Fate.CANNOT_START and not self._has_worked):
            self.halt = self.halt or outcome
        elif fate in (Fate.FAILED_AT_ONCE, Fate.CANNOT_START):
            self._suspects[seat] = outcome
        else:
            self.outcomes.append(outcome)
            if outcome.task:
                self._owed.pop(outcome.task["id"], None)
            # This seat comes first, as it may be in the middle of a tree.
            if fate is not Fate.STUCK:
                self._awake.appendleft(seat)
            self._awake += self._asleep
            self._asleep = []

    def _settle_suspects(self) -> bool:
        """Decide about them when no other task can show more. Says whether they have turns to take."""
        if not self._suspects or self.halt:
            return False
        if self._has_worked and len(self._suspects) < _MOST_SUSPECTS:
            self._charge_suspects()
            return True
        self.halt = next(iter(self._suspects.values()))
        return False

    def _charge_suspects(self) -> None:
        for seat, outcome in self._suspects.items():
            assert outcome.task
            self._owed[outcome.task["id"]] = Failure(outcome.reason, outcome.details)
            self._cleared.append(seat)
        self._suspects = {}

    # Seats

    def _take_old_seats(self) -> None:
        self._seats = seats.left_behind(self._session, self._options.lane)
        holds = {agent["handle"]: agent["holds"] for agent in flow.team(self._session)["agents"]}
        for seat in [seat for seat in self._seats if seat.handle not in holds]:
            seat.forget()
            self._seats.remove(seat)
        self._awake += sorted(self._seats, key=lambda seat: "working" not in holds[seat.handle].values())

    def _join(self) -> Seat:
        with self._session_as(None) as session:
            seat = Seat(session, flow.join(session, cli="todo-flow run", owns_nothing=True)["handle"])
        seat.take(self._options.lane)
        self._seats.append(seat)
        return seat

    def _leave(self, seat: Seat) -> None:
        """Hand back what the seat holds, for anyone to go on with. Failing that, the next run has it."""
        with suppress(flow.Refusal), self._session_as(seat.handle) as session, seat.turn():
            flow.leave(session)
            seat.forget()

    def _session_as(self, handle: str | None) -> Session:
        return Session(self._session.clone.home, handle=handle, remote=self._session.clone.remote)
