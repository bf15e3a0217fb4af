"""Simulated CI jobs, in checkouts shaped like the services' own."""

import json
import re

import pytest
from backlog_samples import FILES, GROWN, REWRITTEN, STARTED, add_remote, clone, codes, on_branch, task, tree
from scratch import PROJECT, Scratch

ZEROS = "0" * 40


@pytest.fixture
def server(repo):
    """A pull request from work, with its trial merge, after main moved on by rewriting history itself."""
    repo.fork_point = repo.commit(FILES)
    repo.source = on_branch(repo, {"TODO.md": STARTED})
    repo.git("checkout", "-q", "main")
    repo.commit({"CHANGELOG.md": REWRITTEN})
    repo.target = repo.commit()
    repo.git("checkout", "-q", "--detach")
    repo.git("merge", "-q", "--no-ff", "work", "-m", "Merge work")
    repo.git("update-ref", "refs/pull/1/merge", "HEAD")
    repo.git("checkout", "-q", "main")
    return repo


def checkout(server, ref, depth=None):
    job = Scratch(server.path.parent / "job").init()
    job.git("remote", "add", "origin", server.path.as_uri())
    everything = f"--depth={depth}" if depth else "+refs/heads/*:refs/remotes/origin/*"
    job.git("fetch", "-q", "origin", f"{ref}:refs/job", everything)
    job.git("checkout", "-q", "--detach", "refs/job")
    return job


def github(job, name, ref, **payload):
    path = job.path.parent / "event.json"
    path.write_text(json.dumps(payload))
    return {
        "GITHUB_ACTIONS": "true",
        "GITHUB_EVENT_NAME": name,
        "GITHUB_EVENT_PATH": str(path),
        "GITHUB_REF": ref,
        "GITHUB_SHA": job.git("rev-parse", "HEAD"),
        "GITHUB_WORKSPACE": str(job.path),
    }


def pull_request(job, server, source="work", target="main"):
    request = {
        "base": {"sha": server.fork_point, "ref": target},
        "head": {"sha": server.source, "ref": source},
    }
    return github(job, "pull_request", "refs/pull/1/merge", pull_request=request) | {
        "GITHUB_BASE_REF": target,
        "GITHUB_HEAD_REF": source,
    }


def merge_request(server):
    return {
        "GITLAB_CI": "true",
        "CI_COMMIT_BEFORE_SHA": ZEROS,
        "CI_MERGE_REQUEST_DIFF_BASE_SHA": server.fork_point,
        "CI_MERGE_REQUEST_SOURCE_BRANCH_NAME": "work",
        "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main",
    }


@pytest.mark.parametrize(
    ("ref", "depth", "source"),
    [
        ("refs/pull/1/merge", None, "work"),
        ("refs/pull/1/merge", 2, "work"),
        ("refs/pull/1/merge", None, "main"),
        ("work", None, "work"),
    ],
)
def test_a_pull_request_is_judged_by_its_own_change(server, ref, depth, source):
    job = checkout(server, ref, depth)
    assert codes(job.lint(**pull_request(job, server, source))) == ["G1"]


def test_the_targets_name_is_enough(server):
    assert codes(checkout(server, "refs/pull/1/merge").lint(GITHUB_BASE_REF="main")) == ["G1"]


def test_a_request_to_another_branch_does_not_target_the_base(server):
    server.git("branch", "parent", "main")
    job = checkout(server, "refs/pull/1/merge")
    assert job.lint(**pull_request(job, server, target="parent")) == []


def test_a_request_that_was_merged_since_is_still_judged(server):
    server.git("merge", "-q", "--no-ff", "work", "-m", "Merge work")
    job = checkout(server, "work")
    assert codes(job.lint(**pull_request(job, server))) == ["G1"]


def test_a_checkout_of_the_target_is_h1(server):
    server.fork_point = server.target
    job = checkout(server, "main")
    assert codes(job.lint(**pull_request(job, server))) == ["H1"]


