"""`add`: one task, or whole trees, lanes and phases, all or nothing."""

from __future__ import annotations

from todo_lint.flow.backlog import fields
from todo_lint.flow.backlog.amending import amend_base, amend_task, amended, editable
from todo_lint.flow.backlog.specs import LEVELS, build_tasks, plan_with
from todo_lint.flow.board import Board
from todo_lint.flow.branches import steps
from todo_lint.flow.branches.pulls import with_proposal
from todo_lint.flow.describe import describe
from todo_lint.flow.numbering import Numbering
from todo_lint.formats.tree import edit
from todo_lint.formats.tree.model import OPEN, Task
from todo_lint.store.errors import Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from todo_lint.flow.backlog.specs import Spec
    from todo_lint.flow.replies import Reply
    from todo_lint.flow.session import Session
    from todo_lint.repo.snapshot import Snapshot
    from todo_lint.store.transaction import Transaction


def add(
    session: Session,
    title: str,
    *,
    run: str | Sequence[str] | None = None,
    criteria: str | None = None,
    phase: str | None = None,
    kind: str | None = None,
    priority: str | None = None,
    complexity: str | None = None,
    size: str | None = None,
    parent: str | None = None,
    depends: Sequence[str] | None = None,
    origin: str | None = None,
    ref: str | None = None,
    lane: str | None = None,
    regression: str | None = None,
    note: str | None = None,
    base: str | None = None,
    commit: bool = False,
) -> Reply:
    """Add a task with the next free ID. Without `run` it is added blocked. `note` files its evidence."""
    session.use_base(base)
    spec = {
        "title": title,
        "run": run,
        "criteria": criteria,
        "phase": phase,
        "type": kind,
        "priority": priority,
        "complexity": complexity,
        "size": size,
        "depends": depends,
        "from": origin,
        "ref": ref,
        "lane": lane,
        "regression": regression,
    }

    def step(txn: Transaction) -> Reply:
        session.focus_on_checkout(txn, to_edit=not parent)
        if parent:
            task = _add_child(session, txn, parent, spec, commit)
        else:
            (task,) = add_roots(session, txn, {"tasks": [spec]}, commit)
        if note:
            session.require_git("a note")
            txn.journal.add_comment(task.id, session.handle, "note", note)
        if task.blocked:
            return amended(
                txn,
                task.id,
                f"Added {task.id}, blocked until it has a command.",
                f'todo-flow edit {task.id} --run "COMMAND"',
            )
        return amended(txn, task.id, f"Added {task.id}: {task.title}")

    return session.transact(step, request=("add", spec, parent, base))


def add_file(session: Session, document: object, *, commit: bool = False) -> Reply:
    """Add what a parsed JSON document holds. It must fit `todo-lint schema tasks`."""
    from jsonschema import Draft202012Validator
    from jsonschema.exceptions import best_match

    from todo_lint.check.schemas import load_schema

    try:
        error = best_match(Draft202012Validator(load_schema("tasks")).iter_errors(document))
    except RecursionError:
        raise Refusal(f"tasks nest {LEVELS} deep at most", "flatten them; nothing was added") from None
    if error:
        raise Refusal(
            f"{error.json_path}: {error.message[:300]}", "see `todo-lint schema tasks`; nothing was added"
        )
    assert isinstance(document, dict)

    def step(txn: Transaction) -> Reply:
        session.focus_on_checkout(txn, to_edit=True)
        roots = add_roots(session, txn, document, commit)
        board = Board(txn)
        tasks = [describe(board, task) for root in roots for task in board.tree.by_id[root.id].subtree()]
        lines = [f"Added {info['id']}: {info['title']}" for info in tasks] or ["Added no task."]
        return with_proposal(txn, {"message": "\n".join(lines), "tasks": tasks, "command": "todo-flow next"})

    return session.transact(step, request=("add", document))


def add_roots(session: Session, txn: Transaction, document: Spec, commit: bool) -> list[Task]:
    board = Board(txn)
    specs = build_tasks(board, Numbering(txn), document.get("tasks", ()), None)
    roots = [task for task in specs if not task.parent]
    text = board.tree.text or edit.EMPTY
    for lane in document.get("lanes", ()):
        text = edit.add_lane(text, lane["name"], fields.one_line(lane.get("description", "")))
    for root in roots:
        text = edit.add(fields.with_lane(text, root.lane), root)
    texts = {txn.settings.tree: text, **plan_with(txn, board.files, document.get("phases", ()), specs)}
    if roots and board.files.changelog.text and not board.files.changelog.unreleased:
        from todo_lint.formats.changelog.edit import add_unreleased

        texts[txn.settings.changelog] = add_unreleased(board.files.changelog.text)
    named = [root.id for root in roots] if len(roots) < 4 else [f"{roots[0].id} to {roots[-1].id}"]
    amend_base(
        session, txn, texts, steps.subject("add", ", ".join(named) or "lanes and phases"), commit=commit
    )
    for root in roots:
        txn.journal.tell(root.id, f"added: {root.title}", session.handle, txn.journal.with_role("pm"))
    return roots


def _add_child(session: Session, txn: Transaction, parent_id: str, spec: Spec, commit: bool) -> Task:
    parent = editable(session, txn, parent_id)
    if parent.marker != OPEN:
        raise Refusal(
            f"only an open task can be given children, and {parent.id} is not",
            f"run `todo-flow ready {parent.id}` first",
        )
    board = Board(txn)
    specs = build_tasks(board, Numbering(txn, board.home_of(parent)), [spec], parent)
    (child,) = specs

    def amendment(files: Snapshot) -> dict[str, str]:
        state = dict(files.tree.by_id[parent.id].state)
        if state.pop("next", None) and state.keys() & {"branch", "no git"}:
            state["next"] = "build children"
        text = edit.update(edit.add(files.tree.text, child, parent.id), parent.id, state=state)
        return {txn.settings.tree: edit.resize(text, parent.root.id), **plan_with(txn, files, (), specs)}

    amend_task(session, txn, parent.id, amendment, steps.subject("add", child.id), commit=commit)
    return child
