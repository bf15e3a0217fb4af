"""Where a backlog edit goes: the base's working files, a commit on the base, or a tree's branches."""

from __future__ import annotations

import shlex

from todo_lint.flow.board import Board
from todo_lint.flow.branches import ownership
from todo_lint.flow.branches.pulls import with_proposal
from todo_lint.flow.describe import describe
from todo_lint.formats.ids import is_within, root_of
from todo_lint.formats.tree.model import DONE
from todo_lint.store.errors import Conflict, Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

    from todo_lint.flow.replies import Reply
    from todo_lint.flow.session import Session
    from todo_lint.formats.tree.model import Task
    from todo_lint.repo.snapshot import Snapshot
    from todo_lint.store.transaction import Transaction

    Amendment = Callable[[Snapshot], Mapping[str, str]]


def amend_base(
    session: Session, txn: Transaction, texts: Mapping[str, str], message: str, *, commit: bool
) -> None:
    """Someone working alone on the base keeps the edit uncommitted, for the next claim to carry."""
    if commit or session.handle or txn.clone.remote or txn.is_protected or txn.branch_here != txn.base:
        txn.commit(txn.base, texts, message)
    else:
        txn.write(txn.base, texts)


def amend_task(
    session: Session,
    txn: Transaction,
    task_id: str,
    amendment: Amendment,
    message: str,
    *,
    commit: bool = True,
) -> None:
    """Make the edit wherever the task lives: on its tree's branches, and on the base unless it is claimed."""
    board = Board(txn)
    task = board.find(task_id)
    home = board.home_of(task)

    def marker_on(branch: str) -> str | None:
        copy = txn.files(branch).tree.by_id.get(task.id)
        return copy.marker if copy else None

    # The same edit on the branches below it, and on the one in use, merges cleanly later.
    branches = [
        branch
        for one, branch in txn.task_branches.items()
        if root_of(one) == task.root.id
        and (branch == home or is_within(one, task.id) or branch in txn.checkouts)
        if marker_on(branch) == task.marker or (branch == home and marker_on(branch))
    ]
    for branch in branches:
        txn.commit(branch, amendment(txn.files(branch)), message)
    if home == txn.base or (not board.is_claimed(task.root.id) and marker_on(txn.base) == task.marker):
        amend_base(session, txn, amendment(board.files), message, commit=commit)


def editable(session: Session, txn: Transaction, task_id: str, *, finished_too: bool = False) -> Task:
    """The task, if the caller may change it. A tree that is claimed elsewhere is not edited."""
    root_id = root_of(task_id.upper())
    session.focus(txn, root_id)
    board = Board(txn)
    task = board.find(task_id)
    if task.marker == DONE and not finished_too:
        raise Refusal(
            f"{task.id} is verified and merged, and only its check can be changed",
            f"to undo it, see `todo-flow revert {task.id}`",
        )
    if not board.is_claimed(root_id) or not txn.clone.has_git:
        return task
    hold = board.holds.get(root_id)
    if hold and hold["status"] in ("review", "reviewing"):
        raise Conflict(
            f"{root_id} is in review", f"ask for a rejection with `todo-flow comment {root_id} TEXT`"
        )
    if hold and session.handle:
        ownership.require_not_held(session, board, root_id)
    elif session.current_root(txn) == root_id:
        ownership.require_ours(session, board, root_id)
    # A tree that stands still, as when it is blocked, may be settled from anywhere in its clone.
    elif _is_moving(board, root_id) or not (hold or ownership.is_this_clones(txn, root_id)):
        raise Conflict(
            f"{root_id} is claimed on {board.tree.by_id[root_id].branch}",
            f"edit it after `todo-flow resume {root_id}`, or run `todo-flow unclaim {root_id}`",
        )
    return task


def amended(txn: Transaction, task_id: str, message: str, command: str = "todo-flow next") -> Reply:
    """The reply to an edit, with the checker's warnings about the task."""
    board = Board(txn)
    if (
        command == "todo-flow next"
        and txn.base != txn.clone.usual_base
        and not board.is_claimed(root_of(task_id))
    ):
        command += f" --base {shlex.quote(txn.base)}"
    reply: Reply = {"message": message, "command": command}
    if task := board.get(task_id):
        reply["task"] = describe(board, task)
        about = [
            one for one in txn.warnings if task.line <= one.line <= task.end and one.path == txn.settings.tree
        ]
        reply["notes"] = [f"warning {one.rule} {one.message}; {one.hint}" for one in about]
    return with_proposal(txn, reply)


def _is_moving(board: Board, root_id: str) -> bool:
    root = board.live(root_id)
    is_stuck = root is not None and any(task.blocked for task in root.subtree())
    return bool(board.active(root_id) or (board.workable(root_id) and not is_stuck))
