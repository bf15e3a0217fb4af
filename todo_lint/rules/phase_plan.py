"""PH, the phase plan: it is in order, is worked in order, and agrees with the tasks that it names."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator

from todo_lint.formats.plan.model import Box, Phase
from todo_lint.formats.plan.order import Need, needs, sort_phases
from todo_lint.formats.text import nearest
from todo_lint.formats.tree.model import DONE
from todo_lint.repo.change import Change
from todo_lint.rules import samples
from todo_lint.rules.rule import ERROR, WARNING, Example, Finding, Rule

_STORAGE = "## Phase 1: Storage\n> Goal: invoices survive a restart\n\n"
_EXPORT = "\n## Phase 2: Export\n> Goal: the accountant gets a file\n"


def _example(phases: str, others: dict[str, str] | None = None) -> Example:
    return Example({".claude/TODO.md": "# TODO — Ledger\n\n" + phases, **(others or {})})


PH1 = Rule(
    "PH1",
    ERROR,
    "A phase's label is repeated or out of order",
    "Phases are worked from the top, and `Depends:` lines and `todo-flow add --phase` find them by label. "
    "Under one heading each label must be higher than the last. Gaps are fine, and 1.10 follows 1.9.",
    bad=_example(f"{_STORAGE}- [ ] Save\n{_EXPORT.replace('2', '1')}\n- [ ] Send\n"),
    good=_example(f"{_STORAGE}- [ ] Save\n{_EXPORT}\n- [ ] Send\n"),
)
PH2 = Rule(
    "PH2",
    ERROR,
    "A box is ticked while an earlier phase is unfinished",
    "A phase builds on the ones before it. Finish those first, or cancel a box that no longer matters "
    "with `[-]`. A box that follows an archived task only records a fact, and is exempt.",
    bad=_example(f"{_STORAGE}- [ ] Save\n{_EXPORT}\n- [x] Send\n"),
    good=_example(f"{_STORAGE}- [x] Save\n{_EXPORT}\n- [x] Send\n"),
)
PH3 = Rule(
    "PH3",
    ERROR,
    "A phase depends on itself, a later phase or an unknown one",
    "Such a plan cannot be worked in order. A phase depends on the phases in its `Depends:` line, and on "
    "those that name a task which its own tasks wait for. Where there is no cycle, `--fix` sorts the "
    "phases and renumbers them.",
    bad=_example(f"{_STORAGE[:-1]}> Depends: Phase 2\n\n- [ ] Save\n{_EXPORT}\n- [ ] Send\n"),
    good=_example(f"{_STORAGE}- [ ] Save\n{_EXPORT}> Depends: Phase 1\n\n- [ ] Send\n"),
)
PH4 = Rule(
    "PH4",
    ERROR,
    "A box is ticked before its task is finished",
    "A box that begins with a task's ID mirrors that task. Only passing its commands finishes a task, and "
    "`todo-flow done` then ticks the box.",
    bad=_example(f"{_STORAGE}- [x] FEAT-001 Export invoices\n", samples.tree(samples.TASK)),
    good=_example(f"{_STORAGE}- [ ] FEAT-001 Export invoices\n", samples.tree(samples.TASK)),
)
PH5 = Rule(
    "PH5",
    WARNING,
    "A box is open after its task was archived, or follows no known task",
    "Nothing will tick such a box any more, and while it is open the tasks of later phases are not handed "
    "out. `--fix` ticks the box of an archived task.",
    bad=_example(f"{_STORAGE}- [ ] FEAT-001 Export invoices\n", samples.ARCHIVE),
    good=_example(f"{_STORAGE}- [x] FEAT-001 Export invoices\n", samples.ARCHIVE),
)
PH6 = Rule(
    "PH6",
    WARNING,
    "The plan lacks a title, a goal or a box, or a box is mistyped",
    "An agent that starts a session is told the current phase's title and goal, and a phase with no box "
    "counts as finished. GitHub shows `-[ ]` and `- []` as plain text; `--fix` mends those.",
    bad=_example("## Phase 1: Storage\n\n- [ ] Save\n"),
    good=_example(f"{_STORAGE}- [ ] Save\n"),
)


def check(change: Change) -> Iterator[Finding]:
    if change.after.plan.phases:
        for faults in (_labels, _dependencies, _task_boxes, _shape):
            yield from judge(change, faults)
        yield from _early_ticks(change)


def _labels(change: Change) -> Iterator[Fault]:
    siblings: dict[int, dict[object, Phase]] = {}
    last: dict[int, Phase] = {}
    for phase in change.after.plan.with_parts:
        first = siblings.setdefault(phase.under, {}).setdefault(phase.rank, phase)
        previous, last[phase.under] = last.get(phase.under, phase), phase
        if first is not phase:
            message = f"Phase {phase.label} is already on line {first.line}"
            hint = "give this phase a label of its own, higher than the one before it"
        elif phase.rank < previous.rank:
            message = f"Phase {phase.label} comes after Phase {previous.label}"
            hint = "move the phase to its place, or renumber the phases so that the labels rise"
        else:
            continue
        yield phase.rank, PH1.at(change.settings.plan, phase.line, message, hint)


def _early_ticks(change: Change) -> Iterator[Finding]:
    """Report ticks that come before their phase's turn.

    They are aged box by box: an old one must not hide a new one in the same phase.
    """
    early = _ticked_early(change)
    befores = [change.with_after(before) for before in change.befores] if early else []
    ticks = [_Ticks(before, is_merged=len(befores) > 1) for before in befores]
    for phase, (boxes, earlier, blocker) in early.items():
        new = set(boxes).intersection(
            *(earlier_ticks.new_among(phase, boxes, blocker) for earlier_ticks in ticks)
        )
        box = next((box for box in boxes if box in new), boxes[0])
        message = f"a box of Phase {phase.label} is ticked while Phase {earlier.label} has an open one"
        hint = f"untick it, or first finish, move or cancel (`[-]`) the box on line {blocker.line}"
        finding = PH2.at(change.settings.plan, box.line, message, hint)
        yield finding if new else as_old(finding)


def _ticked_early(change: Change) -> dict[Phase, tuple[list[Box], Phase, Box]]:
    """Each phase's early ticks, with the first open box before them and its phase."""
    early = {}
    first_open: dict[int, tuple[Phase, Box]] = {}
    for phase in change.after.plan.phases:
        held = first_open.get(phase.track)
        if not held:
            if box := next((b for b in phase.boxes if b.is_open and not _is_archived(change, b)), None):
                first_open[phase.track] = phase, box
        elif held[0].rank < phase.rank:  # otherwise the fault is PH1
            ticked = (box for box in phase.boxes if box.is_done and not _is_archived(change, box))
            has_ph4 = change.settings.rules.get("PH4", ERROR) == ERROR
            if boxes := [box for box in ticked if not (has_ph4 and _is_unfinished(change, box))]:
                early[phase] = boxes, *held
    return early


