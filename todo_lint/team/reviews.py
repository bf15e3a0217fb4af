"""The review loop: hand a root over, take someone else's, approve or reject it."""

from __future__ import annotations

from todo_lint.flow import presence
from todo_lint.flow.backlog import fields
from todo_lint.flow.board import Board
from todo_lint.flow.branches import ownership, places, preparing, steps
from todo_lint.flow.describe import describe, model_for, tier_of
from todo_lint.flow.finish.job import Job, current_job
from todo_lint.flow.finish.judging import Request
from todo_lint.flow.finish.landing import conclude
from todo_lint.flow.finish.proving import Prover
from todo_lint.flow.start.turns import in_lanes
from todo_lint.formats.tree.model import TIERS
from todo_lint.store import objects
from todo_lint.store.errors import Conflict, NothingToDo, Refusal, VerificationFailed
from todo_lint.store.merging import MergeConflict
from todo_lint.team.roster import require_handle
from todo_lint.team.talk import post, with_unread

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterator

    from todo_lint.flow.replies import Reply
    from todo_lint.flow.session import Session
    from todo_lint.store.records import Handoff, Hold
    from todo_lint.store.transaction import Transaction

REJECTIONS = 3


def review(
    session: Session,
    root_id: str,
    note: str,
    *,
    waive: str | None = None,
    ignore_untracked: bool = False,
    fewer_tests: str | None = None,
) -> Reply:
    """Verify and commit as `done` does, then hand the root over undrained."""
    handle = require_handle(session)
    fields.required(note[:1000], "the note")
    request = Request(None, waive, fewer_tests, ignore_untracked)

    def locate(txn: Transaction) -> Job:
        session.focus(txn, root_id.upper())
        root = Board(txn).find_root(root_id)
        ownership.require_ours(session, Board(txn), root.id)
        job = current_job(session, txn)
        if job.task.id != root.id or job.is_drained:
            raise Refusal(
                f"only a root that is the active task can be reviewed, and yours is {job.task.id}",
                "run `todo-flow done`" if job.task.parent else "run `todo-flow next`",
            )
        return job

    job = session.transact(locate)
    job.rewording.show(session.clone)
    prover = Prover(session, job, request, command=f'todo-flow review {job.root_id} -m "NOTE"')
    prover.prove()

    def hand_over(txn: Transaction) -> Reply:
        _set_step(txn, job.root_id, "drain", f"\n\n{prover.record}")
        hold = presence.take(txn, job.root_id, handle)
        source = prover.source
        hold["status"] = "review"
        hold["handoff"] = {
            "note": note,
            "source": source,
            "verified": source,
            "checks": job.checks,
            "fewer_tests": fewer_tests,
            "evidence": list(prover.record.evidence),
        }
        post(txn, job.root_id, handle, "review", note, txn.journal.with_role("reviewer"))
        task = describe(Board(txn), job.task, job.checkout)
        return {
            "message": f"{job.root_id} is verified and waits for a review.",
            "task": task,
            "command": "todo-flow next",
        }

    return prover.settle(hand_over, ("review", root_id))


def next_review(session: Session, *, lane: str | None = None) -> Reply:
    """Claim someone else's hand-off."""
    handle = require_handle(session)

    def step(txn: Transaction) -> Reply:
        board = Board(txn)
        lanes = [board.require_lane(lane)] if lane else txn.journal.agents[handle]["lanes"]
        root_id = next(handoffs(board, handle, lanes), None)
        if not root_id:
            raise NothingToDo("nothing waits for your review", "run `todo-flow wait`")
        session.focus(txn, root_id)
        hold, root = _begin(session, board, root_id), board.find(root_id)
        checkout, branch = places.choose_checkout(txn, root_id, worktree=True), txn.task_branches[root_id]
        txn.check_out(checkout, branch)
        info = describe(board, root, checkout)
        info["tier"] = max(map(tier_of, root.subtree()), key=TIERS.index)
        info["model"] = model_for(info["tier"], board.files)
        changed = txn.clone.ask(
            "diff", "--name-only", "-z", f"{txn.require_tip(txn.base)}...{txn.require_tip(branch)}", "--"
        )
        files = [path for path in changed.split("\0") if path and not objects.is_backlog(txn.clone, path)]
        notes = [
            f"Hand-off from {hold['handle']}: {hold['handoff']['note']}",
            f"Changed: {places.listed(files, 50) or 'nothing'}",
            *hold["handoff"].get("evidence", ()),
        ]
        notes.append(f'To send it back: todo-flow reject {root_id} -m "what to change" --as {handle}')
        return {
            "task": info,
            "note": hold["handoff"]["note"],
            "files": files,
            "notes": notes,
            "command": f'todo-flow approve {root_id} -m "why"',
        }

    reply = session.transact(step)
    reply["notes"] += preparing.set_up(session, reply["task"]["worktree"] or "", reply["task"]["id"])
    info = with_unread(session, reply)["task"]
    info["comments"] = [one for one in info["comments"] if one["text"] != reply["note"]]
    return reply


def handoffs(board: Board, handle: str, lanes: Collection[str]) -> Iterator[str]:
    """The roots that this agent could review: the one it has begun, those that wait, those abandoned."""
    branches = board.view.task_branches
    held = {one: hold for one, hold in board.holds.items() if hold["handle"] != handle and one in branches}
    yield from (
        one for one, hold in held.items() if hold["status"] == "reviewing" and hold["reviewer"] == handle
    )
    places_in_line = {root.id: place for place, root in enumerate(board.roots) if in_lanes(root, lanes)}
    for root_id in sorted(held, key=lambda one: places_in_line.get(one, -1)):
        hold = held[root_id]
        is_free = hold["status"] == "review" or (
            hold["status"] == "reviewing" and presence.has_lapsed(board.view, root_id, hold)
        )
        if is_free and (root_id in places_in_line or hold["base"] != board.view.base):
            yield root_id


