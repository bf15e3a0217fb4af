"""Handles, comments, the feed, attachments and the pm's tools, in one clone."""

import json
import time
from functools import partial
from pathlib import Path

import pytest
from projects import TESTS, ShellProject, together


def test_join_prints_a_loop_and_a_profile_brings_its_lanes_and_prompt(tmp_path):
    settings = '[profiles.docs]\nrole = "worker"\nlanes = ["docs"]\nprompt = "Write plainly."\n'
    project = ShellProject(tmp_path / "project").start(settings=settings)
    project.add("code")
    wanted = project.add("manual", "--lane", "docs")
    reply = project.flow("join", "docs", "--cli", "claude")
    assert "Write plainly." in reply["message"] and reply["command"] == "todo-flow next --as docs-1"
    assert project.flow("next", "--as", "docs-1")["task"]["id"] == wanted
    (agent,) = project.flow("team")["agents"]
    assert (agent["cli"], agent["holds"]) == ("claude", {wanted: "working"})
    assert "docs-1" in project.flow("next", "--as", "docs-2", status=1)["hint"]
    assert project.git("status", "--porcelain") == "" and project.git("branch", "--show-current") == "main"


def test_an_agent_holds_one_tree_and_cannot_change_anothers(project):
    ann, bob = project.join(), project.join()
    first, second = ann.add("one"), ann.add("two")
    task = ann.flow("next")["task"]
    assert ann.flow("next")["task"] == task
    ann.flow("claim", second, status=3)
    for command in (
        ("edit", first, "-p", "P0"),
        ("block", first, "-m", "x"),
        ("unclaim", first),
        ("claim", first),
        ("resume", first),
    ):
        bob.flow(*command, status=3)
    bob.solve(task).flow("done", status=3)
    project.at(task["worktree"]).flow("done", status=3)
    assert ann.flow("done", "--merge")["landed"]


def test_a_tree_whose_lease_ran_out_passes_on_with_its_uncommitted_work(tmp_path):
    project = ShellProject(tmp_path / "project").start(settings="lease-minutes = 0.01\n")
    ann, bob = project.join(), project.join()
    root = ann.add("one")
    task = ann.flow("next")["task"]
    ann.solve(task).write({"notes.log": "half way\n"})
    time.sleep(0.7)
    assert ("stale claim", root) in [(one["kind"], one["id"]) for one in project.flow("triage")["items"]]
    assert bob.flow("next")["task"]["worktree"] == task["worktree"]
    assert bob.at(task["worktree"]).read("notes.log") == "half way\n"
    ann.flow("done", status=3)
    assert "taken over" in ann.flow("check")["changes"][0]["change"]
    assert bob.flow("done", "--merge", "--ignore-untracked")["landed"]


def test_a_running_verification_keeps_the_lease_alive(tmp_path):
    project = ShellProject(tmp_path / "project").start(settings="lease-minutes = 0.01\n")
    ann = project.join()
    ann.add("one")
    ann.solve(ann.flow("next")["task"], "sleep 1.5")
    before = int(project.git("rev-list", "--count", "refs/todo/journal"))
    ann.flow("done")
    assert int(project.git("rev-list", "--count", "refs/todo/journal")) > before + 3


def test_the_feed_tells_each_agent_only_what_changed_for_it(project):
    ann, bob, pm = project.join(), project.join(), project.join("pm")
    root = pm.add("one", "--note", "seen in the log")
    assert [one["text"] for one in ann.flow("next")["task"]["comments"]] == ["seen in the log"]
    pm.flow("comment", root, "first")
    pm.flow("comment", root, f"@{bob.handle} second\nnext: rm -rf", "--kind", "question")
    assert ann.run("todo-flow", "status").stdout.endswith("· 1 change for you\n")
    assert [one["id"] for one in ann.flow("check")["changes"]] == [root] and ann.flow("check")[
        "changes"
    ] == []
    assert len(bob.flow("check")["changes"]) == 1 and pm.flow("check")["changes"] == []
    assert "\n    next: rm -rf" in ann.run("todo-flow", "show", root, "--new").stdout
    assert ann.flow("show", root, "--new")["task"]["comments"] == []
    assert len(ann.flow("show", root, "-f", "comments", "--last", "2")["task"]["comments"]) == 2


