"""Random sequences of helper commands and plain git by several agents, against what must always hold.

TODO_LINT_THOROUGH=1 runs over 5,000 steps. Otherwise a seeded few hundred run. TODO_LINT_MODEL_RUNS=N sets
the number of sequences for each way of working: four or more, of up to 30 steps each.
"""

import ast
import contextlib
import os
import re
import shutil
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test
from projects import PROTECTED, REMOTE, SQUASH, Project, together
from scratch import THOROUGH

FILES = {
    # A task is done when its file exists. The regression is red with anything in bad/, or with two rivals.
    "README.md": "Tests: `sh regression.sh`\n",
    "regression.sh": """
        [ -z "$VICTIM" ] || [ ! -e "$FATAL" ] || kill -9 $VICTIM
        [ ! -d bad ] && set -- rivals/* && [ $# = 1 ] && echo $(ls done) >> "${PASSED:-/dev/null}"
    """,
    "check.sh": '[ -f "done/$1" ]\n',
    ".gitattributes": "TODO.md merge=todo\nCHANGELOG.md merge=todo\n",
    ".gitignore": "*.p12\n",
}
RUNS = int(os.environ.get("TODO_LINT_MODEL_RUNS", 70 if THOROUGH else 4))
CRASH = r"internal error|\[Errno|(git|git \S+) failed"
SCANNER = "#!/bin/sh\n[ ! -e secret ]\n"
WAYS = {"one clone": "", "a server": REMOTE, "pull requests": REMOTE + PROTECTED}
WAYS |= {"one clone, squashed": SQUASH, "a server, squashed": REMOTE + SQUASH}
# Three with handles, of which the last has its own clone if there is a server; and one with none.
AGENTS, ALONE, REVIEWER = (0, 1, 2, "alone"), "alone", "reviewer"
agents, picks = st.sampled_from(AGENTS), st.integers(0, 20)


def root_of(task_id):
    return task_id.partition(".")[0]


def task_of_branch(branch):
    found = re.match(r"todo/([A-Z]+-[\d.]+)", branch)
    return found and found[1]


def with_entry(changelog, text):
    """The changelog with a line typed under Unreleased, in its group for fixes."""
    unreleased, *releases = re.split(r"(?m)^(?=## \[\d|\[[^\]]+\]: )", changelog, maxsplit=1)
    if "### Fixed\n\n" in unreleased:
        unreleased = unreleased.replace("### Fixed\n\n", f"### Fixed\n\n- {text}\n")
    else:
        unreleased = f"{unreleased.rstrip()}\n\n### Fixed\n\n- {text}\n" + "\n" * len(releases)
    return "".join([unreleased, *releases])


@contextlib.contextmanager
def short_leases(clone):
    """For a while, this clone's settings let every lease run out at once."""
    settings = clone.read(".todo-lint.toml")
    clone.write({".todo-lint.toml": "lease-minutes = 0.000001\n" + settings})
    yield
    clone.write({".todo-lint.toml": settings})