def approve(session: Session, root_id: str, text: str) -> Reply:
    """Drain and land exactly what was reviewed, verifying again if the base moved."""
    handle = require_handle(session)
    root_id = root_id.upper()
    fields.required(text[:1000], "the text")

    def locate(txn: Transaction) -> tuple[Job, Hold]:
        session.focus(txn, root_id)
        board = Board(txn)
        hold = _begin(session, board, root_id)
        _require_unchanged(txn, root_id, txn.require_tip(txn.task_branches[root_id]))
        return Job(board, board.find(root_id), places.choose_checkout(txn, root_id, worktree=True)), hold

    job, hold = session.transact(locate)
    prover = Prover(session, job, Request(fewer_tests=hold["handoff"]["fewer_tests"]), commits=False)
    prover.trust(hold["handoff"]["verified"], hold["handoff"]["checks"])

    def follow_base(txn: Transaction, before: str) -> None:
        """Only the base may be added to what was reviewed."""
        handoff = _require_unchanged(txn, root_id, before)
        handoff["source"] = objects.source_id(txn.clone, txn.require_tip(job.branch))

    def land(txn: Transaction) -> Reply:
        Board(txn).holds[root_id]["approved"] = True
        post(txn, root_id, handle, "approval", text)
        reply = conclude(session, txn, prover, land=True)
        return reply if "pull_request" in reply else reply | {"command": "todo-flow next --review"}

    try:
        return prover.settle(land, ("approve", root_id), follow_base, resolves_conflicts=False)
    except (VerificationFailed, MergeConflict) as failure:
        cause = failure.summary if isinstance(failure, VerificationFailed) else failure.message
        why = f"Approved, but it does not fit the base as it is now. Hand it over again.\n{cause}"
        session.transact(lambda txn: _send_back(txn, handle, root_id, why, counts=False))
        failure.hint = f"{root_id} went back to {hold['handle']}; run `todo-flow next --review`"
        raise


def reject(session: Session, root_id: str, text: str) -> Reply:
    """Back to the same worker. The third rejection parks it for a pm."""
    handle = require_handle(session)
    root_id = root_id.upper()

    def step(txn: Transaction) -> Reply:
        session.focus(txn, root_id)
        _begin(session, Board(txn), root_id)
        return _send_back(txn, handle, root_id, text, counts=True)

    return session.transact(step, request=("reject", root_id))


def _begin(session: Session, board: Board, root_id: str) -> Hold:
    """Make the caller the root's reviewer, if it may be."""
    handle = require_handle(session)
    board.find_root(root_id)
    hold = board.holds.get(root_id)
    if not hold or hold["status"] not in ("review", "reviewing"):
        raise Refusal(f"{root_id} is not waiting for a review", "run `todo-flow next --review`")
    if root_id not in board.view.task_branches:
        raise Conflict(
            f"the branch of {root_id} is gone", f"restore it, or have a pm run `todo-flow unclaim {root_id}`"
        )
    if hold["handle"] == handle:
        raise Refusal(f"{root_id} is your own work", "another agent must review it; run `todo-flow next`")
    if presence.actor(hold) not in (hold["handle"], handle) and not presence.has_lapsed(
        board.view, root_id, hold
    ):
        raise Conflict(f"{hold['reviewer']} is reviewing {root_id}", "run `todo-flow next --review`")
    if (current := presence.worked_by(board.view, handle)) not in (None, root_id):
        raise Conflict(f"{handle} already holds {current}", "finish that first: run `todo-flow next`")
    hold["status"], hold["reviewer"] = "reviewing", handle
    presence.stamp(board.view, hold)
    return hold


def _require_unchanged(txn: Transaction, root_id: str, tip: str) -> Handoff:
    handoff = Board(txn).holds[root_id]["handoff"]
    if objects.source_id(txn.clone, tip) != handoff["source"]:
        raise Conflict(
            f"{root_id} has changed since it was handed over",
            f'run `todo-flow reject {root_id} -m "hand it over again"`',
        )
    return handoff


def _send_back(txn: Transaction, handle: str, root_id: str, text: str, *, counts: bool) -> Reply:
    hold = Board(txn).holds[root_id]
    hold["rejections"] = hold.get("rejections", 0) + counts
    is_escalated = counts and hold["rejections"] >= REJECTIONS
    hold["status"] = "escalated" if is_escalated else "rejected"
    presence.stamp(txn, hold)
    _set_step(txn, root_id, "build")
    post(txn, root_id, handle, "rejection", text, txn.journal.with_role("pm") * is_escalated)
    where = "is parked for a pm" if is_escalated else f"went back to {hold['handle']}"
    board = Board(txn)
    message = f"{root_id} {where} (rejection {hold['rejections']} of {REJECTIONS})."
    return {
        "message": message,
        "task": describe(board, board.find(root_id)),
        "command": "todo-flow next --review",
    }


def _set_step(txn: Transaction, root_id: str, step: str, body: str = "") -> None:
    branch = txn.task_branches[root_id]
    state = {**txn.files(branch).tree.by_id[root_id].state, "next": step}
    steps.set_task(txn, branch, root_id, steps.subject("edit", root_id) + body, state=state)
    txn.share(branch)
