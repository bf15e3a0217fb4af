"""Tasks that wait for each other."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from todo_lint.formats.tree.model import Task, Tree

    Graph = dict[Task, list[Task]]


def cycles(tree: Tree) -> Iterator[list[Task]]:
    """For each knot of tasks, the shortest path from its first task back to that task."""
    graph = {task: _waits_for(task, tree) for task in tree.tasks if task.depends or task.children}
    for knot in _knots(graph):
        first = min(knot, key=lambda task: task.line)
        if path := _round_trip(first, graph, knot):
            yield path


def _waits_for(task: Task, tree: Tree) -> list[Task]:
    """Its children and its dependencies. Work in another tree arrives only when that tree's root lands."""
    needed = (tree.by_id[name] for name in task.depends if name in tree.by_id)
    return [*task.children, *(other if other.root is task.root else other.root for other in needed)]


def _knots(graph: Graph) -> Iterator[set[Task]]:
    """The strongly connected components, by Kosaraju's two passes."""
    waiters: Graph = {}
    for task, needed in graph.items():
        for other in needed:
            waiters.setdefault(other, []).append(task)
    seen: set[Task] = set()
    finished = [task for start in graph for task in _post_order(start, graph, seen)]
    seen = set()
    for start in reversed(finished):
        if knot := set(_post_order(start, waiters, seen)):
            yield knot


def _post_order(start: Task, graph: Graph, seen: set[Task]) -> Iterator[Task]:
    if start in seen:
        return
    seen.add(start)
    path = [(start, iter(graph.get(start, ())))]
    while path:
        following = next((task for task in path[-1][1] if task not in seen), None)
        if following:
            seen.add(following)
            path.append((following, iter(graph.get(following, ()))))
        else:
            yield path.pop()[0]


def _round_trip(first: Task, graph: Graph, knot: set[Task]) -> list[Task]:
    came_from: dict[Task, Task] = {}
    queue = [first]
    for task in queue:
        for other in graph.get(task, ()):
            if other in knot and other not in came_from:
                came_from[other] = task
                queue.append(other)
    if first not in came_from:
        return []
    path = [first, came_from[first]]
    while path[-1] is not first:
        path.append(came_from[path[-1]])
    return path[::-1]
