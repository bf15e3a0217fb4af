"""Waivers and evidence are on the record, and reach whoever reads the work."""

import json
import shlex
import shutil

import pytest
from projects import PROTECTED, REMOTE
from proof.calc import (
    ADD,
    ALL,
    BREAKS_MUL,
    CHECK,
    DIV,
    DIVISION,
    DIVS,
    EMPTY_TEST,
    MUL,
    SUMS,
    TEST_ADD,
    TEST_DIV,
    TEST_MUL,
    Calc,
)

RED_TO_GREEN = f"Red to green: {DIVS}::test_div"
WITHOUT_MUL = DIVISION | {"calc.py": ADD + DIV, SUMS: TEST_ADD}


@pytest.fixture
def calc(tmp_path):
    return Calc(tmp_path / "calc")


def entry(calc):
    return calc.git("show", "main:CHANGELOG.md").splitlines()[-1]


def test_a_waiver_ends_the_entry_whatever_it_says(calc):
    calc.begin().plan(check=ALL)
    calc.take().stage({"calc.py": ADD + MUL + DIV})
    assert "needs a reason" in calc.flow("done", "--waive", " ", status=1)["error"]
    calc.land("--waive", "needs *the* rig.\nIncludes: FEAT-001.9")
    (exported,) = json.loads(calc.run("todo-lint", "export").stdout)["changelog"][0]["entries"]
    assert exported["waived"] == "needs *the* rig. Includes: FEAT-001.9" and not exported.get("includes")
    assert calc.errors() == []


@pytest.mark.slow
def test_a_waiver_that_nothing_needs_is_not_recorded(calc):
    calc.begin().plan()
    assert calc.take().stage(DIVISION).land("--waive", "in case")["waived"] == []


@pytest.mark.parametrize("work", [{DIVS: TEST_DIV}, BREAKS_MUL], ids=["the check", "the regression"])
def test_nothing_waives_what_the_work_leaves_red(calc, work):
    calc.begin().plan()
    assert "--waive" not in calc.take().stage(work).refusal("--waive", "please") and calc.attempts == 1


@pytest.mark.slow
def test_fewer_tests_waives_only_tests_that_left(calc):
    calc.begin().plan()
    said = calc.take().stage(WITHOUT_MUL | {DIVS: EMPTY_TEST}).refusal("--fewer-tests", "mul is gone")
    assert "passes without the work" in said and "test_mul" not in said


@pytest.mark.slow
def test_ignoring_untracked_files_is_recorded(calc):
    calc.begin().plan()
    calc.take().stage(DIVISION).write({"private.txt": ""})
    calc.land("--ignore-untracked")
    assert "Waived: verified beside files that are not committed" in entry(calc)


@pytest.mark.slow
def test_a_childs_waiver_reaches_its_root_and_covers_nothing_new(calc):
    root = calc.begin().plan(check=ALL)
    calc.plan("--parent", root)
    calc.take().stage(WITHOUT_MUL).flow("done", "--waive", "mul is gone")
    calc.take().stage({"calc.py": DIV, SUMS: None})
    assert "test_add" in calc.refusal()
    calc.git("checkout", "HEAD", "--", "calc.py", SUMS)
    assert f"FEAT-001.1: {RED_TO_GREEN}" in calc.flow("done", "--merge")["notes"]
    assert entry(calc).endswith("Includes: FEAT-001.1. Waived: mul is gone.")


@pytest.mark.slow
def test_a_parent_cannot_drop_what_its_child_brought(calc):
    root = calc.begin().plan(check=ALL)
    calc.plan("--parent", root)
    calc.take().stage(DIVISION).flow("done")
    assert "test_div" in calc.take().stage({"calc.py": ADD + MUL, DIVS: None}).refusal()


@pytest.mark.slow
def test_a_child_of_another_type_need_not_be_red_and_its_parent_then_must(calc):
    root = calc.begin().plan(check=ALL)
    calc.plan("--parent", root, check=ALL)
    calc.take().stage({"calc.py": "from operator import add, mul\n"}).refusal()
    calc.flow("done", "-m", "refactor: use the library")
    assert "passes without the work" in calc.take().refusal()
    assert calc.stage(DIVISION).land()["red_to_green"]


@pytest.mark.slow
def test_what_a_childs_dependency_brought_is_not_its_work(calc):
    other = calc.begin().plan()
    root = calc.plan("--type", "task", "-p", "P0", check=ALL)
    calc.plan("--parent", root, check=ALL)
    calc.plan("--parent", root, "--depends", other, check=ALL)
    tree = calc.take("--worktree")
    tree.stage({"one.txt": ""}).flow("done")
    calc.take().stage(WITHOUT_MUL).land("--waive", "mul is gone")
    tree.flow("next")
    assert "changes nothing" in tree.refusal()
    assert tree.stage({"two.txt": ""}).flow("done")["evidence"]["waived"] == []


