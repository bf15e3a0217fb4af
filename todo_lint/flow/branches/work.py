"""The uncommitted work in a checkout: what exactly it is, and committing it through the user's hooks."""

from __future__ import annotations

import os
from collections import Counter
from contextlib import suppress

from todo_lint.flow.branches.committable import require_resolved, require_settled
from todo_lint.formats.ids import KINDS, prefix_of, task_of_branch
from todo_lint.formats.text import Pattern
from todo_lint.repo.git import git_folder
from todo_lint.store import checkouts, git, objects, remote
from todo_lint.store.clone import require_idle, unfinished
from todo_lint.store.errors import Conflict, Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection

    from todo_lint.flow.session import Session
    from todo_lint.formats.tree.model import Task

_CONVENTIONAL = Pattern(r"[a-z]+(\([^()]+\))?!?: \S")
_SCOPE = Pattern(r"[\w.-]+")


class _Declined(Refusal):
    """A commit that a hook, or git itself, would not make."""


def source_in(session: Session, checkout: str) -> str:
    """The fingerprint of what `git commit -a` would commit. The user's index is left alone."""
    import shutil

    index = os.path.join(git_folder(checkout), "index")
    copy = f"{index}.todo-{os.getpid()}"
    try:
        # The copy keeps the time stamp, by which git knows which files it must read again.
        shutil.copy2(index, copy)
        git.run(checkout, "add", "--update", env={"GIT_INDEX_FILE": copy})
        return objects.source_id(session.clone, git.run(checkout, "write-tree", env={"GIT_INDEX_FILE": copy}))
    finally:
        with suppress(FileNotFoundError):
            os.remove(copy)


def conclude_merge(checkout: str) -> bool:
    """Commit a merge that stopped at conflicts, once they are resolved. False if there is none."""
    if unfinished(checkout) != "merge":
        require_idle(checkout)
        return False
    require_resolved(checkouts.changes(checkout), checkout)
    _commit(checkout, "--no-edit", "--cleanup=strip")
    return True


def commit(
    session: Session, task: Task, checkout: str, paths: Collection[str], subject: str | None, body: str
) -> None:
    subject = " ".join((subject or task.title).split())
    if subject == task.title or not _CONVENTIONAL.match(subject):
        subject = f"{KINDS[prefix_of(task.id)][1]}{_scope(session, paths)}: {subject}"
    if task_of_branch(branch := session.clone.head_of(checkout)[1]) != task.id:
        raise Conflict(
            f"{checkout} is now on {branch or 'a detached HEAD'}, and not on the branch of {task.id}",
            "switch back, then repeat the command",
        )
    _commit(checkout, "--cleanup=whitespace", f"--message={subject}\n\n{body}")


def push(session: Session, checkout: str) -> None:
    """Send new work ahead, so that the pre-push hook runs in its checkout and outside the lock.

    A failure is met again, and reported, by the transaction that follows.
    """
    if session.clone.remote:
        with suppress(Refusal):
            remote.push_ahead(checkout, session.clone.remote)


def set_aside(session: Session, task: Task, checkout: str | None) -> None:
    """Commit unfinished work to the task's branch, so that the checkout is free for other work.

    If a hook refuses, the work stays where it is, uncommitted.
    """
    if checkout and not unfinished(checkout) and (found := checkouts.changes(checkout)):
        require_settled(found, checkout)
        with suppress(_Declined):
            commit(session, task, checkout, found, f"chore(wip): {task.title}", f"Refs: {task.id}")
            push(session, checkout)


def _commit(checkout: str, *options: str) -> None:
    # GitPython sets the C locale, which the user's hooks should not inherit.
    locale = {name: os.environ.get(name, "") for name in ("LC_ALL", "LANGUAGE")}
    try:
        # A change that was staged and then undone on disk adds up to nothing.
        git.run(checkout, "commit", "--all", "--allow-empty", "--quiet", *options, env=locale)
    except git.GitFailed as failure:
        # Its words may be translated. This one raises Busy if a lock was the cause.
        git.run(checkout, "update-index", "--force-write-index")
        words = "\n  ".join(f"{failure.output}\n{failure.errors}".strip().splitlines()[-30:])
        raise _Declined(
            f"git or a hook refused the commit; the task stays active and no attempt is spent\n  {words}",
            "mend what it reports, then run `todo-flow done`",
        ) from failure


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
