"""The benchmark, untimed: its repositories are valid, and each command that it times does its work."""

import shlex
import sys
from pathlib import Path

import pytest
from scratch import PROJECT

from todo_lint.cli import flow_arguments, lint_arguments
from todo_lint.formats.tree.parse import parse_tree

sys.path.append(str(PROJECT / "ci"))

from bench import jobs, landing, race, stages, tables, texts, tools
from bench.history import Shape
from bench.session import Bench, Figure, Job
from bench.sites import Call

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the benchmark needs wait4")

JOBS = {
    **jobs.IDLE,
    **{name: ours for name, (ours, *_) in jobs.AGAINST_BACKLOG.items()},
    **jobs.OTHERS,
    **jobs.API,
    **jobs.through("prek", "todo-lint"),
}


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    cache = tmp_path_factory.mktemp("bench")
    return Bench(cache, tools.environment(cache, [Path(sys.executable).parent]))


@pytest.mark.slow
@pytest.mark.parametrize("name", JOBS)
def test_each_job_does_its_work(bench, name):
    assert bench.run(Shape(), JOBS[name]).megabytes > 1


def test_every_command_has_a_job():
    timed = {tuple(shlex.split(job.calls[0].command)[:2]) for job in JOBS.values()}
    wanted = {("todo-lint", name) for name in lint_arguments.COMMANDS}
    wanted |= {("todo-flow", name) for name in flow_arguments.COMMANDS}
    assert wanted - timed == set()


@pytest.mark.slow
def test_a_generated_repository_is_valid_and_has_its_sizes(bench):
    site = bench.site(Shape(tasks=300, lines=500, commits=400, branches=30, events=4_200), stages.fresh)

    def output(command):
        return site.run(command).output

    assert output("todo-lint --strict --base main~50") == ""
    assert len(parse_tree(site.read("TODO.md")).tasks) == 300
    assert 500 <= site.read("CHANGELOG.md").count("\n") < 530
    assert output("git rev-list --count main") == "403\n"  # with the three claims
    assert len(output("git branch --list feature/* todo/*").splitlines()) == 30
    assert "3 active" in output("todo-flow status")
    assert output("git rev-list --count refs/todo/journal") == "4200\n"
    assert output(f"todo-flow show {texts.SECOND} -f comments").count("note from") == 210


@pytest.mark.slow
@pytest.mark.parametrize(
    "job",
    [
        Job(stages.fresh, (Call("todo-flow show FEAT-1"),)),
        Job(stages.fresh, (Call("todo-flow status", "never said"),)),
        Job(stages.fresh, (Call("no-such-program"),)),
        Job(stages.fresh, (Call("git status"),), proof=jobs.ADD.proof),
        Job(stages.fresh, (Call("git status"),), proof=Call("git status")),
        Job(stages.fresh, (Call("todo-lint --no-history"),), control=jobs.LINT.control),
    ],
    ids=["status", "output", "missing", "no work", "proof cannot fail", "does not look"],
)
def test_a_job_that_does_not_do_its_work_gets_no_figure(bench, job):
    failed, other = bench.measure((Shape(), job), (Shape(), jobs.PYTHON))
    assert failed is None and other


@pytest.mark.slow
def test_a_job_that_writes_starts_afresh_each_time(bench):
    for _ in range(2):
        bench.run(Shape(), jobs.NEXT)
    assert bench.site(Shape(), stages.fresh).run("git branch").output == "* main\n"


@pytest.mark.slow
def test_agents_land_their_backlog_and_their_runs_are_counted(bench):
    assert 2 <= landing.work(bench, landing.Team(2, 2, clones=2), bench.env, sleep=0).runs <= 8


@pytest.mark.slow
def test_racing_clones_get_a_tree_each(bench):
    assert race.race(bench, clones=2, claims=2).claims == 2


@pytest.mark.parametrize(
    ("judge", "first", "second", "target", "result"),
    [
        (tables.faster, Figure(1, 1), Figure(4, 1), 4, "met"),
        (tables.faster, Figure(1, 1), Figure(3.9, 1), 4, "MISSED"),
        (tables.faster, Figure(1, 1), None, 4, "FAILED"),
        (tables.slower, Figure(3, 1), Figure(1, 1), 3, "met"),
        (tables.slower, Figure(3.1, 1), Figure(1, 1), 3, "MISSED"),
        (tables.growth, Figure(1, 1), Figure(2, 2), 2, "met"),
        (tables.growth, Figure(1, 1), Figure(2.1, 1), 2, "MISSED"),
        (tables.growth, Figure(1, 1), Figure(1, 2.1), 2, "MISSED"),
    ],
)
def test_verdicts(judge, first, second, target, result):
    assert judge(first, second, target)[-1] == result
