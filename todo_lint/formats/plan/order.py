"""Which phase needs which, and the sort that puts every phase after the ones it needs."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

from todo_lint.formats.plan.model import Phase, Plan, parse_plan
from todo_lint.formats.text import BOM, replace_spans, splice
from todo_lint.formats.tree.model import Tree


class Need:
    """`phase` cannot be finished before `on`, which is None where no phase has the label."""

    def __init__(
        self, phase: Phase, on: Phase | None, label: str, line: int, tasks: tuple[str, str] | None = None
    ) -> None:
        self.phase, self.on, self.label, self.line = phase, on, label, line
        self.tasks = tasks  # the task it names and the one that task waits for; None for a `Depends:` line

    @property
    def is_met(self) -> bool:
        phase, on = self.phase, self.on
        return on is not None and (on.line < phase.line or on.track != phase.track or on.owner is phase)


def needs(plan: Plan, tree: Tree) -> Iterator[Need]:
    """List what each phase needs: by its `Depends:` lines, and by what its tasks wait for."""
    for phase in plan.with_parts:
        for label in phase.references:
            yield Need(phase, plan.find(label.text, phase.track), label.text, label.line)
        if not phase.owner:
            yield from _task_needs(plan, phase, tree)


def sort_phases(text: str, tree: Tree) -> str:
    """Move phases down until each follows what it needs. Labels stay in place, and references follow.

    The text is left as it is where no one result is right: a cycle, an unknown or misplaced label.
    """
    plan = parse_plan(text)
    order = _sorted(plan, tree)
    moves = {phase: slot for phase, slot in zip(order, plan.phases, strict=False) if phase is not slot}
    is_plain = all(
        (above.track, above.rank) < (below.track, below.rank) for above, below in pairwise(plan.phases)
    )
    if not is_plain or any(phase.level != slot.level for phase, slot in moves.items()):
        return text

    labels = {phase: slot.label for phase, slot in moves.items()}
    for phase, slot in moves.items():
        for part in phase.parts:
            if part.rank[: len(phase.rank)] == phase.rank:
                labels[part] = slot.label + part.label[len(phase.label) :]
    changes = [(phase.written.span, label) for phase, label in labels.items()]
    for phase in plan.with_parts:
        for reference in phase.references:
            if (named := plan.find(reference.text, phase.track)) in labels:
                changes.append((reference.span, labels[named]))
    renamed = replace_spans(text, changes)
    lines = [line.removesuffix("\r") for line in renamed.removeprefix(BOM).split("\n")]
    moved = [(slot.line, slot.end, lines[phase.line - 1 : phase.end]) for phase, slot in moves.items()]
    result = splice(renamed, moved)
    # A phase's last lines can take in what follows them in their new place.
    return result if _contents(parse_plan(result).phases) == _contents(order) else text


def _contents(phases: list[Phase]) -> list[tuple[str, list[str]]]:
    return [(phase.title, [box.text for box in phase.boxes]) for phase in phases]


def _sorted(plan: Plan, tree: Tree) -> list[Phase]:
    """The order that is nearest to the file's, or nothing where there is none."""
    import graphlib
    import heapq

    sorter = graphlib.TopologicalSorter[int]({phase.line: () for phase in plan.phases})
    for need in needs(plan, tree):
        if not need.on or need.on is need.phase:
            return []
        if need.on.whole is not need.phase.whole and need.on.track == need.phase.track:
            sorter.add(need.phase.whole.line, need.on.whole.line)
    try:
        sorter.prepare()
    except graphlib.CycleError:
        return []
    by_line = {phase.line: phase for phase in plan.phases}
    ready: list[int] = []
    order = []
    while sorter.is_active():
        for line in sorter.get_ready():
            heapq.heappush(ready, line)
        order.append(by_line[heapq.heappop(ready)])
        sorter.done(order[-1].line)
    return order


def _task_needs(plan: Plan, phase: Phase, tree: Tree) -> Iterator[Need]:
    """Follow dependencies as far as the first task of another phase; that phase answers for the rest."""
    seen: set[str] = set()
    for box in phase.boxes:
        start = None if box.is_cancelled else tree.by_id.get(box.task_id or "")
        pending = [start] if start else []
        while start and pending:
            for task in tree.awaited_by(pending.pop()):
                if task.id not in seen:
                    seen.add(task.id)
                    other = plan.phase_of.get(task.id, phase)
                    if other is phase:
                        pending.append(task)
                    else:
                        yield Need(phase, other, other.label, box.line, (start.id, task.id))
