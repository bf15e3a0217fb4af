"""An agent that remembers nothing gets its task back, with how far it had got."""

import pytest


@pytest.mark.parametrize("caller", ["in its worktree", "in place", "by its handle"])
def test_bare_next_and_resume_give_the_context_back(project, caller):
    root = project.add("one")
    project.add("two")
    agent = project.join() if caller == "by its handle" else project
    first = agent.flow("next", *["--worktree"] * (caller != "in place"))
    assert "context" not in first
    place = agent.at(first["task"]["worktree"])
    place.commit({"tests/test_one.sh": "echo off by one; exit 1\n"}, "test: begin")
    place.flow("done", status=6)
    place.write({"draft.txt": "", "README.md": place.read("README.md") + "More.\n"})

    asker = agent if caller == "by its handle" else place
    reply = asker.flow("resume")
    context = reply["context"]
    assert reply["task"]["id"] == root and reply["task"]["attempts"] == 1
    assert [commit.partition(" ")[2] for commit in context["commits"]] == ["test: begin"]
    assert context["files"] == ["README.md", "draft.txt", "tests/test_one.sh"]
    assert "off by one" in context["failure"]

    # In a checkout that callers may share, only one of them is ever handed the task.
    again = asker.run("todo-flow", "next")
    assert again.returncode == (3 if caller == "in place" else 0)
    for part in ("check: sh tests/test_one.sh", "test: begin", "draft.txt", "last failure:", "off by one"):
        assert part in again.stdout + again.stderr
    assert not project.task("FEAT-002")["claimed"]

    place.write({"draft.txt": None})
    agent.solve(first["task"]).flow("verify")
    assert asker.flow("resume")["context"]["failure"] is None


def test_bare_resume_elsewhere_names_the_tree(project):
    root = project.add("one")
    project.flow("next", "--worktree")
    assert f"resume {root}" in project.flow("resume", status=4)["hint"]


def test_a_stopped_merge_is_part_of_the_context(project):
    project.add("one")
    place = project.solve(project.flow("next", "--worktree")["task"])
    project.commit({"one.src": "other", "theirs.txt": ""})
    place.flow("done", "--merge", status=3)
    context = place.flow("next")["context"]
    assert (context["conflicts"], context["files"]) == (["one.src"], ["one.src", "tests/test_one.sh"])


def test_a_rejection_is_the_last_failure(project):
    root, worker, reviewer = project.add("one"), project.join(), project.join("reviewer")
    worker.solve(worker.flow("next")["task"])
    worker.flow("review", root, "-m", "look")
    reviewer.flow("next", "--review")
    reviewer.flow("reject", root, "-m", "name it better")
    worker.flow("next")
    assert worker.flow("resume")["context"]["failure"] == f"rejected by {reviewer.handle}: name it better"
