"""What happened beside a command's own result, and should be told to its caller. report/ words these."""

from enum import Enum, auto
from typing import NamedTuple


class PullRequest(NamedTuple):
    """A branch that reaches a protected base only through its host."""

    base: str
    branch: str
    remote: str | None  # None if the user has yet to push it
    is_on_gitlab: bool
    is_new: bool = True  # or else it is open already, and has only gained a commit
    offers_roots: bool = False
    title: str = ""
    footers: tuple[str, ...] = ()  # such as `Closes #12`, which a squash might otherwise lose


class LeftUncommitted(NamedTuple):
    """Plans that a backlog commit would have carried, had a hook not refused them."""

    hook: str
    paths: list[str]


class AttachmentMended(NamedTuple):
    """A hook rewrote a file that was to be attached, and its version is the one stored."""

    name: str


class WorkRefused(NamedTuple):
    """A hook refused the commit that sets unfinished work aside."""

    task_id: str
    checkout: str


class LeftUntracked(NamedTuple):
    """Files that were not set aside with the rest of the work."""

    task_id: str
    checkout: str
    paths: list[str]


class SubjectUnused(NamedTuple):
    """The caller gave a commit subject, and nothing was left to commit."""


class FilesKept(NamedTuple):
    """The untracked files of a worktree that is gone."""

    folder: str


class SubmoduleMissing(NamedTuple):
    path: str


class OwnPython(NamedTuple):
    """The caller's Python imports another checkout's code in this worktree, until a script is sourced."""

    activation: str


class Renumbered(NamedTuple):
    old_id: str
    new_id: str
    base: str


class Waiting(NamedTuple):
    """Where a tree stands in the landing queue. It is told at once, and not with the reply."""

    root_id: str
    base: str
    ahead: list[str]


class Fate(Enum):
    LANDED = auto()
    REVERTED = auto()
    CLOSED = auto()


class Ended(NamedTuple):
    """A tree or a proposal that ended without this clone's help, and was cleared away."""

    name: str
    fate: Fate


Remark = (
    PullRequest
    | LeftUncommitted
    | AttachmentMended
    | WorkRefused
    | LeftUntracked
    | SubjectUnused
    | FilesKept
    | SubmoduleMissing
    | OwnPython
    | Renumbered
)
