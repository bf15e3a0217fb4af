"""Real commits, merges and pushes, under the real pre-commit, prek and the plain hooks."""

import json
import shutil
import subprocess

import pytest
from backlog_samples import (
    BROKEN,
    GROWN,
    LOG,
    RELEASED,
    REWRITTEN,
    STARTED,
    TREE,
    clone,
    on_branch,
    task,
    tree,
)
from scratch import PROJECT, Scratch, slow

with_a_framework = pytest.mark.parametrize("runner", [slow("pre-commit"), slow("prek")])
# Far enough from the Unreleased heading for git to merge it into a release without a conflict.
APPENDED = LOG.replace("- Import invoices.\n", "- Import invoices.\n- Print invoices.\n")


def refused(repo, rule, *command, **env):
    done = repo.run(*command, **env)
    output = done.stdout + done.stderr
    assert done.returncode != 0 and f"error {rule} " in output, output


def test_commits(project):
    project.write({"CHANGELOG.md": REWRITTEN, "a.py": ""})
    refused(project, "C1", "git", "commit", "-am", "docs: all")
    refused(project, "C1", "git", "commit", "-m", "docs: by path", "CHANGELOG.md")
    project.git("add", "-A")
    project.git("commit", "-m", "feat: only the source", "a.py")
    project.write({"CHANGELOG.md": GROWN})
    refused(project, "C1", "git", "commit", "-m", "docs: the staged half is bad")
    project.git("add", "-A")
    project.write({"CHANGELOG.md": REWRITTEN})
    project.git("commit", "-m", "docs: the staged half is good")
    refused(project, "C1", "git", "commit", "-a", "--amend", "--no-edit")
    project.git("rm", "-f", "CHANGELOG.md")
    refused(project, "C1", "git", "commit", "-m", "docs: delete")


def test_a_warning_is_shown_and_passes(project):
    project.write({"TODO.md": tree(task(command="frobnicate"))})
    done = project.run("git", "commit", "-am", "chore: plan")
    assert done.returncode == 0 and "warning W3" in done.stdout + done.stderr


def test_messages(project):
    project.write({"TODO.md": tree()})
    refused(project, "M1", "git", "commit", "-am", "chore: tidy")
    project.git("commit", "-am", "chore: drop FEAT-001")


def test_merges_in_a_linked_worktree(project):
    on_branch(project, {"CHANGELOG.md": APPENDED})
    project.git("checkout", "-q", "--detach", "main")
    linked = Scratch(project.path.parent / "linked")
    linked.env = project.env
    project.git("worktree", "add", "-q", linked.path, "main")
    linked.commit({"CHANGELOG.md": RELEASED})
    linked.git("push")
    refused(linked, "C2", "git", "merge", "--no-edit", "work")
    refused(linked, "C2", "git", "commit", "--no-edit")
    assert linked.lint("--fix") == []
    linked.git("commit", "-a", "--no-edit")
    linked.write({"TODO.md": STARTED})
    refused(linked, "G1", "git", "commit", "-am", "chore: start")


def test_a_clean_merge_is_not_blamed_for_either_side(project):
    for name, files in (("one", {"CHANGELOG.md": REWRITTEN}), ("two", {"TODO.md": tree(task(), task(2))})):
        project.git("checkout", "-q", "-b", name, "main")
        project.commit(files)
    project.git("checkout", "-q", "main")
    project.git("merge", "-q", "--ff-only", "one")
    project.git("checkout", "-q", "-b", "work", "main~1")
    project.commit({"a.py": ""})
    refused(project, "D9", "git", "merge", "--no-edit", "-s", "ours", "two")
    project.git("merge", "--abort")
    project.git("merge", "--no-edit", "two", "main")
    assert len(project.git("log", "-1", "--format=%p").split()) == 3


def test_a_rebase_is_caught_at_the_push(project):
    on_branch(project, {"CHANGELOG.md": APPENDED})
    project.git("push", "origin", "work")
    project.git("checkout", "-q", "main")
    project.commit({"CHANGELOG.md": RELEASED})
    project.git("push")
    project.git("rebase", "main", "work")
    refused(project, "C2", "git", "push", "--force", "origin", "work")
    assert project.lint("--fix") == []
    project.git("commit", "-am", "docs: move the entry")
    project.git("push", "--force", "origin", "work")


def test_a_branch_that_merged_a_release_in_is_pushed_and_lands(project):
    on_branch(project, {"TODO.md": tree(task(), task(2))})
    project.git("push", "origin", "work")
    project.git("checkout", "-q", "main")
    project.commit({"CHANGELOG.md": RELEASED.replace("Export invoices", "Export receipts")})
    project.git("push", "--no-verify")
    project.git("checkout", "-q", "work")
    project.git("merge", "--no-edit", "main")
    project.git("push", "origin", "work")
    project.git("checkout", "-q", "main")
    project.git("merge", "--no-edit", "--no-ff", "work")
    project.git("push")


@pytest.mark.parametrize("runner", ["plain"])
def test_the_plain_hook_checks_every_pushed_branch(project):
    on_branch(project, {"CHANGELOG.md": GROWN}, "first")
    on_branch(project, {"TODO.md": BROKEN}, "second")
    refused(project, "I2", "git", "push", "origin", "first", "second")


def test_pushes_judge_the_pushed_commit(project):
    on_branch(project, {"CHANGELOG.md": REWRITTEN}, "bad")
    project.git("checkout", "-q", "main")
    on_branch(project, {"TODO.md": STARTED}, "good")
    refused(project, "C1", "git", "push", "origin", "bad")
    refused(project, "G1", "git", "push", "origin", "HEAD:main")
    project.git("checkout", "-q", "bad")
    project.git("tag", "v1")
    for what in ("good", "v1", ":good"):
        project.git("push", "origin", what)


