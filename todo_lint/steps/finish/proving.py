"""Proving and committing a job's work, and keeping up with a base that moves."""

import os
import re
import textwrap
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from todo_lint.formats.tree.model import DONE
from todo_lint.proof.verdict import Evidence
from todo_lint.steps.backlog.blocking import reopen
from todo_lint.steps.board import Board
from todo_lint.steps.claims import require_ours
from todo_lint.steps.finish.attempts import spend_on_command
from todo_lint.steps.finish.job import Job
from todo_lint.steps.finish.judging import UNTRACKED, Candidate, Judgement, Request, judge, refusal_for
from todo_lint.steps.finish.records import Record, Records
from todo_lint.steps.rewording import Rewording
from todo_lint.steps.session import Session
from todo_lint.steps.site import set_up
from todo_lint.store import changes, worktrees
from todo_lint.store.errors import Conflict
from todo_lint.store.merging import MergeConflict
from todo_lint.store.remarks import FilesKept, SubjectUnused
from todo_lint.store.transaction import Transaction
from todo_lint.store.work import Inspection
from todo_lint.team.holds import REVIEWING, Event

T = TypeVar("T")

_BREAKING = re.compile(r"[a-z]+(\([^()]*\))?!: ")


class Proof(NamedTuple):
    lines: tuple[str, ...]  # the evidence, as the commits have it
    evidence: Evidence | None  # None if an earlier call made the proof


