"""Every task with its claim and what it waits for, across the base and the trees' branches."""

from collections.abc import Iterator, Sequence
from enum import Enum, auto
from functools import cached_property, lru_cache
from typing import NamedTuple

from todo_lint.formats.ids import number_of, root_of
from todo_lint.formats.text import nearest
from todo_lint.formats.tree.model import ACTIVE, BLOCKED, DEFAULT_LANE, DONE, OPEN, Task
from todo_lint.repo.snapshot import Revision, Snapshot
from todo_lint.store.errors import Conflict, NotFound, NothingToDo, Refusal
from todo_lint.store.pending import require_sound
from todo_lint.store.suggestions import NEXT, STATUS, Hint, suggest
from todo_lint.store.transaction import Transaction, is_placed
from todo_lint.team.holds import REJECTED, WORKING
from todo_lint.team.teams import team_of


class Cause(Enum):
    """Why a task cannot start or a tree be claimed. The comments say what an obstacle's `names` are."""

    # What a task waits for.
    DEPENDENCY = auto()  # that task
    BLOCKED_ANCESTOR = auto()  # that task
    PHASE = auto()  # its label
    CHILDREN = auto()  # those that are not done
    SIGN_OFF = auto()  # the task itself
    # Why a tree stands still, besides.
    BLOCKED = auto()  # a task, and the reason
    NO_TASK = auto()
    # Why a tree is not free.
    HELD = auto()  # the worker, and the stage
    DRAINED = auto()
    CLAIMED = auto()  # the branch
    CLAIMED_IN_PLACE = auto()  # in a plain folder
    CLAIMED_FROM_ANOTHER_BASE = auto()  # that base
    ASSIGNED = auto()  # the assignee
    OWNED = auto()  # the owners
    LANE_IS_BUSY = auto()  # the lane, and the tree at work in it


class Obstacle(NamedTuple):
    cause: Cause
    names: tuple[str, ...] = ()


class Obstructed(Refusal):
    """A refusal for these obstacles. report/ words them, and adds that to the message."""

    def __init__(self, message: str, obstacles: Sequence[Obstacle], advice: Hint) -> None:
        super().__init__(message, advice)
        self.obstacles = obstacles


class NotFree(Obstructed, Conflict):
    pass


class NotReady(Obstructed, NothingToDo):
    pass


def owners_of(root: Task) -> list[str]:
    """Return those whom a tree is kept for. It is claimed as a whole, but a manual child needs no claim."""
    tasks = (task for task in root.subtree() if task is root or (task.marker != DONE and not task.is_manual))
    return list(dict.fromkeys(task.owner for task in tasks if task.owner))


def is_owned_by(root: Task, handle: str | None) -> bool:
    return any(owner.removeprefix("@").lower() == handle for owner in owners_of(root))


def is_kept_from(root: Task, handle: str | None) -> bool:
    return bool(owners_of(root)) and not is_owned_by(root, handle)


