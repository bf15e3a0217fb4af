"""Each task and each claim as the page shows it."""

import os
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass

from markupsafe import Markup

from todo_lint.formats.markdown import escape
from todo_lint.formats.tree.model import MANUAL, Task
from todo_lint.repo.git import HEADS
from todo_lint.report.markup import inline
from todo_lint.report.replies.team import item_words
from todo_lint.steps.board import Board, Cause
from todo_lint.steps.describe import TaskInfo, describe_tree
from todo_lint.steps.teamwork.triage import claim_troubles
from todo_lint.store.branches import tree_of
from todo_lint.store.history import subject
from todo_lint.store.transaction import Transaction
from todo_lint.team.holds import DRAINED, REVIEW, REVIEWING

_SUBJECT = subject("claim", "")
_STAGES = {REVIEW: "waits for review", REVIEWING: "in review", DRAINED: "waits to land"}


@dataclass
class Row:
    id: str
    lane: str
    info: TaskInfo
    title: Markup
    criteria: Markup
    state: str  # ready, waiting, open (neither of those), active, blocked or done
    waits: list[str]  # apart from its own children
    held_back: str | None  # why an unclaimed tree cannot be claimed
    blocked: tuple[str, str, str] | None  # reason, error, action
    leaves: tuple[int, int]  # done, all
    is_overdue: bool


def rows_of(board: Board) -> dict[str, Row]:
    """Return the rows by ID, in the order that the trees are taken."""
    return {row.id: row for root in board.roots for row in _tree(board, root)}


def _tree(board: Board, root: Task) -> Iterator[Row]:
    infos = describe_tree(board, root)
    held_back = None if infos[0]["claimed"] else infos[0].get("claim")
    leaves, today = _leaves(infos), time.strftime("%Y-%m-%d")
    for task, info in zip((board.live(root.id) or root).subtree(), infos, strict=True):
        waits = (
            [str(wait) for wait in board.waits(task) if wait.cause is not Cause.CHILDREN]
            if info["waits_for"]
            else []
        )
        state = "done" if info["state"] == "drained" else info["state"]
        if state == "open":
            state = "ready" if info["ready"] else "waiting" if waits or held_back else "open"
        yield Row(
            id=task.id,
            lane=info["lane"],
            info=info,
            title=inline(task.typed.get("title") or escape(task.title)),
            criteria=inline(task.typed.get("criteria") or escape(task.criteria)),
            state=state,
            waits=list(dict.fromkeys(waits)),
            held_back=held_back,
            blocked=_block(board, task) if state == "blocked" else None,
            leaves=leaves[task.id],
            is_overdue=state != "done" and info.get("due", today) < today,
        )


def _leaves(infos: list[TaskInfo]) -> dict[str, tuple[int, int]]:
    counts: dict[str, tuple[int, int]] = {}
    for info in reversed(infos):
        below = [counts[child] for child in info["children"]] or [(int(info["state"] == "done"), 1)]
        counts[info["id"]] = sum(done for done, _ in below), sum(total for _, total in below)
    return counts


def _block(board: Board, task: Task) -> tuple[str, str, str]:
    """Return the parts of `Blocked:`, without the checkout's path, which a committed page should not name."""
    clone = board.txn.clone
    short = dict.fromkeys((clone.worktree_for(task.root.id), clone.here, clone.home), ".")
    if os.path.basename(home := os.path.expanduser("~")):
        short.setdefault(home, "~")
    whole = re.compile(rf"(?<![\w.])(?:{'|'.join(map(re.escape, short))})(?![\w-]|\.\w)")
    reason, error, action = (
        whole.sub(lambda found: short[found[0]], text) for text in task.blocked or [""] * 3
    )
    return reason, "" if error == MANUAL else error, action


@dataclass
class Claim:
    root: Row
    active: Row | None
    holder: str | None
    reviewer: str | None
    stage: str
    since: float | None
    touched: float | None  # its last commit, or the last renewal of its lease
    trouble: str | None


def claims_of(board: Board, rows: dict[str, Row]) -> list[Claim]:
    """Return the claimed trees, those in trouble first."""
    roots = [rows[root.id] for root in board.roots if _is_taken(board, root)]
    if not roots:
        return []
    since, touched = _claim_times(board.txn), _commit_times(board.txn)
    troubles = {item.subject: item_words(item)["kind"] for item in claim_troubles(board)}
    claims = []
    for root in roots:
        hold, active = board.team.holds.get(root.id), board.active(root.id)
        claims.append(
            Claim(
                root=root,
                active=rows[active.id] if active else None,
                holder=board.holder(root.id),
                reviewer=hold.actor if hold and hold.stage is REVIEWING else None,
                stage=_STAGES.get(hold.stage, hold.stage.value) if hold else _stage_alone(board, root.id),
                since=since.get(root.id),
                touched=max(touched.get(root.id, 0), hold.stored["renewed"] if hold else 0) or None,
                trouble=troubles.get(root.id),
            )
        )
    return sorted(claims, key=lambda claim: not claim.trouble)


def _is_taken(board: Board, root: Task) -> bool:
    """Say whether a tree is at work. One that is claimed from another base has no claim on this one."""
    obstacle = board.obstacle(root)
    is_elsewhere = obstacle is not None and obstacle.cause is Cause.CLAIMED_FROM_ANOTHER_BASE
    return (
        board.is_claimed(root.id)
        or is_elsewhere
        or root.id in board.team.holds
        or bool(board.active(root.id))
    )


def _stage_alone(board: Board, root_id: str) -> str:
    """Tell the stage from the tasks, where no hold says it."""
    if not board.live(root_id):
        return _STAGES[DRAINED]
    return "working" if board.active(root_id) else "claimed" if board.workable(root_id) else "held up"


def _claim_times(txn: Transaction) -> dict[str, int]:
    tip = txn.branches.tip(txn.base)
    options = ("--format=%ct %s", "--fixed-strings", f"--grep={_SUBJECT}")
    times: dict[str, int] = {}
    for line in txn.clone.ask("log", *options, tip, "--").splitlines() if tip else ():
        moment, _, words = line.partition(" ")
        if words.startswith(_SUBJECT):
            times.setdefault(words.removeprefix(_SUBJECT).partition(" ")[0], int(moment))
    return times


def _commit_times(txn: Transaction) -> dict[str, int]:
    """Return the time of the newest commit on any branch of each tree."""
    if not txn.branches.of_tasks:
        return {}
    options = ("--sort=committerdate", "--format=%(committerdate:unix) %(refname)")
    times = {}
    for line in txn.clone.ask(
        "for-each-ref", *options, *txn.branches.copies_of(HEADS + "todo/")
    ).splitlines():
        if root_id := tree_of(line[line.rfind("/todo/") + 1 :]):
            times[root_id] = int(line.partition(" ")[0])
    return times