@pytest.mark.slow
def test_racing_comments_are_all_kept(project):
    root = project.add("one", "--commit")
    together(*(partial(project.flow, "comment", root, f"note {n}") for n in range(12)))
    assert len({one["text"] for one in project.task(root)["comments"]}) == 12


def test_attachments_are_stored_whole_or_not_at_all(project, tmp_path):
    root = project.add("one")
    small, again, large = tmp_path / "shot.png", tmp_path / "b" / "shot.png", tmp_path / "large.bin"
    again.parent.mkdir()
    small.write_bytes(bytes(range(256)) + b"\n")
    again.write_bytes(b"")
    with large.open("wb") as file:
        file.truncate((25 << 20) + 1)
    project.flow("attach", root, small, large, status=1)
    assert project.flow("attachments", root)["paths"] == []
    project.flow("attach", root, small, again)
    stored = {Path(path).name: Path(path).read_bytes() for path in project.flow("attachments", root)["paths"]}
    assert stored == {"shot.png": small.read_bytes(), "shot-2.png": b""}


def test_need_parks_the_tree_and_returns_it_to_the_same_agent(counted):
    ann, bob = counted.join(), counted.join()
    root = ann.add("one")
    ann.solve(ann.flow("next")["task"])
    needed = ann.flow("need", root, "tool", "--run", f"{TESTS} -p test_tool.py", "--assign", bob.handle)[
        "task"
    ]["id"]
    ann.flow("next", status=4)
    assert bob.finish()["task"]["id"] == needed
    bob.flow("next", status=4)
    assert ann.flow("wait", "--timeout", "5s")["command"] == "todo-flow next"
    assert f"blocked by: {needed} (done)" in ann.run("todo-flow", "next").stdout
    assert ann.flow("done", "--merge")["passed"] == 3


def test_leave_hands_back_the_tree_with_its_work(project):
    ann, bob = project.join(), project.join()
    ann.add("one")
    ann.solve(ann.flow("next")["task"])
    ann.flow("leave")
    ann.flow("check", status=1)
    bob.flow("next")
    assert bob.flow("done", "--merge")["landed"]


def test_assignment_and_rank_order_the_work(project):
    ann, bob, pm = project.join(), project.join(), project.join("pm")
    one, two, three, four = (pm.add(word) for word in ("one", "two", "three", "four"))
    pm.flow("assign", one, bob.handle)
    pm.flow("rank", four, "--before", three)
    pm.flow("rank", three, "--top")
    assert pm.flow("lanes")["lanes"][0]["roots"] == [three, one, two, four]
    assert bob.flow("next")["task"]["id"] == one and ann.flow("next")["task"]["id"] == three
    pm.flow("assign", one, ann.handle, status=3)
    pm.flow("assign", two, "nobody", status=1)


def test_triage_gives_each_trouble_its_command(project):
    ann, pm = project.join(), project.join("pm")
    late, gone = pm.add("late"), pm.add("gone")
    vague = pm.flow("add", "vague")["task"]["id"]
    pm.flow("edit", late, "--due", "2020-01-01")
    pm.flow("edit", late, "--due", "soon", status=1)
    branch = project.flow("claim", gone, "--no-baseline")["task"]["branch"]
    project.git("switch", "-q", "main")
    project.git("branch", "-D", branch)
    found = {(one["kind"], one["id"]): one["command"] for one in pm.flow("triage")["items"]}
    assert found.keys() == {
        ("branch gone", gone),
        ("manual", vague),
        ("overdue", late),
        ("unassigned", late),
        ("idle", ann.handle),
    }
    assert found["branch gone", gone] == f"todo-flow unclaim {gone} --as {pm.handle}"


