"""What a user asks to add, as new tasks with their IDs and their boxes in the plan."""

from __future__ import annotations

from todo_lint.flow.backlog import fields
from todo_lint.flow.board import Board
from todo_lint.flow.numbering import Numbering
from todo_lint.formats.command.judge import PLACEHOLDER
from todo_lint.formats.ids import KINDS
from todo_lint.formats.tree.model import BLOCKED, MANUAL, Task
from todo_lint.store.errors import Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from typing import Any

    from todo_lint.repo.snapshot import Snapshot
    from todo_lint.store.transaction import Transaction

    Spec = Mapping[str, Any]

LEVELS = 3
NO_COMMAND = "no command yet", MANUAL, "give it one with todo-flow edit --run, then make it ready"


def build_tasks(
    board: Board, numbering: Numbering, specs: Iterable[Spec], parent: Task | None
) -> dict[Task, Spec]:
    """The new tasks in the file's order. All get their IDs first, so that a key may point ahead."""
    built: dict[Task, Spec] = {}
    keys: dict[str, str] = {}
    pending = [(spec, parent) for spec in reversed(list(specs))]
    while pending:
        spec, above = pending.pop()
        if above and len(above.lineage()) == LEVELS:
            raise Refusal(
                f"{above.id} is at the deepest of the {LEVELS} levels",
                "add it beside that task, or as a root",
            )
        kind = fields.choice(spec.get("type") or "feat", KINDS, "type")
        task = Task(numbering.child(above.id) if above else numbering.root(kind))
        task.parent, task.priority, built[task] = above, None if above else "P1", spec
        if above and above is not parent:
            above.children.append(task)
        if "key" in spec and keys.setdefault(spec["key"], task.id) != task.id:
            raise Refusal(f"the key {spec['key']!r} is used twice", "give each task its own key")
        pending += [(child, task) for child in reversed(spec.get("children", ()))]
    new_ids = {task.id for task in built}
    for task, spec in built.items():
        depends = spec.get("depends") or ()
        given = {
            **spec,
            "depends": depends if isinstance(depends, str) else [keys.get(one, one) for one in depends],
        }
        vars(task).update(fields.read(given, board, task.id, new_ids=new_ids))
        task.criteria = task.criteria or task.title
    for task in reversed(built):
        _complete(task)
    return built


def _complete(task: Task) -> None:
    """A leaf of a parent's size waits to be split, and a task with no command waits for one."""
    if task.size in ("L", "XL") and not task.children and task.commands:
        task.state = {"next": "decompose"}
    task.size = task.true_size
    if not task.commands:
        task.marker, task.commands = BLOCKED, (PLACEHOLDER,)
        task.blocked = NO_COMMAND


def plan_with(
    txn: Transaction, files: Snapshot, phases: Iterable[Spec], specs: Mapping[Task, Spec]
) -> dict[str, str]:
    path = txn.settings.plan
    text = files.text(path)
    for phase in phases:
        from todo_lint.formats.plan.edit import add_phase, empty

        title, depends = fields.one_line(phase.get("title", "")), map(str, phase.get("depends", ()))
        try:
            text = add_phase(
                text or empty(txn.clone.name),
                str(phase["label"]),
                title,
                fields.one_line(phase.get("goal", title)),
                depends,
            )
        except ValueError as error:
            raise Refusal(
                str(error), "leave out a phase that the plan has; tasks can still name it"
            ) from error
    for task, spec in specs.items():
        if spec.get("phase") is not None:
            text = fields.with_box(text, spec["phase"], task.id, task.title)
    return {path: text} if text and text != files.text(path) else {}
