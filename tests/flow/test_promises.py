"""What the helper leaves alone."""

import pytest
from projects import ShellProject

MINE = "- [ ] **TASK-050** · P2 · low · typed by hand\n  - Done when: ok; `pytest`\n"


@pytest.mark.parametrize("is_staged", [False, True])
def test_edits_that_wait_on_the_base_survive_a_landing(project, is_staged):
    project.add("one")
    place = project.solve(project.flow("next", "--worktree")["task"])
    project.write({"TODO.md": project.read("TODO.md") + MINE, "README.md": "draft\n", "notes.txt": "mine\n"})
    project.git("add", "README.md", *["TODO.md"] * is_staged)
    place.flow("done", "--merge")
    assert MINE in project.read("TODO.md") and "FEAT-001" not in project.read("TODO.md")
    status = project.run("git", "status", "--porcelain").stdout.splitlines()
    assert status == ["M  README.md", "M  TODO.md" if is_staged else " M TODO.md", "?? notes.txt"]


def test_a_landing_never_overwrites_a_file_on_the_base(project):
    project.add("one")
    place = project.solve(project.flow("next", "--worktree")["task"])
    project.write({"tests/test_one.sh": "mine\n"})
    place.flow("done", "--merge", status=3)
    assert project.read("tests/test_one.sh") == "mine\n"
    project.write({"tests/test_one.sh": None})
    assert place.flow("done", "--merge")["landed"]


def test_a_worktree_with_a_stray_file_is_kept(project):
    project.add("one")
    place = project.solve(project.flow("next", "--worktree")["task"])
    place.write({"scratch.txt": "mine\n"})
    place.flow("done", "--merge", "--ignore-untracked")
    assert place.read("scratch.txt") == "mine\n" and project.branches() == ["main"]


@pytest.mark.parametrize("operation", [("merge", "side"), ("rebase", "side")])
def test_a_branch_that_is_being_merged_or_rebased_is_not_moved(project, operation):
    project.add("one")
    place = project.solve(project.flow("next", "--worktree")["task"])
    project.git("switch", "-qc", "side")
    project.commit({"a.txt": "side\n"})
    project.git("switch", "-q", "main")
    tip = project.commit({"a.txt": "main\n"})
    project.run("git", *operation)
    place.flow("done", "--merge", status=5)
    assert project.git("rev-parse", "main") == tip
    project.git(operation[0], "--abort")
    assert place.flow("done", "--merge")["landed"]


@pytest.mark.parametrize("lock", ["index.lock", "refs/heads/main.lock"])
@pytest.mark.slow
def test_a_stale_lock_of_gits_is_named(project, lock):
    project.add("one")
    project.write({f".git/{lock}": ""})
    assert lock in project.flow("next", "--no-baseline", status=5)["error"]
    project.write({f".git/{lock}": None})
    assert project.finish()["landed"]


def test_a_worktree_deleted_by_hand_is_made_again(project):
    root = project.add("one")
    task = project.flow("next", "--worktree")["task"]
    project.run("rm", "-rf", task["worktree"])
    again = project.flow("resume", root)["task"]
    assert again["worktree"] == task["worktree"]
    assert project.solve(again).flow("done", "--merge")["landed"]


def test_a_tree_whose_worktree_was_deleted_can_be_finished_in_the_main_checkout(project):
    root = project.add("one")
    project.run("rm", "-rf", project.flow("next", "--worktree")["task"]["worktree"])
    project.flow("unclaim", root)
    assert project.solve(project.flow("next")["task"]).flow("done", "--merge")["landed"]


def test_backlog_commits_run_no_hook_and_ignore_a_hooks_variables(project, tmp_path):
    other = ShellProject(tmp_path / "other").start()
    project.hook("pre-commit", "#!/bin/sh\nexit 1\n")
    project.add("one", "--commit")
    project.flow("next", GIT_DIR=str(other.path / ".git"), GIT_INDEX_FILE=str(other.path / ".git/index"))
    assert other.branches() == ["main"] and len(project.branches()) == 2


def test_a_worktree_that_cannot_be_made_or_removed_stops_nothing_else(project):
    root = project.add("one")
    blocker = project.path.parent / "project.todo"
    blocker.write_text("")
    project.flow("next", "--worktree", status=1)
    blocker.unlink()
    task = project.flow("next", "--worktree")["task"]
    project.run("rm", "-rf", blocker)
    project.flow("resume", root)
    project.git("worktree", "lock", task["worktree"])
    assert project.solve(task).flow("done", "--merge")["landed"]
    assert project.add("two") == "FEAT-002" and len(project.worktrees()) == 1


def test_merge_verifies_elsewhere_when_the_checkout_is_in_use(counted):
    root = counted.add("one")
    counted.solve(counted.flow("next")["task"]).flow("done")
    counted.git("switch", "-q", "main")
    counted.commit({"other.txt": ""})
    counted.write({"notes.txt": "mine\n"})
    assert counted.flow("merge", root)["passed"] == 2
    assert counted.git("status", "--porcelain") == "?? notes.txt" and counted.worktrees() == []


@pytest.mark.parametrize("has_commit", [False, True])
def test_a_worktree_whose_submodule_has_commits_of_its_own_is_kept(project, tmp_path, has_commit):
    submodule = ("-c", "protocol.file.allow=always", "submodule", "-q")
    project.git(*submodule, "add", str(ShellProject(tmp_path / "inner").start().path), "inner")
    project.commit()
    project.add("one")
    place = project.solve(project.flow("next", "--worktree")["task"])
    place.git(*submodule, "update", "--init")
    if has_commit:
        place.at(place.path / "inner").commit({"mine.txt": "mine\n"})
    assert place.flow("done", "--merge")["landed"] and place.path.exists() == has_commit


@pytest.mark.parametrize("mark", ["--assume-unchanged", "--skip-worktree"])
def test_an_edit_that_is_hidden_from_git_is_neither_trusted_nor_lost(project, mark):
    project.add("one")
    place = project.solve(project.flow("next", "--worktree")["task"])
    place.git("update-index", mark, "README.md", "tests/test_first.sh")
    place.write({"tests/test_first.sh": "# mine\n"})
    assert place.flow("done", "--merge", status=1)["error"].endswith("not committed: tests/test_first.sh")
    assert place.flow("done", "--merge", "--ignore-untracked")["landed"]
    assert "mine" in place.read("tests/test_first.sh")


def test_a_landing_never_overwrites_an_ignored_file(project):
    project.commit({".gitignore": ".env\n__pycache__/\n"})
    project.add("one")
    place = project.solve(project.flow("next", "--worktree")["task"])
    place.write({".env": "example\n"})
    place.git("add", "--force", ".env")
    project.write({".env": "mine\n"})
    assert ".env" in place.flow("done", "--merge", status=3)["error"] and project.read(".env") == "mine\n"


def test_a_command_in_a_worktree_that_has_gone_says_so(project):
    project.add("one")
    place = project.solve(project.flow("next", "--worktree")["task"])
    assert "folder is gone" in place.run("sh", "-c", "todo-flow done --merge && todo-flow next").stderr
