"""`done`: verify and commit the active task, then merge it into its parent or drain it."""

from todo_lint.flow.board import Board
from todo_lint.flow.branches import steps
from todo_lint.flow.branches.merges import merge_subject
from todo_lint.flow.describe import describe
from todo_lint.flow.finish.job import Job, current_job
from todo_lint.flow.finish.judging import Request
from todo_lint.flow.finish.landing import conclude, require_reviewed
from todo_lint.flow.finish.proving import Prover
from todo_lint.flow.finish.record import keep_without_git
from todo_lint.flow.replies import Reply
from todo_lint.flow.session import Session
from todo_lint.formats.tree.model import DONE
from todo_lint.store import merging, receipts
from todo_lint.store.transaction import Transaction


def done(
    session: Session,
    *,
    subject: str | None = None,
    merge: bool = False,
    waive: str | None = None,
    ignore_untracked: bool = False,
    fewer_tests: str | None = None,
) -> Reply:
    """With `merge`, a drained root also lands on the base."""
    request = Request(subject, waive, fewer_tests, ignore_untracked)

    def locate(txn: Transaction) -> Job | Reply:
        answers: list[Reply | None] = receipts.take(txn.clone, repr("done"))
        job = next(filter(None, answers), None) or current_job(session, txn)
        if isinstance(job, Job) and not job.task.parent and (merge or not job.is_drained):
            require_reviewed(txn, job)
        return job

    job = session.transact(locate)
    if not isinstance(job, Job):
        return job
    job.rewording.show(session.clone)
    prover = Prover(session, job, request, command="todo-flow done --merge" if merge else "todo-flow done")
    prover.prove()
    if job.task.parent:
        return prover.settle(lambda txn: _merge_child(session, txn, prover), "done")
    return prover.settle(lambda txn: conclude(session, txn, prover, land=merge), "done")


def _merge_child(session: Session, txn: Transaction, prover: Prover) -> Reply:
    job, task = prover.job, prover.job.task
    assert task.parent
    message = f"{steps.subject('edit', task.id)}\n\n{prover.record}"
    steps.set_task(txn, job.branch, task.id, message, marker=DONE, state={})
    if txn.clone.has_git:
        merging.merge(txn, job.upstream, job.branch, merge_subject(job.branch, job.upstream))
        txn.check_out(job.checkout, job.upstream)
        txn.move(job.branch, None)
    else:
        keep_without_git(txn.clone, prover.record)
    if hold := txn.journal.hold(task.id):
        hold.pop("needs", None)
    txn.journal.tell(task.id, "done", session.handle)
    board = Board(txn)
    info = describe(board, board.find(task.id), job.checkout)
    return {
        "message": f"{task.id} is verified and merged into {task.parent.id}.",
        "task": info,
        "command": "todo-flow next",
    }
