"""What the page tells a team's lead, as real browsers show it."""

import subprocess
import time

import pytest
from projects import ShellProject
from scratch import EMPTY_TREE, Scratch

RELEASE = "## [1.2.0] - 2026-01-01\n\n- **FEAT-001** (feat): Store. Validated: `pytest`.\n"
UNRELEASED = """## [Unreleased]

- **FEAT-002** (feat): Sign in. Validated: `pytest`. Waived: the check needs a hardware key.
- **TASK-003** (chore): Agree the layout. Validated: signed off, the accountant read it.

"""


def task(task_id, links="", check="`sh tests/test_work.sh`"):
    indent = "  " * task_id.count(".")
    lines = [
        f"- [ ] **{task_id}** · {'' if indent else 'P1 · '}mid · work",
        f"  - Done when: it works; {check}",
    ]
    return "".join(f"{indent}{line}\n" for line in lines + ([f"  - Links: {links}"] if links else []))


def report(place):
    place.flow("report")
    return (place.path / "docs/status.html").as_uri()


def states(tab):
    return dict(tab.each(".task", "[one.id, one.querySelector('.state').innerText]"))


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    """A team with one agent at work, behind four trees that are at rest."""
    tasks = [
        *map(task, ("FEAT-010", "FEAT-011", "FEAT-012", "FEAT-013", "FEAT-014", "FEAT-014.1", "FEAT-014.2")),
        *map(task, ("FEAT-020", "FEAT-020.1", "FEAT-020.2")),
        *(task(name, "Lane: web") for name in ("FEAT-021", "FEAT-022")),
        *(task(name, "Owner: worker-1") for name in ("FEAT-023", "FEAT-024")),
        task("FEAT-030", "Owner: legal"),
        task("TASK-031", "Owner: ops", "manual"),
        task("TASK-032", "Depends: FEAT-030", "manual"),
        "- [ ] Write the *guide*\n",
    ]
    files = {"TODO.md": EMPTY_TREE + "\n" + "".join(tasks), "CHANGELOG.md": UNRELEASED + RELEASE}
    project = ShellProject(tmp_path_factory.mktemp("team") / "project").start(files)
    worker, reviewer = project.join(), project.join("reviewer")
    long_ago = f"{int(time.time()) - 5 * 86400} +0000"
    for root_id in ("FEAT-010", "FEAT-011", "FEAT-012"):
        project.flow("claim", root_id, "--no-baseline", "--worktree", GIT_COMMITTER_DATE=long_ago)
    for _ in range(3):
        worker.solve(worker.flow("claim", "FEAT-013", "--no-baseline")["task"])
        worker.flow("review", "FEAT-013", "-m", "ready")
        reviewer.flow("reject", "FEAT-013", "-m", "not yet")
    worker.flow("claim", "FEAT-014", "--no-baseline")
    return report(project)


@pytest.fixture(scope="module")
def landing(tmp_path_factory):
    """Two trees in the landing queue, held there by a slow regression, and a waived one that waits."""
    gate = tmp_path_factory.mktemp("landing") / "gate"
    regression = f"while [ -e {gate} ] && [ -e moved.src ]; do sleep 0.05; done\n"
    project = ShellProject(gate.parent / "project").start({"tests/all.sh": regression})
    roots = [project.add(word, "--commit") for word in ("export", "import")]
    roots.append(project.flow("add", "print", "--run", "test -f README.md", "--commit")["task"]["id"])
    places = [project.solve(project.flow("claim", root, "--worktree")["task"]) for root in roots]
    places[2].flow("done", "--waive", "the printer is away")
    project.commit({"moved.src": ""})
    gate.touch()
    commands = []
    try:
        for place in (places[1], places[0]):
            commands.append(subprocess.Popen(["todo-flow", "done", "--merge"], cwd=place.path, env=place.env))
            while len(project.flow("status")["queue"]) < len(commands):
                assert commands[-1].poll() is None
                time.sleep(0.2)
        return report(project)
    finally:
        gate.unlink()
        for command in commands:
            command.wait(120)


