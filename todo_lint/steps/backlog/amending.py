"""Where a backlog edit goes: the base's working files, a commit on the base, or a tree's branches."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from todo_lint.formats.ids import is_within, root_of, task_of_branch
from todo_lint.formats.tree.model import DONE, Task
from todo_lint.repo.snapshot import Snapshot
from todo_lint.rules.claims import G5
from todo_lint.rules.rule import Finding
from todo_lint.steps.board import Board
from todo_lint.steps.claims import require_ours
from todo_lint.steps.describe import TaskInfo, describe
from todo_lint.store.errors import Conflict, Refusal
from todo_lint.store.remarks import PullRequest
from todo_lint.store.suggestions import suggest
from todo_lint.store.transaction import Transaction
from todo_lint.team.holds import REVIEW, REVIEWING
from todo_lint.team.teams import team_of

Amendment = Callable[[Snapshot], Mapping[str, str]]


class Amended(NamedTuple):
    """A task after an edit."""

    task: TaskInfo
    warnings: list[Finding]  # the checker's, about this task
    pull_request: PullRequest | None


def amended(txn: Transaction, task_id: str) -> Amended:
    board = Board(txn)
    task = board.find(task_id)
    about_tree = [warning for warning in txn.backlog.warnings if warning.path == txn.settings.tree]
    about_task = [warning for warning in about_tree if task.line <= warning.line <= task.end]
    # G5 would ask to put back the very check that was just given, and `done` puts that on the record.
    warnings = [warning for warning in about_task if warning.rule != G5.code]
    return Amended(describe(board, task), warnings, txn.pull_request)


def amend_base(txn: Transaction, texts: Mapping[str, str], message: str, *, commit: bool) -> None:
    if commit or team_of(txn).is_agent:
        txn.commit(txn.base, texts, message)
    else:
        txn.edit_base(texts, message)


def amend_task(
    txn: Transaction, task_id: str, amendment: Amendment, message: str, *, commit: bool = True
) -> None:
    """Make the edit wherever the task lives: on its tree's branches, and on the base unless it is claimed."""
    board = Board(txn)
    task = board.find(task_id)
    home = board.home_of(task)

    def marker_on(branch: str) -> str | None:
        copy = txn.backlog.on(branch).tree.by_id.get(task.id)
        return copy.marker if copy else None

    def is_to_edit(branch: str) -> bool:
        if branch == home:
            return marker_on(branch) is not None
        # The same edit on the branches below it, and on the one in use, merges cleanly later.
        is_near = is_within(task_of_branch(branch) or "", task.id) or branch in txn.checkouts.of
        return is_near and marker_on(branch) == task.marker

    for branch in list(filter(is_to_edit, txn.branches.of_tree(task.root.id))):
        txn.commit(branch, amendment(txn.backlog.on(branch)), message)
    if home == txn.base or (not board.is_claimed(task.root.id) and marker_on(txn.base) == task.marker):
        amend_base(txn, amendment(board.files), message, commit=commit)


def editable(txn: Transaction, task_id: str, *, finished_too: bool = False) -> Task:
    """Return the task, if the caller may change it. A tree that is claimed elsewhere is not edited."""
    board, root_id = Board(txn), root_of(task_id.upper())
    task, team = board.find(task_id), board.team
    if task.marker == DONE and not finished_too:
        raise Refusal(
            f"{task.id} is verified and merged, and only its check can be changed",
            suggest("revert", task.id).within("to undo it, see {}"),
        )
    if not board.is_claimed(root_id):
        return task
    require_not_in_review(board, root_id)
    hold = team.holds.get(root_id)
    if hold and team.is_agent:
        team.require_may_change(root_id)
    elif root_id in team.trees_in_hand():
        require_ours(board, root_id)
    # A tree that stands still, as when it is blocked, may be settled from anywhere in its clone.
    elif _is_moving(board, root_id) or not (hold or txn.owns_claim(root_id)):
        raise Conflict(
            f"{root_id} is claimed on {board.tree.by_id[root_id].branch}",
            (
                suggest("resume", root_id).within("edit it after {}"),
                suggest("unclaim", root_id).within(", or run {}"),
            ),
        )
    return task


def require_not_in_review(board: Board, root_id: str) -> None:
    hold = board.team.holds.get(root_id)
    if hold and hold.stage in (REVIEW, REVIEWING):
        raise Conflict(
            f"{root_id} is in review",
            suggest("comment", root_id, "TEXT").within("ask for a rejection with {}"),
        )


def _is_moving(board: Board, root_id: str) -> bool:
    root = board.live(root_id)
    is_stuck = root is not None and any(task.blocked for task in root.subtree())
    return bool(board.active(root_id) or (board.workable(root_id) and not is_stuck))
