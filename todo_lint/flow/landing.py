"""Getting a drained root onto the base: by a merge, or by a pull request that is kept mergeable."""

from __future__ import annotations

import shlex

from todo_lint.flow import claims, places, presence
from todo_lint.flow.board import Board
from todo_lint.flow.describe import describe
from todo_lint.flow.draining import complete_matrix, drain
from todo_lint.flow.job import Job, before_drain
from todo_lint.flow.merges import merge_subject
from todo_lint.flow.proving import Prover
from todo_lint.flow.pulls import pull_request_command, tidy_landed
from todo_lint.formats.ids import root_of
from todo_lint.store import checkouts, objects
from todo_lint.store.errors import Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from todo_lint.flow.replies import Reply
    from todo_lint.flow.session import Session
    from todo_lint.store.transaction import Transaction
    from todo_lint.store.view import View


def conclude(session: Session, txn: Transaction, prover: Prover, *, land: bool) -> Reply:
    """Drain a verified root whose branch has all of the base, and land it if asked."""
    job, root_id = prover.job, prover.job.root_id
    info = describe(Board(txn), job.task, job.checkout)
    if land or not job.is_drained:
        require_reviewed(txn, job)
    if root_id in txn.files(job.branch).tree.by_id:
        drain(txn, job.branch, root_id, prover.proof.trailers)
    else:
        complete_matrix(txn, job.branch, job.task)
    info["state"] = "drained"
    reply: Reply = {"task": info, "landed": False, "command": "todo-flow next"}
    if not txn.clone.has_git:
        info["state"] = "archived"
        return reply | {"message": f"{root_id} is verified and archived.", "landed": True}
    # Filling the requirements matrix changes source that no test depends on.
    txn.clone.remember(objects.source_id(txn.clone, txn.require_tip(job.branch)), "verified", root_id)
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
            txn, job.branch, f"{root_id}: {job.task.title}"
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


def merge(session: Session, root_id: str | None = None) -> Reply:
    """Land a drained root, verifying again unless its source is exactly what was verified."""
    session.require_git("merge")
    if reply := session.transact(lambda txn: _already_landed(session, txn, root_id)):
        return reply
    return _with_drained(session, root_id, lambda txn, prover: conclude(session, txn, prover, land=True))


def refresh(session: Session, root_id: str | None = None, *, every: bool = False) -> Reply:
    """Merge the base into waiting branches, so that their pull requests stop conflicting."""
    session.require_git("refresh")

    def survey(txn: Transaction) -> tuple[list[str], list[str | None]]:
        txn.follow(txn.base)
        landed = tidy_landed(txn, session.handle)
        board = Board(txn)
        if not every:
            return landed, [] if root_id and board.files.changelog.archives(root_id.upper()) else [root_id]
        waiting = [root.id for root in board.roots if board.is_claimed(root.id) and not board.live(root.id)]
        return landed, [one for one in waiting if one in board.holds or claims.is_this_clones(txn, one)]

    landed, waiting = session.transact(survey)
    lines, tasks = [f"{one} has landed." for one in landed], []
    failures: list[tuple[str | None, Refusal]] = []
    for one in waiting:
        try:
            reply = _with_drained(
                session, one, lambda txn, prover: conclude(session, txn, prover, land=False)
            )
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


def _with_drained(
    session: Session, root_id: str | None, finish: Callable[[Transaction, Prover], Reply]
) -> Reply:
    """Bring a drained root up to date and finish it. A checkout is borrowed only if tests must run."""

    def locate(txn: Transaction) -> tuple[Job, str | None, bool]:
        board = Board(txn)
        wanted = _drained_root(session, board, root_id)
        session.focus(txn, wanted)
        claims.require_ours(session, board, wanted, to_land=True)
        here = txn.branch_here
        can_borrow = (
            here
            and not session.handle
            and claims.was_in_place(txn, wanted)
            and checkouts.is_clean(txn.clone.here)
        )
        checkout = places.choose_checkout(txn, wanted, worktree=not can_borrow)
        return Job(board, before_drain(board, wanted), checkout), here, not places.checkout_of(txn, wanted)

    job, branch_here, is_borrowed = session.transact(locate)
    prover = Prover(session, job, commits=False)
    prover.proof.source = session.clone.recall("verified", job.root_id) or ""

    def finish_and_return(txn: Transaction) -> Reply:
        reply = finish(txn, prover)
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
        drained = [root.id for root in board.roots if board.is_claimed(root.id) and not board.live(root.id)]
        drained = [one for one in drained if board.holder(one) == session.handle]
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
