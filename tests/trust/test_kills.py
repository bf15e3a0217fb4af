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
from projects import PROTECTED, REMOTE, SCRIPTS, SQUASH, ShellProject
from scratch import EMPTY_TREE, THOROUGH

pytestmark = pytest.mark.slow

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
CHECK = ("--run", "sh tests/test_new.sh")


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


def squashed(start):
    def prepare(project):
        project.commit({".todo-lint.toml": SQUASH})
        return start(project)

    return prepare


def with_hooks_to_meet(project):
    place = with_moved_base(project)
    place.commit(message="feat: work")
    for stage in ("pre-commit", "commit-msg"):
        project.hook(stage, "#!/bin/sh\n")
    return place


def behind_a_killed_landing(project):
    dies = '[ -z "$VICTIM" ] || [ ! -e other.txt ] || kill -9 $VICTIM\n'
    project.commit({"tests/test_first.sh": dies, ".todo-lint.toml": "lease-minutes = 0.01\n"})
    project.add("second", "-p", "P2")
    first, second = (solved(place, "--worktree") for place in (lone(project), project))
    project.commit({"other.txt": "other\n"})
    assert first.spawn("sh", "-c", "VICTIM=$$ exec todo-flow done --merge").returncode == -9
    return second


def behind_a_silent_landing(project):
    """Without its ticket the first is as another clone's, so the second is proved on top of it, and waits."""
    second = behind_a_killed_landing(project)
    shutil.rmtree(project.path / ".git/todo/queue")
    return second


def with_rewritten_base(project):
    place = solved(lone(project), "--worktree")
    project.git("commit", "-q", "--amend", "-m", "chore: reworded")
    return place


def with_typed_number(project):
    place = remote(working, PROTECTED)(project)
    typed = "\n- [ ] **FEAT-001** · P2 · low · Typed\n  - Done when: typed; `make test`\n"
    project.commit({"TODO.md": EMPTY_TREE + typed})
    project.git("push", "-q")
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


def with_news(project):
    worker = working(project)
    project.flow("comment", "FEAT-001", "news")
    return worker


def with_file(project):
    root = {"title": "new", "run": SCRIPTS, "phase": 1, "children": [{"title": "part", "run": SCRIPTS}]}
    project.write({"../tasks.json": json.dumps({"tasks": [root], "phases": [{"label": 1, "title": "One"}]})})
    return project


def free_form(project):
    project.commit({"TODO.md": "# Things\n\n- [ ] Export invoices\n- [ ] Round the tax\n"})
    return project


def away(project):
    solved(lone(project)).commit()
    project.git("switch", "-q", "main")
    return project


def behind(project):
    landed(project.clone(project.path.parent / "server.git", "other"))
    return project


def carried(project):
    """A task that a pull request has brought to the base."""
    project.commit(
        {"TODO.md": f"{EMPTY_TREE}\n- [ ] **FEAT-001** · P1 · mid · old\n  - Done when: ok; `{SCRIPTS}`\n"}
    )
    project.git("push", "-q")
    return project


def remote(start, settings=""):
    def prepare(project):
        project.commit({".todo-lint.toml": REMOTE + settings})
        project.publish()
        return start(project)

    return prepare


SCENARIOS = {
    "init": (with_own_hook, ("init", "--hooks", "--claude")),
    "init and migrate": (free_form, ("init", "--migrate")),
    "add": (lone, ("add", "new", *CHECK)),
    "add and commit": (lone, ("add", "new", "--commit", *CHECK)),
    "add a file": (with_file, ("add", "--file", "../tasks.json")),
    "edit": (lambda project: solved(lone(project)), ("edit", "FEAT-001", "--hyp", "off by one")),
    "next": (planned, ("next",)),
    "next in a worktree": (planned, ("next", "--worktree")),
    "claim": (lone, ("claim", "FEAT-001", "--no-baseline")),
    "resume": (away, ("resume", "FEAT-001")),
    "done of a child": (lambda project: solved(planned(project)), ("done",)),
    "done of a root": (lambda project: solved(lone(project)), ("done", "--merge")),
    "done on a moved base": (with_moved_base, ("done", "--merge")),
    "done behind a killed landing": (behind_a_killed_landing, ("done", "--merge")),
    "done behind a silent landing": (behind_a_silent_landing, ("done", "--merge")),
    "done as one commit": (squashed(with_hooks_to_meet), ("done", "--merge")),
    "done as one commit on a remote": (remote(working, SQUASH), ("done", "--merge")),
    "revert of one commit": (squashed(reverted), ("revert", "FEAT-001")),
    "merge": (waiting, ("merge", "FEAT-001")),
    "refresh": (waiting, ("refresh", "--all")),
    "block": (lambda project: solved(lone(project)), ("block", "FEAT-001", "-m", "stuck")),
    "ready": (after(("block", "FEAT-001", "-m", "stuck")), ("ready", "FEAT-001")),
    "drop": (after(("next",), ("ready", "FEAT-001")), ("drop", "FEAT-001", "-m", "no")),
    "unclaim": (after(("next", "--worktree")), ("unclaim", "FEAT-001")),
    "revert": (reverted, ("revert", "FEAT-001")),
    "release": (landed, ("release", "--yes")),
    "report": (lone, ("report",)),
    "next with a handle": (agent, ("next",)),
    "need": (working, ("need", "FEAT-001", "new", *CHECK)),
    "leave": (working, ("leave",)),
    "review": (working, ("review", "FEAT-001", "-m", "look")),
    "approve": (reviewer, ("approve", "FEAT-001", "-m", "fine")),
    "reject": (reviewer, ("reject", "FEAT-001", "-m", "no")),
    "comment": (agent, ("comment", "FEAT-001", "hello")),
    "check": (with_news, ("check",)),
    "assign": (agent, ("assign", "FEAT-001", "worker-1")),
    "rank": (agent, ("rank", "FEAT-001", "--top")),
    "attach": (agent, ("attach", "FEAT-001", "README.md")),
    "add on a remote": (remote(lone), ("add", "new", *CHECK)),
    "next on a remote": (remote(lone), ("next", "--no-baseline")),
    "done on a remote": (remote(working), ("done", "--merge")),
    "sync": (remote(behind), ("sync",)),
    "done for a pull request": (remote(working, PROTECTED), ("done", "--merge")),
    "add for a pull request": (remote(lone, PROTECTED), ("add", "new", *CHECK)),
    "done on a rewritten base": (with_rewritten_base, ("done", "--merge")),
    "sync of a number typed by hand": (with_typed_number, ("sync",)),
    "edit for a pull request": (remote(carried, PROTECTED), ("edit", "FEAT-001", "-p", "P0")),
}
IN_WORKTREES = [
    *("done on a moved base", "merge", "refresh", "unclaim", "need", "leave", "review", "approve", "reject"),
    *("done on a remote", "done for a pull request"),
]


