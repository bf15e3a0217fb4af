"""`--fix`: apply the findings' edits to the working files."""

from __future__ import annotations

from collections.abc import Sequence

from todo_lint.check.run import CHECKS, run_checks
from todo_lint.check.touched import touches_backlog
from todo_lint.formats.changelog.edit import has_same_entries
from todo_lint.repo.change import Change
from todo_lint.repo.errors import UsageError
from todo_lint.repo.git import on_disk
from todo_lint.repo.snapshot import Edited, Folder
from todo_lint.repo.writing import write_atomically

# One fix can uncover another, as a mended header does its size. Real files settle in two or three.
_ROUNDS = 10


def fix_files(change: Change, working: Folder, checks: Sequence[str] = CHECKS) -> list[str]:
    """Mend the working files, whatever the change's `after` is. Returns the paths written."""
    if change.in_commit and not touches_backlog(change):
        return []
    texts = fixed_texts(change.with_after(working), checks)
    for path in texts:
        if Folder(working.top, change.settings).text(path) != working.text(path):
            hint = "check it out if the checkout is sparse, and run `todo-lint --fix` again"
            raise UsageError(f"{path} is no longer as it was read, so nothing was fixed", hint)
    for path, text in texts.items():
        write_atomically(on_disk(working.top, path), text)
    return list(texts)


def fixed_texts(change: Change, checks: Sequence[str] = CHECKS) -> dict[str, str]:
    """The new text of each file that the fixes change."""
    texts: dict[str, str] = {}
    for _ in range(_ROUNDS):
        files, previous = Edited(change.after, dict(texts)), dict(texts)
        found = run_checks(change.with_after(files), checks)
        for path, edit in dict.fromkeys((finding.path, finding.fix) for finding in found if finding.fix):
            text = texts.get(path, files.text(path) or "")
            fixed = edit(text)
            # A line that is moved or taken out can change how its old and new neighbours are read.
            if not change.settings.is_changelog(path) or has_same_entries(text, fixed):
                texts[path] = fixed
        if texts == previous:
            break
    return {path: text for path, text in texts.items() if text != (change.after.text(path) or "")}
