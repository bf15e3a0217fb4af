"""The commands of `todo-flow` that read standard input, or choose between two operations."""

from __future__ import annotations

import sys

from todo_lint.store.errors import NotFound, NothingToDo, Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from todo_lint.flow.replies import Reply
    from todo_lint.flow.session import Session

_LARGEST = 10 << 20


def add(session: Session, title: str | None = None, file: str | None = None, **options: Any) -> Reply:
    from todo_lint.flow.backlog import adding

    if title is not None and file is None:
        return adding.add(session, title, **options)
    if file is None or title is not None or options.keys() - {"commit"}:
        raise Refusal("give either a title with its flags, or --file", "see `todo-flow add --help`")
    return adding.add_file(session, _read_json(file), **options)


def next_task(session: Session, review: bool = False, **options: Any) -> Reply:
    if review:
        from todo_lint.team.reviews import next_review

        if options.keys() - {"lane", "worktree"}:
            raise Refusal("--review goes only with --lane", "run `todo-flow next --review`")
        return next_review(session, lane=options.get("lane"))
    from todo_lint.flow.start import picking

    reply = picking.next_task(session, **options)
    if session.handle and "dry_run" not in options:
        from todo_lint.team.talk import with_unread

        return with_unread(session, reply)
    return reply


def go_on(session: Session, reply: Reply, *, review: bool, worktree: bool) -> Reply:
    """`--next`. What was just finished stays finished, whatever stops the next task."""
    notes = [
        *reply.get("notes", ()),
        *([f"Open its pull request: {reply['pull_request']}"] if "pull_request" in reply else []),
    ]
    reply["finished"] = reply["task"]
    try:
        following = next_task(session, review, worktree=worktree)
    except Refusal as refusal:
        following = {
            "notes": [refusal.message, refusal.hint],
            "command": "todo-flow next" + " --review" * review,
        }
        if isinstance(refusal, NothingToDo):
            following = {
                "notes": [refusal.message],
                "command": "todo-flow wait" if session.handle else "todo-flow status",
            }
    return {**reply, **following, "notes": [*notes, *following.get("notes", ())]}


def release(session: Session, yes: bool = False, **options: Any) -> Reply:
    from todo_lint.flow.backlog import releasing

    reply = releasing.release(session, yes=yes, **options)
    if yes or not sys.stdin.isatty():
        return reply
    print(f"Release {reply['version']}? [y/N] ", end="", file=sys.stderr, flush=True)
    is_confirmed = sys.stdin.readline().strip().lower() in ("y", "yes")
    return (
        releasing.release(session, yes=True, **options | {"version": reply["version"]})
        if is_confirmed
        else reply
    )


def _read_json(path: str) -> object:
    import json

    try:
        with open(0 if path == "-" else path, "rb") as file:
            data = file.read(_LARGEST + 1)
        if len(data) > _LARGEST:
            raise Refusal(f"{path} is over 10 MB", "add it in parts; nothing was added")
        return json.loads(data)
    except FileNotFoundError:
        raise NotFound(
            f"there is no file {path}", "check the path, or pass - to read standard input"
        ) from None
    except (ValueError, RecursionError) as error:
        raise Refusal(
            f"{path} is not JSON: {error}", "see `todo-lint schema tasks`; nothing was added"
        ) from None
