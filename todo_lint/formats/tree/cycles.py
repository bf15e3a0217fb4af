"""Tasks that wait for each other."""

from __future__ import annotations

from todo_lint.formats.ids import root_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from todo_lint.formats.tree.model import Task, Tree

    Graph = dict[Task, list[Task]]


def cycles(tree: Tree) -> Iterator[list[Task]]:
    """For each knot of tasks, the shortest path from its first task back to that task."""
    graph = {
        task: _waits_for(task, tree) for task in tree.tasks if task.depends or task.children or task.parent
    }
    for knot in _knots(graph):
        first = min(knot, key=lambda task: task.line)
        if path := _round_trip(first, graph, knot):
            yield path


def _waits_for(task: Task, tree: Tree) -> list[Task]:
    """An ancestor's link to another tree is left to the ancestor, so that separate cycles stay apart."""
    trees = {root_of(name) for name in task.depends}
    return [other for other in tree.awaited_by(task) if other.root is task.root or other.id in trees]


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
