"""Starting a task: its branches and checkout, then the baseline, then the active marker."""

from __future__ import annotations

from todo_lint.flow.board import Board
from todo_lint.flow.branches import ownership, places, preparing, steps
from todo_lint.flow.branches.claims import FreshClaim
from todo_lint.flow.branches.landed import tidy_landed
from todo_lint.flow.describe import regression_of
from todo_lint.flow.start.branching import enter_tree, open_branches, restore_ancestors
from todo_lint.flow.start.handout import MEASURE, hand_out, is_to_start
from todo_lint.formats.ids import root_of
from todo_lint.formats.tree import edit
from todo_lint.formats.tree.model import ACTIVE, OPEN
from todo_lint.repo.snapshot import Edited
from todo_lint.store.errors import Busy, Conflict, Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from todo_lint.flow.replies import Reply
    from todo_lint.flow.session import Session
    from todo_lint.flow.start.baseline import Measurement
    from todo_lint.formats.tree.model import Task
    from todo_lint.store.merging import MergeConflict
    from todo_lint.store.transaction import Transaction
    from todo_lint.store.view import View

    # Gives the ID of a root, for its next task, or of a descendant.
    Choose = Callable[[Board], str]


class Start:
    """A baseline that has to be measured makes it two transactions, as tests never run under the lock."""

    def __init__(self, session: Session, choose: Choose, *, worktree: bool, no_baseline: bool) -> None:
        self.session, self.choose, self.no_baseline = session, choose, no_baseline
        self.worktree = worktree or bool(session.handle) or session.clone.is_own_worktree(session.clone.here)
        self._clashes: list[MergeConflict] = []
        self._claim: FreshClaim | None = None

    def run(self, request: object) -> Reply:
        try:
            reply = self._start(request)
        except Busy:
            raise
        except Refusal as refusal:
            if (claim := self._claim) and self.session.transact(claim.give_back):
                again = f"claim {claim.root_id} --worktree"
                refusal.hint = refusal.hint.replace(f"resume {claim.root_id}", again)
            raise
        checkout = reply["task"]["worktree"] or self.session.clone.here
        for clash in self._clashes[:1]:
            clash.leave_in(self.session.clone, checkout)
            raise Conflict(f"{reply['task']['id']} is started in {checkout}, but {clash.message}", clash.hint)
        return reply

    def _start(self, request: object) -> Reply:
        session = self.session
        reply = session.transact(self._tidy_or_begin, request=request)
        reply = reply or session.transact(self._begin, request=request)
        info, notes = reply["task"], reply["notes"]
        checkout = info["worktree"] or session.clone.here
        notes += preparing.set_up(session, checkout, root_of(info["id"]))
        if reply["command"] == MEASURE:
            reply = _measure_and_activate(session, info["id"], checkout)
            reply["notes"] += notes
        return reply

    def _tidy_or_begin(self, txn: Transaction) -> Reply | None:
        """With several clones, a tree may have landed elsewhere. What it left behind goes first."""
        is_shared = txn.clone.remote or txn.is_protected
        return None if is_shared and tidy_landed(txn, self.session.handle) else self._begin(txn)

    def _begin(self, txn: Transaction) -> Reply:
        session, self._clashes, self._claim = self.session, [], None
        board = Board(txn)
        chosen = self.choose(board)
        root = board.tree.by_id[root_of(chosen)]
        is_claimed = board.is_claimed(root.id)
        notes = [] if is_claimed else _claim_notes(session, board)
        worktree = self.worktree or (is_claimed and not ownership.was_in_place(txn, root.id))
        checkout = places.choose_checkout(txn, root.id, worktree=worktree)

        old_branches = {*txn.task_branches.values()}
        board = enter_tree(session, txn, board, root, checkout)
        task = board.unmerged(root.id) or board.active(root.id)
        task = task or (board.workable(root.id) if chosen == root.id else board.get(chosen))
        if task and task.marker == OPEN:
            task = open_branches(txn, board, task, self._clashes)
        elif task:
            restore_ancestors(txn, task)
        branch = txn.task_branches.get((task or root).id) or (Board(txn).home_of(task) if task else txn.base)
        must_measure = bool(
            task and is_to_start(task) and not self._activate_at_once(txn, task, branch, checkout, notes)
        )
        if txn.clone.has_git:
            # Changes would be carried to another task's branch, or be counted into the baseline.
            if (
                checkout == txn.clone.here
                and not session.handle
                and (branch != txn.branch_here or must_measure)
            ):
                places.require_committed(
                    txn, checkout, "commit or stash them" + ", or add `--worktree`" * (not worktree)
                )
            txn.check_out(checkout, branch)
        reply = hand_out(Board(txn), task.id if task else root.id, checkout)
        reply["notes"] += notes
        if not is_claimed and txn.clone.has_git:
            self._claim = FreshClaim(txn, root.id, old_branches)
        return reply

    def _activate_at_once(
        self, txn: Transaction, task: Task, branch: str, checkout: str, notes: list[str]
    ) -> bool:
        is_known, text = _baseline_without_proof(txn, task, branch, self.no_baseline)
        if not is_known and (reading := _measurement(self.session, txn, task, branch, checkout).recall()):
            is_known, text = True, reading.text
            notes += reading.notes
        if is_known:
            _activate(txn, task, branch, text)
        else:  # refuse now what would be refused once the claim is public
            files, state = txn.files(branch), {"attempts": "0/3", **steps.placed(txn, task, "read docs")}
            text = edit.update(files.tree.text, task.id, marker=ACTIVE, state=state)
            txn.lint(branch, Edited(files, {txn.settings.tree: text}), [txn.settings.tree])
        return is_known


