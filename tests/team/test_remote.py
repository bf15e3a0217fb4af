"""Several clones, with the git server deciding every race."""

import os
import time
from functools import partial

import pytest
from projects import PROTECTED, REMOTE, SCRIPTS, served, together
from scratch import EMPTY_TREE, THOROUGH

pytestmark = pytest.mark.slow

REFUSE_MAIN = '#!/bin/sh\n[ "$1" != refs/heads/main ] || { echo "use a pull request"; exit 1; }\n'
ONE_CLOCK = {"GIT_AUTHOR_DATE": "2027-01-01T00:00:00Z", "GIT_COMMITTER_DATE": "2027-01-01T00:00:00Z"}


@pytest.mark.parametrize("batch", range(4 if THOROUGH else 1))
def test_eight_clones_with_one_identity_and_clock_never_share_a_tree_or_an_id(tmp_path, batch):
    project, server = served(tmp_path)
    project.env |= ONE_CLOCK
    clones = [project.clone(server.path, f"clone{n}") for n in range(8)]
    ids, claimed = [], []
    for _ in range(5):
        ids += together(*(partial(clone.add, "same") for clone in clones))
        replies = together(*(partial(clone.flow, "next", "--worktree", "--no-baseline") for clone in clones))
        claimed += [reply["task"]["id"] for reply in replies]
    assert sorted(ids) == sorted(claimed) == [f"FEAT-{n:03}" for n in range(1, 41)]


def test_by_default_nothing_touches_the_remote(project):
    server = project.publish()
    project.add("one")
    project.finish()
    assert len(server.subjects("--all")) == 1


def test_an_unreachable_server_leaves_nothing_half_claimed(tmp_path, daemon):
    project, _ = served(tmp_path)
    project.git("remote", "set-url", "origin", daemon.url)
    root = project.add("one")
    refs = project.git("for-each-ref")
    daemon.stop()
    assert "cannot reach" in project.flow("next", status=5)["error"]
    assert project.git("for-each-ref") == refs and project.task(root)["state"] == "open"
    daemon.start()
    assert project.finish()["landed"]


@pytest.mark.parametrize("stays_away", [False, True])
def test_a_push_whose_reply_was_lost_is_recognised(tmp_path, stays_away):
    project, server = served(tmp_path)
    away = tmp_path / "away.git"
    # The refs have moved, and the server has not answered yet.
    vanish = f"mv {server.path} {away}" * stays_away
    script = f'#!/bin/sh\n[ "$1" = committed ] || exit 0\nrm "$0"\n{vanish}\nkill -9 $PPID\n'
    server.hook("reference-transaction", script)
    if stays_away:
        project.flow("add", "one", "--run", "make test", status=5)
        away.rename(server.path)
    assert project.flow("add", "one", "--run", "make test")["task"]["id"] == "FEAT-001"
    assert project.read("TODO.md").count("**FEAT") == 1 and project.git("rev-parse", "main") == server.git(
        "rev-parse", "main"
    )


def test_a_rule_on_the_server_is_reported_in_its_words_and_not_retried(tmp_path):
    project, server = served(tmp_path)
    server.hook("update", REFUSE_MAIN.replace("exit 1", "echo >> ../tries; exit 1"))
    assert "use a pull request" in project.flow("add", "one", status=1)["error"]
    assert (tmp_path / "tries").read_text() == "\n" and project.git("status", "--porcelain") == ""


def test_source_goes_through_the_pre_push_hook(tmp_path):
    project, server = served(tmp_path)
    project.add("one")
    project.hook("pre-push", "#!/bin/sh\necho no secrets >&2\nexit 1\n")
    assert (
        "no secrets" in project.solve(project.flow("next")["task"]).flow("done", "--merge", status=1)["error"]
    )
    assert "test_one" not in server.git("log", "--all", "--name-only")


