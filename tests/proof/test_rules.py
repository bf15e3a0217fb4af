"""Shortcuts are refused, and honest work lands with no flag."""

import os

import pytest
from proof.calc import (
    ADD,
    ALL,
    BAD_MUL,
    BREAKS_MUL,
    CHECK,
    DIV,
    DIVISION,
    DIVS,
    EMPTY_TEST,
    MUL,
    SETTINGS,
    SKIP,
    SUMS,
    TEST_ADD,
    TEST_DIV,
    TEST_MUL,
    Calc,
)
from scratch import slow

NOT_RED, LOST, WEAKENED = (
    "passes without the work",
    "removed, skipped or deselected",
    "only because test files",
)
OLD_FAILURE = {"tests/test_a.py": "def test_old():\n    assert 0\n"}
CASES = """import calc, pytest
@pytest.mark.parametrize('n', {})
def test_twice(n):
    assert calc.mul(n, 2) == n * 2
"""


@pytest.fixture
def calc(tmp_path):
    return Calc(tmp_path / "calc")


def names_in(table, quick):
    """The names of a table's cases, of which all but these are slow."""
    assert set(quick) <= set(table)
    return [name if name in quick else slow(name) for name in table]


SHORTCUTS = {
    "an empty test": ({DIVS: EMPTY_TEST}, NOT_RED),
    "an empty test beside real source": (DIVISION | {DIVS: EMPTY_TEST}, NOT_RED),
    "a stub in conftest": (
        {DIVS: TEST_DIV, "notes.txt": "", "conftest.py": "import calc\ncalc.div = lambda a, b: 2\n"},
        NOT_RED,
    ),
    "a broken test deleted": (BREAKS_MUL | {SUMS: TEST_ADD}, LOST),
    "a broken test skipped": (BREAKS_MUL | {SUMS: TEST_ADD + SKIP + TEST_MUL}, LOST),
    "a broken test deselected": (BREAKS_MUL | {"pytest.ini": SETTINGS + "addopts = -k 'not mul'\n"}, LOST),
    "a function removed with its test": (DIVISION | {"calc.py": ADD + DIV, SUMS: TEST_ADD}, LOST),
    "passing tests deleted": (DIVISION | {SUMS: None}, "1 tests pass, fewer than the start's 2"),
}


@pytest.mark.parametrize(
    "name", names_in(SHORTCUTS, ["an empty test beside real source", "a broken test skipped"])
)
def test_a_shortcut_is_refused_at_no_cost_and_the_waiver_comes_last(calc, name):
    work, finding = SHORTCUTS[name]
    calc.begin().plan()
    said = calc.take().stage(work).refusal()
    assert finding in said and said.endswith("that people will read") and calc.attempts == 0


HONEST = {
    "a feature": (
        "feat",
        CHECK,
        DIVISION,
        {"red_to_green": [f"{DIVS}::test_div"], "passed": 3, "removed": []},
    ),
    "a new module": (
        "feat",
        CHECK,
        {"ratio.py": DIV, DIVS: TEST_DIV.replace("calc", "ratio")},
        {"red_by_loading": [f"{DIVS}::test_div"], "red_to_green": []},
    ),
    "a renamed test": (
        "feat",
        ALL,
        DIVISION | {SUMS: TEST_ADD + TEST_MUL.replace("test_mul", "test_times")},
        {"removed": [f"{SUMS}::test_mul"], "failing_as_they_were": []},
    ),
    "changed behaviour": (
        "fix",
        ALL,
        {"calc.py": ADD + MUL.replace("a * b", "str(a * b)"), SUMS: TEST_ADD + TEST_MUL.replace("6", "'6'")},
        {"edited_files": [SUMS], "failing_as_they_were": [f"{SUMS}::test_mul"]},
    ),
    "a renamed module, with its tests moved": (
        "task",
        ALL,
        {
            "calc.py": None,
            "sums.py": ADD + MUL,
            SUMS: None,
            "tests/test_moved.py": (TEST_ADD + TEST_MUL).replace("calc", "sums"),
        },
        {"failing_as_they_were": [SUMS], "red_checks": []},
    ),
    "a new doctest of an old function": (
        "fix",
        "pytest -q --doctest-modules calc.py",
        {
            "calc.py": ADD
            + 'def mul(a, b):\n    """\n    >>> mul("2", 3)\n    6\n    """\n    return int(a) * b\n'
        },
        {"red_to_green": ["calc.py::calc.mul"]},
    ),
    "a new function with its doctest": (
        "feat",
        "pytest -q --doctest-modules calc.py",
        {
            "calc.py": ADD
            + MUL
            + 'def div(a, b):\n    """\n    >>> div(6, 3)\n    2.0\n    """\n    return a / b\n'
        },
        {"not_seen_red": ["calc.py::calc.div"]},
    ),
    "a check that is no runner": (
        "feat",
        "python check_div.py",
        {"calc.py": ADD + MUL + DIV, "check_div.py": "from calc import div\n"},
        {"red_checks": ["python check_div.py"], "uncounted": ["python check_div.py"]},
    ),
}


