"""What a red command costs the task."""

import os

from todo_lint.flow.backlog.blocking import record_block
from todo_lint.flow.board import Board
from todo_lint.flow.branches import ownership, steps, work
from todo_lint.flow.describe import attempts_of, model_for, tier_of
from todo_lint.flow.finish.job import Job
from todo_lint.flow.session import Session
from todo_lint.formats.markdown import code, escape
from todo_lint.formats.tree.model import ACTIVE, TIERS
from todo_lint.proof import wording
from todo_lint.proof.results import Result, broken, is_offline
from todo_lint.store.transaction import Transaction

ATTEMPTS = 3


def spend_attempt(session: Session, job: Job, failed: Result) -> str:
    """Count a failure. The last one blocks the task, as does a lack of network. Returns what to do next."""
    attempts = min(attempts_of(job.task) + (not is_offline(failed)), ATTEMPTS)
    blocks = is_offline(failed) or attempts == ATTEMPTS
    if blocks and session.clone.has_git:
        work.set_aside(session, job.task, job.checkout)

    def step(txn: Transaction) -> str:
        board = Board(txn)
        ownership.require_ours(session, board, job.root_id)
        task = txn.files(job.branch).tree.by_id.get(job.task.id)
        if not task or task.marker != ACTIVE:
            return "run `todo-flow status`"
        if blocks:
            record_block(session, txn, task.id, _blocker(failed))
            return f"{task.id} is blocked, with its work kept; run `todo-flow next`"
        tier = TIERS[min(TIERS.index(tier_of(task)) + 1, len(TIERS) - 1)]
        state = {**task.state, "attempts": f"{attempts}/{ATTEMPTS}", "tier": tier, "next": "build"}
        steps.set_task(txn, job.branch, task.id, steps.subject("edit", task.id), state=state)
        model = model_for(tier, board.files)
        raised = f"tier {tier} ({model})" if model else f"tier {tier}"
        return f"attempt {attempts}/{ATTEMPTS}, {raised}; fix it, then run `todo-flow done`"

    return session.transact(step)


def _blocker(failed: Result) -> tuple[str, str, str]:
    """Say what failed in our own words. They are committed and pushed, and output may hold secrets."""
    names = f", in {escape(wording.broken_tests(failed))}" if broken(failed) else ""
    error = f"{code(failed.command)} {wording.ending(failed)}{names} (log: {os.path.basename(failed.log)})"
    if is_offline(failed):
        return "no network", error, "restore the network, then make it ready"
    return f"{ATTEMPTS} attempts failed", error, "find the cause, then make it ready"
