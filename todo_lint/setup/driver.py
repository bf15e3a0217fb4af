"""Registering the merge driver, so that plain `git merge` and `git rebase` use it."""

from __future__ import annotations

from todo_lint.repo.git import GitReader
from todo_lint.setup.attributes import ATTRIBUTES, add_attribute
from todo_lint.setup.draft import Draft
from todo_lint.store.clone import Clone

NAME = "todo-flow"
KEY = f"merge.{NAME}.driver"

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
    git = GitReader(draft.top)
    step = f"Named the merge driver in {ATTRIBUTES}."
    for path, driver in drivers(draft.clone).items():
        if driver in REPLACEABLE and add_attribute(draft, path, f"merge={NAME}", step):
            if driver == "union":
                draft.notes.append(f"{path} had merge=union, which can double a line. {NAME} now merges it.")
        elif driver != NAME:
            draft.notes.append(f"{path} keeps its merge attribute ({driver}), so {NAME} does not merge it.")
    if not git.ask("config", "--get", KEY):
        draft.run("git", "config", "--local", KEY, COMMAND, step="Registered the merge driver in this clone.")


def drivers(clone: Clone) -> dict[str, str]:
    """Each backlog file's `merge` attribute."""
    listing = clone.ask("check-attr", "-z", "merge", "--", *clone.settings.files, checkout=clone.here)
    words = listing.split("\0")
    return dict(zip(words[::3], words[2::3], strict=False))