def test_a_shallow_job_is_told_its_own_setting(server):
    job = checkout(server, "work", depth=1)
    for variables, setting in (
        (pull_request(job, server), "fetch-depth: 0"),
        (merge_request(server), 'GIT_DEPTH: "0"'),
    ):
        (finding,) = job.lint(**variables)
        assert finding["rule"] == "H1" and setting in finding["hint"] and "--no-history" in finding["hint"]


@pytest.mark.parametrize(("ref", "depth"), [("work", 20), ("refs/pull/1/merge", None)])
def test_a_merge_request(server, ref, depth):
    assert codes(checkout(server, ref, depth).lint(**merge_request(server))) == ["G1"]


def test_a_branch_pipeline_with_an_open_merge_request_targets_the_base(server):
    job, pushed = checkout(server, "work"), {"GITLAB_CI": "true", "CI_COMMIT_BRANCH": "work"}
    assert job.lint(**pushed) == []
    assert codes(job.lint(**pushed, CI_OPEN_MERGE_REQUESTS="team/ledger!1")) == ["G1"]


def test_one_fetched_commit_never_passes_for_the_base(server):
    server.git("checkout", "-q", "work")
    job = clone(server, "--depth=1")  # its remote's default branch is now work
    job.git("checkout", "-q", "--detach")
    assert codes(job.lint()) == codes(job.lint(CI_MERGE_REQUEST_DIFF_BASE_SHA=server.fork_point)) == ["H1"]


def test_a_merge_queue(server):
    job = checkout(server, "refs/pull/1/merge")
    ref = "refs/heads/gh-readonly-queue/main/pr-1-abc"
    group = {"base_sha": server.target, "base_ref": "refs/heads/main"}
    assert codes(job.lint(**github(job, "merge_group", ref, merge_group=group))) == ["G1"]
    assert codes(job.lint(**github(job, "push", ref, before=ZEROS))) == ["G1"]


def test_a_push_to_the_base_is_judged_from_the_commit_before_it(server):
    job = checkout(server, "main")
    for before, expected in ((server.fork_point, ["C1"]), (ZEROS, []), ("1" * 40, ["H1"])):
        assert codes(job.lint(**github(job, "push", "refs/heads/main", before=before))) == expected
        assert (
            codes(job.lint(GITLAB_CI="true", CI_COMMIT_BRANCH="main", CI_COMMIT_BEFORE_SHA=before))
            == expected
        )


def test_a_push_to_a_branch_is_judged_from_the_base(server):
    server.git("checkout", "-q", "work")
    before = server.commit({"CHANGELOG.md": REWRITTEN.replace("receipts", "orders")})
    server.commit()
    job = checkout(server, "work")
    assert codes(job.lint(**github(job, "push", "refs/heads/work", before=before))) == ["C1"]


def test_the_variables_do_not_reach_a_commit_or_a_push_made_in_the_job(server):
    job = checkout(server, "work")
    variables = pull_request(job, server) | {"PRE_COMMIT_FROM_REF": server.fork_point}
    job.git("checkout", "-q", "-b", "bot")
    job.write({"CHANGELOG.md": GROWN})
    job.git("add", "-A")
    assert job.lint(GIT_INDEX_FILE=".git/index", **variables) == []
    line = f"refs/heads/bot {job.commit()} refs/heads/bot {ZEROS}\n"
    assert job.run("todo-lint", "push", "origin", stdin=line, **variables).returncode == 0


def test_the_variables_do_not_reach_another_branch_or_repository(server):
    job = clone(server)
    pushed = github(job, "push", "refs/heads/main", before=server.fork_point)
    job.git("checkout", "-q", "work")
    assert job.lint(**pushed) == []
    job.git("checkout", "-q", "--detach")
    assert job.lint(**pushed) == []
    job.git("checkout", "-q", "-b", "todo/FEAT-001-part")
    assert job.lint(**pull_request(job, server)) == []
    other = Scratch(server.path.parent / "other").init()
    other.commit(FILES, "chore: another project")
    on_branch(other, {"TODO.md": STARTED})
    assert other.lint(**pull_request(job, server)) == []


