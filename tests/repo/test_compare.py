"""Runs by hand: on a branch, on the base, and with --base or --no-history."""

import os
import sys

import pytest
from backlog_samples import (
    BROKEN,
    FILES,
    GROWN,
    LOG,
    RELEASED,
    REWRITTEN,
    STARTED,
    add_remote,
    clone,
    codes,
    on_branch,
    task,
    tree,
)
from scratch import Scratch

from todo_lint.repo.branches import base_name
from todo_lint.repo.git import GitReader
from todo_lint.repo.settings import load_settings
from todo_lint.repo.snapshot import Folder


@pytest.fixture
def project(repo):
    repo.commit(FILES)
    return repo


def test_a_branch_is_judged_whole_from_any_folder_and_when_detached(project):
    on_branch(project, {"CHANGELOG.md": REWRITTEN})
    assert codes(Scratch(project.path / "src" / "deep").lint()) == ["C1"]
    assert project.lint("--no-history") == []
    assert project.lint("--base", "HEAD~1") == []
    assert project.lint(PRE_COMMIT_FROM_REF="HEAD~1") == []
    project.git("checkout", "-q", "--detach")
    assert codes(project.lint()) == ["C1"]


def test_a_slip_that_a_later_commit_mends_passes(project):
    on_branch(project, {"CHANGELOG.md": REWRITTEN})
    project.commit({"CHANGELOG.md": GROWN})
    assert project.lint() == []


def test_what_the_base_did_since_is_not_the_branchs_doing(project):
    on_branch(project, {"CHANGELOG.md": GROWN})
    project.git("checkout", "-q", "main")
    project.commit({"CHANGELOG.md": RELEASED})
    project.git("checkout", "-q", "work")
    assert project.lint() == []


@pytest.mark.parametrize("stale", ["refs/heads/main", "refs/remotes/origin/main"])
def test_the_newer_copy_of_the_base_counts(project, stale):
    old = project.git("rev-parse", "HEAD")
    project.commit({"CHANGELOG.md": REWRITTEN, "TODO.md": tree(task(), task(2))})
    project.commit()
    add_remote(project)
    on_branch(project, {"TODO.md": tree(task() + "  - Links: Depends: FEAT-002\n")})
    project.git("update-ref", stale, old)
    assert codes(project.lint()) == ["D8"]


def test_on_the_base_the_before_is_the_upstream_then_head_then_the_parent(project):
    project.commit({"CHANGELOG.md": REWRITTEN})
    assert codes(project.lint()) == ["C1"]
    project.write({"TODO.md": tree(task(), task(2))})
    assert project.lint() == []
    project.commit()
    assert project.lint() == []
    add_remote(project)
    project.commit({"CHANGELOG.md": REWRITTEN.replace("receipts", "orders")})
    project.commit()
    assert codes(project.lint()) == ["C1"]


def test_a_base_that_has_diverged_is_not_blamed_for_what_it_lacks(project):
    project.commit({"CHANGELOG.md": RELEASED})
    add_remote(project)
    project.git("reset", "-q", "--hard", "HEAD~1")
    project.commit({"CHANGELOG.md": GROWN})
    assert project.lint() == []


def test_the_first_commit_has_no_before(repo):
    repo.write({"TODO.md": BROKEN})
    assert codes(repo.lint()) == ["I2"]
    repo.commit(FILES)
    assert repo.lint() == []


def test_sha256(folder):
    folder.init("--object-format=sha256").commit(FILES)
    on_branch(folder, {"CHANGELOG.md": REWRITTEN})
    assert codes(folder.lint()) == ["C1"]


def test_a_lone_branch_of_any_name_is_compared_with_its_parent(project):
    project.git("branch", "-m", "ledger")
    project.commit({"CHANGELOG.md": GROWN})
    assert project.lint() == []
    project.commit({"CHANGELOG.md": REWRITTEN})
    assert codes(project.lint()) == ["C1"]
    project.git("branch", "another")
    (finding,) = project.lint()
    assert finding["rule"] == "H1" and "base = " in finding["hint"]


@pytest.mark.parametrize("branch", ["main", "work"])
def test_a_shallow_clone_is_h1_and_the_other_rules_still_run(project, branch):
    project.commit()
    on_branch(project, {"CHANGELOG.md": GROWN})
    project.git("checkout", "-q", "main")
    copy = clone(project, "--depth=1", "--branch", branch)
    (finding,) = copy.lint()
    assert finding["rule"] == "H1"
    assert all(words in finding["hint"] for words in ("--unshallow", "fetch-depth: 0", "--no-history"))
    assert copy.lint("--no-history") == []
    assert copy.lint("phases") == []
    copy.write({"TODO.md": BROKEN})
    assert codes(copy.lint("--base", "HEAD~1")) == ["H1", "I2"]


