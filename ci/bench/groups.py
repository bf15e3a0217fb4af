"""What is compared with what, at which sizes, and the targets. Each group yields its tables."""

import os
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from bench import jobs
from bench.history import Shape
from bench.session import Bench
from bench.tables import FAILED, Table, duration, faster, growth, memory, slower, verdict

SMALL = Shape()
MEDIUM = Shape(tasks=300, lines=5_000, commits=10_000, branches=100)
LARGE = Shape(tasks=3_000, lines=50_000, commits=100_000, branches=1_000)

_AGAINST_KACL = {100: 5, 5_000: 6, 50_000: 60}  # changelog lines: times faster
_AGAINST_RUMDL = 3
_MEGABYTES, _WORST_MEGABYTES = 60, 120
_AGAINST_PYTHON = 2.5

_FASTER = ("Faster by", "Target", "Result")
_GROWTH = ("Time", "Ratio", "Memory", "Ratio", "At most", "Result")


def lint(bench: Bench) -> Iterator[Table]:
    """todo-lint against kacl-cli and rumdl, and its memory"""
    note = f"All rules with history, on 30 tasks and a plan. The change drains one task. {_runs(bench)}"
    speed = Table("The checker", "Changelog", "Where", "todo-lint", "Peer", "Its time", *_FASTER, note=note)
    peak = Table("The checker's memory", "Changelog", "Where", "Peak", "Under", "Result")
    for lines, target in _AGAINST_KACL.items():
        label, shape, is_longest = f"{lines:,} lines", Shape(lines=lines), lines == max(_AGAINST_KACL)
        if not bench.wants(label):
            continue
        peers = [("`kacl-cli verify`", jobs.KACL, target)]
        peers += [("`rumdl check --no-cache`", jobs.RUMDL, _AGAINST_RUMDL)] * is_longest
        everyone = (jobs.LINT, jobs.LINT_IN_COMMIT, *(job for _, job, _ in peers))
        on_branch, in_commit, *theirs = bench.measure(*((shape, job) for job in everyone))
        for where, ours in (("on a branch", on_branch), ("in a commit", in_commit)):
            for (name, _, wanted), peer in zip(peers, theirs, strict=True):
                speed.add(label, where, duration(ours), name, duration(peer), *faster(ours, peer, wanted))
            if is_longest:
                result = verdict(ours.megabytes < _MEGABYTES) if ours else FAILED
                peak.add(label, where, memory(ours), f"{_MEGABYTES} MB", result)
    yield from (speed, peak)


def worst(bench: Bench) -> Iterator[Table]:
    """todo-lint on a long changelog in which every released entry is reworded"""
    shape = Shape(lines=20_000, commits=10_000)
    columns = ("Command", "Time", "`kacl-cli verify`", *_FASTER, "Memory", "Under", "Result")
    table = Table("Every released entry of 20,000 lines reworded", *columns, note=_runs(bench))
    for label, job in _chosen(bench, jobs.ALL_REWORDED):
        ours, peer = bench.measure((shape, job), (shape, jobs.ALL_REWORDED_KACL))
        small = verdict(ours.megabytes < _WORST_MEGABYTES) if ours else FAILED
        times = (duration(ours), duration(peer), *faster(ours, peer, 1))
        table.add(f"`{label}`", *times, memory(ours), f"{_WORST_MEGABYTES} MB", small)
    yield table


def corpus(bench: Bench) -> Iterator[Table]:
    """the same on the real changelogs in $TODO_LINT_CORPUS"""
    if not (folder := os.environ.get("TODO_LINT_CORPUS")):
        print("corpus is skipped: TODO_LINT_CORPUS is not set", file=sys.stderr)
        return
    note = f"Each is held to the target of the largest generated size that it reaches. {_runs(bench)}"
    table = Table(
        "Real changelogs", "Project", "Lines", "todo-lint", "`kacl-cli verify`", *_FASTER, note=note
    )
    for path in sorted(Path(folder).resolve().glob("changelogs/*.md")):
        if bench.wants(label := path.stem.replace("+", "/")):
            shape, lines = Shape(changelog=path), path.read_bytes().count(b"\n")
            target = _AGAINST_KACL[max(size for size in _AGAINST_KACL if size <= max(lines, 100))]
            ours, peer = bench.measure((shape, jobs.REAL_LINT), (shape, jobs.REAL_KACL))
            table.add(label, f"{lines:,}", duration(ours), duration(peer), *faster(ours, peer, target))
    yield table


