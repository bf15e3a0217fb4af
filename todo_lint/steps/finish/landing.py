"""Getting a root onto the base: draining and landing it, and `merge` and `refresh` for one that waits."""

import shlex
from pathlib import Path
from typing import NamedTuple

from todo_lint.formats.ids import root_of
from todo_lint.proof.memory import Memory
from todo_lint.steps import claims
from todo_lint.steps.board import Board
from todo_lint.steps.describe import TaskInfo, describe
from todo_lint.steps.finish.draining import complete_drain, drain
from todo_lint.steps.finish.job import Job, drained_job
from todo_lint.steps.finish.judging import Request
from todo_lint.steps.finish.proving import Proof, Prover
from todo_lint.steps.session import Session, base_of_tree
from todo_lint.store import changes, landed
from todo_lint.store.errors import Refusal
from todo_lint.store.remarks import Ended, PullRequest
from todo_lint.store.replaying import straighten
from todo_lint.store.suggestions import LAND, NEXT, Hint, review_of, suggest
from todo_lint.store.transaction import Transaction
from todo_lint.team.holds import Event
from todo_lint.team.teams import team_of


class Finished(NamedTuple):
    """A task that is proved. Its state says how far it got: done, drained or archived."""

    task: TaskInfo
    proof: Proof
    branch: str  # where its work is now
    pull_request: PullRequest | None = None


class AlreadyLanded(NamedTuple):
    root_id: str
    base: str


class Refreshed(NamedTuple):
    base: str
    ended: list[Ended]
    tasks: list[TaskInfo]
    failures: dict[str | None, Refusal]  # by root; None stands for the only one that was asked for


def conclude(txn: Transaction, prover: Prover, *, land: bool) -> Finished:
    """Drain a verified root whose branch has all of the base, and land it if asked."""
    job, root_id, clone = prover.job, prover.job.root_id, txn.clone
    info = describe(Board(txn), job.task, job.checkout)
    if land or not job.is_drained:
        require_reviewed(txn, job)
    if root_id in txn.backlog.on(job.branch).tree.by_id:
        drain(txn, job.branch, root_id, prover.record)
    else:
        complete_drain(txn, job.branch, job.task, prover.record)
    # Filling the requirements matrix changes source that no test depends on.
    if source := txn.history.source_of(job.branch):
        clone.notes.verified.put(source, root_id)
        for entry in txn.backlog.on(job.branch).archive.archive_entries(root_id):
            Memory(Path(clone.notes.folder)).keep_proved(entry.text, source)
    if txn.deliver(root_id, land=land, squash=prover.squash):
        claims.close_landed(txn, root_id)
        info["state"] = "archived"
        info["worktree"] = clone.home if clone.is_own_worktree(job.checkout) else job.checkout
        return Finished(info, prover.proof, txn.base)
    if hold := team_of(txn).hold(root_id):
        hold.move(Event.DRAIN)
    info["state"] = "drained"
    return Finished(info, prover.proof, job.branch, txn.pull_request)


def require_reviewed(txn: Transaction, job: Job) -> None:
    if team_of(txn).needs_review(job.root_id):
        hint: Hint = review_of(job.root_id)
        if job.is_drained:
            hint = f"on {job.branch}, undo the drain with `git revert ':/drain {job.root_id}'`, then ", hint
        raise Refusal(f"{job.root_id} needs a review to land", hint)


def merge(session: Session, root_id: str | None = None) -> Finished | AlreadyLanded:
    """Land a drained root, verifying again unless its source is exactly what was verified."""
    session.clone.require_git("merge")

    def find_landed(txn: Transaction) -> AlreadyLanded | None:
        wanted = root_of(root_id.upper()) if root_id else team_of(txn).current_root
        if not wanted or not landed.has_landed(txn, wanted):
            return None
        txn.branches.follow(txn.base)
        claims.tidy(txn)
        return AlreadyLanded(wanted, txn.base)

    return session.transact(find_landed, base=base_of_tree(root_id)) or _go_on(session, root_id, land=True)


def refresh(
    session: Session, root_id: str | None = None, *, every: bool = False, rebase: bool = False
) -> Refreshed:
    """Merge the base into waiting branches, so that their pull requests stop conflicting.

    With `rebase`, or the setting `rebase-pull-requests`, they are left with no merge.
    """
    session.clone.require_git("refresh")

    def survey(txn: Transaction) -> tuple[Refreshed, list[str | None]]:
        txn.branches.follow(txn.base)
        refreshed, board = Refreshed(txn.base, claims.tidy(txn), [], {}), Board(txn)
        if every:
            return refreshed, [
                name for name in board.drained() if name in board.team.holds or txn.owns_claim(name)
            ]
        return refreshed, [] if root_id and board.files.archive.archives(root_id.upper()) else [root_id]

    refreshed, waiting = session.transact(survey, base=None if every else base_of_tree(root_id))
    for name in waiting:
        try:
            refreshed.tasks.append(_go_on(session, name, land=False, rebase=rebase).task)
        except Refusal as refusal:
            refreshed.failures[name if every else None] = refusal
    return refreshed


def _go_on(session: Session, root_id: str | None, *, land: bool, rebase: bool = False) -> Finished:
    """Bring a drained root up to date and finish it. A checkout is borrowed only if tests must run."""

    def locate(txn: Transaction) -> tuple[Job, str | None, bool]:
        board = Board(txn)
        wanted, here = _drained_root(board, root_id), txn.checkouts.branch_here
        claims.require_ours(board, wanted, to_land=True)
        is_meant = here and not board.team.is_agent and claims.was_in_place(txn, wanted)
        checkout = txn.checkouts.choose(wanted, worktree=not (is_meant and changes.is_clean(txn.clone.here)))
        return drained_job(board, wanted, checkout), here, not txn.checkouts.of_tree(wanted)

    job, branch_here, is_borrowed = session.transact(locate)
    prover = Prover(session, job, Request(), commits=False, lands=land)
    prover.trust(session.clone.notes.verified.get(job.root_id), job.checks)

    def finish_and_return(txn: Transaction) -> Finished:
        finished = conclude(txn, prover, land=land)
        if rebase:
            straighten(txn.backlog, job.branch)
        if is_borrowed and job.branch in txn.checkouts.of:
            if txn.clone.is_own_worktree(job.checkout):
                txn.checkouts.remove(job.checkout)
            elif branch_here:
                txn.checkouts.switch(job.checkout, branch_here)
        return finished

    return prover.settle(finish_and_return, None)


def _drained_root(board: Board, root_id: str | None) -> str:
    team = board.team
    wanted = board.find_root(root_id).id if root_id else team.current_root
    if not wanted:
        drained = [name for name in board.drained() if board.holder(name) == team.handle]
        if len(drained) != 1:
            hint = f"name one of {shlex.join(drained)}" if drained else NEXT
            raise Refusal("several trees wait to land" if drained else "no drained tree waits to land", hint)
        wanted = drained[0]
    if board.live(wanted):
        verb = "resume" if board.is_claimed(wanted) else "claim"
        raise Refusal(f"{wanted} is not drained yet", (suggest(verb, wanted), LAND.within(", then {}")))
    return wanted
