"""Random sequences of helper commands and plain git by several agents, against what must always hold.

TODO_LINT_THOROUGH=1 runs over 5,000 steps. Otherwise a seeded few hundred run.
"""

import os
import shutil
import tempfile
from collections import Counter
from pathlib import Path

from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test
from projects import Project
from scratch import ENV, THOROUGH

from todo_lint import flow
from todo_lint.formats.changelog.parse import parse_changelog
from todo_lint.formats.ids import root_of
from todo_lint.team.needs import need
from todo_lint.team.roster import join

FILES = {
    # A task is done when its file exists, and the regression is red while anything is in bad/.
    "README.md": "Tests: `sh regression.sh`\n",
    "regression.sh": "[ ! -d bad ]\n",
    "check.sh": '[ -f "done/$1" ]\n',
    ".gitattributes": "TODO.md merge=todo\nCHANGELOG.md merge=todo\n",
}
# None works alone, in a worktree of the tree it last took.
agents = st.sampled_from([0, 1, 2, None])
picks = st.integers(0, 20)
tally = Counter()


class Team(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp()).resolve()
        self.project = Project(self.folder / "project").start(FILES, "max-lines = 999\n")
        self.project.git("config", "merge.todo.driver", "todo-flow merge-file %O %A %B %P")
        self.start = self.project.git("rev-parse", "HEAD")
        self.handles = {None: None}
        for agent in range(3):
            self.handles[agent] = self.call(None, join)["handle"]
        self.tasks = {}  # agent: what it was last handed
        self.owners = {}  # root: the agent that it was last handed to
        self.words, self.ids, self.released = 0, set(), ""
        for _ in range(3):
            self.add(0, None, None)

    def call(self, agent, operation, *args, lease=120, place=None, **options):
        """The reply, or None for a refusal. Anything else that goes wrong fails the test."""
        with flow.Session(place or self.project.path, handle=self.handles[agent]) as session:
            session.settings.lease_minutes = lease
            try:
                reply = operation(session, *args, **options)
            except flow.Refusal as refusal:
                assert refusal.hint and not refusal.message.startswith("git "), refusal.message
                self.refusal = refusal
                return None
        tally[operation.__name__] += 1
        return reply

    def board(self):
        return self.call(None, flow.status)["tasks"]

    def some(self, pick, *states):
        tasks = [task for task in self.board() if task["state"] in states]
        return tasks[pick % len(tasks)]["id"] if tasks else "FEAT-999"

    def place(self, agent):
        path = self.tasks.get(agent, {}).get("worktree")
        return self.project.at(path) if path and os.path.isdir(path) else None

    def spec(self):
        self.words += 1
        return f"word{self.words}", f"sh check.sh word{self.words}"

    def note_new(self, reply):
        if reply:
            assert reply["task"]["id"] not in self.ids, "an ID was reused"
            self.ids.add(reply["task"]["id"])

    @rule(agent=agents, parent=st.none() | picks, needed=st.none() | picks)
    def add(self, agent, parent, needed):
        title, run = self.spec()
        parent = parent and self.some(parent, "open")
        # Only what is added before it, so that waiting never goes round in a circle.
        depends = [root_of(self.some(needed, "open", "active"))] if needed and not parent else None
        self.note_new(self.call(agent, flow.add, title, run=run, parent=parent or None, depends=depends))

    @rule(agent=agents, lease=st.sampled_from([120, 120, 120, 0]))
    def take(self, agent, lease):
        place = self.place(agent) if agent is None else None
        held = {task["id"]: task.get("holder") for task in self.board() if task["claimed"]}
        reply = self.call(agent, flow.next_task, worktree=True, lease=lease, place=place and place.path)
        if reply:
            root = root_of(reply["task"]["id"])
            if root in held and lease:
                assert held[root] == self.handles[agent], "a tree has two holders"
            self.tasks[agent], self.owners[root] = reply["task"], agent

    @rule(agent=agents, work=st.sampled_from(["good", "good", "good", "bad", "none"]), merge=st.booleans())
    def work_and_finish(self, agent, work, merge):
        if agent not in self.tasks:
            self.take(agent, 120)
        place, task = self.place(agent), self.tasks.get(agent)
        if not place:
            self.tasks.pop(agent, None)
            return
        if work != "none":
            self.solve(place, task["commands"][0], is_bad=work == "bad")
        if reply := self.call(agent, flow.done, merge=merge, place=place.path):
            root = root_of(reply["task"]["id"])
            assert self.owners[root] == agent or task["state"] != "active" or root in self.drained, (
                "two holders"
            )
            self.drained |= {root} if reply["task"]["state"] == "drained" else set()
            self.tasks.pop(agent)

    drained = frozenset()

    def solve(self, place, command, is_bad=False):
        shutil.rmtree(place.path / "bad", ignore_errors=True)
        place.write({f"done/{command.split()[-1]}": "", **({"bad/one": ""} if is_bad else {})})
        place.git("add", "done", *["bad"] * is_bad)

    @rule(
        agent=agents, pick=picks, verb=st.sampled_from(["block", "ready", "ready", "drop", "unclaim", "edit"])
    )
    def change_state(self, agent, pick, verb):
        task = self.some(pick, *{"ready": ["blocked", "active"]}.get(verb, ["open", "active", "blocked"]))
        extra = {"block": {"reason": "stuck"}, "drop": {"reason": "no"}, "edit": {"criteria": f"c{pick}"}}
        self.call(agent, getattr(flow, verb), task, **extra.get(verb, {}))

    @rule(agent=agents)
    def ask_for_help(self, agent):
        if agent is not None and agent in self.tasks:
            title, run = self.spec()
            self.note_new(self.call(agent, need, self.tasks[agent]["id"], title, run=run))

    @rule(agent=agents, pick=picks, how=st.sampled_from(["merge", "refresh", "squash"]))
    def land(self, agent, pick, how):
        root = self.some(pick, "drained")
        reply = self.call(agent, flow.merge if how == "merge" else flow.refresh, root)
        if how == "squash" and reply and reply["tasks"] and not self.project.git("status", "--porcelain"):
            self.project.git("merge", "--squash", reply["tasks"][0]["branch"])
            self.project.git("commit", "-m", "feat: squashed")
            tally["squash"] += 1

    @rule(agent=agents, verb=st.sampled_from(["merge", "rebase"]))
    def catch_up_by_hand(self, agent, verb):
        if place := self.place(agent):
            if place.run("git", verb, "main", GIT_EDITOR="true").returncode:
                place.run("git", verb, "--abort")
            tally[f"git {verb}"] += 1

    @rule(pick=picks, commits=st.booleans())
    def edit_by_hand(self, pick, commits):
        free = [task for task in self.board() if not task["claimed"]]
        if free:
            title = free[pick % len(free)]["title"]
            self.project.write(
                {"TODO.md": self.project.read("TODO.md").replace(f"· {title}\n", f"· {title} too\n")}
            )
        if commits:
            self.project.commit({f"notes/{pick}": str(self.words)})

    @rule()
    def revert_the_last_landing(self):
        subject = self.project.subjects("-1")[0].split()
        if subject[0] == "Merge" and not self.project.git("status", "--porcelain"):
            self.project.git("revert", "--no-edit", "-m", "1", "HEAD")
            assert self.call(None, flow.revert, subject[1]), self.refusal.message

    @rule()
    def release(self):
        if self.call(None, flow.release, yes=True):
            self.released = "## [" + self.project.read("CHANGELOG.md").split("## [", 2)[2]

    @invariant()
    def the_base_is_verified_and_its_releases_stand(self):
        tally["steps"] += 1
        changelog = self.project.read("CHANGELOG.md")
        assert changelog.endswith(self.released), "a release changed"
        assert not (self.project.path / "bad").exists(), "a red regression landed"
        entries = parse_changelog(changelog).archived()
        assert len({entry.id for entry in entries}) == len(entries), "a tree was archived twice"
        for entry in entries:
            assert (self.project.path / "done" / entry.validated[0].split()[-1]).exists(), (
                "unverified work landed"
            )

    def teardown(self):
        try:
            self.finish_everything()
            assert self.project.errors("--base", self.start) == []
        finally:
            os.chdir(tempfile.gettempdir())
        shutil.rmtree(self.folder)

    def finish_everything(self):
        """No state is a dead end: one agent can always empty the board."""
        for task in self.board():
            if task["claimed"] and not task["parent"]:
                assert self.call(None, flow.unclaim, task["id"]), self.refusal.message
        for _ in range(200):
            if not (tasks := self.board()):
                return
            for task in tasks:
                if task["state"] == "blocked":
                    assert self.call(0, flow.ready, task["id"]), self.refusal.message
            reply = self.call(0, flow.next_task)
            assert reply, self.refusal.message
            task = reply["task"]
            if task["state"] in ("active", "drained"):
                self.solve(self.project.at(task["worktree"]), task["commands"][0])
                assert self.call(0, flow.done, merge=True), self.refusal.message
        raise AssertionError(f"the board never empties: {self.board()}")


def test_the_invariants_hold(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name, value in ENV.items():
        monkeypatch.setenv(name, value)
    size = {"max_examples": 130 if THOROUGH else 8, "stateful_step_count": 50, "phases": [Phase.generate]}
    run_state_machine_as_test(Team, settings=settings(**size))
    print(dict(tally))
    assert tally["steps"] >= (5000 if THOROUGH else 200) and tally["done"] > 20
