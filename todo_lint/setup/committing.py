"""What is left to commit after `init`, whether this run wrote it or an earlier one did."""

from __future__ import annotations

import os
import shlex
from contextlib import suppress

from todo_lint.formats import readme
from todo_lint.repo.git import GitReader
from todo_lint.repo.snapshot import README, Revision
from todo_lint.setup.draft import Draft
from todo_lint.setup.settings import given, settings_file
from todo_lint.store import checkouts
from todo_lint.store.objects import PLANS

_SUBJECT = "chore: set up todo-lint"


def uncommitted(draft: Draft) -> list[str]:
    """Our files that differ from HEAD. Ignored ones are not listed."""
    if not draft.clone.has_git:
        return []
    changed = checkouts.changes(draft.top, untracked=True)
    originals = [path for path in changed if path.startswith(f"{PLANS}/") and "-original" in path]
    paths = [*draft.paths, *originals, *_changed_in_our_part(draft)]
    # The edit to a symbolic link is in the file behind it.
    paths += [os.path.realpath(os.path.join(draft.top, path)) for path in paths]
    return sorted(changed.keys() & map(draft.shown, paths))


def commit_command(draft: Draft, files: list[str]) -> str:
    """It names its paths, so that whatever else the user has staged stays out."""
    git = "git" if os.path.realpath(".") == draft.top else f"git -C {shlex.quote(draft.top)}"
    paths = shlex.join(files)
    if not GitReader(draft.top).ask("rev-parse", "--verify", "HEAD"):
        draft.notes.append("This is the first commit: `git add` the project's own files too.")
        return f'{git} add -- {paths} && {git} commit -m "{_SUBJECT}"'
    return f'{git} add -- {paths} && {git} commit -m "{_SUBJECT}" -- {paths}'


def _changed_in_our_part(draft: Draft) -> list[str]:
    """The README and pyproject.toml are mostly the project's, and may hold work of the user's instead."""
    now, paths = draft.files, []
    with GitReader(draft.top) as git:
        head = Revision(git, "HEAD", draft.settings)
        if len({readme.test_command(files.text(README) or "") for files in (head, now)}) > 1:
            paths.append(README)
        with suppress(ValueError):  # HEAD's may be no TOML at all
            if given(head) == given(now):
                return paths
    return [*paths, settings_file(now)]
