"""A plain folder, without git. It is one nameless branch with no commits, and local notes for a history."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property

from todo_lint.formats.ids import find_ids, root_of
from todo_lint.formats.tree.model import ACTIVE, Task
from todo_lint.repo.change import Change
from todo_lint.repo.settings import Settings
from todo_lint.repo.snapshot import Folder, Snapshot
from todo_lint.store.backlog import Backlog
from todo_lint.store.branches import Branches
from todo_lint.store.checkouts import Checkouts
from todo_lint.store.history import Commit, History, subject
from todo_lint.store.notes import Intent, StartCommands, Started
from todo_lint.store.objects import PLANS
from todo_lint.store.remarks import Remark
from todo_lint.store.transaction import NO_GIT, Transaction, empty_intent, is_placed
from todo_lint.store.work import Inspection, Work

_DROPPED = f"{PLANS}/dropped.md"


class _OneBranch(Branches):
    def name_for(self, task: Task | None) -> str:
        return self.base.name

    def exists(self, branch: str) -> bool:
        return True

    def _read(self) -> None:
        self.folders[self.base.name] = self.clone.here


class _OneCheckout(Checkouts):
    def of_tree(self, root_id: str) -> str:
        return self._clone.here

    def switch(self, path: str, branch: str) -> None:
        pass


class _WorkingFiles(Backlog):
    def committed(self, branch: str) -> Snapshot:
        return Folder(self.clone.here, self.settings)

    def uncommitted(self, branch: str) -> dict[str, str]:
        return {}

    @cached_property
    def ignored(self) -> dict[str, str]:
        return {}

    def as_change(self, branch: str, after: Snapshot, commit: str | None) -> Change:
        return Change(after)


class _NotedHistory(History):
    def messages(self, task: Task, branch: str) -> str:
        return f"{self._clone.notes.log.get(task.root.id) or ''}\n"

    def add_message(self, branch: str, message: str) -> None:
        log, root_id = self._clone.notes.log, root_of(find_ids(message)[0])
        log.put(f"{message}\n\n{log.get(root_id) or ''}", root_id)

    def was_begun(self, task: Task) -> bool:
        return NO_GIT in task.state or self._clone.notes.baselines.get(task.id) is not None

    def as_started(self, task_id: str, branch: str) -> Started | None:
        notes = self._clone.notes
        commands, regression = notes.started_with.get(task_id) or StartCommands()
        return Started(commands, regression, notes.baselines.get(task_id) or None)

    def note_start(self, task: Task) -> None:
        notes, regression = self._clone.notes, task.regression or self._backlog.on("").test_command
        notes.started_with.put(StartCommands(task.commands, regression), task.id)
        notes.baselines.put(task.state.get("baseline", ""), task.id)

    def base_settings(self, commit: str | None = None) -> Settings:
        return self._clone.settings

    def used_ids(self) -> set[str]:
        return set()


class _UnversionedWork(Work):
    def source_changes(self) -> list[str]:
        return []

    def source(self) -> None:
        return None

    def conclude_merge(self) -> None:
        pass

    def inspect(self, *, ignore_untracked: bool, must_be_clean: bool = False) -> Inspection | None:
        return None

    def running(self) -> AbstractContextManager[object]:
        return nullcontext()

    def set_aside(self, task: Task) -> list[Remark]:
        return []


class PlainFolder(Transaction):
    branches_type = _OneBranch
    checkouts_type = _OneCheckout
    backlog_type = _WorkingFiles
    history_type = _NotedHistory
    history: _NotedHistory

    def intent(self) -> Intent:
        if self.journal.is_changed():
            self.clone.require_git("a team, a comment, an attachment, a rank or a due date")
        intent = empty_intent()
        intent["writes"] = [{"path": path, "files": files} for path, files in self.backlog.writes.items()]
        return intent

    def commit(self, branch: str, texts: Mapping[str, str], message: str) -> None:
        before = self.files.tree.by_id
        self.backlog.write(branch, texts)
        for task in self.files.tree.tasks:
            old = before.get(task.id)
            if old and old.marker != ACTIVE == task.marker and old.state.get("next") != "resume":
                self.history.note_start(task)
        if "\n" in message:
            self.history.add_message(branch, message)

    def edit_base(self, texts: Mapping[str, str], message: str) -> None:
        self.backlog.write(self.base, texts)

    def retire(self, task_id: str, why: str) -> dict[str, str]:
        return {_DROPPED: f"{self.files.text(_DROPPED) or ''}- {task_id}: {why}\n"}

    def placed(self, task: Task, step: str) -> dict[str, str]:
        return {**task.state, NO_GIT: "", "next": step}

    def claim(self, root: Task, state: dict[str, str], *, in_place: bool) -> None:
        self.set_task(self.base, root.id, subject("claim", root.id), state=state)

    def owns_claim(self, root_id: str) -> bool:
        return True

    def trees_here(self) -> list[str]:
        tasks = self.files.tree.tasks
        return list(dict.fromkeys(task.root.id for task in tasks if task.marker == ACTIVE or is_placed(task)))

    def work_in(self, checkout: str) -> Work:
        return _UnversionedWork(self.clone, checkout)

    def bring_in(self, branch: str, source: str) -> None:
        pass

    def merge_child(self, branch: str, upstream: str, checkout: str) -> None:
        pass

    def deliver(self, root_id: str, *, land: bool, squash: Commit | None = None) -> bool:
        self.clone.notes.log.drop(root_id)
        return True
