"""How far the work is: the figures behind `status`, the status line and the page."""

from __future__ import annotations

from collections.abc import Sequence

from todo_lint.formats.changelog.model import Changelog
from todo_lint.formats.ids import parent_of
from todo_lint.formats.plan.model import Phase, Plan
from todo_lint.formats.tree.model import ACTIVE, BLOCKED, DONE, Task

CELLS = 10


class Progress:
    """`done` and `total` count leaves, in the tree and archived under Unreleased.

    So the count starts again at each release, and `since` names the last one.
    """

    def __init__(self, roots: Sequence[Task], changelog: Changelog) -> None:
        tasks = [task for root in roots for task in root.subtree()]
        markers = [task.marker for task in tasks if not task.children]
        entries = changelog.unreleased.records if changelog.unreleased else []
        archived = {task_id for entry in entries for task_id in entry.ids} - {task.id for task in tasks}
        archived_leaves = len(archived - set(map(parent_of, archived)))

        self.done = markers.count(DONE) + archived_leaves
        self.total = len(markers) + archived_leaves
        self.blocked_leaves = markers.count(BLOCKED)
        self.active = sum(task.marker == ACTIVE for task in tasks)
        self.blocked = sum(task.marker == BLOCKED for task in tasks)
        self.roots_open = len(roots)
        self.drained = len(archived & {entry.id for entry in entries})
        self.since = next((section.name for section in changelog.walk() if not section.is_open), None)

    @property
    def is_just_released(self) -> bool:
        return bool(self.since and not self.done)

    @property
    def bar(self) -> str:
        """`[######!---] 6/10`. With nothing done, it names the release that set it back."""
        return self._cells + (f" since {self.since}" if self.is_just_released else "")

    @property
    def summary(self) -> str:
        """The last line of `todo-flow status`."""
        roots = "1 root" if self.roots_open == 1 else f"{self.roots_open} roots"
        release = f" · {self.since} is released" if self.is_just_released else ""
        return (
            f"Progress: {self._cells} leaves · {self.active} active · {self.blocked} blocked"
            f" · {roots} open · {self.drained} archived in [Unreleased]{release}"
        )

    @property
    def _cells(self) -> str:
        """The bar is full only when all is done or released, and one blocked leaf always shows."""
        total = self.total or 1
        done = CELLS if self.since and not self.total else self.done * CELLS // total
        blocked = max(self.blocked_leaves * CELLS // total, 1 if self.blocked_leaves else 0)
        return f"[{('#' * done + '!' * blocked).ljust(CELLS, '-')}] {self.done}/{self.total}"


def current_phase(plan: Plan) -> Phase | None:
    """The first phase with an open box."""
    return next((phase for phase in plan.phases if any(box.is_open for box in phase.boxes)), None)


def box_counts(phase: Phase) -> tuple[int, int]:
    """Its ticked boxes, and all that are not cancelled."""
    return sum(box.is_done for box in phase.boxes), sum(not box.is_cancelled for box in phase.boxes)


def phase_summary(plan: Plan, phase: Phase) -> str:
    """`Phase 2/4 Export 3/5`: its label and the last one, its title, and its boxes."""
    last = next(other for other in reversed(plan.phases) if other.track == phase.track)
    done, total = box_counts(phase)
    return " ".join(f"Phase {phase.label}/{last.label} {phase.title} {done}/{total}".split())
