"""What waits for what, as shapes: the tasks and phases that have an edge, a drawing to a connected group."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

from todo_lint.report.history import History
from todo_lint.report.layers import Cell, lay_out
from todo_lint.report.phases import PhaseCard
from todo_lint.report.rows import Row
from todo_lint.steps.board import Cause

WIDTH, HEIGHT, GAP, GUTTER, MARGIN = 176, 48, 44, 16, 10
_LETTERS = 23  # of a title, in a node
_STEEPEST = 2 * (HEIGHT + GUTTER)  # the fall of a curve


@dataclass
class Node:
    id: str  # the anchor of its task or phase
    name: str
    state: str  # a row's, or archived, phase or unknown
    status: str  # the state in words, or a phase's count
    title: str
    x: int
    y: int
    needed_by: list[str] = field(default_factory=list)  # the tasks that do not merely inherit the need

    @property
    def label(self) -> str:
        """The title, cut to fit."""
        start = self.title[: _LETTERS + 1]
        widths = accumulate(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in start)
        fitting = sum(width <= _LETTERS for width in widths)
        return start if fitting == len(self.title) else start[: fitting - 1].rstrip() + "…"


class Edge(NamedTuple):
    needed: Node
    needing: Node
    is_inherited: bool
    path: str  # in SVG


@dataclass
class Group:
    nodes: dict[str, Node]
    edges: list[Edge] = field(default_factory=list)
    node_size = WIDTH, HEIGHT

    @property
    def size(self) -> tuple[int, int]:
        nodes = self.nodes.values()
        return max(node.x for node in nodes) + WIDTH + MARGIN, max(node.y for node in nodes) + HEIGHT + MARGIN


def groups_of(rows: dict[str, Row], phases: dict[str, PhaseCard], history: History) -> list[Group]:
    """Return the groups in the order that their tasks are taken, so the pressing ones come first."""

    def node(anchor: str, cell: Cell) -> Node:
        x, y = MARGIN + cell[0] * (WIDTH + GAP), MARGIN + cell[1] * (HEIGHT + GUTTER)
        if phase := phases.get(anchor):
            count = f"{phase.done}/{phase.total}"
            return Node(anchor, f"Phase {phase.label}", "phase", count, phase.title.striptags(), x, y)
        if row := rows.get(anchor):
            return Node(anchor, anchor, row.state, row.state, row.title.striptags(), x, y)
        if line := history.finished.get(anchor):
            return Node(anchor, anchor, "archived", "archived", line.text.striptags(), x, y)
        return Node(anchor, anchor, "unknown", "unknown", "No such task", x, y)

    edges = {
        (need, row.id): is_inherited for row in rows.values() for need, is_inherited in _needs(row, rows)
    }
    groups = [
        Group({anchor: node(anchor, cell) for anchor, cell in cells.items()})
        for cells in lay_out(list(edges))
    ]
    group_of = {anchor: group for group in groups for anchor in group.nodes}
    for (need, task_id), is_inherited in edges.items():
        group = group_of[task_id]
        source, target = group.nodes[need], group.nodes[task_id]
        group.edges.append(Edge(source, target, is_inherited, _path(source, target)))
        if not is_inherited:
            source.needed_by.append(task_id)
    return groups


def _needs(row: Row, rows: dict[str, Row]) -> Iterator[tuple[str, bool]]:
    """Yield all that a task depends on or waits for, and whether it has that from an ancestor."""
    own, parent = row.info["depends"], rows.get(row.info["parent"] or "")
    yield from ((need, False) for need in own)
    for wait in row.waits:
        if wait.cause is Cause.PHASE:
            yield wait.anchor, bool(parent and wait in parent.waits)
        elif wait.cause is Cause.DEPENDENCY and wait.anchor not in own:
            yield wait.anchor, True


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
    middle, fall = start[0] + GAP // 2 - 3, end[1] - start[1]
    if abs(fall) > _STEEPEST:
        # Steep curves from one node would smear into a band, so they share a stem.
        turn = 10 if fall > 0 else -10
        return f"Q{middle} {start[1]} {middle} {start[1] + turn}V{end[1] - turn}q0 {turn} 10 {turn}H{end[0]}"
    return f"C{middle} {start[1]} {middle} {end[1]} {end[0] - 7} {end[1]}h7"
