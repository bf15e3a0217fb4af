"""Registering the merge driver, so that plain `git merge` and `git rebase` use it."""

from __future__ import annotations

from todo_lint.merge.files import DRIVER
from todo_lint.repo.errors import UsageError
from todo_lint.repo.git import GitReader
from todo_lint.repo.settings import Settings
from todo_lint.setup.draft import Action, Draft, Note, Step, Topic
from todo_lint.setup.edits import ATTRIBUTES, add_attribute

KEY = f"merge.{DRIVER}.driver"

# A driver that is missing or fails leaves only our side in the file, with no markers. So anything but
# a merge (0) or a marked conflict (3) goes on to git's own line merge.
COMMAND = (
    "if command -v todo-flow >/dev/null; then todo-flow merge-file %O %A %B %P; "
    "case $? in 0) exit 0;; 3) exit 1;; esac; fi; "
    "git merge-file --marker-size=%L -L ours -L base -L theirs %A %O %B"
)
# These merge by line. Any other value is a choice of the project's.
REPLACEABLE = ("unspecified", "set", "text", "union")


def register_driver(draft: Draft) -> None:
    """Name the driver for each backlog file that has no other, and define it in the clone's config."""
    git = GitReader(draft.top)
    step = Step(Action.NAMED_DRIVER, ATTRIBUTES)
    for path, driver in drivers(git, draft.settings).items():
        is_glob = path in draft.settings.changelog_globs
        if driver in REPLACEABLE and add_attribute(draft, path, f"merge={DRIVER}", step, is_glob=is_glob):
            if driver == "union":
                draft.notes.append(Note(Topic.UNION_REPLACED, path))
        elif driver != DRIVER:
            draft.notes.append(Note(Topic.DRIVER_KEPT, path, found=driver))
    if not git.ask("config", "--get", KEY):
        draft.run(["git", "config", "--local", KEY, COMMAND], Step(Action.REGISTERED_DRIVER, KEY))


def drivers(git: GitReader, settings: Settings) -> dict[str, str]:
    """Each backlog file's `merge` attribute. A glob of changelogs is asked about as if it were a path."""
    listing = git.ask("check-attr", "-z", "merge", "--", *settings.files, *settings.changelog_globs)
    if listing is None:
        raise UsageError(f"git check-attr failed in {git.top}", "check that git works, then repeat")
    words = listing.split("\0")
    return dict(zip(words[::3], words[2::3], strict=False))
