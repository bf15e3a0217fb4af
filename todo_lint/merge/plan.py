"""The three-way merge of the phase plan, by phase and box."""

from __future__ import annotations

from collections.abc import Iterator

from todo_lint.formats.plan.model import FIELD, Box, Phase, boxes_of, parse_plan
from todo_lint.merge.outline import Unit, merge_units, outline
from todo_lint.merge.three_way import Conflict, letters, proofread, refuse_doubles, whole_file


@whole_file
def merge_plan(base: str, ours: str, theirs: str) -> str:
    """Merge two plans by phase and box."""
    merged = merge_units((base, ours, theirs), _units, _phases_by_label)
    proofread(*map(_contents, (base, ours, theirs, merged)))
    refuse_doubles(*map(_labels, (ours, theirs, merged)))  # one side renumbers, and the other adds a phase
    if _outdates(base, ours, theirs) or _outdates(base, theirs, ours):
        raise Conflict
    return merged


def _contents(text: str) -> Iterator[tuple[str, str]]:
    for unit in _units(text):
        boxes = boxes_of(text, unit.block)
        yield from (("box", box.task_id or letters(box.text)) for box in boxes)
        yield unit.kind, letters(unit.words)


def _units(text: str) -> list[Unit]:
    plan, units = parse_plan(text), outline(text)
    phases = {phase.line: phase for phase in plan.with_parts}
    for unit in units:
        if phase := phases.get(unit.line):
            _as_phase(unit, phase)
        elif (boxes := boxes_of(text, unit.block)) and boxes[0].line == unit.line:  # outside phases too
            _as_box(unit, boxes[0])
        elif unit.text.lstrip().startswith(">") and (field := FIELD.search(unit.text)):
            unit.kind = "goal" if field[1] else "depends"
    return units


def _as_phase(unit: Unit, phase: Phase) -> None:
    unit.identity, unit.words = (phase.track, phase.rank), phase.title
    cut = unit.text.find(phase.label, unit.text.lower().find("phase") + len("phase")) + len(phase.label)
    unit.parts = unit.text[:cut], unit.text[cut:]


def _as_box(unit: Unit, box: Box) -> None:
    unit.kind, unit.identity, unit.words = "item", box.task_id, box.text
    start, stop = unit.text.index("[") + 1, unit.text.index("]")
    unit.parts = unit.text[:start], unit.text[start:stop].replace("X", "x"), unit.text[stop:]


def _phases_by_label(siblings: list[Unit]) -> list[Unit]:
    """Put the phases that the two sides added at one place in the order of their labels."""
    added = [unit for unit in siblings if unit.kind == "heading" and unit.identity and unit.is_new]
    ordered = iter(sorted(added, key=lambda unit: unit.identity))  # type: ignore[arg-type, return-value]
    slots = set(added)
    return [next(ordered) if unit in slots else unit for unit in siblings]


def _labels(text: str) -> list[object]:
    return [(phase.track, phase.rank) for phase in parse_plan(text).phases]


def _outdates(base: str, side: str, other: str) -> bool:
    """Whether one side gave a label to another phase while the other side came to depend on that label."""
    old, renumbered, depending = map(parse_plan, (base, side, other))
    known = {(phase.title, label) for phase in old.phases for label in phase.depends}
    titles = {phase.title for phase in renumbered.phases}
    for label in {
        label for phase in depending.phases for label in phase.depends if (phase.title, label) not in known
    }:
        meant, now = depending.find(label), renumbered.find(label)
        if meant and meant.title in titles and not (now and now.title == meant.title):
            return True
    return False
