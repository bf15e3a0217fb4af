"""What a task tree means, apart from how it was typed."""

from __future__ import annotations

from collections.abc import Iterator

from todo_lint.formats.ids import is_within, root_of
from todo_lint.formats.markdown import unescape, without_emphasis
from todo_lint.formats.text import BOM, Splice

OPEN, ACTIVE, BLOCKED, DONE = " ", "/", "!", "x"
PRIORITIES = ("P0", "P1", "P2")
TIERS = ("low", "mid", "high")
STATE_ITEMS = ("attempts", "baseline", "tier", "hyp", "branch", "no git", "files", "docs", "next")
SIZES = ("S", "M", "L", "XL")
DEFAULT_LANE = "main"
MANUAL = "n/a (manual)"
TITLE = "Active Backlog"
PLACEHOLDER = "false"  # the command that older versions gave to a task that was added without one
PLAIN_CRITERIA = "this is done"  # for a task that came with a title alone

HEADER, DONE_WHEN, LINKS, STATE, BLOCKED_BY = "header", "Done when", "Links", "State", "Blocked"
# The lines of a task, in order, and the attributes that each holds.
LINES = {
    HEADER: ("id", "marker", "priority", "complexity", "size", "title"),
    DONE_WHEN: ("criteria", "commands", "regression", "is_manual"),
    LINKS: ("ref", "depends", "origin", "lane", "owner"),
    STATE: ("state",),
    BLOCKED_BY: ("blocked",),
}
FIELDS = (DONE_WHEN, LINKS, STATE, BLOCKED_BY)


class Task:
    """One task. Text is held as its reader sees it, without escapes."""

    marker = OPEN
    title = ""
    priority: str | None = None  # on roots only
    complexity = "mid"
    size: str | None = None

    criteria = ""
    commands: tuple[str, ...] = ()
    regression: str | None = None
    is_manual = False  # it has no command, and a person signs it off

    ref: str | None = None
    depends: tuple[str, ...] = ()
    origin: str | None = None  # `From:`
    lane: str | None = None
    owner: str | None = None

    # (reason, command and error or "n/a (manual)", action needed)
    blocked: tuple[str, str, str] | None = None

    parent: Task | None = None
    line = 0  # the header's
    level = 0
    indent = 0  # the header's, as typed
    reach = 0  # from the header to the last field or comment that belongs to it

    def __init__(self, task_id: str) -> None:
        self.id = task_id
        # Each State item's value, by its name in STATE_ITEMS: {"attempts": "1/3", "no git": ""}.
        self.state: dict[str, str] = {}
        self.children: list[Task] = []
        # The first and last line of the header and of each field, counted from the header.
        self.offsets: dict[str, tuple[int, int]] = {}
        # The Markdown that free text was read from, so that an edit beside it keeps its markup.
        self.typed: dict[str, str] = {}

    @property
    def end(self) -> int:
        """The last of its own lines, children aside."""
        return self.line + max((last for _, last in self.offsets.values()), default=0)

    @property
    def span(self) -> tuple[int, int]:
        return self.line, self.end

    @property
    def extent(self) -> tuple[int, int]:
        """The first and last line of its subtree, with the comments nested in it."""
        return self.line, max(task.line + task.reach for task in self.subtree())

    def lines_of(self, field: str) -> tuple[int, int]:
        """The first and last line of a field, or of the header where there is no such field."""
        first, last = self.offsets.get(field) or self.offsets[HEADER]
        return self.line + first, self.line + last

    def place(self, field: str = HEADER) -> tuple[int, int]:
        """The line and column for a finding about a field."""
        line = self.lines_of(field)[0]
        return line, self.indent + (1 if line == self.line else 3)

    def meaning(self, *lines: str) -> list[object]:
        """What the named lines say, or all of them, in a form that no formatter changes."""
        return [self.value(name) for line in lines or LINES for name in LINES[line]]

    def value(self, name: str) -> object:
        """One attribute, in a form that no formatter changes."""
        value = getattr(self, name)
        return value if name in ("commands", "regression") else _unformatted(value)

    def copy(self) -> Task:
        """A shallow copy: replace its attributes, and do not change them in place."""
        twin = Task.__new__(Task)
        twin.__dict__ = self.__dict__.copy()
        return twin

    @property
    def true_size(self) -> str | None:
        """Its size, corrected where it does not match its children."""
        if not self.size or (not self.children and self._will_split):
            return self.size
        if not self.children:
            return "S" if self.size == "S" else "M"
        return "XL" if any(child.children or child._will_split for child in self.children) else "L"

    @property
    def has_check(self) -> bool:
        """Whether it has a command that could prove it."""
        return self.commands not in ((), (PLACEHOLDER,))

    @property
    def has_ordered_state(self) -> bool:
        return list(self.state) == sorted(self.state, key=STATE_ITEMS.index)

    @property
    def _will_split(self) -> bool:
        return self.state.get("next") == "decompose"

    @property
    def root(self) -> Task:
        return self.lineage()[0]

    @property
    def branch(self) -> str | None:
        """The branch that its State names. On a root, that is the claim."""
        return self.state.get("branch", "").partition(" from ")[0] or None

    @property
    def branched_from(self) -> str | None:
        return self.state.get("branch", "").partition(" from ")[2] or None

    @property
    def needs(self) -> list[str]:
        """What it and its ancestors depend on. A task's own descendants are no obstacle to each other."""
        return [
            name
            for task in self.lineage()
            for name in task.depends
            if task is self or not is_within(name, task.id)
        ]

    def lineage(self) -> list[Task]:
        """Its root, its other ancestors and itself, in that order."""
        line = [self]
        while parent := line[-1].parent:
            line.append(parent)
        return line[::-1]

    def subtree(self) -> Iterator[Task]:
        """Itself and its descendants, in the file's order."""
        pending = [self]
        while pending:
            task = pending.pop()
            yield task
            pending += reversed(task.children)

    def checks_below_unknown_to(self, planned: Task | None) -> list[str]:
        """Its descendants' commands that are neither its own nor anywhere in an earlier copy of its tree."""
        known = {
            command for task in (self, *(planned.subtree() if planned else ())) for command in task.commands
        }
        commands = dict.fromkeys(command for task in self.subtree() for command in task.commands)
        return [command for command in commands if command not in known]


