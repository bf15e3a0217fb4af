"""New IDs. A number that was ever used is never given out again."""

from collections.abc import Iterator

from todo_lint.formats.ids import find_ids, number_of
from todo_lint.repo.snapshot import Folder
from todo_lint.store import objects
from todo_lint.store.pending import plans_in
from todo_lint.store.transaction import Transaction


class Numbering:
    """Gives new IDs: one above the highest in the tree, the changelog, the plans and all commit subjects."""

    def __init__(self, txn: Transaction, *branches: str) -> None:
        self._highest = dict(txn.journal.state["highest"])  # by parent; "" for roots
        # Another clone may be shallow, or not see what waits for a protected base. The journal tells it.
        self._given = txn.journal.state["highest"] if txn.is_shared else {}
        in_files = (task_id for text in set(_texts(txn, branches)) for task_id in find_ids(text))
        used = {*in_files, *txn.history.used_ids()}
        self._note("", max(map(number_of, used), default=0))
        for parts in (task_id.split(".") for task_id in used if "." in task_id):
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


def _texts(txn: Transaction, branches: tuple[str, ...]) -> Iterator[str]:
    clone, settings, backlog = txn.clone, txn.settings, txn.backlog
    plans = {*plans_in(clone.here), *objects.entries(clone, txn.branches.tip(txn.base), objects.PLANS)}
    yield " ".join(plans)
    paths = [settings.tree, *settings.archives]
    paths += [f"{objects.PLANS}/{name}" for name in plans if name.endswith(".md")]
    for files in (
        Folder(clone.here, settings),
        backlog.committed(txn.base),
        backlog.committed(clone.usual_base),
        *map(backlog.on, (txn.base, *branches)),
    ):
        yield from (files.text(path) or "" for path in paths)
