"""`status`, `show`, `search` and other questions: read-only, across every tree's branch and the archive."""

from typing import NamedTuple, TypedDict

from todo_lint.formats.ids import root_of
from todo_lint.formats.progress import Progress
from todo_lint.formats.tree.model import DEFAULT_LANE, DONE, Task
from todo_lint.steps.board import Board
from todo_lint.steps.describe import Standing, describe_archived, describe_tree
from todo_lint.steps.session import Session, base_in_use
from todo_lint.store.errors import Refusal


class Lane(TypedDict):
    name: str
    description: str
    roots: list[str]


class Status(NamedTuple):
    lanes: list[Lane]
    tasks: list[Standing]
    progress: Progress
    is_flat: bool  # some tasks are left out, so they form no trees
    jottings: list[str]
    queue: list[str]  # the roots that are landing, in order


def status(session: Session, *, lane: str | None = None, ready: bool = False) -> Status:
    """List every task by lane, with what it waits for. `ready` keeps those that `next` could hand out."""
    board = current_board(session)
    if lane:
        lane = board.require_lane(lane)
    roots = [root for root in board.roots if lane in (None, root.lane or DEFAULT_LANE)]
    tasks = [task for root in roots for task in describe_tree(board, root) if task.info["ready"] or not ready]
    lanes = [found for found in lanes_of(board) if lane in (None, found["name"])]
    jottings = [] if lane or ready else [jotting.title for jotting in board.tree.jottings]
    return Status(lanes, tasks, board_progress(board), is_flat=ready, jottings=jottings, queue=board.queue())


def show(session: Session, *task_ids: str) -> list[Standing]:
    """Return the open, drained or archived tasks with these IDs."""
    board = current_board(session)
    return [look_up(board, task_id) for task_id in task_ids]


def search(session: Session, text: str) -> list[Standing]:
    """Return the tasks, open or archived, that hold every word of the text, in any letter case."""
    words = text.casefold().split()
    if not words:
        raise Refusal("there is nothing to search for", "give a word or an ID")
    board = current_board(session)

    def matches(*parts: str | None) -> bool:
        haystack = " ".join(filter(None, parts)).casefold()
        return all(word in haystack for word in words)

    tasks: list[Standing] = []
    for root in board.roots:
        found = {task.id for task in (board.live(root.id) or root).subtree() if matches(*_wording(task))}
        tasks += [task for task in describe_tree(board, root) if task.info["id"] in found] if found else []
    files = board.files
    logs = [log for log in map(files.changelog_at, files.settings.archives) if matches(log.text)]
    sections = [section for log in logs for section in log.sections if matches(section.text)]
    entries = [entry for section in sections for entry in section.records if matches(entry.record)]
    return tasks + [describe_archived(entry.id, entry) for entry in entries if entry.id]


def current_board(session: Session) -> Board:
    return Board(session.read(base_in_use))


def look_up(board: Board, task_id: str) -> Standing:
    """Describe an open, drained or archived task."""
    task_id = task_id.upper()
    root = board.tree.by_id.get(root_of(task_id))
    for task in describe_tree(board, root) if root else ():
        if task.info["id"] == task_id:
            return task
    if entry := board.files.archive.archive_entry(task_id):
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
    return Progress([board.live(root.id) or _as_done(root) for root in board.roots], board.files.archive)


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
    """Return the base's copy of a tree that is drained on its branch, with every task done."""
    twin = task.copy()
    twin.marker, twin.children = DONE, [_as_done(child) for child in task.children]
    return twin