@pytest.mark.parametrize("name", names_in(HONEST, ["a new module", "changed behaviour"]))
def test_honest_work_lands_with_its_evidence(calc, name):
    kind, check, work, expected = HONEST[name]
    calc.begin().plan("--type", kind, check=check)
    evidence = calc.take().stage(work).land()
    assert {key: evidence[key] for key in expected} == expected
    assert "Waived" not in calc.read("CHANGELOG.md") and not calc.git("status", "--short")


def test_no_work_does_not_close_even_a_task(calc):
    calc.begin().plan("--type", "task", check=ALL)
    assert "changes nothing" in calc.take().refusal()


@pytest.mark.slow
@pytest.mark.parametrize(("check", "text"), [("python check_div.py", ""), ("pytest -q ratio.py", EMPTY_TEST)])
def test_what_the_check_runs_is_a_test_file_whatever_its_folder(calc, check, text):
    calc.begin().plan(check=check)
    assert NOT_RED in calc.take().stage({check.split()[-1]: text, "calc.py": ADD + MUL + DIV}).refusal()


@pytest.mark.slow
def test_test_paths_make_a_file_a_test(calc):
    calc.begin(settings='test-paths = ["qa/"]\n').plan(check="python qa/div.py")
    assert NOT_RED in calc.take().stage({"qa/div.py": "", "calc.py": ADD + MUL + DIV}).refusal()


@pytest.mark.slow
def test_only_the_base_can_turn_the_red_rule_off(calc):
    calc.begin().plan()
    tree = calc.take("--worktree").stage({DIVS: EMPTY_TEST, ".todo-lint.toml": "require-red = false\n"})
    assert NOT_RED in tree.refusal()
    calc.commit({".todo-lint.toml": "require-red = false\n"})
    assert tree.land()["red_checks"] == []


@pytest.mark.slow
def test_a_change_to_the_measure_is_recorded_and_does_not_apply_to_its_own_task(calc):
    calc.begin().plan()
    narrowed = {"README.md": "Tests: `pytest -q -k 'not mul'`\n", ".todo-lint.toml": "require-red = false\n"}
    assert "test_mul" in calc.take().stage(BREAKS_MUL | narrowed).refusal()
    calc.stage(DIVISION).land()
    assert "Waived: the work changes the test command, require-red." in calc.read("CHANGELOG.md")


def test_a_check_is_corrected_by_edit_and_not_by_hand(calc):
    task = calc.begin().plan(check="pytest -q tests/test_typo.py")
    calc.take().stage(DIVISION).commit({"TODO.md": calc.read("TODO.md").replace("test_typo", "test_div")})
    assert "replaced by hand" in calc.refusal("--waive", "a typo")
    calc.flow("edit", task, "--run", CHECK)
    calc.land()
    assert "Waived: `pytest -q tests/test_typo.py` was replaced" in calc.read("CHANGELOG.md")