def test_take_over_from_another_clone_waits_out_the_lease_on_its_own_clock(tmp_path):
    project, server = served(tmp_path, "lease-minutes = 0.01\n")
    ann, bob = project.join(), project.clone(server.path, "other").join()
    root = ann.add("root")
    ann.add("first", "--parent", root)
    second = ann.add("second", "--parent", root)
    ann.finish()
    task = ann.flow("next")["task"]
    time.sleep(0.7)
    bob.flow("next", status=4)
    time.sleep(0.7)
    taken = bob.flow("next")["task"]
    assert taken["id"] == second and (bob.solve(taken).path / "tests/test_first.sh").exists()
    ann.solve(task).flow("done", status=3)
    bob.flow("done")
    assert bob.finish()["landed"] and server.branches() == ["main"]


def test_sync_brings_the_base_and_the_journal(tmp_path):
    project, server = served(tmp_path)
    other = project.clone(server.path, "other")
    root = project.add("one", "--note", "evidence")
    other.flow("show", root, status=2)
    other.flow("sync")
    assert other.task(root)["comments"][0]["text"] == "evidence" and root in other.read("TODO.md")


def squash_merge(server, hub, branch):
    """What the hosting service does: a plain merge with no driver, which must not conflict."""
    hub.git("fetch", "-q")
    hub.git("reset", "-q", "--hard", "origin/main")
    hub.git("merge", "--squash", f"origin/{branch}")
    hub.git("commit", "-qm", "feat: a pull request")
    assert hub.errors("--base", "origin/main") == []
    server.git("fetch", "-q", str(hub.path), "main:main")
    server.git("branch", "-D", branch)


def test_four_pull_requests_stay_mergeable_and_are_recognised_as_landed(tmp_path):
    project, server = served(tmp_path, PROTECTED)
    old = "\n- [ ] **FEAT-00{0}** · P1 · mid · old{0}\n  - Done when: ok; `{1}`"
    project.commit({"TODO.md": EMPTY_TREE + old.format(1, SCRIPTS) + old.format(2, SCRIPTS) + "\n"})
    project.git("push", "-q")
    server.hook("update", REFUSE_MAIN)
    planner, hub = project.clone(server.path, "planner"), project.clone(server.path, "hub")
    ids = ["FEAT-001", "FEAT-002", planner.add("three"), planner.add("four")]
    last = planner.add("last", "--depends", ",".join(ids))
    start = server.git("rev-parse", "main")
    project.install_hooks()

    replies = [project.finish("--worktree") for _ in ids]
    assert [reply["task"]["id"] for reply in replies] == ids and server.git("rev-parse", "main") == start
    assert replies[0]["command"].startswith("gh pr create --base main --head todo/FEAT-001-old1")
    planner.flow("next", status=4)

    place = project.at(project.flow("resume", ids[2])["task"]["worktree"])
    place.write({"tests/test_three.sh": place.read("tests/test_three.sh") + "# from the review\n"})
    place.flow("done")
    for reply in replies:
        squash_merge(server, hub, reply["task"]["branch"])
        project.flow("refresh", "--all")

    assert [project.read("CHANGELOG.md").count(f"**{one}**") for one in ids] == [1] * 4
    assert "from the review" in project.read("tests/test_three.sh")
    assert planner.flow("next")["task"]["id"] == last
    project.flow("sync")
    assert project.branches() == ["main"]


def test_other_edits_of_a_protected_base_go_to_a_branch(tmp_path):
    project, server = served(tmp_path)
    root = project.add("one")
    project.add("two")
    project.finish()
    project.commit({".todo-lint.toml": REMOTE + PROTECTED})
    project.git("push", "-q")
    server.hook("update", REFUSE_MAIN)
    hub = project.clone(server.path, "hub")
    for command in (("edit", "FEAT-002", "-p", "P0"), ("release", "--yes")):
        words = project.flow(*command)["pull_request"].split()
        squash_merge(server, hub, words[words.index("--head") + 1])
    project.flow("sync")
    assert "P0" in project.read("TODO.md") and project.task(root)["version"] == "0.1.0"
    project.flow("drop", project.add("never"), "-m", "no")
    assert server.branches() == project.branches() == ["main"] and project.add("four") == "FEAT-004"


