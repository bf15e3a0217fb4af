"""Comments, attachments and the change feed. Each agent reads only what changed for it."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from todo_lint.formats.ids import parent_of, root_of
from todo_lint.formats.text import Pattern
from todo_lint.steps import queries
from todo_lint.steps.backlog import fields
from todo_lint.steps.board import Board
from todo_lint.steps.describe import Standing, TaskInfo
from todo_lint.steps.session import Session
from todo_lint.store.errors import Busy, NotFound, Refusal
from todo_lint.store.journal import Comment
from todo_lint.store.suggestions import suggest
from todo_lint.store.transaction import Transaction
from todo_lint.team.teams import PM, team_of

KINDS = ("note", "progress", "question", "answer")
_LONGEST = 100_000
_LARGEST_FILE = 25 << 20
_UNREAD_SHOWN = 20
_MENTION = Pattern(r"(?<![\w@])@([\w-]*\w)")
_UNSAFE = Pattern(r"^[.\s-]|[^\w. +@()-]|[. ]$")


class Commented(NamedTuple):
    task_id: str
    unknown: list[str]  # the mentions that name nobody


class Shown(NamedTuple):
    tasks: list[Standing]
    keys: set[str] | None  # the only ones that are wanted


class Attachments(NamedTuple):
    task_id: str
    paths: list[str]


def comment(session: Session, task_id: str, text: str, *, kind: str = "note") -> Commented:
    """Comment on a task. `@handle` notifies that agent, and `@pm` or `@reviewer` everyone in the role."""
    kind = fields.choice(kind, KINDS, "kind of comment")
    session.screen(text)

    def step(txn: Transaction) -> Commented:
        known = _require_task(txn, task_id)
        return Commented(known, post(txn, known, kind, text))

    return session.transact(step, request=("comment", task_id, text), journal_only=True)


def post(txn: Transaction, task_id: str, kind: str, text: str, also: Iterable[str] = ()) -> list[str]:
    """Add a comment and tell those concerned. Returns the mentions that name nobody."""
    if not text.strip() or len(text) > _LONGEST:
        hint = suggest("attach", task_id, "FILE").within("for more, run {}")
        raise Refusal(f"a comment has 1 to {_LONGEST} characters", hint)
    team, sender = team_of(txn), txn.handle
    named = {name: [name] if name in team.agents else team.with_role(name) for name in _MENTION.findall(text)}
    told = [*also, *(handle for handles in named.values() for handle in handles)]
    if kind == "question":
        told += team.with_role(PM)
    txn.journal.add_comment(task_id, sender, kind, text)
    lead = f"{kind} from {sender}" if sender else kind
    team.tell(task_id, f"{lead}: {' '.join(text[:400].split())[:100]}", told)
    if sender and root_of(task_id) in txn.files.tree.by_id:
        watchers = txn.journal.record(task_id).setdefault("watchers", [])
        if sender not in watchers:
            watchers.append(sender)
    return [name for name, handles in named.items() if not handles]


def check(session: Session) -> dict[str, str]:
    """Return what last changed in each task, of those that changed for the caller since it last looked."""
    handle = session.require_handle()

    def step(txn: Transaction) -> dict[str, str]:
        agent = txn.journal.agents[handle]
        news, agent["news"] = agent["news"], {}
        return news

    return session.transact(step, request="check", journal_only=True)


def show(
    session: Session,
    task_ids: Sequence[str],
    *,
    parts: Sequence[str] = (),
    new: bool = False,
    last: int | None = None,
) -> Shown:
    """Return tasks with their comments and attachments. `parts` keeps only the keys named."""
    reader = session.require_handle() if new else None
    if last is not None and last < 0:
        raise Refusal("--last takes a count", "try --last 5")
    board = queries.current_board(session)
    journal, tasks = board.txn.journal, [queries.look_up(board, task_id) for task_id in task_ids]
    names = [name.strip().lower() for part in parts for name in part.split(",") if name.strip()]
    shown = {}
    for info, _, _ in tasks if journal.commit or names else ():
        if not names or "comments" in names:
            info["comments"], shown[info["id"]] = _thread(board.txn, info["id"], reader, last)
        if not names or "attachments" in names:
            info["attachments"] = sorted(journal.attachments(info["id"]))
    keys = {fields.choice(name, sorted(TaskInfo.__annotations__), "field") for name in names}
    _mark_read(session, board.txn, shown)
    return Shown(tasks, {"id", *keys} if keys else None)


def unread_comments(session: Session, task_id: str) -> list[Comment]:
    """Return the comments on the task and its ancestors that the caller has not seen, as now seen."""
    txn, shown = session.read(), {}
    unread: list[Comment] = []
    current: str | None = task_id
    while current:
        comments, shown[current] = _thread(txn, current, session.handle, _UNREAD_SHOWN)
        unread, current = comments + unread, parent_of(current)
    _mark_read(session, txn, shown)
    return unread


def attach(session: Session, task_id: str, paths: Sequence[str]) -> Attachments:
    """Store all of the files, or none. A name that is taken by other content gets a number."""
    files = session.screen(attached=[(os.path.basename(path), _read_attachment(path)) for path in paths])

    def step(txn: Transaction) -> str:
        known = _require_task(txn, task_id)
        names = [txn.journal.attach(known, _safe_name(name), data) for name, data in files]
        team_of(txn).tell(known, f"attached {', '.join(names)}")
        return known

    return attachments(session, session.transact(step, journal_only=True))


def attachments(session: Session, task_id: str) -> Attachments:
    """Copy a task's files out of the journal into the clone's git folder, to be opened."""
    session.clone.require_git("an attachment")
    txn = session.read()
    known, paths = _require_task(txn, task_id), []
    for name, blob in sorted(txn.journal.attachments(known).items()):
        path = Path(txn.clone.notes.path("attachments", known, _safe_name(name)))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(txn.clone.git.read(blob) or b"")
        paths.append(str(path))
    return Attachments(known, paths)


def _require_task(txn: Transaction, task_id: str) -> str:
    """Return the ID of an open, drained or archived task."""
    board = Board(txn)
    return (
        task_id.upper() if task_id.upper() in board.tree.by_id else queries.look_up(board, task_id).info["id"]
    )


def _thread(
    txn: Transaction, task_id: str, reader: str | None, last: int | None
) -> tuple[list[Comment], int]:
    """Return the task's comments, or with `reader` those new to it; and how many there are in all."""
    count = txn.journal.count(task_id)
    first = txn.journal.agents[reader]["read"].get(task_id, 0) if reader else 0
    comments = txn.journal.comments(task_id, first if last is None else max(first, count - last))
    return [comment for comment in comments if not reader or comment["by"] != reader], count


def _mark_read(session: Session, shown: Transaction, counts: dict[str, int]) -> None:
    seen = team_of(shown).me
    if not seen or not any(
        name in seen["news"] or seen["read"].get(name, 0) != counts[name] for name in counts
    ):
        return

    def step(txn: Transaction) -> None:
        agent = txn.journal.agents[session.require_handle()]
        for task_id, count in counts.items():
            if count:
                agent["read"][task_id] = count
            # News that came after the comments were read stays.
            if (
                agent["news"].get(task_id) == seen["news"].get(task_id)
                and txn.journal.count(task_id) == count
            ):
                agent["news"].pop(task_id, None)

    with suppress(Busy):
        session.transact(step, journal_only=True)


def _read_attachment(path: str) -> bytes:
    if not os.path.isfile(path):
        raise NotFound(f"{path} is not a file", "check the path; nothing was attached")
    if os.path.getsize(path) > _LARGEST_FILE:
        hint = "attach a part of it, or comment with a link; nothing was attached"
        raise Refusal(f"{path} is over 25 MB", hint)
    return Path(path).read_bytes()


def _safe_name(path: str) -> str:
    """Return a name that git and every file system take."""
    return _UNSAFE.sub("_", os.path.basename(path)[-80:])
