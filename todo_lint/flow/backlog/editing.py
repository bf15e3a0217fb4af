"""`edit`: changing a task's fields."""

from __future__ import annotations

from todo_lint.flow.backlog import fields
from todo_lint.flow.backlog.amending import amend_task, amended, editable
from todo_lint.flow.board import Board
from todo_lint.flow.branches import steps
from todo_lint.flow.branches.corrections import note_correction
from todo_lint.formats.tree import edit as tree
from todo_lint.formats.tree.model import ACTIVE, BLOCKED, DONE
from todo_lint.store.errors import Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from todo_lint.flow.replies import Reply
    from todo_lint.flow.session import Session
    from todo_lint.repo.snapshot import Snapshot
    from todo_lint.store.transaction import Transaction


def edit(
    session: Session,
    task_id: str,
    *,
    title: str | None = None,
    run: str | Sequence[str] | None = None,
    criteria: str | None = None,
    phase: str | None = None,
    priority: str | None = None,
    complexity: str | None = None,
    size: str | None = None,
    depends: Sequence[str] | None = None,
    origin: str | None = None,
    ref: str | None = None,
    lane: str | None = None,
    regression: str | None = None,
    hyp: str | None = None,
    step: str | None = None,
    due: str | None = None,
    commit: bool = False,
) -> Reply:
    """Change the fields that are given. An empty value clears one."""
    given = {
        "title": title,
        "run": run,
        "criteria": criteria,
        "priority": priority,
        "complexity": complexity,
        "size": size,
        "depends": depends,
        "from": origin,
        "ref": ref,
        "lane": lane,
        "regression": regression,
    }
    items = {name: value for name, value in (("hyp", hyp), ("next", step)) if value is not None}
    edits_files = bool(items or phase or any(value is not None for value in given.values()))
    is_only_check = [name for name, value in given.items() if value is not None] == ["run"] and not items
    if not edits_files and due is None:
        raise Refusal("nothing to change", "see `todo-flow edit --help`")

    def change(txn: Transaction) -> Reply:
        session.focus_on_checkout(txn)
        if edits_files:
            task = editable(session, txn, task_id, finished_too=is_only_check)
        else:
            task = Board(txn).find(task_id)
        values = fields.read(given, Board(txn), task.id)
        if items and task.blocked:
            raise Refusal(f"{task.id} is blocked and has no State", f"run `todo-flow ready {task.id}` first")

        def amendment(files: Snapshot) -> dict[str, str]:
            merged = files.tree.by_id[task.id].state | items
            state = {name: value for name, value in merged.items() if value or name == "no git"}
            text = tree.resize(tree.update(files.tree.text, task.id, **values, state=state), task.root.id)
            texts = {txn.settings.tree: fields.with_lane(text, lane)}
            if phase:
                texts[txn.settings.plan] = fields.with_box(
                    files.text(txn.settings.plan), phase, task.id, title or task.title
                )
            return texts

        if edits_files:
            amend_task(session, txn, task.id, amendment, steps.subject("edit", task.id), commit=commit)
        if run is not None or regression is not None:
            board = Board(txn)
            edited = board.find(task.id)
            note_correction(txn, edited, board.home_of(edited), steps.subject("edit", task.id))
        if due is not None:
            session.require_git("a due date")
            fields.set_due(txn, task.id, due)
        txn.journal.tell(task.id, "edited", session.handle)
        following = {BLOCKED: f"ready {task.id}", ACTIVE: "done"}.get(task.marker, "next")
        if task.marker == DONE and Board(txn).active(task.root.id):
            following = "done"
        return amended(txn, task.id, f"Edited {task.id}.", f"todo-flow {following}")

    return session.transact(change, request=("edit", task_id, given, items, phase, due))
