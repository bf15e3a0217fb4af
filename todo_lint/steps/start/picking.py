"""`next`, `claim` and `resume`: which task the caller gets."""

import shlex
from collections.abc import Collection

from todo_lint.formats.tree.model import ACTIVE, Task
from todo_lint.steps.board import Board, Cause, NotFree, NotReady
from todo_lint.steps.claims import require_ours
from todo_lint.steps.describe import describe
from todo_lint.steps.session import Session, base_in_use, base_of_checkout, base_of_tree
from todo_lint.steps.start.context import StillActive
from todo_lint.steps.start.starting import Handout, Outlook, Start
from todo_lint.steps.start.turns import (
    NothingToClaim,
    can_be_taken,
    free_trees,
    idle_hint,
    needs_worktree,
    turn_of,
)
from todo_lint.store.errors import Conflict, NothingToDo
from todo_lint.store.suggestions import FINISH, NEXT, suggest
from todo_lint.team.holds import PARKED, REJECTED, Event


class _Unmerged(Exception):
    """The tree in hand has a ticked task that never reached its parent."""

    def __init__(self, task_id: str) -> None:
        self.task_id = task_id


def next_task(
    session: Session,
    *,
    lane: str | None = None,
    base: str | None = None,
    worktree: bool = False,
    no_baseline: bool = False,
    dry_run: bool = False,
) -> Handout:
    """Pick, claim and start the next workable task."""
    session.use_base(base)

    def choose(board: Board) -> str:
        board.txn.branches.require(board.txn.base)
        return _pick(board, [board.require_lane(lane)] if lane else [])

    if dry_run:
        board = Board(session.read(base_in_use))
        try:
            root_id, outlook = choose(board), Outlook.WOULD_START
            task = board.active(root_id) or board.workable(root_id) or board.tree.by_id[root_id]
            worktree = worktree or needs_worktree(board.txn, root_id, session.clone.here)
        except _Unmerged as ticked:
            task, outlook = board.find(ticked.task_id), Outlook.WOULD_MERGE
        flags = [
            f"{flag} {shlex.quote(value)}" for flag, value in (("--lane", lane), ("--base", base)) if value
        ]
        flags += [flag for flag, given in (("--worktree", worktree), ("--no-baseline", no_baseline)) if given]
        return Handout(describe(board, task), outlook, for_real=NEXT.plus(*flags))

    start = Start(session, choose, base_in_use, worktree=worktree, no_baseline=no_baseline)
    try:
        return start.run(("next", lane))
    except _Unmerged as ticked:
        # A `next` that has nothing to prove should not wait for proof/ to load.
        from todo_lint.steps.finish.finishing import finish_ticked

        resume(session, ticked.task_id)
        finish_ticked(session)
        return start.run(("next", lane))


def claim(
    session: Session,
    task_id: str,
    *,
    base: str | None = None,
    worktree: bool = False,
    no_baseline: bool = False,
) -> Handout:
    """Claim and start a named task, or the next one of a named tree."""
    session.use_base(base)

    def choose(board: Board) -> str:
        root = board.find_root(task_id)
        if root.id in board.team.trees_in_hand() and board.is_claimed(root.id):
            require_ours(board, root.id)
            _require_none_active(board, root.id)
        elif not _can_take_over(board, root.id):
            _require_free(board, root)
        _require_free_hands(board, root.id)
        if task_id.upper() != root.id:
            for task in board.find(task_id).subtree():
                if board.is_workable(task) or task.marker == ACTIVE:
                    return task.id
        elif can_be_taken(board, root.id):
            return root.id
        raise NotReady(f"{task_id.upper()} cannot start", board.why_stuck(root.id), NEXT)

    start = Start(session, choose, base_of_checkout(), worktree=worktree, no_baseline=no_baseline)
    return start.run(("claim", task_id))


def resume(
    session: Session, task_id: str | None = None, *, worktree: bool = False, no_baseline: bool = False
) -> Handout:
    """Return to a tree that is already claimed in this clone. Without an ID, to the one in hand."""
    task_id = task_id or _tree_in_hand(Board(session.read(base_in_use)))

    def choose(board: Board) -> str:
        root = board.find_root(task_id)
        require_ours(board, root.id)
        _require_free_hands(board, root.id)
        hold = board.team.holds.get(root.id)
        if hold and not hold.allows(Event.TAKE):
            raise Conflict(f"{root.id} is {hold.stage}", NEXT)
        task = board.get(task_id.upper())
        return task.id if task and board.is_workable(task) else root.id

    start = Start(session, choose, base_of_tree(task_id), worktree=worktree, no_baseline=no_baseline)
    return start.run(("resume", task_id))


