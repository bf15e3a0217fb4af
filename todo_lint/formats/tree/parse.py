"""Text to a Tree. A command parses several versions of one file, so the roots they share are read once."""

from __future__ import annotations

from bisect import bisect_left
from functools import lru_cache
from itertools import chain
from operator import indexOf, ne

from todo_lint.formats.markdown import blocks
from todo_lint.formats.tree.model import Tree
from todo_lint.formats.tree.sections import SectionReader, read_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from todo_lint.formats.tree.model import Task

_latest = Tree("")  # the last faultless tree with tasks


@lru_cache(maxsize=8)
def parse_tree(text: str) -> Tree:
    """The result is shared between callers, and its tasks between trees: never change either."""
    global _latest
    tree = _read_changed_roots(text, _latest) or read_file(text)
    tree.by_id = {task.id: task for task in tree.tasks}
    if len(tree.by_id) < len(tree.tasks):
        tree.by_id.update((task.id, task) for task in reversed(tree.tasks))
    if tree.roots and not tree.faults:
        _latest = tree
    return tree


def _read_changed_roots(text: str, known: Tree) -> Tree | None:
    """The tree, if it is faultless and differs from the known one only below its first header."""
    if not known.roots:
        return None
    tree = Tree(text)
    top = _shared(tree.lines, known.lines)
    bottom = _shared(reversed(tree.lines[top:]), reversed(known.lines[top:]))
    starts = [root.line for root in known.roots]
    # Reading resumes at a header that did not change, and stops at the next one after the change.
    first = bisect_left(starts, top + 1) - 1
    last = bisect_left(starts, len(known.lines) - bottom + 1)
    if first < 0 and top < starts[0] - 1:
        return None
    first = max(first, 0)
    shift = len(tree.lines) - len(known.lines)
    stop = starts[last] - 1 + shift if last < len(starts) else len(tree.lines)

    tree.is_task_tree, tree.lanes, tree.lane_lines = True, known.lanes, known.lane_lines
    tree.lanes_heading, tree.tree_heading = known.lanes_heading, known.tree_heading
    tree.roots = known.roots[:first]
    tree.tasks = known.tasks[: known.tasks.index(known.roots[first])]
    found = blocks("\n".join(tree.lines[starts[first] - 1 : stop]), starts[first])
    if any(block.kind == "heading" for block in found):
        return None
    SectionReader(tree).read(found)
    if tree.faults:
        return None
    below = known.tasks[known.tasks.index(known.roots[last]) :] if last < len(starts) else []
    below = _moved(below, shift) if shift else below
    tree.tasks += below
    tree.roots += [task for task in below if not task.parent]
    return tree


def _shared(these: Iterable[str], those: Iterable[str]) -> int:
    """How many lines the two have in common at the start."""
    return indexOf(chain(map(ne, these, those), [True]), True)


def _moved(tasks: list[Task], shift: int) -> list[Task]:
    twins: dict[Task, Task] = {}
    for task in tasks:
        twin = twins[task] = task.copy()
        twin.line += shift
        twin.children = []
        if task.parent:
            twin.parent = twins[task.parent]
            twin.parent.children.append(twin)
    return list(twins.values())
