"""A tree's whole way from `next` to the base."""

import pytest
from in_process import environment
from projects import TESTS, Project, unit_test
from scratch import slow

from todo_lint import flow

PLAN = "# TODO — Demo\n\n## Phase 1: Export\n> Goal: it exports\n\n- [x] Choose a format\n"
MATRIX = "| Req | Requirement | Tasks | Verification |\n|---|---|---|---|\n| R-1 | Export | FEAT-001 | |\n"


@pytest.fixture
def project(counted):
    return counted


def plant(project):
    root = project.add("export", "--phase", "1", "--size", "L", "--ref", "docs/RTM.md")
    middle = project.add("rows", "--parent", root)
    project.add("header", "--parent", middle)
    project.add("body", "--parent", middle)
    project.add("footer", "--parent", root)


@pytest.mark.parametrize("options", [slow(()), ("--worktree",)])
def test_a_three_level_tree_lands_by_next_and_done_alone(tmp_path, options):
    project = Project(tmp_path / "project").start({".claude/TODO.md": PLAN})
    plant(project)
    project.commit({"docs/RTM.md": MATRIX}, "docs: plan the export")
    project.publish()
    project.install_hooks()
    place, order = project, []
    for _ in range(5):
        task = place.flow("next", *options)["task"]
        order.append(task["id"])
        place = project.solve(task)
        reply = place.flow("done", "--merge")

    assert order == ["FEAT-001.1.1", "FEAT-001.1.2", "FEAT-001.1", "FEAT-001.2", "FEAT-001"]
    assert reply["landed"] and reply["passed"] == 6
    assert project.read("CHANGELOG.md").endswith(
        f"### Added\n\n- **FEAT-001** (feat): export. Ref: docs/RTM.md."
        f" Validated: `{TESTS} -p test_export.py`."
        " Includes: FEAT-001.1, FEAT-001.1.1, FEAT-001.1.2, FEAT-001.2.\n"
    )
    assert "- [x] FEAT-001 export" in project.read(".claude/TODO.md")
    assert "test_export.py" in project.read("docs/RTM.md")
    assert "FEAT" not in project.read("TODO.md")
    assert project.branches() == ["main"] and project.git("status", "--porcelain") == ""
    assert project.worktrees() == []
    assert project.subjects("--first-parent")[:2] == [
        "Merge FEAT-001 into main",
        "chore(backlog): claim FEAT-001 on todo/FEAT-001-export",
    ]
    assert project.git("for-each-ref", "refs/todo") == ""

    squashed = project.git("commit-tree", "HEAD^{tree}", "-p", "origin/main", "-m", "feat: export")
    project.git("push", "--dry-run", "origin", f"{squashed}:refs/heads/main")
    project.git("push", "origin", "main")


def test_a_drained_root_waits_and_is_verified_again_only_for_new_source(project):
    counter = project.path.parent / "runs"
    project.commit({"count.sh": f"echo >> {counter}\n"})
    root = project.flow("add", "one", "--type", "task", "--run", "sh count.sh")["task"]["id"]
    project.add("two")
    reply = project.solve(project.flow("next")["task"]).flow("done")
    assert not reply["landed"] and reply["command"] == f"todo-flow merge {root}"
    project.git("switch", "-q", "main")
    project.add("three", "--commit")
    project.flow("refresh", root)
    assert counter.read_text() == "\n"

    project.finish()
    project.flow("merge", root)
    assert counter.read_text() == "\n\n"
    assert project.branches() == ["main"] and project.git("branch", "--show-current") == "main"
    assert project.flow("merge", root)["landed"]


@pytest.mark.executables
def test_done_next_goes_on_and_reports_the_end(project):
    first, second = project.add("one"), project.add("two")
    reply = project.solve(project.flow("next", "--worktree")["task"]).flow("done", "--merge", "--next")
    assert (reply["finished"]["id"], reply["task"]["id"]) == (first, second)
    assert reply["task"]["worktree"].endswith(f"project.todo/{second}")
    reply = project.solve(reply["task"]).flow("done", "--merge", "--next")
    assert reply["landed"] and reply["task"]["id"] == second


def test_done_next_prints_the_evidence_above_the_new_task(project):
    first, second = project.add("one"), project.add("two")
    project.solve(project.flow("next")["task"])
    finished, _, following = project.run("todo-flow", "done", "--merge", "--next").stdout.partition(second)
    assert finished.startswith(f"{first} is verified") and len(finished.splitlines()) > 1
    assert following.splitlines()[-2].startswith("baseline: ")


def test_a_hotfix_lands_on_the_branch_it_was_claimed_from(project):
    root = project.add("patch", "--type", "fix", "--commit")
    project.git("branch", "release/1.x")
    project.install_hooks()
    project.solve(project.flow("next", "--base", "release/1.x", "--worktree")["task"])
    assert "claimed from release/1.x" in project.flow("next", status=4)["error"]
    project.at(project.task(root)["worktree"]).flow("done", "--merge")
    assert project.subjects("release/1.x")[0] == f"Merge {root} into release/1.x"
    assert project.subjects("main")[0] == f"chore(backlog): add {root}"