def idle(bench: Bench, shape: Shape = SMALL) -> Iterator[Table]:
    """the calls that have next to nothing to do, against python -c pass"""
    columns = ("Call", "Time", "`python -c pass`", "Ratio", "At most", "Result")
    table = Table(f"Calls with little to do: {shape}", *columns, note=_runs(bench))
    for label, job in _chosen(bench, jobs.IDLE):
        ours, python = bench.measure((shape, job), (SMALL, jobs.PYTHON))
        table.add(label, duration(ours), duration(python), *slower(ours, python, _AGAINST_PYTHON))
    yield table


def runners(bench: Bench, shape: Shape = SMALL) -> Iterator[Table]:
    """the hook through pre-commit and prek"""
    note = f"The installed `todo-lint` as a local hook, beside `true` in its place. {_runs(bench)}"
    table = Table(f"Through a hook runner: {shape}", "Command", "With todo-lint", "With `true`", note=note)
    for runner in ("pre-commit", "prek"):
        empty = jobs.through(runner, "true")
        for label, job in _chosen(bench, jobs.through(runner, "todo-lint")):
            table.add(label, *map(duration, bench.measure((shape, job), (shape, empty[label]))))
    yield table


def api(bench: Bench, shape: Shape = SMALL) -> Iterator[Table]:
    """the Python API, in process"""
    note = f"One call in a new `Session`, with its modules imported beforehand. {_runs(bench)}"
    table = Table(f"The Python API: {shape}", "Function", "Time", note=note)
    for label, job in _chosen(bench, jobs.API):
        table.add(f"`{label}`", *map(duration, bench.measure((shape, job))))
    yield table


def flow(bench: Bench, shape: Shape = SMALL) -> Iterator[Table]:
    """todo-flow against Backlog.md"""
    note = (
        "Backlog.md has as many tasks and no history, with commits, remotes and branch checks off. The "
        "target is against the `backlog` command that npm installs; the last column is against the native "
        "program behind it. The test commands of `done` are a two-line shell script, whose time is left "
        f"in. {_runs(bench)}"
    )
    columns = ("todo-flow", "Time", "Backlog.md", "Its time", *_FASTER, "Native")
    table = Table(f"The helper: {shape}", *columns, note=note)
    for label, (job, nearest, name, target) in _chosen(bench, jobs.AGAINST_BACKLOG):
        ours, peer, native = bench.measure((shape, job), (shape, nearest), (shape, jobs.natively(nearest)))
        against_native = faster(ours, native, target)[0]
        table.add(label, duration(ours), name, duration(peer), *faster(ours, peer, target), against_native)
    yield table


def commands(bench: Bench, shape: Shape = SMALL) -> Iterator[Table]:
    """every other command of both executables"""
    table = Table(f"Every other command: {shape}", "Command", "Time", "Memory", note=_runs(bench))
    for label, job in _chosen(bench, jobs.OTHERS):
        command, comma, case = label.partition(",")
        [figure] = bench.measure((shape, job))
        table.add(f"`{command}`{comma}{case}", duration(figure), memory(figure))
    yield table


def scale(bench: Bench) -> Iterator[Table]:
    """ten times the tasks, changelog lines, commits or branches"""
    axes = ("tasks", "lines", "commits", "branches")
    shapes = [replace(MEDIUM, **{axis: getattr(LARGE, axis)}) for axis in axes]
    note = f"From {MEDIUM}, one at a time. A tenth of the branches are claimed trees. {_runs(bench)}"
    table = Table("Ten times the input", "Command", "Grown to", *_GROWTH, note=note)
    for label, (job, limit) in _chosen(bench, jobs.SCALING):
        before, *afters = bench.measure(*((shape, job) for shape in (MEDIUM, *shapes)))
        for axis, after in zip(axes, afters, strict=True):
            table.add(label, f"{getattr(LARGE, axis):,} {axis}", *growth(before, after, limit))
    yield table


def journal(bench: Bench) -> Iterator[Table]:
    """a journal of 100 and of 100,000 events"""
    note = f"Each event is a commit that adds a comment. {_runs(bench)}"
    table = Table("From 100 to 100,000 journal events", "Command", *_GROWTH, note=note)
    for label, (job, limit) in _chosen(bench, jobs.JOURNAL):
        short, long = bench.measure((Shape(events=100), job), (Shape(events=100_000), job))
        table.add(label, *growth(short, long, limit))
    yield table


def large(bench: Bench) -> Iterator[Table]:
    """idle, runners, api, flow and commands on the repository that is large in all four ways"""
    for group in (idle, runners, api, flow, commands):
        yield from group(bench, LARGE)


def _chosen(bench: Bench, rows: dict) -> list[tuple]:
    return [(label, row) for label, row in rows.items() if bench.wants(label)]


def _runs(bench: Bench) -> str:
    return f"Runs of each: {bench.runs}."
