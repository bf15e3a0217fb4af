"""The review loop."""

import pytest
from projects import Project


@pytest.fixture
def team(tmp_path):
    project = Project(tmp_path / "project").start({"rate.txt": "1\n"}, "require-review = true\n")
    worker, reviewer = project.join(), project.join("reviewer")
    worker.add("one")
    return project, worker, reviewer, worker.solve(worker.flow("next")["task"])


def test_a_root_lands_only_through_someone_elses_review(team):
    project, worker, reviewer, _ = team
    assert "review" in worker.flow("done", "--merge", status=1)["hint"]
    worker.flow("review", "FEAT-001", "-m", "look at the totals")
    worker.flow("next", "--review", status=4)
    worker.flow("approve", "FEAT-001", "-m", "fine", status=1)
    worker.flow("merge", "FEAT-001", status=1)
    reply = reviewer.flow("next", "--review")
    assert (reply["note"], reply["files"]) == ("look at the totals", ["one.src", "tests/test_one.py"])
    project.join("reviewer").flow("approve", "FEAT-001", "-m", "fine", status=3)
    assert reviewer.flow("approve", "FEAT-001", "-m", "fine")["landed"]
    assert worker.flow("check")["changes"] == [{"id": "FEAT-001", "change": "landed"}]
    assert project.branches() == ["main"] and project.errors() == []


def test_the_third_rejection_parks_it_for_a_pm(team):
    project, worker, reviewer, _ = team
    pm, other = project.join("pm"), project.join()
    for number in range(3):
        worker.flow("review", "FEAT-001", "-m", "again")
        reviewer.flow("reject", "FEAT-001", "-m", f"no {number}")
        if number < 2:
            assert worker.flow("next")["task"]["comments"][-1]["text"] == f"no {number}"
    worker.flow("next", status=4)
    assert "parked" in [one["kind"] for one in pm.flow("triage")["items"]]
    pm.flow("assign", "FEAT-001", other.handle)
    other.flow("next")
    other.flow("review", "FEAT-001", "-m", "mended")
    assert reviewer.flow("approve", "FEAT-001", "-m", "fine")["landed"]


def test_a_commit_after_the_hand_off_is_not_approved(team):
    _, worker, reviewer, place = team
    worker.flow("review", "FEAT-001", "-m", "look")
    place.commit({"extra.py": ""})
    assert "has changed" in reviewer.flow("approve", "FEAT-001", "-m", "fine", status=3)["error"]


@pytest.mark.parametrize(
    ("moved", "status"),
    [({"other.txt": ""}, 0), ({"tests/test_first.py": "raise SystemError\n"}, 6), ({"rate.txt": "3\n"}, 3)],
)
def test_approve_verifies_again_if_the_base_moved(team, moved, status):
    project, worker, reviewer, place = team
    place.write({"rate.txt": "2\n"})
    worker.flow("review", "FEAT-001", "-m", "look")
    project.commit(moved)
    reply = reviewer.flow("approve", "FEAT-001", "-m", "fine", status=status)
    if status:
        assert "does not fit the base" in worker.flow("next")["task"]["comments"][-1]["text"]
    else:
        assert reply["passed"] == 2


def test_the_work_cannot_switch_the_review_off_or_change_while_in_review(team):
    _, worker, _, place = team
    place.write({".todo-lint.toml": "require-review = false\n"})
    place.flow("done", "--merge", status=1)
    worker.flow("review", "FEAT-001", "-m", "look")
    worker.flow("edit", "FEAT-001", "--run", "make", status=3)
    place.flow("done", "--merge", status=3)


def test_a_root_that_was_drained_before_reviews_were_required_does_not_land(project):
    project.add("one")
    place = project.solve(project.flow("next", "--worktree")["task"])
    place.flow("done")
    project.commit({".todo-lint.toml": "require-review = true\n"})
    project.flow("merge", status=1)
    place.flow("done", "--merge", status=1)