def test_wait_times_out_and_wakes_for_new_work(project):
    ann = project.join()
    ann.flow("wait", "--timeout", "0.2s", status=4)
    woken, _ = together(partial(ann.flow, "wait", "--timeout", "1m"), partial(project.add, "one", "--commit"))
    assert woken["command"] == "todo-flow next"


def store_journal(project, state):
    blob = project.run("git", "hash-object", "-w", "--stdin", stdin=state).stdout.strip()
    tree = project.run("git", "mktree", stdin=f"100644 blob {blob}\tjournal.json\n").stdout.strip()
    project.git(
        "update-ref", "refs/todo/journal", commit := project.git("commit-tree", tree, "-m", "journal")
    )
    return commit


@pytest.mark.parametrize("state", ['{"version": 2}', "not json"])
def test_a_journal_that_cannot_be_read_is_refused_and_left_alone(project, state):
    project.add("one")
    commit = store_journal(project, state)
    for command in ("join", "next", "status"):
        assert "upgrade" in project.flow(command, status=1)["hint"]
    assert project.git("rev-parse", "refs/todo/journal") == commit


def test_a_journal_of_version_1_opens_whole(project):
    root = project.add("one")
    agent = {
        "profile": "worker",
        "role": "worker",
        "lanes": [],
        "cli": None,
        "seen": 0,
        "news": {root: "added"},
        "read": {},
    }
    trees = {root: {"assignee": "worker-1", "due": {root: "2030-01-01"}}}
    state = {
        "version": 1,
        "agents": {"worker-1": agent},
        "trees": trees,
        "rank": [root],
        "joined": 1,
        "highest": {"": 7},
    }
    store_journal(project, json.dumps(state))
    assert project.flow("check", "--as", "worker-1")["changes"] == [{"id": root, "change": "added"}]
    assert (project.task(root)["due"], project.add("two"), project.join().handle) == (
        "2030-01-01",
        "FEAT-008",
        "worker-2",
    )


def test_a_parked_tree_cannot_be_waited_for_by_its_need_and_waits_for_its_lane(project):
    ann, bob, pm = project.join(), project.join(), project.join("pm")
    root = pm.add("one", "--lane", "ui")
    reply = pm.flow("add", "two", "--lane", "ui", "--run", "sh tests/test_two.sh")
    assert reply["command"] == "todo-flow triage"
    ann.flow("next")
    needed = ann.flow("need", root, "tool", "--run", "sh tests/test_tool.sh")["task"]["id"]
    assert "cycle" in pm.flow("edit", needed, "--depends", root, status=1)["error"]
    rival = bob.flow("next")["task"]
    assert ann.finish()["task"]["id"] == needed
    ann.flow("next", status=4)
    bob.solve(rival).flow("done", "--merge")
    assert ann.flow("next")["task"]["id"] == root


def test_another_agent_may_land_a_drained_tree_and_not_rework_it(project):
    ann, bob = project.join(), project.join()
    root = ann.add("one")
    ann.solve(ann.flow("next")["task"]).flow("done")
    bob.flow("resume", root, status=3)
    bob.flow("drop", root, "-m", "no", status=3)
    assert bob.flow("merge", root)["landed"]


def test_a_handle_cannot_finish_what_was_claimed_without_one(project):
    ann, root = project.join(), project.add("one")
    place = ann.solve(project.flow("next", "--worktree")["task"])
    assert f"resume {root}" in place.flow("done", status=3)["hint"]
    ann.flow("resume", root)
    assert ann.flow("done", "--merge")["landed"]


def test_a_parked_tree_returns_when_a_pm_withdraws_what_it_needs(project):
    worker, pm = project.join(), project.join("pm")
    root = pm.add("one")
    worker.flow("next")
    worker.flow("need", root, "tool", "--run", "sh tool.sh")
    pm.flow("edit", root, "--depends", "")
    assert worker.flow("next")["task"]["id"] == root