def test_a_push_that_names_no_branch_is_still_judged(repo):
    before = repo.commit(FILES)
    repo.commit({"CHANGELOG.md": REWRITTEN})
    repo.commit({"notes.txt": "later\n"})
    repo.git("checkout", "--detach")
    assert codes(repo.lint(GITLAB_CI="true", CI_COMMIT_BEFORE_SHA=before)) == ["C1"]


def jenkins(branch, commit, target=None):
    request = {"BRANCH_NAME": "PR-1", "CHANGE_ID": "1", "CHANGE_BRANCH": branch, "CHANGE_TARGET": target}
    job = {"JENKINS_URL": "https://ci.example.com/", "GIT_COMMIT": commit}
    return job | (request if target else {"GIT_BRANCH": f"origin/{branch}"})


def buildkite(branch, commit, target=None):
    return {
        "BUILDKITE": "true",
        "BUILDKITE_COMMIT": commit,
        "BUILDKITE_BRANCH": branch,
        "BUILDKITE_PULL_REQUEST": "1" if target else "false",
        "BUILDKITE_PULL_REQUEST_BASE_BRANCH": target or "",
    }


def circleci(branch, commit, target=None):
    request = {"CIRCLE_PULL_REQUEST": "https://example.com/pull/1"} if target else {}
    return {"CIRCLECI": "true", "CIRCLE_SHA1": commit, "CIRCLE_BRANCH": branch} | request


def azure(branch, commit, target=None):
    request = {
        "BUILD_SOURCEBRANCH": "refs/pull/1/merge",
        "SYSTEM_PULLREQUEST_SOURCEBRANCH": f"refs/heads/{branch}",
        "SYSTEM_PULLREQUEST_TARGETBRANCH": f"refs/heads/{target}",
    }
    job = {"TF_BUILD": "True", "BUILD_SOURCEVERSION": commit, "BUILD_SOURCEBRANCH": f"refs/heads/{branch}"}
    return job | (request if target else {})


def bitbucket(branch, commit, target=None):
    request = {"BITBUCKET_PR_ID": "1", "BITBUCKET_PR_DESTINATION_BRANCH": target} if target else {}
    job = {"BITBUCKET_BUILD_NUMBER": "7", "BITBUCKET_COMMIT": commit[:12], "BITBUCKET_BRANCH": branch}
    return job | request


@pytest.mark.parametrize("service", [jenkins, buildkite, circleci, azure, bitbucket])
def test_other_services_tell_a_request_from_a_push(server, service):
    server.git("branch", "parent", "main")
    job = checkout(server, "work")
    assert job.lint(**service("work", server.source)) == []
    assert codes(job.lint(**service("work", server.source, "main"))) == ["G1"]
    named = ["--base", "origin/parent"] if service is circleci else []  # it does not give the target
    assert job.lint(*named, **service("work", server.source, "parent")) == []

    if service in (jenkins, bitbucket):  # they merge the target into the request
        job.git("merge", "-q", "origin/main", "-m", "Merge main")
        assert codes(job.lint(**service("work", server.source, "main"))) == ["G1"]

    job.git("checkout", "-q", "origin/main~1")
    pushed = service("main", job.git("rev-parse", "HEAD"))
    assert codes(job.lint(**pushed)) == codes(job.lint("--base", "origin/main", **pushed)) == ["C1"]

    other = Scratch(server.path.parent / "other").init()
    other.commit(FILES, "chore: another project")
    on_branch(other, {"TODO.md": STARTED})
    assert other.lint(**service("work", server.source, "main")) == []


@pytest.mark.parametrize(("service", "setting"), [(azure, "fetchDepth: 0"), (bitbucket, "depth: full")])
def test_other_services_are_told_their_own_setting(server, service, setting):
    (finding,) = checkout(server, "work", depth=1).lint(**service("work", server.source, "main"))
    assert finding["rule"] == "H1" and setting in finding["hint"]


def test_jenkins_judges_the_base_from_its_last_build_unless_that_is_this_commit(server):
    job = checkout(server, "main")
    assert codes(job.lint(**jenkins("main", server.target), GIT_PREVIOUS_COMMIT=server.fork_point)) == ["C1"]
    job.git("checkout", "-q", "HEAD~1")
    commit = job.git("rev-parse", "HEAD")
    assert codes(job.lint(**jenkins("main", commit), GIT_PREVIOUS_COMMIT=commit)) == ["C1"]


