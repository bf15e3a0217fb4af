"""The plan's phases as the page shows them."""

from dataclasses import dataclass

from markupsafe import Markup

from todo_lint.formats.ids import ID
from todo_lint.formats.plan.model import Box, Phase, Plan
from todo_lint.formats.progress import box_counts, current_phase
from todo_lint.formats.text import Pattern
from todo_lint.report.markup import reread

_LEADING_ID = Pattern(rf"(?i)^[*_`\[]*{ID}[*_`\]:]*\s*")


@dataclass
class BoxLine:
    id: str | None
    text: Markup
    state: str  # open, done or cancelled


@dataclass
class PhaseCard:
    label: str
    title: Markup
    goal: Markup
    depends: list[str]
    done: int
    total: int
    is_current: bool
    boxes: list[BoxLine]


def phases_of(plan: Plan) -> dict[str, PhaseCard]:
    """Return the cards by their anchors."""
    lines, current = plan.text.split("\n"), current_phase(plan)
    cards = {}
    for phase in plan.phases:
        source = "\n".join(lines[phase.line - 1 : phase.end])
        title, goal = reread(phase.title, source), reread(phase.goal or "", source)
        boxes = [_box(box, lines[box.line - 1]) for box in phase.boxes]
        cards[anchor_of(plan, phase)] = PhaseCard(
            phase.label, title, goal, phase.depends, *box_counts(phase), phase is current, boxes
        )
    return cards


def anchor_of(plan: Plan, phase: Phase) -> str:
    """`phase-2`. A later phase with the same label has its line too."""
    suffix = "" if plan.find(phase.label) is phase else f"-line-{phase.line}"
    return f"phase-{phase.label}{suffix}"


def _box(box: Box, source: str) -> BoxLine:
    text = _LEADING_ID.sub("", box.text) if box.task_id else box.text
    state = "done" if box.is_done else "open" if box.is_open else "cancelled"
    return BoxLine(box.task_id, reread(text, source), state)
