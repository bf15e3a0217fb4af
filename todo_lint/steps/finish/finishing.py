"""`done` and `verify`: prove the active task, and then either finish it or change nothing."""

from typing import NamedTuple

from todo_lint.formats.tree.model import DONE
from todo_lint.steps.board import Board
from todo_lint.steps.describe import TaskInfo, describe
from todo_lint.steps.finish.job import Job, current_job
from todo_lint.steps.finish.judging import Candidate, Judgement, Request, judge, refusal_for, try_again
from todo_lint.steps.finish.landing import Finished, conclude, require_reviewed
from todo_lint.steps.finish.proving import Proof, Prover
from todo_lint.steps.rewording import Rewording
from todo_lint.steps.session import Session, base_of_tree
from todo_lint.steps.site import set_up
from todo_lint.store import merging, objects
from todo_lint.store.branches import Base
from todo_lint.store.errors import Busy, Refusal, VerificationFailed
from todo_lint.store.history import subject
from todo_lint.store.suggestions import FINISH, LAND, suggest
from todo_lint.store.transaction import Transaction
from todo_lint.team.teams import team_of


class Verified(NamedTuple):
    task: TaskInfo
    proof: Proof
    needs_review: bool
    reworded_on: str | None  # the base, if the task was changed there since its claim


def finish_ticked(session: Session) -> None:
    """Finish a child that is ticked on its own branch, on the way to another task."""
    finish(session, Request(), False, None)


def verify(
    session: Session,
    *,
    subject: str | None = None,
    waive: str | None = None,
    ignore_untracked: bool = False,
    fewer_tests: str | None = None,
) -> Verified:
    """Prove the active task as `done` would with these options. Raises VerificationFailed if it would not."""
    request = Request(subject, waive, fewer_tests, ignore_untracked)
    session.transact(lambda _: None, base=_base_of_job)  # for the server's news
    txn = session.read()
    job = current_job(txn)
    rewording = job.follow_base(txn)
    try:
        judgement = _judge_with_upstream(session, txn, job, request)
    except Busy:
        raise
    except VerificationFailed as failure:
        session.clone.notes.failures.put(failure.message, job.task.id)
        raise
    except Refusal as refusal:
        raise VerificationFailed(refusal.message, refusal.advice) from refusal
    session.clone.notes.failures.drop(job.task.id)
    return Verified(
        describe(Board(txn), job.task, job.checkout),
        Proof(judgement.record.evidence, judgement.verdict.evidence),
        needs_review=not job.task.parent and team_of(txn).needs_review(job.root_id),
        reworded_on=txn.base if rewording.stops else None,
    )


def _base_of_job(txn: Transaction) -> Base | None:
    roots = team_of(txn).trees_in_hand() or txn.trees_here()
    return base_of_tree(roots[0])(txn) if roots else None


def finish(
    session: Session, request: Request, merge: bool, once: str | None, root_id: str | None = None
) -> Finished:
    """Prove and commit the active task, then merge a child or drain a root. `merge` lands the root too."""

    def locate(txn: Transaction) -> tuple[Job, Rewording]:
        session.stop_if_repeated(once)
        job = current_job(txn, root_id)
        rewording = job.follow_base(txn)
        if not job.task.parent and (merge or not job.is_drained):
            require_reviewed(txn, job)
        return job, rewording

    job, rewording = session.transact(locate, base=base_of_tree(root_id) if root_id else _base_of_job)
    rewording.show()
    command = LAND if merge else FINISH
    prover = Prover(session, job, request, lands=merge and not job.task.parent, command=command)
    prover.prove()
    if job.task.parent:
        return prover.settle(lambda txn: _merge_child(txn, prover), once)
    return prover.settle(lambda txn: conclude(txn, prover, land=merge), once)


def _merge_child(txn: Transaction, prover: Prover) -> Finished:
    job, task, team = prover.job, prover.job.task, team_of(txn)
    txn.set_task(job.branch, task.id, f"{subject('edit', task.id)}\n\n{prover.record}", marker=DONE, state={})
    txn.merge_child(job.branch, job.upstream, job.checkout)
    if hold := team.hold(task.id):
        hold.stored.pop("needs", None)
    team.tell(task.id, "done")
    board = Board(txn)
    return Finished(describe(board, board.find(task.id), job.checkout), prover.proof, job.upstream)


def _judge_with_upstream(session: Session, txn: Transaction, job: Job, request: Request) -> Judgement:
    """Judge the work as it stands, and then as it will be once the upstream is merged in."""
    clone = session.clone

    def require_proved(candidate: Candidate | None, when: str = "") -> Judgement:
        judgement = judge(session, txn, job, request, candidate)
        if findings := judgement.verdict.findings:
            raise refusal_for(findings, when, try_again(judgement.verdict, suggest("verify")), FINISH)
        return judgement

    set_up(session, job.checkout, job.root_id)
    seen = job.work.inspect(ignore_untracked=request.ignore_untracked)
    if not seen:
        return require_proved(None)
    ours = objects.write_commit(clone, seen.tree, seen.parents, "work")
    judgement = require_proved(Candidate(seen.tree, ours, has_untracked=seen.has_untracked))
    job.work.require_as_inspected(seen, ignore_untracked=request.ignore_untracked)

    theirs = txn.branches.require_tip(job.upstream)
    fork = clone.fork(ours, theirs)
    if not fork or objects.source_id(clone, fork) == objects.source_id(clone, theirs):
        return judgement
    tree = merging.merged_tree(
        txn.backlog, fork, ours, theirs, merging.merge_subject(job.upstream, job.branch)
    )
    tip = objects.write_commit(clone, tree, [ours, theirs], "work")
    merged = Candidate(tree, tip, is_checked_out=False, has_untracked=seen.has_untracked)
    return require_proved(merged, f"with {job.upstream} merged in, ")
