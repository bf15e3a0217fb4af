"""The first release leaves a team in mid-work, and today's code goes on with it.

A sample runs by default, and all with TODO_LINT_THOROUGH=1.

The release is installed from this repository's history. A shallow clone or a source archive lacks its commit:
there these tests are skipped, with a reason that says how to fetch it.
"""

import os
import re
import shutil
import signal
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from projects import PROTECTED, TESTS, Project, merge_pull_request, served, unit_test
from scratch import EMPTY_TREE, PROJECT, Scratch, thorough

pytestmark = pytest.mark.slow

FIRST_RELEASE = "cb1f54c8117aad74b300bbd1d853ad94958624dd"
# Kills its caller at the first git command with a certain word, before or after running that command.
DEADLY_GIT = """#!/bin/sh
case " $* " in *" $KILL_AT "*) ;; *) exec {git} "$@" ;; esac
[ "$KILL_WHEN" = before ] || {git} "$@"
kill -9 $PPID
"""
STAGES = {
    "tree": "working",
    "failing": "working",
    "parked": "parked",
    "waiting": "review",
    "reviewed": "reviewing",
    "rejected": "rejected",
    "escalated": "escalated",
    "drained": "drained",
}


class Release:
    """The first release, installed in an environment of its own."""

    def __init__(self, folder):
        self.programs, self.deadly = folder / "environment/bin", folder / "deadly"

    def install(self, folder):
        environment = self.programs.parent
        for command in (
            (
                "git",
                "-C",
                PROJECT,
                "archive",
                "-o",
                folder.path / "source.tar.gz",
                "--prefix=source/",
                FIRST_RELEASE,
            ),
            (sys.executable, "-m", "venv", "--without-pip", environment),
            (sys.executable, "-m", "pip", "--python", environment, "install", "source.tar.gz"),
        ):
            done = folder.run(*command)
            assert done.returncode == 0, done.stdout + done.stderr
        folder.write({self.deadly / "git": DEADLY_GIT.format(git=shutil.which("git"))})
        (self.deadly / "git").chmod(0o755)

    def at(self, place):
        """The same checkout and handle, with this release's executables first on PATH."""
        old = place.at(place.path)
        old.env = place.env | {"PATH": f"{self.programs}{os.pathsep}{place.env['PATH']}"}
        return old

    def kill(self, place, when, git_command, *command):
        """Kill one of its commands between writing its intent and finishing."""
        old = self.at(place)
        path = f"{self.deadly}{os.pathsep}{old.env['PATH']}"
        done = old.spawn("todo-flow", *command, PATH=path, KILL_WHEN=when, KILL_AT=git_command)
        assert done.returncode == -signal.SIGKILL, done.stdout + done.stderr
        assert (place.path / place.git("rev-parse", "--git-common-dir") / "todo/intent.json").exists()


@pytest.fixture(scope="module")
def release(once):
    if Scratch(PROJECT).run("git", "cat-file", "-e", FIRST_RELEASE).returncode:
        pytest.skip(
            f"the history here lacks the first release, {FIRST_RELEASE:.7}: run `git fetch --unshallow`"
        )
    return Release(once("first-release", lambda folder: Release(folder.path).install(folder)).path)


@contextmanager
def short_leases(clone, minutes):
    settings = clone.read(".todo-lint.toml")
    clone.write({".todo-lint.toml": f"lease-minutes = {minutes}\n{settings}"})
    yield
    clone.write({".todo-lint.toml": settings})


def adding(word):
    return "add", word, "--run", f"{TESTS} -p test_{word}.py"


