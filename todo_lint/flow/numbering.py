"""New IDs. A number that was ever used is never given out again."""

from __future__ import annotations

import os

from todo_lint.formats.ids import find_ids, number_of
from todo_lint.repo.snapshot import Folder
from todo_lint.store import objects
from todo_lint.store.pending import plans_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from todo_lint.store.clone import Clone
    from todo_lint.store.view import View

_MANY = 500  # commits to read again, or to name on one command line


class Numbering:
    """One above the highest in the tree, the changelog, the plans and the commit subjects of all refs."""

    def __init__(self, view: View, *branches: str) -> None:
        self._highest = dict(view.journal.state["highest"])  # by parent; "" for roots
        # Another clone may be shallow, or not see what waits for a protected base. The journal tells it.
        self._given = view.journal.state["highest"] if view.is_protected or view.clone.remote else {}
        for task_id in {one for text in set(_texts(view, branches)) for one in find_ids(text)}:
            self._note("", number_of(task_id))
            parts = task_id.split(".")
            for depth in range(1, min(len(parts), 4)):
                self._note(".".join(parts[:depth]), int(parts[depth]))

    def root(self, prefix: str) -> str:
        return f"{prefix}-{self._take(''):03}"

    def child(self, parent_id: str) -> str:
        return f"{parent_id}.{self._take(parent_id)}"

    def _note(self, parent_id: str, number: int) -> None:
        self._highest[parent_id] = max(self._highest.get(parent_id, 0), number)

    def _take(self, parent_id: str) -> int:
        self._note(parent_id, self._highest.get(parent_id, 0) + 1)
        self._given[parent_id] = self._highest[parent_id]
        return self._highest[parent_id]


def _texts(view: View, branches: tuple[str, ...]) -> Iterator[str]:
    clone, settings = view.clone, view.settings
    working = Folder(clone.here, settings)
    plans = set(plans_in(clone.here))
    if clone.has_git:
        plans |= {*objects.entries(clone, view.tip(view.base), objects.PLANS)}
        yield _in_subjects(clone, view.tip(view.base))
    yield " ".join(plans)
    paths = [
        settings.tree,
        settings.changelog,
        *(f"{objects.PLANS}/{one}" for one in plans if one.endswith(".md")),
    ]
    for files in (
        working,
        view.committed(view.base),
        view.committed(clone.usual_base),
        *map(view.files, (view.base, *branches)),
    ):
        yield from (files.text(path) or "" for path in paths)


def _in_subjects(clone: Clone, base_tip: str | None) -> str:
    """The IDs in all commit subjects. Those under a commit never change, so a long history is read once."""
    every = ("--exclude=refs/todo/*", "--all")
    read, _, known = (clone.recall("numbers") or "").partition("\n")
    tips = clone.ask("rev-list", "--no-walk", *every).split()
    unread = list(set(tips) - set(read.split()))
    if not unread:
        return known
    # The base, as it was when the note was made, comes first.
    span = [*(unread if len(unread) < _MANY else every), *(f"^{one}" for one in read.split()[:1])]
    subjects = clone.ask("log", "--ignore-missing", "--format=%s", *span, "--")
    found = " ".join({*known.split(), *find_ids(subjects)})
    is_whole = not os.path.exists(os.path.join(clone.common, "shallow"))
    if base_tip in tips and is_whole and (read or subjects.count("\n") > _MANY):
        clone.remember(f"{base_tip} {' '.join(tips)}\n{found}", "numbers")
    return found
