"""What people do with plain git between two commands, and what git does to their files."""

import shutil

import pytest
from projects import TESTS, Project

SUBMODULE = ("-c", "protocol.file.allow=always", "submodule", "-q")
REMOTE = 'remote = "origin"\n'


@pytest.fixture
def task(project):
    project.add("one")
    found = project.flow("next")["task"]
    project.solve(found)
    return found


@pytest.fixture
def library(project, tmp_path):
    """A submodule of the project, at `lib`."""
    inner = Project(tmp_path / "inner").start()
    project.git(*SUBMODULE, "add", str(inner.path), "lib")
    project.commit()
    return inner


def test_a_submodule_that_another_task_moved_is_not_put_back(project, library):
    project.add("one")
    project.add("two")
    place = project.solve(project.flow("next", "--worktree")["task"])
    project.solve(project.flow("next")["task"])
    newer = library.commit({"newer.txt": ""})
    place.git(*SUBMODULE, "update", "--init", "--remote")
    place.flow("done", "--merge")
    assert "git submodule update" in project.flow("done", "--merge", status=3)["hint"]
    project.flow("block", "FEAT-002", "-m", "stuck", status=3)
    assert project.git("rev-parse", "main:lib") == project.git("rev-parse", "HEAD:lib") == newer
    project.git(*SUBMODULE, "update")
    assert project.flow("done", "--merge")["landed"] and project.git("rev-parse", "main:lib") == newer


def test_an_edit_inside_a_submodule_stops_done(project, library, task):
    project.write({"lib/README.md": "edited\n"})
    assert project.flow("done", status=1)["error"].endswith("not committed: lib")


def test_a_conflict_from_a_stash_is_never_committed(project, task):
    project.commit({"notes.txt": "old\n"})
    project.write({"notes.txt": "stashed\n"})
    project.git("stash", "-q")
    project.commit({"notes.txt": "new\n"})
    project.run("git", "stash", "pop")
    assert "notes.txt" in project.flow("done", "--merge", status=3)["error"]
    assert "notes.txt" in project.flow("block", task["id"], "-m", "stuck", status=3)["error"]
    assert "<<<" not in project.git("log", "--all", "-p")


def test_commits_on_a_detached_head_are_not_left_behind(project, task):
    project.git("switch", "-q", "--detach")
    commit = project.commit()
    assert "git switch -c" in project.flow("resume", task["id"], status=3)["hint"]
    assert project.git("rev-parse", "HEAD") == commit


def test_work_is_not_committed_to_a_branch_that_was_switched_to_during_the_tests(project):
    project.commit({"switch.sh": "git switch -q main\n"})
    project.flow("add", "one", "--run", "sh switch.sh")
    project.solve(project.flow("next")["task"])
    assert "now on main" in project.flow("done", status=3)["error"]
    assert project.subjects("-1", "main")[0].startswith("chore(backlog): claim")


def test_a_base_that_was_renamed_still_takes_its_trees(project):
    project.git("branch", "-m", "master")
    project.add("one")
    project.solve(project.flow("next")["task"])
    project.git("branch", "-m", "master", "main")
    assert project.flow("done", "--merge")["message"].endswith("landed on main.")


def test_a_hotfixs_base_that_is_gone_is_named(project):
    project.add("one", "--commit")
    project.git("branch", "release")
    project.solve(project.flow("next", "--base", "release")["task"])
    project.git("branch", "-D", "release")
    assert "no branch release" in project.flow("done", status=2)["error"]


def test_a_parents_branch_that_was_deleted_is_made_again(project):
    project.add("leaf", "--parent", project.add("middle", "--parent", project.add("root")))
    project.solve(project.flow("next")["task"])
    project.git("branch", "-D", "todo/FEAT-001.1-middle")
    assert "todo-flow resume FEAT-001.1.1" in project.flow("done", status=1)["hint"]
    project.flow("resume", "FEAT-001.1.1")
    assert project.flow("done")["task"]["state"] == "done"


