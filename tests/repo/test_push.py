"""`todo-lint push`, given git's own lines."""

import json
import re
import shutil

import pytest
from backlog_samples import BROKEN, FILES, GROWN, REWRITTEN, STARTED, add_remote, codes, on_branch, tree
from scratch import PROJECT

ZEROS = "0" * 40


@pytest.fixture
def project(repo):
    repo.commit(FILES)
    add_remote(repo)
    return repo


def push(repo, *updates):
    lines = "".join(f"refs/{ref} {new} refs/{ref} {old}\n" for ref, new, old in updates)
    done = repo.run("todo-lint", "push", "origin", "url", "--format=json", stdin=lines)
    return json.loads(done.stdout)["findings"]


def test_tags_deletions_and_other_refs_pass(project):
    bad = on_branch(project, {"TODO.md": BROKEN})
    updates = [("tags/v1", bad, ZEROS), ("heads/work", ZEROS, bad), ("todo/journal", bad, ZEROS)]
    assert push(project) == push(project, *updates) == []


def test_every_ref_is_checked_and_named(project):
    rewritten = on_branch(project, {"CHANGELOG.md": REWRITTEN}, "one")
    project.git("checkout", "-q", "main")
    broken = on_branch(project, {"TODO.md": BROKEN}, "two")
    project.git("checkout", "-q", "main")
    found = push(project, ("heads/one", rewritten, ZEROS), ("heads/two", broken, ZEROS))
    assert [(one["rule"], one["message"][-8:]) for one in found] == [("C1", "(on one)"), ("I2", "(on two)")]


def test_the_remote_name_decides_whether_it_is_the_base(project):
    old = project.git("rev-parse", "HEAD")
    tip = on_branch(project, {"TODO.md": STARTED})
    assert push(project, ("heads/work", tip, ZEROS)) == []
    assert codes(push(project, ("heads/main", tip, old))) == ["G1"]


def test_a_branch_is_compared_with_its_old_tip_unless_it_was_rewritten(project):
    old = on_branch(project, {"TODO.md": STARTED})
    assert codes(push(project, ("heads/work", project.commit({"TODO.md": tree()}), old))) == ["D1"]
    project.git("reset", "-q", "--hard", "main")
    assert push(project, ("heads/work", project.commit({"CHANGELOG.md": GROWN}), old)) == []
    assert push(project, ("heads/work", project.commit(), "1" * 40)) == []


def test_a_branch_answers_for_unpushed_commits_of_the_base(project):
    project.commit({"CHANGELOG.md": REWRITTEN})
    assert codes(push(project, ("heads/work", on_branch(project, {}), ZEROS))) == ["C1"]


def test_an_unfetched_tip_of_the_base_is_h1(project):
    (finding,) = push(project, ("heads/main", project.commit(), "1" * 40))
    assert finding["rule"] == "H1" and "git fetch" in finding["hint"]


def test_a_branch_with_its_own_history_passes(project):
    project.git("checkout", "-q", "--orphan", "pages")
    tip = project.commit({"TODO.md": None, "CHANGELOG.md": None, "index.html": ""})
    assert push(project, ("heads/pages", tip, ZEROS)) == []


def test_the_pushed_commits_settings_apply(project):
    tip = on_branch(project, {"TODO.md": BROKEN, ".todo-lint.toml": '[rules]\nI2 = "off"\n'})
    project.git("checkout", "-q", "main")
    assert [one["rule"] for one in push(project, ("heads/work", tip, ZEROS))] == ["S2"]


def test_input_that_is_not_gits_is_a_usage_error(project):
    for text in ("nonsense\n", f"a b refs/heads/main {ZEROS}\n"):
        assert project.run("todo-lint", "push", stdin=text).returncode == 2


@pytest.mark.parametrize("args", [[], ["upstream"]])
def test_without_gits_input_the_current_branch_is_checked(repo, args):
    repo.commit(FILES)
    add_remote(repo, "upstream")
    repo.commit({"CHANGELOG.md": REWRITTEN})
    assert codes(repo.lint("push", *args)) == ["C1"]


def test_a_push_of_nothing_does_not_judge_the_current_branch(project):
    project.write({".git/hooks/pre-push": '#!/bin/sh\nexec todo-lint push "$@"\n'})
    (project.path / ".git/hooks/pre-push").chmod(0o755)
    on_branch(project, {"CHANGELOG.md": REWRITTEN})
    assert project.run("git", "push", "origin", "main").returncode == 0
    assert project.run("git", "push", "origin", "work").returncode == 1


@pytest.mark.skipif(not shutil.which("lefthook"), reason="lefthook is not installed")
@pytest.mark.parametrize(
    "job",
    ["run: todo-lint push", 'run: "todo-lint push {0}"', 'run: "todo-lint push {0}", use_stdin: true'],
)
def test_under_lefthook(project, job):
    project.commit({"lefthook.yml": f"pre-push:\n  jobs:\n    - {{{job}}}\n"})
    assert project.run("lefthook", "install").returncode == 0
    project.git("push")
    project.commit({"CHANGELOG.md": REWRITTEN})
    done = project.run("git", "push")
    assert done.returncode == 1 and "C1" in done.stdout + done.stderr
    assert ("use_stdin: true" in done.stdout + done.stderr) == ("use_stdin" not in job)


@pytest.mark.skipif(not shutil.which("lefthook"), reason="lefthook is not installed")
def test_the_manuals_lefthook_job_judges_a_branch_that_is_not_checked_out(project):
    job = re.search(r"(?m)^pre-push:\n.*\n", (PROJECT / "docs/hooks.md").read_text("utf-8"))[0]
    project.commit({"lefthook.yml": job})
    project.git("push")
    on_branch(project, {"CHANGELOG.md": REWRITTEN})
    project.git("switch", "main")
    assert project.run("lefthook", "install").returncode == 0
    done = project.run("git", "push", "origin", "work")
    assert done.returncode == 1 and "C1" in done.stdout + done.stderr