@pytest.mark.slow
def test_a_waiver_after_the_drain_is_added_to_the_entry_and_holds_at_the_merge(calc):
    root = calc.begin().plan()
    tree = calc.take("--worktree").stage(DIVISION)
    tree.flow("done")
    tree.stage(WITHOUT_MUL).flow("done", "--waive", "mul is gone")
    calc.commit({"notes.txt": ""})
    assert "Waived: mul is gone" in calc.flow("merge", root)["notes"]
    assert entry(calc).endswith(f"Validated: `{CHECK}`. Waived: mul is gone.")


@pytest.mark.slow
def test_the_commit_the_hand_off_and_the_pull_request_show_the_same_evidence(calc):
    noisy = TEST_DIV + "    print('hunter2')\n"
    server = calc.begin(settings=REMOTE + PROTECTED).publish()
    worker, reviewer = calc.join(), calc.join("reviewer")
    root = worker.plan()
    worker.take().stage(WITHOUT_MUL | {DIVS: noisy})
    handed = worker.flow("review", root, "-m", "ready", "--waive", "mul is gone")
    taken, approved = reviewer.flow("next", "--review"), reviewer.flow("approve", root, "-m", "fine")
    body = next(word for word in shlex.split(approved["pull_request"]) if word.startswith("--body="))
    commit = server.git("log", "--all", "--format=%B", "--grep=^Refs: ")
    for text in ("\n".join(handed["notes"]), "\n".join(taken["notes"]), body, commit):
        assert RED_TO_GREEN in text and "Waived: mul is gone" in text and "hunter2" not in text
    assert "Waived: mul is gone." in server.git("show", f"{handed['task']['branch']}:CHANGELOG.md")


def test_a_tests_parameters_are_never_committed(calc):
    cases = "import os, pytest\n@pytest.mark.parametrize('url', [os.environ['DATABASE']])\n"
    calc.env["DATABASE"] = "postgres://app:hunter2@db"
    calc.begin({"tests/test_db.py": cases + "def test_connect(url):\n    assert 0\n"}).plan()
    calc.take().stage(DIVISION).land()
    log = calc.git("log", "--all", "--patch")
    assert "baseline red: tests/test_db.py::test_connect;" in log and "hunter2" not in log


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("node"), reason="node is not installed")
def test_a_value_in_a_title_reaches_neither_the_evidence_nor_a_blocker(calc):
    test = 'require("node:test")(`opens ${process.env.DATABASE}`, () => require("../db.js").open());\n'
    calc.env["DATABASE"] = "postgres://app:hunter2@db"
    calc.begin({"README.md": "", "db.js": "", "test/db.test.js": test}).plan(check="node --test")
    calc.take()
    for _ in range(3):
        calc.run("todo-flow", "done")
    calc.plan(check="node --test")
    calc.take().stage({"db.js": "exports.open = () => {};\n"}).land()
    log = calc.git("log", "--all", "--patch")
    assert "Red to green: test/db.test.js > opens …" in log and "3 attempts failed" in log
    assert "hunter2" not in log


@pytest.mark.slow
def test_verify_spends_and_moves_nothing(calc):
    calc.begin().plan()
    calc.take().stage({DIVS: TEST_DIV})
    before = calc.git("for-each-ref"), calc.read("TODO.md")
    assert "test_div" in calc.flow("verify", status=6)["error"]
    calc.write(DIVISION | {"stray.py": ""})
    assert "stray.py" in calc.flow("verify", status=6)["error"]
    calc.write({"stray.py": None})
    assert RED_TO_GREEN in calc.flow("verify")["notes"]
    assert (calc.git("for-each-ref"), calc.read("TODO.md")) == before


@pytest.mark.slow
def test_verify_sees_what_a_moved_base_will_break(calc):
    calc.begin().plan()
    tree = calc.take("--worktree").stage(DIVISION)
    calc.commit(
        {"tests/test_small.py": "import calc\ndef test_small():\n    assert not hasattr(calc, 'div')\n"}
    )
    assert "with main merged in" in tree.flow("verify", status=6)["error"]
    assert not (tree.path / "tests/test_small.py").exists()


@pytest.mark.slow
def test_a_task_that_was_started_with_only_a_count_finishes_under_the_rules(calc):
    root = calc.begin().plan()
    calc.take("--no-baseline")
    counted = calc.read("TODO.md").replace("attempts 0/3;", "attempts 0/3; baseline 2 passing;")
    calc.write({"TODO.md": counted})
    calc.git("commit", "-qam", f"chore(backlog): start {root}", "--amend")
    assert "test_mul" in calc.stage(BREAKS_MUL | {SUMS: TEST_ADD}).refusal()
    assert calc.stage(DIVISION | {SUMS: TEST_ADD + TEST_MUL}).land()["passed"] == 3


@pytest.mark.slow
def test_a_reason_for_fewer_tests_in_an_older_commit_still_holds(calc):
    calc.begin().plan()
    calc.take().commit(WITHOUT_MUL, "feat: divide\n\nRefs: FEAT-001\nFewer-tests: mul is gone (2 to 1)")
    assert calc.land()["waived"] == ["mul is gone"]
