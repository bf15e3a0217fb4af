"""Kill or fail every writing command at each of its steps. Repeating it must reach the very same end.

TODO_LINT_THOROUGH=1 tries every step. Otherwise a seeded few are tried for each command.
"""

import json
import os
import random
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time

import pytest
from projects import TESTS, Project
from scratch import THOROUGH

# Counts git calls. At the chosen one it kills todo-flow afterwards, or fails as on a full disk.
GIT_SHIM = """#!/bin/sh
echo >> "$STEPS"
[ "$(wc -l < "$STEPS")" -eq "$STRIKE_AT" ] || exec {git} "$@"
case "$*" in *"chore(wip)"*) STRIKE=kill; esac  # if this fails, the work rightly stays uncommitted
[ "$STRIKE" = fail ] && {{ echo "fatal: unable to write: No space left on device" >&2; exit 128; }}
{git} "$@"
kill -9 $PPID
"""
# The same for the files that todo-flow replaces or removes itself.
WRITE_SHIM = """
import errno, os, sys

def strike(event, args):
    is_write = event in ("os.rename", "os.remove") and "__pycache__" not in str(args[0])
    if is_write and "todo-flow" in sys.argv[0]:
        with open(os.environ["STEPS"], "a") as steps:
            steps.write("\\n")
        if os.path.getsize(os.environ["STEPS"]) == int(os.environ["STRIKE_AT"]):
            if os.environ["STRIKE"] == "fail":
                raise OSError(errno.ENOSPC, "No space left on device")
            os.kill(os.getpid(), 9)

sys.addaudithook(strike)
"""
CHECK = ("--run", f"{TESTS} -p test_new.py")


def with_own_hook(project):
    project.hook("pre-commit", "#!/bin/sh\necho mine\n")
    return project


def planned(project):
    project.add("child", "--parent", project.add("root"))
    return project


def lone(project):
    project.add("root")
    return project


def solved(project, *options):
    return project.solve(project.flow("next", *options)["task"])


def after(*commands, start=lone):
    def prepare(project):
        place = start(project)
        for command in commands:
            place.flow(*command)
        return place

    return prepare


def with_moved_base(project):
    place = solved(lone(project), "--worktree")
    project.commit({"other.txt": "other\n"})
    project.add("pending")
    return place


def waiting(project):
    with_moved_base(project).flow("done")
    project.commit({"more.txt": "more\n"})
    return project


def landed(project):
    lone(project).finish()
    return project


def reverted(project):
    landed(project).git("revert", "--no-edit", "-m", "1", "HEAD")
    return project


def agent(project):
    return lone(project.join())


def working(project):
    worker = agent(project)
    solved(worker)
    return worker


def reviewer(project):
    working(project).flow("review", "FEAT-001", "-m", "look")
    project.commit({"other.txt": "other\n"})
    return project.join("reviewer")


def remote(start, settings=""):
    def prepare(project):
        project.commit({".todo-lint.toml": 'remote = "origin"\n' + settings})
        project.publish()
        return start(project)

    return prepare


SCENARIOS = {
    "init": (with_own_hook, ("init", "--hooks", "--claude")),
    "add": (lone, ("add", "new", *CHECK)),
    "add and commit": (lone, ("add", "new", "--commit", *CHECK)),
    "edit": (lambda project: solved(lone(project)), ("edit", "FEAT-001", "--hyp", "off by one")),
    "next": (planned, ("next",)),
    "next in a worktree": (planned, ("next", "--worktree")),
    "claim": (lone, ("claim", "FEAT-001", "--no-baseline")),
    "done of a child": (lambda project: solved(planned(project)), ("done",)),
    "done of a root": (lambda project: solved(lone(project)), ("done", "--merge")),
    "done on a moved base": (with_moved_base, ("done", "--merge")),
    "merge": (waiting, ("merge", "FEAT-001")),
    "refresh": (waiting, ("refresh", "--all")),
    "block": (lambda project: solved(lone(project)), ("block", "FEAT-001", "-m", "stuck")),
    "ready": (after(("block", "FEAT-001", "-m", "stuck")), ("ready", "FEAT-001")),
    "drop": (after(("next",), ("ready", "FEAT-001")), ("drop", "FEAT-001", "-m", "no")),
    "unclaim": (after(("next", "--worktree")), ("unclaim", "FEAT-001")),
    "revert": (reverted, ("revert", "FEAT-001")),
    "release": (landed, ("release", "--yes")),
    "next with a handle": (agent, ("next",)),
    "need": (working, ("need", "FEAT-001", "new", *CHECK)),
    "leave": (working, ("leave",)),
    "review": (working, ("review", "FEAT-001", "-m", "look")),
    "approve": (reviewer, ("approve", "FEAT-001", "-m", "fine")),
    "reject": (reviewer, ("reject", "FEAT-001", "-m", "no")),
    "assign": (agent, ("assign", "FEAT-001", "worker-1")),
    "rank": (agent, ("rank", "FEAT-001", "--top")),
    "attach": (agent, ("attach", "FEAT-001", "README.md")),
    "add on a remote": (remote(lone), ("add", "new", *CHECK)),
    "next on a remote": (remote(lone), ("next", "--no-baseline")),
    "done on a remote": (remote(working), ("done", "--merge")),
    "done for a pull request": (remote(working, "protected-base = true\n"), ("done", "--merge")),
}