class Team:
    """Agents in one clone, a person on a laptop, and a hub where pull requests are merged.

    Each root is named by a word. The constructor uses only the first release, and the rest only today's code.
    """

    def __init__(self, folder, release, is_protected):
        self.folder, self.release, self.is_protected = folder, release, is_protected
        self.office, self.server = served(folder, PROTECTED * is_protected, Project)
        typed = (
            f"\n- [ ] **FEAT-001** · P2 · mid · typed\n  - Done when: ok; `{self.office.check('typed')}`\n"
        )
        self.office.commit({"TODO.md": EMPTY_TREE + typed, ".gitignore": "__pycache__/\n.env\n"})
        self.office.git("push", "-q")
        self.hub, self.laptop = (self.office.clone(self.server.path, name) for name in ("hub", "laptop"))
        self.ids, self.handles, self.worktrees, self.clones = {"typed": "FEAT-001"}, {}, {}, {}
        for role in ("pm", "reviewer"):
            self.handles[role] = release.at(self.office).join(role).handle
        self._land_one()
        self._hold_trees()
        self._work_without_a_handle()
        self._plan_and_talk()
        self._get_killed()
        self.old("pm").flow("sync")
        release.at(self.laptop).flow("sync")
        release.at(self.laptop).flow("triage")  # from now on it has watched the leases
        self.shown = {word: release.at(self.office).task(root) for word, root in self.ids.items()}

    def agent(self, name):
        """A role, or the worker who took the root of this word."""
        agent = self.office.at(self.office.path)
        agent.env = agent.env | {"TODO_AS": self.handles[name]}
        return agent

    def old(self, name):
        return self.release.at(self.agent(name))

    def _add(self, word, *options):
        self.ids[word] = self.old("pm").add(word, *options)
        return self.ids[word]

    def _start(self, word, *body):
        """A new worker claims a new root and does its first task."""
        self.handles[word] = self.release.at(self.office).join().handle
        task = self.old(word).flow("claim", self.ids.get(word) or self._add(word))["task"]
        self.worktrees[word] = self.old(word).solve(task, *body).path
        return self.old(word)

    def _land_one(self):
        worker = self._start("shipped")
        (self.worktrees["shipped"] / ".env").write_text("the only copy")
        self.merge(worker.flow("done", "--merge"))
        worker.flow("sync")

    def _hold_trees(self):
        root = self._add("tree")
        for word in ("one", "two"):
            self.old("pm").add(word, "--parent", root)
        self._start("tree").flow("done", "--next")
        self.handles["ousted"] = self.handles["tree"]
        self.handles["tree"] = self.release.at(self.office).join().handle
        with short_leases(self.office, 0.000001):
            self.old("tree").solve(self.old("tree").flow("claim", root)["task"])

        self._start("failing", "self.fail()").flow("done", status=6)
        needed = self._start("parked").flow("need", self.ids["parked"], *adding("tool")[1:])
        self.ids["tool"] = needed["task"]["id"]
        for word, rejections in (("rejected", 1), ("escalated", 3)):
            worker = self._start(word)
            for number in range(rejections):
                if number:
                    worker.flow("next")
                worker.flow("review", self.ids[word], "-m", "look")
                self.old("reviewer").flow("reject", self.ids[word], "-m", f"no {number}")
        self._start("reviewed").flow("review", self.ids["reviewed"], "-m", "mind the rounding")
        self.old("reviewer").flow("next", "--review")
        self._start("waiting").flow("review", self.ids["waiting"], "-m", "mind the tax")
        self._start("drained").flow("done")

    def _work_without_a_handle(self):
        for word, clone, options in (("aside", self.office, ["--worktree"]), ("inplace", self.laptop, [])):
            old = self.release.at(clone)
            task = old.flow("claim", self._add(word), *options)["task"]
            place = old.at(task["worktree"])
            place.commit({f"{word}.txt": "committed\n"}, "feat: begin")
            place.solve(task).write({f"{word}.txt": "committed\nand not\n"})
            self.worktrees[word] = place.path
        old = self.release.at(self.office)
        place = old.solve(old.flow("claim", self._add("blocked"), "--worktree")["task"])
        place.flow("block", self.ids["blocked"], "-m", "no rates")

    def _plan_and_talk(self):
        pm, failing = self.old("pm"), self.ids["failing"]
        self._add("free", "--note", "seen in the log")
        pm.flow("attach", self.ids["free"], "README.md")
        pm.flow("edit", self.ids["free"], "--due", "2099-01-01")
        pm.flow("rank", self.ids["free"], "--top")
        pm.flow("assign", self.ids["tool"], self.handles["parked"])
        self.proposal = pm.flow("edit", self.ids["typed"], "-p", "P0")
        for word in ("failing", "tree"):
            pm.flow("comment", self.ids[word], "read already")
            self.old(word).flow("show", self.ids[word], "--new")
            self.old(word).flow("check")
        pm.flow("comment", failing, "still unread")

    def _get_killed(self):
        """Each in a clone of its own, as the next command there would finish it."""
        for word in ("landing", "answered", "pushed", "unsent"):
            self.clones[word] = self.office.clone(self.server.path, word)
        old = self.release.at(self.clones["landing"])
        task = old.flow("claim", self._add("landing"), "--worktree")["task"]
        self.worktrees["landing"] = old.solve(task).path
        old.at(task["worktree"]).flow("done")
        if self.is_protected:  # there `merge` has something to push only once the base has moved
            self.hub.commit({"other.txt": ""})
            self.hub.git("push", "-q")
        self.release.kill(self.clones["landing"], "after", "push", "merge", task["id"])
        for word, when in (("answered", "after"), ("pushed", "after"), ("unsent", "before")):
            self.release.kill(self.clones[word], when, "push", *adding(word))
        self.release.at(self.clones["answered"]).flow("join")  # finishes the intent, and leaves a receipt

    def merge(self, reply):
        """Under a protected base, merge the pull request that the reply offers."""
        if self.is_protected:
            merge_pull_request(self.hub, re.search(r"--head (\S+)", reply["pull_request"])[1])

    def lands(self, word, reply):
        """Assert that the reply brings the root to the server's base, with its work and one entry."""
        self.merge(reply)
        assert self.server.git("show", f"main:{word}.src") == word
        assert self.server.git("show", "main:CHANGELOG.md").count(f"**{self.ids[word]}**") == 1

    def roots(self, clone):
        clone.flow("sync")
        return [task for task in clone.flow("status")["tasks"] if not task["parent"]]


