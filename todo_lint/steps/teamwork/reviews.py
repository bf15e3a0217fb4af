"""The review loop: hand a root over, take someone else's, approve or reject it."""

from typing import NamedTuple

from todo_lint.formats.tree.model import TIERS
from todo_lint.steps.backlog import fields
from todo_lint.steps.board import Board
from todo_lint.steps.claims import require_ours
from todo_lint.steps.describe import TaskInfo, describe, model_for, tier_of
from todo_lint.steps.finish.job import Job, current_job
from todo_lint.steps.finish.judging import Request
from todo_lint.steps.finish.landing import Finished, conclude
from todo_lint.steps.finish.proving import Prover
from todo_lint.steps.rewording import Rewording
from todo_lint.steps.session import Session, base_of_tree
from todo_lint.steps.site import make_ready
from todo_lint.steps.start.turns import handoffs
from todo_lint.steps.teamwork.talk import post, unread_comments
from todo_lint.store.branches import Base
from todo_lint.store.errors import Conflict, Declined, NothingToDo, Refusal, VerificationFailed
from todo_lint.store.history import subject
from todo_lint.store.journal import Handoff
from todo_lint.store.merging import MergeConflict
from todo_lint.store.suggestions import FINISH, NEXT, NEXT_REVIEW, WAIT, review_of, suggest
from todo_lint.store.transaction import Transaction
from todo_lint.team.holds import Event, Hold, Stage
from todo_lint.team.teams import PM, REVIEWER, team_of

REJECTIONS = 3


class ToReview(NamedTuple):
    task: TaskInfo
    worker: str
    handoff: Handoff
    files: list[str]


class SentBack(NamedTuple):
    task: TaskInfo
    worker: str
    rejections: int
    stage: Stage


def review(
    session: Session,
    root_id: str,
    note: str,
    *,
    waive: str | None = None,
    ignore_untracked: bool = False,
    fewer_tests: str | None = None,
) -> Finished:
    """Prove and commit as `done` does, then hand the root over undrained."""
    session.require_handle()
    fields.required(note[:1000], "the note")
    session.screen(note, waive, fewer_tests)
    return hand_over(session, root_id, note, Request(None, waive, fewer_tests, ignore_untracked))


def hand_over(session: Session, root_id: str, note: str, request: Request) -> Finished:
    def locate(txn: Transaction) -> tuple[Job, Rewording]:
        session.stop_if_repeated(("review", root_id))
        board = Board(txn)
        root = board.find_root(root_id)
        require_ours(board, root.id)
        job = current_job(txn)
        if job.task.id != root.id or job.is_drained:
            raise Refusal(
                f"only a root that is the active task can be reviewed, and yours is {job.task.id}",
                FINISH if job.task.parent else NEXT,
            )
        return job, job.follow_base(txn)

    job, rewording = session.transact(locate, base=base_of_tree(root_id))
    rewording.show()
    prover = Prover(session, job, request, command=review_of(job.root_id))
    prover.prove()

    def pass_on(txn: Transaction) -> Finished:
        _set_step(txn, job.root_id, "drain", f"\n\n{prover.record}")
        team, source = team_of(txn), txn.history.source_of(job.branch) or ""
        team.take(job.root_id)
        hold = team.holds[job.root_id]
        hold.move(Event.HAND_OVER)
        hold.stored["handoff"] = {
            "note": note,
            "source": source,
            "verified": source,
            "checks": job.checks,
            "fewer_tests": request.fewer_tests,
            "evidence": list(prover.record.evidence),
        }
        post(txn, job.root_id, "review", note, team.with_role(REVIEWER))
        return Finished(describe(Board(txn), job.task, job.checkout), prover.proof, job.branch)

    return prover.settle(pass_on, ("review", root_id))


def next_review(session: Session, *, lane: str | None = None) -> ToReview:
    """Claim someone else's hand-off."""
    handle = session.require_handle()

    def choose(board: Board) -> str:
        lanes = [board.require_lane(lane)] if lane else board.team.agent(handle)["lanes"]
        if root_id := next(handoffs(board, handle, lanes), None):
            return root_id
        raise NothingToDo("nothing waits for your review", WAIT)

    def find_base(txn: Transaction) -> Base | None:
        return base_of_tree(choose(Board(txn)))(txn)

    def step(txn: Transaction) -> ToReview:
        board = Board(txn)
        root_id = choose(board)
        hold, root = _begin(board, handle, root_id), board.find(root_id)
        checkout, branch = txn.checkouts.choose(root_id, worktree=True), txn.branches.of_tasks[root_id]
        txn.checkouts.switch(checkout, branch)
        info = describe(board, root, checkout)
        info["tier"] = max(map(tier_of, root.subtree()), key=TIERS.index)
        info["model"] = model_for(info["tier"], board.files)
        return ToReview(info, hold.worker, hold.handoff, txn.history.changed_by(branch))

    taken = session.transact(step, base=find_base)
    info = taken.task
    make_ready(session, info["worktree"] or "", info["id"])
    unread = unread_comments(session, info["id"])
    info["comments"] = [comment for comment in unread if comment["text"] != taken.handoff["note"]]
    return taken