class Jotting:
    """An open box that is not a task yet. `typed` is its Markdown, and `line` and `end` are its lines."""

    def __init__(self, typed: str, line: int, end: int) -> None:
        self.typed, self.line, self.end = typed, line, end

    @property
    def title(self) -> str:
        return unescape(self.typed)


class Fault:
    """Something that is not in the proper form. `code` is the rule that it breaks."""

    def __init__(self, code: str, line: int, column: int, message: str, hint: str, fixable: bool) -> None:
        self.code, self.line, self.column = code, line, column
        self.message, self.hint, self.fixable = message, hint, fixable


class Tree:
    """A parsed TODO.md."""

    def __init__(self, text: str, lines: list[str] | None = None) -> None:
        self.text = text
        self.is_task_tree = False  # false for a missing file or a free-form list
        self.lanes: dict[str, str] = {}  # name: what it covers
        self.roots: list[Task] = []
        self.tasks: list[Task] = []  # in the file's order, duplicates too
        self.by_id: dict[str, Task] = {}  # the first of two duplicates
        self.jottings: list[Jotting] = []
        self.lines = lines or text.removeprefix(BOM).split("\n")  # line n is at n - 1
        self.lane_lines: dict[str, tuple[int, int]] = {}
        self.lanes_heading = self.tree_heading = 0  # the last line of each, or 0
        self.faults: list[Fault] = []
        self.repairs: list[Splice] = []  # the proper form of every line with a slip
        self.stray_owners: dict[Task, tuple[int, int]] = {}  # the lines of an Owner that was typed as a field

    @property
    def unread_lines(self) -> set[int]:
        """The lines with a fault that is more than a slip: the model may lack part of them."""
        return {fault.line for fault in self.faults if not fault.fixable}

    def awaited_by(self, task: Task) -> list[Task]:
        """Its children and its needs. Work in another tree arrives only when that tree's root lands."""
        needed = (self.by_id[name] for name in task.needs if name in self.by_id)
        return [*task.children, *(other if other.root is task.root else other.root for other in needed)]

    def report(
        self, code: str, place: tuple[int, int], message: str, hint: str, fixable: bool = False
    ) -> None:
        self.faults.append(Fault(code, *place, message, hint, fixable))


def _unformatted(value: object) -> object:
    if isinstance(value, dict):
        return {name: without_emphasis(text) for name, text in value.items()}
    if isinstance(value, tuple):
        return tuple(map(without_emphasis, value))
    return without_emphasis(value) if isinstance(value, str) else value


# Tasks that wait for each other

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
    """List what a task waits for.

    An ancestor's link to another tree is left to the ancestor, so that separate cycles stay apart.
    """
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
