"""`block` and `ready`: setting a task aside with its work kept, and opening it again."""

from __future__ import annotations

from todo_lint.flow.backlog import fields
from todo_lint.flow.backlog.amending import amend_task, amended, editable
from todo_lint.flow.board import Board
from todo_lint.flow.branches import steps
from todo_lint.flow.branches.work import set_aside
from todo_lint.formats.command.judge import PLACEHOLDER
from todo_lint.formats.ids import is_within
from todo_lint.formats.tree import edit as tree
from todo_lint.formats.tree.model import ACTIVE, BLOCKED, MANUAL, OPEN
from todo_lint.store.errors import Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.flow.replies import Reply
    from todo_lint.flow.session import Session
    from todo_lint.formats.tree.model import Task
    from todo_lint.repo.snapshot import Snapshot
    from todo_lint.store.transaction import Transaction


def block(session: Session, task_id: str, reason: str, *, action: str | None = None) -> Reply:
    """Set a task aside. Uncommitted work on an active one is committed to its branch."""
    remedy = (action or "").strip() or "settle this, then make it ready"
    blocker = fields.required(reason, "the reason"), MANUAL, remedy
    keep_work(session, task_id)

    def step(txn: Transaction) -> Reply:
        task = editable(session, txn, task_id)
        active = Board(txn).active(task.root.id)
        if active and active.id != task.id and is_within(active.id, task.id):
            raise Refusal(
                f"{active.id} is active inside {task.id}", f"run `todo-flow ready {active.id}` first"
            )
        record_block(session, txn, task.id, blocker)
        return amended(txn, task.id, f"Blocked {task.id}.")

    return session.transact(step, request=("block", task_id, blocker))


def record_block(session: Session, txn: Transaction, task_id: str, blocker: tuple[str, str, str]) -> None:
    set_fields(session, txn, task_id, "block", marker=BLOCKED, blocked=blocker, state={})
    txn.journal.tell(task_id, f"blocked: {blocker[0]}", session.handle, txn.journal.with_role("pm"))
    _park_if_stuck(txn, task_id)


def _park_if_stuck(txn: Transaction, task_id: str) -> None:
    """An agent whose tree has nothing left to start is free to take another."""
    hold = txn.journal.hold(task_id)
    if hold and hold["status"] == "working":
        board = Board(txn)
        root_id = board.find_root(task_id).id
        if not board.has_work(root_id):
            hold["status"] = "parked"


def ready(session: Session, task_id: str) -> Reply:
    """Make a blocked or active task open again. Uncommitted work is committed to its branch."""
    keep_work(session, task_id)

    def step(txn: Transaction) -> Reply:
        task = editable(session, txn, task_id)
        if task.marker == OPEN:
            return amended(txn, task.id, f"{task.id} is already open.")
        if task.commands == (PLACEHOLDER,):
            hint = f'run `todo-flow edit {task.id} --run "COMMAND"` first'
            raise Refusal(
                f"{task.id} has no command yet", hint + ", and merge its pull request" * txn.is_protected
            )
        reopen(session, txn, task.id, "ready")
        txn.journal.tell(task.id, "ready again", session.handle)
        root_id, message = task.root.id, f"{task.id} is open again."
        is_elsewhere = Board(txn).is_claimed(root_id) and session.current_root(txn) != root_id
        if is_elsewhere and txn.clone.has_git and not session.handle:
            return amended(txn, task.id, message, f"todo-flow resume {root_id}")
        return amended(txn, task.id, message)

    return session.transact(step, request=("ready", task_id))


def reopen(session: Session, txn: Transaction, task_id: str, verb: str, **values: object) -> None:
    """A task that was begun is marked to resume, so that it keeps its first baseline."""
    task = Board(txn).find(task_id)
    was_begun = task.id in txn.task_branches or "no git" in task.state or txn.clone.recall("started", task.id)
    state = steps.placed(txn, task, "resume") if was_begun else task.state
    state = {name: value for name, value in state.items() if name not in ("attempts", "baseline")}
    set_fields(session, txn, task_id, verb, marker=OPEN, blocked=None, state=state, **values)


def set_fields(session: Session, txn: Transaction, task_id: str, verb: str, **values: object) -> None:
    def amendment(files: Snapshot) -> dict[str, str]:
        # On the base, a State that names a branch would be a claim.
        is_base = txn.clone.has_git and files is txn.files(txn.base)
        text = tree.update(
            files.tree.text, task_id, **values | ({"state": {}} if is_base and "state" in values else {})
        )
        return {txn.settings.tree: tree.resize(text, files.tree.by_id[task_id].root.id)}

    amend_task(session, txn, task_id, amendment, steps.subject(verb, task_id))


def keep_work(session: Session, task_id: str) -> None:
    """Commit the work on the task if it is active. Hooks run, so this is outside the lock."""

    def locate(txn: Transaction) -> tuple[Task, str | None]:
        task = editable(session, txn, task_id)
        return task, txn.checkouts.get(Board(txn).home_of(task)) if task.marker == ACTIVE else None

    if session.clone.has_git:
        set_aside(session, *session.transact(locate))
