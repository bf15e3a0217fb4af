"""`todo-lint statusline`: the phase, the active task and the progress, from the working files alone."""

from __future__ import annotations

import os

from todo_lint.cli.claude import Event, settings_mention
from todo_lint.cli.terminal import prepare_streams, write
from todo_lint.repo.cache import remembered
from todo_lint.repo.errors import Damage
from todo_lint.repo.settings import Settings, load_settings
from todo_lint.repo.snapshot import Folder


def statusline() -> int:
    """Print the line. The status is always 0, because any other blanks it."""
    try:
        line = _line(Event().workplace)
    except Exception:
        line = "backlog unreadable: run todo-lint"
    prepare_streams()
    write("".join(filter(str.isprintable, line)) + "\n")
    return 0


def _line(top: str) -> str:
    """Make the line, or take the cached one: it is asked for after every message, and the files change far
    less often.
    """
    files = Folder(top, Settings())
    if settings_mention("files", top):  # no other setting matters here
        files = Folder(top, load_settings(files.read, top))
    installed = os.path.getmtime(__file__)  # another version may word it differently
    inputs = [(path, _stored(files, path)) for path in files.settings.files]
    return remembered(top, "statusline", (installed, inputs), lambda: _summary(files))


def _stored(files: Folder, path: str) -> bytes | bool | None:
    """Return the file's bytes, which compare faster than they decode. False if it cannot be read."""
    try:
        return files.read(path)
    except Damage:
        return False


def _summary(files: Folder) -> str:
    from todo_lint.formats.progress import Progress, current_phase, phase_summary
    from todo_lint.formats.tree.model import ACTIVE

    parts = [f"{path} unreadable" for path in files.settings.files if files.damage(path)]
    if (plan := files.plan).phases:
        parts.append(phase_summary(plan, current_phase(plan) or plan.phases[-1]))
    if (tree := files.tree).is_task_tree:
        parts += [task.id for task in tree.tasks if task.marker == ACTIVE][:1]
        parts.append(Progress(tree.roots, files.archive).bar)
    return " · ".join(parts) or "no backlog"