def test_a_hand_off_whose_branch_was_deleted_holds_up_no_other(project):
    worker, reviewer = project.join(), project.join("reviewer")
    for word in ("one", "two"):
        root = worker.add(word)
        worker.solve(worker.flow("next")["task"]).flow("review", root, "-m", "look")
    project.git("worktree", "remove", "--force", "../project.todo/FEAT-001")
    project.git("branch", "-D", "todo/FEAT-001-one")
    assert "is gone" in reviewer.flow("approve", "FEAT-001", "-m", "fine", status=3)["error"]
    assert reviewer.flow("next", "--review")["task"]["id"] == "FEAT-002"


def test_a_repository_that_moved_with_its_worktrees_is_told_to_repair_them(project, tmp_path):
    root = project.add("one")
    project.solve(project.flow("next", "--worktree")["task"])
    (tmp_path / "new").mkdir()
    for name in ("project", "project.todo"):
        shutil.move(tmp_path / name, tmp_path / "new")
    moved = project.at(tmp_path / "new/project")
    repair = f"git worktree repair {tmp_path / 'new/project.todo' / root}"
    assert (
        repair in moved.flow("resume", root, status=3)["hint"] and repair in moved.flow("doctor")["message"]
    )
    moved.git(*repair.split()[1:])
    assert moved.at(moved.flow("resume", root)["task"]["worktree"]).flow("done", "--merge")["landed"]


@pytest.mark.parametrize(
    "rewrite", [("commit", "--amend", "-qam", "chore: mended"), ("reset", "--hard", "HEAD~")]
)
def test_a_pushed_commit_that_was_rewritten_does_not_come_back(tmp_path, rewrite):
    project = Project(tmp_path / "project").start(settings=REMOTE)
    project.publish()
    project.add("one")
    task = project.flow("next")["task"]
    project.commit({"code.txt": "    wrong\n"})
    project.git("push", "-q", "origin", "HEAD")
    project.write({"code.txt": "wrong\n"})
    project.git(*rewrite)
    assert "--force-with-lease" in project.solve(task).flow("done", "--merge", status=3)["hint"]
    project.git("push", "-q", "--force-with-lease", "origin", "HEAD")
    assert project.flow("done", "--merge")["landed"] and "    wrong" not in project.git("log", "-p", "main")


def test_a_revert_reaches_a_protected_base_on_a_branch_of_its_own(tmp_path):
    project = Project(tmp_path / "project").start(settings=REMOTE + "protected-base = true\n")
    server = project.publish()
    root = project.add("one")
    branch = project.finish("--worktree")["task"]["branch"]
    project.git(
        "push",
        "-q",
        "origin",
        f"{project.git('commit-tree', f'{branch}^{{tree}}', '-p', 'main', '-m', 'feat: one')}:main",
    )
    project.flow("sync")
    project.install_hooks()
    assert "on a new branch" in project.flow("revert", root, status=1)["hint"]
    project.git("switch", "-qc", "undo")
    project.git("revert", "--no-edit", "HEAD")
    push = project.flow("revert", root)["command"]
    assert "undo" not in server.branches()
    project.git(*push.split()[1:])
    server.git("branch", "-f", "main", "undo")
    assert project.finish("--worktree")["task"]["id"] == root


@pytest.mark.parametrize("clean", ["tr a-z n-za-m", "gzip -n"])
def test_a_plan_that_git_encrypts_is_never_committed_as_it_is_on_disk(project, clean):
    project.git("config", "filter.secret.clean", clean)
    project.commit({".gitattributes": "docs/plans/* filter=secret\n", "docs/plans/PROJECT.md": "secret\n"})
    project.add("one", "--commit")
    project.write({"docs/plans/PROJECT.md": "secret too\n"})
    project.add("two", "--commit")
    assert project.git("log", "--format=%s", "--text", "-Ssecret", "--", "docs") == ""
    assert project.read("docs/plans/PROJECT.md") == "secret too\n"


def test_files_whose_keywords_git_expands_are_not_taken_for_edited(project):
    marked = {
        name: project.read(name).replace("\n", "\n<!-- $Id$ -->\n", 1) for name in ("TODO.md", "CHANGELOG.md")
    }
    project.commit({".gitattributes": "*.md ident\n", **marked})
    project.write(dict.fromkeys(marked))
    project.git("checkout", ".")
    project.flow("add", "one", "--run", TESTS)
    assert project.finish()["landed"] and project.git("status", "--porcelain") == ""
    assert "$Id:" not in project.git("log", "-p")
