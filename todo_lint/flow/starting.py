"""Claim a tree if need be, open a task's branches, take the baseline, and mark the task active."""

from __future__ import annotations

from todo_lint.flow import baseline, claims, places, presence
from todo_lint.flow.baseline import Baseline
from todo_lint.flow.board import Board, needs_of
from todo_lint.flow.describe import describe, regression_of
from todo_lint.flow.pulls import tidy_landed
from todo_lint.formats.ids import root_of
from todo_lint.formats.tree import edit
from todo_lint.formats.tree.model import ACTIVE, BLOCKED, OPEN
from todo_lint.store import objects
from todo_lint.store.errors import Conflict, NothingToDo
from todo_lint.store.view import HEADS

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

# What is left to do for a task that has its branch and still needs its baseline.
_MEASURE = "todo-flow resume"


def start(session: Session, choose: Choose, request: object, *, worktree: bool, no_baseline: bool) -> Reply:
    """A baseline that has to be measured splits this in two, because tests never run under the lock."""
    clashes: list[MergeConflict] = []
    landed: list[str] = []

    def step(txn: Transaction) -> Reply:
        clashes.clear()
        # With several clones, the caller's last tree may have landed elsewhere.
        landed[:] = tidy_landed(txn, session.handle) if txn.clone.remote or txn.is_protected else ()
        return _begin(session, txn, choose(Board(txn)), clashes, worktree=worktree, no_baseline=no_baseline)

    try:
        reply = session.transact(step, request=request)
    except NothingToDo:
        if landed:
            session.transact(lambda txn: tidy_landed(txn, session.handle))
        raise
    info = reply["task"]
    checkout = info["worktree"] or session.clone.here
    places.set_up(session, checkout, root_of(info["id"]))
    if reply["command"] == _MEASURE:
        notes = reply["notes"]
        reply = _measure_and_activate(session, info["id"], info["regression"] or "", checkout)
        reply["notes"] += notes
    for clash in clashes[:1]:
        clash.leave_in(checkout)
        raise Conflict(f"{info['id']} is started in {checkout}, but {clash.message}", clash.hint)
    return reply


def _begin(
    session: Session,
    txn: Transaction,
    chosen: str,
    clashes: list[MergeConflict],
    *,
    worktree: bool,
    no_baseline: bool,
) -> Reply:
    board = Board(txn)
    root = board.tree.by_id[root_of(chosen)]
    has_worktree = board.is_claimed(root.id) and not claims.was_in_place(txn, root.id)
    checkout = places.choose_checkout(txn, root.id, worktree=worktree or has_worktree or bool(session.handle))
    is_ahead = (
        txn.clone.remote
        and not board.is_claimed(root.id)
        and txn.tip(txn.base) != txn.on_remote(HEADS + txn.base)
    )
    skipped = [] if session.handle or board.is_claimed(root.id) else _skipped(board)
    board = _enter_tree(session, txn, board, root, checkout)
    task = board.active(root.id) or (board.workable(root.id) if chosen == root.id else board.get(chosen))
    if task and task.marker == OPEN:
        task = _open_branches(txn, board, task, clashes)
    branch = Board(txn).home_of(task) if task else txn.task_branches.get(root.id, txn.base)
    is_known = True
    if task and _is_to_start(task):
        is_known, known = _known_baseline(txn, task, branch, no_baseline)
        if is_known:
            _activate(txn, task, branch, known)
    if txn.clone.has_git:
        # Changes would be carried to another task's branch, or be counted into the baseline.
        if checkout == txn.clone.here and not session.handle and (branch != txn.branch_here or not is_known):
            places.require_committed(txn, checkout, "commit or stash them, or add `--worktree`")
        txn.check_out(checkout, branch)
    reply = hand_out(Board(txn), task.id if task else root.id, checkout)
    reply["notes"] += skipped
    reply["notes"] += [f"Your unpushed commits on {txn.base} were pushed with the claim."] * bool(is_ahead)
    return reply


def hand_out(board: Board, task_id: str, checkout: str | None) -> Reply:
    """The task with what to do about it."""
    task = board.get(task_id)
    info = describe(board, task or board.tree.by_id[task_id], checkout)
    reply: Reply = {"task": info, "command": "todo-flow done --merge", "notes": []}
    if not task:
        info["state"] = "drained"
        reply["notes"], reply["command"] = ["It is drained and waits to land."], f"todo-flow merge {task_id}"
    elif task.marker == ACTIVE:
        if not task.parent and presence.needs_review(board.view, task.id):
            reply["command"] = f'todo-flow review {task_id} -m "what to look at"'
        if Baseline(info["baseline"] or "").is_red:
            reply["notes"] = [
                "The regression already fails. Those failures will not count against this task."
            ]
    elif not board.is_workable(task):
        blocked = next((one.id for one in task.subtree() if one.marker == BLOCKED), None)
        reply["notes"] = [f"Nothing in it can start: {board.tree_waits(root_of(task_id))}"]
        reply["command"] = f"todo-flow ready {blocked}" if blocked else "todo-flow next"
    elif not _is_to_start(task):
        reply["notes"] = ["Split this task into children first, then run `todo-flow next`."]
        reply["command"] = f'todo-flow add "TITLE" --parent {task_id} --run "COMMAND"'
    else:
        reply["command"] = _MEASURE
    return reply


