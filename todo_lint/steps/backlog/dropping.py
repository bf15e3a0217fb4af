"""`drop`: a task that will not be done leaves the tree, and a commit keeps its number from being reused."""

from typing import NamedTuple

from todo_lint.formats.ids import is_within, task_of_branch
from todo_lint.formats.plan.edit import cancel
from todo_lint.formats.tree import edit
from todo_lint.formats.tree.model import ACTIVE, Task
from todo_lint.formats.tree.parse import parse_tree
from todo_lint.repo.snapshot import Snapshot
from todo_lint.steps import claims
from todo_lint.steps.backlog import fields
from todo_lint.steps.backlog.amending import amend_task, editable
from todo_lint.steps.board import Board
from todo_lint.steps.describe import TaskInfo, describe
from todo_lint.steps.session import Session, base_of_task
from todo_lint.store.errors import Conflict, Refusal
from todo_lint.store.history import subject
from todo_lint.store.remarks import PullRequest
from todo_lint.store.suggestions import suggest
from todo_lint.store.transaction import Transaction


class Dropped(NamedTuple):
    task: TaskInfo
    pull_request: PullRequest | None


def drop(
    session: Session, task_id: str, reason: str | None = None, *, duplicate_of: str | None = None
) -> Dropped:
    """Remove a task that will not be done. Branches with work on it are kept."""
    session.screen(reason)

    def step(txn: Transaction) -> Dropped:
        board = Board(txn)
        # A drained root can be given up too, as when its pull request is closed.
        task = board.find_root(task_id)
        if task.id != task_id.upper() or board.live(task.id):
            task = editable(txn, task_id)
        board.team.require_may_change(task.root.id)
        why = _reason(board, task, reason, duplicate_of)
        ids = [member.id for member in task.subtree()]
        _require_droppable(board, task)
        info = describe(board, task)

        def amendment(files: Snapshot) -> dict[str, str]:
            if task.id not in files.tree.by_id:
                return {}
            text = _without_links(
                edit.remove(files.tree.text, task.id), ids, task.root.id if task.parent else None
            )
            texts = {txn.settings.tree: edit.resize(text, task.root.id) if task.parent else text}
            texts |= txn.retire(task.id, why)
            plan = files.text(txn.settings.plan)
            return {**texts, txn.settings.plan: cancel(plan, ids)} if plan else texts

        message = f"{subject('drop', task.id)} - {why}"
        board.team.tell(task.id, f"dropped: {why}")
        if task.parent:
            amend_task(txn, task.parent.id, amendment, message)
            # What was filed on the base as found in it would otherwise stop its tree from landing.
            text = txn.files.tree.text
            if (repointed := _without_links(text, ids, task.root.id)) != text:
                txn.commit(txn.base, {txn.settings.tree: repointed}, subject("edit", task.root.id))
        else:
            if board.is_claimed(task.id):
                claims.release_claim(txn, board.tree.by_id[task.id])
            txn.commit(txn.base, amendment(txn.files), message)
            txn.journal.close(task.id)
        _step_off(txn, board, task)
        info["state"] = "dropped"
        return Dropped(info, txn.pull_request)

    return session.transact(step, base=base_of_task(task_id), request=("drop", task_id))


def _without_links(text: str, ids: list[str], root_id: str | None) -> str:
    """Point each `From:` that names a dropped task at its root instead, or clear it."""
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
    if active := next((member for member in task.subtree() if member.marker == ACTIVE), None):
        raise Refusal(f"{active.id} is active", suggest("ready", active.id).within("run {} first"))
    others = (
        other
        for root in board.roots
        for other in (board.live(root.id) or root).subtree()
        if not is_within(other.id, task.id)
    )
    if waiting := [other.id for other in others if any(is_within(need, task.id) for need in other.depends)]:
        raise Conflict(
            f"{', '.join(waiting)} still {'depends' if len(waiting) == 1 else 'depend'} on {task.id}",
            ("drop them", suggest("edit", waiting[0], "--depends IDS").within(", or change that with {}")),
        )


def _step_off(txn: Transaction, board: Board, task: Task) -> None:
    """Move checkouts off the dropped task's branches, unless that would carry uncommitted work away."""
    for branch, path in list(txn.checkouts.of.items()):
        if is_within(task_of_branch(branch) or "", task.id) and not txn.work_in(path).source_changes():
            if task.parent:
                txn.checkouts.switch(path, board.home_of(task.parent))
            else:
                txn.checkouts.vacate(branch)
