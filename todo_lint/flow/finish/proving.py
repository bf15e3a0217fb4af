"""Proving and committing a job's work, and keeping up with a base that moves."""

import os
import textwrap
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from todo_lint.flow.backlog.blocking import reopen
from todo_lint.flow.board import Board
from todo_lint.flow.branches import committable, ownership, places, preparing, work
from todo_lint.flow.branches.merges import bring_in
from todo_lint.flow.branches.wording import Rewording
from todo_lint.flow.finish.attempts import spend_attempt
from todo_lint.flow.finish.job import Job
from todo_lint.flow.finish.judging import UNTRACKED, Judgement, Request, Work, judge, refusal_for
from todo_lint.flow.finish.record import Record, Records
from todo_lint.flow.replies import Reply
from todo_lint.flow.session import Session
from todo_lint.formats.tree.model import DONE
from todo_lint.proof import git
from todo_lint.store import checkouts, objects, sending, untracked, worktrees
from todo_lint.store.errors import Conflict, Refusal
from todo_lint.store.merging import MergeConflict
from todo_lint.store.transaction import Transaction


class Prover:
    """With `commits=False` the checkout must be clean: the caller is landing work, not making it.

    `command` is what the caller ran, for the hints.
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
        self.source = ""  # the fingerprint of what was proved
        self._checks = job.checks
        self._record: Record | None = None
        self._judgement: Judgement | None = None
        self._when = ""

    @property
    def record(self) -> Record:
        """What the proof has to say. There is one by the time that `settle` finishes."""
        assert self._record
        return self._record

    def trust(self, source: str, checks: list[str]) -> None:
        """Take over an earlier proof of this source by these commands, if the branch has its record."""
        self._record = Records(self.session.view(), self.job.task, self.job.branch).own
        if self._record:
            self.source, self._checks = source, checks

    def prove(self) -> None:
        """Prove the work in the checkout, and commit exactly that."""
        session, job = self.session, self.job
        if not session.clone.has_git:
            self._judge(None)
            return
        preparing.set_up(session, job.checkout, job.root_id)
        work.conclude_merge(session, job.checkout)
        found = checkouts.changes(job.checkout, untracked=True)
        committable.require_settled(found, job.checkout)
        changed = [path for path, status in found.items() if status != "??"]
        if not self._commits and (paths := [*changed, *untracked.strays(found, job.checkout)]):
            raise Conflict(
                f"uncommitted files are in the way of the tests in {job.checkout}: {places.listed(paths)}",
                "move them away, or run `git stash -u` there; then repeat the command",
            )
        has_untracked = inspect(session, found, job.checkout, self._request)
        # Landing work does not take back what its worker waived.
        has_untracked |= not self._commits and self._record is not None and UNTRACKED in self._record.waivers
        tree, head = git.working_tree(Path(job.checkout)), session.clone.head_of(job.checkout)[0]
        source = objects.source_id(session.clone, tree)
        judgement = self._judge(Work(tree, head, has_untracked=has_untracked))
        require_as_inspected(session, found, job.checkout, self._request, source)
        if changed or work.says_more(self._subject):
            evidence = "\n".join(map(_wrapped, self.record.evidence))
            work.commit(session, job.task, job.checkout, changed, self._subject, evidence)
            _require_same(session, job.checkout, source, "in a commit hook")
        elif self._subject:
            session.notes.append("The work was committed already, so no commit has the subject from -m.")
        work.push(session, job.checkout)
        self._subject, self.source = None, source
        if not job.task.parent:
            session.clone.remember(source, "verified", job.root_id)
        if judgement.verdict.regression and not has_untracked:
            site = judgement.site
            site.memory.keep_result(source, judgement.verdict.regression, in_main=site.is_main)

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
            ownership.require_ours(session, Board(txn), job.root_id, to_land=not self._commits)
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
                is_proved = (source, job.checks) == (self.source, self._checks)
                if waits or not is_proved or sending.unsent_work(txn, job.branch):
                    before_proving(txn, before)
                    txn.check_out(job.checkout, job.branch)
                    return None
            return self._with_evidence(finish(txn))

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

    def _with_evidence(self, reply: Reply) -> Reply:
        reply["notes"], reply["passed"] = [*self.record.evidence, *reply.get("notes", ())], None
        if self._judgement:
            evidence = self._judgement.verdict.evidence
            reply["passed"], reply["evidence"] = evidence.passed, asdict(evidence)
        return reply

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

    def _judge(self, subject: Work | None) -> Judgement:
        """Raise VerificationFailed unless the work is proved. Only a red command spends an attempt."""
        session, job = self.session, self.job
        judgement = judge(session, session.view(), job, self._request, subject)
        findings, red = judgement.verdict.findings, judgement.verdict.red
        if not findings:
            self._judgement, self._record, self._checks = judgement, judgement.record, job.checks
            return judgement
        if not self._commits or (red and job.is_drained):
            then = f"run `todo-flow resume {job.root_id}`, fix it in {job.checkout}, then `todo-flow done`"
        elif red and red.result:
            then = spend_attempt(session, job, red.result)
            for child in (one for one in job.task.subtree() if one.marker == DONE and one is not job.task):
                if red.command in child.commands and red.command not in job.task.commands:
                    then += f'. If that check is out of date: `todo-flow edit {child.id} --run "COMMAND"`'
        else:
            then = f"then run `{self._command}`. No attempt is spent"
        raise refusal_for(findings, self._when, then, self._command)


def inspect(session: Session, found: dict[str, str], checkout: str, request: Request) -> bool:
    """Refuse files that the tests would see and a commit would lack. True if the request lets some pass."""
    try:
        committable.require_tracked(session, found, checkout)
    except Refusal:
        if not request.ignore_untracked:
            raise
        return True
    return False


def require_as_inspected(
    session: Session, found: dict[str, str], checkout: str, request: Request, source: str
) -> None:
    """Refuse if the runs changed the source, or showed an untracked file to be none of theirs."""
    _require_same(session, checkout, source, "while they were being verified")
    if not request.ignore_untracked:
        committable.require_no_strays(session, found, checkout)


def _require_same(session: Session, checkout: str, source: str, when: str) -> None:
    if objects.source_id(session.clone, git.working_tree(Path(checkout))) != source:
        raise Refusal(
            f"tracked files changed {when}; the task stays active and no attempt is spent",
            "look at `git diff`, then run `todo-flow done`; untrack any file that the tests rewrite",
        )


def _wrapped(line: str) -> str:
    """Fold a line for a commit message, whose width a hook may limit."""
    return textwrap.fill(line, 72, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False)