class Prover:
    """Proves one job, as often as its source changes.

    With `commits=False` the checkout must be clean: the caller is landing work, not making it. `command` is
    what the caller ran, for the hints.
    """

    def __init__(
        self,
        session: Session,
        job: Job,
        request: Request,
        *,
        commits: bool = True,
        command: str = "todo-flow done",
    ) -> None:
        self.session, self.job, self._request, self._commits = session, job, request, commits
        self._command, self._subject = command, request.subject
        self._proved: tuple[str | None, list[str]] | None = None  # a source's fingerprint, and the checks
        self._record: Record | None = None
        self._evidence: Evidence | None = None
        self._when = ""
        self._rewording: Rewording | None = None
        self._waits: list[str] = []

    @property
    def record(self) -> Record:
        """What the proof has to say. There is one by the time that `settle` finishes."""
        assert self._record
        return self._record

    @property
    def proof(self) -> Proof:
        return Proof(self.record.evidence, self._evidence)

    def trust(self, source: str | None, checks: list[str]) -> None:
        """Take over an earlier proof of this source by these commands, if the branch has its record."""
        self._record = Records(self.session.read(), self.job.task, self.job.branch).own
        if self._record and source:
            self._proved = source, checks

    def prove(self) -> None:
        """Prove the work in the checkout, and commit exactly that."""
        session, job, work = self.session, self.job, self.job.work
        set_up(session, job.checkout, job.root_id)
        work.conclude_merge()
        seen = work.inspect(ignore_untracked=self._request.ignore_untracked, must_be_clean=not self._commits)
        if not seen:  # there are no commits to compare with, or to make
            self._judge(None)
            self._proved = None, job.checks
            return
        # Landing work does not take back what its worker waived.
        was_waived = not self._commits and self._record is not None and UNTRACKED in self._record.waivers
        has_untracked = seen.has_untracked or was_waived
        judgement = self._judge(Candidate(seen.tree, seen.parents[0], has_untracked=has_untracked))
        work.require_as_inspected(seen, ignore_untracked=self._request.ignore_untracked)
        self._commit(seen)
        self._proved = seen.source, job.checks
        if not job.task.parent:
            session.clone.notes.verified.put(seen.source, job.root_id)
        if judgement.verdict.regression and not has_untracked:
            site = judgement.site
            site.memory.keep_result(seen.source, judgement.verdict.regression, in_main=site.is_main)

    def settle(
        self,
        finish: Callable[[Transaction], T],
        request: object,
        before_proving: Callable[[Transaction, str], None] = lambda *_: None,
        resolves_conflicts: bool = True,
    ) -> T:
        """Merge the upstream in and finish, in one transaction, as soon as that leaves verified source.

        `before_proving` hears of each merge that must be verified, with the source before it.
        """
        session, job = self.session, self.job

        def step(txn: Transaction) -> T | None:
            require_ours(Board(txn), job.root_id, to_land=not self._commits)
            self._rewording = job.follow_base(txn)
            if self._rewording.stops:
                return None
            before = txn.history.source_of(job.branch)
            txn.bring_in(job.branch, job.upstream)
            # The merge may also have given the task another check, a child or a dependency.
            job.task = txn.backlog.on(job.branch).tree.by_id.get(job.task.id, job.task)
            self._waits = self._reopen_if_waiting(txn)
            is_proved = self._proved == (txn.history.source_of(job.branch), job.checks)
            if is_proved and not self._waits and not txn.branches.unsent_work(job.branch):
                return finish(txn)
            before_proving(txn, before or "")
            txn.checkouts.switch(job.checkout, job.branch)
            return None

        while True:
            try:
                result = session.transact(step, request=request)
            except MergeConflict as clash:
                if not resolves_conflicts:
                    raise
                session.transact(lambda txn: txn.checkouts.switch(job.checkout, job.branch))
                clash.leave_in(session.clone, job.checkout)
                raise Conflict(f"{clash.message} (in {job.checkout})", clash.hint) from clash
            if self._rewording:
                self._rewording.show()
            if result is not None:
                kept = worktrees.kept_from(session.clone, job.checkout)
                if os.path.isdir(kept) and not os.path.isdir(job.checkout):
                    session.remarks.append(FilesKept(kept))
                return result
            if self._waits:
                why = f"{job.task.id} now waits for {', '.join(self._waits)}"
                raise Conflict(f"{why}, so it is open again with its work kept", "run `todo-flow next`")
            self._when = f"after merging {job.upstream}, "
            self.prove()

    def _commit(self, seen: Inspection) -> None:
        job, paths, message = self.job, changes.edited(seen.status), (self._subject or "").strip()
        # Only a commit can keep a body, or the mark of a breaking change.
        if paths or "\n" in message or _BREAKING.match(message):
            job.work.commit(job.task, paths, message, "\n".join(map(_wrapped, self.record.evidence)))
            job.work.require_source(seen.source, "in a commit hook")
        elif message:
            self.session.remarks.append(SubjectUnused())
        job.work.push()
        self._subject = None

    def _reopen_if_waiting(self, txn: Transaction) -> list[str]:
        task, board = self.job.task, Board(txn)
        if self.job.is_drained:
            return []
        waits = [child.id for child in task.children if child.marker != DONE]
        waits += [need for need in task.needs if not board.is_finished(need, self.job.root_id)]
        if waits:
            reopen(txn, task.id, "ready")
            if (hold := board.team.hold(task.id)) and hold.stage is REVIEWING:
                hold.move(Event.SEND_BACK)
        return waits

    def _judge(self, candidate: Candidate | None) -> Judgement:
        """Raise VerificationFailed unless the work is proved. Only a red command spends an attempt."""
        session, job = self.session, self.job
        judgement = judge(session, session.read(), job, self._request, candidate)
        findings, red = judgement.verdict.findings, judgement.verdict.red
        if not findings:
            self._record, self._evidence = judgement.record, judgement.verdict.evidence
            session.clone.notes.failures.drop(job.task.id)
            return judgement
        if not self._commits or (red and job.is_drained):
            then = f"run `todo-flow resume {job.root_id}`, fix it in {job.checkout}, then `todo-flow done`"
        elif red and red.result:
            then = spend_on_command(session, job.task, job.work, red.result, self._command)
            for child in job.task.subtree():
                if child.marker == DONE and red.command in {*child.commands} - {*job.task.commands}:
                    then += f'. If that check is out of date: `todo-flow edit {child.id} --run "COMMAND"`'
        else:
            then = f"then run `{self._command}`. No attempt is spent"
        refusal = refusal_for(findings, self._when, then, self._command)
        session.clone.notes.failures.put(refusal.message, job.task.id)
        raise refusal


def _wrapped(line: str) -> str:
    """Fold a line for a commit message, whose width a hook may limit."""
    return textwrap.fill(line, 72, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False)