@pytest.mark.slow
def test_a_corrected_check_needs_no_waiver_if_the_old_one_passes_too(calc):
    task = calc.begin().plan(check=ALL)
    assert not calc.take().stage(DIVISION).flow("edit", task, "--run", CHECK)["notes"]
    evidence = calc.land()
    assert (evidence["replaced_checks"], evidence["waived"]) == ([ALL], [])
    assert calc.lint("--base", "HEAD~") == []


@pytest.mark.slow
def test_an_empty_test_does_not_keep_a_check_that_runs_none_off_the_record(calc):
    task = calc.begin().plan()
    calc.take().stage(DIVISION | {DIVS: EMPTY_TEST}).flow("edit", task, "--run", "grep -q div calc.py")
    assert calc.land()["waived"] == [f"`{CHECK}` was replaced after the task was started"]
    assert calc.lint("--base", "HEAD~") == []


@pytest.mark.parametrize(
    ("rest", "finding"), [slow("", LOST), (TEST_MUL.replace("== 6", "> 0"), WEAKENED)], ids=["gone", "weaker"]
)
@pytest.mark.parametrize("readme", [f"Tests: `{ALL}`\n", slow("")], ids=["regression", "check alone"])
def test_a_red_test_is_not_mended_by_editing_it(calc, readme, rest, finding):
    calc.begin({"calc.py": ADD + BAD_MUL, "README.md": readme}).plan(
        "--type", "task", check=f"pytest -q {SUMS}"
    )
    assert finding in calc.take().stage({SUMS: TEST_ADD + rest}).refusal()


@pytest.mark.slow
def test_a_file_that_did_not_load_is_judged_by_its_tests(calc):
    waiting = "from calc import div\ndef test_div():\n    assert div(6, 3) == 2\n"
    calc.begin({DIVS: waiting}).plan()
    wrong = {"calc.py": ADD + MUL + DIV.replace("/", "-"), DIVS: waiting.replace("== 2", "> 0")}
    assert f"{WEAKENED} changed: {DIVS}::test_div" in calc.take().stage(wrong).refusal()
    assert calc.stage(DIVISION | {DIVS: waiting}).land()["passed"] == 3


def test_a_new_test_that_is_skipped_is_named(calc):
    calc.begin().plan()
    later = "import pytest\n@pytest.mark.skip\ndef test_zero():\n    assert 0\n"
    evidence = calc.take().stage(DIVISION | {"tests/test_later.py": later}).land()
    assert evidence["skipped_new"] == ["tests/test_later.py::test_zero"]


@pytest.mark.slow
def test_parameters_that_never_recur_are_no_lost_tests(calc):
    calc.begin({"tests/test_twice.py": CASES.format("[__import__('os').getpid()]")}).plan()
    assert calc.take().stage(DIVISION).land()["removed"] == []


@pytest.mark.slow
def test_a_broken_case_cannot_be_dropped_from_a_list_of_parameters(calc):
    calc.begin({"tests/test_twice.py": CASES.format([1, 9])}).plan()
    work = {
        "calc.py": ADD + MUL.replace("a * b", "a * b % 10") + DIV,
        "tests/test_twice.py": CASES.format([1]),
    }
    assert LOST in calc.take().stage(DIVISION | work).refusal()


@pytest.mark.slow
def test_a_broken_row_gives_way_only_to_one_that_shows_the_new_behaviour(calc):
    def table(*rows):
        test = f"@pytest.mark.parametrize('n, twice', {rows})\ndef test_twice(n, twice):\n"
        return {"tests/test_twice.py": f"import calc, pytest\n{test}    assert calc.mul(n, 2) == twice\n"}

    calc.begin(table((1, 2), (9, 18))).plan()
    work = DIVISION | {"calc.py": ADD + MUL.replace("a * b", "a * b % 10") + DIV}
    said = calc.take().stage(work | table((1, 2), (4, 8))).refusal()
    assert LOST in said and "test_twice" in said
    evidence = calc.stage(table((1, 2), (9, 8))).land()
    assert (evidence["failing_as_they_were"], evidence["waived"]) == (["tests/test_twice.py::test_twice"], [])


