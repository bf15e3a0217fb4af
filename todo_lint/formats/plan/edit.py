"""Edits of the plan: text in, text out, and no other byte changed."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from todo_lint.formats.markdown import blocks, escape, mask
from todo_lint.formats.plan.model import (
    CANCELLED,
    DONE,
    FIELD,
    LABEL,
    OPEN,
    Box,
    Phase,
    Plan,
    parse_plan,
    rank,
)
from todo_lint.formats.text import BOM, confirm, replace_spans, set_apart, splice


def empty(name: str) -> str:
    """The text of a plan with a title and no phase."""
    return f"# TODO — {escape(name)}\n"


def tick(text: str, task_ids: Iterable[str]) -> str:
    """Tick the open boxes that follow these tasks."""
    return _mark(text, task_ids, OPEN, DONE)


def untick(text: str, task_ids: Iterable[str]) -> str:
    """Reopen the ticked boxes that follow these tasks."""
    return _mark(text, task_ids, DONE, OPEN)


def cancel(text: str, task_ids: Iterable[str]) -> str:
    """Cancel the open boxes that follow these tasks."""
    return _mark(text, task_ids, OPEN, CANCELLED)


def redraw(text: str) -> str:
    """Write slips such as `-[ ]` and `- []` as boxes that GitHub draws."""
    return replace_spans(
        text, (_box(text, box, box.mark) for box in parse_plan(text).boxes if not box.is_drawn)
    )


def add_box(text: str, phase_label: str, task_id: str, title: str) -> str:
    """Add a box after the last one of the phase. KeyError if there is no such phase."""
    plan = parse_plan(text)
    phase = plan.find(phase_label)
    if not phase or not re.fullmatch(LABEL, phase_label):
        raise KeyError(phase_label)
    if any(box.task_id == task_id and not box.is_cancelled for box in phase.boxes):
        return text
    added = _with_item(text, phase, f"[ ] {task_id} {escape(title)}".rstrip())
    box = phase.whole.label, " ".join([task_id, *title.split()])
    confirm(f"add a box to Phase {phase.label}", [*_contents(plan), box], _contents(parse_plan(added)))
    return added


def add_phase(text: str, label: str, title: str, goal: str, depends: Iterable[str] = ()) -> str:
    """Add a phase in its sorted place. ValueError for a label that is none, or that is taken."""
    plan, depends = parse_plan(text), list(depends)
    for given in (label, *depends):
        if not re.fullmatch(LABEL, given):
            raise ValueError(f"{given!r} is not a phase label such as 2, 1.5, 2a or B")
    if plan.find(label):
        raise ValueError(f"the plan already has a Phase {label}")

    track = [phase for phase in plan.phases if phase.track == plan.phases[-1].track]
    earlier = [phase for phase in track if phase.rank < rank(label)]
    neighbour = earlier[-1] if earlier else track[0] if track else None
    new = _phase_lines(neighbour.level if neighbour else 2, label, title, goal, depends)
    if neighbour and not earlier:
        added = splice(text, [(neighbour.line, neighbour.line - 1, [*new, ""])])
    else:
        added = _insert_block(text, neighbour.end if neighbour else _last_line(text), new)
    confirm(f"add Phase {label}", [*_contents(plan), (label, bool(depends))], _contents(parse_plan(added)))
    return added


def _contents(plan: Plan) -> Iterator[tuple[str, bool | str]]:
    """List by label whether each phase has dependencies, and its boxes."""
    yield from ((phase.label, bool(phase.references)) for phase in plan.with_parts)
    yield from ((phase.label, box.text) for phase in plan.phases for box in phase.boxes)


def _with_item(text: str, phase: Phase, words: str) -> str:
    """Add an item as a sibling of the phase's last outermost box, above the phase's parts."""
    parts = [part.line for part in phase.whole.parts if phase.line < part.line <= phase.end]
    own = [box for box in phase.boxes if not parts or box.line < parts[0]] or phase.boxes
    if not own:
        return _insert_block(text, phase.end, [f"- {words}"])

    lines = text.split("\n")
    last = min(reversed(own), key=lambda box: len(_indent(text, box)))
    indent, bullet = _indent(text, last), last.bullet
    if bullet[0].isdigit():
        bullet = f"{int(bullet[:-1]) + 1}{bullet[-1]}"
    end = last.end
    for number in range(end + 1, phase.end + 1):  # past whatever is nested in the last box
        if lines[number - 1].strip():
            if not lines[number - 1].startswith((indent + " ", indent + "\t")):
                break
            end = number
    return splice(text, [(end + 1, end, [f"{indent}{bullet} {words}"])])


def _phase_lines(level: int, label: str, title: str, goal: str, depends: list[str]) -> list[str]:
    title = re.sub(r"(?<![^ ])#+$", r"\\\g<0>", escape(title))  # closing hashes are no part of a heading
    lines = [f"{'#' * level} Phase {label}" + (title and f": {title}")]
    if goal := escape(goal):
        # Written as an entity, the colon of a goal's own "depends:" starts no field.
        colons = ((found.end() - 1, found.end()) for found in FIELD.finditer(mask(goal)))
        lines.append("> Goal: " + replace_spans(goal, ((at, f"&#{ord(goal[at[0]])};") for at in colons)))
    if depends:
        lines.append("> Depends: " + ", ".join(f"Phase {needed}" for needed in depends))
    return [lines[0], "", *lines[1:]] if lines[1:] else lines


def _insert_block(text: str, after: int, lines: list[str]) -> str:
    """Put lines behind a line, with a blank one between them and each neighbour."""
    is_crowded = "".join(text.removeprefix(BOM).split("\n")[after : after + 1]).strip(" \t\r")
    return splice(text, [set_apart(after, lines, is_followed=bool(is_crowded))])


def _last_line(text: str) -> int:
    """The last line behind which something can be written and seen."""
    return max((block.end for block in blocks(text) if not block.is_left_open), default=0)


def _mark(text: str, task_ids: Iterable[str], old: str, new: str) -> str:
    wanted = set(task_ids)
    boxes = (box for box in parse_plan(text).boxes if box.task_id in wanted and box.state == old)
    return replace_spans(text, (_box(text, box, new) for box in boxes))


def _box(text: str, box: Box, mark: str) -> tuple[tuple[int, int], str]:
    if box.is_drawn:
        place = text.index("[", box.span[0]) + 1
        return (place, place + 1), mark
    return box.span, f"{box.bullet} [{mark}] "


def _indent(text: str, box: Box) -> str:
    return text[text.rfind("\n", 0, box.span[0]) + 1 : box.span[0]]
