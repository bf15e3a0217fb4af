"""`add`: one task, or whole trees, lanes and phases, all or nothing."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from todo_lint.check.schemas import load_schema
from todo_lint.formats.changelog.edit import add_unreleased
from todo_lint.formats.ids import KINDS
from todo_lint.formats.plan.edit import add_phase, empty
from todo_lint.formats.tree import edit
from todo_lint.formats.tree.model import OPEN, Task
from todo_lint.repo.snapshot import Snapshot
from todo_lint.steps.backlog import fields
from todo_lint.steps.backlog.amending import Amended, amend_base, amend_task, amended, editable
from todo_lint.steps.board import Board
from todo_lint.steps.describe import TaskInfo, describe
from todo_lint.steps.session import Session, base_of_checkout, base_of_tree
from todo_lint.store.branches import Base
from todo_lint.store.errors import Refusal
from todo_lint.store.history import subject
from todo_lint.store.numbering import Numbering
from todo_lint.store.remarks import PullRequest
from todo_lint.store.suggestions import suggest
from todo_lint.store.transaction import Transaction, is_placed
from todo_lint.team.teams import PM, team_of

Spec = Mapping[str, Any]  # a task or a whole document, in the keys of `todo-lint schema tasks`

LEVELS = 3


class AddedTrees(NamedTuple):
    tasks: list[TaskInfo]
    pull_request: PullRequest | None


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
    owner: str | None = None,
    lane: str | None = None,
    regression: str | None = None,
    note: str | None = None,
    base: str | None = None,
    commit: bool = False,
) -> Amended:
    """Add a task with the next free ID. Without `run` it is manual. `note` files its evidence."""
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
        "owner": owner,
        "lane": lane,
        "regression": regression,
    }

    def find_base(txn: Transaction) -> Base | None:
        return base_of_checkout(to_edit=not parent)(txn) or (base_of_tree(parent)(txn) if parent else None)

    def step(txn: Transaction) -> Amended:
        if parent:
            task = _add_child(txn, parent, spec, commit)
        else:
            (task,) = add_roots(txn, {"tasks": [spec]}, commit)
        if note:
            txn.journal.add_comment(task.id, session.handle, "note", note)
        return amended(txn, task.id)

    session.screen(spec, note)
    return session.transact(step, base=find_base, request=("add", spec, parent, base))


def add_file(session: Session, document: object, *, commit: bool = False) -> AddedTrees:
    """Add what a parsed JSON document holds. It must fit `todo-lint schema tasks`."""
    # It takes longer to load than a plain `add` takes to run.
    from jsonschema import Draft202012Validator
    from jsonschema.exceptions import best_match

    try:
        error = best_match(Draft202012Validator(load_schema("tasks")).iter_errors(document))
    except RecursionError:
        raise Refusal(f"tasks nest {LEVELS} deep at most", "flatten them; nothing was added") from None
    if error:
        raise Refusal(
            f"{error.json_path}: {error.message[:300]}", "see `todo-lint schema tasks`; nothing was added"
        )
    assert isinstance(document, dict)
    session.screen(document)

    def step(txn: Transaction) -> AddedTrees:
        roots = add_roots(txn, document, commit)
        board = Board(txn)
        tasks = [describe(board, task) for root in roots for task in board.tree.by_id[root.id].subtree()]
        return AddedTrees(tasks, txn.pull_request)

    return session.transact(step, base=base_of_checkout(to_edit=True), request=("add", document))


def add_roots(txn: Transaction, document: Spec, commit: bool) -> list[Task]:
    board = Board(txn)
    specs = _build_tasks(board, Numbering(txn), document.get("tasks", ()), None)
    roots = [task for task in specs if not task.parent]
    text = board.tree.text or edit.EMPTY
    for lane in document.get("lanes", ()):
        text = edit.add_lane(text, lane["name"], fields.one_line(lane.get("description", "")))
    for root in roots:
        text = edit.add(fields.with_lane(text, root.lane), root)
    texts = {txn.settings.tree: text, **_plan_with(txn, board.files, document.get("phases", ()), specs)}
    if roots and board.files.archive.text and not board.files.archive.unreleased:
        texts[txn.settings.archive] = add_unreleased(board.files.archive.text)
    named = [root.id for root in roots] if len(roots) < 4 else [f"{roots[0].id} to {roots[-1].id}"]
    amend_base(txn, texts, subject("add", ", ".join(named) or "lanes and phases"), commit=commit)
    team = team_of(txn)
    for root in roots:
        team.tell(root.id, f"added: {root.title}", team.with_role(PM))
    return roots


def _add_child(txn: Transaction, parent_id: str, spec: Spec, commit: bool) -> Task:
    parent = editable(txn, parent_id)
    if parent.marker != OPEN:
        raise Refusal(
            f"only an open task can be given children, and {parent.id} is not",
            suggest("ready", parent.id).within("run {} first"),
        )
    board = Board(txn)
    specs = _build_tasks(board, Numbering(txn, board.home_of(parent)), [spec], parent)
    (child,) = specs

    def amendment(files: Snapshot) -> dict[str, str]:
        copy = files.tree.by_id[parent.id]
        state = dict(copy.state)
        if state.pop("next", None) and is_placed(copy):
            state["next"] = "build children"
        text = edit.update(edit.add(files.tree.text, child, parent.id), parent.id, state=state)
        return {txn.settings.tree: edit.resize(text, parent.root.id), **_plan_with(txn, files, (), specs)}

    amend_task(txn, parent.id, amendment, subject("add", child.id), commit=commit)
    return child


def _build_tasks(
    board: Board, numbering: Numbering, specs: Iterable[Spec], parent: Task | None
) -> dict[Task, Spec]:
    """Build the new tasks in the file's order. All get their IDs first, so that a key may point ahead."""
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
            "depends": depends if isinstance(depends, str) else [keys.get(key, key) for key in depends],
        }
        vars(task).update(fields.read(given, board, task.id, new_ids=new_ids))
        task.criteria = task.criteria or task.title
    for task in reversed(built):
        _complete(task)
    return built


def _complete(task: Task) -> None:
    """Mark a leaf of a parent's size to be split."""
    if task.size in ("L", "XL") and not task.children and task.commands:
        task.state = {"next": "decompose"}
    task.size = task.true_size


def _plan_with(
    txn: Transaction, files: Snapshot, phases: Iterable[Spec], specs: Mapping[Task, Spec]
) -> dict[str, str]:
    path = txn.settings.plan
    text = files.text(path)
    for phase in phases:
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
