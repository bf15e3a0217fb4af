"""The task that is being finished, and where."""

from todo_lint.formats.ids import task_of_branch
from todo_lint.formats.tree.model import ACTIVE, DONE, Task
from todo_lint.steps.board import Board
from todo_lint.steps.claims import require_ours
from todo_lint.steps.rewording import Rewording
from todo_lint.store.errors import Conflict, Refusal
from todo_lint.store.suggestions import NEXT, Hint, suggest
from todo_lint.store.transaction import Transaction
from todo_lint.team.holds import DRAINED, PARKED, REJECTED, REVIEWING, WORKING


class Job:
    def __init__(self, board: Board, task: Task, checkout: str) -> None:
        txn = board.txn
        self.task, self.checkout, self.root_id = task, checkout, task.root.id
        self.work = txn.work_in(checkout)
        self.branch = txn.branches.of_tasks.get(task.id, txn.base)
        self.upstream = txn.branches.name_for(task.parent)
        if not txn.branches.exists(self.upstream):
            hint = suggest("resume", task.id).within("run {}, which makes it again")
            raise Refusal(f"{self.upstream} was deleted", hint)
        self.is_drained = board.live(self.root_id) is None
        self.is_to_be_squashed = txn.squashes and not task.parent

    def follow_base(self, txn: Transaction) -> Rewording:
        """Take over the words and the checks that were changed on the base."""
        rewording = Rewording(txn, self.root_id)
        if rewording.changes:
            rewording.apply(None if Board(txn).live(self.root_id) else self.task)
            self.task = txn.backlog.on(self.branch).tree.by_id[self.task.id]
        return rewording

    @property
    def commands(self) -> tuple[str, ...]:
        return checks_of(self.task)

    @property
    def checks(self) -> list[str]:
        return [*self.commands, self.task.regression or ""]


def checks_of(task: Task) -> tuple[str, ...]:
    """Return its check. A root's has those of all its descendants too, which later work may have broken."""
    below = [] if task.parent else [other for other in task.subtree() if other.parent]
    return tuple(dict.fromkeys(command for member in (*below, task) for command in member.commands))


def current_job(txn: Transaction, named_root: str | None = None) -> Job:
    """Return the caller's active task, or its drained root. A named tree may be in another checkout."""
    board = Board(txn)
    roots = [named_root] if named_root else board.team.trees_in_hand() or txn.trees_here()
    if not roots:
        raise _nothing_active(board)
    root_id = next(filter(board.active, roots), roots[0])
    require_ours(board, root_id)
    _require_being_worked_on(board, root_id)
    checkout = txn.checkouts.of_tree(root_id)
    if not checkout:
        raise Refusal(f"{root_id} is not checked out", suggest("resume", root_id))
    branch = txn.checkouts.branch_in(checkout) or ""
    txn.branches.follow(branch)
    if not board.live(root_id):
        return drained_job(board, root_id, checkout)
    active, tasks = board.active(root_id), txn.backlog.on(branch).tree.by_id
    task = tasks.get(task_of_branch(branch) or (active.id if active else root_id))
    if task and task.marker in (ACTIVE, DONE):
        return Job(board, task, checkout)
    if task and task.blocked:
        hint: Hint = (suggest("ready", task.id), NEXT.within(", then {}"))
        raise Refusal(f"{task.id} is blocked: {task.blocked[0]}", hint)
    hint = suggest("resume", active.id) if active else NEXT
    raise Refusal("no task is active on this branch", hint)


def drained_job(board: Board, root_id: str, checkout: str) -> Job:
    return Job(board, board.txn.history.before_drain(root_id) or board.tree.by_id[root_id], checkout)


def _require_being_worked_on(board: Board, root_id: str) -> None:
    hold = board.team.holds.get(root_id)
    if board.team.is_agent and not hold:
        hint = (NEXT, suggest("resume", root_id).within(", or if it is yours, {}"))
        raise Conflict(f"{root_id} was claimed without a handle", hint)
    if hold and hold.stage not in (WORKING, REJECTED, DRAINED):
        command = suggest("approve", root_id, "-m TEXT") if hold.stage is REVIEWING else NEXT
        raise Conflict(f"{root_id} is not being worked on: its stage is {hold.stage}", command)


def _nothing_active(board: Board) -> Refusal:
    team, checkouts = board.team, board.txn.checkouts
    if team.me:
        if lost := team.me.get("lost"):
            return Conflict(f"{lost} is no longer yours: it was taken over", NEXT)
        for root_id, hold in team.holds.items():
            if hold.worker == team.handle and hold.stage is not PARKED:
                return Conflict(f"{root_id} is {hold.stage}, and no task of yours is active", NEXT)
        return Refusal(f"{team.handle} has no active task", NEXT)
    if task_id := next(filter(None, map(task_of_branch, checkouts.deleted)), None):
        return Refusal(f"the worktree of {task_id} was deleted", suggest("resume", task_id))
    elsewhere = [path for branch, path in checkouts.of.items() if task_of_branch(branch)]
    hint = f"run it in the task's worktree, such as {elsewhere[0]}" if elsewhere else NEXT
    return Refusal("no task is active here", hint)
