"""Edits of the plan: text in, text out, and no other byte changed."""

from __future__ import annotations

import re

from todo_lint.formats.fences import is_left_open
from todo_lint.formats.ids import ID, is_within
from todo_lint.formats.inline import escape, mask
from todo_lint.formats.markdown import blocks
from todo_lint.formats.plan.model import CANCELLED, DONE, OPEN, rank
from todo_lint.formats.plan.parse import FIELD, LABEL, parse_plan
from todo_lint.formats.text import BOM, splice

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from todo_lint.formats.plan.model import Box
    from todo_lint.formats.text import Splice


def empty(name: str) -> str:
    return f"# TODO — {escape(name)}\n"


def tick(text: str, task_ids: Iterable[str]) -> str:
    return _mark(text, task_ids, OPEN, DONE)


def untick(text: str, task_ids: Iterable[str]) -> str:
    return _mark(text, task_ids, DONE, OPEN)


def cancel(text: str, task_ids: Iterable[str]) -> str:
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
    words = f"[ ] {task_id} {escape(title)}".rstrip()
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


def add_phase(text: str, label: str, title: str, goal: str, depends: Iterable[str] = ()) -> str:
    """Add a phase in its sorted place. ValueError for a label that is none, or that is taken."""
    plan, depends = parse_plan(text), list(depends)
    for one in (label, *depends):
        if not re.fullmatch(LABEL, one):
            raise ValueError(f"{one!r} is not a phase label such as 2, 1.5, 2a or B")
    if plan.find(label):
        raise ValueError(f"the plan already has a Phase {label}")

    track = [phase for phase in plan.phases if phase.track == plan.phases[-1].track]
    earlier = [phase for phase in track if phase.rank < rank(label)]
    neighbour = earlier[-1] if earlier else track[0] if track else None
    title = re.sub(r"(?<![^ ])#+$", r"\\\g<0>", escape(title))  # closing hashes are no part of a heading
    new = [f"{'#' * (neighbour.level if neighbour else 2)} Phase {label}" + (title and f": {title}")]
    if goal := escape(goal):
        # Written as an entity, the colon of a goal's own "depends:" starts no field.
        colons = ((found.end() - 1, found.end()) for found in FIELD.finditer(mask(goal)))
        new.append("> Goal: " + replace_spans(goal, ((at, f"&#{ord(goal[at[0]])};") for at in colons)))
    if depends:
        new.append("> Depends: " + ", ".join(f"Phase {one}" for one in depends))
    if neighbour and not earlier:
        above = neighbour.line - 1
        return splice(text, [(above + 1, above, [*new, ""]), *_freed_heading(text, above)])
    return _insert_block(text, neighbour.end if neighbour else _last_line(text), new)


def renumber(text: str, old_id: str, new_id: str) -> str:
    """Give a task and its descendants another ID, wherever the plan names them."""

    def renamed(found: re.Match[str]) -> str:
        return new_id + found[0][len(old_id) :] if is_within(found[0].upper(), old_id) else found[0]

    return re.sub(rf"(?<![A-Za-z0-9]){ID}", renamed, text, flags=re.IGNORECASE | re.ASCII)


def replace_spans(text: str, changes: Iterable[tuple[tuple[int, int], str]]) -> str:
    """Put new text between each pair of offsets. The spans must not overlap."""
    pieces, taken = [], 0
    for (start, stop), new in sorted(changes):
        pieces += [text[taken:start], new]
        taken = stop
    return "".join(pieces) + text[taken:]


def _insert_block(text: str, after: int, lines: list[str]) -> str:
    """Put lines behind a line, with a blank one between them and each neighbour."""
    is_crowded = "".join(text.split("\n")[after : after + 1]).strip(f" \t\r{BOM}")
    padded = [""] * bool(after) + lines + [""] * bool(is_crowded)
    return splice(text, [(after + 1, after, padded), *_freed_heading(text, after)])


def _freed_heading(text: str, after: int) -> list[Splice]:
    """A heading that is nested in a list item would be code once it is parted from the item."""
    below = next((block for block in blocks(text) if block.line > after), None)
    if not below or below.kind != "heading" or below.indent < 4:
        return []
    return [(below.line, below.line, [text.split("\n")[below.line - 1].strip()])]


def _last_line(text: str) -> int:
    """The last line behind which something can be written and seen."""
    return max((block.end for block in blocks(text) if not is_left_open(block.kind, block.text)), default=0)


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
