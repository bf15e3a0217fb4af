"""The highest number that a root has had, for `--fix` to go on from."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from todo_lint.formats.ids import find_ids, ids_in_subjects, number_of
from todo_lint.repo.change import JOURNAL, Change
from todo_lint.repo.git import GitReader
from todo_lint.repo.source import PLANS


def highest_number(change: Change, top: str) -> int:
    """Look in the backlog files and the plans, the base's copies, all commit subjects and the journal.

    Git is asked even where the change is judged without history, for a number is never given out twice.
    """
    git = GitReader(top)
    subjects = git.ask("log", "--no-show-signature", "--exclude=refs/todo/*", "--all", "--format=%s") or ""
    in_files = (task_id for text in _texts(change, top) for task_id in find_ids(text))
    used = [number_of(task_id) for task_id in (*ids_in_subjects(subjects), *in_files)]
    with suppress(ValueError, TypeError, KeyError):  # `doctor` reports a journal that cannot be read
        journal = json.loads(git.ask("cat-file", "blob", f"{JOURNAL}:journal.json") or "{}")
        used.append(int(journal["highest"][""]))
    return max(used, default=0)


def _texts(change: Change, top: str) -> Iterator[str]:
    for files in filter(None, (change.after, *change.befores, change.base_files)):
        yield from (files.text(path) or "" for path in change.settings.files)
    for plan in Path(top, PLANS).glob("*.md"):
        yield f"{plan.name} {change.after.text(f'{PLANS}/{plan.name}')}"
