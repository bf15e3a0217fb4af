"""Read a phase plan, however loosely it is written: its phases, their boxes and their dependencies."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache

from todo_lint.formats.ids import ID, root_of
from todo_lint.formats.markdown import Block, blocks, mask, take_comments, unescape
from todo_lint.formats.text import Pattern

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
        return list(dict.fromkeys(label.text for phase in (self, *self.parts) for label in phase.references))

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
        return [part for phase in self.phases for part in (phase, *phase.parts)]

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


# From text to a Plan

# 2, 1.5, 2a, B or IV. It must not run on into a word.
LABEL = (
    r"(?:[0-9]{1,9}[A-Za-z]?|[IVX]{2,5}|[A-Za-z][0-9]{0,9})"
    r"(?:[.-][0-9]{1,9}[A-Za-z]?|\.[A-Za-z]){0,5}(?![A-Za-z0-9])"
)
_HEADING = Pattern(rf"(?:[\W_]|[0-9]\ufe0f?\u20e3)*?(?i:phase)(?:[\s*_]+|-?(?=[0-9]))({LABEL})[*_~`\]]*")
_SHORTCODE = Pattern(r":[a-z0-9_+-]{1,40}:")
_SEPARATORS = ":：.-–—"
_BOX = Pattern(
    r"([\ufeff \t>]*+)([-*+]|[0-9]{1,9}[.)])([ \t]*+)\\?\[( *+[^\\\]0-9]? *+)\\?\](?![(:])([ \t]*+)"
)
_TASK = Pattern(rf"[*_`~\\\[]*({ID})(?![A-Za-z0-9])", re.IGNORECASE | re.ASCII)
FIELD = Pattern(r"(?i)(?<![a-z])(?:(goal|목표)|depends(?: on)?|의존)[*_]{0,2} ?[:：][*_]{0,2}")
_REFERENCE = Pattern(rf"(?<![A-Za-z])(?i:phases?)[\s>*_]*+(?<![A-Za-z](?=[A-Za-z]))({LABEL})")
# A label with no "Phase" before it counts only where it is plainly an item of a list.
_BARE_REFERENCE = Pattern(rf"(?:[\s>*_,&/+~–]|and\b)*+({LABEL})(?=[\s*_]*+(?:[,&/+~–.;|()]|and\b|$))")


@lru_cache(maxsize=8)
def parse_plan(text: str) -> Plan:
    """Parse a plan. The result is shared between callers."""
    plan = Plan(text)
    found = blocks(text) if text else []
    above: list[tuple[Block, Phase | None]] = []  # the headings over this block, each with its phase
    quotes: list[tuple[Phase, Block, Block]] = []  # each run of `>` lines: its first and last block
    punctuated: set[str] = set()
    for block in found:
        if block.kind == "heading":
            while above and above[-1][0].level >= block.level:
                above.pop()
            if phase := _phase(text, block, punctuated):
                _place(plan, phase, above)
            elif block.level == 1 and plan.name is None:
                plan.name = _name(block.text)
            above.append((block, phase))
        inside = [phase for _, phase in above if phase]
        # What is added to a phase must go above a block that is left open, so that is no part of it.
        if not inside or block.kind == "rule" or block.is_left_open:
            continue
        boxes = boxes_of(text, block)
        for phase in inside:
            phase.end = block.end
            phase.boxes += boxes
        if block.kind == "text" and block.text.startswith(">") and not boxes:
            continues = bool(quotes) and quotes[-1][2].end + 1 == block.line
            quotes.append((inside[-1], quotes.pop()[1] if continues else block, block))
    has_dashes = any("-" in phase.label for phase in plan.with_parts)
    for phase, first, last in quotes:
        _read_quote(phase, text[first.start : _stop(text, last)], first, has_dashes)
    return plan


def _name(title: str) -> str | None:
    """The name in `TODO — name`, which may stand behind emoji and have another dash."""
    lead = title[: title.lower().find("todo")]
    rest = title[len(lead) + len("todo") :].lstrip("* ")
    is_title = not any(map(str.isalnum, lead)) and rest.startswith(tuple(_SEPARATORS))
    return (_plain(rest.lstrip(_SEPARATORS)) or None) if is_title else None


def _phase(text: str, heading: Block, punctuated: set[str]) -> Phase | None:
    words = heading.text
    shortcode = _SHORTCODE.match(words) if words.startswith(":") else None
    found = _HEADING.match(words, shortcode.end() if shortcode else 0)
    if not found:
        return None
    label, rest = found[1], words[found.end() :]
    if rest.lstrip()[:1] in _SEPARATORS:
        punctuated.add(label)
    elif rest[0] in "'’" or (rest.lstrip()[0].isalpha() and (label in punctuated or label[0].islower())):
        return None  # "Phase 1 notes" after "Phase 1: Storage", or "Phase a rollout in", is prose
    rest = rest.lstrip()
    title = rest
    if rest.startswith("-"):
        title = rest.lstrip("-")
    elif rest[:1] in _SEPARATORS:
        title = rest[1:]
    for mark in ("**", "__", "~~"):
        if title.count(mark) % 2 or words.count(mark, 0, found.end()) % 2:
            title = title.replace(mark, "", 1)
    lead = max(text.find(words[: found.end(1)], heading.start), heading.start)
    written = Label(label, heading.line, lead + found.start(1))
    phase = Phase(written, _plain(title), heading.line, heading.level)
    phase.heading_end = heading.end
    return phase


def _place(plan: Plan, phase: Phase, above: list[tuple[Block, Phase | None]]) -> None:
    phase.under = above[-1][0].line if above else 0
    phase.owner = next((outer for _, outer in above if outer), None)
    if phase.owner:
        phase.track = phase.owner.track
        phase.owner.parts.append(phase)
        return
    if plan.phases:
        previous = plan.phases[-1]
        starts_again = previous.under != phase.under and phase.rank <= previous.rank
        phase.track = previous.track + 1 if starts_again else previous.track
    plan.phases.append(phase)


def boxes_of(text: str, block: Block) -> list[Box]:
    """Read a block's boxes: one at most, unless slips such as `-[ ]` pass for its continuation."""
    if block.kind not in ("item", "text") or "[" not in block.text:
        return []
    boxes: list[tuple[Box, list[str]]] = []
    start = block.start
    for number, line in enumerate(text[start : _stop(text, block)].split("\n"), block.line):
        found = _BOX.match(line)
        if found and (found[3] or found[4].strip() in "xX"):
            box = Box(number, (start + found.end(1), start + found.end()), found[2], found[4].strip() or OPEN)
            rest = line[found.end() :].strip()
            box.is_drawn = bool(found[3] and len(found[4]) == 1 and (found[5] or not rest))
            boxes.append((box, [rest]))
        elif boxes:
            boxes[-1][0].end = number
            boxes[-1][1].append(line.strip())
        start += len(line) + 1
    for box, lines in boxes:
        _read_box(box, " ".join(lines).strip())
    return [box for box, _ in boxes]


