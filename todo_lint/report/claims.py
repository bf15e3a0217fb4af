"""Each claimed tree as the page shows it: who has it, at which stage, and since when."""

import re
from collections.abc import Container
from dataclasses import dataclass

from todo_lint.formats.tree.model import Task
from todo_lint.repo.git import HEADS
from todo_lint.report.replies.team import item_words
from todo_lint.report.rows import Row
from todo_lint.steps.board import Board, Cause
from todo_lint.steps.teamwork.triage import claim_troubles
from todo_lint.store.branches import tree_of
from todo_lint.store.transaction import Transaction
from todo_lint.team.holds import DRAINED, ESCALATED, LEASED, REJECTED, REVIEW, REVIEWING

_COMMITTED = re.compile(r"^committer-time (\d+)$", re.MULTILINE)
_STAGES = {
    REVIEW: "waits for review",
    REVIEWING: "in review",
    REJECTED: "sent back",
    ESCALATED: "waits for a decision",
    DRAINED: "waits to land",
}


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
    is_at_work: bool


def claims_of(board: Board, rows: dict[str, Row], queue: Container[str]) -> list[Claim]:
    """Return the claimed trees: those at work, then those in trouble, then the rest."""
    roots = [rows[root.id] for root in board.roots if _is_taken(board, root)]
    if not roots:
        return []
    since, touched = _claim_times(board.txn), _commit_times(board.txn)
    troubles = {item.subject: item_words(item)["kind"] for item in claim_troubles(board)}
    claims = []
    for root in roots:
        hold, active = board.team.holds.get(root.id), board.active(root.id)
        stage = _STAGES.get(hold.stage, hold.stage.value) if hold else _stage_alone(board, root.id)
        is_worked_on = hold.stage in LEASED if hold else bool(active)
        claims.append(
            Claim(
                root=root,
                active=rows[active.id] if active else None,
                holder=board.holder(root.id),
                reviewer=hold.actor if hold and hold.stage is REVIEWING else None,
                stage="in the landing queue" if root.id in queue else stage,
                since=since.get(root.id),
                touched=max(touched.get(root.id, 0), hold.stored["renewed"] if hold else 0) or None,
                trouble=troubles.get(root.id),
                is_at_work=is_worked_on and root.id not in troubles and root.id not in queue,
            )
        )
    return sorted(claims, key=lambda claim: (not claim.is_at_work, not claim.trouble))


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
    """Return when each claim that is committed to the base was written there, as `git blame` tells."""
    tip, tree = txn.branches.tip(txn.base), txn.backlog.committed(txn.base).tree
    lines, claimed = tree.text.split("\n"), {}
    for root in tree.roots:
        own = range(root.line, root.end + 1) if root.branch else ()
        if number := next((number for number in own if str(root.branch) in lines[number - 1]), None):
            claimed[root.id] = f"-L{number},{number}"
    if not tip or not claimed:
        return {}
    blame = txn.clone.git.ask(
        "blame", "-w", "--line-porcelain", *claimed.values(), tip, "--", txn.settings.tree
    )
    return dict(zip(claimed, map(int, _COMMITTED.findall(blame or "")), strict=False))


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