@pytest.fixture(scope="module", params=["an open base", "a protected base"])
def left(request, release, tmp_path_factory):
    """The team as the first release left it, and a copy of all its files."""
    folder = tmp_path_factory.mktemp("upgrade")
    team = Team(folder / "site", release, is_protected=request.param == "a protected base")
    return team, shutil.copytree(team.folder, folder / "copy", symlinks=True)


@pytest.fixture
def team(left):
    """Each test starts from that state, in the same place, since worktrees know their paths."""
    team, copy = left
    shutil.rmtree(team.folder)
    shutil.copytree(copy, team.folder, symlinks=True)
    return team


def test_the_old_executables_are_the_first_releases(release, project):
    assert release.at(project).run("todo-flow", "verify", "--help").returncode == 1  # it came later
    assert project.run("todo-flow", "verify", "--help").returncode == 0


def test_every_task_shows_as_it_did(team):
    shown = {word: team.office.task(root) for word, root in team.ids.items()}
    for word, before in team.shown.items():
        assert {key: shown[word].get(key) for key in before} == before, word
    assert {word: shown[word]["stage"] for word in STAGES} == STAGES
    assert {word: shown[word]["holder"] for word in ("tree", "parked")} == {
        word: team.handles[word] for word in ("tree", "parked")
    }
    assert (shown["failing"]["attempts"], shown["failing"]["baseline"]) == (1, "2 passing")
    assert (shown["shipped"]["state"], shown["blocked"]["state"]) == ("archived", "blocked")
    assert team.office.task(team.ids["tree"] + ".1")["state"] == "done"
    assert (shown["free"]["due"], shown["tool"]["assignee"]) == ("2099-01-01", team.handles["parked"])
    assert set(team.handles.values()) < {agent["handle"] for agent in team.office.flow("team")["agents"]}
    assert team.office.errors() == []


