"""What the operations return. `todo-flow --json` prints the same, with `"ok": true` added."""

from typing import Any, TypedDict

from todo_lint.store.records import Comment

# `from` is a keyword, so this one is spelled as a call.
_Origin = TypedDict("_Origin", {"from": str | None}, total=False)


class TaskInfo(_Origin, total=False):
    id: str
    title: str
    state: str  # open, active, blocked, done, drained (waiting to land) or archived
    priority: str | None
    complexity: str
    size: str | None
    lane: str
    parent: str | None
    children: list[str]
    criteria: str
    commands: list[str]
    regression: str | None
    ref: str | None
    depends: list[str]
    branch: str | None
    worktree: str | None  # the absolute path of the checkout to work in
    tier: str
    model: str | None
    attempts: int
    baseline: str | None
    hyp: str | None
    next: str | None
    blocked: str | None
    waits_for: list[str]
    ready: bool  # `next` could hand it out now
    claimed: bool
    claim: str  # why its tree cannot be claimed
    version: str | None  # the release that holds an archived task
    # With a team:
    holder: str | None
    stage: str  # what the holder is doing with the tree
    assignee: str
    due: str
    blocked_by: list[str]
    comments: list[Comment]
    attachments: list[str]


class Lane(TypedDict):
    name: str
    description: str
    roots: list[str]


class Reply(TypedDict, total=False):
    message: str  # what happened
    notes: list[str]
    command: str  # what to run next
    task: TaskInfo
    tasks: list[TaskInfo]
    finished: TaskInfo  # with --next, the task before `task`
    landed: bool
    passed: int | None
    evidence: dict[str, Any]  # the fields of `proof.verdict.Evidence`, if this call made a proof
    pull_request: str
    lanes: list[Lane]
    progress: dict[str, Any]
    version: str
    files: list[str]
    # With a team:
    handle: str
    role: str
    agents: list[dict[str, Any]]
    changes: list[dict[str, str]]
    items: list[dict[str, str]]
    paths: list[str]
    note: str
    unread: int
