"""What a CI job says about the change that started it."""

from __future__ import annotations

import os

from todo_lint.repo.git import REMOTES, GitReader, branch_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Where a job may give the commit before a push, which several services do not.
BEFORE = "TODO_LINT_BEFORE"

_QUEUE = "gh-readonly-queue/"
_PUSH_TRIGGERS = ("push", "webhook", "IndividualCI", "BatchedCI")


class Event:
    """A pull request or merge queue (`is_request`), a push to `branch`, or a job that is neither."""

    is_request = False
    may_be_push = False  # false for a job that the service says was scheduled, or started by hand
    is_proposed = False  # the pushed branch has an open request, whose target the service does not give
    branch: str | None = None  # where the change comes from, or was pushed
    target: str | None = None  # where a request is going
    default: str | None = None  # the project's default branch
    since: str | None = None  # a request's base commit, or the commit before a push
    source: str | None = None  # a request's own tip
    commit: str | None = None  # what the job was started on
    is_trial_merge = False  # that commit merges the request into its target
    workspace: str | None = None


class Service:
    """A service's variables. Where a field names several, the first that is set counts."""

    def __init__(self, signs: str, deepen: str, **variables: str) -> None:
        self.signs = signs  # any of them shows the job to be this service's
        self.deepen = deepen  # how a job gets the whole history
        self._variables = variables

    def get(self, field: str) -> str | None:
        return _first(self._variables.get(field, ""))


# commit, workspace, default, branch, tag: the job's. before: where the branch was before the push.
# trigger: what started the job. proposed: the branch has an open request. Only in a request's own job:
# request, target, target_commit, source, source_commit.
GITLAB = Service(
    "GITLAB_CI CI_MERGE_REQUEST_DIFF_BASE_SHA CI_MERGE_REQUEST_TARGET_BRANCH_NAME CI_COMMIT_BEFORE_SHA",
    'set `GIT_DEPTH: "0"` under the job\'s variables',
    commit="CI_COMMIT_SHA",
    workspace="CI_PROJECT_DIR",
    default="CI_DEFAULT_BRANCH",
    branch="CI_COMMIT_BRANCH CI_COMMIT_REF_NAME",
    tag="CI_COMMIT_TAG",
    before="CI_COMMIT_BEFORE_SHA",
    trigger="CI_PIPELINE_SOURCE",
    proposed="CI_OPEN_MERGE_REQUESTS",
    target="CI_MERGE_REQUEST_TARGET_BRANCH_NAME",
    target_commit="CI_MERGE_REQUEST_TARGET_BRANCH_SHA CI_MERGE_REQUEST_DIFF_BASE_SHA",
    source="CI_MERGE_REQUEST_SOURCE_BRANCH_NAME",
    source_commit="CI_MERGE_REQUEST_SOURCE_BRANCH_SHA",
)
GITHUB = Service(
    "GITHUB_ACTIONS GITHUB_EVENT_NAME GITHUB_EVENT_PATH GITHUB_BASE_REF",
    "set `fetch-depth: 0` on actions/checkout",
    commit="GITHUB_SHA",
    workspace="GITHUB_WORKSPACE",
    branch="GITHUB_REF GITHUB_REF_NAME",
    trigger="GITHUB_EVENT_NAME",
    target="GITHUB_BASE_REF",
    source="GITHUB_HEAD_REF",
)
SERVICES = (
    GITLAB,
    GITHUB,
    Service(
        "JENKINS_URL JENKINS_HOME",
        "turn off the shallow clone in the job's advanced clone behaviours",
        commit="GIT_COMMIT",
        workspace="WORKSPACE",
        branch="BRANCH_NAME GIT_LOCAL_BRANCH GIT_BRANCH",
        tag="TAG_NAME",
        before="GIT_PREVIOUS_COMMIT GIT_PREVIOUS_SUCCESSFUL_COMMIT",
        request="CHANGE_ID",
        target="CHANGE_TARGET",
        source="CHANGE_BRANCH",
    ),
    Service(
        "BUILDKITE",
        "take `--depth` out of the agent's clone and fetch flags",
        commit="BUILDKITE_COMMIT",
        workspace="BUILDKITE_BUILD_CHECKOUT_PATH",
        default="BUILDKITE_PIPELINE_DEFAULT_BRANCH",
        branch="BUILDKITE_BRANCH",
        tag="BUILDKITE_TAG",
        trigger="BUILDKITE_SOURCE",
        request="BUILDKITE_PULL_REQUEST",
        target="BUILDKITE_PULL_REQUEST_BASE_BRANCH",
        source="BUILDKITE_BRANCH",
    ),
    Service(
        "CIRCLECI",
        "set `method: full` on the checkout step",
        commit="CIRCLE_SHA1",
        branch="CIRCLE_BRANCH",
        tag="CIRCLE_TAG",
        proposed="CIRCLE_PULL_REQUEST CIRCLE_PR_NUMBER",
    ),
    Service(
        "TF_BUILD",
        "set `fetchDepth: 0` on the checkout step",
        commit="BUILD_SOURCEVERSION",
        workspace="BUILD_SOURCESDIRECTORY",
        branch="BUILD_SOURCEBRANCH",
        trigger="BUILD_REASON",
        target="SYSTEM_PULLREQUEST_TARGETBRANCH",
        source="SYSTEM_PULLREQUEST_SOURCEBRANCH",
        source_commit="SYSTEM_PULLREQUEST_SOURCECOMMITID",
    ),
    Service(
        "BITBUCKET_BUILD_NUMBER BITBUCKET_COMMIT",
        "set `depth: full` under `clone`",
        commit="BITBUCKET_COMMIT",
        workspace="BITBUCKET_CLONE_DIR",
        branch="BITBUCKET_BRANCH",
        tag="BITBUCKET_TAG",
        request="BITBUCKET_PR_ID",
        target="BITBUCKET_PR_DESTINATION_BRANCH",
        target_commit="BITBUCKET_PR_DESTINATION_COMMIT",
        source="BITBUCKET_BRANCH",
    ),
)


