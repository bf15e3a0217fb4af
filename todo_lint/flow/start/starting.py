"""Starting a task: its branches and checkout, then the baseline, then the active marker."""

from __future__ import annotations

from todo_lint.flow.board import Board
from todo_lint.flow.branches import ownership, places, steps
from todo_lint.flow.branches.claims import FreshClaim
from todo_lint.flow.branches.landed import tidy_landed
from todo_lint.flow.describe import regression_of
from todo_lint.flow.start.branching import enter_tree, open_branches, restore_ancestors
from todo_lint.flow.start.handout import MEASURE, hand_out, is_to_start
from todo_lint.flow.verify import baseline, preparing, yardstick
from todo_lint.flow.verify.baseline import Baseline
from todo_lint.formats.ids import root_of
from todo_lint.formats.tree import edit
from todo_lint.formats.tree.model import ACTIVE, OPEN
from todo_lint.repo.snapshot import Edited
from todo_lint.store import objects
from todo_lint.store.errors import Busy, Conflict, Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from todo_lint.flow.replies import Reply
    from todo_lint.flow.session import Session
    from todo_lint.formats.tree.model import Task
    from todo_lint.store.merging import MergeConflict
    from todo_lint.store.transaction import Transaction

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
        preparing.set_up(session, checkout, root_of(info["id"]))
        if reply["command"] == MEASURE:
            reply = _measure_and_activate(session, info["id"], info["regression"] or "", checkout)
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
        must_measure = bool(task and is_to_start(task) and not self._activate_at_once(txn, task, branch))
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

    def _activate_at_once(self, txn: Transaction, task: Task, branch: str) -> bool:
        is_known, known = _known_baseline(txn, task, branch, self.no_baseline)
        if is_known:
            _activate(txn, task, branch, known)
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


def _known_baseline(
    txn: Transaction, task: Task, branch: str, no_baseline: bool
) -> tuple[bool, Baseline | None]:
    """Whether the baseline can be had without running the regression, and what it is."""
    command = regression_of(task, txn.files(branch))
    if task.state.get("next") == "resume":
        if txn.clone.has_git and (last := yardstick.resumed(txn, task.id, branch, command or "")):
            return True, last
        if not txn.clone.has_git and (stored := txn.clone.recall("started", task.id)):
            return True, Baseline.parse(stored)
    if no_baseline:
        return True, None
    if not command:
        return True, Baseline(baseline.NONE)
    from todo_lint.formats.command.judge import refusal

    if refusal(command):
        return True, None
    source = objects.source_id(txn.clone, txn.require_tip(branch)) if txn.clone.has_git else ""
    known = baseline.recall(txn.clone, source, command)
    return known is not None, known and yardstick.trusted(txn, task.root.id, branch, command, known)


def _activate(txn: Transaction, task: Task, branch: str, known: Baseline | None) -> None:
    state = {"attempts": "0/3", **steps.placed(txn, task, "read docs")}
    state.pop("baseline", None)
    message = steps.subject("resume" if task.state.get("next") == "resume" else "start", task.id)
    if known:
        state["baseline"] = known.text
        message += f"\n\nPassing: {known.passed}" * known.is_red
        if not txn.clone.has_git:
            txn.clone.remember(str(known), "started", task.id)
    steps.set_task(txn, branch, task.id, message, marker=ACTIVE, state=state)


def _measure_and_activate(session: Session, task_id: str, command: str, checkout: str) -> Reply:
    from todo_lint.flow.branches import work
    from todo_lint.flow.verify import shell

    source = work.source_in(session, checkout) if session.clone.has_git else None
    run = shell.run(session, command, checkout, f"{task_id}-baseline")
    if source:
        baseline.remember(session.clone, source, run)

    def step(txn: Transaction) -> Reply:
        board = Board(txn)
        ownership.require_ours(session, board, root_of(task_id))
        task = board.find(task_id)
        if task.marker != OPEN or board.active(task.root.id):
            raise Conflict(f"another caller got to {task_id} first", "run `todo-flow next --worktree`")
        branch = board.home_of(task)
        _activate(txn, task, branch, yardstick.trusted(txn, task.root.id, branch, command, Baseline.of(run)))
        return hand_out(Board(txn), task_id, checkout)

    return session.transact(step)
