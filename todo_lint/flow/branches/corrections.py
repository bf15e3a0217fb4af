"""The commands that a task was started with, and telling a correction by `edit` from a swap by hand."""

import json
from collections.abc import Mapping
from dataclasses import dataclass

from todo_lint.flow.branches.starts import as_started
from todo_lint.flow.describe import regression_of
from todo_lint.formats.command.judge import PLACEHOLDER
from todo_lint.formats.tree.model import Task
from todo_lint.store.transaction import Transaction
from todo_lint.store.view import View

_TRAILER = "Corrected"
_STARTED_WITH, _CORRECTED = "commands", "corrected"  # without git, notes stand in for the commits


@dataclass(frozen=True)
class Replaced:
    """The commands that a task had, and has no longer."""

    checks: tuple[str, ...]
    regression: str | None
    is_corrected: bool


def note_start(view: View, task: Task) -> None:
    """Without git, remember the commands that a task is started with."""
    commands = [task.commands, regression_of(task, view.files(view.base))]
    view.clone.remember(json.dumps(commands), _STARTED_WITH, task.id)
    view.clone.forget(_CORRECTED, task.id)


def note_correction(txn: Transaction, task: Task, branch: str, subject: str) -> None:
    """Put on the record that a task's commands were changed to these openly."""
    if not txn.clone.has_git:
        txn.clone.remember(_commands(task), _CORRECTED, task.id)
    elif branch != txn.base:
        # A commit of its own, since the files may say this already.
        tip = txn.require_tip(branch)
        txn.move(
            branch, txn.create_commit(f"{tip}^{{tree}}", [tip], f"{subject}\n\n{_TRAILER}: {_commands(task)}")
        )


def replaced_in(view: View, task: Task, branch: str) -> Replaced:
    """Compare a task's commands with those that it was started with, or that the base has given it since."""
    files = view.files(view.base)
    regression = regression_of(task, files)
    if view.clone.has_git:
        planned = files.tree.by_id.get(task.id)
        is_as_planned = planned and _commands(planned) == _commands(task)
        versions = (
            [] if is_as_planned else [as_started(view, task.id, branch), None if task.parent else planned]
        )
        earlier = [(one.commands, regression_of(one, files)) for one in versions if one]
    else:
        started = view.clone.recall(_STARTED_WITH, task.id)
        earlier = [json.loads(started)] if started else []
    checks = (one for commands, _ in earlier for one in commands if one not in (*task.commands, PLACEHOLDER))
    old_checks = tuple(dict.fromkeys(checks))
    old_regression = next((command for _, command in earlier if command not in (None, regression)), None)
    is_corrected = bool(old_checks or old_regression) and _is_corrected(view, task, branch)
    return Replaced(old_checks, old_regression, is_corrected)


def with_descendants(
    view: View, root: Task, branch: str, own: Replaced, passed: Mapping[str, str]
) -> Replaced:
    """Add the checks that a root's descendants were proved with, or else planned with, and have no longer."""
    planned = view.files(view.base).tree.by_id
    checks, is_corrected = list(own.checks), own.is_corrected or not (own.checks or own.regression)
    for task in (one for one in root.subtree() if one.parent):
        now, intended = (" && ".join(one.commands) for one in (task, planned.get(task.id, task)))
        earlier = passed.get(task.id, intended)
        is_from_base = task.id in planned and intended == now
        if earlier not in (now, PLACEHOLDER) and not is_from_base:
            checks.append(earlier)
            is_corrected &= _is_corrected(view, task, branch)
    return Replaced(tuple(checks), own.regression, is_corrected)


def _is_corrected(view: View, task: Task, branch: str) -> bool:
    if not view.clone.has_git:
        return view.clone.recall(_CORRECTED, task.id) == _commands(task)
    span = f"{view.require_tip(view.base)}..{view.require_tip(branch)}"
    pattern = f"--grep={_TRAILER}: {_commands(task)}"
    return bool(view.clone.ask("log", "-1", "--format=%H", "--fixed-strings", pattern, span, "--"))


def _commands(task: Task) -> str:
    return json.dumps([task.commands, task.regression])