def test_the_entry_names_changed_docs_and_dropped_children(project):
    root = project.add("export")
    project.add("kept", "--parent", root)
    dropped = project.add("extra", "--parent", root)
    project.finish()
    project.flow("drop", dropped, "-m", "not needed")
    late = project.add("late", "--parent", root)
    project.flow("drop", late, "-m", "nor this")
    project.solve(project.flow("next")["task"]).write({"docs/export.md": "# Export\n"})
    project.git("add", "docs")
    project.flow("done", "--merge")
    assert project.read("CHANGELOG.md").endswith(
        "Docs: updated docs/export.md. Dropped: FEAT-001.2, FEAT-001.3. Includes: FEAT-001.1.\n"
    )


def test_without_git_the_files_alone_are_worked_on(tmp_path):
    folder = Project(tmp_path / "plain")
    folder.write({"README.md": f"Tests: `{TESTS}`\n", "tests/test_first.py": ""})
    root = folder.add("export")
    folder.add("rows", "--parent", root)
    for word in ("rows", "export"):
        done = folder.run("todo-flow", "next")
        assert done.stderr.count("warning:") == 1 and word in done.stdout
        assert "no git" in folder.read("TODO.md")
        folder.flow("next", status=3)
        folder.flow("done", status=6)
        folder.write({f"tests/test_{word}.py": unit_test(word)})
        folder.flow("done", "--merge")
    assert "Includes: FEAT-001.1." in folder.read("CHANGELOG.md") and folder.lint() == []


def test_setup_runs_once_in_each_new_worktree(tmp_path):
    project = Project(tmp_path / "project").start(settings='setup = "echo ran >> setup.log"\n')
    project.add("leaf", "--parent", project.add("root"))
    place = project.solve(project.flow("next", "--worktree")["task"])
    place.flow("done", "--next")
    assert place.read("setup.log") == "ran\n" and not (project.path / "setup.log").exists()


def test_the_model_follows_the_tier(tmp_path):
    readme = f"Tests: `{TESTS}`\n\nModels: low=small, mid=medium, high=large\n"
    project = Project(tmp_path / "project").start({"README.md": readme})
    root = project.add("easy", "--complexity", "low")
    assert project.flow("next")["task"]["model"] == "small"
    assert "medium" in project.flow("done", status=6)["hint"]
    assert project.task(root)["model"] == "medium"


def test_a_plan_that_git_ignores_is_followed_and_never_committed(tmp_path):
    project = Project(tmp_path / "project").start({".gitignore": "__pycache__/\n.claude/\n"})
    project.write({".claude/TODO.md": PLAN})
    project.add("export", "--phase", "1")
    project.finish("--worktree")
    assert "- [x] FEAT-001 export" in project.read(".claude/TODO.md")
    assert ".claude" not in project.git("ls-files")


def test_the_python_api_does_what_the_commands_do(project):
    with environment(project.env), flow.Session(project.path) as session:
        flow.add(session, "export", run=f"{TESTS} -p test_export.py")
        task = flow.next_task(session)["task"]
        with pytest.raises(flow.VerificationFailed) as failure:
            flow.done(session)
        assert failure.value.status == 6 and "todo-flow done" in failure.value.hint
        project.solve(task)
        assert flow.done(session, merge=True)["landed"]
        assert flow.show(session, "feat-001")["task"]["state"] == "archived"
    assert all(getattr(flow, name) for name in flow.__all__)


def test_each_printed_command_can_be_run_as_it_stands(project):
    project.add("one")
    reply = project.flow("next", "--worktree")
    project.solve(reply["task"])
    done = project.run("sh", "-c", reply["command"])
    assert done.stdout.splitlines() == [
        "FEAT-001 is verified and landed on main.",
        "Red to green: tests/test_one.py::Test::test_one",
        "Tests that pass: 2",
        f"next: cd {project.path} && todo-flow status",
    ]


def test_a_row_that_two_waiting_trees_complete_is_filled_by_the_second(tmp_path):
    project = Project(tmp_path / "project").start()
    roots = project.add("one"), project.add("two")
    project.commit({"docs/RTM.md": MATRIX.replace("FEAT-001", ", ".join(roots))})
    for _ in roots:
        project.solve(project.flow("next", "--worktree")["task"]).flow("done")
    for root in roots:
        project.flow("merge", root)
    assert "test_two.py" in project.read("docs/RTM.md")


def test_a_breaking_commit_marks_the_entry_and_a_skipped_claim_is_reported(project):
    first, _ = project.add("one"), project.add("two", "--type", "fix")
    project.flow("next", "--worktree")
    reply = project.flow("next")
    assert f"claimed: {first}" in reply["notes"][0]
    project.solve(reply["task"]).flow("done", "--merge", "-m", "fix!: drop the old format")
    assert "**FIX-002** (fix!): two" in project.read("CHANGELOG.md")


def test_a_session_does_not_stay_on_a_hotfixs_base(project):
    project.add("one", "--commit")
    second = project.add("two", "--commit")
    project.git("branch", "release")
    with environment(project.env), flow.Session(project.path) as session:
        flow.claim(session, second, base="release", worktree=True)
        flow.add(session, "three", run=TESTS)
    assert "three" in project.read("TODO.md") and "three" not in project.git("show", "release:TODO.md")
