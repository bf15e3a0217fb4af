"""The commands of `todo-flow` that read standard input, or choose between two others.

Each imports the commands that it calls, so that none of them waits for another's modules to load.
"""

import json
import os
import sys
from typing import Any

from todo_lint.merge.files import merge_backlog_file
from todo_lint.repo.git import portable
from todo_lint.repo.snapshot import Folder
from todo_lint.repo.writing import write_atomically
from todo_lint.report.caller import Caller
from todo_lint.report.replies import Draft, Note
from todo_lint.report.replies import status as queries
from todo_lint.steps.session import Session
from todo_lint.steps.teamwork.talk import unread_comments
from todo_lint.store.errors import Conflict, NotFound, NothingToDo, Refusal
from todo_lint.store.suggestions import NEXT, NEXT_REVIEW, STATUS, WAIT

_LARGEST = 10 << 20


def add(session: Session, title: str | None = None, file: str | None = None, **options: Any) -> Draft:
    from todo_lint.report.replies import backlog

    if title is not None and file is None:
        return backlog.add(session, title, **options)
    if file is None or title is not None or options.keys() - {"commit"}:
        raise Refusal("give either a title with its flags, or --file", "see `todo-flow add --help`")
    return backlog.add_file(session, _read_json(file), **options)


def next_task(session: Session, review: bool = False, **options: Any) -> Draft:
    if review:
        from todo_lint.report.replies.finishing import next_review

        if options.keys() - {"lane", "worktree"}:
            raise Refusal("--review goes only with --lane", "run `todo-flow next --review`")
        return next_review(session, lane=options.get("lane"))
    from todo_lint.report.replies import starting

    reply = starting.next_task(session, **options)
    if session.handle and "dry_run" not in options:
        reply["task"]["comments"] = unread_comments(session, reply["task"]["id"])
    return reply


def closing_notes(reply: Draft) -> list[Note]:
    """What is left to say of a finished task, when the reply goes on to another."""
    notes = list(reply.get("notes", ()))
    if "pull_request" in reply:
        notes.append(f"Open its pull request: {reply['pull_request']}")
    return notes


def go_on(session: Session, reply: Draft, caller: Caller, *, review: bool, worktree: bool) -> Draft:
    """Take the next task, for `--next`. What was just finished stays finished, whatever stops this."""
    notes = closing_notes(reply)
    reply["finished"] = reply["task"]
    base = {"base": session.other_base.name} if session.other_base and not review else {}
    try:
        following = next_task(session, review, worktree=worktree, **base)
    except NothingToDo as refusal:
        following = {
            "notes": [refusal.message],
            "command": WAIT if session.handle else STATUS,
        }
    except Refusal as refusal:
        following = {
            "notes": [refusal.message, caller.word_hint(refusal.advice)],
            "command": NEXT_REVIEW if review else NEXT,
        }
    return {**reply, **following, "notes": [*notes, *following.get("notes", ())]}


def search(session: Session, words: list[str]) -> Draft:
    return queries.search(session, " ".join(words))


def release(session: Session, yes: bool = False, **options: Any) -> Draft:
    from todo_lint.report.replies import backlog

    reply = backlog.release(session, yes=yes, **options)
    if yes or not sys.stdin.isatty():
        return reply
    print(f"Release {reply['version']}? [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        return reply
    return backlog.release(session, yes=True, **options | {"version": reply["version"]})


def merge_file(session: Session, base: str, ours: str, theirs: str, path: str) -> Draft:
    """Serve git as its merge driver: write the result to `ours`, or else ordinary conflict markers."""
    names = [os.path.abspath(name) for name in (base, ours, theirs)]
    files = Folder(session.clone.here, session.settings)
    if missing := [name for name in names if not files.exists(name)]:
        raise Refusal(f"{missing[0]} does not exist", "git calls this as `todo-flow merge-file %O %A %B %P`")
    old, mine, other = (files.text(name) for name in names)
    if old is not None and mine is not None and other is not None:
        merged = merge_backlog_file(portable(path), session.settings, old, mine, other)
        if merged is not None:
            write_atomically(ours, merged)
            return {}
    base, ours, theirs = map(portable, names)
    # Git's line merge can succeed where the meaning conflicts, as with two tasks of one ID.
    if session.clone.git.ask("merge-file", "--stdout", ours, base, theirs) is not None:
        base = os.devnull
    session.clone.git.ask("merge-file", "-L", "ours", "-L", "base", "-L", "theirs", ours, base, theirs)
    raise Conflict(f"{path} has a conflict", "resolve its conflict markers, then `git add` it")


def _read_json(path: str) -> object:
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
