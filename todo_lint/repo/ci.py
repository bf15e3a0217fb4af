"""What a GitHub or GitLab job says about the change that started it."""

from __future__ import annotations

import os

from todo_lint.repo.branches import HEADS, branch_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from todo_lint.repo.git import GitReader

_QUEUE = "gh-readonly-queue/"


class Event:
    """A pull request or merge queue (`is_request`), a push to `branch`, or a job that is neither."""

    is_request = False
    branch: str | None = None  # where the change comes from, or was pushed
    target: str | None = None  # where a request is going
    default: str | None = None  # the project's default branch
    since: str | None = None  # a request's base commit, or the commit before a push
    source: str | None = None  # a request's own tip
    commit: str | None = None  # what the job was started on
    is_trial_merge = False  # that commit merges the request into its target
    workspace: str | None = None


def find_event(git: GitReader) -> Event | None:
    """None outside CI, and in another repository than the job's, such as a test suite's scratch one."""
    event = _gitlab() if is_gitlab() else _github() if is_github() else None
    if not event or not event.commit:
        return event
    is_own = event.workspace and os.path.realpath(event.workspace) == git.top
    commits = (event.commit, event.source, event.since)
    return event if is_own or any(commit and git.commit_id(commit) for commit in commits) else None


def is_github() -> bool:
    return any(
        map(_variable, ("GITHUB_ACTIONS", "GITHUB_EVENT_NAME", "GITHUB_EVENT_PATH", "GITHUB_BASE_REF"))
    )


def is_gitlab() -> bool:
    names = ("MERGE_REQUEST_DIFF_BASE_SHA", "MERGE_REQUEST_TARGET_BRANCH_NAME", "COMMIT_BEFORE_SHA")
    return bool(_variable("GITLAB_CI")) or any(_variable(f"CI_{name}") for name in names)


def real_commit(value: str | None) -> str | None:
    """None for the row of zeros that stands for no commit."""
    return value if value and value.strip("0") else None


def _github() -> Event:
    event, payload = Event(), _payload()
    ref = _variable("GITHUB_REF") or _field(payload, "ref") or ""
    pushed = branch_of(ref) or (None if ref else _variable("GITHUB_REF_NAME"))
    event.commit, event.workspace = _variable("GITHUB_SHA"), _variable("GITHUB_WORKSPACE")
    event.default = _field(payload, "repository.default_branch")
    if "pull_request" in payload or _variable("GITHUB_BASE_REF"):
        event.is_request, event.is_trial_merge = True, ref.startswith("refs/pull/") and ref.endswith("/merge")
        event.target = _variable("GITHUB_BASE_REF") or _field(payload, "pull_request.base.ref")
        event.branch = _variable("GITHUB_HEAD_REF") or _field(payload, "pull_request.head.ref")
        event.since = _field(payload, "pull_request.base.sha")
        event.source = _field(payload, "pull_request.head.sha")
    elif "merge_group" in payload:
        event.is_request, event.since = True, _field(payload, "merge_group.base_sha")
        event.target = (_field(payload, "merge_group.base_ref") or "").removeprefix(HEADS) or None
    elif pushed and pushed.startswith(_QUEUE):
        event.is_request, event.target = True, pushed.removeprefix(_QUEUE).rpartition("/")[0]
    elif not ref.startswith("refs/tags/"):
        event.branch, event.since = pushed, real_commit(_field(payload, "before"))
    return event


def _gitlab() -> Event:
    event, request = Event(), "CI_MERGE_REQUEST_"
    event.commit, event.workspace = _variable("CI_COMMIT_SHA"), _variable("CI_PROJECT_DIR")
    event.default = _variable("CI_DEFAULT_BRANCH")
    event.target = _variable(request + "TARGET_BRANCH_NAME")
    event.since = _variable(request + "TARGET_BRANCH_SHA") or _variable(request + "DIFF_BASE_SHA")
    if event.target or event.since:
        event.is_request, event.branch = True, _variable(request + "SOURCE_BRANCH_NAME")
        event.is_trial_merge = _variable(request + "EVENT_TYPE") in ("merged_result", "merge_train")
        event.source = _variable(request + "SOURCE_BRANCH_SHA")
    elif not _variable("CI_COMMIT_TAG"):
        event.branch = _variable("CI_COMMIT_BRANCH") or _variable("CI_COMMIT_REF_NAME")
        event.since = real_commit(_variable("CI_COMMIT_BEFORE_SHA"))
    return event


def _payload() -> dict[str, Any]:
    """Empty where the file is out of reach, as in a container. The variables still say most of it."""
    import json

    try:
        with open(_variable("GITHUB_EVENT_PATH") or "", "rb") as file:
            payload = json.load(file)
    except (OSError, ValueError):
        return {}
    return payload if isinstance(payload, dict) else {}


def _field(data: Any, path: str) -> str | None:
    for key in path.split("."):
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, str) and data else None


def _variable(name: str) -> str | None:
    return os.environ.get(name) or None