def test_under_a_protected_base_child_ids_are_unique_and_a_landed_root_can_be_reverted(tmp_path):
    project, server = served(tmp_path)
    old = project.add("old", "-p", "P2")
    project.commit({".todo-lint.toml": REMOTE + PROTECTED})
    project.git("push", "-q")
    hub = project.clone(server.path, "hub")
    for number, clone in enumerate((project, hub), 1):
        assert f"{old}.{number}" in clone.flow("add", "part", "--parent", old, "--run", SCRIPTS)["message"]
    root = project.add("new")
    squash_merge(server, hub, project.finish("--worktree")["task"]["branch"])
    project.flow("sync")
    hub.git("revert", "--no-edit", "HEAD")
    hub.git("push", "-q")
    assert project.flow("revert", root)["task"]["next"] == "redo after revert"


def test_a_diverged_task_branch_stops_only_its_own_tree(tmp_path):
    project, server = served(tmp_path)
    project.add("one")
    second = project.add("two")
    task = project.flow("next", "--worktree")["task"]
    project.solve(task).commit()
    other = project.clone(server.path, "other")
    other.git("switch", "-q", task["branch"])
    other.commit({"suggestion.txt": ""})
    other.git("push", "-q")
    assert project.flow("next", "--worktree")["task"]["id"] == second
    assert "git pull" in project.at(task["worktree"]).flow("done", status=3)["hint"]


def test_a_tree_is_not_claimed_again_from_another_base(tmp_path):
    project, server = served(tmp_path)
    project.add("one")
    project.git("push", "-q", "origin", "main:release")
    project.flow("next")
    project.clone(server.path, "other").flow("next", "--base", "release", status=4)


def test_the_pre_push_hook_runs_once_for_the_work_in_its_own_checkout(tmp_path):
    project, server = served(tmp_path)
    ann = project.join()
    note = f"[ $TODO_TEXT_CHECK ] || ls tests >> {tmp_path}/seen"
    project.hook(
        "pre-push", f'#!/bin/sh\nrefs=$(cat); echo "$refs" | {note}\necho "$refs" | todo-lint push\n'
    )
    root = ann.add("one")
    ann.solve(ann.flow("next")["task"])
    ann.flow("need", root, "tool", "--run", SCRIPTS)
    assert (tmp_path / "seen").read_text() == "all.sh\ntest_first.sh\ntest_one.sh\n"
    assert "test_one" in server.git("log", "--all", "--name-only")


def test_a_branch_that_was_rebased_on_the_server_is_followed(tmp_path):
    project, server = served(tmp_path, PROTECTED)
    root = project.add("one")
    branch = project.finish("--worktree")["task"]["branch"]
    hub = project.clone(server.path, "hub")
    hub.commit({"other.txt": "other\n"})
    hub.git("switch", "-q", branch)
    hub.git("rebase", "-q", "main")
    hub.git("push", "-q", "--force", "origin", "main", branch)
    old = project.git("rev-parse", branch)
    project.flow("refresh", root)
    assert project.git("rev-parse", branch) == hub.git("rev-parse", branch)
    assert old in project.git("for-each-ref", "refs/todo/superseded")


@pytest.mark.parametrize("how", ["--squash", "--no-ff"])
def test_reverted_work_comes_back_from_no_branch_that_outlived_its_landing(tmp_path, how):
    project, server = served(tmp_path, PROTECTED)
    root = project.add("one")
    branch = project.finish("--worktree")["task"]["branch"]
    hub = project.clone(server.path, "hub")
    hub.git("merge", how, "--no-commit", f"origin/{branch}")
    hub.commit(message=f"Merge {root}")
    hub.git("revert", "--no-edit", "-m", "1", "HEAD")
    hub.git("push", "-q")
    hub.flow("revert", root)
    hub.add("part", "--parent", root)
    task = project.flow("next", "--worktree")["task"]
    assert (
        task["state"] == "active" and not (project.at(task["worktree"]).path / "tests/test_one.sh").exists()
    )


def test_a_remote_with_a_relative_path_is_reached_from_a_worktree(tmp_path):
    project, server = served(tmp_path)
    project.git("remote", "set-url", "origin", os.path.relpath(server.path, project.path))
    project.add("one")
    task = project.flow("next", "--worktree")["task"]
    assert project.solve(task).flow("done", "--merge")["landed"]
