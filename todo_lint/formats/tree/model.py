"""What a task tree means, apart from how it was typed."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

OPEN, ACTIVE, BLOCKED, DONE = " ", "/", "!", "x"
PRIORITIES = ("P0", "P1", "P2")
TIERS = ("low", "mid", "high")
STATE_ITEMS = ("attempts", "baseline", "tier", "hyp", "branch", "no git", "files", "docs", "next")
DEFAULT_LANE = "main"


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

    ref: str | None = None
    depends: tuple[str, ...] = ()
    origin: str | None = None  # `From:`
    lane: str | None = None

    # (reason, command and error or "n/a (manual)", action needed)
    blocked: tuple[str, str, str] | None = None

    parent: Task | None = None
    line = 0  # the header's
    end = 0  # the last of its own lines, children aside

    def __init__(self, task_id: str) -> None:
        self.id = task_id
        # Each State item's value, by its name in STATE_ITEMS: {"attempts": "1/3", "no git": ""}.
        self.state: dict[str, str] = {}
        self.children: list[Task] = []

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


class Tree:
    """A parsed TODO.md."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.is_task_tree = False  # false for a missing file or a free-form list
        self.lanes: dict[str, str] = {}  # name: what it covers
        self.roots: list[Task] = []
        self.tasks: list[Task] = []  # in the file's order, duplicates too
        self.by_id: dict[str, Task] = {}  # the first of two duplicates
