"""Proving a task done: its own commands, then the regression."""

from __future__ import annotations

import os

from todo_lint.flow.branches.places import listed
from todo_lint.flow.describe import regression_of
from todo_lint.flow.verify import baseline, shell
from todo_lint.flow.verify.yardstick import FEWER_TESTS
from todo_lint.formats.command.counts import lacks_network
from todo_lint.formats.command.judge import refusal
from todo_lint.formats.inline import code, escape
from todo_lint.repo.snapshot import Folder
from todo_lint.store.errors import Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.flow.session import Session
    from todo_lint.flow.verify.job import Job
    from todo_lint.flow.verify.shell import Run


class Failure(Exception):
    def __init__(self, run: Run, reason: str) -> None:
        super().__init__(reason)
        self.run, self.reason = run, reason
        self.is_offline = bool(run.status) and lacks_network(run.output)

    @property
    def summary(self) -> str:
        """What failed, in words that may be committed and pushed. A command's output may hold secrets."""
        # So may a test's parameters.
        names = list(dict.fromkeys(one.partition("[")[0] for one in baseline.failures_of(self.run)))
        failing = f", in {listed([escape(name[:100]) for name in names], 5)}" if names else ""
        log = os.path.basename(self.run.log)
        return f"{code(self.run.command)} {self.reason.partition(';')[0]}{failing} (log: {log})"


class Proof:
    """What a verification that passed has to say."""

    def __init__(self, job: Job) -> None:
        self.checks = job.checks
        self.source = ""  # the fingerprint of what was verified
        self.regression: Run | None = None
        self.notes: list[str] = []
        self.trailers: list[str] = []

    @property
    def passed(self) -> int | None:
        return self.regression.counts.passed if self.regression and self.regression.counts else None


def verify(session: Session, job: Job, fewer_tests: str | None) -> Proof:
    """Raises Failure, or Refusal for a command that must not run."""
    task = job.task
    regression = regression_of(task, Folder(job.checkout, session.settings)) or job.regression
    if not task.commands:
        raise Refusal(
            f"{task.id} has no command to prove it", f'run `todo-flow edit {task.id} --run "COMMAND"`'
        )
    commands = tuple(dict.fromkeys((*job.unproven, *task.commands)))
    for command in filter(None, (*commands, regression)):
        if flaw := refusal(command):
            raise Refusal(f"{flaw.code}: `{command}` will not be run: {flaw.message}", flaw.hint)
    runs: dict[str, Run] = {}
    for number, command in enumerate(commands, 1):
        run = runs[command] = shell.run(session, command, job.checkout, f"{task.id}-check{number}")
        _require_success(session, run)
    proof = Proof(job)
    if regression:
        proof.regression = runs.get(regression) or shell.run(
            session, regression, job.checkout, f"{task.id}-regression"
        )
        _judge_regression(session, job, proof.regression, proof, fewer_tests)
    return proof


def _require_success(session: Session, run: Run) -> None:
    if run.status is None:
        raise Failure(run, f"timed out after {session.settings.timeout:g} seconds")
    if run.ran_no_test:
        raise Failure(run, "ran no test" + (f" (exit {run.status})" if run.status else ""))
    if run.status:
        raise Failure(run, f"failed with exit {run.status}")
    if run.counts and run.counts.failed:
        raise Failure(run, f"exited 0, but {run.counts.failed} of its tests failed")


def _judge_regression(session: Session, job: Job, run: Run, proof: Proof, fewer_tests: str | None) -> None:
    before = job.baseline
    if before and before.excuses(run):
        proof.notes.append(
            f"The regression still has the baseline's failures: {listed(baseline.failures_of(run))}"
        )
    elif before and before.text == baseline.NONE and run.found_no_test:
        proof.notes.append("The project still has no tests.")
    else:
        _require_success(session, run)
    passed = run.counts.passed if run.counts else 0
    floor = before.passed if before else 0
    if passed < floor:
        shortfall = f"{passed} tests pass, fewer than the baseline's {floor}"
        if not fewer_tests:
            raise Failure(run, f"{shortfall}; `done --fewer-tests WHY` accepts that")
        proof.notes.append(f"{shortfall}: {fewer_tests}")
        proof.trailers.append(f"{FEWER_TESTS}: {' '.join(fewer_tests.split())} ({floor} to {passed})")
