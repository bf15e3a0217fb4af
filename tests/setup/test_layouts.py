"""`init`, `doctor` and a task's way to the base, where `.claude` is a link or the clone is bare."""

import json

import pytest

pytestmark = pytest.mark.slow

PLAN = ".claude/TODO.md"


def link(project, target, *, ignored):
    (project.path / target).mkdir(parents=True, exist_ok=True)
    (project.path / ".claude").symlink_to(target)
    project.commit({".gitignore": "__pycache__/\n" + ".claude\n" * ignored})


def land_in_a_phase(project, *options):
    task = {"title": "one", "run": "python -m unittest discover -s tests -p test_one.py", "phase": "1"}
    spec = project.path.parent / "tasks.json"
    spec.write_text(json.dumps({"phases": [{"label": "1", "title": "First"}], "tasks": [task]}))
    project.flow("add", "--file", spec, "--commit")
    project.finish(*options)
    assert "- [x] FEAT-001" in project.read(PLAN)
    assert project.git("status", "--porcelain") == ""


@pytest.mark.parametrize("options", [[], ["--worktree"]], ids=["in place", "worktree"])
@pytest.mark.parametrize("ignored", [True, False], ids=["ignored", "tracked"])
@pytest.mark.parametrize("target", ["config/claude", "../dotfiles"], ids=["inside", "outside"])
def test_a_linked_claude_folder(project, follow, target, ignored, options):
    link(project, target, ignored=ignored)
    follow(project, project.flow("init", "--hooks", "--claude"))
    assert project.flow("doctor")["items"] == []
    land_in_a_phase(project, *options)
    assert (project.path / ".claude").is_symlink()
    assert project.git("ls-tree", "--format=%(objectmode)", "main", ".claude") == (
        "" if ignored else "120000"
    )


def test_a_plan_that_is_begun_outside_stays_outside(project):
    link(project, "../dotfiles", ignored=False)
    land_in_a_phase(project)
    assert (project.path / ".claude").is_symlink()


def test_a_link_to_nowhere_costs_only_the_plan(project, follow):
    link(project, "../dotfiles", ignored=False)
    (project.path / "../dotfiles").rmdir()
    assert "leads to no folder" in json.dumps(project.flow("init", "--claude", status=1))
    follow(project, project.flow("init", "--hooks"))
    assert [(item["kind"], item["id"]) for item in project.flow("doctor")["items"]] == [("file", ".claude")]
    project.add("one", "--commit")
    project.finish("--worktree")


def test_a_task_tree_outside_the_repository_is_refused_plainly(project):
    (project.path / "TODO.md").rename(project.path.parent / "TODO.md")
    (project.path / "TODO.md").symlink_to("../TODO.md")
    assert "leads out of the repository" in json.dumps(project.flow("doctor", status=1))


def test_a_bare_repository_is_not_taken_for_a_plain_folder(project):
    bare = project.at(project.path.parent / "shop.git")
    project.git("clone", "-q", "--bare", ".", bare.path)
    assert "is a bare repository" in bare.flow("add", "one", status=1)["error"]
    assert not (bare.path / "TODO.md").exists()


@pytest.mark.parametrize("name", [".bare", ".git"])
def test_a_bare_clone_with_worktrees(project, follow, name):
    home = project.path.parent / "work"
    project.git("clone", "-q", "--bare", ".", home / name)
    project.at(home / name).git("worktree", "add", "-q", home / "main", "main")
    main = project.at(home / "main")
    reply = main.flow("init", "--hooks")
    assert reply["files"] == [PLAN, ".gitattributes"]
    follow(main, reply)
    assert main.flow("doctor")["items"] == []
    main.write({"TODO.md": "# Active Backlog\n\n## Other\n"})
    assert main.run("git", "commit", "-am", "chore: break it").returncode == 1