def start_manual(session: Session, task_id: str) -> None:
    """Make a manual task the active one, for its sign-off. Its tree is claimed, or is the caller's."""

    def choose(board: Board) -> str:
        root = board.find_root(task_id)
        if board.is_claimed(root.id):
            require_ours(board, root.id)
        else:
            _require_free(board, root)
        _require_free_hands(board, root.id)
        if (active := board.active(root.id)) and active.id != task_id:
            _require_none_active(board, root.id)
        return task_id

    start = Start(session, choose, base_of_tree(task_id), worktree=False, no_baseline=True)
    start.is_exact = True
    start.run(None)


def _tree_in_hand(board: Board) -> str:
    roots = board.team.trees_in_hand()
    if not roots:
        hint = NEXT if board.team.is_agent else idle_hint(board)
        raise NothingToDo("there is no task here to return to", hint)
    return next(filter(board.active, roots), roots[0])


def _pick(board: Board, lanes: Collection[str]) -> str:
    """Return the root whose next task the caller should do."""
    team = board.team
    if team.handle:
        lanes = lanes or team.agent(team.handle)["lanes"]
        found = turn_of(board, team.handle, lanes)
    else:
        found = _continue_here(board) or next(free_trees(board, lanes, None), None)
    if not found:
        raise NothingToClaim(board, lanes)
    return found


def _continue_here(board: Board) -> str | None:
    """Return a tree in this checkout that can go on, as that comes first."""
    here = board.txn.trees_here()
    claimed = [root.id for root in board.roots if root.id in here and board.is_claimed(root.id)]
    for root_id in claimed:
        if ticked := board.unmerged(root_id):
            raise _Unmerged(ticked.id)
        # A tree's worktree has one user. Several callers may be racing in any other checkout.
        if board.active(root_id) and board.txn.clone.is_own_worktree(board.txn.clone.here):
            require_ours(board, root_id)
            return root_id
        _require_none_active(board, root_id)
    for root_id in claimed:
        if board.workable(root_id) and not board.active(board.rival(root_id) or ""):
            require_ours(board, root_id)
            return root_id
    return None


def _require_free(board: Board, root: Task) -> None:
    """Refuse a tree that the caller cannot claim. A person who names an owned one may well be its owner."""
    obstacle = board.obstacle(root, board.team.handle)
    if obstacle and (board.team.handle or obstacle.cause is not Cause.OWNED):
        hint = (NEXT, suggest("resume", root.id).within(", or {} if it is yours"))
        raise NotFree(f"{root.id} is not free", [obstacle], hint)


def _require_none_active(board: Board, root_id: str) -> None:
    if active := board.active(root_id):
        is_here = board.home_of(active) == board.txn.checkouts.branch_here
        go_on = FINISH.within("finish it with {}") if is_here else suggest("resume", active.id)
        hint = go_on, suggest("block", active.id, "-m WHY").within(", or set it aside with {}")
        if is_here:
            raise StillActive(board, active, hint)
        raise Conflict(f"{active.id} is active: {active.title}", hint)


def _require_free_hands(board: Board, root_id: str) -> None:
    """Refuse a second tree for an agent, and a second active task on one branch."""
    team, branches = board.team, board.txn.branches
    for other in team.trees_in_hand():
        if other == root_id:
            continue
        if team.is_agent:
            raise Conflict(
                f"{team.handle} already holds {other}",
                ("finish it", suggest("unclaim", other).within(", or run {}")),
            )
        if branches.name_for(board.tree.by_id.get(other)) == branches.name_for(board.tree.by_id[root_id]):
            _require_none_active(board, other)


def _can_take_over(board: Board, root_id: str) -> bool:
    hold = board.team.holds.get(root_id)
    if not hold or not board.team.is_agent:
        return False
    return hold.stage in (PARKED, REJECTED) if hold.worker == board.team.handle else hold.is_abandoned()
