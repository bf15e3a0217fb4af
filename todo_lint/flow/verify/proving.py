"""Verify and commit a job's work, and keep up with a base that moves."""

from __future__ import annotations

import os

from todo_lint.flow.backlog.blocking import reopen
from todo_lint.flow.board import Board
from todo_lint.flow.branches import committable, ownership, places, work
from todo_lint.flow.branches.merges import bring_in
from todo_lint.flow.verify import baseline, preparing
from todo_lint.flow.verify.attempts import spend_attempt
from todo_lint.flow.verify.baseline import Baseline
from todo_lint.flow.verify.verifying import Failure, Proof, verify
from todo_lint.flow.verify.yardstick import result_trailer
from todo_lint.formats.tree.model import DONE
from todo_lint.store import checkouts, objects, sending, untracked, worktrees
from todo_lint.store.errors import Conflict, Refusal, VerificationFailed
from todo_lint.store.merging import MergeConflict

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from todo_lint.flow.branches.wording import Rewording
    from todo_lint.flow.replies import Reply
    from todo_lint.flow.session import Session
    from todo_lint.flow.verify.job import Job
    from todo_lint.store.transaction import Transaction


class Prover:
    """With `commits=False` the checkout must be clean: the caller is landing work, not making it."""

    def __init__(
        self,
        session: Session,
        job: Job,
        *,
        commits: bool = True,
        subject: str | None = None,
        ignore_untracked: bool = False,
        fewer_tests: str | None = None,
    ) -> None:
        self.session, self.job, self.commits, self.subject = session, job, commits, subject
        self.ignore_untracked, self.fewer_tests = ignore_untracked, fewer_tests
        self.proof = Proof(job)
        self._when = ""

    def prove(self) -> None:
        """What is verified here is exactly what gets committed."""
        session, job = self.session, self.job
        if not session.clone.has_git:
            self.proof = self._verify()
            return
        preparing.set_up(session, job.checkout, job.root_id)
        if work.conclude_merge(session, job.checkout):
            job.update_baseline(session.view())
        found = checkouts.changes(job.checkout, untracked=True)
        committable.require_settled(found, job.checkout)
        changed = [path for path, status in found.items() if status != "??"]
        if not self.commits and (paths := [*changed, *untracked.strays(found, job.checkout)]):
            raise Conflict(
                f"uncommitted files are in the way of the tests in {job.checkout}: {places.listed(paths)}",
                "move them away, or run `git stash -u` there; then repeat the command",
            )
        if not self.ignore_untracked:
            committable.require_tracked(session, found, job.checkout)
        source = work.source_in(session, job.checkout)
        self.proof = self._verify()
        self._require_same(source, "while they were being verified")
        if not self.ignore_untracked:
            committable.require_no_strays(session, found, job.checkout)
        if changed or work.says_more(self.subject):
            body = "\n".join([f"Refs: {job.task.id}", *self.proof.trailers])
            work.commit(session, job.task, job.checkout, changed, self.subject, body)
            self._require_same(source, "in a commit hook")
        work.push(session, job.checkout)
        self.subject = None
        self.proof.source = source
        session.clone.remember(source, "trusted" if job.task.parent else "verified", job.root_id)
        if self.proof.regression and not self.ignore_untracked:
            run = self.proof.regression
            baseline.remember(session.clone, source, run)
            if session.clone.remote:
                self.proof.trailers.append(result_trailer(source, run.command, Baseline.of(run)))

    def settle(
        self,
        finish: Callable[[Transaction], Reply],
        request: object,
        before_proving: Callable[[Transaction, str], None] = lambda *_: None,
        resolves_conflicts: bool = True,
    ) -> Reply:
        """Merge the upstream in and finish, in one transaction, as soon as that leaves verified source.

        `before_proving` hears of each merge that must be verified, with the branch's tip before it.
        """
        session, job = self.session, self.job
        waits: list[str] = []
        rewordings: list[Rewording] = []

        def step(txn: Transaction) -> Reply | None:
            ownership.require_ours(session, Board(txn), job.root_id, to_land=not self.commits)
            if txn.clone.has_git:
                rewordings[:] = [job.follow_base(txn)]
                if rewordings[0].stops:
                    return None
                before = txn.require_tip(job.branch)
                bring_in(txn, job.branch, job.upstream)
                # The merge may also have given the task another check, a child or a dependency.
                job.task = txn.files(job.branch).tree.by_id.get(job.task.id, job.task)
                waits[:] = self._reopen_if_waiting(txn)
                source = objects.source_id(txn.clone, txn.require_tip(job.branch))
                is_proved = (source, job.checks) == (self.proof.source, self.proof.checks)
                if waits or not is_proved or sending.unsent_work(txn, job.branch):
                    before_proving(txn, before)
                    job.update_baseline(txn)
                    txn.check_out(job.checkout, job.branch)
                    return None
            reply = finish(txn)
            reply["notes"], reply["passed"] = [*self.proof.notes, *reply.get("notes", ())], self.proof.passed
            return reply

        while True:
            try:
                reply = session.transact(step, request=request)
            except MergeConflict as clash:
                if not resolves_conflicts:
                    raise
                session.transact(lambda txn: txn.check_out(job.checkout, job.branch))
                clash.leave_in(session.clone, job.checkout)
                raise Conflict(f"{clash.message} (in {job.checkout})", clash.hint) from clash
            for rewording in rewordings:
                rewording.show(session.clone)
            if reply is not None:
                kept = worktrees.kept_from(session.clone, job.checkout)
                if os.path.isdir(kept) and not os.path.isdir(job.checkout):
                    reply["notes"].append(f"Its untracked files are kept in {kept}.")
                return reply
            if waits:
                message = (
                    f"{job.task.id} now waits for {', '.join(waits)}, so it is open again with its work kept"
                )
                raise Conflict(message, "run `todo-flow next`")
            self._when = f"after merging {job.upstream}, "
            self.prove()

    def _reopen_if_waiting(self, txn: Transaction) -> list[str]:
        task, board = self.job.task, Board(txn)
        if self.job.is_drained:
            return []
        waits = [child.id for child in task.children if child.marker != DONE]
        waits += [need for need in task.needs if not board.is_finished(need, self.job.root_id)]
        if waits:
            reopen(self.session, txn, task.id, "ready")
            if (hold := txn.journal.hold(task.id)) and hold["status"] == "reviewing":
                hold["status"] = "rejected"
        return waits

    def _require_same(self, source: str, when: str) -> None:
        if work.source_in(self.session, self.job.checkout) != source:
            raise Refusal(
                f"tracked files changed {when}; the task stays active and no attempt is spent",
                "look at `git diff`, then run `todo-flow done`; untrack any file that the tests rewrite",
            )

    def _verify(self) -> Proof:
        session, job = self.session, self.job
        try:
            return verify(session, job, self.fewer_tests)
        except Failure as failure:
            if self.commits and not job.is_drained:
                hint = spend_attempt(session, job, failure)
            else:
                hint = (
                    f"run `todo-flow resume {job.root_id}`, fix it in {job.checkout}, then `todo-flow done`"
                )
            run = failure.run
            lines = [f"{self._when}`{run.command}` {failure.reason}", *run.last_lines(20), f"log: {run.log}"]
            refusal = VerificationFailed("\n  ".join(lines), hint)
            refusal.summary = self._when + failure.summary
            raise refusal from failure