class Trial:
    """One scenario, which can be put back to its start any number of times."""

    def __init__(self, folder, scenario):
        prepare, self.command = SCENARIOS[scenario]
        self.site, self.saved, self.steps = folder / "site", folder / "saved", folder / "steps"
        self.project = ShellProject(self.site / "project").start()
        self.place = prepare(self.project)
        shutil.copytree(self.site, self.saved)
        tools = ShellProject(folder / "tools")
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
        done = self.place.spawn("todo-flow", *self.command, **env)
        assert "internal error" not in done.stderr and "Traceback" not in done.stderr, done.stderr
        return done.returncode

    def points(self, *hows):
        """Every step at which the command can be struck. It is left run to its end."""
        found = []
        for shim in self.shims:
            assert self.strike(shim, "kill", 0) == 0
            found += [(shim, how, step + 1) for step in range(self.steps.stat().st_size) for how in hows]
        return found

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
        for _ in range(8):  # git names one stale lock at a time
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
        state["queue"] = journal.get("queue")
        state["assigned"] = [
            tree["assignee"] for tree in journal.get("trees", {}).values() if "assignee" in tree
        ]
        hooks = (path for path in (project.path / ".git/hooks").iterdir() if path.suffix != ".sample")
        state["hooks"] = {
            path.name: (path.stat().st_mode, path.is_file() and path.read_text()) for path in hooks
        }
        state["config"] = project.git("config", "--list")
        state["attached"] = project.run("git", "ls-tree", "-r", "refs/todo/journal", "files").stdout
        state["said"] = re.findall(
            r'"text": .*', project.run("git", "grep", "", "refs/todo/journal", "comments").stdout
        )
        for repository in (project.path, *self.site.glob("server.git")):
            branches = project.git(
                "-C", repository, "for-each-ref", "--format=%(refname) %(tree)", "refs/heads"
            )
            state[repository] = re.sub(r"backlog/[\w-]+", "backlog/", branches)
        for checkout in (project.path, *self.site.glob("project.todo/FEAT-*")):
            state[checkout.name] = [
                project.run("git", "-C", checkout, *question).stdout
                for question in (("branch", "--show-current"), ("status", "--porcelain"), ("diff", "HEAD"))
            ]
        return state


def sample(points, seed, count):
    return points if THOROUGH else random.Random(seed).sample(points, min(count, len(points)))


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_the_job_is_finished_after_a_kill_or_a_full_disk(tmp_path, scenario, record_property):
    trial = Trial(tmp_path, scenario)
    started, points = time.monotonic(), trial.points("kill", "fail")
    duration, expected, chance = (time.monotonic() - started) / 2, trial.state(), random.Random(scenario)
    instants = [chance.uniform(0.3, 1) * duration for _ in range(8 if THOROUGH else 1)]
    record_property("points", len(points) + len(instants))
    for point in sample(points, scenario, 2):
        print("striking", point)
        if trial.strike(*point):
            trial.finish(expected)
        else:
            assert trial.state() == expected
    for seconds in instants:
        print("killing after", seconds)
        if trial.kill_after(seconds) and trial.state() != expected:
            trial.finish(expected)


