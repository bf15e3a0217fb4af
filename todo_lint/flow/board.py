"""Every task with its claim and what it waits for, across the base and the trees' branches."""

from __future__ import annotations

from functools import cached_property, lru_cache

from todo_lint.flow import presence
from todo_lint.formats.ids import number_of, root_of
from todo_lint.formats.text import nearest
from todo_lint.formats.tree.model import ACTIVE, BLOCKED, DEFAULT_LANE, DONE, OPEN
from todo_lint.repo.snapshot import Revision
from todo_lint.store.errors import NotFound, Refusal
from todo_lint.store.pending import require_sound

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from todo_lint.formats.tree.model import Task
    from todo_lint.repo.snapshot import Snapshot
    from todo_lint.store.records import Hold
    from todo_lint.store.view import View


class Board:
    """A reading of one view. After a transaction changes the backlog, make a new one."""

    def __init__(self, view: View) -> None:
        self.view = view
        if view.clone.has_git and view.clone.chosen_base:
            view.require_tip(view.base)
        self.files = view.files(view.base)
        require_sound(self.files)
        self.tree = self.files.tree
        if self.tree.text.strip() and not self.tree.is_task_tree:
            raise Refusal(f"{view.settings.tree} is not a task tree", "run `todo-flow init --migrate`")
        # Each branch has a whole TODO.md. Keeping them all would take hundreds of megabytes.
        self._passing = lru_cache(4)(lambda commit: Revision(view.clone.git, commit, view.settings))
        self._unmerged: dict[str, Task] = {}
        self._live: dict[str, Task | None] = {}

    @cached_property
    def roots(self) -> list[Task]:
        """The base's roots in the order they are taken: by priority, rank and number."""
        rank = {root_id: place for place, root_id in enumerate(self.view.journal.state["rank"])}
        return sorted(
            self.tree.roots,
            key=lambda one: (one.priority or "P1", rank.get(one.id, len(rank)), number_of(one.id)),
        )

    @cached_property
    def holds(self) -> dict[str, Hold]:
        return presence.holds(self.view)

    def holder(self, root_id: str) -> str | None:
        return self.holds[root_id]["handle"] if root_id in self.holds else None

    def is_claimed(self, root_id: str) -> bool:
        root = self.tree.by_id.get(root_id)
        return bool(root and (root.branch or "no git" in root.state))

    def drained(self) -> list[str]:
        """The claimed roots that are drained on their branches, and wait to land."""
        return [root.id for root in self.roots if self.is_claimed(root.id) and not self.live(root.id)]

    def live(self, root_id: str) -> Task | None:
        """The tree with each task as its own branch has it. None once it is drained."""
        if root_id not in self._live:
            root = self.tree.by_id.get(root_id)
            if root and root_id in self.view.task_branches:
                files = self._files_of(root_id)
                is_drained = root_id not in files.tree.by_id and files.changelog.archives(root_id)
                root = None if is_drained and not root.blocked else self._compose(root, None)
            self._live[root_id] = root
        return self._live[root_id]

    def get(self, task_id: str) -> Task | None:
        root = self.live(root_of(task_id))
        return root and next((task for task in root.subtree() if task.id == task_id), None)

    def find(self, task_id: str) -> Task:
        """The unfinished task with this ID, in any letter case."""
        task_id = task_id.upper()
        if task := self.get(task_id):
            return task
        if task_id in self.tree.by_id and not self.live(root_of(task_id)):
            raise Refusal(
                f"{task_id} is drained and waits to land", f"run `todo-flow merge {root_of(task_id)}`"
            )
        if self.files.changelog.archives(task_id):
            raise Refusal(f"{task_id} is finished and archived", "run `todo-flow next`")
        raise self.missing(task_id)

    def find_root(self, task_id: str) -> Task:
        """The base's copy of the tree that the ID belongs to, drained or not."""
        root = self.tree.by_id.get(root_of(task_id.upper()))
        return root or self.find(task_id)

    def require_lane(self, lane: str) -> str:
        known = {DEFAULT_LANE, *self.tree.lanes, *(root.lane for root in self.tree.roots if root.lane)}
        if lane.lower() not in known:
            near = nearest(lane, known, 3) or sorted(known)
            raise NotFound(
                f"there is no lane {lane}; near matches: {', '.join(near)}", "run `todo-flow lanes`"
            )
        return lane.lower()

    def missing(self, task_id: str) -> NotFound:
        near = nearest(task_id, self.tree.by_id, 3)
        matches = f"; near matches: {', '.join(near)}" if near else ""
        return NotFound(f"there is no task {task_id}{matches}", "run `todo-flow status` to list the tasks")

    def home_of(self, task: Task) -> str:
        """The branch that has the task's live state: its own, else its nearest ancestor's, else the base."""
        branches = self.view.task_branches
        unmerged = [one for one in task.lineage() if one.id in branches and one.marker != DONE]
        return branches[unmerged[-1].id] if unmerged else self.view.base

    def active(self, root_id: str) -> Task | None:
        root = self.live(root_id)
        return root and next((task for task in root.subtree() if task.marker == ACTIVE), None)

    def unmerged(self, root_id: str) -> Task | None:
        """A task that is ticked on its own branch, and not yet on its parent's."""
        self.live(root_id)
        return self._unmerged.get(root_id)

    def workable(self, root_id: str) -> Task | None:
        """The tree's next task, depth first."""
        root = self.live(root_id)
        return root and next((task for task in root.subtree() if self.is_workable(task)), None)

    def has_work(self, root_id: str) -> bool:
        return bool(self.active(root_id) or self.workable(root_id))

    def is_workable(self, task: Task) -> bool:
        is_next = task.marker == OPEN and all(child.marker == DONE for child in task.children)
        return is_next and not any(self._obstacles(task))

    def waits(self, task: Task) -> list[str]:
        """Why the task cannot start, apart from its tree's claim and lane."""
        if task.marker != OPEN:
            return []
        children = [child.id for child in task.children if child.marker != DONE]
        return [*self._obstacles(task), *([f"its children {', '.join(children)}"] if children else [])]

    def obstacle(self, root: Task, handle: str | None = None) -> str | None:
        """Why the caller cannot claim the tree, whatever its tasks wait for."""
        view = self.view
        if self.is_claimed(root.id):
            hold = self.holds.get(root.id)
            if hold:
                return f"held by {hold['handle']} ({hold['status']})"
            if not self.live(root.id):
                return "drained, to be merged"
            return f"claimed on {root.branch or 'these files'}"
        live = self.live(root.id)
        if live and view.is_other_base(live.branched_from):
            return f"claimed from {live.branched_from}"
        assignee = view.journal.trees.get(root.id, {}).get("assignee")
        if assignee and assignee != handle:
            return f"assigned to {assignee}"
        rival = self.rival(root.id)
        return rival and f"lane {root.lane} is busy with {rival}"

    def rival(self, root_id: str) -> str | None:
        """Another tree that is at work in this one's lane."""
        lane = self.tree.by_id[root_id].lane
        rivals = self._worked_lanes.get(lane, ()) if lane else ()
        return next((one for one in rivals if one != root_id), None)

    def tree_waits(self, root_id: str) -> str:
        """What a tree with no workable task waits for."""
        root = self.live(root_id)
        reasons: list[str] = []
        for task in root.subtree() if root else ():
            if task.blocked:
                reasons.append(f"{task.id} is blocked: {task.blocked[0]}")
            elif task.marker == OPEN and not any(one.blocked for one in task.lineage()):
                reasons += [f"waits for {reason}" for reason in self._obstacles(task)]
        return "; ".join(dict.fromkeys(reasons)) or "has no task that can start"

    def is_finished(self, task_id: str, root_id: str) -> bool:
        """Whether a dependency of this tree is met: landed on the base, or verified in the tree itself."""
        if root_of(task_id) == root_id:
            return bool((task := self.get(task_id)) and task.marker == DONE)
        sources = [self.files, *([self._files_of(root_id)] if root_id in self.view.task_branches else [])]
        return any(task_id not in one.tree.by_id and one.changelog.archives(task_id) for one in sources)

    def _obstacles(self, task: Task) -> Iterator[str]:
        lineage = task.lineage()
        root_id = lineage[0].id
        yield from (f"{one.id}, which is blocked" for one in lineage[:-1] if one.marker == BLOCKED)
        yield from (need for need in task.needs if not self.is_finished(need, root_id))
        if self.files.text(self.view.settings.plan) and (
            phase := self.files.plan.waits_for([one.id for one in lineage], root_id)
        ):
            yield f"Phase {phase.label}"

    @cached_property
    def _worked_lanes(self) -> dict[str, list[str]]:
        """The trees at work in each named lane. One that is blocked, parked, in review or drained is not."""
        lanes: dict[str, list[str]] = {}
        for root in self.tree.roots if not self.view.settings.parallel_lanes else ():
            if root.lane and root.lane != DEFAULT_LANE and self.is_claimed(root.id):
                stage = self.holds[root.id]["status"] if root.id in self.holds else "working"
                if stage in ("working", "rejected") and self.has_work(root.id):
                    lanes.setdefault(root.lane, []).append(root.id)
        return lanes

    def _files_of(self, task_id: str) -> Snapshot:
        """Another agent's uncommitted edits are not ours to read."""
        view = self.view
        branch = view.task_branches[task_id]
        if branch == view.branch_here:
            return view.files(branch)
        tip = view.require_tip(branch)
        return view.at(tip) if view.has_read(tip) else self._passing(tip)

    def _compose(self, known: Task, parent: Task | None) -> Task:
        has_branch = known.marker != DONE and known.id in self.view.task_branches
        tasks = self._files_of(known.id).tree.by_id if has_branch else {}
        own = tasks.get(known.id, known)
        twin = own.copy()
        twin.parent = parent
        if known.blocked and not parent:  # on the base, where only a tree that nobody holds can be
            twin.marker, twin.blocked, twin.state = BLOCKED, known.blocked, {}
        if parent and own.marker == DONE and known.marker != DONE:
            self._unmerged.setdefault(root_of(twin.id), twin)
        # An ancestor that is blocked on any of the tree's branches is blocked.
        for ancestor in twin.lineage()[:-1]:
            if (seen := tasks.get(ancestor.id)) and seen.blocked:
                ancestor.marker, ancestor.blocked = BLOCKED, seen.blocked
        twin.children = [self._compose(child, twin) for child in own.children]
        return twin
