"""One tour through the commands, in each way of working: the place where a mode that a step forgot shows."""

import re

import pytest
from projects import PROTECTED, SQUASH, ShellProject, merge_pull_request, served


class Site:
    """A project, and for a protected base the people who merge its pull requests."""

    def __init__(self, tmp_path, mode):
        self.is_protected, self.server = mode == "a protected base", None
        if mode.startswith("one clone"):
            self.project = ShellProject(tmp_path / "project").start(settings=SQUASH * ("squashed" in mode))
        else:
            self.project, self.server = served(tmp_path, PROTECTED * self.is_protected)
            self.hub = self.project.clone(self.server.path, "hub")

    def settle(self, reply):
        """Bring what the reply made to the base, and return the changelog that everyone then sees."""
        if self.is_protected:
            merge_pull_request(self.hub, re.search(r"--head (\S+)", reply["pull_request"])[1])
            self.project.flow("sync")
        return (self.server or self.project).git("show", "main:CHANGELOG.md")

    def commit(self, files=None):
        self.project.commit(files)
        self.push()

    def push(self):
        if self.server:
            self.project.git("push", "-q")


@pytest.fixture(params=["one clone", "one clone, squashed", "a server", "a protected base"])
def site(request, tmp_path):
    return Site(tmp_path, request.param)


def plan(project):
    """Set up, add and read, which is the same everywhere. Return the one root that is left."""
    root, unwanted = project.add("first"), project.add("unwanted")
    assert (
        project.flow("edit", root, "--title", "one", "--run", project.check("one"))["task"]["title"] == "one"
    )
    project.flow("drop", unwanted, "-m", "no")
    assert project.flow("block", root, "-m", "stuck")["task"]["state"] == "blocked"
    assert project.flow("ready", root)["task"]["state"] == "open"
    assert [task["id"] for task in project.flow("status")["tasks"]] == [root]
    assert [task["id"] for task in project.flow("search", "one")["tasks"]] == [root]
    assert project.flow("lanes")["lanes"][0]["roots"] == [root]
    project.flow("report", "-o", project.path.parent / "status.html")
    assert root in project.read("../status.html")
    return root


def test_someone_alone(site):
    project = site.project
    project.flow("init")
    site.commit()
    assert project.flow("doctor")["message"]
    root = plan(project)
    task = project.flow("claim", root, "--worktree")["task"]
    project.flow("unclaim", root)
    assert not project.task(root)["claimed"]
    assert project.flow("next", "--worktree")["task"]["branch"] == task["branch"]
    place = project.solve(project.flow("resume", root)["task"])
    assert place.flow("verify")["evidence"]["red_checks"] == [project.check("one")]
    assert place.flow("done")["task"]["state"] == "drained"
    site.commit({"other.txt": ""})
    project.flow("refresh", root)
    assert (place.path / "other.txt").exists()
    assert f"**{root}**" in site.settle(project.flow("merge", root))

    project.git("revert", "--no-edit", "-m", "1", "HEAD")
    site.push()
    assert project.flow("revert", root)["task"]["next"] == "redo after revert"
    assert f"**{root}**" in site.settle(project.finish("--worktree"))
    assert "## [0.1.0]" in site.settle(project.flow("release", "--yes"))
    assert project.task(root)["version"] == "0.1.0" and project.branches() == ["main"]


def test_a_team(site):
    project = site.project
    pm, worker, reviewer = (project.join(role) for role in ("pm", "worker", "reviewer"))
    root = plan(pm)
    later = pm.add("later")
    pm.flow("rank", later, "--top")
    pm.flow("assign", root, worker.handle)
    assert [(item["kind"], item["id"]) for item in pm.flow("triage")["items"] if item["id"] == later] == [
        ("unassigned", later)
    ]
    assert worker.flow("wait", "--timeout", "5s")["command"]
    worker.solve(worker.flow("next")["task"])
    assert [agent["holds"] for agent in project.flow("team")["agents"] if agent["holds"]] == [
        {root: "working"}
    ]

    pm.flow("comment", root, "mind the tax")
    pm.flow("attach", root, "README.md")
    assert [change["id"] for change in worker.flow("check")["changes"]] == [root]
    assert worker.flow("attachments", root)["paths"][0].endswith("README.md")
    needed = worker.flow("need", root, "tool", "--run", project.check("tool"), "--assign", worker.handle)
    assert f"**{needed['task']['id']}**" in site.settle(worker.finish())

    for verdict in ("reject", "approve"):
        assert worker.flow("next")["task"]["id"] == root
        worker.flow("review", root, "-m", "look")
        assert reviewer.flow("next", "--review")["note"] == "look"
        reply = reviewer.flow(verdict, root, "-m", "because")
    assert f"**{root}**" in site.settle(reply)
    assert worker.flow("next")["task"]["id"] == later
    worker.flow("leave")
    project.flow("sync", status=0 if site.server else 1)
    assert not project.task(later)["claimed"] and len(project.flow("team")["agents"]) == 2


@pytest.fixture
def plain(tmp_path):
    folder = ShellProject(tmp_path / "plain")
    folder.write({"README.md": f"Tests: `{folder.regression}`\n", **folder.first_tests()})
    return folder


def test_a_folder_without_git(plain):
    plain.flow("init")
    assert "git" in plain.flow("doctor")["message"]
    root = plan(plain)
    assert plain.flow("team")["agents"] == [] and plain.flow("triage")["items"][0]["id"] == root
    assert plain.flow("wait")["command"] == "todo-flow next"
    assert "not claimed" in plain.flow("unclaim", root, status=1)["error"]
    assert "no remote" in plain.flow("sync", status=1)["error"]
    assert plain.flow("claim", root)["task"]["state"] == "active"
    plain.flow("ready", root)
    assert plain.flow("next")["task"]["id"] == plain.flow("resume", root)["task"]["id"] == root
    plain.write(plain.work_for("one"))
    assert plain.flow("verify")["evidence"]["without_git"]
    plain.flow("done", "--merge")
    plain.flow("release", "--yes")
    assert plain.task(root)["version"] == "0.1.0" and plain.lint() == []


@pytest.mark.parametrize(
    "command",
    [
        *("merge", "refresh --all", "revert ID", "join", "leave", "check", "comment ID hello"),
        *("attach ID README.md", "attachments ID", "need ID tool --run make", "review ID -m look"),
        *("approve ID -m fine", "reject ID -m no", "assign ID none", "rank ID --top"),
    ],
)
def test_what_needs_git_says_so(plain, command):
    root = plain.add("one")
    before = plain.read("TODO.md")
    refusal = plain.flow(*command.replace("ID", root).split(), status=1)
    assert re.search("git|handle", refusal["error"]) and plain.read("TODO.md") == before
