"""What is left to commit after `init`, whether this run wrote it or an earlier one did."""

from __future__ import annotations

import json
import os
import shlex

from todo_lint.repo.git import GitReader, on_disk
from todo_lint.repo.settings import SETTINGS_FILE
from todo_lint.setup.draft import Draft
from todo_lint.store import checkouts

_SUBJECT = "chore: set up todo-lint"
_NOTE = "init.json"  # each file that `init` has written, with the version that HEAD had of it then


def note_writes(draft: Draft) -> list[str]:
    """The files that this run is about to write, and those of earlier runs that no commit has had since."""
    if not draft.clone.has_git:
        return []
    noted = json.loads(draft.clone.recall(_NOTE) or "{}")
    written = _in_checkout(draft, draft.written)
    with GitReader(draft.top) as git:
        versions = {path: git.object_id(f"HEAD:{path}") for path in (*noted, *written)}
    waiting = {path: one for path, one in versions.items() if path in written or one == noted[path]}
    draft.clone.remember(json.dumps(waiting), _NOTE)
    return list(waiting)


def uncommitted(draft: Draft, written: list[str]) -> list[str]:
    """Those of them, and of the files that are wholly ours, that differ from HEAD and are not ignored."""
    changed = checkouts.changes(draft.top, untracked=True) if draft.clone.has_git else {}
    return sorted(changed.keys() & {*written, *draft.settings.files, SETTINGS_FILE})


def commit_command(draft: Draft, files: list[str]) -> str:
    """It names its paths, so that whatever else the user has staged stays out."""
    git = "git" if os.path.realpath(".") == draft.top else f"git -C {shlex.quote(draft.top)}"
    paths = shlex.join(files)
    if not GitReader(draft.top).ask("rev-parse", "--verify", "HEAD"):
        draft.notes.append("This is the first commit: `git add` the project's own files too.")
        return f'{git} add -- {paths} && {git} commit -m "{_SUBJECT}"'
    return f'{git} add -- {paths} && {git} commit -m "{_SUBJECT}" -- {paths}'


def _in_checkout(draft: Draft, paths: list[str]) -> set[str]:
    """As git names them. The edit to a symbolic link is in the file behind it."""
    targets = [os.path.realpath(on_disk(draft.top, path)) for path in paths]
    return {path for path in map(draft.shown, paths + targets) if not os.path.isabs(path)}
