"""What a phase plan means, apart from how it was typed."""

from __future__ import annotations

from functools import cached_property

from todo_lint.formats.ids import root_of
from todo_lint.formats.text import Pattern

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

OPEN, DONE, CANCELLED = " ", "x", "-"

_RUN = Pattern(r"[0-9]+|[A-Z]+")


def rank(label: str) -> tuple[tuple[int, str], ...]:
    """A label's place in the order: 1.9, 1.10, 2, 2a, and then the letters."""
    # Spelt this way, Roman numerals sort as text.
    runs = _RUN.findall(label.upper().replace("IX", "VIIII"))
    return tuple((int(run), "") if run.isdigit() else (10**18, run) for run in runs)


class Box:
    """One checkbox. `span` is the offsets of what stands between its indent and its text: `- [ ] `."""

    __slots__ = ("bullet", "end", "is_drawn", "line", "mark", "span", "state", "task_id", "text")

    def __init__(self, line: int, span: tuple[int, int], bullet: str, mark: str) -> None:
        self.line = self.end = line
        self.span, self.bullet, self.mark = span, bullet, mark
        self.text = ""  # on one line, without escapes
        self.task_id: str | None = None  # the task it follows
        self.state = OPEN
        self.is_drawn = True  # false for a slip such as `-[ ]`, which GitHub shows as text

    @property
    def is_open(self) -> bool:
        return self.state == OPEN

    @property
    def is_done(self) -> bool:
        return self.state == DONE

    @property
    def is_cancelled(self) -> bool:
        return self.state == CANCELLED

    @property
    def root_id(self) -> str | None:
        return self.task_id and root_of(self.task_id)


class Label:
    """A phase's label where the file writes it: in a heading, or after `Depends:`."""

    __slots__ = ("line", "span", "text")

    def __init__(self, text: str, line: int, start: int) -> None:
        self.text, self.line, self.span = text, line, (start, start + len(text))


class Phase:
    """A phase, or a part of one. `boxes` and `depends` include those of its parts."""

    goal: str | None = None
    owner: Phase | None = None  # for a part, the phase that it is a part of
    heading_end = 0  # the underline's line, where there is one
    end = 0  # its last line that is not blank or a rule
    under = 0  # the line of the heading that it stands under
    # Phases of one track are worked in order. Labels that start again under another heading open a new one.
    track = 0

    def __init__(self, written: Label, title: str, line: int, level: int) -> None:
        self.written, self.label, self.rank = written, written.text, rank(written.text)
        self.title, self.line, self.level = title, line, level
        self.references: list[Label] = []  # its own `Depends:`
        self.boxes: list[Box] = []
        self.parts: list[Phase] = []  # at any depth; empty for a part

    @property
    def depends(self) -> list[str]:
        return list(dict.fromkeys(one.text for phase in (self, *self.parts) for one in phase.references))

    @property
    def whole(self) -> Phase:
        return self.owner or self


class Plan:
    """A parsed plan. Parses are shared, so treat it as read-only."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.name: str | None = None  # from `# TODO — name`
        self.phases: list[Phase] = []  # in the file's order, without their parts

    @cached_property
    def boxes(self) -> list[Box]:
        return [box for phase in self.phases for box in phase.boxes]

    @cached_property
    def with_parts(self) -> list[Phase]:
        return [one for phase in self.phases for one in (phase, *phase.parts)]

    @cached_property
    def phase_of(self) -> dict[str, Phase]:
        """The last phase that names each task. A cancelled box names nothing."""
        boxes = ((box, phase) for phase in self.phases for box in phase.boxes)
        return {box.task_id: phase for box, phase in boxes if box.task_id and not box.is_cancelled}

    def find(self, label: str, track: int | None = None) -> Phase | None:
        """The phase or part with this label: the track's own if it has one, else the first."""
        return self._by_label.get((track, rank(label))) or self._by_label.get((None, rank(label)))

    def waits_for(self, task_ids: Iterable[str], root_id: str) -> Phase | None:
        """The first phase, before one that names any of the tasks, with an open box outside the tree."""
        for task_id in task_ids:
            if named := self.phase_of.get(task_id):
                for root, phase in self._first_open.get(named.track, {}).items():
                    if root != root_id and phase.line < named.line:
                        return phase
        return None

    @cached_property
    def _by_label(self) -> dict[tuple[int | None, object], Phase]:
        ordered = reversed([*self.phases, *self.with_parts])
        return {(track, phase.rank): phase for phase in ordered for track in (None, phase.track)}

    @cached_property
    def _first_open(self) -> dict[int, dict[str | None, Phase]]:
        """Per track, where the first two trees with an open box have it: one of two is always another's."""
        tracks: dict[int, dict[str | None, Phase]] = {}
        for phase in self.phases:
            first = tracks.setdefault(phase.track, {})
            for box in phase.boxes:
                if box.is_open and len(first) < 2:
                    first.setdefault(box.root_id, phase)
        return tracks
