"""Committing the work in a checkout, and pushing it, through the user's hooks."""

from __future__ import annotations

import os
from collections import Counter

from todo_lint.flow.branches.committable import require_resolved, require_settled
from todo_lint.flow.branches.places import listed
from todo_lint.formats.ids import KINDS, prefix_of, task_of_branch
from todo_lint.formats.text import Pattern
from todo_lint.repo.git import git_folder, parents
from todo_lint.repo.writing import write_atomically
from todo_lint.store import checkouts, git, hooks, objects, sending, untracked
from todo_lint.store.clone import require_idle, unfinished
from todo_lint.store.errors import Conflict, Declined
from todo_lint.store.view import View

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection

    from todo_lint.flow.session import Session
    from todo_lint.formats.tree.model import Task

_CONVENTIONAL = Pattern(r"[a-z]+(\([^()]+\))?!?: \S")
_BREAKING = Pattern(r"[a-z]+(\([^()]*\))?!: ")
_TRAILERS = Pattern(r"(?:[\w-]+: .*\n?)+")
_OURS = "commits"  # by branch: those that we made and have not pushed yet
_SCOPE = Pattern(r"[\w.-]+")


def conclude_merge(session: Session, checkout: str) -> bool:
    """Commit a merge that stopped at conflicts, once they are resolved. False if there is none."""
    if unfinished(checkout) != "merge":
        require_idle(checkout)
        return False
    require_resolved(checkouts.changes(checkout), checkout)
    _commit(session, checkout, "--no-edit", "--cleanup=strip")
    push(session, checkout)
    return True


def says_more(message: str | None) -> bool:
    """Whether the message has a body or marks a breaking change, which only a commit can keep."""
    return bool(message and ("\n" in message.strip() or _BREAKING.match(message.strip())))


def commit(
    session: Session,
    task: Task,
    checkout: str,
    paths: Collection[str],
    message: str | None,
    evidence: str = "",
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
    # Git reads only the last paragraph as trailers, so ours joins those that the message ends in.
    text, _, last = body.strip("\n").rpartition("\n\n")
    text, trailers = (text, f"{last}\n") if _TRAILERS.fullmatch(last) else (body, "")
    paragraphs = (subject, text, evidence, f"{trailers}Refs: {task.id}")
    _commit(session, checkout, "--cleanup=whitespace", "--message=" + "\n\n".join(paragraphs))


def push(session: Session, checkout: str) -> None:
    """Send the branch's work to the server, outside the lock, through the pre-push hook of its checkout.

    If that refuses, our commits are undone and their changes stay staged. Otherwise the next push would
    carry them along, under the commit that mends them.
    """
    if not session.clone.remote:
        return
    view, (head, branch) = View(session.clone), session.clone.head_of(checkout)
    try:
        sending.push_work(view, checkout, branch)
    except Declined:
        ours = {*(session.clone.recall(_OURS, branch) or "").split()}
        while head in ours and not unfinished(checkout) and not _is_sent(session, head):
            head = _undo(session, checkout, head)
        raise
    session.clone.forget(_OURS, branch)


def set_aside(session: Session, task: Task, checkout: str | None) -> None:
    """Commit unfinished work to the task's branch, so that the checkout is free for other work.

    What a hook refuses and what git does not track stays where it is, and the caller is told.
    """
    if not checkout or unfinished(checkout):
        return
    found = checkouts.changes(checkout, untracked=True)
    require_settled(found, checkout)
    try:
        if changed := [path for path, status in found.items() if status != "??"]:
            commit(session, task, checkout, changed, f"chore(wip): {task.title}")
        push(session, checkout)
    except Declined:
        session.notes.append(
            f"A hook refused the work on {task.id}, so it is only in {checkout}. Commit or stash it there."
        )
    if strays := untracked.strays(found, checkout):
        session.notes.append(f"Untracked, and so not kept with {task.id}, in {checkout}: {listed(strays)}")


def _is_sent(session: Session, commit: str) -> bool:
    return bool(
        session.clone.ask("for-each-ref", "--contains", commit, f"refs/remotes/{session.clone.remote}")
    )


def _undo(session: Session, checkout: str, commit: str) -> str:
    """Take the checkout's last commit back, and return its parent. A merge is then in progress again."""
    first, *merged = parents(session.clone.git, commit)
    if merged:
        message = session.clone.ask("log", "-1", "--format=%B", commit, "--")
        write_atomically(os.path.join(git_folder(checkout), "MERGE_MSG"), message)
        write_atomically(os.path.join(git_folder(checkout), "MERGE_HEAD"), f"{merged[0]}\n")
    git.run(checkout, "update-ref", "-m", "todo-flow: refused", "HEAD", first, commit)
    return first


def _commit(session: Session, checkout: str, *options: str) -> None:
    hooks.install(session.clone, checkout)
    # This waits for git's lock, and raises Busy if it stays held. The commit's own words may be translated.
    git.run(checkout, "update-index", "--force-write-index")
    try:
        # A change that was staged and then undone on disk adds up to nothing.
        git.run_as_user(checkout, "commit", "--all", "--allow-empty", "--quiet", *options)
    except git.GitFailed as failure:
        raise Declined("git or a hook refused the commit", failure.words) from failure
    if session.clone.remote:
        head, branch = session.clone.head_of(checkout)
        session.clone.remember(f"{session.clone.recall(_OURS, branch) or ''} {head}", _OURS, branch)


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
