"""Agents that work through a backlog side by side, with today's code and with the first release."""

import json
import resource
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from bench import tools
from bench.session import Bench
from bench.sites import Failure, Folder, Site, remove
from bench.tables import FAILED, Table, verdict

_SLEEP = 3  # seconds that the regression takes
_PATIENCE = 900  # seconds for one command, which may wait for many others
_FASTER, _RUNS = 2, 2.5  # the target for the first team
_BUSY, _NOTHING_TO_DO = 5, 4


@dataclass(frozen=True)
class Team:
    agents: int
    tasks: int
    clones: int = 1  # several share a bare repository as their remote

    def __str__(self) -> str:
        place = f"{self.clones} clones" if self.clones > 1 else "one clone"
        return f"{self.agents} agents, {self.tasks} tasks, {place}"


@dataclass(frozen=True)
class Shift:
    seconds: float
    processor_seconds: float
    runs: int  # of the regression, those of `next` too
    longest_wait: float  # seconds in one task's `done`


_TEAMS = (Team(8, 24), Team(16, 48), Team(16, 48, clones=16))


def landings(bench: Bench) -> Iterator[Table]:
    """8 and 16 agents land a backlog, and 8 do so with the first release"""
    note = (
        "Each agent repeats `next --worktree`, adds one file and runs `done --merge`, in a project that the "
        f"same version's `init` set up. The regression sleeps {_SLEEP} s. The yardstick is one run of it for "
        "each task, one after another. All the agents share this one machine."
    )
    columns = ("Time", "CPU time", "Faster by", "Runs a task", "Longest `done`", "Target", "Result")
    table = Table("The landing queue", "Team", "Version", *columns, note=note)
    for team in _TEAMS:
        # With 16 agents, the first release takes many times as long as all the rest.
        for version in ("today", "first release") if team is _TEAMS[0] else ("today",):
            if not bench.wants(f"{team}, {version}"):
                continue
            try:
                env = bench.env if version == "today" else tools.with_first_release(bench.cache, bench.env)
                shift = work(bench, team, env, _SLEEP)
            except Failure as failure:
                print(f"FAILED: {failure}", file=sys.stderr)
                table.add(str(team), version, *[""] * (len(columns) - 1), FAILED)
                continue
            ratio, runs = team.tasks * _SLEEP / shift.seconds, shift.runs / team.tasks
            cells = [f"{shift.seconds:.0f} s", f"{shift.processor_seconds:.0f} s", f"{ratio:.2f}×"]
            cells += [f"{runs:.2f}", f"{shift.longest_wait:.0f} s"]
            if (team, version) == (_TEAMS[0], "today"):
                cells += [f"{_FASTER}×, {_RUNS} runs", verdict(ratio >= _FASTER and runs <= _RUNS)]
            table.add(str(team), version, *cells, *[""] * (len(columns) - len(cells)))
    yield table


def work(bench: Bench, team: Team, env: dict[str, str], sleep: float) -> Shift:
    """Have the team land all its tasks. Raises Failure unless each is on the base, with its entry."""
    home = bench.cache / "sites" / "landing"
    remove(home)
    base = _project(Site(home / "first", env), team, f"echo >> '{home}/runs'; sleep {sleep}\n")
    clones = [base]
    if team.clones > 1:
        base.run("git clone --bare . ../server.git")
        base = Folder(base.home / "server.git", env)
        clones = [Site(home / f"clone-{number}", env) for number in range(team.clones)]
        for clone in clones:
            clone.path.mkdir(parents=True)
            clone.run(f"git clone --template= '{base.path}' .")
            clone.run("todo-flow init")
    start, used = time.monotonic(), _processor_seconds()
    with ThreadPoolExecutor(team.agents) as pool:
        waits = list(pool.map(_agent, (clones[number % len(clones)] for number in range(team.agents))))
    seconds, used = time.monotonic() - start, _processor_seconds() - used
    files = base.execute("git ls-tree main:parts", 60).stdout.count("\n")
    entries = base.execute("git show main:CHANGELOG.md", 60).stdout.count("**FEAT-")
    if not files == entries == team.tasks:
        raise Failure(f"{home}: of {team.tasks} tasks, {files} have their file and {entries} their entry")
    return Shift(seconds, used, (home / "runs").stat().st_size, max(waits))


def _project(site: Site, team: Team, regression: str) -> Site:
    tasks = [{"title": f"part{n}", "run": f"sh check.sh part{n}"} for n in range(team.tasks)]
    site.write(
        {
            "README.md": "Tests: `sh regression.sh`\n",
            "regression.sh": regression,
            "check.sh": '[ -f "parts/$1" ]\n',
            "../tasks.json": json.dumps({"tasks": tasks}),
        }
    )
    for command in ("git init --template= -b main", "git config gc.auto 0", "todo-flow init"):
        site.run(command)
    site.run("todo-flow add --file ../tasks.json")
    if team.clones > 1:
        settings = site.path / ".todo-lint.toml"
        settings.write_text('remote = "origin"\n' + (settings.read_text() if settings.exists() else ""))
    site.run("git add --all")
    site.run("git commit -m begin")
    return site


def _agent(clone: Folder) -> float:
    """Work until nothing is left, and return the longest time that a landing took."""
    longest = 0.0
    while task := _flow(clone, "next", "--worktree").get("task"):
        place = Folder(clone.path / task["worktree"], clone.env)
        place.write({f"parts/{task['title']}": task["title"]})
        place.execute("git add parts", 60)
        start = time.monotonic()
        _flow(place, "done", "--merge")
        longest = max(longest, time.monotonic() - start)
    return longest


def _flow(place: Folder, *words: str) -> dict:
    """Run a command, again for as long as it says to repeat it."""
    while (done := place.execute(["todo-flow", "--json", *words], _PATIENCE)).returncode == _BUSY:
        print(f"repeating in {place.path}: {done.stderr.strip()}", file=sys.stderr)
    if done.returncode not in (0, _NOTHING_TO_DO):
        raise Failure(f"`todo-flow {' '.join(words)}` in {place.path} failed:\n{done.stderr}")
    return json.loads(done.stdout)


def _processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
