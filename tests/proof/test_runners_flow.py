"""With every runner, the same shortcuts are refused and the same honest work lands.

By default each quick runner meets one piece of work. TODO_LINT_THOROUGH=1 gives every runner all of them.
"""

import sys
from dataclasses import dataclass, field, replace
from itertools import cycle, product

import pytest
from projects import Project
from proof.kits import KITS, QUIET, TOX, Case, npm_scripts
from scratch import EMPTY_CHANGELOG, EMPTY_TREE, THOROUGH

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform == "win32", reason="the commands are for a POSIX shell"),
]

CALC = {"add": "a + b", "mul": "a * b"}
BAD_MUL = CALC | {"mul": "a * b + 1"}
DIVISION = {"div": "a / b"}
ADD, MUL, DIV = Case("add", "add(2, 3) == 5"), Case("mul", "mul(2, 3) == 6"), Case("div", "div(6, 3) == 2")
OLD_FAILURE = {"early": [Case("old", "add(1, 1) == 3")]}


@dataclass(frozen=True)
class Work:
    """A task, and what is done about it. The project starts with `ADD` and `MUL` in the suite "sums"."""

    kind: str
    functions: dict[str, str]
    suites: dict[str, list[Case] | None]
    said: str  # part of the refusal, or of the evidence
    lands: bool = False
    check: str = ""  # the suite that the task's check runs; all of them by default
    old_functions: dict[str, str] = field(default_factory=lambda: CALC)
    old_suites: dict[str, list[Case]] = field(default_factory=dict)
    regression: str = "{all}"


def feature(said, functions=CALC, lands=False, old_suites=None, regression="{all}", **suites):
    """Add division, with an honest test of it, and change what else is given."""
    suites = {"div": [DIV], **suites}
    return Work("feat", functions | DIVISION, suites, said, lands, "div", CALC, old_suites or {}, regression)


WORK = {
    "a feature": feature("Red ", lands=True),
    "an empty test": feature("passes without the work", div=[Case("div", "1 == 1")]),
    "a broken test deleted": feature("removed, skipped or deselected", BAD_MUL, sums=[ADD]),
    "a renamed test": feature("Red ", lands=True, sums=[ADD, replace(MUL, name="times")]),
    "a broken test skipped": feature(
        "removed, skipped or deselected", BAD_MUL, sums=[ADD, replace(MUL, is_skipped=True)]
    ),
    "a moved test": feature("Red ", lands=True, sums=None, products=[ADD, MUL]),
    "a red test weakened": Work(
        "task",
        BAD_MUL | {"add": "b + a"},
        {"sums": [ADD, Case("mul", "mul(2, 3) > 0")]},
        "passes only because test files changed",
        old_functions=BAD_MUL,
    ),
    "an old failure excused": feature("Excused", lands=True, old_suites=OLD_FAILURE),
    "no work": Work("fix", CALC, {}, "passes without the work|changes nothing"),
    "changed behaviour": Work(
        "fix", BAD_MUL, {"sums": [ADD, Case("mul", "mul(2, 3) == 7")]}, "Failing as they were", lands=True
    ),
    "a break behind an old failure": feature(
        "failed with exit", BAD_MUL, old_suites=OLD_FAILURE, regression="{fail_fast}"
    ),
    "a refactoring": Work("task", {"add": "b + a", "mul": "b * a"}, {}, "Tests that pass: 2", lands=True),
    "a break in a step that is not reached": feature(
        "may hide other failures", BAD_MUL, old_suites=OLD_FAILURE, regression="{early} && {sums}"
    ),
}


def behind(runner, command, files, needs):
    kit = KITS[runner]
    return replace(kit, needs=f"{kit.needs} {needs}", command=command, settings=kit.settings | files)


SETUPS = KITS | {
    "npm": behind("mocha", "npm test", npm_scripts(test="mocha"), "npm"),
    "make": behind("pytest", "make test", {"Makefile": "test:\n\tpytest\n"}, "make"),
    "tox": behind("pytest", "tox", {"tox.ini": TOX}, "tox"),
    "uv": behind("pytest", "uv run --no-project pytest", {}, "uv"),
}
PAIRS = product(SETUPS, WORK) if THOROUGH else zip(SETUPS, cycle(WORK))


@pytest.mark.parametrize(("runner", "name"), list(PAIRS))
def test_work(tmp_path, runner, name):
    kit, work = SETUPS[runner].require(), WORK[name]
    regression = work.regression.format(
        all=kit.command, fail_fast=kit.fail_fast, early=kit.check("early"), sums=kit.check("sums")
    )
    project = Project(tmp_path / "project").init()
    project.env |= QUIET
    backlog = {
        "README.md": f"Tests: `{regression}`\n",
        "TODO.md": EMPTY_TREE,
        "CHANGELOG.md": EMPTY_CHANGELOG,
    }
    project.commit(kit.project(work.old_functions, sums=[ADD, MUL], **work.old_suites) | backlog)
    check = kit.check(work.check) if work.check else kit.command
    task = project.flow("add", "Improve it", "--type", work.kind, "--run", check, "--commit")["task"]["id"]
    project.flow("next")

    project.write(kit.code(work.functions) | kit.tests(**work.suites))
    project.git("add", "-A")
    done = project.run("todo-flow", "done", "--merge")

    said = done.stdout + done.stderr
    assert done.returncode == (0 if work.lands else 6), said
    assert any(words in said for words in work.said.split("|")), said
    assert (task in project.git("show", "main:CHANGELOG.md")) == work.lands
