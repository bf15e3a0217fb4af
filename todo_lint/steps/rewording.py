"""What a claimed tree asks for, and following the changes that people make to that on the base."""

from typing import Any

from todo_lint.formats.changelog.edit import remove_entry
from todo_lint.formats.plan.edit import untick
from todo_lint.formats.tree import edit
from todo_lint.formats.tree.model import Task
from todo_lint.merge.three_way import wording
from todo_lint.store.errors import Conflict
from todo_lint.store.history import subject
from todo_lint.store.notes import Wording
from todo_lint.store.suggestions import FINISH, Hint, suggest
from todo_lint.store.transaction import Transaction
from todo_lint.team.holds import REVIEWING, Event
from todo_lint.team.teams import team_of

_WORDS = ("title", "criteria")


class Rewording:
    """The fields that changed on the base since this clone's worker was last shown the tree."""

    def __init__(self, txn: Transaction, root_id: str) -> None:
        self._txn, self.root_id = txn, root_id
        self._now = _wording(txn.files.tree.by_id.get(root_id))
        self._seen = _last_seen(txn, root_id)
        hold = team_of(txn).hold(root_id)
        self._is_in_review = bool(hold and hold.stage is REVIEWING)
        self.changes = _changes(self._seen, self._now)
        self.stops = any(name in _WORDS for fields in self.changes.values() for name in fields)

    def apply(self, drained: Task | None) -> None:
        """Make the same changes on the tree's branches. A drained root goes back to its worker first."""
        txn = self._txn
        if drained:
            self.stops = True
            undrain(txn, drained)
        for branch in txn.branches.of_tree(self.root_id):
            tree = txn.backlog.on(branch).tree
            text = tree.text
            for task_id in self.changes.keys() & tree.by_id.keys():
                text = edit.update(text, task_id, **self.changes[task_id])
            txn.commit(branch, {txn.settings.tree: text}, subject("edit", self.root_id))

    def show(self) -> None:
        """Remember what `apply` has published, and stop if the work must be read against new words."""
        if self.changes:
            self._txn.clone.notes.wording.put(self._now, self.root_id)
        if self.stops:
            hint: Hint = (
                suggest("resume", self.root_id).within("see that the work fits ({})"),
                FINISH.within(", then run {}"),
            )
            if self._is_in_review:
                hint = (
                    "approve it again if the work fits",
                    suggest("reject", self.root_id, "-m WHY").within(", or run {}"),
                )
            headline = f"{self.root_id} was changed on {self._txn.base} after its claim"
            raise Conflict(_described(headline, self._seen, self.changes), hint)


def require_same_words(
    was: Task | None, now: Task | None, base: str, hint: str, *, known: Task | None = None
) -> None:
    """Stop if a task with no claim has changed on the base, unless the `known` copy has the change too."""
    seen, wanted = _wording(was), _wording(now)
    changes = _changes(seen, wanted)
    if known:
        lacking = _changes(_wording(known), wanted)
        changes = {
            task_id: fields
            for task_id, fields in changes.items()
            if fields.keys() & lacking.get(task_id, {}).keys()
        }
    if now and changes:
        raise Conflict(_described(f"{now.id} was changed on {base}", seen, changes), hint)


def note_wording(txn: Transaction, root: Task) -> None:
    txn.clone.notes.wording.put(_wording(root), root.id)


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


def _changes(old: Wording, new: Wording) -> Wording:
    changed = {task_id: _changed(old[task_id], new[task_id]) for task_id in old.keys() & new.keys()}
    return {task_id: fields for task_id, fields in changed.items() if fields}


def _described(headline: str, old: Wording, changes: Wording) -> str:
    lines = [
        f"{task_id} {name}: {_quoted(old[task_id][name])} is now {_quoted(value)}"
        for task_id, fields in sorted(changes.items())
        for name, value in fields.items()
    ]
    return "\n  ".join([headline, *lines])


def _changed(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    """Return the fields that differ. What a formatter does to the words is no change."""
    return {
        name: value
        for name, value in new.items()
        if value != old[name] and not (name in _WORDS and wording(value) == wording(old[name]))
    }


def _last_seen(txn: Transaction, root_id: str) -> Wording:
    """Return the words as noted here, or else as the tree's branch last took them in from the base."""
    branch = txn.branches.of_tasks.get(root_id)
    if not branch:  # the base's copy is the only one
        return {}
    if noted := txn.clone.notes.wording.get(root_id):
        return noted
    fork = txn.clone.fork(txn.branches.require_tip(branch), txn.branches.base_tip)
    return _wording(txn.backlog.at(fork).tree.by_id.get(root_id)) if fork else {}


def undrain(txn: Transaction, root: Task) -> None:
    """Take a root that waits to land out of its archive entry, and back into the tree."""
    settings, branch = txn.settings, txn.branches.of_tasks[root.id]
    files = txn.backlog.on(branch)
    texts = {
        settings.tree: edit.add(files.tree.text, root),
        **{path: remove_entry(text, root.id) for path in settings.archives if (text := files.text(path))},
    }
    if plan := files.text(settings.plan):
        texts[settings.plan] = untick(plan, [root.id])
    txn.commit(branch, texts, subject("edit", root.id))
    if hold := team_of(txn).hold(root.id):
        hold.move(Event.UNDRAIN)
        hold.stored.pop("approved", None)


def _quoted(value: str | list[str] | None) -> str:
    return f'"{" && ".join(value) if isinstance(value, list) else value or ""}"'
