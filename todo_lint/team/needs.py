"""`need`: ask a specialist for work that a task cannot go on without."""

from __future__ import annotations

from todo_lint.flow import presence
from todo_lint.flow.backlog.adding import add_roots
from todo_lint.flow.backlog.amending import amended, editable
from todo_lint.flow.backlog.blocking import keep_work, reopen, set_fields
from todo_lint.flow.board import Board
from todo_lint.formats.tree.model import ACTIVE
from todo_lint.store.errors import Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from todo_lint.flow.replies import Reply
    from todo_lint.flow.session import Session
    from todo_lint.store.transaction import Transaction


def need(
    session: Session,
    task_id: str,
    text: str,
    *,
    run: str | Sequence[str] | None = None,
    lane: str | None = None,
    assign: str | None = None,
) -> Reply:
    """Add a root, make the task depend on it, and park the task's tree with its work kept."""
    session.require_git("need")
    if assign:
        presence.require_agent(session.view(), assign)
    keep_work(session, task_id)

    def step(txn: Transaction) -> Reply:
        task = editable(session, txn, task_id)
        active = Board(txn).active(task.root.id)
        if active and active.id != task.id:
            raise Refusal(
                f"{active.id} is the active task", f"run `todo-flow need {active.id} ...`, or finish it first"
            )
        spec = {"title": text, "run": run, "lane": lane, "priority": task.root.priority, "from": task.root.id}
        (root,) = add_roots(session, txn, {"tasks": [spec]}, commit=True)
        depends = (*task.depends, root.id)
        if task.marker == ACTIVE:
            reopen(session, txn, task.id, "edit", depends=depends)
        else:
            set_fields(session, txn, task.id, "edit", depends=depends)
        if hold := Board(txn).holds.get(task.root.id):
            hold["status"], hold["needs"] = "parked", [*hold.get("needs", ()), root.id]
            txn.journal.record(root.id)["watchers"] = [hold["handle"]]
        if assign:
            txn.journal.record(root.id)["assignee"] = assign
            txn.journal.tell(root.id, f"assigned to {assign}: {root.title}", session.handle)
        reply = amended(txn, root.id, f"Added {root.id}. {task.id} waits for it, with its work kept.")
        if root.blocked:
            reply["notes"].append(
                f'It is blocked until `todo-flow edit {root.id} --run "COMMAND"` and `ready`.'
            )
        return reply

    return session.transact(step, request=("need", task_id, text))
