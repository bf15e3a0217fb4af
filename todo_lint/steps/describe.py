"""A task as plain data: what the Python API returns and `--json` prints."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, TypedDict

from todo_lint.formats import readme
from todo_lint.formats.changelog.model import Entry
from todo_lint.formats.ids import root_of
from todo_lint.formats.tree.model import ACTIVE, BLOCKED, DEFAULT_LANE, DONE, OPEN, Task
from todo_lint.repo.snapshot import README, Snapshot
from todo_lint.steps.board import Board, Obstacle
from todo_lint.store.errors import Refusal
from todo_lint.store.journal import Comment

STATES = {OPEN: "open", ACTIVE: "active", BLOCKED: "blocked", DONE: "done"}

# Asked once for every task on the board.
_models = lru_cache(4)(readme.models)


# `from` is a keyword, so this one is spelled as a call.
_Origin = TypedDict("_Origin", {"from": str | None}, total=False)


class TaskInfo(_Origin, total=False):
    id: str
    title: str
    state: str  # open, active, blocked, done, drained (waiting to land) or archived
    priority: str | None
    complexity: str
    size: str | None
    lane: str
    parent: str | None
    children: list[str]
    criteria: str
    commands: list[str]
    manual: bool  # it has no command, and a person signs it off
    signed_off: str  # what was vouched for, if an archived task was manual
    regression: str | None
    owner: str | None
    ref: str | None
    depends: list[str]
    branch: str | None
    worktree: str | None  # the absolute path of the checkout to work in
    tier: str
    model: str | None
    attempts: int
    baseline: str | None
    hyp: str | None
    next: str | None
    blocked: str | None
    waits_for: list[str]
    ready: bool  # `next` could hand it out now
    claimed: bool
    claim: str  # why its tree cannot be claimed
    version: str | None  # the release that holds an archived task
    # With a team:
    holder: str | None
    stage: str  # what the holder is doing with the tree
    assignee: str
    due: str
    blocked_by: list[str]
    comments: list[Comment]
    attachments: list[str]


class Standing(NamedTuple):
    """A task, with what holds it up. report/ words that as its `waits_for` and its `claim`."""

    info: TaskInfo
    waits: Sequence[Obstacle] = ()
    obstacle: Obstacle | None = None  # why its tree cannot be claimed, if it is the root


def describe(board: Board, task: Task, worktree: str | None = None) -> TaskInfo:
    txn, root = board.txn, task.root
    branch = txn.branches.of_tasks.get(task.id) if task.marker != DONE else None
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
        "manual": task.is_manual,
        "regression": regression_of(task, board.files),
        "owner": task.owner,
        "ref": next((member.ref for member in reversed(task.lineage()) if member.ref), None),
        "depends": list(task.depends),
        "from": task.origin,
        "branch": branch,
        "worktree": worktree or (txn.checkouts.of.get(branch) if branch else None),
        "tier": tier,
        "model": model_for(tier, board.files),
        "attempts": attempts_of(task),
        "baseline": task.state.get("baseline"),
        "hyp": task.state.get("hyp"),
        "next": task.state.get("next"),
        "blocked": task.blocked and " → ".join(task.blocked),
        "claimed": board.is_claimed(root.id),
    }
    record = txn.journal.trees.get(root.id, {})
    if hold := record and board.team.holds.get(root.id):
        info["holder"], info["stage"] = hold.worker, hold.stage.value
        if needs := hold.stored.get("needs"):
            info["blocked_by"] = [f"{need} ({_fate(board, need)})" for need in needs]
    if "assignee" in record:
        info["assignee"] = record["assignee"]
    if task.id in record.get("due", {}):
        info["due"] = record["due"][task.id]
    return info


def describe_tree(board: Board, root: Task) -> list[Standing]:
    """Describe the root and its descendants, each with what it waits for."""
    live = board.live(root.id)
    assignee = board.txn.journal.trees.get(root.id, {}).get("assignee")
    obstacle = board.obstacle(root, assignee or board.team.handle)
    standings = []
    for task in (live or root).subtree():
        info, waits = describe(board, task), board.waits(task) if live else []
        info["ready"] = bool(live and task.marker == OPEN and not obstacle and not waits)
        if not live:
            info["state"] = "done" if task.parent else "drained"
        standings.append(Standing(info, waits, None if task.parent else obstacle))
    return standings


def describe_archived(task_id: str, entry: Entry) -> Standing:
    is_root = task_id == root_of(task_id)
    info: TaskInfo = {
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
    if is_root and entry.signed_off:
        info["manual"], info["signed_off"] = True, entry.signed_off
    return Standing(info)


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
    return "done" if board.files.archive.archives(task_id) else "dropped"