class _Ticks:
    """The ticks of one before."""

    def __init__(self, before: Change, is_merged: bool) -> None:
        self.early, self.is_merged = _ticked_early(before), is_merged
        self.phases = {name: phase for phase in before.after.plan.phases for name in _names(phase)}

    def new_among(self, phase: Phase, boxes: list[Box], blocker: Box) -> list[Box]:
        old = next(filter(None, map(self.phases.get, _names(phase))), None)
        if not old:
            return boxes
        excused = self.early[old][0] if old in self.early else []
        # A merge, or a task that is added or reverted, can reopen a phase under ticks that were in order.
        if self.is_merged or blocker.task_id:
            excused = [box for box in old.boxes if box.is_done]
        was_excused, was_there = ({box.text for box in group} for group in (excused, old.boxes))
        reworded = len(was_excused - {box.text for box in phase.boxes})
        unknown = [box for box in boxes if box.text not in was_there]
        known = [box for box in boxes if box.text in was_there and box.text not in was_excused]
        return known + unknown[reworded:]


def _names(phase: Phase) -> tuple[object, ...]:
    """What finds a phase again after it was renumbered or retitled, surest first."""
    return (phase.track, phase.rank, phase.title), phase.title or phase, (phase.track, phase.rank)


def _dependencies(change: Change) -> Iterator[Fault]:
    plan, tree = change.after.plan, change.after.tree
    unmet: dict[object, Need] = {}
    for need in needs(plan, tree):
        is_mislabelled = need.on and need.on.rank < need.phase.rank  # the fault is PH1
        if not need.is_met and not is_mislabelled:
            unmet.setdefault((need.phase, need.on or need.label), need)

    def sort(text: str) -> str:
        return sort_phases(text, tree)

    fix = sort if unmet and sort(plan.text) != plan.text else None
    for need in unmet.values():
        message, hint = _describe(need)
        hint += "; `todo-lint --fix` sorts the phases" if fix else ""
        key = need.tasks or (need.phase.label, need.label)
        yield key, PH3.at(change.settings.plan, need.line, message, hint, fix=fix)