@pytest.mark.parametrize("scenario", ["add", "add and commit", "next", "done of a root", "release"])
def test_what_is_typed_after_a_kill_is_kept(tmp_path, scenario, record_property):
    trial, typed = Trial(tmp_path, scenario), "<!-- typed by hand -->\n"
    points = trial.points("kill")
    record_property("points", len(points))
    for point in [*sample(points[:-1], scenario, 1), points[-1]]:
        print("striking", point)
        trial.strike(*point)
        trial.place.write({"TODO.md": typed + trial.place.read("TODO.md")})
        status, reply = trial.place.attempt(*trial.command)
        assert status in (0, 3), reply
        assert trial.place.read("TODO.md").startswith(typed) or typed in trial.place.git("log", "--all", "-p")


def test_news_that_a_killed_check_never_printed_is_not_lost(tmp_path):
    trial = Trial(tmp_path, "check")
    for point in trial.points("kill"):
        assert not trial.strike(*point) or trial.place.flow("check")["changes"], point


def test_a_killed_join_leaves_at_most_a_spare_handle(tmp_path, monkeypatch):
    monkeypatch.setitem(SCENARIOS, "join", (lone, ("join",)))
    trial = Trial(tmp_path, "join")
    for point in sample(trial.points("kill", "fail"), "join", 2):
        trial.strike(*point)
        assert trial.place.join().handle in ("worker-1", "worker-2")


@pytest.mark.parametrize("scenario", sample(list(SCENARIOS), "locks", 2))
def test_the_job_is_finished_after_a_stale_index_lock(tmp_path, scenario):
    trial = Trial(tmp_path, scenario)
    trial.strike("git", "kill", 0)
    expected = trial.state()
    trial.restore()
    for index in trial.project.path.glob(".git/**/index"):
        index.with_suffix(".lock").touch()
    trial.finish(expected)


def test_the_job_is_finished_after_a_kill_left_locks_on_the_server(tmp_path):
    trial = Trial(tmp_path, "add for a pull request")
    trial.strike("git", "kill", 0)
    expected, server = trial.state(), trial.project.at(trial.site / "server.git")
    trial.restore()
    server.hook("reference-transaction", '#!/bin/sh\nrm "$0"; kill -9 0\n')
    command = ["todo-flow", *trial.command]
    subprocess.run(command, cwd=trial.place.path, env=trial.place.env, start_new_session=True, check=False)
    assert any(server.path.rglob("*.lock"))
    trial.finish(expected)


@pytest.mark.parametrize("scenario", sample(IN_WORKTREES, "worktrees", 3))
def test_the_job_is_finished_after_its_worktree_was_deleted_by_hand(tmp_path, scenario):
    trial = Trial(tmp_path, scenario)
    (worktree,) = trial.site.glob("project.todo/FEAT-*")
    trial.place.at(worktree).commit()
    trial.place = trial.place.at(trial.project.path)
    shutil.rmtree(worktree)
    status, reply = trial.place.attempt(*trial.command)
    if status:
        hinted = shlex.split(re.search(r"`todo-flow ([^`]*)`", reply["hint"])[1])
        trial.place.at(trial.place.flow(*hinted)["task"]["worktree"]).flow(*trial.command)
    assert "test_root.sh" in trial.place.git("log", "--all", "--name-only") or scenario == "unclaim"
    assert trial.project.run("git", "fsck").returncode == 0 and trial.project.errors() == []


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


def test_a_file_that_git_left_half_written_is_written_again(project):
    whole = "line\n" * 200_000
    root = project.add("one")
    place = project.solve(project.flow("next", "--worktree")["task"])
    place.commit({"big.txt": whole})
    place.flow("done")
    done = project.run("sh", "-c", f"ulimit -f 200; exec todo-flow merge {root}")
    assert "do not commit" in done.stderr and not (project.path / "big.txt").exists()
    (project.path / ".git/index.lock").unlink()  # that limit kills git, which a full disk does not
    assert project.flow("merge", root)["landed"]
    assert project.read("big.txt") == whole and project.git("status", "--porcelain") == ""


def test_a_checkout_that_was_put_to_other_use_after_a_kill_stays_so(tmp_path):
    trial = Trial(tmp_path, "claim")
    for point in trial.points("kill")[-4:]:
        trial.strike(*point)
        trial.place.git("switch", "-qc", "hotfix")
        trial.place.add("other")
        assert trial.place.git("branch", "--show-current") == "hotfix", point


def test_a_landing_that_a_later_commit_overtook_leaves_nothing_of_itself_on_the_base(tmp_path):
    trial = Trial(tmp_path, "done on a moved base")
    for point in [one for one in trial.points("kill") if one[0] == "git"][-9:]:
        trial.strike(*point)
        if "FEAT-001" not in trial.project.git("show", "main:CHANGELOG.md"):
            trial.place.git("commit", "-q", "--allow-empty", "-m", "feat: more")
            trial.project.add("other", "--commit")
            assert "FEAT-001" not in trial.project.git("show", "main:CHANGELOG.md"), point
            assert "pending" in trial.project.read("TODO.md") and trial.project.git("status", "-s") == ""
