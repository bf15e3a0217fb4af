"""A turn in a process of its own, which stops its agent and its tests as soon as the loop is gone."""

import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe

from todo_lint.flow import Session
from todo_lint.unattended.events import Fate, Orders, Outcome, Progress
from todo_lint.unattended.seats import Seat
from todo_lint.unattended.turn import Turn


class Worker:
    """The loop's end of it."""

    def __init__(self, orders: Orders) -> None:
        self.line, theirs = Pipe()
        with theirs:
            # In a session of its own, no signal for the loop reaches it before it can stop the agent.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
                cwd=orders.home,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        self.line.send(orders)

    def listen(self) -> Progress | Outcome:
        try:
            news: Progress | Outcome = self.line.recv()
        except (EOFError, OSError):
            reason = f"a worker process ended with status {self._process.wait()}"
            return Outcome(Fate.HALTED, None, reason, "repeat the command, which resumes")
        return news

    def dismiss(self) -> None:
        self.line.close()

    def wait(self) -> None:
        self._process.wait()


def main() -> None:
    line = Connection(int(sys.argv[1]))
    os.set_inheritable(line.fileno(), False)
    signal.signal(signal.SIGTERM, _interrupt_once)
    with suppress(KeyboardInterrupt, EOFError, ConnectionError):
        orders: Orders = line.recv()
        threading.Thread(target=_interrupt_when_closed, args=[line], daemon=True).start()
        with (
            Session(orders.home, handle=orders.handle, remote=orders.remote) as session,
            Seat(session, orders.handle).turn(),
        ):
            outcome = Turn(session, orders, line.send).take()
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        line.send(outcome)


def _interrupt_when_closed(line: Connection) -> None:
    line.poll(None)  # nothing more is ever sent
    os.kill(os.getpid(), signal.SIGTERM)


def _interrupt_once(*_: object) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise KeyboardInterrupt


if __name__ == "__main__":
    main()
