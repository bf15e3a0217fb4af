"""`todo-lint statusline`: the phase, the active task and the progress, from the working files alone."""

from __future__ import annotations

from todo_lint.cli.claude_input import Event, settings_mention
from todo_lint.cli.terminal import prepare_streams, write
from todo_lint.formats.progress import Progress, current_phase, phase_summary
from todo_lint.formats.tree.model import ACTIVE
from todo_lint.repo.settings import Settings, load_settings
from todo_lint.repo.snapshot import Folder


def statusline() -> int:
    """Always 0, because any other status blanks the line."""
    try:
        line = _line(Event().folder)
    except Exception:
        line = "backlog unreadable: run todo-lint"
    prepare_streams()
    write("".join(filter(str.isprintable, line)) + "\n")
    return 0


def _line(top: str) -> str:
    files = Folder(top, Settings())
    # Only [files] matters here.
    if settings_mention("files", top) and any(
        settings_mention(key, top) for key in ("tree", "changelog", "plan")
    ):
        files = Folder(top, load_settings(files.read))
    parts = [f"{path} unreadable" for path in files.settings.files if files.damage(path)]
    if files.exists(files.settings.plan) and (plan := files.plan).phases:
        parts.append(phase_summary(plan, current_phase(plan) or plan.phases[-1]))
    if files.exists(files.settings.tree) and (tree := files.tree).is_task_tree:
        parts += [task.id for task in tree.tasks if task.marker == ACTIVE][:1]
        parts.append(Progress(tree.roots, files.changelog).bar)
    return " · ".join(parts) or "no backlog"