@pytest.mark.parametrize("word", ["aside", "inplace"])
def test_a_claim_without_a_handle_lands_with_its_committed_and_uncommitted_work(team, word):
    place, other = team.office.at(team.worktrees[word]), team.laptop if word == "aside" else team.office
    assert "another clone" in other.flow("resume", team.ids[word], status=3)["error"]
    team.lands(word, place.flow("done", "--merge"))
    assert team.server.git("show", f"main:{word}.txt") == "committed\nand not"
    (team.office if word == "aside" else team.laptop).flow("sync")
    assert place.git("branch", "--show-current") == "main" if word == "inplace" else not place.path.exists()


def test_a_tree_with_one_child_done_is_finished_by_who_took_it_over(team):
    root, worker, ousted = team.ids["tree"], team.agent("tree"), team.agent("ousted")
    assert root in ousted.flow("done", status=3)["error"]
    assert worker.flow("done")["task"]["id"] == f"{root}.2"
    team.lands("tree", worker.finish())
    assert f"Includes: {root}.1, {root}.2." in team.server.git("show", "main:CHANGELOG.md")
    assert [team.server.git("show", f"main:{word}.src") for word in ("one", "two")] == ["one", "two"]


@thorough
def test_a_spent_attempt_still_counts(team):
    root, worker = team.ids["failing"], team.agent("failing")
    worker.flow("done", status=6)
    assert worker.task(root)["attempts"] == 2
    worker.flow("done", status=6)
    assert worker.task(root)["blocked"].startswith("3 attempts failed")
    worker.flow("ready", root)
    team.lands("failing", worker.finish())


@thorough
def test_the_tests_of_the_baseline_are_still_owed(team):
    worker = team.agent("failing")
    place = worker.solve(worker.flow("next")["task"])
    place.write({"tests/test_first.py": None, "tests/test_shipped.py": None})
    assert "fewer" in worker.flow("done", "--merge", status=6)["error"]
    place.git("checkout", "HEAD", "tests/test_first.py", "tests/test_shipped.py")
    team.lands("failing", worker.flow("done", "--merge"))


@thorough
def test_a_blocked_task_goes_on_with_the_work_that_was_set_aside(team):
    root = team.ids["blocked"]
    assert "no rates" in team.office.task(root)["blocked"]
    team.office.flow("ready", root)
    place = team.office.at(team.office.flow("resume", root)["task"]["worktree"])
    team.lands("blocked", place.flow("done", "--merge"))


@thorough
def test_a_parked_tree_returns_once_what_it_needs_has_landed(team):
    worker = team.agent("parked")
    team.lands("tool", worker.finish())
    assert worker.flow("next")["task"]["id"] == team.ids["parked"]
    team.lands("parked", worker.flow("done", "--merge"))


def test_a_review_that_was_begun_and_one_that_waits_are_finished(team):
    reviewer, newcomer = team.agent("reviewer"), team.office.join("reviewer")
    newcomer.flow("approve", team.ids["reviewed"], "-m", "fine", status=3)
    team.lands("reviewed", reviewer.flow("approve", team.ids["reviewed"], "-m", "fine"))
    reply = newcomer.flow("next", "--review")
    assert (reply["note"], reply["files"]) == ("mind the tax", ["tests/test_waiting.py", "waiting.src"])
    team.lands("waiting", newcomer.flow("approve", team.ids["waiting"], "-m", "fine"))


@thorough
def test_a_commit_after_an_old_hand_off_is_not_approved(team):
    team.office.at(team.worktrees["reviewed"]).commit({"extra.py": ""})
    assert (
        "changed"
        in team.agent("reviewer").flow("approve", team.ids["reviewed"], "-m", "fine", status=3)["error"]
    )


@thorough
def test_a_rejection_still_counts(team):
    root, worker, reviewer = team.ids["rejected"], team.agent("rejected"), team.office.join("reviewer")
    assert worker.flow("next")["task"]["comments"][-1]["text"] == "no 0"
    assert "review" in worker.flow("done", "--merge", status=1)["hint"]
    for stage in ("rejected", "escalated"):
        worker.flow("next")
        worker.flow("review", root, "-m", "again")
        reviewer.flow("reject", root, "-m", "no")
        assert worker.task(root)["stage"] == stage


