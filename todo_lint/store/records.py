"""The shapes of what is stored as JSON. Imported for type checking only, as `typing` is slow to load."""

from typing import Any, Literal, NotRequired, TypedDict

Updates = dict[str, tuple[str | None, str | None]]  # ref: old, new
Receipt = tuple[str, str, Any]  # a caller, its request, and the answer to give if it is repeated


class Agent(TypedDict):
    profile: str
    role: str
    lanes: list[str]
    cli: str | None
    seen: float
    news: dict[str, str]  # task: what last changed
    read: dict[str, int]  # task: how many of its comments were shown
    lost: NotRequired[str]  # the tree that was taken from it, until it takes another


class Handoff(TypedDict):
    """What a reviewer is asked to judge."""

    note: str
    source: str  # the fingerprint of the source handed over, with any base merged in since
    checks: list[str]  # the commands and the regression that it passed
    verified: str  # the fingerprint that last passed verification
    fewer_tests: str | None  # why fewer tests than the baseline were accepted
    evidence: NotRequired[list[str]]  # the lines that its proof gave


class Hold(TypedDict):
    """Who has a claimed tree. Only `working` and `reviewing` have a lease."""

    handle: str
    status: Literal["working", "parked", "review", "reviewing", "rejected", "escalated", "drained"]
    base: str
    renewed: float
    clock: str  # the clone whose clock gave `renewed`
    reviewer: NotRequired[str]
    handoff: NotRequired[Handoff]
    rejections: NotRequired[int]
    approved: NotRequired[bool]
    needs: NotRequired[list[str]]


class Claim(TypedDict):
    """A claim that a protected base cannot hold."""

    state: dict[str, str]
    token: str


class Record(TypedDict, total=False):
    """A tree on the board."""

    hold: Hold
    claim: Claim
    assignee: str
    due: dict[str, str]  # task: ISO date
    watchers: list[str]


class State(TypedDict):
    version: int
    agents: dict[str, Agent]
    trees: dict[str, Record]
    rank: list[str]
    joined: int  # how many handles were ever given out
    highest: dict[str, int]  # the highest number given out with a remote, by parent; "" for roots
    proposal: NotRequired[str]  # the branch that offers a protected base the unclaimed roots of the journal
    renamed: NotRequired[dict[str, str]]  # the former branches of renumbered roots, each with the new ID
    settled: NotRequired[str]  # a commit of the base that had none of the journal's roots


class Comment(TypedDict):
    by: str | None
    at: int
    kind: str
    text: str


class Write(TypedDict):
    """Edits to the working files of one checkout."""

    path: str
    files: dict[str, tuple[str, str]]  # path: the working text expected, and the one to leave


class Move(Write):
    """How one checkout follows its branch, or changes to another."""

    old: str  # the commit it is at
    new: str
    start: str  # `old`, less the differences that `files` and `staged` take care of
    branches: tuple[str, str]  # the one it is on, and the one to be on; "" is a detached HEAD
    staged: dict[str, tuple[str | None, str | None]]  # path: the blob in the index, and the one to leave


class Intent(TypedDict):
    """Everything a transaction is about to change, written down first so that a kill can be made good."""

    refs: Updates
    pushes: Updates
    remote: str | None
    moves: list[Move]
    new_worktrees: dict[str, str]  # path: branch
    old_worktrees: list[str]
    writes: list[Write]
    receipt: Receipt | None
