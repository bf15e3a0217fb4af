"""What a claimed tree asks for, and following the changes that people make to that on the base."""

from __future__ import annotations

import json

from todo_lint.flow.branches.steps import subject
from todo_lint.formats.ids import root_of
from todo_lint.formats.tree import edit
from todo_lint.merge.three_way import wording
from todo_lint.store.errors import Conflict

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from todo_lint.formats.tree.model import Task
    from todo_lint.store.clone import Clone
    from todo_lint.store.transaction import Transaction
    from todo_lint.store.view import View

    Wording = dict[str, dict[str, Any]]  # by task and field

_WORDS = ("title", "criteria")


class Rewording:
    """The fields that changed on the base since this clone's worker was last shown the tree."""

    def __init__(self, view: View, root_id: str) -> None:
        self.root_id, self.base = root_id, view.base
        self._now = _wording(view.files(view.base).tree.by_id.get(root_id))
        self._seen = _last_seen(view, root_id) if view.clone.has_git else self._now
        hold = view.journal.hold(root_id)
        self._is_in_review = bool(hold and hold["status"] == "reviewing")
        self.changes: Wording = {}
        for task_id in self._seen.keys() & self._now.keys():
            if changed := _changed(self._seen[task_id], self._now[task_id]):
                self.changes[task_id] = changed
        self.stops = any(name in _WORDS for fields in self.changes.values() for name in fields)

    def apply(self, txn: Transaction, drained: Task | None) -> None:
        """Make the same changes on the tree's branches. A drained root goes back to its worker first."""
        if self.changes and drained:
            self.stops = True
            _undrain(txn, drained)
        for task_id, branch in list(txn.task_branches.items()) if self.changes else ():
            files = txn.files(branch)
            if root_of(task_id) == self.root_id:
                text = files.tree.text
                for one in self.changes.keys() & files.tree.by_id.keys():
                    text = edit.update(text, one, **self.changes[one])
                txn.commit(branch, {txn.settings.tree: text}, subject("edit", self.root_id))

    def show(self, clone: Clone) -> None:
        """Once `apply` is published: remember it, and stop if the work must be read against new words."""
        if self.changes:
            clone.remember(json.dumps(self._now), "wording", self.root_id)
        if self.stops:
            lines = [
                f"{task_id} {name}: {_quoted(self._seen[task_id][name])} is now {_quoted(value)}"
                for task_id, fields in sorted(self.changes.items())
                for name, value in fields.items()
            ]
            hint = f"see that the work fits (`todo-flow resume {self.root_id}`), then run `todo-flow done`"
            if self._is_in_review:
                hint = f"approve it again if the work fits, or run `todo-flow reject {self.root_id} -m WHY`"
            raise Conflict(
                "\n  ".join([f"{self.root_id} was changed on {self.base} after its claim", *lines]), hint
            )


def note_wording(view: View, root: Task) -> None:
    view.clone.remember(json.dumps(_wording(root)), "wording", root.id)


def _wording(root: Task | None) -> Wording:
    return {
        task.id: {
            "title": task.title,
            "criteria": task.criteria,
            "commands": list(task.commands),
            "regression": task.regression,
        }
        for task in (root.subtree() if root else ())
    }


def _changed(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    """What a formatter does to the words is no change."""
    return {
        name: value
        for name, value in new.items()
        if value != old[name] and not (name in _WORDS and wording(value) == wording(old[name]))
    }


def _last_seen(view: View, root_id: str) -> Wording:
    """Where the claim was not made here, the base as the tree's branch last took it in."""
    if stored := view.clone.recall("wording", root_id):
        seen: Wording = json.loads(stored)
        return seen
    branch = view.task_branches.get(root_id)
    fork = branch and view.clone.fork(view.require_tip(branch), view.require_tip(view.base))
    return _wording(view.at(fork).tree.by_id.get(root_id)) if fork else {}


def _undrain(txn: Transaction, root: Task) -> None:
    from todo_lint.formats.changelog.edit import remove_entry
    from todo_lint.formats.plan.edit import untick

    settings, branch = txn.settings, txn.task_branches[root.id]
    files = txn.files(branch)
    texts = {
        settings.tree: edit.add(files.tree.text, root),
        settings.changelog: remove_entry(files.changelog.text, root.id),
    }
    if plan := files.text(settings.plan):
        texts[settings.plan] = untick(plan, [root.id])
    txn.commit(branch, texts, subject("edit", root.id))
    if hold := txn.journal.hold(root.id):
        hold["status"] = "rejected"
        hold.pop("approved", None)


def _quoted(value: str | list[str] | None) -> str:
    return f'"{" && ".join(value) if isinstance(value, list) else value or ""}"'
