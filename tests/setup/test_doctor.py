import shutil

import pytest
from scratch import Scratch

from todo_lint.setup.installed import pip_source


@pytest.fixture
def healthy(project, follow):
    follow(project, project.flow("init", "--hooks"))
    return project


def troubles(place, **env):
    return [(item["kind"], item["command"]) for item in place.flow("doctor", **env)["items"]]


def test_a_shallow_clone_is_mended_by_the_commands_given(healthy, follow):
    assert healthy.flow("doctor")["message"] == "Everything is set up."
    healthy.git("clone", "-q", "--depth=1", healthy.path.as_uri(), "../copy")
    copy = Scratch(healthy.path.parent / "copy")
    items = copy.flow("doctor")["items"]
    assert [item["kind"] for item in items] == ["history", *["hook"] * 4, "merge driver"]
    for command in dict.fromkeys(item["command"] for item in items):
        follow(copy, {"command": command})
    assert troubles(copy) == []


def test_a_disabled_hook_no_identity_and_no_test_command(healthy):
    (healthy.path / ".git/hooks/pre-push").chmod(0o644)
    healthy.write({"README.md": "# Demo\n"})
    found = troubles(healthy, GIT_AUTHOR_NAME="")
    assert [kind for kind, _ in found] == ["tests", "identity", "hook"]
    assert found[-1][1].startswith("chmod +x ")


def test_versions(healthy, tmp_path):
    config = "repos:\n- repo: https://example.com/t.git\n  rev: v9.0.0\n  hooks: [{id: todo-lint}]\n"
    healthy.write({".pre-commit-config.yaml": config})
    old = Scratch(tmp_path / "old")
    git = f'#!/bin/sh\n[ "$3" = version ] && echo git version 2.37.1 || exec {shutil.which("git")} "$@"\n'
    for name, text in {"git": git, "todo-lint": "#!/bin/sh\necho todo-lint 0.0.1\n"}.items():
        old.write({name: text})
        (old.path / name).chmod(0o755)
    items = healthy.flow("doctor", PATH=f"{old.path}:{healthy.env['PATH']}")["items"]
    assert [(item["kind"], item["id"]) for item in items] == [
        ("version", name) for name in ("git", str(old.path / "todo-lint"), ".pre-commit-config.yaml")
    ]


@pytest.mark.parametrize(
    ("repository", "source"),
    [
        ("https://example.com/t.git", "git+https://example.com/t.git@v1"),
        ("git@example.com:team/t.git", "git+ssh://git@example.com/team/t.git@v1"),
        ("/srv/my t", "git+file:///srv/my%20t@v1"),
    ],
)
def test_a_pinned_repository_as_pip_spells_it(repository, source):
    assert pip_source(repository, "v1") == source


def test_a_deleted_worktree_a_stale_claim_and_a_lost_branch(healthy):
    healthy.add("one", "--commit")
    task = healthy.flow("next", "--worktree", "--no-baseline", GIT_COMMITTER_DATE="2020-01-01T00:00:00Z")[
        "task"
    ]
    shutil.rmtree(task["worktree"])
    release = "todo-flow unclaim FEAT-001"
    assert troubles(healthy) == [("worktree", "git worktree prune"), ("stale claim", release)]
    healthy.git("worktree", "prune")
    healthy.git("branch", "-D", task["branch"])
    assert troubles(healthy) == [("branch gone", release)]


def test_a_newer_journal(healthy):
    blob = healthy.run("git", "hash-object", "-w", "--stdin", stdin='{"version": 99}').stdout.strip()
    tree = healthy.run("git", "mktree", stdin=f"100644 blob {blob}\tjournal.json\n").stdout.strip()
    healthy.git("update-ref", "refs/todo/journal", healthy.git("commit-tree", "-m", "journal", tree))
    ((kind, command),) = troubles(healthy)
    assert kind == "journal" and "upgrade" in command


def test_before_any_set_up(folder):
    assert [kind for kind, _ in troubles(folder)] == ["file", "file", "tests", "git"]
    folder.init().write({"TODO.md": "- milk\n", ".pre-commit-config.yaml": "repos: ["})
    found = troubles(folder)
    assert {("file", "todo-flow init --migrate"), ("hook", "pre-commit validate-config")} <= set(found)
