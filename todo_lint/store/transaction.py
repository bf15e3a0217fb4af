"""The transaction: the project as one step read it, and all that the step stages.

This class is also the interface of the back ends. A step calls it, and never asks which one it has.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

from todo_lint.formats.tree import edit
from todo_lint.formats.tree.model import Task
from todo_lint.repo.change import JOURNAL
from todo_lint.repo.snapshot import Snapshot
from todo_lint.store.backlog import Backlog
from todo_lint.store.branches import Base, Branches
from todo_lint.store.checkouts import Checkouts
from todo_lint.store.clone import Clone
from todo_lint.store.history import Commit, History
from todo_lint.store.journal import Attachment, Journal
from todo_lint.store.notes import Intent
from todo_lint.store.queue import NoQueue, Queue
from todo_lint.store.remarks import PullRequest, Remark
from todo_lint.store.work import Work

NO_GIT = "no git"  # the item in State that stands for a branch in a plain folder


class Transaction(ABC):
    """One step's reading of the project, and its changes.

    Staged changes show in its own reads, and nowhere else until it is published.
    """

    # A back end may bring its own version of any part.
    branches_type = Branches
    checkouts_type = Checkouts
    backlog_type = Backlog
    history_type = History
    queue_type: type[Queue] = NoQueue

    is_shared = False  # other clones write to the same backlog
    takes_pull_requests = False

    def __init__(self, clone: Clone, base: Base, handle: str | None = None) -> None:
        self.clone, self.settings, self.base, self.handle = clone, clone.settings, base.name, handle
        self.branches = self.branches_type(clone, base)
        self.checkouts = self.checkouts_type(self.branches)
        self.journal = Journal(clone, self.branches.newest(JOURNAL))
        self.backlog = self.backlog_type(self.branches, self.checkouts, self.journal)
        self.history = self.history_type(self.backlog)
        self.queue = self.queue_type(self.journal, self.base)
        self.pull_request: PullRequest | None = None  # the one that this step's work or edit now waits for
        self.remarks: list[Remark] = []

    @property
    def files(self) -> Snapshot:
        """The base's backlog."""
        return self.backlog.on(self.base)

    def set_task(self, branch: str, task_id: str, message: str, **fields: object) -> None:
        """Commit new values for one task's fields."""
        text = edit.update(self.backlog.on(branch).tree.text, task_id, **fields)
        self.commit(branch, {self.settings.tree: text}, message)

    # Before and after a step

    @staticmethod  # noqa: B027
    def fetch(clone: Clone, base: Base) -> None:
        """Get what others have written, before a transaction reads it."""

    @staticmethod
    def screen(
        clone: Clone, base: Base, given: object, attached: Sequence[Attachment], remarks: list[Remark]
    ) -> list[Attachment]:
        """Refuse what the user's hooks would keep from others. Returns the attachments as they leave them."""
        return list(attached)

    def refetch(self, seconds: float) -> None:  # noqa: B027
        """Fetch for a command that waits, unless one in this clone did so within these seconds."""

    def is_behind(self) -> bool:
        """Say whether even a read would be wrong until `catch_up` has run."""
        return False

    def catch_up(self) -> list[Remark] | None:
        """Stage what has to be published before any step runs. None if that is nothing."""
        return None

    @abstractmethod
    def intent(self) -> Intent:
        """Return all that was staged."""

    # Editing the backlog

    @abstractmethod
    def commit(self, branch: str, texts: Mapping[str, str], message: str) -> None:
        """Record edits of the backlog files on a branch."""

    @abstractmethod
    def edit_base(self, texts: Mapping[str, str], message: str) -> None:
        """Edit the base's backlog, uncommitted if it can wait for the next claim to carry it."""

    def retire(self, task_id: str, why: str) -> dict[str, str]:
        """Return the further edits that keep a dropped task's number from being given out again."""
        return {}

    def base_of_checkout(self, *, to_edit: bool) -> Base | None:
        """Return the current branch, if the backlog that it shows is to serve as the base."""
        return None

    # A tree from its claim to its landing

    @abstractmethod
    def placed(self, task: Task, step: str) -> dict[str, str]:
        """Return the task's State, with where it is worked on and its next step."""

    @abstractmethod
    def claim(self, root: Task, state: dict[str, str], *, in_place: bool) -> None:
        """Give a root the State that claims it, as this clone's."""

    @abstractmethod
    def owns_claim(self, root_id: str) -> bool:
        """Say whether the root's live claim is this clone's."""

    def release(self, root: Task, state: dict[str, str], message: str) -> None:
        """End a root's claim, which leaves it this State."""
        self.set_task(self.base, root.id, message, state=state)

    def open_tree(self, root: Task) -> bool:
        """Give a claimed root its branch, unless it has one. Says whether that is new."""
        return self.branches.open(self.branches.name_for(root), self.base)

    @abstractmethod
    def trees_here(self) -> list[str]:
        """Return the roots that are being worked on in the current checkout."""

    @abstractmethod
    def work_in(self, checkout: str) -> Work: ...

    @abstractmethod
    def bring_in(self, branch: str, source: str) -> None:
        """Merge the base or another task's branch into a task's. Raises MergeConflict."""

    @abstractmethod
    def merge_child(self, branch: str, upstream: str, checkout: str) -> None:
        """Merge a verified child into its parent, and go on there."""

    @property
    def squashes(self) -> bool:
        """Whether a root lands as one commit, which `deliver` must then be given."""
        return False

    @abstractmethod
    def deliver(self, root_id: str, *, land: bool, squash: Commit | None = None) -> bool:
        """Land a drained root if asked, or else leave it ready to land. Says whether it has landed."""


def is_placed(task: Task) -> bool:
    """Say whether its State tells where it is worked on. On a root of the base, that is the claim."""
    return bool(task.branch) or NO_GIT in task.state


def empty_intent() -> Intent:
    return {
        "refs": {},
        "pushes": {},
        "remote": None,
        "moves": [],
        "new_worktrees": {},
        "old_worktrees": [],
        "writes": [],
        "receipt": None,
    }