def find_service() -> Service | None:
    """Recognise the CI service by its variables."""
    return next((service for service in SERVICES if _first(service.signs)), None)


def is_unknown_service() -> bool:
    """Whether this is a job of some other service. Nearly all of them set `CI`."""
    return bool(_first("CI")) and not find_service()


def find_event(git: GitReader) -> Event | None:
    """Read what started the job. None outside CI, and in another repository, such as a test suite's own."""
    service = find_service()
    if not service:
        return None
    event = _from_variables(service)
    if service is GITHUB:
        _add_payload(event)
    elif service is GITLAB:
        event.is_trial_merge = _variable("CI_MERGE_REQUEST_EVENT_TYPE") in ("merged_result", "merge_train")
    if not event.is_request and event.branch and event.branch.startswith(_QUEUE):
        event.is_request, event.target = True, event.branch.removeprefix(_QUEUE).rpartition("/")[0]
        event.branch = event.since = None
    return event if _is_about(git, event) else None


def real_commit(value: str | None) -> str | None:
    """The commit, or None for the row of zeros that stands for no commit."""
    return value if value and value.strip("0") else None


def _is_about(git: GitReader, event: Event) -> bool:
    """Whether the event concerns this repository."""
    workspace = event.workspace and os.path.realpath(event.workspace)
    if not event.commit:  # Jenkins may check out into a folder of its workspace
        return not workspace or os.path.join(git.top, "").startswith(os.path.join(workspace, ""))
    commits = (event.commit, event.source, event.since)
    return workspace == git.top or any(commit and git.commit_id(commit) for commit in commits)


def _from_variables(service: Service) -> Event:
    event, get = Event(), service.get
    event.workspace, event.default = get("workspace"), get("default")
    # Buildkite says HEAD in a build that was started by hand, which any repository has.
    event.commit = None if get("commit") == "HEAD" else get("commit")
    if get("request") or get("target") or get("target_commit"):
        event.is_request, event.branch, event.target = True, _branch(get("source")), _branch(get("target"))
        event.since, event.source = get("target_commit"), get("source_commit")
    elif not get("tag"):
        event.branch, event.is_proposed = _branch(get("branch")), bool(get("proposed"))
        event.may_be_push = get("trigger") in (None, *_PUSH_TRIGGERS)
        # In a repeated build, Jenkins gives the same commit as the one before.
        event.since = None if get("before") == event.commit else real_commit(get("before"))
    return event


def _add_payload(event: Event) -> None:
    """Fill in the commits, which GitHub keeps in a file."""
    payload = _payload()
    ref = _variable("GITHUB_REF") or _field(payload, "ref") or ""
    event.default = _field(payload, "repository.default_branch")
    if "pull_request" in payload or event.is_request:
        event.is_request, event.is_trial_merge = True, ref.startswith("refs/pull/") and ref.endswith("/merge")
        event.target = event.target or _field(payload, "pull_request.base.ref")
        event.branch = GITHUB.get("source") or _field(payload, "pull_request.head.ref")
        event.since = _field(payload, "pull_request.base.sha")
        event.source = _field(payload, "pull_request.head.sha")
    elif "merge_group" in payload:
        event.is_request, event.branch = True, None
        event.target = _branch(_field(payload, "merge_group.base_ref"))
        event.since = _field(payload, "merge_group.base_sha")
    elif not ref.startswith("refs/tags/"):
        event.branch = _branch(ref) if ref else event.branch
        event.since = real_commit(_field(payload, "before"))


def _branch(value: str | None) -> str | None:
    """The name in `main`, `refs/heads/main`, Jenkins's `origin/main` or Buildkite's `owner:main`."""
    name = (value or "").rpartition(":")[2].removeprefix(REMOTES).removeprefix("origin/")
    return branch_of(name) if name.startswith("refs/") else name or None


def _first(names: str) -> str | None:
    """The value of the first of these variables that is set. Buildkite says `false` for no pull request."""
    return next((value for value in map(_variable, names.split()) if value not in (None, "false")), None)


def _payload() -> dict[str, Any]:
    """Read GitHub's event file.

    Empty where it is out of reach, as in a container: the variables still say most of it.
    """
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
