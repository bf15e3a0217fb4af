"""Proving and committing a job's work, and keeping up with a base that moves."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeVar

from todo_lint.formats.messages import is_breaking, issue_footers
from todo_lint.formats.tree.model import DONE
from todo_lint.proof.verdict import Evidence
from todo_lint.repo.errors import UsageError
from todo_lint.steps.backlog.blocking import reopen
from todo_lint.steps.board import Board
from todo_lint.steps.claims import require_ours
from todo_lint.steps.describe import regression_of
from todo_lint.steps.finish.attempts import spend_on_command
from todo_lint.steps.finish.forecast import Forecast, holds_up, merged
from todo_lint.steps.finish.job import Job
from todo_lint.steps.finish.judging import UNTRACKED, Candidate, Judgement, Request, judge, refusal_for
from todo_lint.steps.finish.push_hook import PushHook, Unasked
from todo_lint.steps.finish.queueing import Turn
from todo_lint.steps.finish.records import Record, Records
from todo_lint.steps.finish.squashing import Squash
from todo_lint.steps.rewording import Rewording
from todo_lint.steps.session import Session
from todo_lint.steps.site import set_up
from todo_lint.store import changes, objects, worktrees
from todo_lint.store.errors import Conflict, Declined
from todo_lint.store.history import Commit
from todo_lint.store.merging import MergeConflict
from todo_lint.store.remarks import FilesKept, SubjectUnused
from todo_lint.store.suggestions import FINISH, LAND, NEXT, Hint, Suggestion, new_check_for, suggest
from todo_lint.store.transaction import Transaction
from todo_lint.store.work import Inspection
from todo_lint.team.holds import REVIEWING, Event

T = TypeVar("T")


class Proof(NamedTuple):
    lines: tuple[str, ...]  # the evidence, as the commits have it
    evidence: Evidence | None  # None if an earlier call made the proof


class _Measured(NamedTuple):
    """What a proof holds for."""

    source: str | None  # its fingerprint
    checks: tuple[str, ...]
    regression: str | None


class Prover:
    """Proves one job, as often as its source changes.

    With `commits=False` the checkout must be clean: the caller is landing work, not making it. `command` is
    what the caller ran, for the hints. A root that `lands` waits for its turn in the queue.
    """

    def __init__(
        self,
        session: Session,
        job: Job,
        request: Request,
        *,
        commits: bool = True,
        lands: bool = False,
        command: Suggestion = FINISH,
    ) -> None:
        self.session, self.job, self._request, self._commits = session, job, request, commits
        self._command, self._subject = command, request.subject
        self._lands = lands
        self._squash = Squash(session, job, request.subject) if lands and job.is_to_be_squashed else None
        self._push_hook = PushHook(session, job, lands=lands)
        self._proofs: dict[_Measured, tuple[Record, Evidence | None]] = {}
        self._source: str | None = None  # of the newest proof that was made in a checkout
        self._record: Record | None = None
        self._evidence: Evidence | None = None
        self._when = ""
        self._rewording: Rewording | None = None
        self._waits: list[str] = []
        self._to_do: Callable[[], object] = lambda: None  # before the next try to finish

    @property
    def record(self) -> Record:
        """What the proof has to say. There is one by the time that `settle` finishes."""
        assert self._record
        return self._record

    @property
    def proof(self) -> Proof:
        return Proof(self.record.evidence, self._evidence)

    @property
    def squash(self) -> Commit | None:
        """The one commit that the root is to land as, if it does so."""
        return self._squash.commit_for(self.record) if self._squash else None

    def trust(self, source: str | None, checks: list[str]) -> None:
        """Take over an earlier proof of this source by these commands, if the branch has its record."""
        txn = self.session.read()
        self._record = Records(txn, self.job.task, self.job.branch).own
        if self._record and source:
            self._source = source
            self._proofs[self._measured(txn, source)._replace(checks=tuple(checks))] = self._record, None

    def prove(self) -> None:
        """Prove the work in the checkout, and commit exactly that."""
        session, job, work = self.session, self.job, self.job.work
        set_up(session, job.checkout, job.root_id)
        work.conclude_merge()
        seen = work.inspect(ignore_untracked=self._request.ignore_untracked, must_be_clean=not self._commits)
        txn = session.read()
        if not seen:  # there are no commits to compare with, or to make
            self._keep(txn, None, self._judge(txn, None))
            return
        # Landing work does not take back what its worker waived.
        was_waived = not self._commits and self._record is not None and UNTRACKED in self._record.waivers
        has_untracked = seen.has_untracked or was_waived
        judgement = self._judge(txn, Candidate(seen.tree, seen.parents[0], has_untracked=has_untracked))
        work.require_as_inspected(seen, ignore_untracked=self._request.ignore_untracked)
        self._commit(seen)
        self._source = seen.source
        self._keep(txn, seen.source, judgement, may_share=not has_untracked)
        if not job.task.parent:
            session.clone.notes.verified.put(seen.source, job.root_id)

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
        job, turn = self.job, Turn(self.session, self.job.root_id)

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
            proof = self._proofs.get(self._measured(txn, txn.history.source_of(job.branch)))
            if self._lands and not turn.has_come(txn):
                prove_on = partial(self._prove_ahead, turn, txn.branches.require_tip(job.branch))
                self._to_do = partial(turn.wait, prove_on)
            elif not proof or self._waits or txn.branches.unsent_work(job.branch):
                self._to_do = self.prove
            else:
                self._record, self._evidence = proof
                if self.squash or not self._squash:
                    if not self._push_hook.is_due(txn):
                        return finish(txn)
                    is_merged = before == txn.history.source_of(job.branch)
                    if is_merged and txn.checkouts.of.get(job.branch) == job.checkout:
                        raise self._push_hook.rehearse(txn, finish)
                self._to_do = lambda: None
            before_proving(txn, before or "")
            txn.checkouts.switch(job.checkout, job.branch)
            if self._lands and not self._waits:
                turn.take_place(txn)
            return None

        with turn:
            return self._repeat(step, request, resolves_conflicts)

    def _repeat(
        self, step: Callable[[Transaction], T | None], request: object, resolves_conflicts: bool
    ) -> T:
        """Try to finish until that works, and in between do what each try found wanting."""
        session, job = self.session, self.job
        while True:
            self._prepare_squash(self._record)
            try:
                result = session.transact(step, request=request)
            except Unasked as landing:
                self._push_hook.ask(landing)
                continue
            except MergeConflict as clash:
                if not resolves_conflicts:
                    raise
                session.transact(lambda txn: txn.checkouts.switch(job.checkout, job.branch))
                clash.leave_in(session.clone, job.checkout)
                raise Conflict(f"{clash.message} (in {job.checkout})", clash.advice) from clash
            if self._rewording:
                self._rewording.show()
            if result is not None:
                kept = worktrees.kept_from(session.clone, job.checkout)
                if os.path.isdir(kept) and not os.path.isdir(job.checkout):
                    session.remarks.append(FilesKept(kept))
                return result
            if self._waits:
                why = f"{job.task.id} now waits for {', '.join(self._waits)}"
                raise Conflict(f"{why}, so it is open again with its work kept", NEXT)
            self._when = f"after merging {job.upstream}, "
            self._to_do()

    def _prove_ahead(self, turn: Turn, tip: str, base: Forecast) -> bool:
        """Prove the branch on a base that is still to come, in the helper's own worktree.

        A failure there may be another tree's or that worktree's, so it refuses nothing and costs nothing.
        """
        session, job, txn = self.session, self.job, self.session.read()
        tree = merged(txn, tip, base.commit)
        if not tree:
            return False
        source = objects.source_id(session.clone, tree)
        waivers = self._record.waivers if self._record else ()
        watched = partial(replace, heartbeat=turn.watch, await_start=turn.await_start)
        try:
            txn.branches.move(txn.base, base.commit)  # never published, as the transaction is only read
            # The base's checkout has no say, as each landing rewrites its files.
            txn.backlog.show_as(txn.base, txn.backlog.at(base.commit))
            if self._measured(txn, source) in self._proofs:
                return True
            work = objects.write_commit(session.clone, tree, [tip, base.commit], "work")
            candidate = Candidate(tree, work, is_checked_out=False, has_untracked=UNTRACKED in waivers)
            judgement = judge(session, txn, job, self._request, candidate, watched)
        except UsageError:
            return False
        is_proved = holds_up(judgement, self._source, waivers)
        if is_proved:
            self._keep(txn, source, judgement)
            self._prepare_squash(judgement.record)
        return is_proved

    def _prepare_squash(self, record: Record | None) -> None:
        try:
            if self._squash and record:
                self._squash.prepare(record)
        except Declined as refusal:
            resume = "" if self._commits else suggest("resume", self.job.root_id).within("run {}, ")
            refusal.advise((resume, "mend that", LAND.within(", then run {}; -m gives a subject")))
            raise

    def _measured(self, txn: Transaction, source: str | None) -> _Measured:
        return _Measured(source, tuple(self.job.checks), regression_of(self.job.task, txn.files))

    def _keep(
        self, txn: Transaction, source: str | None, judgement: Judgement, *, may_share: bool = True
    ) -> None:
        """Remember a proof. Its regression is the start of the work that comes next."""
        self._proofs[self._measured(txn, source)] = judgement.record, judgement.verdict.evidence
        site, regression = judgement.site, judgement.verdict.regression
        if source and regression and may_share:
            site.memory.keep_result(source, regression, in_main=site.is_main and site.holds_work)

    def _commit(self, seen: Inspection) -> None:
        job, paths, message = self.job, changes.edited(seen.status), (self._subject or "").strip()
        # Only a commit can keep a body, a footer, or the mark of a breaking change.
        if paths or "\n" in message or issue_footers(message) or is_breaking(message):
            job.work.commit(job.task, paths, message, self.record.paragraph)
            if self._squash:
                self._squash.note_commit(seen.parents[0])
            job.work.require_source(seen.source, "in a commit hook")
        elif message and not self._squash:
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

    def _judge(self, txn: Transaction, candidate: Candidate | None) -> Judgement:
        """Raise VerificationFailed unless the work is proved. Only a red command spends an attempt."""
        session, job = self.session, self.job
        judgement = judge(session, txn, job, self._request, candidate)
        findings, red = judgement.verdict.findings, judgement.verdict.red
        if not findings:
            self._record, self._evidence = judgement.record, judgement.verdict.evidence
            session.clone.notes.failures.drop(job.task.id)
            return judgement
        if not self._commits or (red and job.is_drained):
            then: Hint = (
                suggest("resume", job.root_id).within(f"run {{}}, fix it in {job.checkout}"),
                FINISH.within(", then {}"),
            )
        elif red and red.result:
            then = spend_on_command(session, job.task, job.work, red.result, self._command)
        else:
            then = self._command.within("then run {}"), ". No attempt is spent"
        for child in job.task.subtree():
            if red and child.marker == DONE and red.command in {*child.commands} - {*job.task.commands}:
                then = then, new_check_for(child.id).within(". If that check is out of date: {}")
        refusal = refusal_for(findings, self._when, then, self._command)
        session.clone.notes.failures.put(refusal.message, job.task.id)
        raise refusal