def _skipped(board: Board) -> list[str]:
    claimed = [root.id for root in board.tree.roots if root.branch and root.id not in board.holds]
    hint = "If one is yours, return to it with `todo-flow resume ID`."
    return [f"Skipped, as claimed: {places.listed(claimed, 5)}. {hint}"] if claimed else []


def _is_to_start(task: Task) -> bool:
    return task.marker == OPEN and (bool(task.children) or task.state.get("next") != "decompose")


def _enter_tree(session: Session, txn: Transaction, board: Board, root: Task, checkout: str) -> Board:
    """Claim the tree unless it is the caller's already, and see that its root has a branch."""
    is_new = not board.is_claimed(root.id)
    if is_new:
        claims.stake_claim(txn, root, in_place=not txn.clone.is_own_worktree(checkout))
    if session.handle:
        presence.take(txn, root.id, session.handle)
    if not txn.clone.has_git:
        return Board(txn)
    branch = claims.branch_name(txn, root)
    if not txn.tip(branch):
        txn.move(branch, txn.require_tip(txn.base))
        if txn.is_protected:
            text = edit.put(txn.files(branch).tree.text, edit.source(txn.files(txn.base).tree.text, root.id))
            message = f"{claims.subject('claim', root.id)} on {branch}\n\nClaim: {txn.token}"
            txn.commit(branch, {txn.settings.tree: text}, message)
    elif is_new and not board.active(root.id):
        _bring_in(txn, branch, txn.base, [])
    return Board(txn)


def _open_branches(txn: Transaction, board: Board, task: Task, clashes: list[MergeConflict]) -> Task:
    """Give the task and each ancestor a branch that has all it depends on."""
    upstream = txn.base
    for one in task.lineage():
        branch = claims.branch_name(txn, one) if txn.clone.has_git else txn.base
        if txn.clone.has_git and not txn.tip(branch):
            txn.move(branch, txn.require_tip(upstream))
        elif txn.clone.has_git and one.parent:
            _bring_in(txn, branch, upstream, clashes if one is task else [])
        state = claims.placed(txn, one, "build children" if one is not task else "decompose")
        if (one is not task or not _is_to_start(task)) and state != one.state:
            claims.set_task(txn, branch, one.id, claims.subject("start", one.id), state=state)
        upstream = branch
    for need in needs_of(task) if txn.clone.has_git else ():
        sibling = board.get(need) if root_of(need) == task.root.id else None
        if sibling or not txn.committed(upstream).changelog.archives(need):
            _bring_in(txn, upstream, board.home_of(sibling) if sibling else txn.base, clashes)
    return Board(txn).find(task.id)


def _bring_in(txn: Transaction, branch: str, source: str, clashes: list[MergeConflict]) -> None:
    """A conflict does not stop the start. It is left in the checkout afterwards, or met again at `done`."""
    from todo_lint.flow.merges import bring_in
    from todo_lint.store.merging import MergeConflict

    try:
        bring_in(txn, branch, source)
    except MergeConflict as clash:
        clashes.append(clash)


def _known_baseline(
    txn: Transaction, task: Task, branch: str, no_baseline: bool
) -> tuple[bool, Baseline | None]:
    """Whether the baseline can be had without running the regression, and what it is."""
    if txn.clone.has_git and task.state.get("next") == "resume":
        upstream = claims.branch_name(txn, task.parent) if task.parent else txn.base
        if last := baseline.last_start(txn, task.id, branch, upstream)[1]:
            return True, last
    if no_baseline:
        return True, None
    command = regression_of(task, txn.files(branch))
    if not command:
        return True, Baseline(baseline.NONE)
    from todo_lint.formats.command.judge import refusal

    if refusal(command):
        return True, None
    source = objects.source_id(txn.clone, txn.require_tip(branch)) if txn.clone.has_git else ""
    known = baseline.recall(txn.clone, source, command)
    return known is not None, known and baseline.trusted(txn, task.root.id, branch, known)


def _activate(txn: Transaction, task: Task, branch: str, known: Baseline | None) -> None:
    state = {"attempts": "0/3", **claims.placed(txn, task, "read docs")}
    state.pop("baseline", None)
    message = claims.subject("resume" if task.state.get("next") == "resume" else "start", task.id)
    if known:
        state["baseline"] = known.text
        message += f"\n\nPassing: {known.passed}" * known.is_red
    claims.set_task(txn, branch, task.id, message, marker=ACTIVE, state=state)


def _measure_and_activate(session: Session, task_id: str, command: str, checkout: str) -> Reply:
    from todo_lint.flow import shell, work

    source = work.source_in(session, checkout) if session.clone.has_git else None
    run = shell.run(session, command, checkout, f"{task_id}-baseline")
    if source:
        baseline.remember(session.clone, source, run)

    def step(txn: Transaction) -> Reply:
        board = Board(txn)
        claims.require_ours(session, board, root_of(task_id))
        task = board.find(task_id)
        if task.marker != OPEN or board.active(task.root.id):
            raise Conflict(f"another caller got to {task_id} first", "run `todo-flow next --worktree`")
        branch = board.home_of(task)
        _activate(txn, task, branch, baseline.trusted(txn, task.root.id, branch, Baseline.of(run)))
        return hand_out(Board(txn), task_id, checkout)

    return session.transact(step)