@thorough
def test_an_escalated_tree_waits_for_a_pm(team):
    root, pm, newcomer = team.ids["escalated"], team.agent("pm"), team.office.join()
    assert ("parked", root) in [(item["kind"], item["id"]) for item in pm.flow("triage")["items"]]
    pm.flow("assign", root, newcomer.handle)
    assert newcomer.flow("next")["task"]["id"] == root
    newcomer.flow("review", root, "-m", "mended")
    team.lands("escalated", team.office.join("reviewer").flow("approve", root, "-m", "fine"))


def test_a_drained_tree_or_its_open_pull_request_lands(team):
    root, newcomer = team.ids["drained"], team.office.join()
    newcomer.flow("refresh", "--all")
    team.lands("drained", newcomer.flow("merge", root))
    newcomer.flow("sync")
    assert newcomer.task(root)["state"] == "archived" and not team.worktrees["drained"].exists()


@thorough
def test_a_lease_holds_until_it_runs_out(team):
    root, newcomer = team.ids["failing"], team.office.join()
    newcomer.flow("claim", root, status=3)
    with short_leases(team.office, 0.001):
        task = newcomer.flow("claim", root)["task"]
    assert "self.fail()" in newcomer.at(task["worktree"]).read("tests/test_failing.py")
    team.agent("failing").flow("done", status=3)
    team.lands("failing", newcomer.solve(task).flow("done", "--merge"))


@thorough
def test_another_clone_remembers_how_long_it_has_watched_a_lease(team):
    with short_leases(team.laptop, 0.001):
        items = team.laptop.flow("triage")["items"]
    assert ("stale claim", team.ids["failing"]) in [(item["kind"], item["id"]) for item in items]


def test_unread_news_is_told_once_and_read_news_stays_read(team):
    root, worker = team.ids["failing"], team.agent("failing")
    assert [change["id"] for change in worker.flow("check")["changes"]] == [root]
    assert [comment["text"] for comment in worker.flow("show", root, "--new")["task"]["comments"]] == [
        "still unread"
    ]
    assert [comment["text"] for comment in worker.task(root)["comments"]] == ["read already", "still unread"]
    for word in ("failing", "tree"):
        assert team.agent(word).flow("check")["changes"] == []
        assert team.agent(word).flow("show", team.ids[word], "--new")["task"]["comments"] == []


@thorough
def test_a_free_root_keeps_its_rank_note_and_attachment_and_lands(team):
    """Under a protected base, only the journal has it."""
    root, newcomer = team.ids["free"], team.office.join()
    assert (root in team.server.git("show", "main:TODO.md")) != team.is_protected
    (path,) = newcomer.flow("attachments", root)["paths"]
    assert Path(path).read_text() == team.office.read("README.md")
    roots = newcomer.flow("lanes")["lanes"][0]["roots"]
    assert roots.index(root) < roots.index(team.ids["tool"])
    task = newcomer.flow("claim", root)["task"]
    assert [comment["text"] for comment in newcomer.task(root)["comments"]] == ["seen in the log"]
    team.lands("free", newcomer.solve(task).flow("done", "--merge"))


@thorough
def test_an_edit_or_its_open_proposal_takes_effect(team):
    team.office.flow("sync")
    team.merge(team.proposal)
    worker = team.office.join()
    task = worker.flow("next")["task"]
    assert (task["title"], task["priority"]) == ("typed", "P0")
    team.lands("typed", worker.solve(task).flow("done", "--merge"))


def test_no_handle_or_number_is_given_out_again_and_kept_files_stay(team):
    taken = {*team.ids.values(), *(task["id"] for task in team.roots(team.office))}
    assert team.office.add("new") > max(taken)
    assert team.office.join().handle not in team.handles.values()
    assert [path.read_text() for path in team.office.path.glob(".git/todo/kept/**/.env")] == ["the only copy"]


