"""Getting a drained root onto the base: by a merge, or by a pull request that is kept mergeable."""

from pathlib import Path

from todo_lint.flow import presence
from todo_lint.flow.board import Board
from todo_lint.flow.branches import places
from todo_lint.flow.branches.merges import merge_subject
from todo_lint.flow.branches.pulls import pull_request_command
from todo_lint.flow.describe import describe
from todo_lint.flow.finish.draining import complete_drain, drain
from todo_lint.flow.finish.job import Job
from todo_lint.flow.finish.proving import Prover
from todo_lint.flow.finish.record import keep_without_git
from todo_lint.flow.replies import Reply
from todo_lint.flow.session import Session
from todo_lint.proof.memory import Memory
from todo_lint.store import objects
from todo_lint.store.errors import Refusal
from todo_lint.store.transaction import Transaction
from todo_lint.store.view import View


def conclude(session: Session, txn: Transaction, prover: Prover, *, land: bool) -> Reply:
    """Drain a verified root whose branch has all of the base, and land it if asked."""
    job, root_id = prover.job, prover.job.root_id
    info = describe(Board(txn), job.task, job.checkout)
    if land or not job.is_drained:
        require_reviewed(txn, job)
    if root_id in txn.files(job.branch).tree.by_id:
        drain(txn, job.branch, root_id, prover.record)
    else:
        complete_drain(txn, job.branch, job.task, prover.record)
    info["state"] = "drained"
    reply: Reply = {"task": info, "landed": False, "command": "todo-flow next"}
    if not txn.clone.has_git:
        keep_without_git(txn.clone, prover.record)
        info["state"] = "archived"
        return reply | {"message": f"{root_id} is verified and archived.", "landed": True}
    # Filling the requirements matrix changes source that no test depends on.
    source = objects.source_id(txn.clone, txn.require_tip(job.branch))
    txn.clone.remember(source, "verified", root_id)
    for entry in txn.files(job.branch).changelog.archive_entries(root_id):
        Memory(Path(txn.clone.local())).keep_proved(entry.text, source)
    if land and not txn.is_protected:
        _land(session, txn, job)
        info["state"] = "archived"
        info["worktree"] = txn.clone.home if txn.clone.is_own_worktree(job.checkout) else job.checkout
        return reply | {"message": f"{root_id} is verified and landed on {txn.base}.", "landed": True}
    txn.share(job.branch)
    if hold := txn.journal.hold(root_id):
        hold["status"] = "drained"
    reply["message"] = f"{root_id} is verified and drained on {job.branch}."
    if txn.is_protected:
        reply["command"] = reply["pull_request"] = pull_request_command(
            txn, job.branch, f"{root_id}: {job.task.title}", prover.record.evidence
        )
    else:
        reply["command"] = f"todo-flow merge {root_id}"
    return reply


def require_reviewed(view: View, job: Job) -> None:
    """Under a protected base, fixes to an approved root are judged in its pull request."""
    if presence.needs_review(view, job.root_id):
        review = f'run `todo-flow review {job.root_id} -m "what to look at"`'
        undo = f"on {job.branch}, undo the drain with `git revert ':/drain {job.root_id}'`, then "
        raise Refusal(f"{job.root_id} needs a review to land", undo * job.is_drained + review)


def _land(session: Session, txn: Transaction, job: Job) -> None:
    base, tip = txn.require_tip(txn.base), txn.require_tip(job.branch)
    commit = txn.create_commit(f"{tip}^{{tree}}", [base, tip], merge_subject(job.branch, txn.base))
    txn.lint(txn.base, txn.at(commit), txn.settings.files, commit)
    txn.move(txn.base, commit)
    places.vacate(txn, job.branch)
    txn.move(job.branch, None)
    txn.journal.tell(job.root_id, "landed", session.handle)
    txn.journal.close(job.root_id)