def _claim_notes(session: Session, board: Board) -> list[str]:
    notes = []
    claimed = [root.id for root in board.tree.roots if root.branch and root.id not in board.holds]
    if claimed and not session.handle:
        notes.append(
            f"Skipped, as claimed: {places.listed(claimed, 5)}. If one is yours, run `todo-flow resume ID`."
        )
    return notes


def _baseline_without_proof(
    view: View, task: Task, branch: str, no_baseline: bool
) -> tuple[bool, str | None]:
    """Say whether State's baseline is settled without any result, and what it is."""
    command = regression_of(task, view.files(view.base))
    if task.state.get("next") == "resume" and (first := _first_baseline(view, task, branch)):
        return True, first
    if no_baseline:
        return True, None
    if not command:
        return True, "none"
    from todo_lint.formats.command.judge import refusal

    return bool(refusal(command)), None


def _first_baseline(view: View, task: Task, branch: str) -> str | None:
    if not view.clone.has_git:
        return (view.clone.recall("started", task.id) or "").partition(" ")[2]
    from todo_lint.flow.branches.starts import as_started

    started = as_started(view, task.id, branch)
    return started.state.get("baseline") if started else None


def _measurement(session: Session, view: View, task: Task, branch: str, checkout: str) -> Measurement:
    """Only a start that has a baseline pays for loading `proof`."""
    from todo_lint.flow.start.baseline import Measurement

    return Measurement(
        session, view, task, branch, checkout, regression_of(task, view.files(view.base)) or ""
    )


def _activate(txn: Transaction, task: Task, branch: str, baseline: str | None) -> None:
    state = {"attempts": "0/3", **steps.placed(txn, task, "read docs")}
    state.pop("baseline", None)
    if baseline:
        state["baseline"] = baseline
    verb = "resume" if task.state.get("next") == "resume" else "start"
    if verb == "start" and not txn.clone.has_git:
        from todo_lint.flow.branches.corrections import note_start

        note_start(txn, task)
        txn.clone.remember(f"baseline {baseline or ''}", "started", task.id)
    steps.set_task(txn, branch, task.id, steps.subject(verb, task.id), marker=ACTIVE, state=state)


def _measure_and_activate(session: Session, task_id: str, checkout: str) -> Reply:
    before = Board(session.view())
    opened = before.find(task_id)
    reading = _measurement(session, before.view, opened, before.home_of(opened), checkout).run()

    def step(txn: Transaction) -> Reply:
        board = Board(txn)
        ownership.require_ours(session, board, root_of(task_id))
        task = board.find(task_id)
        if task.marker != OPEN or board.active(task.root.id):
            raise Conflict(f"another caller got to {task_id} first", "run `todo-flow next --worktree`")
        _activate(txn, task, board.home_of(task), reading.text)
        reply = hand_out(Board(txn), task_id, checkout)
        reply["notes"] += reading.notes
        return reply

    return session.transact(step)
