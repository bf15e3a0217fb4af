"""What a failure costs: an attempt and a step up in tier, and in the end the task's being blocked."""

import os

from todo_lint.formats.markdown import code, escape
from todo_lint.formats.tree.model import ACTIVE, TIERS, Task
from todo_lint.proof import wording
from todo_lint.proof.results import Result, broken, is_offline
from todo_lint.steps.backlog.blocking import record_block
from todo_lint.steps.board import Board
from todo_lint.steps.claims import require_ours
from todo_lint.steps.describe import attempts_of, model_for, tier_of
from todo_lint.steps.session import Session
from todo_lint.store.history import subject
from todo_lint.store.suggestions import NEXT, STATUS, Hint, Suggestion
from todo_lint.store.transaction import Transaction
from todo_lint.store.work import Work

ATTEMPTS = 3


def spend_on_command(session: Session, task: Task, work: Work, failed: Result, then: Suggestion) -> Hint:
    """Spend an attempt on a red command. A lack of network blocks the task at once."""
    # In our own words: they are committed and pushed, and output may hold secrets.
    names = f", in {escape(wording.broken_tests(failed))}" if broken(failed) else ""
    error = f"{code(failed.command)} {wording.ending(failed)}{names} (log: {os.path.basename(failed.log)})"
    if is_offline(failed):
        blocker = "no network", error, "restore the network, then make it ready"
        return block_with_work(session, task, work, blocker)
    return spend(session, task, work, error, then)


def spend(session: Session, task: Task, work: Work, error: str, then: Suggestion) -> Hint:
    """Count a failure, and return the hint. `then` is the command to run once the work is mended."""
    attempts = attempts_of(task) + 1
    if attempts >= ATTEMPTS:
        blocker = f"{ATTEMPTS} attempts failed", error, "find the cause, then make it ready"
        return block_with_work(session, task, work, blocker)

    def step(txn: Transaction) -> Hint:
        board = Board(txn)
        if not (active := _still_active(board, task)):
            return STATUS
        tier = TIERS[min(TIERS.index(tier_of(active)) + 1, len(TIERS) - 1)]
        state = {**active.state, "attempts": f"{attempts}/{ATTEMPTS}", "tier": tier, "next": "build"}
        txn.set_task(board.home_of(active), task.id, subject("edit", task.id), state=state)
        model = model_for(tier, board.files)
        raised = f"tier {tier} ({model})" if model else f"tier {tier}"
        return f"attempt {attempts}/{ATTEMPTS}, {raised}; fix it", then.within(", then run {}")

    return session.transact(step)


def block_with_work(session: Session, task: Task, work: Work, blocker: tuple[str, str, str]) -> Hint:
    session.remarks += work.set_aside(task)

    def step(txn: Transaction) -> Hint:
        if not _still_active(Board(txn), task):
            return STATUS
        record_block(txn, task.id, blocker)
        return (f"{task.id} is blocked, with its work kept", NEXT.within("; run {}"))

    return session.transact(step)


def _still_active(board: Board, task: Task) -> Task | None:
    require_ours(board, task.root.id)
    now = board.txn.backlog.on(board.home_of(task)).tree.by_id.get(task.id)
    return now if now and now.marker == ACTIVE else None
