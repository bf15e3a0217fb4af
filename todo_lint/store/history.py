"""What the commits say about a tree: how it began, what it changed, and how it ended."""

import json
import os
from collections.abc import Iterable
from typing import NamedTuple

from todo_lint.formats import matrix
from todo_lint.formats.ids import ids_in_subjects
from todo_lint.formats.messages import is_breaking, issue_footers, unfolded
from todo_lint.formats.tree.model import ACTIVE, DONE, Task
from todo_lint.repo.checkout import settings_at
from todo_lint.repo.settings import Settings
from todo_lint.repo.snapshot import README
from todo_lint.store import objects
from todo_lint.store.backlog import Backlog
from todo_lint.store.notes import Started, UsedIds

REDO = "redo after revert"  # the next step of a task whose merge was reverted
UNFINISHED = "Unfinished"  # the trailer of a commit that sets work aside

_MANY = 500  # commits to read again, or to name on one command line


class Commit(NamedTuple):
    message: str
    author: tuple[str, str] | None  # a name and an address; None stands for the caller
    refs: tuple[str, ...] = ()  # the tasks in its `Refs` trailers
    is_unfinished: bool = False  # it only set work aside


def subject(verb: str, task_id: str) -> str:
    """Return the subject of the commit for a step."""
    return f"chore(backlog): {verb} {task_id}"


def correction(task: Task) -> str:
    """Return the line that puts on the record that a task was given these commands openly."""
    return f"Corrected: {json.dumps([task.commands, task.regression])}"