def _read_box(box: Box, text: str) -> None:
    task = _TASK.match(text) if "-" in text else None
    box.text, box.task_id = _plain(text), task[1].upper() if task else None
    title = text[task.end() :].lstrip("*_`\\]: ") if task else text
    is_struck = text.lstrip("*_").startswith("~~") or (title.startswith("~~") and title.endswith("~~"))
    if box.mark == CANCELLED or (is_struck and text.count("~~") > 1):
        box.state = CANCELLED
    elif box.mark in "xX":
        box.state = DONE


def _read_quote(phase: Phase, quote: str, first: Block, has_dashes: bool) -> None:
    """Read the goal and the dependencies, which may share a line or be wrapped over several."""
    fields = list(FIELD.finditer(mask(quote)))
    line, counted = first.line, 0
    for field, stop in zip(
        fields, [*(following.start() for following in fields[1:]), len(quote)], strict=False
    ):
        if field[1]:
            opening, *wrapped = quote[field.end() : stop].split("\n")
            words = " ".join([opening.strip(), *(row.lstrip("> \t").strip() for row in wrapped)])
            words = words.rstrip(" *_").rstrip(" (|·,;/—–-") if stop < len(quote) else words
            phase.goal = phase.goal or _plain(words) or None
            continue
        for label, start in _references(quote[field.end() : stop]):
            start += field.end()
            line, counted = line + quote.count("\n", counted, start), start
            # "Phase 1-3" is a range, unless the plan's own labels look like that.
            for single in [label] if has_dashes else label.split("-"):
                phase.references.append(Label(single, line, first.start + start))
                start += len(single) + 1


def _references(value: str) -> Iterator[tuple[str, int]]:
    """Labels and their offsets in "Phase 1, Phase 2", "Phases 1 and 2" or "1, 2"."""
    lines = value.split("\n")
    # A following line belongs to the list only if the list was cut short by wrapping.
    kept = 1
    while kept < len(lines) and lines[kept - 1].strip().lower().endswith(("phase", "phases", ",", "and")):
        kept += 1
    if not lines[0].strip():  # the whole list was wrapped onto the next line
        kept += 1
    value = "\n".join(lines[:kept])
    if value.strip(" *_\r").lower().startswith(("none", "nothing", "n/a", "없음")):
        return
    position = 0
    while found := _BARE_REFERENCE.match(value, position) or _REFERENCE.search(value, position):
        yield found[1], found.start(1)
        position = found.end()


def _plain(text: str) -> str:
    return unescape(take_comments(text)[0] if "<!--" in text else text)


def _stop(text: str, block: Block) -> int:
    """The offset of the end of the block's last line."""
    position = block.start
    for _ in range(block.end - block.line + 1):
        position = text.find("\n", position) + 1 or len(text) + 1
    return position - 1