def approve(session: Session, root_id: str, text: str) -> Finished:
    """Drain and land exactly what was reviewed, verifying again if the base moved."""
    handle, root_id = session.require_handle(), root_id.upper()
    fields.required(text[:1000], "the text")
    session.screen(text)

    def locate(txn: Transaction) -> tuple[Job, Hold]:
        session.stop_if_repeated(("approve", root_id))
        board = Board(txn)
        hold = _begin(board, handle, root_id)
        _require_unchanged(txn, root_id, txn.history.source_of(txn.branches.of_tasks[root_id]))
        return Job(board, board.find(root_id), txn.checkouts.choose(root_id, worktree=True)), hold

    job, hold = session.transact(locate, base=base_of_tree(root_id))
    prover = Prover(session, job, Request(fewer_tests=hold.handoff["fewer_tests"]), commits=False, lands=True)
    prover.trust(hold.handoff["verified"], hold.handoff["checks"])

    def follow_base(txn: Transaction, before: str) -> None:
        # Only the base may be added to what was reviewed.
        _require_unchanged(txn, root_id, before)["source"] = txn.history.source_of(job.branch) or ""

    def land(txn: Transaction) -> Finished:
        team_of(txn).holds[root_id].stored["approved"] = True
        post(txn, root_id, "approval", text)
        return conclude(txn, prover, land=True)

    try:
        return prover.settle(land, ("approve", root_id), follow_base, resolves_conflicts=False)
    except (VerificationFailed, Declined, MergeConflict) as failure:
        cause = failure.message if isinstance(failure, MergeConflict) else failure.summary
        why = f"Approved, but it does not fit the base as it is now. Hand it over again.\n{cause}"
        session.transact(lambda txn: _send_back(txn, root_id, why, Event.SEND_BACK))
        failure.advise((f"{root_id} went back to {hold.worker}", NEXT_REVIEW.within("; run {}")))
        raise


def reject(session: Session, root_id: str, text: str) -> SentBack:
    """Send a root back to its worker. The third rejection parks it for a pm."""
    handle, root_id = session.require_handle(), root_id.upper()
    session.screen(text)

    def step(txn: Transaction) -> SentBack:
        stored = _begin(Board(txn), handle, root_id).stored
        stored["rejections"] = stored.get("rejections", 0) + 1
        event = Event.ESCALATE if stored["rejections"] >= REJECTIONS else Event.SEND_BACK
        return _send_back(txn, root_id, text, event)

    return session.transact(step, base=base_of_tree(root_id), request=("reject", root_id))


def _begin(board: Board, handle: str, root_id: str) -> Hold:
    """Make the caller the root's reviewer, if it may be."""
    board.find_root(root_id)
    hold = board.team.holds.get(root_id)
    if not hold or not hold.allows(Event.BEGIN_REVIEW):
        raise Refusal(f"{root_id} is not waiting for a review", NEXT_REVIEW)
    if root_id not in board.txn.branches.of_tasks:
        hint = ("restore it", suggest("unclaim", root_id).within(", or have a pm run {}"))
        raise Conflict(f"the branch of {root_id} is gone", hint)
    if hold.worker == handle:
        raise Refusal(
            f"{root_id} is your own work", ("another agent must review it", NEXT.within("; run {}"))
        )
    if hold.actor not in (hold.worker, handle) and not hold.has_lapsed():
        raise Conflict(f"{hold.actor} is reviewing {root_id}", NEXT_REVIEW)
    if (current := board.team.current_root) not in (None, root_id):
        raise Conflict(f"{handle} already holds {current}", NEXT.within("finish that first: run {}"))
    hold.move(Event.BEGIN_REVIEW)
    hold.stored["reviewer"] = handle
    hold.renew()
    return hold


def _require_unchanged(txn: Transaction, root_id: str, source: str | None) -> Handoff:
    handoff = team_of(txn).holds[root_id].handoff
    if source != handoff["source"]:
        raise Conflict(
            f"{root_id} has changed since it was handed over",
            suggest("reject", root_id, '-m "hand it over again"'),
        )
    return handoff


def _send_back(txn: Transaction, root_id: str, text: str, event: Event) -> SentBack:
    team = team_of(txn)
    hold = team.holds[root_id]
    hold.move(event)
    hold.renew()
    _set_step(txn, root_id, "build")
    post(txn, root_id, "rejection", text, team.with_role(PM) if event is Event.ESCALATE else ())
    board = Board(txn)
    return SentBack(
        describe(board, board.find(root_id)), hold.worker, hold.stored.get("rejections", 0), hold.stage
    )


def _set_step(txn: Transaction, root_id: str, step: str, body: str = "") -> None:
    branch = txn.branches.of_tasks[root_id]
    state = {**txn.backlog.on(branch).tree.by_id[root_id].state, "next": step}
    txn.set_task(branch, root_id, subject("edit", root_id) + body, state=state)
    txn.branches.share(branch)
