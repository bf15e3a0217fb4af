"""Each task as the page shows it: its state, and what it waits for."""

import os
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from markupsafe import Markup

from todo_lint.formats.markdown import escape
from todo_lint.formats.tree.model import DEFAULT_LANE, MANUAL, Task
from todo_lint.report.markup import inline, reread
from todo_lint.report.phases import anchor_of
from todo_lint.report.replies import obstacle_text, task_info
from todo_lint.steps.board import Board, Cause, Obstacle, is_owned_by, owners_of
from todo_lint.steps.describe import TaskInfo, describe_tree
from todo_lint.team.holds import ESCALATED, PARKED, REJECTED, REVIEW, REVIEWING

# A tree at one of these stages keeps its active marker, though nobody is working on it.
_PAUSES = {REVIEW: "review", REVIEWING: "review", ESCALATED: "blocked", PARKED: "waiting"}


class Wait(NamedTuple):
    cause: Cause
    words: str
    anchor: str  # of the task or the phase that is waited for


class Block(NamedTuple):
    reason: str
    error: str
    action: str


@dataclass
class Row:
    id: str
    lane: str
    info: TaskInfo
    title: Markup
    criteria: Markup
    state: str  # ready, manual, waiting, open (none of those), active, review, blocked or done
    waits: list[Wait]  # apart from its own children and its own sign-off
    remark: str | None  # why its tree cannot be claimed, or is at rest
    waiver: Markup | None  # of a tree that is finished, and has yet to land
    blocked: Block | None
    leaves: tuple[int, int]  # done, all
    is_overdue: bool
    owners: list[str]  # its own, or else its tree's
    kept_for: str | None  # the agent that alone can claim its tree
    is_for_people: bool  # it could be done now, but `next` gives it to nobody


def rows_of(board: Board) -> dict[str, Row]:
    """Return the rows by ID, in the order that the trees are taken."""
    rows: dict[str, Row] = {}
    handed_out: dict[str, str] = {}
    for root in board.roots:
        tree = {row.id: row for row in _own_rows(board, root)}
        _keep_one_ready(board, list(tree.values()), handed_out)
        for row in reversed(tree.values()):
            _follow_children(row, [tree[child] for child in row.info["children"]])
        _follow_claim(board, list(tree.values()))
        rows |= tree
    return rows


def _own_rows(board: Board, root: Task) -> Iterator[Row]:
    """Yield a tree's rows, each with the state that it has by itself."""
    standings = describe_tree(board, root)
    infos = list(map(task_info, standings))
    kept_for = infos[0].get("assignee") or _owning_agent(board, root)
    obstacle = board.obstacle(root, kept_for)
    is_owned = obstacle is not None and obstacle.cause is Cause.OWNED
    held_back = obstacle_text(obstacle) if obstacle and not is_owned and not infos[0]["claimed"] else None
    owners, today = owners_of(root), time.strftime("%Y-%m-%d")
    for task, (info, causes, _) in zip((board.live(root.id) or root).subtree(), standings, strict=True):
        waits = list(dict.fromkeys(_waits(board, task, causes)))
        state = "done" if info["state"] == "drained" else info["state"]
        if state == "open" and [wait.cause for wait in causes] == [Cause.SIGN_OFF]:
            state = "manual"
        elif state == "open":
            state = "waiting" if waits or held_back else "open" if causes or obstacle else "ready"
        yield Row(
            id=task.id,
            lane=info["lane"],
            info=info,
            title=inline(task.typed.get("title") or escape(task.title)),
            criteria=inline(task.typed.get("criteria") or escape(task.criteria)),
            state=state,
            waits=waits,
            remark="waits to land" if info["state"] == "drained" else None if task.parent else held_back,
            waiver=_waiver(board, task.id) if info["state"] == "drained" else None,
            blocked=_block(board, task) if state == "blocked" else None,
            leaves=(int(state == "done"), 1),
            is_overdue=state != "done" and info.get("due", today) < today,
            owners=[task.owner] if task.owner else owners,
            kept_for=kept_for,
            is_for_people=state == "manual" or (state == "open" and is_owned and not causes),
        )


