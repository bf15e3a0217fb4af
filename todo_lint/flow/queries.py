"""`status`, `show` and `search`: read-only, across every tree's branch and the archive."""

from __future__ import annotations

from todo_lint.flow.board import Board
from todo_lint.flow.describe import describe_archived, describe_tree
from todo_lint.formats.ids import root_of
from todo_lint.formats.progress import Progress
from todo_lint.formats.tree.model import DEFAULT_LANE, DONE
from todo_lint.store.errors import Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.flow.replies import Lane, Reply, TaskInfo
    from todo_lint.flow.session import Session
    from todo_lint.formats.tree.model import Task
    from todo_lint.store.view import View


def status(session: Session, *, lane: str | None = None, ready: bool = False) -> Reply:
    """Every task by lane, with what it waits for. `ready` keeps those that `next` could hand out."""
    board = current_board(session)
    if lane:
        lane = board.require_lane(lane)
    roots = [root for root in board.roots if lane in (None, root.lane or DEFAULT_LANE)]
    tasks = [info for root in roots for info in describe_tree(board, root) if info["ready"] or not ready]
    progress = board_progress(board)
    return {
        "lanes": [one for one in lanes_of(board) if lane in (None, one["name"])],
        "tasks": tasks,
        "progress": {**vars(progress), "summary": progress.summary},
    }


def show(session: Session, *task_ids: str) -> Reply:
    board = current_board(session)
    tasks = [look_up(board, task_id) for task_id in task_ids]
    return {"task": tasks[0], "tasks": tasks} if tasks else {"tasks": []}


def search(session: Session, text: str) -> Reply:
    """The tasks, open or archived, that hold every word of the text, in any letter case."""
    words = text.casefold().split()
    if not words:
        raise Refusal("there is nothing to search for", "give a word or an ID")
    board = current_board(session)

    def matches(*parts: str | None) -> bool:
        haystack = " ".join(filter(None, parts)).casefold()
        return all(word in haystack for word in words)

    tasks: list[TaskInfo] = []
    for root in board.roots:
        found = {one.id for one in (board.live(root.id) or root).subtree() if matches(*_wording(one))}
        tasks += [info for info in describe_tree(board, root) if info["id"] in found] if found else []
    archive = board.files.changelog
    sections = (
        [section for section in archive.sections if matches(section.text)] if matches(archive.text) else []
    )
    entries = [entry for section in sections for entry in section.entries if matches(entry.text)]
    return {"tasks": tasks + [describe_archived(entry.id, entry) for entry in entries if entry.id]}


def current_board(session: Session) -> Board:
    def read(view: View) -> Board:
        session.focus(view, session.current_root(view))
        session.focus_on_checkout(view)
        return Board(view)

    return session.read(read)


def look_up(board: Board, task_id: str) -> TaskInfo:
    """An open, drained or archived task."""
    task_id = task_id.upper()
    root = board.tree.by_id.get(root_of(task_id))
    if info := root and next((one for one in describe_tree(board, root) if one["id"] == task_id), None):
        return info
    if entry := board.files.changelog.archive_entry(task_id):
        return describe_archived(task_id, entry)
    raise board.missing(task_id)


def lanes_of(board: Board) -> list[Lane]:
    lanes: dict[str, Lane] = {
        name: {"name": name, "description": text, "roots": []}
        for name, text in {DEFAULT_LANE: "", **board.tree.lanes}.items()
    }
    for root in board.roots:
        name = root.lane or DEFAULT_LANE
        lanes.setdefault(name, {"name": name, "description": "", "roots": []})["roots"].append(root.id)
    return list(lanes.values())


def board_progress(board: Board) -> Progress:
    return Progress([board.live(root.id) or _as_done(root) for root in board.roots], board.files.changelog)


def _wording(task: Task) -> list[str | None]:
    return [
        task.id,
        task.title,
        task.criteria,
        task.ref,
        task.state.get("hyp"),
        *task.commands,
        *(task.blocked or ()),
    ]


def _as_done(task: Task) -> Task:
    """The base's copy of a tree that is drained on its branch."""
    twin = task.copy()
    twin.marker, twin.children = DONE, [_as_done(child) for child in task.children]
    return twin
