"""What the rules judge: the files after, the files before, and where they are going."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property

from todo_lint.repo.errors import Gap
from todo_lint.repo.git import GitReader
from todo_lint.repo.snapshot import Revision, Snapshot, further_changelogs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.formats.tree.model import Task
    from todo_lint.repo.history import History

# The team journal keeps the claims and the new roots that a protected base cannot take.
JOURNAL = "refs/todo/journal"
JOURNAL_TREE = "TODO.md"


class Change:
    """One comparison. With `after` alone, only the rules that need no history have anything to say."""

    # The only tasks whose commands and words are judged, for a caller that knows the rest to be unchanged.
    focus: Collection[str] | None = None

    def __init__(
        self,
        after: Snapshot,
        befores: Sequence[Revision] = (),
        *,
        git: GitReader | None = None,
        in_commit: bool = False,
        tips: Sequence[str] = (),
        branch: str | None = None,
        base: str | None = None,
        base_tip: str | None = None,
        targets_base: bool = False,
        message: str | None = None,
        gap: Gap | None = None,
    ) -> None:
        self.after = after
        self.settings = after.settings
        # None, one, or two: a merge's parents, or a pushed branch's old tip and its merge base.
        self.befores = befores
        self.git = git
        # A commit is being made: `after` is the index, and `befores` are its parents.
        self.in_commit = in_commit
        # The newest commits under `after`: HEAD, a merge's parents, or the pushed tip.
        self.tips = tips
        # The branch that the change is made on or comes from; None in a detached run.
        self.branch = branch
        # The base branch's name, and its newest commit that does not hold this change.
        self.base, self.base_tip = base, base_tip
        # The change is committed or pushed to the base, or is a pull request that targets it.
        self.targets_base = targets_base
        # The commit message, for the M rules.
        self.message = message
        # Why there is nothing to compare with, where there should be (H1).
        self.gap = gap
        # What the comparison could not take in, though it went ahead. The user is told, and nothing fails.
        self.caveats: list[Gap] = []
        # The State of each root that is claimed in the team journal, where that is to be heeded.
        self.journal_claims: Mapping[str, dict[str, str]] = {}

    def with_after(self, after: Snapshot) -> Change:
        """The same comparison for other files."""
        other = Change(after)
        vars(other).update(vars(self), after=after)
        return other

    @property
    def is_merge(self) -> bool:
        return self.in_commit and len(self.befores) > 1

    @property
    def on_base(self) -> bool:
        """Made on the base itself, and not on a branch that may go there."""
        return self.branch is not None and self.branch == self.base

    @property
    def tasks_in_focus(self) -> list[Task]:
        return [task for task in self.after.tree.tasks if self.focus is None or task.id in self.focus]

    @property
    def changelogs(self) -> list[str]:
        """The changelogs to judge: the archive, the top one, and each further one that the change edits."""
        edited = (
            path
            for path in self._further_changelogs
            if not self.befores or any(self.after.differs(before, path) for before in self.befores)
        )
        return [*self.settings.archives, *edited]

    @cached_property
    def _further_changelogs(self) -> list[str]:
        sides = (side.revision for side in (self.after, *self.befores) if isinstance(side, Revision))
        return further_changelogs(self.git, self.settings, sides) if self.git else []

    @cached_property
    def base_files(self) -> Revision | None:
        return Revision(self.git, self.base_tip, self.settings) if self.git and self.base_tip else None

    @cached_property
    def journal_ids(self) -> frozenset[str]:
        return frozenset(self.journal_tasks)

    @cached_property
    def journal_tasks(self) -> Mapping[str, Task]:
        """The tasks that exist only in the team journal so far, by their IDs."""
        from todo_lint.formats.tree.parse import parse_tree

        data = self.git.read(f"{JOURNAL}:{JOURNAL_TREE}") if self.git else None
        return parse_tree(data.decode(errors="replace")).by_id if data else {}

    @cached_property
    def history(self) -> History:
        from todo_lint.repo.history import History

        return History(self.git, self.settings, self.tips, self.befores, self.message)

    @cached_property
    def published(self) -> Revision | None:
        """What others can see: the base, or on the base its upstream. None where there is no such thing."""
        return self.history.upstream(self.base) if self.base and self.on_base else self.base_files

    def tree_versions(self) -> Iterator[Revision]:
        """The files where the branch began, then after each of its commits that changed the task tree."""
        return self.history.versions(self.settings.tree, self.base_files if self.in_commit else None)

    def tree_edits(self) -> Iterator[tuple[Revision, Revision]]:
        """The files before and after each of the branch's commits that changed the task tree."""
        return self.history.edits(self.settings.tree, self.base_files if self.in_commit else None)

    def knows(self, task_id: str) -> bool:
        """Whether the task exists anywhere: in the tree, the archive, the base's copies or the journal."""

        def holds(files: Snapshot | None) -> bool:
            return files is not None and (task_id in files.tree.by_id or files.archive.archives(task_id))

        # On the base, the files after are the base's copies.
        elsewhere = None if self.on_base else self.base_files
        return holds(self.after) or holds(elsewhere) or task_id in self.journal_ids


def journal_claims(git: GitReader) -> dict[str, dict[str, str]]:
    """Read the State of each root that the team journal has claimed.

    Empty for a journal that this version cannot read, which `todo-flow doctor` reports.
    """
    import json

    try:
        trees = json.loads(git.read(f"{JOURNAL}:journal.json") or "{}").get("trees", {})
        return {root: dict(record["claim"]["state"]) for root, record in trees.items() if "claim" in record}
    except (ValueError, TypeError, KeyError, AttributeError):
        return {}
