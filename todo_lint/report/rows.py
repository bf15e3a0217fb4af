"""Each task as the page shows it."""

from __future__ import annotations

import os
import re
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING

from todo_lint.flow.describe import describe_tree
from todo_lint.formats.markdown import escape
from todo_lint.formats.tree.model import MANUAL
from todo_lint.report.markup import inline

if TYPE_CHECKING:
    from collections.abc import Iterator

    from markupsafe import Markup

    from todo_lint.flow.board import Board
    from todo_lint.flow.replies import TaskInfo
    from todo_lint.formats.tree.model import Task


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
    """By ID, in the order that the trees are taken."""
    return {row.id: row for root in board.roots for row in _tree(board, root)}


def _tree(board: Board, root: Task) -> Iterator[Row]:
    infos = describe_tree(board, root)
    held_back = None if infos[0]["claimed"] else infos[0].get("claim")
    leaves, today = _leaves(infos), time.strftime("%Y-%m-%d")
    for task, info in zip((board.live(root.id) or root).subtree(), infos, strict=True):
        waits = [one for one in info["waits_for"] if not one.startswith("its children")]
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
    """A command's error often names the checkout it ran in, which a committed page should not."""
    clone = board.view.clone
    short = dict.fromkeys((clone.worktree_for(task.root.id), clone.here, clone.home), ".")
    if os.path.basename(home := os.path.expanduser("~")):
        short.setdefault(home, "~")
    whole = re.compile(rf"(?<![\w.])(?:{'|'.join(map(re.escape, short))})(?![\w-]|\.\w)")
    reason, error, action = (whole.sub(lambda one: short[one[0]], text) for text in task.blocked or [""] * 3)
    return reason, "" if error == MANUAL else error, action
