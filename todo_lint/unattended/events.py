"""What a turn is told, and what it tells."""

from collections.abc import Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple

from todo_lint.steps.describe import TaskInfo


class Failure(NamedTuple):
    reason: str  # in our own words, as it may be committed
    details: str  # with output, for this clone alone


class Orders(NamedTuple):
    """All that one turn needs."""

    home: str
    remote: str | None
    handle: str
    lane: str | None
    agent: str
    timeout: float
    owed: Mapping[str, Failure]  # by task: an agent's failure at once, which has turned out to count


class Step(Enum):
    STARTED = auto()
    AGENT_STARTED = auto()
    OUTPUT = auto()  # the newest line from the agent or the tests
    AGENT_WORKED = auto()  # it has ended, and did not fail at once
    STAGED = auto()
    PROVING = auto()
    QUEUED = auto()  # behind others, to land
    RETRYING = auto()  # the server or a lock is away; there may be no task yet
    FAILED = auto()
    SENT_BACK = auto()  # to the agent, with no attempt spent


class Progress(NamedTuple):
    step: Step
    task: TaskInfo
    detail: str = ""
    files: Sequence[str] = ()


class Fate(Enum):
    """How a turn ended."""

    NOTHING_TO_DO = auto()
    LANDED = auto()
    MERGED = auto()  # a child, into its parent
    IN_REVIEW = auto()
    PULL_REQUEST = auto()
    SPLIT = auto()
    BLOCKED = auto()
    TAKEN_AWAY = auto()  # it was parked, dropped or taken over meanwhile
    STUCK = auto()  # it could be neither finished nor blocked, so its seat still holds it
    FAILED_AT_ONCE = auto()  # which may be the command's fault, so nothing is spent yet
    CANNOT_START = auto()
    HALTED = auto()  # no other turn would fare better


class Outcome(NamedTuple):
    fate: Fate
    task: TaskInfo | None = None
    reason: str = ""
    details: str = ""
