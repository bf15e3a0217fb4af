"""The dependency graph as shapes: only the tasks that have an edge, one drawing to a connected group."""

import unicodedata
from dataclasses import dataclass, field
from itertools import accumulate

from todo_lint.formats.changelog.model import Changelog
from todo_lint.report.layers import Cell, lay_out
from todo_lint.report.markup import reread
from todo_lint.report.rows import Row

WIDTH, HEIGHT, GAP, GUTTER, MARGIN = 176, 48, 44, 16, 10
_LETTERS = 24  # of a title, in a node


@dataclass
class Node:
    id: str
    state: str  # a row's, or archived, or unknown
    title: str
    x: int
    y: int

    @property
    def label(self) -> str:
        """The title, cut to fit."""
        start = self.title[: _LETTERS + 1]
        widths = accumulate(2 if unicodedata.east_asian_width(one) in "WF" else 1 for one in start)
        fitting = sum(width <= _LETTERS for width in widths)
        return start if fitting == len(self.title) else start[: fitting - 1].rstrip() + "…"


@dataclass
class Group:
    nodes: dict[str, Node]
    edges: list[tuple[Node, Node, str]] = field(default_factory=list)  # needed, needing, SVG path
    node_size = WIDTH, HEIGHT

    @property
    def size(self) -> tuple[int, int]:
        nodes = self.nodes.values()
        return max(one.x for one in nodes) + WIDTH + MARGIN, max(one.y for one in nodes) + HEIGHT + MARGIN


def groups_of(rows: dict[str, Row], changelog: Changelog) -> list[Group]:
    """In the order that their tasks are taken, so the pressing ones come first."""

    def node(task_id: str, cell: Cell) -> Node:
        if row := rows.get(task_id):
            state, title = row.state, row.title.striptags()
        elif entry := changelog.archive_entry(task_id):
            state, title = "archived", reread(entry.title, entry.text).striptags()
        else:
            state, title = "unknown", "No such task"
        x, y = MARGIN + cell[0] * (WIDTH + GAP), MARGIN + cell[1] * (HEIGHT + GUTTER)
        return Node(task_id, state, title, x, y)

    edges = [(need, row.id) for row in rows.values() for need in dict.fromkeys(row.info["depends"])]
    groups = [Group({one: node(one, cell) for one, cell in cells.items()}) for cells in lay_out(edges)]
    group_of = {task_id: group for group in groups for task_id in group.nodes}
    for need, task_id in edges:
        group = group_of[task_id]
        source, target = group.nodes[need], group.nodes[task_id]
        group.edges.append((source, target, _path(source, target)))
    return groups


def _path(source: Node, target: Node) -> str:
    """An edge that skips a column, or runs back, keeps to the gutter between rows and so crosses no node."""
    start, end = (source.x + WIDTH, source.y + HEIGHT // 2), (target.x, target.y + HEIGHT // 2)
    gutter = target.y - GUTTER // 2 if source.y < target.y else target.y + HEIGHT + GUTTER // 2
    if target.x <= source.x:
        return f"M{start[0]} {start[1]}h6V{gutter}H{end[0] - MARGIN + 1}V{end[1]}H{end[0]}"
    if end[0] - start[0] == GAP:
        return f"M{start[0]} {start[1]}{_bend(start, end)}"
    entry, leaving = (start[0] + GAP, gutter), (end[0] - GAP, gutter)
    return f"M{start[0]} {start[1]}{_bend(start, entry)}H{leaving[0]}{_bend(leaving, end)}"


def _bend(start: tuple[int, int], end: tuple[int, int]) -> str:
    """A curve across one gap. It ends level, where the arrowhead sits."""
    middle = start[0] + GAP // 2 - 3
    return f"C{middle} {start[1]} {middle} {end[1]} {end[0] - 7} {end[1]}h7"
