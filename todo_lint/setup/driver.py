"""Registering the merge driver, so that plain `git merge` and `git rebase` use it."""

from __future__ import annotations

import json
import re

from todo_lint.repo.git import GitReader
from todo_lint.setup.draft import Draft, appended
from todo_lint.store.clone import Clone

NAME = "todo-flow"
KEY = f"merge.{NAME}.driver"
ATTRIBUTES = ".gitattributes"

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
    old = draft.read(ATTRIBUTES) or ""
    lines = []
    for path, driver in drivers(draft.clone).items():
        line = f"{_pattern(path)} merge={NAME}"
        if driver in REPLACEABLE and line not in old.splitlines():
            lines.append(line)
            if driver == "union":
                draft.notes.append(f"{path} had merge=union, which can double a line. {NAME} now merges it.")
        elif driver != NAME:
            draft.notes.append(f"{path} keeps its merge attribute ({driver}), so {NAME} does not merge it.")
    if lines or old:
        step = f"Named the merge driver in {ATTRIBUTES}."
        draft.put(ATTRIBUTES, appended(old, lines) if lines else old, step)
    if not git.ask("config", "--get", KEY):
        draft.run("git", "config", "--local", KEY, COMMAND, step="Registered the merge driver in this clone.")


def drivers(clone: Clone) -> dict[str, str]:
    """Each backlog file's `merge` attribute."""
    listing = clone.ask("check-attr", "-z", "merge", "--", *clone.settings.files, checkout=clone.here)
    words = listing.split("\0")
    return dict(zip(words[::3], words[2::3], strict=False))


def _pattern(path: str) -> str:
    """The leading slash keeps a package's own CHANGELOG.md out of it."""
    pattern = "/" + re.sub(r"[*?\[\\]", r"\\\g<0>", path)
    return json.dumps(pattern, ensure_ascii=False) if len(pattern.split()) > 1 else pattern
