"""Which task `next` hands out, and whose a claim is."""

import pytest
from projects import ShellProject

PLAN = """\
# TODO — Demo

## Phase 1: One
> Goal: one

- [x] start

## Phase 2: Two
> Goal: two

- [ ] later
"""


def taken(project, *options):
    return project.flow("next", "--worktree", "--no-baseline", *options)["task"]["id"]


def test_roots_go_by_priority_then_number_and_wait_for_dependencies(project):
    low, first = project.add("low", "-p", "p2"), project.add("first")
    waiting = project.add("waiting", "-p", "P0", "--depends", first.lower())
    assert project.flow("next", "--dry-run")["task"]["id"] == first and project.branches() == ["main"]
    assert [taken(project), taken(project)] == [first, low]
    assert f"{waiting}: waits for {first}" in project.flow("next", status=4)["error"]
    project.solve(project.task(first)).flow("done", "--merge")
    assert taken(project) == waiting


@pytest.mark.parametrize(("settings", "status"), [("", 4), ("parallel-lanes = true\n", 0)])
def test_a_named_lane_has_one_tree_at_work(tmp_path, settings, status):
    project = ShellProject(tmp_path / "project").start(settings=settings)
    project.add("plain")
    one = project.add("one", "--lane", "billing")
    project.add("two", "--lane", "billing")
    assert taken(project, "--lane", "billing") == one
    project.flow("next", "--worktree", "--lane", "billing", status=status)
    assert "billing" in project.flow("next", "--lane", "biling", status=2)["error"]


def test_a_later_phase_waits_for_an_earlier_one(project):
    project.commit({".claude/TODO.md": PLAN})
    late, early = project.add("late", "--phase", "2"), project.add("early", "--phase", "1")
    assert taken(project) == early
    assert f"{late}: waits for Phase 1" in project.flow("next", status=4)["error"]


def test_the_base_is_merged_in_for_a_dependency_that_only_it_has(project):
    root, tool = project.add("root"), project.add("tool")
    project.add("first", "--parent", root)
    project.add("second", "--parent", root, "--depends", tool)
    place = project.solve(project.flow("next", "--worktree")["task"])
    place.flow("done")
    project.finish()
    place.flow("next")
    assert (place.path / "tests/test_tool.sh").exists()


def test_an_active_task_is_named_and_a_claimed_tree_is_never_resumed_unasked(project):
    root = project.add("one")
    project.flow("next")
    assert f"{root} is active" in project.flow("next", status=3)["error"]
    project.git("switch", "-q", "main")
    assert f"resume {root}" in project.flow("next", status=4)["hint"]
    project.flow("claim", root, status=3)
    assert project.flow("resume", root.lower())["task"]["state"] == "active"


def test_a_blocked_child_is_passed_over_and_holds_its_parent(project):
    root = project.add("root")
    stuck, other = project.add("stuck", "--parent", root), project.add("other", "--parent", root)
    project.solve(project.flow("next")["task"]).flow("block", stuck, "-m", "no rates")
    assert project.finish()["task"]["id"] == other
    assert f"{stuck} is blocked: no rates" in project.flow("next", status=4)["error"]
    project.flow("ready", stuck)
    project.flow("next")
    assert (project.path / "tests/test_other.sh").exists()
    project.flow("done")
    assert project.finish()["landed"] and project.branches() == ["main"]


@pytest.mark.parametrize("branch", ["todo/FEAT-001.1-child", "todo/FEAT-001-root"])
def test_a_verified_task_that_was_not_merged_is_merged_first(project, branch):
    root = project.add("root")
    project.add("child", "--parent", root)
    project.solve(project.flow("next")["task"])
    project.commit({"TODO.md": project.read("TODO.md").replace("[/]", "[x]")})
    project.git("switch", "-q", branch)
    assert project.flow("next")["task"]["id"] == root
    assert f"Merge {root}.1 into {root}" in project.subjects()