class Board:
    """Every task, as a transaction has it now. After that changes the backlog, make a new board."""

    def __init__(self, txn: Transaction, files: Snapshot | None = None) -> None:
        """`files` stand in for the base's, as on a branch of the user's own."""
        self.txn, self.team, self.files = txn, team_of(txn), files or txn.files
        require_sound(self.files)
        self.tree = self.files.tree
        if self.tree.text.strip() and not self.tree.is_task_tree:
            raise Refusal(f"{txn.settings.tree} is not a task tree", suggest("init", "--migrate"))
        # Each branch has a whole TODO.md. Keeping them all would take hundreds of megabytes.
        self._passing = lru_cache(4)(lambda commit: Revision(txn.clone.git, commit, txn.settings))
        self._unmerged: dict[str, Task] = {}
        self._live: dict[str, Task | None] = {}

    @cached_property
    def roots(self) -> list[Task]:
        """The base's roots in the order they are taken: by priority, rank and number."""
        rank = {root_id: place for place, root_id in enumerate(self.txn.journal.state["rank"])}
        return sorted(
            self.tree.roots,
            key=lambda root: (root.priority or "P1", rank.get(root.id, len(rank)), number_of(root.id)),
        )

    def holder(self, root_id: str) -> str | None:
        hold = self.team.holds.get(root_id)
        return hold.worker if hold else None

    def is_claimed(self, root_id: str) -> bool:
        root = self.tree.by_id.get(root_id)
        return bool(root and is_placed(root))

    def drained(self) -> list[str]:
        """Return the claimed roots that are drained on their branches, and wait to land."""
        return [root.id for root in self.roots if self.is_claimed(root.id) and not self.live(root.id)]

    def queue(self) -> list[str]:
        """Return the roots in the landing queue. The first lands next."""
        queue = self.txn.queue
        alive = (place["root"] for place in queue.places if not queue.ticket_of(place).is_abandoned())
        return [root_id for root_id in dict.fromkeys(alive) if self.is_claimed(root_id)]

    def live(self, root_id: str) -> Task | None:
        """Return the tree with each task as its own branch has it. None once it is drained."""
        if root_id not in self._live:
            root = self.tree.by_id.get(root_id)
            if root and root_id in self.txn.branches.of_tasks:
                files = self.files_of(root_id)
                is_drained = root_id not in files.tree.by_id and files.archive.archives(root_id)
                root = None if is_drained and not root.blocked else self._compose(root, None)
            self._live[root_id] = root
        return self._live[root_id]

    def get(self, task_id: str) -> Task | None:
        root = self.live(root_of(task_id))
        return root and next((task for task in root.subtree() if task.id == task_id), None)

    def find(self, task_id: str) -> Task:
        """Return the unfinished task with this ID, in any letter case."""
        task_id = task_id.upper()
        if task := self.get(task_id):
            return task
        if task_id in self.tree.by_id and not self.live(root_of(task_id)):
            raise Refusal(f"{task_id} is drained and waits to land", suggest("merge", root_of(task_id)))
        if self.files.archive.archives(task_id):
            raise Refusal(f"{task_id} is finished and archived", NEXT)
        raise self.missing(task_id)

    def find_root(self, task_id: str) -> Task:
        """Return the base's copy of the tree that the ID belongs to, drained or not."""
        root = self.tree.by_id.get(root_of(task_id.upper()))
        return root or self.find(task_id)

    def require_lane(self, lane: str) -> str:
        known = {DEFAULT_LANE, *self.tree.lanes, *(root.lane for root in self.tree.roots if root.lane)}
        if lane.lower() not in known:
            near = nearest(lane, known, 3) or sorted(known)
            raise NotFound(f"there is no lane {lane}; near matches: {', '.join(near)}", suggest("lanes"))
        return lane.lower()

    def missing(self, task_id: str) -> NotFound:
        near = nearest(task_id, self.tree.by_id, 3)
        matches = f"; near matches: {', '.join(near)}" if near else ""
        return NotFound(f"there is no task {task_id}{matches}", STATUS.within("run {} to list the tasks"))

    def home_of(self, task: Task) -> str:
        """Return the branch with the task's live state: its own, its nearest ancestor's, or the base."""
        branches = self.txn.branches.of_tasks
        unmerged = [member for member in task.lineage() if member.id in branches and member.marker != DONE]
        return branches[unmerged[-1].id] if unmerged else self.txn.base

    def active(self, root_id: str) -> Task | None:
        root = self.live(root_id)
        return root and next((task for task in root.subtree() if task.marker == ACTIVE), None)

    def root_to_review(self) -> str | None:
        """Return the caller's active task, if it is a root that `review` must finish and `done` cannot."""
        for root_id in self.team.trees_in_hand():
            active = self.active(root_id)
            if active and active.id == root_id and self.team.needs_review(root_id):
                return root_id
        return None

    def unmerged(self, root_id: str) -> Task | None:
        """Return a task that is ticked on its own branch, and not yet on its parent's."""
        self.live(root_id)
        return self._unmerged.get(root_id)

    def workable(self, root_id: str) -> Task | None:
        """Return the tree's next task, depth first."""
        root = self.live(root_id)
        return root and next((task for task in root.subtree() if self.is_workable(task)), None)

    def has_work(self, root_id: str) -> bool:
        return bool(self.active(root_id) or self.workable(root_id))

    def is_workable(self, task: Task) -> bool:
        is_next = task.marker == OPEN and all(child.marker == DONE for child in task.children)
        return is_next and not any(self._obstacles(task))

    def waits(self, task: Task) -> list[Obstacle]:
        """Return why the task cannot start, apart from its tree's claim and lane."""
        return self.unmet(task) if task.marker == OPEN else []

    def unmet(self, task: Task) -> list[Obstacle]:
        """Return all that has to come before the task is done."""
        waits = list(self._obstacles(task))
        if children := [child.id for child in task.children if child.marker != DONE]:
            waits.append(Obstacle(Cause.CHILDREN, tuple(children)))
        return waits

    def obstacle(self, root: Task, handle: str | None = None) -> Obstacle | None:
        """Return why this caller cannot claim the tree, whatever its tasks wait for."""
        if hold := self.team.holds.get(root.id) if self.is_claimed(root.id) else None:
            return Obstacle(Cause.HELD, (hold.worker, hold.stage))
        live = self.live(root.id)
        if self.is_claimed(root.id):
            claimed = (
                Obstacle(Cause.CLAIMED, (root.branch,)) if root.branch else Obstacle(Cause.CLAIMED_IN_PLACE)
            )
            return claimed if live else Obstacle(Cause.DRAINED)
        if live and live.branched_from and self.txn.branches.is_other_base(live.branched_from):
            return Obstacle(Cause.CLAIMED_FROM_ANOTHER_BASE, (live.branched_from,))
        assignee = self.txn.journal.trees.get(root.id, {}).get("assignee")
        if assignee and assignee != handle:
            return Obstacle(Cause.ASSIGNED, (assignee,))
        if rival := self.rival(root.id):
            return Obstacle(Cause.LANE_IS_BUSY, (root.lane or "", rival))
        if is_kept_from(root, handle):
            return Obstacle(Cause.OWNED, tuple(owners_of(root)))
        return None

    def rival(self, root_id: str) -> str | None:
        """Return another tree that is at work in this one's lane."""
        lane = self.tree.by_id[root_id].lane
        rivals = self._worked_lanes.get(lane, ()) if lane else ()
        return next((other for other in rivals if other != root_id), None)

    def why_stuck(self, root_id: str) -> list[Obstacle]:
        """Return what a tree with no workable task waits for."""
        root = self.live(root_id)
        tasks = list(root.subtree()) if root else []
        free = (
            task for task in tasks if task.marker == OPEN and not any(up.blocked for up in task.lineage())
        )
        waits = (obstacle for task in free for obstacle in self._obstacles(task))
        blocked = [Obstacle(Cause.BLOCKED, (task.id, task.blocked[0])) for task in tasks if task.blocked]
        return [*blocked, *dict.fromkeys(waits)] or [Obstacle(Cause.NO_TASK)]

    def is_finished(self, task_id: str, root_id: str) -> bool:
        """Say whether a dependency of this tree is met: landed on the base, or verified in the tree."""
        if root_of(task_id) == root_id:
            return bool((task := self.get(task_id)) and task.marker == DONE)
        sources = [self.files, *([self.files_of(root_id)] if root_id in self.txn.branches.of_tasks else [])]
        return any(task_id not in files.tree.by_id and files.archive.archives(task_id) for files in sources)

    def _obstacles(self, task: Task) -> Iterator[Obstacle]:
        lineage = task.lineage()
        root_id = lineage[0].id
        for ancestor in lineage[:-1]:
            if ancestor.marker == BLOCKED:
                yield Obstacle(Cause.BLOCKED_ANCESTOR, (ancestor.id,))
        for need in task.needs:
            if not self.is_finished(need, root_id):
                yield Obstacle(Cause.DEPENDENCY, (need,))
        has_plan = self.files.text(self.txn.settings.plan)
        if has_plan and (phase := self.files.plan.waits_for([member.id for member in lineage], root_id)):
            yield Obstacle(Cause.PHASE, (phase.label,))
        if task.is_manual:
            yield Obstacle(Cause.SIGN_OFF, (task.id,))

    @cached_property
    def _worked_lanes(self) -> dict[str, list[str]]:
        """The trees at work in each named lane. One that is blocked, parked, in review or drained is not."""
        lanes: dict[str, list[str]] = {}
        for root in self.tree.roots if not self.txn.settings.parallel_lanes else ():
            if root.lane and root.lane != DEFAULT_LANE and self.is_claimed(root.id):
                hold = self.team.holds.get(root.id)
                if (not hold or hold.stage in (WORKING, REJECTED)) and self.has_work(root.id):
                    lanes.setdefault(root.lane, []).append(root.id)
        return lanes

    def files_of(self, task_id: str) -> Snapshot:
        """Return the files on a task's branch. Another agent's uncommitted edits are not ours to read."""
        txn = self.txn
        branch = txn.branches.of_tasks[task_id]
        if branch == txn.checkouts.branch_here:
            return txn.backlog.on(branch)
        tip = txn.branches.require_tip(branch)
        return txn.backlog.at(tip) if tip in txn.backlog.revisions else self._passing(tip)

    def _compose(self, known: Task, parent: Task | None) -> Task:
        has_branch = known.marker != DONE and known.id in self.txn.branches.of_tasks
        tasks = self.files_of(known.id).tree.by_id if has_branch else {}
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
