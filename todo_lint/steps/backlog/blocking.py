"""`block` and `ready`: setting a task aside with its work kept, and opening it again."""

from typing import NamedTuple

from todo_lint.formats.ids import is_within
from todo_lint.formats.tree import edit
from todo_lint.formats.tree.model import ACTIVE, BLOCKED, MANUAL, OPEN, PLACEHOLDER, Task
from todo_lint.repo.snapshot import Snapshot
from todo_lint.steps.backlog import fields
from todo_lint.steps.backlog.amending import Amended, amend_task, amended, editable
from todo_lint.steps.board import Board
from todo_lint.steps.session import Session, base_of_task
from todo_lint.store.errors import Refusal
from todo_lint.store.history import subject
from todo_lint.store.suggestions import new_check_for, suggest
from todo_lint.store.transaction import Transaction
from todo_lint.store.work import Work
from todo_lint.team.holds import WORKING, Event
from todo_lint.team.teams import PM, team_of


class Readied(NamedTuple):
    amended: Amended
    was_open: bool
    must_resume: bool  # its tree is claimed, and not in hand


def block(session: Session, task_id: str, reason: str, *, action: str | None = None) -> Amended:
    """Set a task aside. Uncommitted work on an active one is committed to its branch."""
    remedy = (action or "").strip() or "settle this, then make it ready"
    blocker = fields.required(reason, "the reason"), MANUAL, remedy
    session.screen(reason, action)
    keep_work(session, task_id)

    def step(txn: Transaction) -> Amended:
        task = editable(txn, task_id)
        active = Board(txn).active(task.root.id)
        if active and active.id != task.id and is_within(active.id, task.id):
            raise Refusal(
                f"{active.id} is active inside {task.id}", suggest("ready", active.id).within("run {} first")
            )
        record_block(txn, task.id, blocker)
        return amended(txn, task.id)

    return session.transact(step, request=("block", task_id, blocker))


def ready(session: Session, task_id: str) -> Readied:
    """Make a blocked or active task open again. Uncommitted work is committed to its branch."""
    keep_work(session, task_id)

    def step(txn: Transaction) -> Readied:
        task = editable(txn, task_id)
        if task.marker == OPEN:
            return Readied(amended(txn, task.id), was_open=True, must_resume=False)
        if task.commands == (PLACEHOLDER,):
            then = ", and merge its pull request" if txn.takes_pull_requests else ""
            hint = new_check_for(task.id).within(f"run {{}} first{then}")
            raise Refusal(f"{task.id} has no command yet", hint)
        reopen(txn, task.id, "ready")
        board = Board(txn)
        board.team.tell(task.id, "ready again")
        is_elsewhere = board.is_claimed(task.root.id) and task.root.id not in txn.trees_here()
        return Readied(
            amended(txn, task.id), was_open=False, must_resume=is_elsewhere and not board.team.is_agent
        )

    return session.transact(step, request=("ready", task_id))


def keep_work(session: Session, task_id: str) -> None:
    """Commit the work on the task if it is active. Hooks run, so the commit is outside the lock."""

    def locate(txn: Transaction) -> tuple[Task, Work | None]:
        task = editable(txn, task_id)
        checkout = txn.checkouts.of.get(Board(txn).home_of(task))
        return task, txn.work_in(checkout) if checkout and task.marker == ACTIVE else None

    task, work = session.transact(locate, base=base_of_task(task_id))
    if work:
        session.remarks += work.set_aside(task)


def record_block(txn: Transaction, task_id: str, blocker: tuple[str, str, str]) -> None:
    set_fields(txn, task_id, "block", marker=BLOCKED, blocked=blocker, state={})
    team = team_of(txn)
    team.tell(task_id, f"blocked: {blocker[0]}", team.with_role(PM))
    # An agent whose tree has nothing left to start is free to take another.
    hold = team.hold(task_id)
    if hold and hold.stage is WORKING and not Board(txn).has_work(hold.root_id):
        hold.move(Event.PARK)


def reopen(txn: Transaction, task_id: str, verb: str, **values: object) -> None:
    """Make a task open. One that was begun is marked to resume, so that it keeps its first baseline."""
    task = Board(txn).find(task_id)
    state = txn.placed(task, "resume") if txn.history.was_begun(task) else task.state
    state = {name: value for name, value in state.items() if name not in ("attempts", "baseline")}
    set_fields(txn, task_id, verb, marker=OPEN, blocked=None, state=state, **values)


def set_fields(
    txn: Transaction, task_id: str, verb: str, state: dict[str, str] | None = None, **values: object
) -> None:
    def amendment(files: Snapshot) -> dict[str, str]:
        given = dict(values)
        if state is not None:
            # On the base, a State that names a branch would be a claim.
            given["state"] = {} if "branch" in state and files is txn.files else state
        text = edit.update(files.tree.text, task_id, **given)
        return {txn.settings.tree: edit.resize(text, files.tree.by_id[task_id].root.id)}

    amend_task(txn, task_id, amendment, subject(verb, task_id))
