"""Where each new archive entry came to a branch, and what its task was before that."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from todo_lint.formats.changelog.model import Entry
from todo_lint.formats.tree.model import ACTIVE, DONE, OPEN, Task
from todo_lint.repo.change import Change
from todo_lint.repo.git import GitReader, merge_base, parents
from todo_lint.repo.snapshot import Revision
from todo_lint.repo.source import source_id
from todo_lint.rules.archive_entries import new_entries


@dataclass(frozen=True)
class Arrival:
    entry: Entry  # as it stands now
    commit: str  # the one that brought it; a tree, if it is not committed yet
    start: str  # the base as it was then
    task: Task | None  # as it stood before it was archived

    @property
    def child_checks(self) -> tuple[str, ...]:
        """What the entry says of its children's checks, where a squash may have erased the children."""
        is_known = not self.entry.includes or (self.task is not None and self.task.marker != OPEN)
        return () if is_known else self.entry.child_checks

    @property
    def is_bare_sign_off(self) -> bool:
        """Whether no task that it closes has a command, so that it vouches for no source."""
        tasks = self.task.subtree() if self.task else ()
        kept = (task for task in tasks if task.id not in self.entry.dropped)
        has_checks = self.child_checks or any(task.has_check for task in kept)
        return bool(self.entry.signed_off) and not has_checks


class Arrivals:
    """The entries that are new in a change. `tree` holds the files after it, committed or not."""

    def __init__(self, git: GitReader, change: Change, tree: str) -> None:
        self._git, self._change, self._tree = git, change, tree
        self._revisions: dict[str, Revision] = {}

    def __iter__(self) -> Iterator[Arrival]:
        """Yield them in the order in which they came."""
        befores, head = self._change.befores, self._change.tips[0]
        waiting = {
            entry.id: entry
            for entry in new_entries(self._change)
            if entry.id and not any(before.archive.archives(entry.id) for before in befores)
        }
        if not waiting:
            return
        span = (head, *(f"^{before.revision}" for before in befores))
        line = (self._git.ask("rev-list", "--first-parent", "--reverse", *span, "--") or "").split()
        landings: list[str] = []
        for commit in (*line, self._tree):
            archive = self._at(commit).archive
            if brought := [task_id for task_id in waiting if archive.archives(task_id)]:
                start = self._start(commit, brought[0], landings)
                for task_id in brought:
                    entry, origin = waiting.pop(task_id), self._origin(task_id, commit)
                    task = self._task(task_id, origin, start)
                    arrival = Arrival(entry, commit, self._before_work(task_id, start), task)
                    yield arrival
                    if not arrival.is_bare_sign_off:
                        landings.append(commit)
            if not waiting:
                return

    def wrongly_signed_off(self, arrival: Arrival) -> list[Task]:
        """Return the tasks that an entry closes by a sign-off, as they were while they had a command."""
        entry, tasks = arrival.entry, list(arrival.task.subtree()) if arrival.task else []
        if arrival.is_bare_sign_off:
            manual = list(entry.ids)
        else:
            manual = [task.id for task in tasks if task.is_manual and task.id in entry.includes]
            manual += entry.ids[:1] if entry.signed_off else ()
        if not manual:
            return []
        change = self._change
        sides = filter(None, (*change.befores, change.base_files, *change.tree_versions()))
        versions = [
            change.journal_tasks,
            *(files.tree.by_id for files in sides),
            {task.id: task for task in tasks},
        ]
        olds = (known[task_id] for known in versions for task_id in manual if task_id in known)
        return list({old.id: old for old in olds if old.has_check}.values())

    def at_tip(self, arrival: Arrival) -> Arrival | None:
        """Return the entry as it will reach the base, if its branch has changed the source since it came."""
        change, git = self._change, self._git
        if change.on_base or self._source(arrival.commit) == self._source(self._tree):
            return None
        if change.base_tip and merge_base(git, arrival.commit, [change.base_tip]) == arrival.commit:
            return None  # it has reached the base already
        base = merge_base(git, change.tips[0], [change.base_tip or arrival.start]) or arrival.start
        has_base_moved = merge_base(git, base, [arrival.start]) != base
        return replace(arrival, commit=self._tree, start=base if has_base_moved else arrival.start)

    def comes_with(self, other: Arrival, arrival: Arrival) -> bool:
        """Say whether another entry came between an entry's start and its commit, and so brought work too."""
        return self.came_by(other, arrival.commit) and not self.came_by(other, arrival.start)

    def came_by(self, arrival: Arrival, treeish: str) -> bool:
        """Say whether a commit or a tree has the entry."""
        return bool(self._at(treeish).archive.archives(arrival.entry.id or ""))

    def _start(self, commit: str, task_id: str, landings: list[str]) -> str:
        """Return what a commit's work was built on: the base, or else the last entry's commit after that."""
        git, change = self._git, self._change
        above = self._parents(commit)
        if above and (change.on_base or (change.targets_base and not change.branch)):
            # A tree that was worked on in its own branch comes whole, by a merge or a squash.
            root = self._at(above[0]).tree.by_id.get(task_id)
            if len(above) > 1 or (root and root.branch and root.marker == OPEN):
                return above[0]
        bases = [change.base_tip] if change.base_tip else [before.revision for before in change.befores]
        base = merge_base(git, above[0] if commit == self._tree else commit, bases) or bases[0]
        if base == commit:
            return above[0]
        for landing in reversed(landings):
            # Entries that were written one after another, with no work between them, share a start.
            if merge_base(git, base, [landing]) == base and self._source(landing) != self._source(commit):
                return landing
        return base

    def _before_work(self, task_id: str, start: str) -> str:
        """Go back over a tree's own commits, which a rebase or a fast-forward puts on the base itself."""

        def markers(commit: str) -> set[str]:
            root = self._at(commit).tree.by_id.get(task_id)
            return {task.marker for task in root.subtree() if not task.is_manual} if root else set()

        if self._change.on_base and ACTIVE in markers(start):
            while markers(start) & {ACTIVE, DONE} and (above := self._parents(start)):
                start = above[0]
        return start

    def _origin(self, task_id: str, commit: str) -> str:
        """Follow the entry through merges to where it was written."""
        while True:
            above = self._parents(commit)
            earlier = next((parent for parent in above if self._at(parent).archive.archives(task_id)), None)
            if not earlier:
                return commit
            commit = earlier

    def _task(self, task_id: str, origin: str, start: str) -> Task | None:
        """Return the task that the entry replaced."""
        tasks = (self._at(source).tree.by_id.get(task_id) for source in (*self._parents(origin), start))
        return next(filter(None, tasks), None)

    def _parents(self, commit: str) -> list[str]:
        return [self._change.tips[0]] if commit == self._tree else parents(self._git, commit)

    def _source(self, treeish: str) -> str:
        return source_id(self._git, self._change.settings, treeish)

    def _at(self, treeish: str) -> Revision:
        if treeish not in self._revisions:
            self._revisions[treeish] = Revision(self._git, treeish, self._change.settings)
        return self._revisions[treeish]
