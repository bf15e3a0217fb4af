"""What surrounds the tasks on the page: the project's name, its phases and its history."""

from dataclasses import dataclass
from itertools import islice

from markupsafe import Markup

from todo_lint.formats.changelog.model import Changelog, Section
from todo_lint.formats.ids import ID
from todo_lint.formats.markdown import headings
from todo_lint.formats.plan.model import Box, Plan
from todo_lint.formats.progress import box_counts, current_phase
from todo_lint.formats.text import Pattern
from todo_lint.repo.snapshot import README, Snapshot
from todo_lint.report.markup import reread

RELEASES, ENTRIES = 20, 100  # the most that the history shows, and of each release

_LEADING_ID = Pattern(rf"(?i)^[*_`\[]*{ID}[*_`\]:]*\s*")
_PLAIN_NAME = Pattern(r"[^\[\]<>*`\\]{1,60}")


@dataclass
class Line:
    """A box of the plan, or an entry of the changelog."""

    id: str | None
    text: Markup
    kind: str  # a box is open, done or cancelled; an entry has its heading here


@dataclass
class PhaseCard:
    label: str
    title: Markup
    goal: Markup
    depends: list[str]
    done: int
    total: int
    is_current: bool
    boxes: list[Line]


@dataclass
class Release:
    name: str
    date: str | None
    count: int
    entries: list[Line]


def project_name(files: Snapshot) -> str:
    """The plan's name for it, else the README's. The folder's would differ from clone to clone."""
    first = next(headings(files.text(README) or ""), None)
    is_name = first and first.level == 1 and _PLAIN_NAME.fullmatch(first.text)
    return files.plan.name or (first.text if first and is_name else "Backlog")


def phases_of(plan: Plan) -> list[PhaseCard]:
    lines, current = plan.text.split("\n"), current_phase(plan)
    cards = []
    for phase in plan.phases:
        source = "\n".join(lines[phase.line - 1 : phase.end])
        title, goal = reread(phase.title, source), reread(phase.goal or "", source)
        boxes = [_box(box, lines[box.line - 1]) for box in phase.boxes]
        cards.append(
            PhaseCard(phase.label, title, goal, phase.depends, *box_counts(phase), phase is current, boxes)
        )
    return cards


def history_of(changelog: Changelog) -> tuple[list[Release], bool]:
    """The newest releases that hold anything, and whether there are older ones."""
    sections = list(islice((one for one in changelog.walk() if one.entries), RELEASES + 1))
    return [_release(section) for section in sections[:RELEASES]], len(sections) > RELEASES


def _box(box: Box, source: str) -> Line:
    text = _LEADING_ID.sub("", box.text) if box.task_id else box.text
    kind = "done" if box.is_done else "open" if box.is_open else "cancelled"
    return Line(box.task_id, reread(text, source), kind)


def _release(section: Section) -> Release:
    """Archived tasks come before ordinary entries, so that they are the last to be cut."""
    entries = sorted(section.entries, key=lambda entry: not entry.id)[:ENTRIES]
    lines = [
        Line(one.id, reread(one.title if one.id else one.text, one.text), one.heading) for one in entries
    ]
    return Release(section.name, section.date, len(section.entries), lines)
