"""The task that is being finished, and where."""

from todo_lint.flow.board import Board
from todo_lint.flow.branches import ownership, places, steps
from todo_lint.flow.branches.wording import Rewording
from todo_lint.flow.session import Session
from todo_lint.formats.ids import root_of, task_of_branch
from todo_lint.formats.tree.model import ACTIVE, DONE, Task
from todo_lint.store.errors import Conflict, Refusal
from todo_lint.store.transaction import Transaction


class Job:
    def __init__(self, board: Board, task: Task, checkout: str) -> None:
        view = board.view
        self.task, self.checkout, self.root_id = task, checkout, task.root.id
        self.branch = view.task_branches.get(task.id, view.base)
        self.upstream = (
            steps.branch_name(view, task.parent) if task.parent and view.clone.has_git else view.base
        )
        if task.parent and view.clone.has_git and not view.tip(self.upstream):
            raise Refusal(
                f"{self.upstream} was deleted", f"run `todo-flow resume {task.id}`, which makes it again"
            )
        self.is_drained = board.live(self.root_id) is None
        self.rewording = Rewording(view, self.root_id)

    def follow_base(self, txn: Transaction) -> Rewording:
        """Take over the words and the checks that were changed on the base."""
        self.rewording = Rewording(txn, self.root_id)
        if self.rewording.changes:
            self.rewording.apply(txn, None if Board(txn).live(self.root_id) else self.task)
            self.task = txn.files(self.branch).tree.by_id[self.task.id]
        return self.rewording

    @property
    def commands(self) -> tuple[str, ...]:
        """Its check. A root's has those of all its descendants too, which later work may have broken."""
        below = () if self.task.parent else (one for one in self.task.subtree() if one.parent)
        return tuple(dict.fromkeys(command for one in (*below, self.task) for command in one.commands))

    @property
    def checks(self) -> list[str]:
        return [*self.commands, self.task.regression or ""]


def current_job(session: Session, txn: Transaction) -> Job:
    """The caller's active task or its drained root, with what the base has changed in it."""
    job = _find_job(session, txn)
    job.follow_base(txn)
    return job


def _find_job(session: Session, view: Transaction) -> Job:
    root_id = session.current_root(view) or root_of(task_of_branch(view.branch_here) or "") or None
    session.focus(view, root_id)
    board = Board(view)
    if not view.clone.has_git:
        root_id = next((root.id for root in board.roots if board.active(root.id)), None)
    if not root_id:
        raise _nothing_active(session, board)
    ownership.require_ours(session, board, root_id)
    hold = board.holds.get(root_id)
    if session.handle and not hold:
        hint = f"run `todo-flow next`, or if it is yours, `todo-flow resume {root_id}`"
        raise Conflict(f"{root_id} was claimed without a handle", hint)
    if hold and hold["status"] not in ("working", "rejected", "drained"):
        hint = (
            f"run `todo-flow approve {root_id} -m TEXT`"
            if hold["status"] == "reviewing"
            else "run `todo-flow next`"
        )
        raise Conflict(f"{root_id} is not being worked on: its stage is {hold['status']}", hint)
    checkout = places.checkout_of(view, root_id) if view.clone.has_git else view.clone.here
    if not checkout:
        raise Refusal(f"{root_id} is not checked out", f"run `todo-flow resume {root_id}`")
    branch = view.branch_in(checkout) or ""
    if view.clone.remote:
        view.follow(branch)
    tasks = view.files(branch).tree.by_id
    if not board.live(root_id):
        return Job(board, before_drain(board, root_id), checkout)
    task = tasks.get(task_of_branch(branch) or "") if view.clone.has_git else board.active(root_id)
    if task and task.marker in (ACTIVE, DONE):
        return Job(board, task, checkout)
    if task and task.blocked:
        raise Refusal(
            f"{task.id} is blocked: {task.blocked[0]}",
            f"run `todo-flow ready {task.id}`, then `todo-flow next`",
        )
    active = board.active(root_id)
    raise Refusal(
        "no task is active on this branch",
        f"run `todo-flow resume {active.id}`" if active else "run `todo-flow next`",
    )


def before_drain(board: Board, root_id: str) -> Task:
    """A drained root as its branch last had it, with the commands to verify it by."""
    view = board.view
    span = f"{view.require_tip(view.base)}..{view.require_tip(view.task_branches[root_id])}"
    pattern = f"--grep=^{steps.subject('drain', root_id)}$"
    parent = view.clone.ask("log", "-1", "--basic-regexp", pattern, "--format=%P", span, "--")
    return (view.at(parent).tree.by_id.get(root_id) if parent else None) or board.tree.by_id[root_id]


def _nothing_active(session: Session, board: Board) -> Refusal:
    view = board.view
    if session.handle:
        if lost := view.journal.agents[session.handle].get("lost"):
            return Conflict(f"{lost} is no longer yours: it was taken over", "run `todo-flow next`")
        for root_id, hold in board.holds.items():
            if hold["handle"] == session.handle and hold["status"] != "parked":
                return Conflict(
                    f"{root_id} is {hold['status']}, and no task of yours is active", "run `todo-flow next`"
                )
        return Refusal(f"{session.handle} has no active task", "run `todo-flow next`")
    if task_id := next(filter(None, map(task_of_branch, view.deleted_checkouts)), None):
        return Refusal(f"the worktree of {task_id} was deleted", f"run `todo-flow resume {task_id}`")
    elsewhere = [path for branch, path in view.checkouts.items() if task_of_branch(branch)]
    hint = f"run it in the task's worktree, such as {elsewhere[0]}" if elsewhere else "run `todo-flow next`"
    return Refusal("no task is active here", hint)
