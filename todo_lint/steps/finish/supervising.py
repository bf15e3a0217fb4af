"""`stage` and `fail`, for a program that has an agent do the work, and itself does all that needs git."""

import os
from typing import NamedTuple

from todo_lint.formats.tree.model import MANUAL
from todo_lint.repo.git import portable
from todo_lint.steps import queries
from todo_lint.steps.backlog import fields
from todo_lint.steps.describe import Standing
from todo_lint.steps.finish.attempts import block_with_work, spend
from todo_lint.steps.finish.job import current_job
from todo_lint.steps.session import Session, base_of_tree
from todo_lint.store import staging
from todo_lint.store.errors import HookFails, TextRefused
from todo_lint.store.suggestions import FINISH


class Staged(NamedTuple):
    new_files: list[str]
    source: str | None  # a fingerprint of the work


def stage(session: Session) -> Staged:
    """Stage the new files of the active task, and none that is ignored. Edits of the tree are undone."""
    session.clone.require_git("staging")
    job = current_job(session.read(base_of_tree(None)))
    staging.restore_tree(session.clone, job.checkout)
    return Staged(staging.stage_new_files(session.clone, job.checkout), job.work.source())


def fail(session: Session, reason: str, *, details: str | None = None, action: str | None = None) -> Standing:
    """Spend an attempt of the active task, as a red command does. The third blocks it.

    `reason` may be committed. `details` stay in this clone, for the next attempt to read. With an
    `action`, which says what a person must do, the task is blocked at once.
    """
    session.clone.require_git("a failure")
    reason = fields.required(reason, "the reason")
    job = current_job(session.read(base_of_tree(None)))
    session.remarks += staging.abandon_merge(session.clone, job.checkout)
    session.clone.notes.failures.put(details or reason, job.task.id)
    try:
        session.screen(reason, action)
    except (TextRefused, HookFails):  # the attempt has failed all the same
        place = os.path.relpath(session.clone.notes.path("failures", job.task.id), session.clone.common)
        reason = f"a hook refuses the reason, so it stays in its clone's git folder, in {portable(place)}"
        action = action and "read that file"
    if action:
        block_with_work(session, job.task, job.work, (reason, MANUAL, fields.required(action, "the action")))
    else:
        spend(session, job.task, job.work, reason, FINISH)
    return queries.show(session, job.task.id)[0]
