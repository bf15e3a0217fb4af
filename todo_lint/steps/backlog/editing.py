"""`edit`: changing a task's fields."""

from collections.abc import Sequence
from typing import NamedTuple

from todo_lint.formats.ids import root_of
from todo_lint.formats.tree import edit as tree
from todo_lint.repo.snapshot import Snapshot
from todo_lint.steps.backlog import fields
from todo_lint.steps.backlog.amending import Amended, amend_task, amended, editable, require_not_in_review
from todo_lint.steps.board import Board
from todo_lint.steps.rewording import undrain
from todo_lint.steps.session import Session, base_of_checkout, base_of_task
from todo_lint.store.branches import Base
from todo_lint.store.errors import Refusal
from todo_lint.store.history import correction, subject
from todo_lint.store.suggestions import suggest
from todo_lint.store.transaction import NO_GIT, Transaction


class Changed(NamedTuple):
    amended: Amended
    is_tree_active: bool
    to_review: str | None  # the caller's root, if `review` must finish it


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
    owner: str | None = None,
    lane: str | None = None,
    regression: str | None = None,
    hyp: str | None = None,
    step: str | None = None,
    due: str | None = None,
    commit: bool = False,
) -> Changed:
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
        "owner": owner,
        "lane": lane,
        "regression": regression,
    }
    if run is not None and not run:
        raise Refusal("the command is empty", "give one; a task does not become manual by an edit")
    items = {name: value for name, value in (("hyp", hyp), ("next", step)) if value is not None}
    edits_files = bool(items or phase or any(value is not None for value in given.values()))
    is_only_check = [name for name, value in given.items() if value is not None] == ["run"] and not items
    if not edits_files and due is None:
        raise Refusal("nothing to change", suggest("edit", "--help").within("see {}"))
    session.screen(title, run, criteria, ref, owner, regression, hyp, step)

    def change(txn: Transaction) -> Changed:
        if is_only_check:
            _reopen_if_drained(txn, root_of(task_id.upper()))
        task = editable(txn, task_id, finished_too=is_only_check) if edits_files else Board(txn).find(task_id)
        values = fields.read(given, Board(txn), task.id)
        if items and task.blocked:
            raise Refusal(
                f"{task.id} is blocked and has no State", suggest("ready", task.id).within("run {} first")
            )

        def amendment(files: Snapshot) -> dict[str, str]:
            merged = files.tree.by_id[task.id].state | items
            state = {name: value for name, value in merged.items() if value or name == NO_GIT}
            text = tree.resize(tree.update(files.tree.text, task.id, **values, state=state), task.root.id)
            texts = {txn.settings.tree: fields.with_lane(text, lane)}
            if phase:
                texts[txn.settings.plan] = fields.with_box(
                    files.text(txn.settings.plan), phase, task.id, title or task.title
                )
            return texts

        if edits_files:
            amend_task(txn, task.id, amendment, subject("edit", task.id), commit=commit)
        board = Board(txn)
        if run is not None or regression is not None:
            edited = board.find(task.id)
            txn.history.add_message(
                board.home_of(edited), f"{subject('edit', task.id)}\n\n{correction(edited)}"
            )
        if due is not None:
            fields.set_due(txn, task.id, due)
        board.team.tell(task.id, "edited")
        return Changed(amended(txn, task.id), bool(board.active(task.root.id)), board.root_to_review())

    def find_base(txn: Transaction) -> Base | None:
        return base_of_checkout()(txn) or base_of_task(task_id)(txn)

    return session.transact(change, base=find_base, request=("edit", task_id, given, items, phase, due))


def _reopen_if_drained(txn: Transaction, root_id: str) -> None:
    """Let a check be corrected in a tree that waits to land. It must then be proved again."""
    board = Board(txn)
    if root_id in board.tree.by_id and not board.live(root_id):
        require_not_in_review(board, root_id)
        if root := txn.history.before_drain(root_id):
            undrain(txn, root)