@pytest.mark.parametrize("word", ["unsent", "pushed", "answered"])
@thorough
def test_repeating_a_killed_add_adds_it_once(team, word):
    clone = team.clones[word]
    root = clone.flow(*adding(word))["task"]["id"]
    for place in (clone, team.office):
        assert [task["id"] for task in team.roots(place) if task["title"] == word] == [root]
    assert clone.git("status", "--porcelain") == ""


def test_repeating_a_killed_landing_finishes_it(team):
    clone = team.clones["landing"]
    team.lands("landing", clone.flow("merge", team.ids["landing"]))
    clone.flow("sync")
    assert clone.read("landing.src") == "landing" and clone.git("status", "--porcelain") == ""
    assert clone.git("branch", "--list", "todo/*") == "" and not team.worktrees["landing"].exists()


@thorough
def test_one_newcomer_can_empty_the_board(team):
    start, worker = team.server.git("rev-parse", "main"), team.office.join()
    team.merge(team.proposal)
    for root in team.roots(team.office):
        if root["claimed"]:
            team.office.flow("unclaim", root["id"])
    team.office.flow("ready", team.ids["blocked"])
    team.agent("pm").flow("assign", team.ids["tool"], "none")
    while team.roots(team.office):
        task = worker.flow("next")["task"]
        reply = worker.solve(task).flow("done", "--merge")
        if not task["parent"]:
            team.merge(reply)
    assert [word for word in team.ids if team.office.read(f"{word}.src") != word] == []
    assert team.office.errors("--base", start) == []


@pytest.mark.parametrize("options", [(), ("--worktree",)])
@pytest.mark.parametrize("when", ["before", "after"])
def test_without_a_server_a_killed_claim_is_finished(release, counted, when, options):
    root = release.at(counted).add("one")
    release.kill(counted, when, "update-ref", "next", *options)
    task = counted.flow("next", *options)["task"]
    assert task["id"] == root and counted.solve(task).flow("done", "--merge")["landed"]
    assert counted.git("status", "--porcelain") == "" and counted.branches() == ["main"]


def test_a_hotfix_lands_on_the_base_that_it_was_claimed_from(release, counted):
    old = release.at(counted)
    root = old.add("one", "--commit")
    old.git("branch", "release")
    task = old.flow("next", "--base", "release", "--worktree")["task"]
    assert counted.flow("resume", root)["task"]["worktree"] == task["worktree"]
    assert counted.solve(task).flow("done", "--merge")["landed"]
    assert root in counted.git("show", "release:CHANGELOG.md") and root not in counted.read("CHANGELOG.md")


def test_a_main_checkout_whose_git_folder_is_elsewhere_is_still_found(release, counted):
    counted.git("init", "-q", "--separate-git-dir", "../elsewhere")
    old = release.at(counted)
    old.add("one")
    assert counted.solve(old.flow("next", "--worktree")["task"]).flow("done", "--merge")["landed"]
    assert counted.read("one.src") == "one" and counted.git("status", "--porcelain") == ""


def test_what_the_old_init_wrote_is_still_offered_for_the_commit(release, counted):
    release.at(counted).flow("init", "--claude")
    assert counted.run("sh", "-c", counted.flow("init")["command"]).returncode == 0
    assert counted.git("status", "--porcelain") == ""


def test_without_git_a_started_task_keeps_its_baseline_and_a_dropped_number_stays_used(release, tmp_path):
    folder = Project(tmp_path / "plain")
    tests = {f"tests/test_{word}.py": unit_test(word) for word in ("first", "second")}
    folder.write({"README.md": f"Tests: `{TESTS}`\n", **tests})
    old = release.at(folder)
    old.add("one")
    old.flow("drop", old.add("never"), "-m", "no")
    old.flow("next")
    folder.write(folder.work_for("one") | dict.fromkeys(tests))
    assert "fewer" in folder.flow("done", status=6)["error"]
    folder.write(tests)
    assert folder.flow("done", "--merge")["passed"] == 3 and folder.add("two") == "FEAT-003"
