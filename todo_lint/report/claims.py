"""Who has which tree, how far it is, and for how long."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from todo_lint.formats.ids import root_of, task_of_branch
from todo_lint.repo.git import HEADS
from todo_lint.store.view import tracking_ref
from todo_lint.team.triage import claim_troubles

if TYPE_CHECKING:
    from todo_lint.flow.board import Board
    from todo_lint.report.rows import Row
    from todo_lint.store.view import View

_SUBJECT = "chore(backlog): claim "
_STAGES = {"review": "waits for review", "reviewing": "in review", "drained": "waits to land"}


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
    """The claimed trees, those in trouble first."""
    roots = [rows[root.id] for root in board.roots if _is_taken(board, rows[root.id])]
    asks_git = bool(roots) and board.view.clone.has_git
    since = _claim_times(board.view) if asks_git else {}
    touched = _commit_times(board.view) if asks_git else {}
    troubles = {root_id: kind for kind, root_id, *_ in claim_troubles(board)} if asks_git else {}
    claims = []
    for root in roots:
        hold, active = board.holds.get(root.id), board.active(root.id)
        stage = hold["status"] if hold else _stage_alone(board, root.id)
        claims.append(
            Claim(
                root=root,
                active=rows[active.id] if active else None,
                holder=board.holder(root.id),
                reviewer=hold.get("reviewer") if hold and stage == "reviewing" else None,
                stage=_STAGES.get(stage, stage),
                since=since.get(root.id),
                touched=max(touched.get(root.id, 0), hold["renewed"] if hold else 0) or None,
                trouble=troubles.get(root.id),
            )
        )
    return sorted(claims, key=lambda claim: not claim.trouble)


def _is_taken(board: Board, root: Row) -> bool:
    """A tree claimed from another base has no claim on this one, and is at work all the same."""
    is_elsewhere = root.info.get("claim", "").startswith("claimed")
    return root.info["claimed"] or is_elsewhere or root.id in board.holds or bool(board.active(root.id))


def _stage_alone(board: Board, root_id: str) -> str:
    """Without a team there is no journal, and the tasks tell the stage."""
    if not board.live(root_id):
        return "drained"
    return "working" if board.active(root_id) else "claimed" if board.workable(root_id) else "held up"


def _claim_times(view: View) -> dict[str, int]:
    options = ("--no-show-signature", "--format=%ct %s", "--fixed-strings", f"--grep={_SUBJECT}")
    log = view.clone.git.ask("log", *options, view.tip(view.base) or "HEAD", "--") or ""
    times: dict[str, int] = {}
    for moment, _, subject in (line.partition(" ") for line in log.split("\n")):
        if subject.startswith(_SUBJECT):
            times.setdefault(subject.removeprefix(_SUBJECT).partition(" ")[0], int(moment))
    return times


def _commit_times(view: View) -> dict[str, int]:
    """The newest commit on any branch of each tree."""
    refs = [
        HEADS + "todo/",
        *([tracking_ref(view.clone.remote, HEADS + "todo/")] if view.clone.remote else []),
    ]
    options = ("--sort=committerdate", "--format=%(committerdate:unix) %(refname)")
    times = {}
    for line in (view.clone.git.ask("for-each-ref", *options, *refs) or "").splitlines():
        if task_id := task_of_branch(line[line.rfind("/todo/") + 1 :]):
            times[root_of(task_id)] = int(line.partition(" ")[0])
    return times