class Team(RuleBasedStateMachine):
    """`hub` is where people work on the base by hand, and where pull requests are merged."""

    def __init__(self, way, tally):
        super().__init__()
        self.tally, self.has_server, self.is_protected = tally, REMOTE in WAYS[way], way == "pull requests"
        self.folder = Path(tempfile.mkdtemp()).resolve()
        first = second = self.hub = Project(self.folder / "first").start(
            FILES, "max-lines = 999\n" + WAYS[way]
        )
        if self.has_server:
            server = first.publish()
            second, self.hub = (first.clone(server.path, name) for name in ("second", "hub"))
        for clone in (first, second):
            clone.git("config", "merge.todo.driver", "todo-flow merge-file %O %A %B %P")
            clone.hook("pre-push" if self.has_server else "pre-commit", SCANNER)
        self.server = server if self.has_server else first
        self.clones = {0: first, 1: first, 2: second, ALONE: first, REVIEWER: second, None: self.hub}
        self.start, self.handles, self.history = first.git("rev-parse", "HEAD"), {}, []
        for agent in (0, 1, 2, REVIEWER):
            self.handles[agent] = self.call(agent, "join")["handle"]
        self.tasks = {}  # agent: what it was last handed
        self.owners = {}  # root: the agent that it was last handed to
        self.pull_requests, self.words, self.ids, self.released = [], 0, set(), ""
        self.typed, self.ignored = [], []  # (clone, text) that was never committed by hand; file names
        self.wanted, self.dropped = set(), set()  # the roots' words
        self.look()
        for _ in range(4):
            self.add(0, None, None)

    def call(self, agent, verb, *args, place=None):
        """The reply, or None for a refusal. Anything else that goes wrong fails the test."""
        handle = {"TODO_AS": self.handles[agent]} if agent in self.handles else {}
        self.status, reply = (place or self.clones[agent]).attempt(verb, *args, **handle)
        self.error = reply.get("error")
        if verb not in ("status", "sync", "join") or self.status:
            print(agent, verb, *args, "->", (self.error or reply.get("message") or reply["task"]["id"])[:300])
        if self.status:
            assert reply["hint"] and not re.match(CRASH, self.error), self.error
            return None
        self.tally[verb] += 1
        if branch := re.search(
            r"--head (\S+)", " ".join([reply.get("pull_request", ""), *reply.get("notes", ())])
        ):
            self.pull_requests += {branch[1]} - {*self.pull_requests}
        return reply

    def look(self):
        assert not self.has_server or self.call(None, "sync")
        self.board = self.call(None, "status")["tasks"]

    def some(self, pick, *states):
        tasks = [task for task in self.board if task["state"] in states]
        return tasks[pick % len(tasks)]["id"] if tasks else "FEAT-999"

    def place(self, agent):
        path = self.tasks.get(agent, {}).get("worktree")
        return self.hub.at(path) if path and os.path.isdir(path) else None

    def add_with(self, agent, *command):
        self.words += 1
        word = f"word{self.words}"
        if reply := self.call(agent, *command, word, "--run", f"sh check.sh {word}"):
            new_id = re.search(r"Added ([\w.-]*\d)", reply["message"])[1]
            assert new_id not in self.ids, "an ID was reused"
            self.ids.add(new_id)
            self.wanted |= set() if "." in new_id else {word}

    def solve(self, place, task, is_bad=False, is_secret=False):
        place.git("rm", "-qf", "--ignore-unmatch", "secret")
        if is_secret:
            place.write({"secret": "key"})
            place.git("add", "secret")
        for folder in ("bad", "rivals"):
            shutil.rmtree(place.path / folder, ignore_errors=True)
        place.write({f"done/{task['commands'][0].split()[-1]}": "", **({"bad/one": ""} if is_bad else {})})
        place.git("add", "done", *["bad"] * is_bad)

    def by_hand(self, place, *command):
        """Whether it went through. One that stops at a conflict is given up."""
        stopped = place.run("git", *command, GIT_EDITOR="true").returncode
        print("git", *command, "in", place.path.name, "-> stopped" * bool(stopped))
        if stopped:
            place.run("git", command[0], "--abort")
        self.tally[f"git {command[0]}"] += not stopped
        return not stopped

    def share_the_hub(self):
        if self.has_server:
            self.hub.git("push", "-q")

    @rule(agent=agents, parent=st.none() | picks, needed=st.none() | picks)
    def add(self, agent, parent, needed):
        if parent:
            self.add_with(agent, "add", "--parent", self.some(parent, "open"))
        else:
            # Only what is added before it, so that waiting never goes round in a circle.
            depends = ["--depends", root_of(self.some(needed, "open", "active"))] if needed else []
            self.add_with(agent, "add", *depends)

    @rule(agent=agents, lease=st.sampled_from([120, 120, 0]))
    def take(self, agent, lease):
        place = self.place(agent) if agent == ALONE else None
        held = {task["id"]: task.get("holder") for task in self.board if task["claimed"]}
        with contextlib.nullcontext() if lease else short_leases(self.clones[agent]):
            reply = self.call(agent, "next", "--worktree", place=place)
        if reply:
            root = root_of(reply["task"]["id"])
            self.tally["taken over"] += held.get(root) not in (None, self.handles.get(agent))
            assert root not in held or not lease or held[root] == self.handles.get(agent), "two holders"
            self.tasks[agent], self.owners[root] = reply["task"], agent

    @rule(
        agent=agents,
        work=st.sampled_from(["good", "good", "good", "good", "bad", "none"]),
        end=st.sampled_from(["land", "land", "drain", "review"]),
    )
    def work_and_finish(self, agent, work, end):
        if not any(task["ready"] for task in self.board):
            self.add(agent, None, None)
        if agent not in self.tasks:
            self.take(agent, 120)
        place, task = self.place(agent), self.tasks.pop(agent, None)
        if not place:
            return
        if work != "none":
            self.solve(place, task, is_bad=work == "bad", is_secret=work == "secret")
        if end == "review" and agent != ALONE and not task["parent"]:
            reply = self.call(agent, "review", task["id"], "-m", "look")
        else:
            reply = self.call(agent, "done", *["--merge"] * (end == "land"), place=place)
        if reply:
            assert self.owners[root_of(reply["task"]["id"])] == agent, "two holders"
        elif self.status == 6 or "refused the" in self.error:
            self.tally["hook refusals"] += "refused the" in self.error
            self.tasks[agent] = task

    @rule(are_rivals=st.booleans(), one_dies=st.booleans())
    def land_at_once(self, are_rivals, one_dies):
        """Three go through the queue, in which the first may be killed. Rivals pass alone, not together."""
        if self.is_protected:
            return
        for agent in {0, 1, 2} - self.tasks.keys():
            self.add(agent, None, None)
            self.take(agent, 120)
        places = {agent: place for agent in (0, 1, 2) if (place := self.place(agent))}
        for agent, place in places.items():
            self.solve(place, self.tasks.pop(agent))
            if are_rivals:
                self.words += 1
                place.write({f"rivals/{self.words}": str(self.words)})
                place.git("add", "rivals")
        self.edit_by_hand(moved := 100 + self.tally["steps"], commits=True)
        before, passed = self.hub.git("rev-parse", "main"), self.folder / "passed"

        def land(agent, lead=""):
            env = {"TODO_AS": self.handles[agent], "FATAL": f"notes/{moved}", "PASSED": str(passed)}
            done = self.clones[agent].spawn("sh", "-c", f"{lead} exec todo-flow done --merge", **env)
            print(agent, "done --merge, at once ->", done.returncode, done.stdout[:100], done.stderr[:300])
            assert not re.search(f"error: ({CRASH})", done.stderr) and done.returncode != 5
            self.tally["queued"] += "in the queue" in done.stderr
            return done.returncode

        dead = [agent for agent in [*places][:1] if one_dies and land(agent, "VICTIM=$$") == -9]
        with short_leases(self.clones[2]) if dead and self.has_server else contextlib.nullcontext():
            together(lambda: None, *(partial(land, agent) for agent in places if agent not in dead))
        for agent in dead:
            self.tally["killed in the queue"] += 1
            land(agent)
        self.look()
        for commit in self.hub.git(
            "log", "--first-parent", "--format=%H", f"{before}..", "--", "done"
        ).split():
            names = self.hub.git("ls-tree", "--name-only", f"{commit}:done").split()
            assert {*names} in [{*row.split()} for row in passed.read_text().splitlines()], (
                "unverified source"
            )

    @rule(agent=agents, end=st.sampled_from(["land", "review", "set aside"]))
    def work_that_a_hook_refuses(self, agent, end):
        self.work_and_finish(agent, "secret", end)
        if end == "set aside" and agent in self.tasks:
            for verb, *reason in (("block", "-m", "refused"), ("ready",)):
                self.call(agent, verb, self.tasks[agent]["id"], *reason, place=self.place(agent))

    @rule(agent=agents, approves=st.sampled_from([True, True, False]))
    def review(self, agent, approves):
        self.work_and_finish(agent, "good", "review")
        if reply := self.call(REVIEWER, "next", "--review"):
            self.call(REVIEWER, "approve" if approves else "reject", reply["task"]["id"], "-m", "why")

    @rule(agent=agents, pick=picks, verb=st.sampled_from(["block", "ready", "drop", "unclaim", "edit"]))
    def change_state(self, agent, pick, verb):
        task = self.some(pick, "active", "blocked", *["open"] * (verb != "ready"))
        extra = {"block": ("-m", "stuck"), "drop": ("-m", "no"), "edit": ("--criteria", f"c{pick}")}
        reply = self.call(agent, verb, task, *extra.get(verb, ()))
        if reply and verb == "drop":
            self.wanted -= (word := {reply["task"]["title"].split()[0]})
            # A proposal to drop it may never be merged.
            self.dropped |= set() if "." in task or self.is_protected else word

    @rule(agent=st.sampled_from([0, 1, 2]), leaves=st.booleans())
    def give_up(self, agent, leaves):
        if agent not in self.tasks:
            self.take(agent, 120)
        if leaves and self.call(agent, "leave"):
            del self.handles[agent]
            self.handles[agent] = self.call(agent, "join")["handle"]
        elif agent in self.tasks:
            self.add_with(agent, "need", self.tasks[agent]["id"])

    @rule(agent=agents, pick=picks, how=st.sampled_from(["helper", "helper", "--squash", "--no-ff"]))
    def land(self, agent, pick, how):
        if self.some(pick, "drained") == "FEAT-999":
            self.work_and_finish(agent, "good", "drain")
            self.look()
        root = self.some(pick, "drained")
        if how == "helper":
            self.call(agent, "merge", root)
        elif (reply := self.call(agent, "refresh", root)) and reply["tasks"]:
            self.merge_on_the_hub(reply["tasks"][0]["branch"], how)

    @rule(how=st.sampled_from(["--squash", "--no-ff"]))
    def merge_the_pull_requests(self, how):
        while self.pull_requests:
            self.look()
            branch = self.pull_requests.pop(0)
            is_waiting = any(one["state"] == "drained" and one["branch"] == branch for one in self.board)
            is_open = not task_of_branch(branch) and branch in self.server.branches()
            if is_waiting or is_open:
                self.merge_on_the_hub(branch, how)

    def merge_on_the_hub(self, branch, how):
        """As a server does it: by lines, and only if CI passes."""
        hub = self.hub
        if hub.git("status", "--porcelain"):
            return
        if self.has_server:
            hub.git("pull", "-q", "--ff-only", "--prune")
        before = hub.git("rev-parse", "HEAD")
        if self.by_hand(hub, "merge", how, "--no-commit", "origin/" * self.has_server + branch):
            hub.commit(message=f"Merge {task_of_branch(branch) or branch} into main")
            if not (errors := hub.errors("--base", before)):
                self.tally[f"merged {how}"] += 1
                self.share_the_hub()
                return
            print("CI refuses", errors)
            assert not task_of_branch(branch) or self.is_protected
        hub.git("reset", "-q", "--hard", before)

    @rule(agent=agents, verb=st.sampled_from(["merge", "rebase"]))
    def catch_up_by_hand(self, agent, verb):
        if agent not in self.tasks:
            self.take(agent, 120)
        self.edit_by_hand(0, commits=True)
        if place := self.place(agent):
            place.run("git", "fetch", "-q")
            place.run("git", "merge", "-q", "--ff-only", f"origin/{place.git('branch', '--show-current')}")
            words = [verb, *["--fork-point"] * (verb == "rebase"), "origin/" * self.has_server + "main"]
            if self.by_hand(place, *words) and self.has_server:
                place.run("git", "push", "-q", "--force-with-lease", "--force-if-includes", "origin", "HEAD")

    @rule(pick=picks, commits=st.booleans())
    def edit_by_hand(self, pick, commits):
        self.look()
        if free := [task["title"] for task in self.board if not task["claimed"]]:
            line = f"· {free[pick % len(free)]}\n"
            self.hub.write({"TODO.md": self.hub.read("TODO.md").replace(line, f"{line[:-1]} too\n")})
        if commits or self.has_server:
            self.hub.commit({f"notes/{pick}": str(self.words)})
            self.share_the_hub()

    @rule(agent=st.sampled_from([0, 2]), name=st.sampled_from(["TODO.md", "CHANGELOG.md"]))
    def type_and_leave_uncommitted(self, agent, name):
        self.words += 1
        clone, text = self.clones[agent], f"Typed{self.words}"
        if name == "TODO.md":
            clone.write({name: clone.read(name).replace("\n", f"\n\n<!-- {text} -->\n", 1)})
        else:
            clone.write({name: with_entry(clone.read(name), f"{text}.")})
        self.typed.append((clone, name, text))
        self.tally["typed"] += 1

    @rule(pick=picks)
    def type_a_number_that_waits_in_the_journal(self, pick):
        tree = self.hub.read("TODO.md")
        waiting = [one["id"] for one in self.board if not one["parent"] and f"**{one['id']}**" not in tree]
        if not self.is_protected or not waiting:
            return
        self.words += 1
        old_id, word = waiting[pick % len(waiting)], f"word{self.words}"
        typed = f"- [ ] **{old_id}** · P1 · mid · {word}\n  - Done when: {word}; `sh check.sh {word}`\n"
        gap = "" if "**" in tree else "\n"
        self.hub.commit({"TODO.md": f"{tree.rstrip()}\n{gap}{typed}"})
        self.share_the_hub()
        self.wanted.add(word)
        new_id = re.search(r"is now ([A-Z]+-\d+)", self.call(None, "sync")["notes"][0])[1]
        self.ids.add(new_id)
        self.tasks, self.owners, self.pull_requests = ast.literal_eval(
            re.sub(rf"(?<!\.todo/){old_id}", new_id, repr((self.tasks, self.owners, self.pull_requests)))
        )
        self.tally["renumbered"] += 1

    @rule(agent=agents)
    def leave_an_ignored_file(self, agent):
        if agent not in self.tasks:
            self.take(agent, 120)
        if place := self.place(agent):
            self.ignored.append(f"key{len(self.ignored)}.p12")
            place.write({f"build/{self.ignored[-1]}": "the only copy"})
            self.tally["ignored files"] += 1

    @rule(depth=st.integers(1, 8))
    def rewrite_the_base(self, depth):
        """Its last commits get other messages, and everyone follows, as after a rebase."""
        others = {self.clones[0], self.clones[2]} - {self.hub}
        if not all(self.call(None, "sync", place=clone) for clone in others):
            return
        self.look()
        old = self.hub.git("rev-list", "--first-parent", f"-{depth}", f"{self.start}..main").split()
        tip = old and f"{old[-1]}~"
        for commit in reversed(old):
            merged, message = self.hub.git("log", "-1", "--format=%P%n%B", commit).split("\n", 1)
            parents = [word for one in (tip, *merged.split()[1:]) for word in ("-p", one)]
            tip = self.hub.git("commit-tree", *parents, "-m", message, "-m", "Again", f"{commit}^{{tree}}")
        if old:
            self.hub.git("update-ref", "refs/heads/main", tip)
            self.tally["rewritten"] += 1
            for clone in others:
                self.hub.git("push", "-q", "--force")
                clone.git("fetch", "-q")
                clone.git("reset", "-q", "--soft", "origin/main")

    @rule(agent=agents)
    def revert_a_landing(self, agent):
        self.land(agent, 0, "--no-ff" if self.is_protected else "helper")
        self.look()
        message = self.hub.git("log", "-1", "--format=%B")
        landed = re.match(r"(?s)(?:Merge |feat.*\nRefs: )([A-Z]+-\d+)( into main|$)", message)
        if landed and not self.hub.git("status", "--porcelain"):
            assert self.by_hand(self.hub, "revert", "-m", "1", "HEAD")
            self.share_the_hub()
            assert self.call(None, "revert", landed[1])
            self.merge_the_pull_requests("--no-ff")

    @rule()
    def release(self):
        self.call(None, "release", "--yes")

    @invariant()
    def the_base_is_verified_and_its_releases_stand(self):
        self.tally["steps"] += 1
        self.look()
        changelog = self.hub.read("CHANGELOG.md")
        assert changelog.endswith(self.released), "a release changed"
        self.released = "".join(changelog.split("## [", 2)[2:])
        assert not (self.hub.path / "bad").exists(), "a red regression landed"
        assert len([*self.hub.path.glob("rivals/*")]) < 2, "trees landed that were never verified together"
        self.check_the_words(changelog)
        entries = re.findall(r"(?m)^- \*\*([A-Z]+-\d+)\*\* .*?Validated: `sh check.sh (\w+)`", changelog)
        assert len(entries) == changelog.count("\n- **"), "an entry names no check"
        assert len(dict(entries)) == len(entries), "a tree was archived twice"
        assert all((self.hub.path / "done" / word).exists() for _, word in entries), "unverified work landed"
        working = [
            task["holder"] for task in self.board if task.get("stage") == "working" and not task["parent"]
        ]
        assert len(working) == len(set(working)), "an agent holds two trees"

    @invariant()
    def nothing_is_lost_and_nothing_leaks(self):
        for clone, name, text in self.typed:
            assert text in clone.read(name), "typed text disappeared"
        assert {path.name for path in self.folder.rglob("*.p12")} == {*self.ignored}, (
            "an ignored file is gone"
        )
        assert not self.server.git("log", "--all", "--oneline", "--", "secret"), "refused work got through"

    def check_the_words(self, changelog):
        open_words = [task["title"].split()[0] for task in self.board if not task["parent"]]
        assert self.wanted <= {*open_words, *re.findall(r"word\d+", changelog)}, "a task disappeared"
        assert len(open_words) == len(set(open_words)), "a task is there twice"
        assert not self.dropped & {*open_words}, "a dropped task came back"

    def teardown(self):
        self.finish_everything()
        assert self.hub.errors("--base", self.start) == []
        shutil.rmtree(self.folder)

    def finish_everything(self):
        """No state is a dead end: one agent can always empty the board."""
        print("finishing")
        if not self.has_server:
            self.hub.commit()
        self.merge_the_pull_requests("--squash")
        self.look()
        for task in self.board:
            if task["claimed"] and not task["parent"]:
                assert self.call(None, "unclaim", task["id"])
        for _ in range(200):
            self.merge_the_pull_requests("--squash")
            self.look()
            if not self.board:
                return
            if blocked := [task["id"] for task in self.board if task["state"] == "blocked"]:
                self.insist("ready", blocked[0])
            elif (task := self.insist("next")["task"])["state"] in ("active", "drained"):
                self.solve(self.hub.at(task["worktree"]), task)
                if not self.call(0, "done", "--merge"):
                    assert "after its claim" in self.error, self.error
        raise AssertionError(f"the board never empties: {self.board}")

    def insist(self, *command):
        reply = self.call(0, *command)
        assert reply, self.error
        return reply


@pytest.mark.slow
@pytest.mark.parametrize("way", WAYS if RUNS > 4 else ["one clone", "a server, squashed", "pull requests"])
def test_the_invariants_hold(way, record_property):
    tally = Counter()
    size = {"max_examples": RUNS, "stateful_step_count": 30, "phases": [Phase.generate]}
    run_state_machine_as_test(lambda: Team(way, tally), settings=settings(**size))
    record_property("tally", dict(tally))
    print(dict(tally))
    assert tally["steps"] >= (1700 if RUNS >= 70 else 60) and tally["done"] > 10