def _describe(need: Need) -> tuple[str, str]:
    own, other = f"Phase {need.phase.label}", f"Phase {need.label}"
    if need.tasks:
        task, awaited = need.tasks
        return (
            f"{task} in {own} waits for {awaited}, which the later {other} names",
            f"move the box of {awaited} to {own} or earlier, or that of {task} to {other} or later",
        )
    if need.on is None:
        return f"{own} depends on {other}, which is not in the plan", "name an earlier phase, or add that one"
    if need.on is need.phase:
        return f"{own} depends on itself", "name an earlier phase, or remove the dependency"
    return f"{own} depends on the later {other}", f"put {other} first, or remove the dependency"


def _task_boxes(change: Change) -> Iterator[Fault]:
    path, files = change.settings.plan, change.after
    stale: set[str] = set()
    guesses = 20  # each compares an ID with every task

    def tick_stale(text: str) -> str:
        from todo_lint.formats.plan.edit import tick

        return tick(text, stale)

    for box in files.plan.boxes:
        task_id = box.task_id
        if not task_id or box.is_cancelled:
            continue
        if box.is_done and _is_unfinished(change, box):
            hint = f"untick it; `todo-flow done` ticks it when {box.root_id} is archived"
            yield task_id, PH4.at(path, box.line, f"the box is ticked, but {task_id} is not finished", hint)
        elif box.is_open and _is_archived(change, box):
            stale.add(task_id)
            message, hint = f"the box is open, but {task_id} is archived", "tick it, or run `todo-lint --fix`"
            yield task_id, PH5.at(path, box.line, message, hint, fix=tick_stale)
        elif not change.knows(task_id):
            guesses -= 1
            near = nearest(task_id, files.tree.by_id) if guesses >= 0 else []
            hint = f"did you mean {near[0]}? Else " if near else ""
            hint += "add the task, or cancel the box with `[-]`"
            yield task_id, PH5.at(path, box.line, f"the box follows {task_id}, which exists nowhere", hint)


def _is_archived(change: Change, box: Box) -> bool:
    """Whether a box follows an archived task.

    An ID that is also in the tree is I5's to report, and counts as unfinished.
    """
    files, task_id = change.after, box.task_id
    return task_id is not None and task_id not in files.tree.by_id and files.archive.archives(task_id)


def _is_unfinished(change: Change, box: Box) -> bool:
    task = change.after.tree.by_id.get(box.task_id) if box.task_id else None
    return task is not None and task.marker != DONE and not change.after.archive.archives(task.id)


def _shape(change: Change) -> Iterator[Fault]:
    path, plan = change.settings.plan, change.after.plan
    if plan.phases and not plan.name:
        yield "title", PH6.at(path, 1, "the plan has no title", "begin the file with `# TODO — project name`")
    for phase in plan.phases:
        wanted = (
            ("title", phase.title, f"write the heading as `Phase {phase.label}: title`"),
            ("goal", any(part.goal for part in (phase, *phase.parts)), "add `> Goal: …` under the heading"),
            ("box", phase.boxes, "list its work as `- [ ] …`"),
        )
        if missing := {name: hint for name, present, hint in wanted if not present}:
            message = f"Phase {phase.label} has no {' and no '.join(missing)}"
            yield (phase.title, *missing), PH6.at(path, phase.line, message, "; ".join(missing.values()))
    for box in plan.boxes:
        if not box.is_drawn:
            from todo_lint.formats.plan.edit import redraw

            hint = f"write it as `{box.bullet} [{box.mark}] …`, or run `todo-lint --fix`"
            yield box.text, PH6.at(path, box.line, "GitHub will not draw this box", hint, fix=redraw)


# A fault that the plan already had is a warning, so that it never blocks an unrelated change.

# A finding, after what identifies it when lines move.
Fault = tuple[Hashable, Finding]


def judge(change: Change, faults: Callable[[Change], Iterable[Fault]]) -> Iterator[Finding]:
    """Report the faults of the files after, as warnings where a before had them too.

    The befores are read only if there is a fault.
    """
    found = list(faults(change))
    old: Counter[Hashable] = Counter()
    for before in change.befores if found else ():
        old |= Counter((finding.rule, key) for key, finding in faults(change.with_after(before)))
    for key, finding in found:
        old[finding.rule, key] -= 1
        yield as_old(finding) if old[finding.rule, key] >= 0 else finding


def as_old(finding: Finding) -> Finding:
    """Lower a finding to a warning that shows only where its line is touched."""
    finding.severity, finding.span = WARNING, (finding.line, finding.line)
    return finding
