"""Real processes, racing in one clone."""

from functools import partial

import pytest
from projects import together
from scratch import THOROUGH

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("batch", range(5 if THOROUGH else 1))
def test_eight_processes_racing_for_one_tree_give_one_winner(project, batch):
    for round_ in range(10):
        root = project.add(f"round{round_}")
        options = (
            ("next", "--worktree") if (batch + round_) % 5 == 0 else ("next", "--worktree", "--no-baseline")
        )
        results = together(*[partial(project.attempt, *options)] * 8)
        assert sorted(status for status, _ in results) == [0] + [4] * 7
        assert (
            project.subjects("main").count(f"chore(backlog): claim {root} on todo/{root}-round{round_}") == 1
        )


def test_callers_racing_in_one_checkout_give_one_winner(project):
    project.add("one")
    results = together(*[partial(project.attempt, "next")] * 8)
    assert sorted(status for status, _ in results) == [0] + [3] * 7


@pytest.mark.parametrize("options", [(), ("--commit",)])
def test_sixteen_racing_adds_get_sixteen_ids(project, options):
    ids = together(*(partial(project.add, f"task{n}", *options) for n in range(16)))
    assert sorted(ids) == [f"FEAT-{n:03}" for n in range(1, 17)]
    assert len(project.flow("status")["tasks"]) == 16


def test_eight_agents_land_eight_trees_at_once(project):
    project.install_hooks()
    start = project.git("rev-parse", "HEAD")
    ids = [project.add(f"task{n}") for n in range(8)]
    replies = together(*[partial(project.finish, "--worktree")] * 8)
    assert sorted(reply["task"]["id"] for reply in replies) == ids
    assert [project.read("CHANGELOG.md").count(f"**{one}**") for one in ids] == [1] * 8
    assert len(list(project.path.glob("tests/test_task*.sh"))) == 8
    assert project.branches() == ["main"] and project.git("status", "--porcelain") == ""
    assert project.errors("--base", start) == []
