"""`drop`: a task that will not be done leaves the tree, and a commit keeps its number from being reused."""

from __future__ import annotations

from todo_lint.flow.backlog import fields
from todo_lint.flow.backlog.amending import amend_task, editable
from todo_lint.flow.board import Board
from todo_lint.flow.branches import claims, ownership, places, steps
from todo_lint.flow.branches.pulls import with_proposal
from todo_lint.flow.describe import describe
from todo_lint.formats.ids import is_within, task_of_branch
from todo_lint.formats.plan.edit import cancel
from todo_lint.formats.tree import edit
from todo_lint.formats.tree.model import ACTIVE
from todo_lint.formats.tree.parse import parse_tree
from todo_lint.store.errors import Conflict, Refusal
from todo_lint.store.objects import PLANS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.flow.replies import Reply
    from todo_lint.flow.session import Session
    from todo_lint.formats.tree.model import Task
    from todo_lint.repo.snapshot import Snapshot
    from todo_lint.store.transaction import Transaction

# Without git there is no commit subject to keep a number from being given out again.
_DROPPED = f"{PLANS}/dropped.md"


def drop(
    session: Session, task_id: str, reason: str | None = None, *, duplicate_of: str | None = None
) -> Reply:
    """Branches with work on the task are kept."""

    def step(txn: Transaction) -> Reply:
        board = Board(txn)
        # A drained root can be given up too, as when its pull request is closed.
        task = board.find_root(task_id)
        if task.id != task_id.upper() or board.live(task.id):
            task = editable(session, txn, task_id)
        ownership.require_not_held(session, board, task.root.id)
        why = _reason(board, task, reason, duplicate_of)
        ids = [one.id for one in task.subtree()]
        _require_droppable(board, task)
        info = describe(board, task)

        def amendment(files: Snapshot) -> dict[str, str]:
            if task.id not in files.tree.by_id:
                return {}
            text = _without_links(
                edit.remove(files.tree.text, task.id), ids, task.root.id if task.parent else None
            )
            texts = {txn.settings.tree: edit.resize(text, task.root.id) if task.parent else text}
            if not txn.clone.has_git:
                texts[_DROPPED] = f"{files.text(_DROPPED) or ''}- {task.id}: {why}\n"
            plan = files.text(txn.settings.plan)
            return {**texts, txn.settings.plan: cancel(plan, ids)} if plan else texts

        message = f"{steps.subject('drop', task.id)} - {why}"
        txn.journal.tell(task.id, f"dropped: {why}", session.handle)
        if task.parent:
            amend_task(session, txn, task.parent.id, amendment, message)
            # What was filed on the base as found in it would otherwise stop its tree from landing.
            text = txn.files(txn.base).tree.text
            if (repointed := _without_links(text, ids, task.root.id)) != text:
                txn.commit(txn.base, {txn.settings.tree: repointed}, steps.subject("edit", task.root.id))
        else:
            if board.is_claimed(task.id):
                claims.release_claim(txn, board.tree.by_id[task.id])
            txn.commit(txn.base, amendment(txn.files(txn.base)), message)
            txn.journal.close(task.id)
        _step_off(txn, board, task)
        info["state"] = "dropped"
        return with_proposal(
            txn, {"message": f"Dropped {task.id}.", "task": info, "command": "todo-flow next"}
        )

    return session.transact(step, request=("drop", task_id))


def _without_links(text: str, ids: list[str], root_id: str | None) -> str:
    """`From:` only says where a task was found, and must not point nowhere."""
    for heir in parse_tree(text).tasks:
        if heir.origin in ids and heir.id not in ids:
            text = edit.update(text, heir.id, origin=root_id)
    return text


def _reason(board: Board, task: Task, reason: str | None, duplicate_of: str | None) -> str:
    if not duplicate_of:
        return fields.required(reason or "", "the reason (-m WHY)")
    original = fields.read({"from": duplicate_of}, board, task.id)["origin"]
    if is_within(str(original), task.id):
        raise Refusal(f"{task.id} cannot be a duplicate of itself", "name the task that stays")
    return ": ".join(filter(None, (f"duplicate of {original}", fields.one_line(reason or ""))))


def _require_droppable(board: Board, task: Task) -> None:
    if active := next((one for one in task.subtree() if one.marker == ACTIVE), None):
        raise Refusal(f"{active.id} is active", f"run `todo-flow ready {active.id}` first")
    others = (
        one
        for root in board.roots
        for one in (board.live(root.id) or root).subtree()
        if not is_within(one.id, task.id)
    )
    if waiting := [one.id for one in others if any(is_within(need, task.id) for need in one.depends)]:
        raise Conflict(
            f"{', '.join(waiting)} still depend{'s' * (len(waiting) == 1)} on {task.id}",
            f"drop them, or change that with `todo-flow edit {waiting[0]} --depends IDS`",
        )


def _step_off(txn: Transaction, board: Board, task: Task) -> None:
    """Move checkouts off the dropped task's branches, unless that would carry uncommitted work away."""
    for branch, path in list(txn.checkouts.items()):
        if is_within(task_of_branch(branch) or "", task.id) and not places.source_changes(txn, path):
            if task.parent:
                txn.check_out(path, board.home_of(task.parent))
            else:
                places.vacate(txn, branch)
