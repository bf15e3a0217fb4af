"""Fitting the commands that a reply or a hint suggests to their caller, and then wording them."""

import os
import shlex
from contextlib import suppress
from typing import cast

from todo_lint.repo.errors import UsageError
from todo_lint.report.replies import Draft, Note, Reply
from todo_lint.report.task_brief import EXIT_WHEN_READY, OPEN_TO_A_DRIVEN_AGENT, advice_for_a_driven_agent
from todo_lint.steps.board import Board
from todo_lint.steps.prospects import next_or_better
from todo_lint.steps.session import Session, base_in_use
from todo_lint.store.suggestions import (
    MERGE,
    NEXT,
    WAIVE,
    Hint,
    Suggestion,
    clauses_of,
    flags_of,
    hint_text,
    review_of,
    suggest,
)

_WITHOUT_FLAGS = ("join", "team", "init", "doctor")  # a hint names these when the flags may be what is wrong


class Caller:
    """Who ran a command, and how. Every command that is suggested to it repeats its `--as` and `--remote`."""

    def __init__(self, session: Session, *, handle: str | None, is_driven: bool = False) -> None:
        self._session, self._is_driven, self._started_in = session, is_driven, session.clone.here
        self._handle = handle  # unless it came from TODO_AS

    def word_reply(self, draft: Draft, *, hands_out: bool) -> Reply:
        """Turn the suggestions into text. `hands_out` says that the caller is to work on the reply's task."""
        if "handle" in draft:
            self._handle = draft["handle"]
            if remote := self._session.named_remote:
                draft.setdefault("notes", []).append(f"Add `--remote {remote}` to every command too.")
        self._word_command(draft, draft["task"]["worktree"] if hands_out else self._session.clone.here)
        if "notes" in draft:
            draft["notes"] = [*filter(None, map(self._note_text, draft["notes"]))]
        return cast(Reply, draft)

    def _note_text(self, note: Note) -> str | None:
        if isinstance(note, str):
            return note
        return None if self._is_refused(note) else hint_text(self._with_flags(note))

    def _is_refused(self, command: Suggestion) -> bool:
        return self._is_driven and command.command not in OPEN_TO_A_DRIVEN_AGENT

    def _word_command(self, reply: Draft, folder: str | None) -> None:
        """Turn the reply's suggestion into a command line. It is to be run in this folder."""
        command = reply.get("command")
        if not isinstance(command, Suggestion):
            return
        if self._is_refused(command):
            del reply["command"]
            reply.setdefault("notes", []).append(f"{EXIT_WHEN_READY.capitalize()}.")
            return
        if command.command == "review" and not self._session.handle:
            root_id, command = command.arguments[0], suggest("join")
            reply.setdefault("notes", []).append(f"{root_id} needs a review: {_how_to_join(root_id)}.")
        # With a handle any folder will do, but not a worktree that has just been removed.
        will_do = os.path.isdir(self._started_in) if self._session.handle else folder == self._started_in
        go_there = f"cd {shlex.quote(folder)} && " if folder and not will_do else ""
        reply["command"] = f"{go_there}{self._with_flags(command)}"

    def word_hint(self, hint: Hint, *, merges: bool = False) -> str:
        """`merges` says that the caller gave `--merge`, and so wants it when it tries again."""
        clauses = clauses_of(advice_for_a_driven_agent(hint) if self._is_driven else hint)
        with suppress(UsageError):  # no failure to look ahead may pass for the command's own
            clauses = self._open_now(clauses)
        words = []
        for clause in clauses:
            if isinstance(clause, Suggestion) and clause.command not in _WITHOUT_FLAGS:
                if merges and clause.command == "done" and clause.finishes and MERGE not in clause.arguments:
                    clause = clause._replace(arguments=(MERGE, *clause.arguments))
                clause = self._with_flags(clause)
            words.append(hint_text(clause))
        return "".join(words)

    def _open_now(self, clauses: list[str | Suggestion]) -> list[str | Suggestion]:
        """Replace the commands that would be refused as the project now stands."""
        session, commands = self._session, [clause for clause in clauses if isinstance(clause, Suggestion)]
        # After another command, `next` may well have a task that it has not now.
        opens_with_next = bool(commands) and commands[0]._replace(clause=NEXT.clause) == NEXT
        if not opens_with_next and not any(command.finishes for command in commands):
            return clauses
        session.other_base = None
        txn = session.read(base_in_use)
        root_id = Board(txn).root_to_review()
        fitted, needs_handle = [], False
        for clause in clauses:
            if opens_with_next and clause is commands[0]:
                clause = next_or_better(txn).within(commands[0].clause)
            if root_id and isinstance(clause, Suggestion) and clause.finishes:
                waiver = [WAIVE] if WAIVE in clause.arguments else []
                clause, needs_handle = (
                    review_of(root_id).plus(*waiver).within(clause.clause),
                    not session.handle,
                )
            fitted.append(clause)
        return (
            [f"{_how_to_join(root_id)}; with that handle, ", *fitted] if root_id and needs_handle else fitted
        )

    def _with_flags(self, command: Suggestion) -> Suggestion:
        return command.plus(*flags_of(self._handle, self._session.named_remote))


def _how_to_join(root_id: str) -> str:
    return f"run `todo-flow join` for a handle, then `todo-flow resume {root_id} --as HANDLE`"