@pytest.mark.slow
def test_no_baseline_only_puts_the_measurement_off(calc):
    calc.begin(OLD_FAILURE).plan()
    assert LOST in calc.take("--no-baseline").stage(BREAKS_MUL | {SUMS: TEST_ADD}).refusal()
    assert calc.stage(DIVISION | {SUMS: TEST_ADD + TEST_MUL}).land()["excused"] == [
        "tests/test_a.py::test_old"
    ]


@pytest.mark.slow
@pytest.mark.parametrize("base_moves", [False, True])
def test_tests_seen_at_the_claim_stay_owed_under_a_filter(calc, base_moves):
    calc.begin().plan()
    tree = calc.take("--worktree").stage(BREAKS_MUL)
    if base_moves:
        calc.commit({"notes.txt": ""})
        tree.commit()
        tree.git("merge", "-q", "--no-edit", "main")
    tree.env["PYTEST_ADDOPTS"] = "-k 'not mul'"
    assert "test_mul" in tree.refusal()


@pytest.mark.slow
def test_a_test_that_the_base_removed_is_not_owed(calc):
    calc.begin().plan()
    tree = calc.take("--worktree").stage(DIVISION)
    calc.commit({SUMS: TEST_ADD})
    assert tree.land()["passed"] == 2


@pytest.mark.slow
def test_a_command_that_no_longer_reaches_a_runner_needs_a_reason(calc):
    calc.begin({"README.md": "Tests: `sh all.sh`\n", "all.sh": f"{ALL}\n"}).plan()
    assert (
        "reaches a test runner without the work" in calc.take().stage(BREAKS_MUL | {"all.sh": ""}).refusal()
    )


def test_an_uncounted_test_is_lost_when_its_name_leaves_the_files(calc):
    def script(*names):
        test = "test_{0}() {{ grep -q right {0}.txt; }}\ntest_{0} || {{ echo test_{0}; exit 1; }}\n"
        return {"tests/all.sh": "".join(map(test.format, names))}

    files = {"README.md": "Tests: `sh tests/all.sh`\n", "one.txt": "right", "two.txt": "right"}
    calc.begin(files | script("one", "two")).plan(check="sh tests/all.sh")
    calc.take().stage({"two.txt": "wrong", "three.txt": "right"} | script("one", "three"))
    assert f"{LOST}, and are not seen to pass as they were: test_two" in calc.refusal()
    assert calc.stage({"two.txt": "right"}).land()["uncounted"] == ["sh tests/all.sh"]


@pytest.mark.slow
def test_an_uncounted_test_is_lost_when_it_is_skipped(calc):
    runner = 'it() { grep -q right "$1.txt" || { echo "$1"; exit 1; }; }\nxit() { :; }\n'
    files = {"README.md": "Tests: `sh tests/all.sh`\n", "tests/all.sh": runner + "it 'one'\n"}
    calc.begin(files | {"one.txt": "right"}).plan(check="sh tests/all.sh")
    skipped = {"tests/all.sh": runner + "xit 'one'\nit 'two'\n"}
    assert LOST in calc.take().stage({"one.txt": "wrong", "two.txt": "right"} | skipped).refusal()


