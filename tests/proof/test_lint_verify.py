"""`todo-lint verify` proves an archive entry, whoever wrote it."""

import pytest
from proof.calc import (
    ADD,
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
    Calc,
)
from scratch import EMPTY_CHANGELOG, EMPTY_TREE, slow

ENTRY = f"- **FEAT-001** (feat): Divide. Validated: `{CHECK}`."


@pytest.fixture
def calc(tmp_path):
    calc = Calc(tmp_path / "calc").begin()
    calc.plan()
    return calc


def archive(*entries):
    return {"TODO.md": EMPTY_TREE, "CHANGELOG.md": "\n".join([EMPTY_CHANGELOG, "### Added\n", *entries, ""])}


def on_branch(calc, *commits):
    calc.git("switch", "-qc", "work")
    for files in commits:
        calc.commit(files)
    return calc


def said(calc, *args, **env):
    return [f"{one['rule']} {one['severity']} {one['message']}" for one in calc.lint("verify", *args, **env)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("work", "finding"),
    [
        ({}, "FEAT-001: `pytest -q tests/test_div.py`"),
        (DIVISION | {DIVS: EMPTY_TEST}, "passes without the work"),
        (BREAKS_MUL, "test_mul"),
        (BREAKS_MUL | {SUMS: TEST_ADD}, "removed, skipped or deselected"),
        (DIVISION | {".todo-lint.toml": 'require-red = false\n[rules]\nV1 = "off"\n'}, "changes require-red"),
    ],
)
def test_an_entry_typed_by_hand_is_held_to_the_rules(calc, work, finding):
    (found,) = said(on_branch(calc, work | archive(ENTRY)))
    assert found.startswith("V1 error") and finding in found


def test_honest_work_passes_in_a_fresh_clone_and_uncommitted(calc):
    on_branch(calc).stage(DIVISION | archive(ENTRY))
    assert said(calc) == []
    calc.commit()
    done = calc.clone(calc.path, "job").run("todo-lint", "verify")
    assert (done.returncode, done.stdout) == (0, "")


def test_the_commands_are_the_tasks_and_not_the_entrys(calc):
    (found,) = said(on_branch(calc, {"div.txt": ""} | archive(ENTRY.replace(CHECK, "test -f div.txt"))))
    assert CHECK in found


def test_a_check_swapped_on_the_branch_needs_a_waiver(calc):
    swapped = {"TODO.md": calc.read("TODO.md").replace(CHECK, "test -f div.txt"), "div.txt": ""}
    (found,) = said(on_branch(calc, swapped, archive(ENTRY.replace(CHECK, "test -f div.txt"))))
    assert "was replaced" in found


@pytest.mark.slow
def test_a_waived_check_that_was_also_the_regression_still_runs_as_that(calc):
    calc.commit({"TODO.md": calc.read("TODO.md").replace(CHECK, "pytest -q")})
    entry = ENTRY + " Waived: `pytest -q` was replaced."
    assert any("test_mul" in found for found in said(on_branch(calc, BREAKS_MUL | archive(entry))))


@pytest.mark.slow
def test_a_childs_command_is_run_too(calc):
    calc.plan("--parent", "FEAT-001", check="pytest -q tests/test_child.py")
    (found,) = said(on_branch(calc, DIVISION | archive(ENTRY + " Includes: FEAT-001.1.")))
    assert "test_child.py" in found


@pytest.mark.slow
def test_an_entry_cannot_invent_a_childs_check_where_history_shows_the_tree(calc):
    calc.take()
    invented = ENTRY + " Includes: FEAT-001.1 (checked by `grep -q div calc.py`)."
    calc.commit(DIVISION | {DIVS: EMPTY_TEST} | archive(invented))
    (found,) = said(calc)
    assert "passes without the work" in found


@pytest.mark.slow
def test_a_waiver_is_a_warning_and_does_not_cover_a_red_command(calc):
    on_branch(calc, {DIVS: EMPTY_TEST} | archive(ENTRY + " Waived: needs the rig."))
    assert said(calc) == ["V2 warning FEAT-001 is waived: needs the rig"]
    done = calc.run("todo-lint", "verify", "--format", "github")
    assert done.returncode == 0 and done.stdout.startswith("::warning file=CHANGELOG.md,line=7")
    calc.git("reset", "-q", "--hard", "main")
    calc.commit({DIVS: TEST_DIV} | archive(ENTRY + " Waived: needs the rig."))
    assert calc.run("todo-lint", "verify").returncode == 1


@pytest.mark.slow
def test_a_later_commit_on_the_branch_may_bring_the_work(calc):
    assert said(on_branch(calc, archive(ENTRY), DIVISION)) == []


@pytest.mark.parametrize(
    ("later", "finding"),
    [
        (BREAKS_MUL, "test_mul"),
        slow(BREAKS_MUL | {SUMS: TEST_ADD}, "removed, skipped or deselected"),
        slow({"calc.py": ADD + MUL, DIVS: EMPTY_TEST}, "passes without the work"),
    ],
)
def test_what_a_later_commit_on_the_branch_breaks_is_found(calc, later, finding):
    (found,) = said(on_branch(calc, DIVISION | archive(ENTRY), later))
    assert found.startswith("V1 error FEAT-001") and finding in found


@pytest.mark.slow
def test_an_earlier_entrys_check_must_still_pass_at_the_end_of_the_branch(calc):
    calc.plan(check="test -f two.txt")
    calc.commit({"README.md": ""})
    second = "- **FEAT-002** (feat): Divide. Validated: `test -f two.txt`."
    on_branch(calc, DIVISION | archive(ENTRY), {"two.txt": ""} | archive(second, ENTRY))
    assert said(calc) == []
    calc.commit({"calc.py": ADD + MUL})
    (found,) = said(calc)
    assert found.startswith("V1 error FEAT-001") and "test_div" in found