def test_a_forced_push_of_the_base_is_compared_with_what_it_replaces(project):
    project.commit({"CHANGELOG.md": RELEASED})
    project.git("push")
    project.git("reset", "-q", "--hard", "HEAD~1")
    project.commit({"a.py": ""})
    refused(project, "C1", "git", "push", "--force")


def test_the_first_push_to_an_empty_remote(project):
    project.git("remote", "add", "new", Scratch(project.path.parent / "new.git").init("--bare").path)
    project.commit({"TODO.md": BROKEN})
    refused(project, "I2", "git", "push", "new", "main")
    project.commit({"TODO.md": TREE})
    project.git("push", "new", "main")


@with_a_framework
def test_all_files_in_ci_judges_the_whole_request(project, runner):
    fork_point = project.git("rev-parse", "HEAD")
    on_branch(project, {"CHANGELOG.md": REWRITTEN})
    full, shallow = clone(project), clone(project, "--depth=1", name="shallow")
    full.env = shallow.env = project.env
    full.git("checkout", "-q", "--detach", "origin/main")
    full.git("merge", "-q", "--no-ff", "--no-edit", "origin/work")
    for variables in (
        {"GITHUB_ACTIONS": "true", "GITHUB_EVENT_NAME": "pull_request", "GITHUB_BASE_REF": "main"},
        {"GITLAB_CI": "true", "CI_MERGE_REQUEST_DIFF_BASE_SHA": fork_point},
    ):
        refused(full, "C1", runner, "run", "--all-files", **variables)
        refused(shallow, "H1", runner, "run", "--all-files", **variables)
    assert project.run(runner, "run", "--from-ref", "HEAD~1", "--to-ref", "HEAD").returncode == 0


@with_a_framework
@pytest.mark.parametrize(
    ("hook", "rule"), [("todo-tree", "I2"), ("todo-changelog", "C1"), ("todo-phases", "PH1")]
)
def test_each_single_check(project, runner, config, hook, rule):
    plan = "## Phase 2: Two\n\n## Phase 1: One\n"
    project.commit({**config(hook), ".claude/TODO.md": "# TODO — Ledger\n"})
    project.write({"TODO.md": BROKEN, "CHANGELOG.md": REWRITTEN, ".claude/TODO.md": plan})
    done = project.run("git", "commit", "-am", "chore: three faults")
    output = done.stdout + done.stderr
    assert done.returncode and [code for code in ("I2", "C1", "PH1") if f"error {code} " in output] == [rule]


@with_a_framework
def test_the_tests_hook_uses_the_projects_python(project, runner, config):
    project.commit(
        {**config("todo-tests"), "README.md": "Tests: `python check.py`\n", "check.py": "import pytest\n"}
    )
    project.git("push")
    on_branch(project, {})
    project.git("checkout", "-q", "main")
    project.commit({"check.py": "raise SystemExit(3)\n"})
    done = project.run("git", "push", "origin", "work")
    assert done.returncode and "is not HEAD" in done.stdout + done.stderr


@with_a_framework
def test_the_verify_hook_proves_a_pushed_entry_with_the_projects_python(project, runner, config):
    check = "python -m pytest -q"
    project.commit({**config("todo-verify"), "TODO.md": tree(task(command=check))})
    project.git("push")
    entry = f"- **FEAT-001** (feat): Export invoices. Validated: `{check}`.\n"
    archived = {"TODO.md": tree(), "CHANGELOG.md": LOG.replace("- Import", entry + "- Import")}
    on_branch(project, archived | {"test_export.py": "def test_sum():\n    assert 1 + 1 == 2\n"})
    refused(project, "V1", "git", "push", "origin", "work")
    test = "import export\ndef test_rows():\n    assert export.ROWS == 2\n"
    project.write({"export.py": "ROWS = 2\n", "test_export.py": test})
    project.git("add", "export.py")
    project.git("commit", "--all", "--amend", "--no-edit")
    project.git("push", "origin", "work")


@pytest.mark.parametrize("runner", ["plain"])
def test_a_submodule_and_a_stopped_rebase(project):
    outer = Scratch(project.path.parent / "outer").init()
    outer.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", project.path, "inner")
    inner = Scratch(outer.path / "inner")
    inner.git("config", "core.hooksPath", PROJECT / "hooks")
    claim = "branch todo/FEAT-001-part from main; next: build"
    inner.write({"CHANGELOG.md": REWRITTEN, "TODO.md": tree(task(state=claim))})
    refused(inner, "C1", "git", "commit", "-am", "docs: rewrite")
    inner.commit()
    on_branch(inner, {}, "todo/FEAT-001-part")
    assert inner.run("git", "rebase", "--exec", "false", "main").returncode
    inner.write({"TODO.md": tree(task(state=claim)).replace("Write", "Draft")})
    inner.git("commit", "-am", "chore: retitle")


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_the_github_template_passes_actionlint():
    assert subprocess.run(["actionlint", PROJECT / "ci/templates/github.yml"]).returncode == 0


@with_a_framework
def test_a_top_level_pattern_does_not_hide_the_message(project):
    settings = json.loads(project.read(".pre-commit-config.yaml")) | {"files": "^src/"}
    project.commit({".pre-commit-config.yaml": json.dumps(settings)})
    project.git("checkout", "-b", "todo/FEAT-001-write")
    refused(project, "M2", "git", "commit", "--allow-empty", "-m", "Did a thing")
    project.git("commit", "--allow-empty", "-m", "feat: do a thing")
