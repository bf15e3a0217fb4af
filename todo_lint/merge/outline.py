"""A Markdown file as nested units (headings, list items, lines), and the same unit found in two versions."""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from itertools import count

from todo_lint.formats.inline import unescape, without_emphasis
from todo_lint.formats.markdown import blocks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Hashable, Iterable, Sequence

    from todo_lint.formats.markdown import Block

TOP = 0  # the key of the file itself


class Unit:
    """One block. `key` is the same for the same unit in every version."""

    key = -1
    is_new = False
    is_layout = False  # it says nothing, so either side's text will do
    # A unit with an identity (a task's ID, a Req, a phase's label) is that one wherever it stands.
    identity: Hashable = None
    parts: Sequence[str] = ()  # its text in pieces, where the sides may each change another piece

    def __init__(self, block: Block, text: str, gap: int, parent: Unit | None) -> None:
        self.block, self.kind, self.line = block, block.kind, block.line
        self.text, self.gap, self.parent = text, gap, parent  # `gap` counts the blank lines above it
        self.words = without_emphasis(unescape(block.text))
        self.section: Unit | None = parent if not parent or parent.kind == "heading" else parent.section

    @property
    def parent_key(self) -> int:
        return self.parent.key if self.parent else TOP

    @property
    def name(self) -> Hashable:
        return self.kind, self.identity or self.words


def outline(text: str, read: Callable[[str], list[Block]] = blocks) -> list[Unit]:
    lines = text.split("\n")
    units: list[Unit] = []
    above: list[Unit] = []
    end = 0
    for block in read(text):
        while above and not _holds(above[-1], block):
            above.pop()
        own = "\n".join(lines[block.line - 1 : block.end])
        units.append(Unit(block, own, block.line - end - 1, above[-1] if above else None))
        if block.kind in ("heading", "item"):
            above.append(units[-1])
        end = block.end
    return units


def assign_keys(base: list[Unit], *sides: list[Unit]) -> None:
    """Give each unit of a side the key of the base's unit that it continues, or else a new one."""
    for key, unit in enumerate(base, TOP + 1):
        unit.key = key
    added: dict[Hashable, int] = defaultdict(count(len(base) + 1).__next__)  # both sides may add one unit
    for side in sides:
        for is_heading, ways in ((True, _HEADING_WAYS), (False, _BODY_WAYS)):
            old, new = (
                [unit for unit in units if (unit.kind == "heading") == is_heading] for units in (base, side)
            )
            for way in ways:
                old = _match(old, (unit for unit in new if unit.key < 0), way)
            _match_rest(new, _places(base, old), added)


def _holds(unit: Unit, block: Block) -> bool:
    if unit.kind == "heading":
        return block.kind != "heading" or block.level > unit.block.level
    return block.kind != "heading" and block.indent >= unit.block.indent + 2


def _match(old: list[Unit], new: Iterable[Unit], way: Callable[[Unit], Hashable]) -> list[Unit]:
    """Pair, in order, the units that are alike in one way. Returns the old ones left."""
    waiting: dict[Hashable, deque[Unit]] = {}
    for unit in old:
        waiting.setdefault(way(unit), deque()).append(unit)
    taken = set()
    for unit in new:
        if way(unit) and (alike := waiting.get(way(unit))):
            unit.key = alike.popleft().key
            taken.add(unit.key)
    return [unit for unit in old if unit.key not in taken]


def _match_rest(new: list[Unit], places: dict[Hashable, int], added: dict[Hashable, int]) -> None:
    """A unit that stands just where one is missing is that one, reworded. Any other is new."""
    previous: dict[int, int] = {}
    seen: Counter[Hashable] = Counter()
    for unit in new:
        place = (unit.parent_key, previous.get(unit.parent_key), unit.kind)
        if unit.key < 0 and not unit.identity and place in places:
            unit.key = places.pop(place)
        elif unit.key < 0:
            name = (None if unit.identity else unit.parent_key, unit.name)
            seen[name] += 1
            unit.key, unit.is_new = added[name, seen[name]], True
        previous[unit.parent_key] = unit.key


def _places(base: list[Unit], left: list[Unit]) -> dict[Hashable, int]:
    """Each unmatched unit by where it stood: under what, and after what."""
    wanted = {unit.key for unit in left if not unit.identity}
    places: dict[Hashable, int] = {}
    previous: dict[tuple[int, bool], int] = {}
    for unit in base:
        siblings = (unit.parent_key, unit.kind == "heading")
        if unit.key in wanted:
            places[unit.parent_key, previous.get(siblings), unit.kind] = unit.key
        previous[siblings] = unit.key
    return places


# Surest first. A heading's words outlast a renumbering, and its identity a new title.
_HEADING_WAYS: tuple[Callable[[Unit], Hashable], ...] = (
    lambda unit: (unit.parent and unit.parent.words, unit.identity, unit.words),
    lambda unit: (unit.identity, unit.words),
    lambda unit: unit.words,
    lambda unit: unit.identity,
)
_BODY_WAYS: tuple[Callable[[Unit], Hashable], ...] = (
    lambda unit: (unit.section and unit.section.key, unit.parent and unit.parent.name, unit.name),
    lambda unit: (unit.section and unit.section.key, unit.name),
    lambda unit: unit.name,  # moved
)