class Trial:
    """One scenario, which can be put back to its start any number of times."""

    def __init__(self, folder, scenario):
        prepare, self.command = SCENARIOS[scenario]
        self.site, self.saved, self.steps = folder / "site", folder / "saved", folder / "steps"
        self.project = Project(self.site / "project").start()
        self.place = prepare(self.project)
        shutil.copytree(self.site, self.saved)
        tools = Project(folder / "tools")
        tools.write({"bin/git": GIT_SHIM.format(git=shutil.which("git")), "lib/sitecustomize.py": WRITE_SHIM})
        (tools.path / "bin/git").chmod(0o755)
        self.shims = {
            "git": {"PATH": f"{tools.path / 'bin'}{os.pathsep}{self.place.env['PATH']}"},
            "write": {"PYTHONPATH": os.pathsep.join([str(tools.path / "lib"), *sys.path])},
        }

    def restore(self):
        shutil.rmtree(self.site)
        shutil.copytree(self.saved, self.site)

    def strike(self, shim, how, step):
        self.restore()
        self.steps.write_text("")
        env = self.shims[shim] | {"STEPS": str(self.steps), "STRIKE": how, "STRIKE_AT": str(step)}
        done = self.place.run("todo-flow", *self.command, **env)
        assert "internal error" not in done.stderr and "Traceback" not in done.stderr, done.stderr
        return done.returncode

    def kill_after(self, seconds):
        self.restore()
        quiet = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "start_new_session": True}
        with subprocess.Popen(
            ["todo-flow", *self.command], cwd=self.place.path, env=self.place.env, **quiet
        ) as run:
            time.sleep(seconds)
            os.killpg(run.pid, signal.SIGKILL)
            return 0 if run.stdout.read() else -9

    def finish(self, expected):
        """Repeat the command, then follow its hints, as an agent would."""
        command, said = self.command, []
        for _ in range(4):
            place = self.place if self.place.path.exists() else self.place.at(self.project.path)
            status, reply = place.attempt(*command)
            said.append(reply)
            if (state := self.state()) == expected:
                break
            if lock := re.search(r"delete (\S+\.lock)", reply.get("hint", "")):
                os.remove(lock[1])
            elif status and (hinted := re.search(r"`todo-flow ([^`]*)`", reply["hint"])):
                command = shlex.split(hinted[1])
        assert state == expected, said
        assert self.project.run("git", "fsck").returncode == 0 and self.project.errors() == []

    def state(self):
        """What each branch and checkout holds, on the server too, and who holds what."""
        project = self.project
        journal = json.loads(project.run("git", "show", "refs/todo/journal:journal.json").stdout or "{}")
        holds = {
            root: tree["hold"]["status"] for root, tree in journal.get("trees", {}).items() if "hold" in tree
        }
        state = {"team": (holds, list(journal.get("agents", ())), journal.get("rank", []))}
        state["assigned"] = [
            tree["assignee"] for tree in journal.get("trees", {}).values() if "assignee" in tree
        ]
        hooks = (path for path in (project.path / ".git/hooks").iterdir() if path.suffix != ".sample")
        state["hooks"] = {
            path.name: (path.stat().st_mode, path.is_file() and path.read_text()) for path in hooks
        }
        state["config"] = project.git("config", "--list")
        state["attached"] = project.run("git", "ls-tree", "-r", "refs/todo/journal", "files").stdout
        for repository in (project.path, *self.site.glob("server.git")):
            state[repository] = project.git(
                "-C", repository, "for-each-ref", "--format=%(refname) %(tree)", "refs/heads"
            )
        for checkout in (project.path, *self.site.glob("project.todo/*")):
            state[checkout.name] = [
                project.run("git", "-C", checkout, *question).stdout
                for question in (("branch", "--show-current"), ("status", "--porcelain"), ("diff", "HEAD"))
            ]
        return state


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_the_job_is_finished_after_a_kill_or_a_full_disk(tmp_path, scenario, record_property):
    trial = Trial(tmp_path, scenario)
    points = []
    for shim in ("git", "write"):
        started = time.monotonic()
        assert trial.strike(shim, "kill", 0) == 0
        points += [
            (shim, how, step + 1) for step in range(trial.steps.stat().st_size) for how in ("kill", "fail")
        ]
    duration, expected, chance = time.monotonic() - started, trial.state(), random.Random(scenario)
    instants = [chance.uniform(0.3, 1) * duration for _ in range(8 if THOROUGH else 1)]
    record_property("points", len(points) + len(instants))
    for point in points if THOROUGH else chance.sample(points, 4):
        print("striking", point)
        if trial.strike(*point):
            trial.finish(expected)
        else:
            assert trial.state() == expected
    for seconds in instants:
        print("killing after", seconds)
        if trial.kill_after(seconds) and trial.state() != expected:
            trial.finish(expected)


def test_a_read_only_file_keeps_its_mode_and_takes_the_edit(project):
    (project.path / "TODO.md").chmod(0o444)
    root = project.add("one")
    assert root in project.read("TODO.md") and (project.path / "TODO.md").stat().st_mode & 0o777 == 0o444
    assert project.finish()["landed"]


def test_a_write_that_the_system_refuses_loses_nothing(project):
    project.add("one")
    before = project.read("TODO.md")
    done = project.run("sh", "-c", "ulimit -f 0; exec todo-flow add two")
    assert done.returncode == 1 and "File too large" in done.stderr and project.read("TODO.md") == before
    assert project.add("two") == "FEAT-002"