def _waiver(board: Board, root_id: str) -> Markup | None:
    entry = board.files_of(root_id).archive.archive_entry(root_id)
    return reread(entry.waived, entry.text) if entry and entry.waived else None


def _owning_agent(board: Board, root: Task) -> str | None:
    return next((handle for handle in board.team.agents if is_owned_by(root, handle)), None)


def _waits(board: Board, task: Task, causes: Sequence[Obstacle]) -> Iterator[Wait]:
    for obstacle in causes:
        if obstacle.cause is Cause.PHASE:
            # Its label does not tell which phase it is, in a plan whose labels start again.
            plan = board.files.plan
            if phase := plan.waits_for([member.id for member in task.lineage()], task.root.id):
                yield Wait(obstacle.cause, obstacle_text(obstacle), anchor_of(plan, phase))
        elif obstacle.cause in (Cause.DEPENDENCY, Cause.BLOCKED_ANCESTOR):
            yield Wait(obstacle.cause, obstacle_text(obstacle), obstacle.names[0])


def _keep_one_ready(board: Board, tree: list[Row], handed_out: dict[str, str]) -> None:
    """Leave ready only what can be handed out together: one task to a tree, a named lane and an agent.

    `handed_out` has the root that takes each lane and each agent, from the trees before this one.
    """
    root, ready = tree[0], [row for row in tree if row.state == "ready"]
    if not ready:
        return
    takes = [root.kept_for] if root.kept_for else []
    if root.lane != DEFAULT_LANE and not board.txn.settings.parallel_lanes:
        takes.append(f"lane {root.lane}")
    if taken := next((name for name in takes if name in handed_out), None):
        root.remark = f"{taken} takes {handed_out[taken]} first"
    else:
        handed_out |= dict.fromkeys(takes, root.id)
    for row in ready if taken else ready[1:]:
        row.state = "open"


def _follow_children(row: Row, children: list[Row]) -> None:
    """Count a parent's leaves. It is active while a child is, and waits when no child can go on."""
    if not children:
        return
    row.leaves = sum(child.leaves[0] for child in children), sum(child.leaves[1] for child in children)
    states = {child.state for child in children} - {"done"}
    if row.state == "open" and "active" in states:
        row.state = "active"
    elif row.state == "open" and states and states <= {"waiting", "blocked", "manual"}:
        row.state = "waiting"


def _follow_claim(board: Board, tree: list[Row]) -> None:
    """Give a claimed tree the state that its stage implies, which its markers do not show."""
    root, hold = tree[0], board.team.holds.get(tree[0].id)
    if root.state in ("blocked", "done") or not root.info["claimed"]:
        return
    if hold and hold.stage in _PAUSES:
        for row in tree:
            if row.state == "active":
                row.state = "waiting"
        root.state = _PAUSES[hold.stage]
    elif root.state == "open":
        root.state = "active"
    if hold and hold.stage is ESCALATED:
        reason = f"rejected {hold.stored.get('rejections')} times in review"
        root.blocked = Block(reason, "", f"a decision, then `todo-flow assign {root.id} HANDLE`")
    elif hold and hold.stage in (PARKED, REJECTED):
        root.remark = "parked" if hold.stage is PARKED else "sent back"


def _block(board: Board, task: Task) -> Block:
    """Return the parts of `Blocked:`, without the checkout's path, which a committed page should not name."""
    clone = board.txn.clone
    short = dict.fromkeys((clone.worktree_for(task.root.id), clone.here, clone.home), ".")
    if os.path.basename(home := os.path.expanduser("~")):
        short.setdefault(home, "~")
    whole = re.compile(rf"(?<![\w.])(?:{'|'.join(map(re.escape, short))})(?![\w-]|\.\w)")
    reason, error, action = (
        whole.sub(lambda found: short[found[0]], text) for text in task.blocked or [""] * 3
    )
    return Block(reason, "" if error == MANUAL else error, action)
