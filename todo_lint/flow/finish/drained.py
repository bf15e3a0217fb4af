"""`merge` and `refresh`: a drained root that waits is brought up to date, and landed if asked."""

from __future__ import annotations

import shlex

from todo_lint.flow.board import Board
from todo_lint.flow.branches import ownership, places
from todo_lint.flow.branches.landed import tidy_landed
from todo_lint.flow.finish.job import Job, before_drain
from todo_lint.flow.finish.judging import Request
from todo_lint.flow.finish.landing import conclude
from todo_lint.flow.finish.proving import Prover
from todo_lint.formats.ids import root_of
from todo_lint.store import checkouts
from todo_lint.store.errors import Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.flow.replies import Reply
    from todo_lint.flow.session import Session
    from todo_lint.store.transaction import Transaction


def merge(session: Session, root_id: str | None = None) -> Reply:
    """Land a drained root, verifying again unless its source is exactly what was verified."""
    session.require_git("merge")
    if reply := session.transact(lambda txn: _already_landed(session, txn, root_id)):
        return reply
    return _with_drained(session, root_id, land=True)


def refresh(session: Session, root_id: str | None = None, *, every: bool = False) -> Reply:
    """Merge the base into waiting branches, so that their pull requests stop conflicting."""
    session.require_git("refresh")

    def survey(txn: Transaction) -> tuple[list[str], list[str | None]]:
        txn.follow(txn.base)
        landed = tidy_landed(txn, session.handle)
        board = Board(txn)
        if not every:
            return landed, [] if root_id and board.files.changelog.archives(root_id.upper()) else [root_id]
        return landed, [
            one for one in board.drained() if one in board.holds or ownership.is_this_clones(txn, one)
        ]

    lines, waiting = session.transact(survey)
    tasks = []
    failures: list[tuple[str | None, Refusal]] = []
    for one in waiting:
        try:
            reply = _with_drained(session, one, land=False)
        except Refusal as refusal:
            failures.append((one, refusal))
        else:
            tasks.append(reply["task"])
            lines.append(f"{reply['task']['id']} is up to date with {session.clone.base}.")
    if failures:
        first = failures[0][1]
        first.message = "\n".join([*(f"{one}: " * every + why.message for one, why in failures), *lines])
        raise first
    return {
        "message": "\n".join(lines) or "No branch is waiting.",
        "tasks": tasks,
        "command": "todo-flow status",
    }


def _already_landed(session: Session, txn: Transaction, root_id: str | None) -> Reply | None:
    wanted = root_of(root_id.upper()) if root_id else session.current_root(txn)
    session.focus(txn, wanted)
    files = txn.files(txn.base)
    if not wanted or wanted in files.tree.by_id or not files.changelog.archives(wanted):
        return None
    txn.follow(txn.base)
    tidy_landed(txn, session.handle)
    return {"message": f"{wanted} has landed on {txn.base}.", "landed": True, "command": "todo-flow next"}


def _with_drained(session: Session, root_id: str | None, *, land: bool) -> Reply:
    """Bring a drained root up to date and finish it. A checkout is borrowed only if tests must run."""

    def locate(txn: Transaction) -> tuple[Job, str | None, bool]:
        board = Board(txn)
        wanted = _drained_root(session, board, root_id)
        session.focus(txn, wanted)
        ownership.require_ours(session, board, wanted, to_land=True)
        here = txn.branch_here
        can_borrow = (
            here
            and not session.handle
            and ownership.was_in_place(txn, wanted)
            and checkouts.is_clean(txn.clone.here)
        )
        checkout = places.choose_checkout(txn, wanted, worktree=not can_borrow)
        return Job(board, before_drain(board, wanted), checkout), here, not places.checkout_of(txn, wanted)

    job, branch_here, is_borrowed = session.transact(locate)
    prover = Prover(session, job, Request(), commits=False)
    prover.trust(session.clone.recall("verified", job.root_id) or "", job.checks)

    def finish_and_return(txn: Transaction) -> Reply:
        reply = conclude(session, txn, prover, land=land)
        if is_borrowed and job.branch in txn.checkouts:
            if txn.clone.is_own_worktree(job.checkout):
                txn.remove_worktree(job.checkout)
            elif branch_here:
                txn.check_out(job.checkout, branch_here)
        return reply

    return prover.settle(finish_and_return, None)


def _drained_root(session: Session, board: Board, root_id: str | None) -> str:
    wanted = board.find_root(root_id).id if root_id else session.current_root(board.view)
    if not wanted:
        drained = [one for one in board.drained() if board.holder(one) == session.handle]
        if len(drained) != 1:
            hint = f"name one of {shlex.join(drained)}" if drained else "run `todo-flow next`"
            raise Refusal("several trees wait to land" if drained else "no drained tree waits to land", hint)
        wanted = drained[0]
    if board.live(wanted):
        verb = "resume" if board.is_claimed(wanted) else "claim"
        raise Refusal(
            f"{wanted} is not drained yet", f"run `todo-flow {verb} {wanted}`, then `todo-flow done --merge`"
        )
    return wanted
