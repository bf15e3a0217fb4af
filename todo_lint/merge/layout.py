"""A task tree as keyed pieces of text, and putting merged pieces back on the page with their comments."""

from __future__ import annotations

from collections import Counter
from itertools import pairwise

from todo_lint.formats.markdown import blocks
from todo_lint.formats.tree.edit import lines_between

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.formats.tree.model import Tree

    # (task ID, line's name), (LANE, name), (HEADING, which) or (NOTE, its words and which repeat)
    Key = tuple[str, str]

LANE, HEADING, NOTE = "lane", "heading", "note"
TITLE, LANES, TASKS, END = ((HEADING, name) for name in ("title", "lanes", "tasks", "end"))


class Piece:
    def __init__(self, lines: list[str], indent: int, previous: Key | None, gap: list[str]) -> None:
        self.lines, self.indent = lines, indent
        self.previous, self.gap = previous, gap  # the piece above, and the blank lines after that


def pieces_of(tree: Tree) -> dict[Key, Piece]:
    """Every heading, lane, header, field, comment and fence, in order, and last an empty END."""
    keys = {task.lines_of(name)[0]: (task.id, name) for task in tree.tasks for name in task.offsets}
    keys |= {first: (LANE, name) for name, (first, _) in tree.lane_lines.items()}
    headings = {tree.lanes_heading: LANES, tree.tree_heading: TASKS}
    repeats: Counter[str] = Counter()
    pieces: dict[Key, Piece] = {}
    previous, end = None, 0
    for block in blocks(tree.text):
        # A field that was typed without its bullet is a part of the block above it.
        starts = [block.line, *(line for line in range(block.line + 1, block.end + 1) if line in keys)]
        for start, stop in pairwise([*starts, block.end + 1]):
            key = headings.get(block.end, TITLE) if block.kind == "heading" else keys.get(start)
            if not key:
                words = " ".join(block.text.split())
                repeats[words] += 1
                key = NOTE, f"{repeats[words]} {words}"
            gap = lines_between(tree, end + 1, start - 1)
            pieces[key] = Piece(lines_between(tree, start, stop - 1), block.indent, previous, gap)
            previous, end = key, stop - 1
    pieces[END] = Piece([], 0, previous, lines_between(tree, end + 1, len(tree.lines) - 1))
    return pieces


def lay_out(merged: dict[Key, list[str]], base: dict[Key, Piece], *sides: dict[Key, Piece]) -> list[str]:
    """The merged pieces as lines, with the notes that neither side removed and the sides' blank lines."""
    merged = merged | {END: []}
    above: dict[Key, dict[Key, list[str]]] = {}
    below: dict[Key, dict[Key, list[str]]] = {}
    placed = {key for key in base if any(key not in side for side in sides)}
    for side in sides:
        _place_notes(side, merged, placed, above, below)
    lines: list[str] = []
    previous = None
    for anchor, own in merged.items():
        for key, text in (*above.get(anchor, {}).items(), (anchor, own), *below.get(anchor, {}).items()):
            lines += _gap(previous, key, sides) + text
            previous = key
    return lines


def _place_notes(
    side: dict[Key, Piece],
    merged: dict[Key, list[str]],
    placed: set[Key],
    above: dict[Key, dict[Key, list[str]]],
    below: dict[Key, dict[Key, list[str]]],
) -> None:
    """A note stays under the piece that it is nested in, or else over the next piece that is left."""
    waiting: dict[Key, Piece] = {}
    last = TITLE
    for key, piece in side.items():
        if key[0] == NOTE:
            if key not in placed:
                placed.add(key)
                waiting[key] = piece
        elif key not in merged:
            last = key
        else:
            for name, note in waiting.items():
                if note.indent > piece.indent and last in merged:
                    below.setdefault(last, {})[name] = note.lines
                else:
                    excess = " " * (note.indent - piece.indent)
                    above.setdefault(key, {})[name] = [line.removeprefix(excess) for line in note.lines]
            waiting, last = {}, key


def _gap(previous: Key | None, key: Key, sides: tuple[dict[Key, Piece], ...]) -> list[str]:
    pieces = [side[key] for side in sides if key in side]
    for piece in pieces:
        if piece.previous == previous:
            return piece.gap
    if not previous or key == END:
        return []
    if HEADING in (previous[0], key[0]):
        return [""]
    return next((piece.gap for piece in pieces if piece.previous and piece.previous[0] != HEADING), [])
