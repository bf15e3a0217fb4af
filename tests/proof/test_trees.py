"""`done` and `todo-lint verify` agree on a tree, however it reaches the base."""

import os

import pytest
from proof.calc import ADD, ALL, BAD_MUL, BREAKS_MUL, CHECK, DIVISION, DIVS, SUMS, TEST_DIV, Calc

pytestmark = pytest.mark.slow

MOVED = "tests/test_quotients.py"


@pytest.fixture
def calc(tmp_path):
    return Calc(tmp_path / "calc").begin()


def errors(calc, *args):
    return [one["message"] for one in calc.errors("verify", *args)]


def test_a_root_does_not_land_once_a_childs_check_is_red_again(calc):
    calc.plan("--parent", calc.plan(check=ALL), check="python cli.py")
    calc.take().stage({"cli.py": "print('usage')\n"}).flow("done")
    assert "`python cli.py` failed" in calc.take().stage({"cli.py": "not Python\n"}).refusal()


@pytest.mark.parametrize("by_hand", [False, True])
def test_a_finished_childs_check_is_corrected_on_the_record(calc, by_hand):
    child = calc.plan("--parent", calc.plan(check=ALL))
    calc.take().stage(DIVISION).flow("done")
    calc.take().stage({DIVS: None, MOVED: TEST_DIV})
    if by_hand:
        calc.write({"TODO.md": calc.read("TODO.md").replace(DIVS, MOVED)})
        assert "replaced by hand" in calc.refusal()
    else:
        assert f"todo-flow edit {child} --run" in calc.refusal()
    calc.flow("edit", child, "--run", f"pytest -q {MOVED}")
    assert DIVS in calc.land()["waived"][0] and errors(calc) == []


@pytest.mark.parametrize("is_agent", [False, True])
def test_a_childs_check_is_corrected_after_its_root_was_drained(calc, is_agent):
    root = calc.plan(check=ALL)
    child = calc.plan("--parent", root)
    if is_agent:
        calc.env["TODO_AS"] = calc.flow("join")["handle"]
    tree = calc.take("--worktree")
    tree.stage(DIVISION).flow("done")
    tree.take().flow("done")
    assert f"todo-flow edit {child} --run" in tree.stage({DIVS: None, MOVED: TEST_DIV}).refusal()
    tree.flow("edit", child, "--run", f"pytest -q {MOVED}")
    assert DIVS in tree.land()["waived"][0]
    assert errors(calc) == [] == calc.lint("--base", "HEAD~")


def test_a_child_that_was_added_on_the_branch_counts_after_a_squash(calc):
    root = calc.plan(check=f"pytest -q {SUMS}")
    calc.flow("edit", root, "--next", "decompose")
    branch = calc.flow("next")["task"]["branch"]
    calc.plan("--parent", root, check="python cli.py FEAT-009")  # which the regression does not run
    calc.take().stage({"cli.py": "print('usage')\n"}).flow("done")
    calc.take().flow("done")
    calc.git("switch", "-q", "main")
    calc.git("merge", "--squash", branch)
    calc.commit()
    assert errors(calc) == [] == calc.lint("--base", "HEAD~")
    calc.stage({"cli.py": "not Python\n"}).git("commit", "-q", "--amend", "--no-edit")
    assert "`python cli.py FEAT-009` failed" in errors(calc)[0]


@pytest.fixture
def squashing(tmp_path):
    return Calc(tmp_path / "calc").begin(settings='landing = "squash"\n')


def test_a_squash_keeps_a_corrected_check_whose_old_one_passes_too(squashing):
    task = squashing.plan(check=f"pytest -q {SUMS}")
    squashing.take().stage(DIVISION).flow("edit", task, "--run", CHECK)
    assert not squashing.land().get("waived") and errors(squashing) == []
    assert squashing.lint("--base", "HEAD~") == []


@pytest.mark.parametrize("old", [f"{ALL} tests/test_typo.py", f"{ALL} && python typo.py"])
def test_a_corrected_check_that_began_like_the_regression_does_not_replace_it(squashing, old):
    calc = squashing
    task = calc.plan(check=old)
    calc.take().stage(DIVISION).flow("edit", task, "--run", CHECK)
    calc.land()
    calc.stage(BREAKS_MUL).git("commit", "-q", "--amend", "--no-edit")
    assert "test_mul" in errors(calc)[0]


def test_a_tree_that_was_fast_forwarded_is_proved_from_its_own_start(calc):
    calc.plan()
    branch = calc.take().stage(DIVISION).flow("done")["task"]["branch"]
    calc.git("switch", "-q", "main")
    calc.git("merge", "-q", "--ff-only", branch)
    assert errors(calc) == []


def test_an_edit_within_one_second_meets_no_stale_bytecode(calc):
    calc.plan("--type", "task", check=ALL)
    written = (calc.take().path / "calc.py").stat()
    calc.stage({"calc.py": ADD + BAD_MUL})
    os.utime(calc.path / "calc.py", ns=(written.st_atime_ns, written.st_mtime_ns + 1))
    calc.git("add", "--renormalize", "calc.py")
    assert "test_mul" in calc.refusal()
