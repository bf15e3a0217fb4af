"""Four workers, a reviewer and a pm, each a series of real processes, finish a backlog of many trees."""

import json
import threading
import time
from functools import partial

import pytest
from projects import TESTS, Project, together, work_for
from scratch import THOROUGH

pytestmark = pytest.mark.slow

TREES = 25 if THOROUGH else 9
REJECTED, NEEDY, FATAL = "task4", "task6", "task2"


def backlog():
    def task(word):
        return {"title": word, "key": word, "run": f"{TESTS} -p test_{word}.py"}

    roots = [task(f"task{n}") for n in range(TREES)]
    for n, root in enumerate(roots):
        root |= {"depends": [f"task{n - 5}"]} if n >= 5 and n % 3 == 0 else {}
        root |= {"lane": ("api", "docs")[n % 2]} if n % 5 == 3 else {}
        root |= {"children": [task(f"part{n}")]} if n % 8 == 1 else {}
    return json.dumps({"tasks": roots})


class Team:
    """The loops that `join` prints. Exit 5 is repeated, as its hint says."""

    def __init__(self, daemon):
        self.daemon, self.finished = daemon, threading.Event()
        self.deadline = time.monotonic() + 900
        self.events = []

    def call(self, agent, *args, allowed=()):
        while True:
            assert time.monotonic() < self.deadline, "the team is stuck"
            status, reply = agent.attempt(*args)
            if status != 5:
                assert status in (0, *allowed), (agent.handle, args, reply)
                return reply if status == 0 else None
            time.sleep(0.3)

    def once(self, event):
        is_first = event not in self.events
        self.events.append(event)
        return is_first

    def play(self, role, agent):
        try:
            while not self.finished.is_set() and role(agent) != "dead":
                pass
        except BaseException:
            self.finished.set()
            raise

    def rest(self, agent):
        self.call(agent, "check")
        self.call(agent, "wait", "--timeout", "3s", allowed=[4])

    def worker(self, agent):
        reply = self.call(agent, "next", allowed=[4])
        if not reply:
            return self.rest(agent)
        task = reply["task"]
        place, word = agent.at(task["worktree"]), task["title"]
        if word == NEEDY and self.once("need"):
            return self.call(agent, "need", task["id"], "tool", "--run", f"{TESTS} -p test_tool.py")
        if word == FATAL and self.once("death"):
            place.write(work_for(word, "pass  # begun by the first"))
            return "dead"
        if not (place.path / f"tests/test_{word}.py").exists():
            place.write(work_for(word))
        place.git("add", "--", *work_for(word))
        # On a loaded machine a live worker can lose its lease too.
        return self.call(
            agent, *(("done",) if task["parent"] else ("review", task["id"], "-m", "ready")), allowed=[3]
        )

    def reviewer(self, agent):
        reply = self.call(agent, "next", "--review", allowed=[4])
        if not reply:
            return self.rest(agent)
        verdict = "reject" if reply["task"]["title"] == REJECTED and self.once("rejection") else "approve"
        return self.call(agent, verdict, reply["task"]["id"], "-m", "because")

    def pm(self, agent):
        self.call(agent, "check")
        self.call(agent, "triage")
        left = self.call(agent, "status")["progress"]["roots_open"]
        if self.daemon and left < TREES / 2 and self.once("outage"):
            self.daemon.stop()
            time.sleep(2)
            self.daemon.start()
        self.finished.wait(2) if left else self.finished.set()


@pytest.mark.parametrize("mode", [*["one clone", "clones"] * THOROUGH, "clones with an outage"])
def test_a_team_finishes_the_backlog(tmp_path, daemon, mode):
    settings = "require-review = true\nlease-minutes = 0.3\n" + 'remote = "origin"\n' * (mode != "one clone")
    project = Project(tmp_path / "project").start(settings=settings)
    start = project.git("rev-parse", "HEAD")
    places = [project] * 6
    if mode != "one clone":
        project.publish()
        places = [project.clone(daemon.url, f"clone{n}") for n in range(6)]
    agents = [
        place.join(role) for place, role in zip(places, ["worker"] * 4 + ["reviewer", "pm"], strict=True)
    ]
    assert agents[-1].run("todo-flow", "add", "--file", "-", stdin=backlog()).returncode == 0

    team = Team(daemon if "outage" in mode else None)
    roles = [team.worker] * 4 + [team.reviewer, team.pm]
    together(*(partial(team.play, role, agent) for role, agent in zip(roles, agents, strict=True)))

    if mode != "one clone":
        project.flow("sync")
    assert {"need", "death", "rejection"} <= set(team.events)
    assert [project.read("CHANGELOG.md").count(f"**FEAT-{n:03}**") for n in range(1, TREES + 2)] == [1] * (
        TREES + 1
    )
    assert ("begun by the first" in project.read(f"tests/test_{FATAL}.py")) == (mode == "one clone")
    assert "**" not in project.read("TODO.md") and project.errors("--base", start) == []