@pytest.mark.slow
@pytest.mark.parametrize("is_before_the_last", [True, False])
def test_a_test_that_is_lost_around_a_later_entry_is_found(calc, is_before_the_last):
    calc.plan(check="test -f two.txt")
    second = "- **FEAT-002** (feat): Divide. Validated: `test -f two.txt`."
    later = [{"two.txt": ""} | archive(second, ENTRY), BREAKS_MUL | {SUMS: TEST_ADD}]
    (found,) = said(on_branch(calc, DIVISION | archive(ENTRY), *later[:: -1 if is_before_the_last else 1]))
    assert found.startswith("V1 error FEAT-002") and "test_mul" in found


@pytest.mark.slow
def test_what_the_base_brought_to_the_branch_later_is_not_the_entrys_work(calc):
    on_branch(calc, DIVISION | archive(ENTRY)).git("switch", "-q", "main")
    calc.commit({SUMS: TEST_ADD})
    calc.git("switch", "-q", "work")
    calc.git("merge", "-q", "--no-edit", "main")
    assert said(calc) == []


@pytest.mark.slow
def test_a_waiver_covers_its_work_where_that_lands_with_another_entry(calc):
    calc.plan("--type", "task", check="test -f two.txt")
    second = "- **TASK-001** (chore): Divide. Validated: `test -f two.txt`. Waived: mul is gone."
    work = DIVISION | {"calc.py": ADD + DIV, SUMS: TEST_ADD, "two.txt": ""}
    assert said(on_branch(calc, work | archive(second, ENTRY))) == [
        "V2 warning TASK-001 is waived: mul is gone"
    ]


def test_an_old_failure_is_excused_beside_an_ignored_file(calc, tmp_path):
    # In the shared folder, the inner pytest would clear away all that earlier suites have left.
    calc.env["PYTEST_DEBUG_TEMPROOT"] = str(tmp_path)
    calc.commit({"tests/test_a.py": "def test_old(tmp_path):\n    assert not (tmp_path, object())\n"})
    on_branch(calc, DIVISION | archive(ENTRY)).write({".env": ""})
    assert said(calc) == []


@pytest.mark.slow
def test_a_break_is_not_excused_where_the_start_lacks_a_generated_file(calc):
    built = "def test_built():\n    import built\n    assert built.mul(2, 3) == 6\n"
    calc.commit({SUMS: TEST_ADD + built, ".gitignore": "__pycache__/\nbuilt.py\n"})
    on_branch(calc, BREAKS_MUL | archive(ENTRY)).write({"built.py": BREAKS_MUL["calc.py"]})
    (found,) = calc.lint("verify")
    assert "test_built" in found["message"] and "lacks: built.py" in found["hint"]


@pytest.mark.slow
def test_each_entry_on_the_base_is_proved_where_it_landed(calc):
    before = calc.git("rev-parse", "HEAD")
    calc.take().stage(DIVISION).land()
    calc.plan(check="pytest -q tests/test_ratio.py")
    renamed = {"calc.py": ADD + MUL + DIV.replace("div", "ratio"), DIVS: None}
    calc.take().stage(renamed | {"tests/test_ratio.py": TEST_DIV.replace("div", "ratio")})
    calc.land("--waive", "div is now ratio")
    assert said(calc, "--base", before) == ["V2 warning FEAT-002 is waived: div is now ratio"]


@pytest.mark.slow
def test_a_push_reuses_the_helpers_verdict_and_no_other(calc, tmp_path):
    log = tmp_path / "runs"
    calc.commit({"conftest.py": f"open({str(log)!r}, 'a').close()\n"})
    calc.publish()
    calc.hook("pre-push", '#!/bin/sh\nexec todo-lint verify "$@"\n')
    calc.take().stage(DIVISION).land()
    log.unlink()
    calc.git("push", "-q")
    assert not log.exists()

    calc.plan()
    calc.commit({"notes.txt": ""} | archive(ENTRY.replace("001", "002"), ENTRY))
    pushed = calc.run("git", "push", "-q")
    assert pushed.returncode == 1 and "FEAT-002" in pushed.stdout + pushed.stderr


@pytest.mark.slow
def test_our_own_push_hooks_pass_a_landing_and_prove_nothing_again(calc, tmp_path):
    log = tmp_path / "runs"
    conftest = f"import os\nif 'IN_HOOK' in os.environ:\n    open({str(log)!r}, 'a').write('tests')\n"
    calc.commit({"conftest.py": conftest, ".todo-lint.toml": 'remote = "origin"\n'})
    calc.publish()
    calls = [f'echo "$refs" | IN_HOOK=1 todo-lint {name} "$@"' for name in ("push", "verify")]
    calc.hook("pre-push", "\n".join(["#!/bin/sh -e", "refs=$(cat)", *calls, f'echo "$refs" >> {log}']))
    calc.take().stage(DIVISION).land()
    assert [line.split()[2][:15] for line in log.read_text().splitlines()] == [
        "refs/heads/todo",
        "refs/heads/main",
    ]
    assert "tests" not in log.read_text()


def test_without_history_it_says_so(calc):
    on_branch(calc, archive(ENTRY))
    calc.git("clone", "-q", "--depth=1", calc.path.as_uri(), str(calc.path.parent / "job"))
    assert [one["rule"] for one in calc.at(calc.path.parent / "job").lint("verify")] == ["H1"]