def travis(branch, commit):
    return {"CI": "true"}


SILENT_SERVICES = [jenkins, buildkite, circleci, azure, bitbucket, travis]
LONG_AGO = "2020-01-01T12:00:00Z"


def push_with_a_hidden_fault(server):
    """Two commits on main, of which the first rewrites a release."""
    server.commit({"CHANGELOG.md": REWRITTEN})
    return server.commit()


def build(job, service, commit, *args, **variables):
    """Fetch and check out the commit as an agent does. Gives the rules found, and the note if any."""
    job.git("fetch", "-q")
    job.git("checkout", "-q", "--detach", commit)
    done = job.run("todo-lint", *args, "--format", "json", **service("main", commit), **variables)
    found = codes(json.loads(done.stdout)["findings"])
    assert done.returncode == bool(found)
    return found, done.stderr


@pytest.mark.parametrize("service", SILENT_SERVICES)
def test_a_fresh_clone_says_that_it_judged_one_commit_unless_it_is_given_the_one_before(repo, service):
    before = repo.commit(FILES)
    pushed = push_with_a_hidden_fault(repo)
    job = clone(repo)
    for args in ([], ["--strict"], ["--base", "origin/main"]):
        found, note = build(job, service, pushed, *args)
        assert found == [] and job.git("rev-parse", "HEAD~1")[:12] in note and "TODO_LINT_BEFORE" in note
    assert build(job, service, pushed, TODO_LINT_BEFORE=before) == (["C1"], "")
    assert build(job, service, pushed, TODO_LINT_BEFORE="HEAD~1") == ([], "")
    assert build(job, service, pushed, TODO_LINT_BEFORE="1" * 40) == (["H1"], "")
    for useless in ("", ZEROS, pushed):
        assert "only the last commit" in build(job, service, pushed, TODO_LINT_BEFORE=useless)[1]


@pytest.mark.parametrize("service", SILENT_SERVICES)
def test_a_kept_clone_judges_each_push_whole_and_once(repo, service):
    repo.commit(FILES)
    job = clone(repo)
    pushed = push_with_a_hidden_fault(repo)
    assert build(job, service, pushed) == build(job, service, pushed) == (["C1"], "")
    repo.commit()
    assert build(job, service, repo.commit()) == ([], "")


def test_a_kept_clone_judges_a_push_after_the_base_has_moved_on(repo):
    repo.commit(FILES)
    job = clone(repo)
    pushed = push_with_a_hidden_fault(repo)
    repo.commit()
    assert build(job, azure, pushed) == (["C1"], "")


@pytest.mark.parametrize("trigger", ["webhook", "schedule"])
def test_an_agent_that_was_long_idle_does_not_report_an_old_fault(repo, trigger):
    repo.commit(FILES)
    job = clone(repo)
    repo.env["GIT_COMMITTER_DATE"] = LONG_AGO
    push_with_a_hidden_fault(repo)
    del repo.env["GIT_COMMITTER_DATE"]
    pushed = repo.commit()
    job.git("fetch", "-q", "origin", pushed)  # as Buildkite does, which leaves origin/main where it was
    job.git("checkout", "-q", "--detach", pushed)
    done = job.run("todo-lint", **buildkite("main", pushed), BUILDKITE_SOURCE=trigger)
    assert (done.returncode, done.stdout) == (0, "")
    assert ("only the last commit" in done.stderr) == (trigger == "webhook")


def test_a_quiet_project_is_judged_from_its_old_tip(repo):
    repo.env["GIT_COMMITTER_DATE"] = LONG_AGO
    repo.commit(FILES)
    del repo.env["GIT_COMMITTER_DATE"]
    job = clone(repo)
    assert build(job, buildkite, push_with_a_hidden_fault(repo)) == (["C1"], "")


def test_a_push_is_judged_though_an_earlier_step_edited_the_files(repo):
    repo.commit(FILES)
    pushed = repo.commit({"CHANGELOG.md": REWRITTEN})
    job = clone(repo)
    job.write({"CHANGELOG.md": REWRITTEN + "\n"})
    assert codes(job.lint(**circleci("main", pushed))) == ["C1"]


