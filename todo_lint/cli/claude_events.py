"""What each Claude Code event does, once it is known to concern the backlog."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterator

from todo_lint.check.run import find_change, run_checks
from todo_lint.cli.reporting import as_text, complain
from todo_lint.cli.terminal import prepare_streams, write
from todo_lint.formats.matrix import MATRIX, locate
from todo_lint.formats.progress import Progress, current_phase, phase_summary
from todo_lint.formats.readme import is_same_source
from todo_lint.formats.tree.model import ACTIVE, Task
from todo_lint.repo.checkout import Checkout
from todo_lint.repo.errors import UsageError
from todo_lint.repo.git import on_disk
from todo_lint.repo.snapshot import README, Folder, Revision, Snapshot
from todo_lint.rules.rule import ERROR

# Claude Code keeps 10,000 characters of a hook's output.
_MOST_ERRORS, _LONGEST = 12, 700


def serve(name: str, folder: str, workplace: str, path: str) -> int:
    """Act on an event, and return the hook's exit status.

    `folder` is the agent's own checkout, and `workplace` that of its task.
    `path` is the file that changed, which may be in any checkout.
    """
    prepare_streams()
    if path:
        return _serve_in(folder, name, path)
    # The agent may have left errors behind in its own folder.
    if name == "Stop" and workplace != folder and (status := _serve_in(folder, name, is_workplace=False)):
        return status
    return _serve_in(workplace, name)


def _serve_in(folder: str, name: str, path: str | None = None, *, is_workplace: bool = True) -> int:
    if os.path.isdir(folder):
        os.chdir(folder)
    elif not path:  # a worktree goes when its tree lands
        return 0
    try:
        with Checkout(path) as checkout:
            files = checkout.working_files(checkout.settings())
            if os.environ.get("CLAUDE_PLUGIN_ROOT") and not _is_for_the_plugin(files):
                return 0
            status = _serve(name, checkout, files)
            if name == "Stop" and is_workplace:
                _mention_unfinished(files, is_held=bool(status))
            return status
    except UsageError as error:
        complain(error)
        return 2 if name in ("PostToolUse", "Stop") else 1


def _is_for_the_plugin(files: Folder) -> bool:
    """A plugin runs in all of a user's projects. It serves those with a task tree and no hooks of ours."""
    return files.tree.is_task_tree and "todo-lint claude" not in (files.text(".claude/settings.json") or "")


def _serve(name: str, checkout: Checkout, files: Folder) -> int:
    if name == "SessionStart":
        _introduce(files)
        return 0
    if name != "Stop":
        if not _is_backlog(checkout, files):
            return 0
        _tick_archived(files)
    return 0 if name == "FileChanged" else _hand_back_errors(checkout)


def _is_backlog(checkout: Checkout, files: Folder) -> bool:
    path, git = checkout.path or "", checkout.git
    if path == README and locate(files.text) != README:
        old = Revision(git, "HEAD", files.settings).text(README) if git else None
        return old is not None and is_same_source(old, files.text(README))
    known = (*files.settings.files, MATRIX, README)
    # A backlog file may be a link to the one that was edited, or be spelt in another case.
    edited, *others = (on_disk(files.top, name) for name in (path, *known))
    is_same = os.path.exists(edited) and any(
        os.path.samefile(edited, other) for other in filter(os.path.exists, others)
    )
    return is_same or path in known or path.startswith("docs/plans/") or files.settings.is_changelog(path)


def _tick_archived(files: Folder) -> None:
    """Tick the plan's open boxes whose tasks are archived.

    Writing only when a box changes keeps FileChanged from setting itself off for ever.
    """
    path = files.settings.plan
    named = {box.task_id for box in files.plan.boxes if box.is_open and box.task_id}
    archived = {
        task_id for task_id in named if task_id not in files.tree.by_id and files.archive.archives(task_id)
    }
    if archived and not files.damage(files.settings.tree):
        from todo_lint.formats.plan.edit import tick
        from todo_lint.repo.writing import write_atomically

        # Read again at the last moment: other hooks run in parallel.
        text = Folder(files.top, files.settings).text(path)
        if text and (ticked := tick(text, archived)) != text:
            write_atomically(on_disk(files.top, path), ticked)


def _hand_back_errors(checkout: Checkout) -> int:
    found = run_checks(find_change(checkout, checkout.settings(), None, history=True))
    errors = [as_text(finding) for finding in found if finding.severity == ERROR]
    for error in errors[:_MOST_ERRORS]:
        print(*(line[: _LONGEST // 2] for line in error.split("\n")), sep="\n", file=sys.stderr)
    if len(errors) > _MOST_ERRORS:
        print(f"… and {len(errors) - _MOST_ERRORS} more; `todo-lint` lists them all", file=sys.stderr)
    return 2 if errors else 0


def _introduce(files: Folder) -> None:
    """Tell a new session where the work stands. Only JSON can carry the paths for FileChanged to watch."""
    if any(map(files.exists, files.settings.files)):
        reply = {
            "hookEventName": "SessionStart",
            "additionalContext": "\n".join(line[:_LONGEST] for line in _briefing(files)),
            "watchPaths": [os.path.normpath(on_disk(files.top, path)) for path in files.settings.files],
        }
        write(json.dumps({"hookSpecificOutput": reply}, ensure_ascii=False) + "\n")


def _briefing(files: Folder) -> Iterator[str]:
    for path in files.settings.files:
        if damage := files.damage(path):
            yield f"{path}:{damage.line}: {damage.message}; {damage.hint}"
    if phase := current_phase(files.plan):
        yield phase_summary(files.plan, phase) + (f" · goal: {phase.goal}" if phase.goal else "")
    tree = files.tree
    if tree.is_task_tree:
        yield Progress(tree.roots, files.archive).summary
    if task := _active_task(files):
        yield f"Active task: {task.id} {task.title}" + (f" (on {task.branch})" if task.branch else "")
        yield f"Done when: {'; '.join([task.criteria, *(f'`{command}`' for command in task.commands)])}"
        if not _is_driven():
            yield f"Work in {files.top}. There, `todo-flow resume` shows what is done and what is next."
    elif tree.roots:
        yield "No task is active here. `todo-flow next` starts one."
        if claimed := [root.id for root in tree.roots if root.branch]:
            yield f"Claimed: {', '.join(claimed[:10])}. `todo-flow resume ID` returns to one that is yours."


def _mention_unfinished(files: Folder, *, is_held: bool) -> None:
    """Name the task that is left active. That alone holds no agent, which may be stopping to ask."""
    task = _active_task(files)
    if not task or task.state.get("next") == "drain" or _is_driven():  # it waits for a review
        return
    title = task.title[: _LONGEST // 2]
    text = f"{task.id} is not finished: {title}. In {files.top}, `todo-flow resume` shows what is left."
    if is_held:
        print(text, file=sys.stderr)
    else:
        write(json.dumps({"systemMessage": text}, ensure_ascii=False) + "\n")


def _active_task(files: Snapshot) -> Task | None:
    return next((task for task in files.tree.tasks if task.marker == ACTIVE), None)


def _is_driven() -> bool:
    """Say whether `todo-flow run` has started the agent, and so will finish its task."""
    return bool(os.environ.get("TODO_TASK"))
