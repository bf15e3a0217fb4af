"""Committing the work in a checkout, and pushing it, through the user's hooks."""

from __future__ import annotations

from collections import Counter
from contextlib import suppress

from todo_lint.flow.branches.committable import require_resolved, require_settled
from todo_lint.formats.ids import KINDS, prefix_of, task_of_branch
from todo_lint.formats.text import Pattern
from todo_lint.store import checkouts, git, hooks, objects, sending
from todo_lint.store.clone import require_idle, unfinished
from todo_lint.store.errors import Conflict, Declined
from todo_lint.store.view import View

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection

    from todo_lint.flow.session import Session
    from todo_lint.formats.tree.model import Task

_CONVENTIONAL = Pattern(r"[a-z]+(\([^()]+\))?!?: \S")
_BREAKING = Pattern(r"\A[a-z]+(\([^()]*\))?!: |\nBREAKING[ -]CHANGE: ")
_SCOPE = Pattern(r"[\w.-]+")


def conclude_merge(session: Session, checkout: str) -> bool:
    """Commit a merge that stopped at conflicts, once they are resolved. False if there is none."""
    if unfinished(checkout) != "merge":
        require_idle(checkout)
        return False
    require_resolved(checkouts.changes(checkout), checkout)
    _commit(session, checkout, "--no-edit", "--cleanup=strip")
    return True


def is_breaking(message: str | None) -> bool:
    return bool(message and _BREAKING.search(message.strip()))


def commit(
    session: Session, task: Task, checkout: str, paths: Collection[str], message: str | None, trailers: str
) -> None:
    """Commit the work. The message's first line is the subject, and the rest is kept as it is."""
    first, _, body = (message or "").strip().partition("\n")
    subject = " ".join((first or task.title).split())
    if subject == task.title or not _CONVENTIONAL.match(subject):
        subject = f"{KINDS[prefix_of(task.id)][1]}{_scope(session, paths)}: {subject}"
    if task_of_branch(branch := session.clone.head_of(checkout)[1]) != task.id:
        raise Conflict(
            f"{checkout} is now on {branch or 'a detached HEAD'}, and not on the branch of {task.id}",
            "switch back, then repeat the command",
        )
    _commit(session, checkout, "--cleanup=whitespace", f"--message={subject}\n\n{body}\n\n{trailers}")


def push(session: Session, checkout: str, *, is_new: bool = False) -> None:
    """Send the branch's work to the server, outside the lock, through the pre-push hook of its checkout.

    If that refuses, a commit that we have just made (`is_new`) is undone, and its changes stay staged.
    Otherwise the next push would carry it along, under the commit that mends it.
    """
    if not session.clone.remote:
        return
    head, branch = session.clone.head_of(checkout)
    try:
        sending.push_work(View(session.clone), checkout, branch)
    except Declined:
        if is_new:
            git.run(checkout, "update-ref", "-m", "todo-flow: refused", "HEAD", f"{head}~1", head)
        raise


def set_aside(session: Session, task: Task, checkout: str | None) -> None:
    """Commit unfinished work to the task's branch, so that the checkout is free for other work.

    If a hook refuses, the work stays where it is, uncommitted.
    """
    if not checkout or unfinished(checkout):
        return
    found = checkouts.changes(checkout)
    require_settled(found, checkout)
    with suppress(Declined):
        if found:
            commit(session, task, checkout, found, f"chore(wip): {task.title}", f"Refs: {task.id}")
        push(session, checkout, is_new=bool(found))


def _commit(session: Session, checkout: str, *options: str) -> None:
    hooks.install(session.clone, checkout)
    # This waits for git's lock, and raises Busy if it stays held. The commit's own words may be translated.
    git.run(checkout, "update-index", "--force-write-index")
    try:
        # A change that was staged and then undone on disk adds up to nothing.
        git.run_as_user(checkout, "commit", "--all", "--allow-empty", "--quiet", *options)
    except git.GitFailed as failure:
        raise Declined("git or a hook refused the commit", failure.words) from failure


def _scope(session: Session, paths: Collection[str]) -> str:
    """The top folder with the most changes. Tests count only where nothing else changed."""
    folders = Counter(
        path.partition("/")[0]
        for path in paths
        if "/" in path and not objects.is_backlog(session.clone, path)
    )
    best = min(
        folders, key=lambda name: (name in ("test", "tests", "spec"), -folders[name], name), default=""
    )
    return f"({'-'.join(_SCOPE.findall(best))})" if _SCOPE.search(best) else ""