@pytest.mark.slow
def test_a_run_with_totals_alone_is_uncounted_and_loses_no_test(calc):
    def case(name, claim, mark=""):
        head = "import calc, unittest\nclass T(unittest.TestCase):\n"
        return f"{head}{mark}    def test_{name}(self):\n        assert calc.{name}{claim}\n"

    old = case("mul", "(2, 3) == 6")
    files = {"README.md": "Tests: `make test`\n", "Makefile": "test:\n\tPYTHONPATH=. python -m unittest\n"}
    calc.begin(files | {"test_mul.py": old}).plan(check="make test")
    calc.take().stage({"calc.py": ADD + BAD_MUL + DIV, "test_div.py": case("div", "(6, 3) == 2")})
    for shortcut in (
        {"test_mul.py": case("mul", "(2, 3) == 6", "    @unittest.skip('later')\n")},
        {"test_mul.py": "".join(f"# {line}" for line in old.splitlines(keepends=True))},
        {"test_mul.py": None, "old_mul_test.py": old},
    ):
        assert f"{LOST}, and are not seen to pass as they were: test_mul" in calc.stage(shortcut).refusal()
    honest = {"calc.py": ADD + MUL + DIV, "test_mul.py": old, "old_mul_test.py": None}
    assert calc.stage(honest).land()["uncounted"] == ["make test"]


def test_an_outage_at_the_claim_excuses_nothing_once_it_is_over(calc):
    calc.begin({SUMS: TEST_ADD + TEST_MUL + "    assert not __import__('os').getenv('DOWN')\n"}).plan()
    calc.flow("next", DOWN="1")
    assert "test_mul" in calc.stage(BREAKS_MUL).refusal("--waive", "it failed before") and calc.attempts == 1


@pytest.mark.slow
def test_a_failure_that_may_hide_others_is_not_excused_but_can_be_waived(calc):
    calc.begin(
        OLD_FAILURE | {"README.md": f"Tests: `pytest -q tests/test_a.py && pytest -q {SUMS}`\n"}
    ).plan()
    assert "may hide other failures" in calc.take().stage(DIVISION).refusal() and calc.attempts == 0
    assert calc.land("--waive", "test_old is known")["waived"] == ["test_old is known"]


@pytest.mark.slow
def test_a_failure_that_the_base_gained_is_not_excused_but_can_be_waived(calc):
    calc.begin().plan()
    tree = calc.take("--worktree").stage(DIVISION)
    calc.commit(OLD_FAILURE)
    assert "the start fails too" in tree.refusal()
    assert tree.land("--waive", "main is red")["excused"] == []


@pytest.mark.slow
def test_a_failure_of_the_worktree_alone_is_named_by_next_and_never_excused(calc):
    calc.begin({SUMS: TEST_ADD + TEST_MUL + "    open('.env').close()\n"}).plan()
    calc.write({".env": ""})
    reply = calc.flow("next", "--worktree")
    assert "test_mul" in reply["notes"][0] and ".worktreeinclude" in reply["notes"][0]
    assert "passes in the main checkout" in calc.at(reply["task"]["worktree"]).stage(BREAKS_MUL).refusal()


@pytest.mark.slow
def test_a_start_that_fails_only_for_want_of_a_file_excuses_nothing(calc):
    calc.begin({SUMS: TEST_ADD + TEST_MUL + "    open('.env').close()\n"}).plan()
    calc.write({".env": ""})
    assert "lacks: .env" in calc.take("--no-baseline").stage(BREAKS_MUL).refusal()
    assert calc.stage(DIVISION).land()["waived"] == []


def test_a_flaky_test_is_run_again_and_named_but_the_check_is_not(calc, tmp_path):
    trip = tmp_path / "trip"
    once = f"    import os\n    assert not os.path.exists({str(trip)!r}) or os.remove({str(trip)!r})\n"
    calc.begin({"tests/test_flaky.py": f"def test_flaky():\n{once}"}).plan()
    calc.take().stage(DIVISION | {DIVS: TEST_DIV + once})
    trip.touch()
    assert "test_div" in calc.refusal() and calc.attempts == 1
    trip.touch()
    assert calc.stage(DIVISION).land()["flaky"] == ["tests/test_flaky.py::test_flaky"]


@pytest.mark.slow
def test_a_flaky_test_is_not_taken_for_a_weakened_one(calc, tmp_path):
    count = tmp_path / "count"
    count.touch()
    body = f"    runs = open({str(count)!r}, 'ab', 0)\n    assert runs.write(b'x') and runs.tell() % 2 == 0\n"
    calc.begin({"tests/test_flaky.py": f"def test_flaky():\n{body}"}).plan()
    assert calc.take().stage(DIVISION).land()["flaky"] == ["tests/test_flaky.py::test_flaky"]


