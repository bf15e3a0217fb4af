"""What people do with plain git between two commands, and what git does to their files."""

import shutil

import pytest
from projects import PROTECTED, SCRIPTS, ShellProject, served

pytestmark = pytest.mark.slow

SUBMODULE = ("-c", "protocol.file.allow=always", "submodule", "-q")


@pytest.fixture
def task(project):
    project.add("one")
    found = project.flow("next")["task"]
    project.solve(found)
    return found


@pytest.fixture
def library(project, tmp_path):
    """A submodule of the project, at `lib`."""
    inner = ShellProject(tmp_path / "inner").start()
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
    project.flow("add", "one", "--type", "task", "--run", "sh switch.sh")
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
    project, _ = served(tmp_path)
    project.add("one")
    task = project.flow("next")["task"]
    project.commit({"code.txt": "    wrong\n"})
    project.git("push", "-q", "origin", "HEAD")
    project.write({"code.txt": "wrong\n"})
    project.git(*rewrite)
    forced = project.solve(task).flow("done", "--merge", status=3)["hint"].split("`")[3]
    project.git(*forced.split()[1:])
    assert project.flow("done", "--merge")["landed"] and "    wrong" not in project.git("log", "-p", "main")


def test_a_revert_reaches_a_protected_base_on_a_branch_of_its_own(tmp_path):
    project, server = served(tmp_path, PROTECTED)
    root = project.add("one")
    branch = project.finish("--worktree")["task"]["branch"]
    project.git("push", "-q", "origin", f"{branch}:main")  # as a rebase merge leaves it
    project.flow("sync")
    project.install_hooks()
    hint = project.flow("revert", root, status=1)["hint"]
    assert "on a new branch" in hint
    project.git("switch", "-qc", "undo")
    project.git("revert", "--no-edit", *hint.split("`")[1].split()[2:])
    push = project.flow("revert", root)["command"]
    assert "undo" not in server.branches() and not (project.path / "tests/test_one.sh").exists()
    project.git(*push.split()[1:])
    server.git("branch", "-f", "main", "undo")
    assert project.finish("--worktree")["task"]["id"] == root


def test_commits_made_on_a_protected_base_stay_there(tmp_path):
    project, server = served(tmp_path, PROTECTED)
    project.add("one")
    mine = project.commit({"mine.txt": "mine\n"})
    server.git("branch", "-f", "main", project.finish()["task"]["branch"])
    assert "left as it is" in project.flow("sync")["notes"][-1]
    assert project.git("rev-parse", "HEAD", "main").split() == [mine, mine] and project.branches() == ["main"]


@pytest.mark.parametrize("has_built_on_it", [False, True])
def test_a_commit_that_the_server_dropped_is_not_pushed_back(tmp_path, has_built_on_it):
    project, server = served(tmp_path)
    project.add("one")
    secret = project.commit({"secret.txt": "key\n"})
    project.git("push", "-q")
    server.git("branch", "-f", "main", "main~")
    if has_built_on_it:
        project.commit({"mine.txt": "mine\n"})
    project.git(*project.flow("next", status=3)["hint"].split("`")[1].split()[1:])
    project.git("push", "-q")
    project.flow("next")
    assert secret not in server.git("rev-list", "--all")
    assert (project.path / "mine.txt").exists() == has_built_on_it


def test_a_merged_branch_with_a_later_plan_is_kept(tmp_path):
    project, server = served(tmp_path, PROTECTED)
    project.add("one")
    branch = project.finish()["task"]["branch"]
    server.git(
        "branch",
        "-f",
        "main",
        server.git("commit-tree", f"{branch}^{{tree}}", "-p", "main", "-m", "feat: one"),
    )
    project.commit({"docs/plans/notes.md": "later\n"})
    project.flow("sync")
    assert branch in project.branches()


def test_a_hotfix_is_added_to_its_base_by_name(tmp_path):
    project, server = served(tmp_path)
    project.git("push", "-q", "origin", "main:release")
    assert "--base release" in project.flow("next", "--base", "release", status=4)["hint"]
    root = project.add("one", "--base", "release")
    assert project.finish("--base", "release")["message"] == f"{root} is verified and landed on release."
    assert len(server.subjects("main")) == 1


@pytest.mark.parametrize("is_staged", [False, True])
def test_a_repository_inside_the_checkout_stops_done_and_is_never_removed(project, is_staged):
    project.add("one")
    place = project.solve(project.flow("next", "--worktree")["task"])
    inner = ShellProject(place.path / "app").start()
    if is_staged:
        place.git("add", "app")
    assert "git repositories: app" in place.flow("done", status=1)["error"]
    assert place.flow("done", "--merge", "--ignore-untracked")["landed"] and inner.subjects()


def test_a_new_submodule_lands_where_git_is_set_to_recurse(project, tmp_path):
    project.git("config", "submodule.recurse", "true")
    project.add("one")
    place = project.solve(project.flow("next", "--worktree")["task"])
    place.git(*SUBMODULE, "add", str(ShellProject(tmp_path / "inner").start().path), "lib")
    assert place.flow("done", "--merge")["landed"] and project.git("status", "--porcelain") == ""


def test_a_link_to_a_folder_is_no_submodule(project, task, tmp_path):
    (project.path / "data").symlink_to("tests")
    project.commit()
    (project.path / "data").unlink()
    (project.path / "data").symlink_to(tmp_path)
    assert project.flow("done", "--merge")["landed"]


def test_only_the_files_that_conflicted_need_a_resolution(project):
    project.commit({".gitattributes": "lock.json binary\n", "lock.json": "old\n"})
    project.add("one")
    place = project.solve(project.flow("next", "--worktree")["task"])
    place.write({"lock.json": "ours\n"})
    project.commit({"lock.json": "theirs\n", "manual.md": "<<<<<<< a conflict looks so\n"})
    place.flow("done", "--merge", status=3)
    assert place.flow("done", "--merge", status=3)["error"] == "conflicts remain in: lock.json"
    place.git("add", "lock.json")
    assert place.flow("done", "--merge")["landed"]


def test_a_worktree_that_was_kept_after_a_squash_can_be_used_again(tmp_path):
    project, _ = served(tmp_path, PROTECTED)
    root = project.add("one")
    task = project.finish("--worktree")["task"]
    project.at(task["worktree"]).write({"scratch.txt": "mine\n"})
    project.git("merge", "--squash", task["branch"])
    project.commit(message=f"feat: {root}")
    project.git("revert", "--no-edit", "HEAD")
    project.git("push", "-q")
    project.flow("revert", root)
    assert project.flow("next", "--worktree")["task"]["worktree"] == task["worktree"]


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
    project.flow("add", "one", "--run", SCRIPTS)
    assert project.finish()["landed"] and project.git("status", "--porcelain") == ""
    assert "$Id:" not in project.git("log", "-p")
