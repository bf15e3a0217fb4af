"""The uncommitted work in a checkout: what exactly it is, and committing it through the user's hooks."""

from __future__ import annotations

import os
import shlex
from collections import Counter
from contextlib import suppress

from todo_lint.flow.branches.places import listed, require_submodules_current
from todo_lint.formats.ids import KINDS, prefix_of, task_of_branch
from todo_lint.formats.text import Pattern
from todo_lint.repo.git import git_folder, on_disk
from todo_lint.store import checkouts, git, objects, remote
from todo_lint.store.clone import require_idle, unfinished
from todo_lint.store.errors import Conflict, Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection

    from todo_lint.flow.session import Session
    from todo_lint.formats.tree.model import Task

STATUS_PAGE = "docs/status.html"
_CONVENTIONAL = Pattern(r"[a-z]+(\([^()]+\))?!?: \S")
_MARKER = Pattern(rb"(?m)^(<{7}|>{7}) ")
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


def require_tracked(session: Session, found: dict[str, str], checkout: str) -> None:
    """An untracked file could pass the tests here and be missing from the commit."""
    if paths := [
        one for one in checkouts.strays(found, checkout) if one not in (*session.settings.files, STATUS_PAGE)
    ]:
        place = "" if os.path.realpath(".") == checkout else f"-C {shlex.quote(checkout)} "
        raise Refusal(
            f"untracked files would be tested but not committed: {listed(paths)}",
            f"run `git {place}add -- {shlex.join(paths[:50])}`, or ignore them, or pass --ignore-untracked",
        )
    if paths := checkouts.edited_submodules(checkout):
        raise Refusal(
            f"edits inside a submodule would be tested but not committed: {listed(paths)}",
            "commit them there and `git add` the submodule, or pass --ignore-untracked",
        )
    if paths := checkouts.unwatched_edits(checkout):
        raise Refusal(
            f"edits that git was told not to see would be tested but not committed: {listed(paths)}",
            "unmark them with `git update-index --no-assume-unchanged` or `--no-skip-worktree`,"
            " or pass --ignore-untracked",
        )


def require_settled(found: dict[str, str], checkout: str) -> None:
    """`git commit -a` would take a conflict as it stands, and put a submodule back to where it was."""
    if paths := _unmerged(found):
        raise Conflict(
            f"conflicts remain in: {listed(paths)}", "resolve and `git add` them, then repeat the command"
        )
    require_submodules_current(found, checkout)


def conclude_merge(checkout: str) -> bool:
    """Commit a merge that stopped at conflicts, once they are resolved. False if there is none."""
    if unfinished(checkout) != "merge":
        require_idle(checkout)
        return False
    found = checkouts.changes(checkout)
    contents = {path: _content(on_disk(checkout, path)) for path in found}
    if paths := [path for path, data in contents.items() if _MARKER.search(data)]:
        raise Conflict(f"conflicts remain in: {listed(paths)}", "resolve them, then run `todo-flow done`")
    # A deleted or binary file has no markers whose removal would show that somebody chose a side.
    if paths := [
        path for path in _unmerged(found) if found[path] not in ("UU", "AA") or b"\0" in contents[path]
    ]:
        raise Conflict(
            f"conflicts remain in: {listed(paths)}",
            "`git add` the version to keep, or `git rm` the file; then run `todo-flow done`",
        )
    require_submodules_current(found, checkout)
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


def _unmerged(found: dict[str, str]) -> list[str]:
    return [path for path, status in found.items() if "U" in status or status in ("AA", "DD")]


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


def _content(path: str) -> bytes:
    if os.path.islink(path) or not os.path.isfile(path):
        return b"\0"
    with open(path, "rb") as file:
        return file.read()