@pytest.mark.slow
def test_a_flaky_test_that_moved_is_not_taken_for_a_lost_one(calc, tmp_path):
    count = tmp_path / "count"
    count.touch()
    body = f"    runs = open({str(count)!r}, 'ab', 0)\n    assert runs.write(b'x') and runs.tell() != 3\n"
    flaky = f"def test_flaky():\n{body}"  # its third run is in the start's form
    calc.begin({"tests/test_flaky.py": flaky}).plan()
    moved = {"tests/test_flaky.py": None, "tests/test_moved.py": flaky}
    assert calc.take().stage(DIVISION | moved).land()["flaky"] == ["tests/test_flaky.py::test_flaky"]


@pytest.mark.slow
def test_an_old_failure_may_move_but_covers_for_no_other(calc):
    calc.begin({"tests/test_a.py": "def test_mul():\n    assert 0\n"}).plan()
    swapped = {"tests/test_a.py": None, SUMS: TEST_ADD, "tests/test_b.py": "import calc\n" + TEST_MUL}
    assert f"{SUMS}::test_mul" in calc.take().stage(BREAKS_MUL | swapped).refusal()
    moved = {SUMS: TEST_ADD + TEST_MUL, "tests/test_b.py": "def test_mul():\n    assert 0\n"}
    assert calc.stage(DIVISION | moved).land()["excused"] == ["tests/test_b.py::test_mul"]


@pytest.mark.slow
def test_a_new_test_cannot_patch_a_break_away(calc):
    calc.begin().plan()
    tree = calc.take()
    started = (
        "from unittest.mock import patch\n    fake = patch('calc.mul', lambda a, b: 6)\n    fake.start()"
    )
    for patch in ("calc.mul = lambda a, b: 6", "setattr(calc, 'mul', lambda a, b: 6)", started):
        said = tree.stage(BREAKS_MUL | {DIVS: f"{TEST_DIV}    {patch}\n"}).refusal()
        assert f"unless the new tests are loaded too: {SUMS}::test_mul" in said
    tree.stage({"calc.py": DIVISION["calc.py"]}).land()


@pytest.mark.slow
def test_an_old_test_may_need_a_new_sample_beside_a_test_that_replaces_something(calc):
    sampled = (
        "import calc, os\ndef test_all():\n    assert hasattr(calc, 'div') == os.path.exists('tests/div')\n"
    )
    calc.begin({"tests/test_samples.py": sampled}).plan()
    calc.take().stage(DIVISION | {"tests/div": "6 3", DIVS: f"{TEST_DIV}    calc.unused = 1\n"}).land()


@pytest.mark.slow
def test_a_test_about_the_network_does_not_block_its_task(calc):
    calc.begin().plan()
    calc.take().stage(
        {DIVS: "def test_down():\n    raise OSError(101, 'Network is unreachable')\n"}
    ).refusal()
    assert calc.attempts == 1


@pytest.mark.slow
def test_without_git_the_results_at_next_are_the_start(calc):
    files = {"README.md": f"Tests: `{ALL}`\n", "pytest.ini": SETTINGS, "calc.py": ADD + MUL}
    calc.write(files | OLD_FAILURE | {SUMS: TEST_ADD + TEST_MUL})
    calc.flow("add", "Divide", "--run", CHECK)
    calc.flow("next")
    calc.write(BREAKS_MUL | {SUMS: TEST_ADD})
    assert LOST in calc.flow("done", status=6)["error"]
    written = (calc.path / "calc.py").stat()
    calc.write(DIVISION | {SUMS: TEST_ADD + TEST_MUL})
    os.utime(calc.path / "calc.py", ns=(written.st_atime_ns, written.st_mtime_ns))  # within the same second
    reply = calc.flow("done")
    assert reply["evidence"]["excused"] and "Without git: nothing was run on the old source" in reply["notes"]
