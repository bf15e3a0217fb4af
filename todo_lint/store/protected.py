"""A protected base takes no commits, so its claims and new roots live in the journal.

`overlay` shows the base as if it had them, and `absorb` takes them back out of an edited tree. The
steps in between never know the difference.
"""

from __future__ import annotations

from todo_lint.formats.tree import edit
from todo_lint.formats.tree.model import DONE_WHEN
from todo_lint.formats.tree.parse import parse_tree
from todo_lint.repo.change import JOURNAL_TREE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.formats.tree.model import Task, Tree
    from todo_lint.repo.snapshot import Snapshot
    from todo_lint.store.journal import Journal


def waiting_roots(journal: Journal) -> Tree:
    """The roots that no pull request has carried to the base yet."""
    return edit.parse_or_begin((journal.read(JOURNAL_TREE) or b"").decode())


def is_same_root(one: Task, other: Task) -> bool:
    return one.value("title") == other.value("title") and one.meaning(DONE_WHEN) == other.meaning(DONE_WHEN)


def has_clash(base: Snapshot, journal: Journal) -> bool:
    """Whether the base may have given the number of a waiting root to another task."""
    for root in waiting_roots(journal).roots:
        known = base.tree.by_id.get(root.id)
        entry = None if known else base.changelog.archive_entry(root.id)
        if (known and not is_same_root(root, known)) or (entry and entry.title != root.title):
            return True
    return False


def overlay(base: Snapshot, journal: Journal) -> str:
    text = base.tree.text or edit.EMPTY
    waiting = waiting_roots(journal)
    for root in waiting.roots:
        if root.id not in base.tree.by_id and not base.changelog.archives(root.id):
            text = edit.put(text, edit.source(waiting.text, root.id))
    for root_id, record in journal.trees.items():
        if "claim" in record and root_id in base.tree.by_id and not base.tree.by_id[root_id].blocked:
            text = edit.update(text, root_id, state=record["claim"]["state"])
    return text


def absorb(base: Snapshot, journal: Journal, edited: str, token: str) -> str:
    """Store the edited tree's claims and new roots. Returns what is left for a pull request."""
    waiting, rest = edit.EMPTY, edited
    for root in parse_tree(edited).roots:
        known = base.tree.by_id.get(root.id)
        if root.branch and not (known and known.branch):
            journal.record(root.id).setdefault("claim", {"state": {}, "token": token})["state"] = root.state
            rest = edit.update(rest, root.id, state=known.state) if known else rest
        elif root.id in journal.trees:
            journal.record(root.id).pop("claim", None)
        if not known:
            waiting = edit.put(waiting, edit.source(edited, root.id))
            rest = edit.remove(rest, root.id)
    journal.write(JOURNAL_TREE, waiting.encode())
    # Taking a root out again may leave another blank line than there was.
    return base.tree.text if rest.split() == (base.tree.text or edit.EMPTY).split() else rest
