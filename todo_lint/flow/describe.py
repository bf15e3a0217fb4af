"""A task as plain data, for replies."""

from __future__ import annotations

from functools import lru_cache

from todo_lint.formats import readme
from todo_lint.formats.ids import root_of
from todo_lint.formats.tree.model import ACTIVE, BLOCKED, DEFAULT_LANE, DONE, OPEN
from todo_lint.repo.snapshot import README
from todo_lint.store.errors import Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.flow.board import Board
    from todo_lint.flow.replies import TaskInfo
    from todo_lint.formats.changelog.model import Entry
    from todo_lint.formats.tree.model import Task
    from todo_lint.repo.snapshot import Snapshot

STATES = {OPEN: "open", ACTIVE: "active", BLOCKED: "blocked", DONE: "done"}

# Asked once for every task on the board.
_models = lru_cache(4)(readme.models)


def describe(board: Board, task: Task, worktree: str | None = None) -> TaskInfo:
    view, root = board.view, task.root
    branch = view.task_branches.get(task.id) if task.marker != DONE else None
    tier = tier_of(task)
    info: TaskInfo = {
        "id": task.id,
        "title": task.title,
        "state": STATES.get(task.marker, "open"),
        "priority": root.priority,
        "complexity": task.complexity,
        "size": task.size,
        "lane": root.lane or DEFAULT_LANE,
        "parent": task.parent.id if task.parent else None,
        "children": [child.id for child in task.children],
        "criteria": task.criteria,
        "commands": list(task.commands),
        "regression": regression_of(task, board.files),
        "ref": task.ref or next((one.ref for one in reversed(task.lineage()) if one.ref), None),
        "depends": list(task.depends),
        "from": task.origin,
        "branch": branch,
        "worktree": worktree or (view.checkouts.get(branch) if branch else None),
        "tier": tier,
        "model": model_for(tier, board.files),
        "attempts": attempts_of(task),
        "baseline": task.state.get("baseline"),
        "hyp": task.state.get("hyp"),
        "next": task.state.get("next"),
        "blocked": task.blocked and " → ".join(task.blocked),
        "claimed": board.is_claimed(root.id),
    }
    record = view.journal.trees.get(root.id, {})
    if hold := record and board.holds.get(root.id):
        info["holder"], info["stage"] = hold["handle"], hold["status"]
        if needs := hold.get("needs"):
            info["blocked_by"] = [f"{one} ({_fate(board, one)})" for one in needs]
    if "assignee" in record:
        info["assignee"] = record["assignee"]
    if task.id in record.get("due", {}):
        info["due"] = record["due"][task.id]
    return info


def describe_tree(board: Board, root: Task) -> list[TaskInfo]:
    """The root and its descendants, each with what it waits for."""
    live = board.live(root.id)
    obstacle = board.obstacle(root, board.view.journal.trees.get(root.id, {}).get("assignee"))
    infos = []
    for task in (live or root).subtree():
        info = describe(board, task)
        info["waits_for"] = board.waits(task) if live else []
        info["ready"] = bool(live and task.marker == OPEN and not obstacle and not info["waits_for"])
        if not live:
            info["state"] = "done" if task.parent else "drained"
        if obstacle and not task.parent:
            info["claim"] = obstacle
        infos.append(info)
    return infos


def describe_archived(task_id: str, entry: Entry) -> TaskInfo:
    is_root = task_id == root_of(task_id)
    return {
        "id": task_id,
        "title": entry.title if is_root else f"part of {entry.id}: {entry.title}",
        "state": "archived",
        "commands": list(entry.validated) if is_root else [],
        "ref": entry.ref,
        "from": entry.origin,
        "branch": None,
        "worktree": None,
        "version": None if entry.section.is_open else entry.section.version,
    }


def regression_of(task: Task, files: Snapshot) -> str | None:
    if not (task.regression or files.settings.tests) and (damage := files.damage(README)):
        raise Refusal(f"the test command cannot be read from {README}: {damage.message}", damage.hint)
    return task.regression or files.test_command


def model_for(tier: str, files: Snapshot) -> str | None:
    return _models(files.text(README) or "").get(tier)


def tier_of(task: Task) -> str:
    return task.state.get("tier", task.complexity)


def attempts_of(task: Task) -> int:
    return int(task.state.get("attempts", "0/3").partition("/")[0])


def _fate(board: Board, task_id: str) -> str:
    if task_id in board.tree.by_id:
        return "open"
    return "done" if board.files.changelog.archives(task_id) else "dropped"