class History:
    """Questions to the commits of the base and of the tasks' branches."""

    def __init__(self, backlog: Backlog) -> None:
        self._backlog, self._branches, self._clone = backlog, backlog.branches, backlog.clone

    def base_settings(self, commit: str | None = None) -> Settings:
        """Return the settings by which work is judged, in which the work itself has no say."""
        settings, own = settings_at(self._clone.git, commit or self._branches.base_tip), self._clone.settings
        settings.tree, settings.changelog, settings.plan = own.tree, own.changelog, own.plan
        settings.archive = own.archive
        # A task that needs a setup to be proved may bring it along.
        settings.setup = settings.setup or own.setup
        return settings

    def source_of(self, branch: str) -> str | None:
        """Return a fingerprint of all on the branch but the backlog files."""
        tip = self._branches.tip(branch)
        return tip and objects.source_id(self._clone, tip)

    def changed_by(self, branch: str, *options: str) -> list[str]:
        """Return the files that the branch has changed since it left the base, backlog files aside."""
        if not (tip := self._branches.tip(branch)):
            return []
        span = f"{self._branches.base_tip}...{tip}"
        plain = ("--name-only", "-z", "--no-renames", "--no-relative")
        paths = self._clone.ask("diff", *plain, *options, span, "--").split("\0")[:-1]
        return [path for path in paths if not objects.is_backlog(self._clone, path)]

    def messages(self, task: Task, branch: str) -> str:
        """Return the messages of the commits that the branch has beyond the base, the newest first."""
        return (
            unfolded(self._clone.ask("log", "--topo-order", "--format=%B", self._span(branch), "--")) + "\n"
        )

    def work_on(self, branch: str) -> list[Commit]:
        """Return the branch's commits beyond the base, the oldest first, less merges and backlog steps."""
        refs, unfinished = (
            f"%(trailers:key={key},valueonly,unfold,separator=%x20)" for key in ("Refs", UNFINISHED)
        )
        options = (
            "-z",
            "--topo-order",
            "--reverse",
            "--no-merges",
            f"--format=%H%n%an%n%ae%n{refs}%n{unfinished}%n%B",
        )
        log = self._clone.ask("log", *options, self._span(branch), "--")
        rows = (row.split("\n", 5) for row in log.split("\0") if row)
        with_source = self._changing_source(branch)
        return [
            Commit(message.strip(), (name, address), tuple(tasks.split()), bool(is_unfinished))
            for commit, name, address, tasks, is_unfinished, message in rows
            # A commit may have been made only for what its message carries.
            if commit in with_source or tasks or issue_footers(message) or is_breaking(message)
        ]

    def _changing_source(self, branch: str) -> set[str]:
        """Return the branch's commits that change more than a backlog step does.

        A step may carry an edit of README.md along, but never commits that alone.
        """
        files, filled = self._clone.settings.files, matrix.locate(self._backlog.committed(branch).text)

        def changing(paths: Iterable[str | None], magic: str, *also: str) -> set[str]:
            inside = (path for path in paths if path and not path.startswith(("/", "../")))
            specs = [*also, *(f":(top,literal{magic}){path}" for path in inside)]
            return {*self._clone.ask("rev-list", "--full-history", self._span(branch), "--", *specs).split()}

        others = changing([*files, objects.PLANS, README, filled], ",exclude", ":/")
        readme = changing([README], "")
        return others | (readme and readme - changing(files, ""))

    def add_message(self, branch: str, message: str) -> None:
        """Put something on a task's branch that the files do not show, as a commit of no change."""
        if branch != self._backlog.base:
            tip = self._branches.require_tip(branch)
            self._branches.move(branch, self._branches.new_commit(f"{tip}^{{tree}}", [tip], message))

    def was_begun(self, task: Task) -> bool:
        return task.id in self._branches.of_tasks

    def as_started(self, task_id: str, branch: str) -> Started | None:
        """Return what the task had when it first became active on the branch."""
        for commit in reversed(self._naming(task_id, branch)):
            task = self._backlog.at(commit).tree.by_id.get(task_id)
            if task and task.marker == ACTIVE:
                regression = task.regression or self._backlog.on(self._backlog.base).test_command
                return Started(task.commands, regression, task.state.get("baseline"))
        return None

    def before_drain(self, root_id: str) -> Task | None:
        """Return a drained root as its branch last had it, with the commands to verify it by."""
        for commit in self._naming(root_id, self._branches.of_tasks[root_id]):
            before = self._backlog.at(f"{commit}~1")
            if root_id in before.tree.by_id and not before.archive.archives(root_id):
                return before.tree.by_id[root_id]
        return None

    def settles_a_child(self, commit: str, parent_id: str) -> bool:
        """Say whether a commit merges a verified descendant in, or reopens one after a revert."""
        is_merge = bool(self._clone.git.commit_id(f"{commit}^2"))
        before, after = (self._backlog.at(name).tree.by_id for name in (f"{commit}~1", commit))
        for task in after[parent_id].subtree() if parent_id in after else ():
            old = before.get(task.id)
            is_merged = is_merge and task.marker == DONE and not (old and old.marker == DONE)
            is_reopened = task.state.get("next") == REDO and not (old and old.state.get("next") == REDO)
            if task.id != parent_id and (is_merged or is_reopened):
                return True
        return False

    def merge_of(self, task_id: str, branch: str) -> str | None:
        """Return the newest merge that brought a child onto the branch as verified."""
        tip = self._branches.require_tip(branch)
        for commit in self._clone.ask("rev-list", "--merges", "--topo-order", tip, "--").split():
            before, after = (
                self._backlog.at(name).tree.by_id.get(task_id) for name in (f"{commit}~1", commit)
            )
            if not after:
                break
            theirs = self._backlog.at(f"{commit}^2~1").tree.by_id.get(task_id)
            if after.marker == DONE and all(not copy or copy.marker != DONE for copy in (before, theirs)):
                return commit
        return None

    def landing_of(self, root_id: str, tip: str | None = None) -> str | None:
        """Return the newest commit of the base, or under this tip, that archived the root in any way."""
        options = ("--first-parent", "--format=%H", "--no-patch", f"-S{root_id}")
        paths = self._backlog.settings.archives
        for commit in self._clone.ask("log", *options, tip or self._branches.base_tip, "--", *paths).split():
            now, before = (self._backlog.at(name).archive for name in (commit, f"{commit}~1"))
            if now.archives(root_id) and not before.archives(root_id):
                return commit
        return None

    def subjects(self, branch: str, most: int) -> list[str]:
        tip = self._branches.tip(branch)
        return (
            self._clone.ask("log", f"--max-count={most}", "--format=%s", tip, "--").split("\n") if tip else []
        )

    def used_ids(self) -> set[str]:
        """Return the IDs in the subjects of all refs. A long history is read once, and then noted."""
        base_tip = self._branches.tip(self._backlog.base)
        clone, every = self._clone, ("--exclude=refs/todo/*", "--all")
        known = clone.notes.used_ids.get() or UsedIds([], [])
        tips = clone.ask("rev-list", "--no-walk", *every).split()
        unread = list(set(tips) - set(known.tips))
        if not unread:
            return set(known.ids)
        span = [*(unread if len(unread) < _MANY else every), *(f"^{tip}" for tip in known.tips[:1])]
        subjects = clone.ask("log", "--ignore-missing", "--format=%s", *span, "--")
        found = {*known.ids, *ids_in_subjects(subjects)}
        is_whole = not os.path.exists(os.path.join(clone.common, "shallow"))
        if base_tip and base_tip in tips and is_whole and (known.tips or subjects.count("\n") > _MANY):
            clone.notes.used_ids.put(UsedIds([base_tip, *tips], sorted(found)))
        return found

    def _naming(self, task_id: str, branch: str) -> list[str]:
        """Return the branch's own commits that change a line with the ID in the tree, the newest first."""
        options = ("--first-parent", "--no-merges", "--format=%H", "--no-patch", "-i", f"-G{task_id}")
        return self._clone.ask("log", *options, self._span(branch), "--", self._backlog.settings.tree).split()

    def _span(self, branch: str) -> str:
        return f"{self._branches.base_tip}..{self._branches.require_tip(branch)}"