@pytest.mark.slow
def test_the_queue_is_in_order_and_a_waiver_shows_before_it_lands(tab, landing):
    assert tab.open(landing).texts("#queue li") == [
        "FEAT-002 import lands next",
        "FEAT-001 export 1 ahead of it",
    ]
    assert "in the landing queue" in tab.texts("#claims li")[0]
    assert tab.texts("#FEAT-003 .why") == ["waits to land", "Waived: the printer is away"]


def test_a_tree_that_waits_for_a_decision_is_a_blocker(tab, team):
    assert states(tab.open(team))["FEAT-013"] == "blocked"
    assert tab.texts("#blockers li") == [
        "FEAT-013 work rejected 3 times in review Needed: a decision, then todo-flow assign FEAT-013 HANDLE"
    ]


def test_the_agent_at_work_comes_first_and_its_root_is_active(tab, team):
    claims = tab.open(team).texts("#claims li")
    assert claims[0].startswith("FEAT-014 work worker-1 · working · FEAT-014.1")
    assert tab.texts("#claims h2, #claims summary") == ["Claims 5 3 to check", "2 more"]
    assert [states(tab)[f"FEAT-014{part}"] for part in ("", ".1", ".2")] == ["active", "active", "open"]


def test_what_is_ready_can_be_handed_out_together(tab, team):
    ready = ["FEAT-020.1", "FEAT-021", "FEAT-023"]
    assert tab.open(team + "?state=ready").texts("#ready li .id") == ready
    assert sorted(tab.each(".task:not(.context)", "one.id")) == ready
    assert tab.open(team).texts("#FEAT-024 .why, #FEAT-022 .why") == [
        "worker-1 takes FEAT-023 first",
        "lane web takes FEAT-021 first",
    ]


def test_owners_manual_tasks_jottings_and_waivers(tab, team):
    assert tab.open(team + "?state=manual").texts("#people li") == [
        "FEAT-030 work P1 · owner legal",
        "TASK-031 work P1 · needs a sign-off · owner ops",
        "Write the guide a jotting, not yet a task",
    ]
    assert tab.texts(".task .tags") == ["owner ops P1 manual", "manual P1 waiting"]
    assert tab.texts(".release .tag, .entry") == [
        "1 waived",
        "FEAT-002 Sign in Waived: the check needs a hardware key",
        "TASK-003 Agree the layout Signed off: the accountant read it",
    ]


@pytest.mark.parametrize(
    ("count", "changelog", "figure", "bar"),
    [
        (0, "", "No tasks yet", "[----------] 0/0"),
        (1, "", "0% 0 of 1 task done", "[----------] 0/1"),
        (2, UNRELEASED + RELEASE, "50% 2 of 4 tasks done since 1.2.0", "[#####-----] 2/4"),
        (2, RELEASE, "1.2.0 is released, and 2 tasks remain", "[----------] 0/2 since 1.2.0"),
        (0, RELEASE, "1.2.0 is released, and nothing is left to do", "[##########] 0/0 since 1.2.0"),
        (199, UNRELEASED + RELEASE, "<1% 2 of 201 tasks done since 1.2.0", "[----------] 2/201"),
    ],
    ids=["new", "begun", "half", "released", "shipped", "large"],
)
def test_progress_says_what_it_counts(tab, tmp_path, count, changelog, figure, bar):
    folder, tasks = Scratch(tmp_path), "".join(task(f"FEAT-{100 + number}") for number in range(count))
    folder.write({"TODO.md": EMPTY_TREE + "\n" + tasks, "CHANGELOG.md": changelog})
    assert tab.open(report(folder)).texts(".figure") == [figure]
    assert folder.run("todo-lint", "statusline", stdin="{}").stdout == bar + "\n"
    assert folder.flow("status")["message"].endswith("1.2.0 is released") == ("released" in figure)
