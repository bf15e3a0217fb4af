"""Laying a directed graph out on a grid, in near-linear time. Edges point to the right, cycles aside."""

from collections import defaultdict
from statistics import fmean

Graph = dict[str, list[str]]  # node: the nodes that it points to
Cell = tuple[int, int]  # column, row

_REACH = 3  # rows


def lay_out(edges: list[tuple[str, str]]) -> list[dict[str, Cell]]:
    """Each connected group, with a cell of its own for every node."""
    after: Graph = {node: [] for edge in edges for node in edge}
    before: Graph = {node: [] for node in after}
    for source, target in edges:
        after[source].append(target)
        before[target].append(source)
    return [_cells(_columns(group, before, after), before, after) for group in _groups(before, after)]


def _groups(before: Graph, after: Graph) -> list[list[str]]:
    """Return the connected groups. Each is depth first, which keeps neighbours close together in a column."""
    groups, seen = [], set()
    for first in after:
        group, pending = [], [first]
        while pending:
            if (node := pending.pop()) not in seen:
                seen.add(node)
                group.append(node)
                pending += reversed([*after[node], *before[node]])
        groups.append(group)
    return [group for group in groups if group]


def _columns(group: list[str], before: Graph, after: Graph) -> list[list[str]]:
    unmet = {node: len(before[node]) for node in group}
    free = [node for node in group if not unmet[node]]
    column: dict[str, int] = {}
    stuck = iter(group)
    while len(column) < len(group):
        # Only a cycle leaves no node free, and any of the rest will do to break it.
        node = free.pop() if free else next(stuck)
        if node in column:
            continue
        column[node] = max((column[source] + 1 for source in before[node] if source in column), default=0)
        for target in after[node]:
            unmet[target] -= 1
            if not unmet[target]:
                free.append(target)
    # Edges get shorter when a node that more leave than enter stands just before its first successor.
    for node in reversed(list(column)):
        if len(after[node]) >= len(before[node]):
            column[node] = max(column[node], min(column[target] for target in after[node]) - 1)
    columns = defaultdict(list)
    for node in group:
        columns[column[node]].append(node)
    return [columns[place] for place in sorted(columns)]


def _cells(columns: list[list[str]], before: Graph, after: Graph) -> dict[str, Cell]:
    """Sweep to and fro, putting each node as near as it can go to the middle of its neighbours."""
    rows = {node: row for nodes in columns for row, node in enumerate(nodes)}
    height = max(map(len, columns))
    forth, back = (columns, before), (columns[::-1], after)
    for sweep, neighbours in (forth, back, forth, back, forth):
        for nodes in sweep:
            wishes = {node: _middle([rows[other] for other in neighbours[node] or [node]]) for node in nodes}
            row = -1
            for rank, node in enumerate(sorted(nodes, key=lambda node: (wishes[node], rows[node]))):
                rows[node] = row = min(max(row + 1, int(wishes[node])), height - len(nodes) + rank)
    return {node: (column, rows[node]) for column, nodes in enumerate(columns) for node in nodes}


def _middle(rows: list[int]) -> float:
    """Return the row for a node whose neighbours are in these.

    The middle of a wide fan would be out of sight, so its node stays near the top.
    """
    return min(fmean(rows), min(rows) + _REACH)
