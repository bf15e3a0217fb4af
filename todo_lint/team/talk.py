"""Comments and the change feed. Each agent reads only what changed for it."""

from __future__ import annotations

from contextlib import suppress

from todo_lint.flow import queries
from todo_lint.flow.backlog import fields
from todo_lint.flow.board import Board
from todo_lint.formats.ids import parent_of, root_of
from todo_lint.formats.text import Pattern
from todo_lint.store.errors import Busy, Refusal
from todo_lint.team.roster import require_handle

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from todo_lint.flow.replies import Reply, TaskInfo
    from todo_lint.flow.session import Session
    from todo_lint.store.records import Comment
    from todo_lint.store.transaction import Transaction
    from todo_lint.store.view import View

KINDS = ("note", "progress", "question", "answer")
_LONGEST = 100_000
_UNREAD_SHOWN = 20
_MENTION = Pattern(r"(?<![\w@])@([\w-]*\w)")


def comment(session: Session, task_id: str, text: str, *, kind: str = "note") -> Reply:
    """`@handle` notifies that agent, and `@pm` or `@reviewer` everyone in the role."""
    session.require_git("a comment")
    kind = fields.choice(kind, KINDS, "kind of comment")

    def step(txn: Transaction) -> Reply:
        known = require_task(txn, task_id)
        unknown = post(txn, known, session.handle, kind, text)
        notes = [f"Nobody here is called {', '.join(unknown)}."] if unknown else []
        return {"message": f"Commented on {known}.", "notes": notes, "command": f"todo-flow show {known}"}

    return session.transact(step, request=("comment", task_id, text), journal_only=True)


def post(
    txn: Transaction, task_id: str, sender: str | None, kind: str, text: str, also: Iterable[str] = ()
) -> list[str]:
    """Add a comment and tell those concerned. Returns the mentions that name nobody."""
    if not text.strip() or len(text) > _LONGEST:
        raise Refusal(
            f"a comment has 1 to {_LONGEST} characters", f"for more, run `todo-flow attach {task_id} FILE`"
        )
    journal = txn.journal
    named = {
        name: [name] if name in journal.agents else journal.with_role(name) for name in _MENTION.findall(text)
    }
    told = [
        *also,
        *(one for handles in named.values() for one in handles),
        *journal.with_role("pm") * (kind == "question"),
    ]
    journal.add_comment(task_id, sender, kind, text)
    journal.tell(
        task_id,
        f"{kind}{f' from {sender}' if sender else ''}: {' '.join(text[:400].split())[:100]}",
        sender,
        told,
    )
    if sender and root_of(task_id) in txn.files(txn.base).tree.by_id:
        watchers = journal.record(task_id).setdefault("watchers", [])
        watchers += [] if sender in watchers else [sender]
    return [f"@{name}" for name, handles in named.items() if not handles]


def require_task(view: View, task_id: str) -> str:
    """The ID of an open, drained or archived task."""
    board = Board(view)
    return task_id.upper() if task_id.upper() in board.tree.by_id else queries.look_up(board, task_id)["id"]


def check(session: Session) -> Reply:
    """One line for each task that changed for the caller since it last looked."""
    handle = require_handle(session)

    def step(txn: Transaction) -> Reply:
        agent = txn.journal.agents[handle]
        changes = [{"id": task_id, "change": news} for task_id, news in sorted(agent["news"].items())]
        agent["news"] = {}
        message = "\n".join(f"{one['id']}: {one['change']}" for one in changes) or "Nothing changed."
        following = (
            f"todo-flow show {' '.join(one['id'] for one in changes[:10])} --new"
            if changes
            else "todo-flow wait"
        )
        return {"changes": changes, "message": message, "command": following}

    return session.transact(step, request="check", journal_only=True)


def show(
    session: Session,
    task_ids: Sequence[str],
    *,
    parts: Sequence[str] = (),
    new: bool = False,
    last: int | None = None,
) -> Reply:
    """Tasks with their comments and attachments. `parts` keeps only the keys named."""
    if new:
        require_handle(session)
    if last is not None and last < 0:
        raise Refusal("--last takes a count", "try --last 5")
    board = queries.current_board(session)
    journal, tasks = board.view.journal, [queries.look_up(board, one) for one in task_ids]
    names = [name.strip().lower() for part in parts for name in part.split(",") if name.strip()]
    shown = {}
    for info in tasks if journal.commit or names else ():
        if not names or "comments" in names:
            info["comments"], shown[info["id"]] = _thread(
                board.view, info["id"], session.handle if new else None, last
            )
        if not names or "attachments" in names:
            info["attachments"] = sorted(journal.attachments(info["id"]))
    _mark_read(session, board.view, shown)
    tasks = [_only(info, names) for info in tasks] if names else tasks
    return {"task": tasks[0], "tasks": tasks}


def with_unread(session: Session, reply: Reply) -> Reply:
    """Add the comments on the task and its ancestors that the caller has not seen."""
    if not session.handle:
        return reply
    view, info = session.view(), reply["task"]
    task_id: str | None = info["id"]
    info["comments"], shown = [], {}
    while task_id:
        comments, shown[task_id] = _thread(view, task_id, session.handle, _UNREAD_SHOWN)
        info["comments"][:0] = comments
        task_id = parent_of(task_id)
    _mark_read(session, view, shown)
    return reply


def _thread(view: View, task_id: str, reader: str | None, last: int | None) -> tuple[list[Comment], int]:
    """The task's comments, or with `reader` those new to it; and how many there are in all."""
    count = view.journal.count(task_id)
    first = view.journal.agents[reader]["read"].get(task_id, 0) if reader else 0
    comments = view.journal.comments(task_id, first if last is None else max(first, count - last))
    return [one for one in comments if not reader or one["by"] != reader], count


def _mark_read(session: Session, view: View, counts: dict[str, int]) -> None:
    handle = session.handle
    if not handle:
        return
    seen = view.journal.agents[handle]

    def step(txn: Transaction) -> None:
        agent = txn.journal.agents[handle]
        for task_id, count in counts.items():
            agent["read"] |= {task_id: count} if count else {}
            # News that came after the view was taken stays.
            if (
                agent["news"].get(task_id) == seen["news"].get(task_id)
                and txn.journal.count(task_id) == count
            ):
                agent["news"].pop(task_id, None)

    if any(
        task_id in seen["news"] or count != seen["read"].get(task_id, 0) for task_id, count in counts.items()
    ):
        with suppress(Busy):
            session.transact(step, journal_only=True)


def _only(info: TaskInfo, names: list[str]) -> TaskInfo:
    from todo_lint.flow.replies import TaskInfo

    known = sorted(TaskInfo.__annotations__)
    wanted = {"id", *(fields.choice(name, known, "field") for name in names)}
    return {name: value for name, value in info.items() if name in wanted}  # type: ignore[return-value]