def test_the_commit_before_a_push_does_not_reach_other_runs(repo):
    before = repo.commit(FILES)
    push_with_a_hidden_fault(repo)
    job = clone(repo)
    assert job.run("todo-lint", TODO_LINT_BEFORE=before).returncode == 0
    tip = on_branch(job, {})
    done = job.run("todo-lint", TODO_LINT_BEFORE=before, **circleci("work", tip))
    assert (done.returncode, done.stderr) == (0, "")


def test_an_open_request_of_a_child_does_not_target_the_base(server):
    job = checkout(server, "work")
    assert codes(job.lint(**circleci("todo/FEAT-001-part", server.source, "main"))) == ["G1"]
    assert job.lint(**circleci("todo/FEAT-001.1-step", server.source, "todo/FEAT-001-part")) == []


@pytest.mark.parametrize("moved_on", [False, True])
def test_the_base_is_never_compared_with_itself(repo, moved_on):
    repo.commit(FILES)
    pushed = repo.commit({"TODO.md": STARTED, "CHANGELOG.md": REWRITTEN})
    if moved_on:
        repo.commit()
    job = checkout(repo, "main")
    job.git("checkout", "-q", pushed)
    for _ in ("detached", "on the branch"):
        for args in ([], ["--base", "origin/main"], ["--base", pushed]):
            assert codes(job.lint(*args)) == ["G1", "C1"]
        assert codes(job.lint(PRE_COMMIT_FROM_REF="origin/main")) == ["G1", "C1"]
        assert job.lint("--base", "HEAD") == []
        job.git("checkout", "-q", "-B", "main")


def test_a_push_to_another_long_lived_branch_is_not_compared_with_itself(server):
    server.git("branch", "stable", "main~1")
    assert codes(checkout(server, "stable").lint("--base", "origin/stable")) == ["C1"]


def test_work_begun_on_a_detached_base_has_not_reached_it(server):
    job = checkout(server, "main")
    job.write({"TODO.md": STARTED})
    assert job.lint() == []


@pytest.mark.parametrize("ref", ["work", "refs/pull/1/merge"])
def test_an_unknown_service_names_the_target_with_base(server, ref):
    server.git("branch", "parent", "main")
    job = checkout(server, ref)
    assert codes(job.lint("--base", "origin/main")) == ["G1"]
    assert job.lint("--base", "origin/parent") == []
    job.git("checkout", "-q", "-b", "work")
    assert codes(job.lint("--base", "origin/main")) == ["G1"]


@pytest.mark.parametrize("page", ["ci/templates/github.yml", "ci/templates/gitlab.yml", "docs/ci.md"])
def test_a_job_fetches_the_journal_and_sees_its_claims_and_roots(repo, page):
    fetch = re.search(r"git fetch .*refs/todo.*\"", (PROJECT / page).read_text("utf-8"))[0]
    repo.commit(FILES | {".todo-lint.toml": 'remote = "origin"\nprotected-base = true\n'})
    job = clone(add_remote(repo))
    assert job.run("sh", "-c", fetch).returncode == 0  # there is no journal yet

    repo.flow("next", "--worktree", "--no-baseline")
    repo.flow("add", "Write part 2", "--run", "pytest")
    edited = task().replace("Write", "Rewrite") + task(3) + "  - Links: Depends: FEAT-002\n"
    on_branch(job, {"TODO.md": tree(edited)})
    assert codes(job.lint(GITHUB_BASE_REF="main")) == ["I7"]
    assert "has no journal" in job.run("todo-lint", GITHUB_BASE_REF="main").stderr
    assert job.run("sh", "-c", fetch).returncode == 0
    assert job.run("todo-lint", GITHUB_BASE_REF="main").stderr == ""
    assert codes(job.lint(GITHUB_BASE_REF="main")) == ["G2"]

    job.git("checkout", "-q", "-B", "todo/FEAT-001-write-part-1")
    assert "G2" not in codes(job.lint())