def test_a_checkout_without_a_working_git_is_h1(project):
    project.write({"TODO.md": BROKEN})
    assert codes(project.lint(PATH=os.path.dirname(sys.executable))) == ["H1", "I2"]
    project.write({".git/HEAD": "damaged"})
    assert codes(project.lint()) == ["H1", "I2"]


def test_unrelated_history_is_h1(project):
    project.git("checkout", "-q", "--orphan", "fresh")
    project.commit({"CHANGELOG.md": REWRITTEN}, "chore: start again")
    assert codes(project.lint()) == ["H1"]


def test_a_hotfix_has_the_branch_it_was_claimed_from_as_its_base(project):
    claim = "branch todo/FEAT-001-part from release/1.x; next: build"
    on_branch(project, {"CHANGELOG.md": REWRITTEN, "TODO.md": tree(task(state=claim))}, "release/1.x")
    on_branch(project, {"TODO.md": tree(task(marker="/", state=claim))}, "todo/FEAT-001-part")
    assert project.lint() == []
    entry = "- **FEAT-001** (feat): Write part 1. Validated: `pytest`.\n"
    project.commit({"TODO.md": tree(), "CHANGELOG.md": REWRITTEN.replace("- Import", entry + "- Import")})
    project.commit()
    assert project.lint() == []


def test_only_the_base_refuses_a_started_task(project):
    on_branch(project, {"TODO.md": STARTED})
    assert project.lint() == project.lint("--base", "main") == []
    project.git("checkout", "-q", "main")
    project.commit({"TODO.md": STARTED})
    assert codes(project.lint()) == ["G1"]


@pytest.mark.parametrize(
    ("files", "refs", "expected"),
    [
        ({".todo-lint.toml": 'base = "a"', "README.md": "Base: b\n"}, ["heads/main"], "a"),
        ({"README.md": "Base: b\n"}, ["heads/main"], "b"),
        ({}, ["heads/develop", "heads/trunk", "remotes/origin/master"], "master"),
        ({}, ["remotes/origin/team/main", "remotes/origin/stable"], "stable"),
        ({}, ["tags/main"], None),
    ],
)
def test_the_base_branchs_name(repo, files, refs, expected):
    repo.git("checkout", "-q", "-b", "work")
    repo.commit(files)
    for ref in refs:
        repo.git("update-ref", f"refs/{ref}", "HEAD")
    repo.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/stable")
    top = str(repo.path)
    with GitReader(top, repo.env) as git:
        assert base_name(git, Folder(top, load_settings(Folder(top, None).read))) == expected


def test_a_path_brings_the_files_beside_it(project):
    package = {
        "pkg/TODO.md": tree(task(5) + "  - Links: Ref: spec.md · Depends: FEAT-004\n"),
        "pkg/CHANGELOG.md": LOG.replace(
            "Import invoices.", "**FEAT-004** (feat): Import. Validated: `pytest`."
        ),
        "pkg/.claude/TODO.md": "# TODO — Pkg\n\n## Phase 1: One\n> Goal: one\n\n- [ ] FEAT-005 Write\n",
        "pkg/spec.md": "# Spec\n",
        "docs/RTM.md": "| Req | Requirement | Tasks | Verification |\n|-|-|-|-|\n| A | a | FEAT-001 | |\n",
    }
    project.commit(package)
    project.git("checkout", "-q", "-b", "work")
    assert project.lint("tree", "pkg/TODO.md") == project.lint("phases", "pkg/.claude/TODO.md") == []
    project.write({"pkg/docs/RTM.md": package["docs/RTM.md"]})
    assert [(one["rule"], one["path"]) for one in project.lint("pkg/TODO.md")] == [("R1", "pkg/docs/RTM.md")]
    project.write({"pkg/CHANGELOG.md": None})
    found = Scratch(project.path / "pkg").lint("changelog", "CHANGELOG.md")
    assert ("C1", "pkg/CHANGELOG.md") in [(one["rule"], one["path"]) for one in found]


def test_a_plan_named_like_the_tree_is_not_its_own_companion(folder):
    folder.write({"TODO.md": "# TODO — Ledger\n\n## Phase 1: One\n> Goal: one\n\n- [ ] Write\n"})
    assert folder.lint("phases", "TODO.md") == []


@pytest.mark.parametrize("line", ["Base: https://example.com/v1", "- base: `/api`", "Base: python:3.13"])
def test_a_readme_may_speak_of_another_base(project, line):
    on_branch(project, {"README.md": line + "\n"})
    assert project.lint() == []


def test_an_ignored_plan_is_no_edit_that_hides_the_last_commit(project):
    project.commit({"CHANGELOG.md": REWRITTEN, ".gitignore": ".claude/\n", ".claude/TODO.md": "# TODO\n"})
    assert codes(project.lint()) == ["C1"]