def test_a_leaf_to_decompose_is_handed_out_to_be_split(project):
    root = project.add("big", "--size", "L")
    assert f"--parent {root}" in project.flow("next")["command"]
    child = project.add("part", "--parent", root)
    assert project.finish()["task"]["id"] == child
    assert project.finish()["landed"]


def test_local_changes_stop_a_claim_in_place_and_not_one_in_a_worktree(project):
    project.add("one")
    project.write({"tests/test_first.sh": "# mine\n"})
    assert "tests/test_first.sh" in project.flow("next", status=3)["error"]
    assert project.branches() == ["main"] and len(project.subjects()) == 1
    project.git("add", "tests")
    taken(project)
    assert project.git("status", "--porcelain") == "M  tests/test_first.sh"


def test_after_unclaim_a_new_claim_adopts_the_branches(project):
    root = project.add("root")
    project.add("first", "--parent", root)
    second = project.add("second", "--parent", root)
    project.finish()
    project.flow("next")
    project.flow("unclaim", root)
    project.flow("done", status=3)
    project.git("switch", "-q", "main")
    project.flow("edit", root, "--title", "renamed")
    assert project.finish()["task"]["id"] == second
    project.solve({"worktree": project.flow("next")["task"]["worktree"], "title": "root"})
    assert project.flow("done", "--merge")["landed"] and "renamed" in project.read("CHANGELOG.md")


def test_a_claim_that_another_clone_made_since_is_not_ours(project):
    root = project.add("one")
    task = project.flow("next", "--worktree")["task"]
    other = project.clone(project.path, "other")
    other.flow("resume", root, status=3)
    other.flow("unclaim", root)
    other.flow("next")
    project.git("pull", "-q", str(other.path), "main")
    assert "another clone" in project.solve(task).flow("done", status=3)["error"]


@pytest.mark.parametrize(
    ("title", "slug"),
    [
        ("Export the invoices, as CSV to a file", "export-invoices-as-csv"),
        ("청구서 내보내기", "청구서-내보내기"),
        ("--force @{x} ~^:?*[..lock", "force-x-lock"),
        ("The … of!", "task"),
        ("é" * 200, "é" * 30),
    ],
)
def test_the_slug_is_a_short_valid_ref_name(project, title, slug):
    project.flow("add", "--run", "make test", "--", title)
    assert project.flow("next", "--no-baseline")["task"]["branch"] == f"todo/FEAT-001-{slug}"


@pytest.mark.parametrize("by_hand", [False, True])
def test_a_tree_that_kept_its_branch_can_be_blocked_and_made_ready_unclaimed(project, by_hand):
    first, second = project.add("one"), project.add("two")
    project.flow("next", "--worktree")
    project.flow("unclaim", first)
    project.flow("ready", first)
    if by_hand:
        text = project.read("TODO.md").replace("- [ ]", "- [!]", 1)
        project.commit(
            {"TODO.md": text.replace("one.sh`\n", "one.sh`\n  - Blocked: no → n/a (manual) → wait\n")}
        )
    else:
        project.flow("block", first, "-m", "no")
    assert project.task(first)["state"] == "blocked" and project.finish()["task"]["id"] == second
    assert not project.flow("ready", first)["task"]["claimed"]
    assert project.flow("edit", first, "--criteria", "newer")["task"]["criteria"] == "newer"
    assert project.finish("--worktree")["landed"]


def test_edits_made_between_two_claims_land_with_the_tree(project):
    root = project.add("root")
    waiting = project.add("waiting", "--parent", root)
    project.add("begun", "--parent", root)
    project.flow("block", waiting, "-m", "no")
    project.flow("next", "--worktree")
    project.flow("unclaim", root)
    project.flow("ready", waiting)
    project.add("late", "--parent", root)
    place, finished = project, []
    for _ in range(4):
        place = project.solve(place.flow("next", "--worktree")["task"])
        finished.append(place.flow("done", "--merge")["task"]["title"])
    assert finished == ["begun", "waiting", "late", "root"] and "FEAT-001.3" in project.read("CHANGELOG.md")
