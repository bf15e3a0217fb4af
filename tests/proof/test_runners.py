"""Each real runner's results by name, on the same small project."""

import json
import re
import shutil
import sys

import pytest
from proof.kits import KITS, QUIET, TOX, Case, npm_scripts
from scratch import Scratch, slow

from todo_lint.proof import wording
from todo_lint.proof.results import Outcome, Result
from todo_lint.proof.running import run

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the commands are for a POSIX shell")

PASSED, FAILED, SKIPPED = Outcome.PASSED, Outcome.FAILED, Outcome.SKIPPED
CALC = {"add": "a + b", "mul": "a * b"}
OLD = Case("old", "add(1, 1) == 3")
ADD = Case("add", "add(2, 3) == 5")
MUL = Case("mul", "mul(2, 3) == 6")
LATER = Case("later", "mul(1, 1) == 2", is_skipped=True)
BUILT = ("go", "cargo", "nextest", "maven", "gradle", "dotnet")  # their tests must be compiled first


class Site(Scratch):
    """A project, in a folder whose name needs quoting."""

    def test(self, command, **variables):
        log = self.path.parent / "the logs" / "run.log"
        return run(command, self.path, log=log, timeout=240, environment=self.env | QUIET | variables)


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path / "my project")


@pytest.fixture(params=[slow(name) if name in BUILT else name for name in KITS])
def kit(request):
    return KITS[request.param].require()


def start(site, runner, files=None, **suites):
    kit = KITS[runner].require()
    site.write(kit.project(CALC, **suites) | (files or {}))
    return kit


def ran(result):
    """The tests that were not skipped. Some runners leave those out."""
    assert result.tests is not None, result.tail
    return {name: outcome for name, outcome in result.tests.items() if outcome is not SKIPPED}


def test_every_test_is_named_although_the_command_asks_to_stop_at_a_failure(site, kit):
    site.write(kit.project(CALC, early=[OLD, ADD], sums=[MUL, LATER]))
    result = site.test(kit.fail_fast)
    assert ran(result) == {
        kit.name("early", "old"): FAILED,
        kit.name("early", "add"): PASSED,
        kit.name("sums", "mul"): PASSED,
    }
    assert result.status and result.finished and result.reached_runner, result.tail
    assert (result.passing, result.unloaded, result.summary) == (2, (), None)
    assert "old" in result.tail.lower()
    assert Result.from_json(json.loads(json.dumps(result.to_json()))) == result


@pytest.mark.slow
def test_each_start_in_a_run_is_read_but_no_earlier_one_and_a_file_that_fails_to_load_is_no_test(site, kit):
    site.write(kit.project(CALC, early=[MUL], sums=[ADD]))
    twice = site.test(f"{kit.check('early')} && {kit.check('sums')}")
    assert twice.succeeded and twice.finished and list(ran(twice).values()) == [PASSED, PASSED]
    site.write(kit.tests(early=None, sums=[Case("add", "add(2, 3) == ==")]))
    result = site.test(kit.command)
    [path] = kit.tests(sums=[ADD])
    assert result.status and result.tests == {}, result.tail
    assert result.unloaded == ("calc" if kit is KITS["go"] else path,)


def crash_in(kit):
    """An expression that builds, and fails when it is run."""
    return "a.no.such" if kit.source[0].endswith(".js") else "a / (a - b)"


@pytest.mark.slow
def test_a_failure_behind_make_has_the_same_cause_in_another_checkout_and_on_another_line(
    site, kit, tmp_path
):
    other = Site(tmp_path / "other")
    makefile = f".PHONY: test\ntest:\n\t{kit.command} > /dev/null 2>&1\n"
    site.write(kit.project(CALC, sums=[ADD, OLD]) | {"Makefile": makefile})
    other.write(kit.project(CALC, sums=[OLD]))
    here, there = site.test("make test"), other.test(kit.command)
    assert here.finished == (kit not in (KITS["maven"], KITS["gradle"]))  # only their output would tell
    assert ran(here) == {kit.name("sums", "add"): PASSED, kit.name("sums", "old"): FAILED}
    assert list(here.causes) == [kit.name("sums", "old")] and here.causes == there.causes
    other.write(kit.code(CALC | {"add": crash_in(kit)}))
    crashed = other.test(kit.command)
    assert crashed.causes[kit.name("sums", "old")] not in here.causes.values()


SECRET_NAMES = {
    "go": (
        "a_test.go",
        'package calc\nimport ("os"; "testing")\n'
        'func TestUrl(t *testing.T) { t.Run(os.Getenv("URL"), func(t *testing.T) { t.Fail() }) }\n',
        "calc.TestUrl",
    ),
    "mocha": (
        "test/a.js",
        'describe("the store", () => it(`opens ${process.env.URL} (once)`, () => { throw Error(); }));',
        "test/a.js > the store > opens … (once)",
    ),
    "rspec": (
        "spec/a_spec.rb",
        'RSpec.describe("store") { it("opens #{ENV["URL"]}") { raise } }',
        "spec/a_spec.rb > store opens …",
    ),
    "unittest": (
        "test_a.py",
        "import os, unittest\nclass Store(unittest.TestCase): pass\n"
        "setattr(Store, 'test_opens_1_' + os.environ['URL'][15:22], lambda self: self.fail())\n",
        "test_a.py::Store::test_opens",
    ),
}


@pytest.mark.parametrize("runner", SECRET_NAMES)
def test_a_value_in_a_tests_name_is_not_shown(site, runner):
    path, text, shown = SECRET_NAMES[runner]
    result = site.test(start(site, runner, {path: text}).command, URL="postgres://app:hunter2@db")
    assert any("hunter2" in name for name in result.failures)
    assert (wording.broken_tests(result), wording.baseline_text(result)) == (shown, f"red: {shown}")


@pytest.mark.slow
def test_only_skipped_tests_are_no_tests(site, kit):
    site.write(kit.project(CALC, sums=[LATER]))
    result = site.test(kit.command)
    assert result.ran_no_test and result.reached_runner, result.tail


PYTEST_CORNERS = """
import subprocess, sys, pytest

@pytest.mark.parametrize("row", ["a - b", __file__])
def test_rows(row): pass

@pytest.mark.xfail
def test_known(): assert 0

@pytest.mark.xfail
def test_known_but_passing(): pass

@pytest.fixture
def leaky():
    yield
    raise OSError

def test_teardown(leaky): pass

class TestNested:
    def test_run(self, tmp_path):
        (tmp_path / "test_inner.py").write_text("def test_inner(): assert 0")
        subprocess.run([sys.executable, "-m", "pytest", tmp_path])
        print("Ran 9 tests in 0.1s\\n\\nOK\\nrunning 1 test\\ntest fake ... ok\\n=== 7 failed in 0.01s ===")
"""
PYTEST_OUTCOMES = {
    "test_it.py::test_rows[a - b]": PASSED,
    "test_it.py::test_rows[test_it.py]": PASSED,
    "test_it.py::test_known": SKIPPED,
    "test_it.py::test_known_but_passing": SKIPPED,
    "test_it.py::test_teardown": FAILED,
    "test_it.py::TestNested::test_run": PASSED,
}


@pytest.mark.slow
@pytest.mark.parametrize(
    "command", ["pytest -s", "pytest -qq > /dev/null", "PYTHONPATH=src python -m pytest -x", "pytest -n 2"]
)
def test_pytest_is_not_misread(site, command):
    site.write({"test_it.py": PYTEST_CORNERS, "test_broken.py": "import missing\n"})
    result = site.test(command)
    assert (result.tests, result.unloaded, result.summary) == (PYTEST_OUTCOMES, ("test_broken.py",), None)
    assert result.finished
    assert result.function_of("test_it.py::test_rows[a - b]") == "test_it.py::test_rows"
    assert result.file_of("test_it.py::TestNested::test_run") == "test_it.py"


@pytest.mark.slow
def test_pytest_gives_the_same_names_where_the_plugin_cannot_load(site):
    makefile = (
        "test:\n\t-PYTHONPATH=src pytest -k rows\n\tPYTHONPATH=src pytest -k 'not rows and not passing'\n"
    )
    site.write({"test_it.py": PYTEST_CORNERS, "test_broken.py": "import missing\n", "Makefile": makefile})
    result = site.test("make test")
    assert result.tests == {name: ended for name, ended in PYTEST_OUTCOMES.items() if "passing" not in name}
    assert result.unloaded == ("test_broken.py",)


def test_pytest_keeps_the_options_and_the_report_of_the_project(site):
    settings = {"pytest.ini": "[pytest]\npythonpath = .\naddopts = --junitxml=own.xml\n"}
    kit = start(site, "pytest", settings, sums=[ADD, OLD])
    result = site.test("pytest", PYTEST_ADDOPTS="-k 'not old'")
    assert result.tests == {kit.name("sums", "add"): PASSED} and "test_add" in site.read("own.xml")


def test_a_conftest_that_fails_to_load_is_named(site):
    start(site, "pytest", {"conftest.py": "import missing\n"}, sums=[ADD])
    result = site.test("pytest")
    assert (result.tests, result.unloaded, result.finished) == ({}, ("conftest.py",), False)


def test_the_projects_own_sitecustomize_still_runs(site):
    site.write({"startup/sitecustomize.py": "print('customised')\n"})
    assert site.test("python -c pass", PYTHONPATH="startup").tail == "customised"


UNITTEST_CORNERS = """
import unittest

class Rows(unittest.TestCase):
    def test_rows(self):
        for row in (1, 0):
            with self.subTest(row):
                self.assertTrue(row)

    @unittest.expectedFailure
    def test_known(self): self.fail()

    def test_nested(self):
        unittest.TextTestRunner().run(Rows("test_rows"))

class Database(unittest.TestCase):
    @classmethod
    def setUpClass(cls): raise OSError

    def test_query(self): pass

if __name__ == "__main__":
    unittest.main()
"""


def test_unittest_is_not_misread(site):
    site.write({"test_it.py": UNITTEST_CORNERS, "test_broken.py": "import missing\n"})
    result = site.test("python -m unittest")
    assert result.tests == {
        "test_it.py::Rows::test_rows": FAILED,
        "test_it.py::Rows::test_known": SKIPPED,
        "test_it.py::Rows::test_nested": PASSED,
        "test_it.Database.setUpClass": FAILED,
    }
    assert result.unloaded == ("test_broken.py",)
    assert site.test("python test_it.py").named(PASSED) == {"test_it.py::Rows::test_nested"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("runner", "test"),
    [
        ("jest", 'it.failing("known", () => assert(false));'),
        ("vitest", 'it.fails("known", () => assert(false));'),
        ("bun", 'it.failing("known", () => assert(false));'),
        ("node", 'it.todo("known", () => assert(false));'),
    ],
)
def test_an_expected_failure_is_not_a_pass(site, runner, test):
    kit = start(site, runner, sums=[ADD])
    site.write({"test/sums.test.js": site.read("test/sums.test.js") + test})
    result = site.test(kit.command)
    assert result.succeeded and ran(result) == {kit.name("sums", "add"): PASSED}


@pytest.mark.slow
@pytest.mark.parametrize("runner", ["jest", "vitest", "mocha", "node", "bun", "rspec"])
def test_tests_of_one_name_are_told_apart(site, runner):
    kit = start(site, runner, sums=[ADD, Case("add", OLD.condition)])
    name = kit.name("sums", "add")
    assert site.test(kit.command).tests == {name: PASSED, f"{name} #2": FAILED}


TABLES = """
for (const row of [1, 2]) it(`row ${row}`, () => {});
for (const row of [3, 4]) it(`row ${row}`, () => {});
const wrapped = (title) => it(title, () => {});
wrapped("one");
wrapped("two");
"""


@pytest.mark.slow
@pytest.mark.parametrize("runner", ["jest", "vitest", "node"])
def test_the_rows_of_a_table_share_a_function(site, runner):
    kit = start(site, runner, sums=[ADD])
    site.write({"test/sums.test.js": site.read("test/sums.test.js") + TABLES})
    result = site.test(kit.command)
    titles = ["row 1", "row 2", "row 3", "row 4", "one", "two"]
    functions = [result.function_of(f"test/sums.test.js > {title}") for title in titles]
    assert [functions.index(function) for function in functions] == [0, 0, 2, 2, 4, 5]


@pytest.mark.slow
@pytest.mark.parametrize("runner", ["jest", "vitest", "mocha", "node", "bun"])
def test_behind_npm(site, runner):
    kit = start(site, runner, sums=[ADD, OLD])
    site.write(npm_scripts(pretest="node -e 1", test="npm run unit", unit=kit.command))
    result = site.test("npm test")
    assert result.failures == {kit.name("sums", "old")} and result.passing == 1 and result.finished


@pytest.mark.slow
def test_a_script_that_sets_the_options_of_node_itself(site):
    kit = start(site, "jest", npm_scripts(test="NODE_OPTIONS=--no-warnings jest"), sums=[ADD])
    assert site.test("npm test").tests == {kit.name("sums", "add"): PASSED}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("runner", "command", "shown"),
    [
        ("node", "node --test --test-reporter=spec", "✔ add"),
        ("mocha", "mocha --reporter tap --no-warnings", "ok 1 sums add"),
        ("vitest", "vitest run --globals --reporter=tap-flat", "ok 1 - test/sums.test.js"),
        ("jest", "jest --json -- sums", '"numPassedTests":1'),
        ("rspec", "rspec --format documentation", "sums\n  add"),
        ("go", "go test -vet=off -v", "--- PASS: TestAdd"),
    ],
)
def test_the_users_reporter_stays(site, runner, command, shown):
    kit = start(site, runner, sums=[ADD])
    result = site.test(command)
    assert result.tests == {kit.name("sums", "add"): PASSED} and shown in result.tail


OWN_JUDGES = {
    "jest": {
        "package.json": '{"jest": {"preset": "./shared/base.js"}}',
        "shared/base.js": 'module.exports = { testResultsProcessor: "./judge.js" };',
        "judge.js": 'module.exports = (run) => { require("fs").writeFileSync("out.xml", ""); '
        "return { ...run, success: false }; };",
    },
    "vitest": {
        "vitest.config.mjs": 'export default { test: { reporters: ["verbose", "./judge.mjs", '
        '["junit", { outputFile: "out.xml" }]] } };',
        "judge.mjs": "export default class { onTestRunEnd() { process.exitCode = 1; } }",
    },
}


@pytest.mark.slow
@pytest.mark.parametrize("runner", OWN_JUDGES)
def test_what_the_settings_name_still_writes_its_file_and_can_fail_the_run(site, runner):
    kit = start(site, runner, OWN_JUDGES[runner], sums=[ADD])
    result = site.test(kit.command)
    assert (result.status, result.tests) == (1, {kit.name("sums", "add"): PASSED}), result.tail
    assert (site.path / "out.xml").exists() and "deprecated" not in result.tail


@pytest.mark.slow
def test_a_runner_that_a_test_starts_is_not_read(site):
    nested = 'require("child_process").spawnSync("mocha", ["inner.js"], { stdio: "inherit" }).status == 1'
    kit = start(site, "mocha", {"inner.js": 'it("inner", () => { throw 1; });'}, sums=[Case("add", nested)])
    result = site.test("mocha --timeout 0")
    assert (result.tests, result.summary) == ({kit.name("sums", "add"): PASSED}, None)


@pytest.mark.slow
@pytest.mark.parametrize("command", ["tox", "tox -p", "uv run --no-project pytest"])
def test_behind_tox_and_uv(site, command):
    pytest.importorskip(command.split()[0])
    kit = start(site, "pytest", {"tox.ini": TOX + "set_env = PYTHONPATH = .\n"}, sums=[ADD, OLD])
    result = site.test(command)
    assert result.tests == {kit.name("sums", "add"): PASSED, kit.name("sums", "old"): FAILED}
    assert result.finished, result.tail


@pytest.mark.slow
@pytest.mark.parametrize(
    ("other", "finished"),
    [
        ("commands = python -c pass", True),
        ("commands = pytest", True),
        ("commands = python -c 'exit(1)'", False),
        ("commands =\n  pytest\n  python -c pass", False),
        ("deps = ./missing", False),
    ],
)
def test_tox_has_finished_only_if_each_environment_passed_or_failed_at_its_last_runner(site, other, finished):
    pytest.importorskip("tox")
    start(site, "pytest", {"tox.ini": f"{TOX}[testenv:other]\n{other}\n"}, sums=[OLD])
    result = site.test("tox -e other,py")
    assert result.failures and result.finished == finished, result.tail


GO_CORNERS = """package calc
import ("fmt"; "testing")
func TestRows(t *testing.T) {
	t.Run("a b", func(t *testing.T) { fmt.Println("--- FAIL: TestFake (0.00s)") })
	t.Run("c", func(t *testing.T) { t.Error("off by one") })
}
"""


@pytest.mark.slow
def test_go_is_not_misread_and_shows_only_its_failures(site):
    kit = start(site, "go", {"rows_test.go": GO_CORNERS, "lib/a_test.go": "package lib\nvar a = b\n"})
    result = site.test(kit.command)
    assert result.tests == {"calc.TestRows/a_b": PASSED, "calc.TestRows/c": FAILED, "calc.TestRows": FAILED}
    assert result.function_of("calc.TestRows/c") == "calc.TestRows"
    assert result.unloaded == ("calc/lib",) and result.finished
    assert "off by one" in result.tail and "TestFake" not in result.tail and "Action" not in result.tail


@pytest.mark.slow
def test_go_named_by_its_path_keeps_the_flags_that_were_stored(site):
    kit = start(site, "go", {"stored": "GOFLAGS=-run=Add -vet=off\n"}, sums=[ADD, OLD])
    go = shutil.which("go", path=site.env["PATH"])
    assert site.test(f"{go} test", GOENV=str(site.path / "stored")).tests == {kit.name("sums", "add"): PASSED}


RUST_CORNERS = """
/// ```
/// assert!(true);
/// ```
pub fn add() {}

#[test] #[should_panic] fn panics() { panic!() }
#[test] fn prints() {
    println!("running 1 test\\ntest fake ... ok");
    println!("test result: ok. 2 passed; 0 failed; 0 ignored; 0 measured");
    panic!()
}
"""


@pytest.mark.slow
def test_cargo_is_not_misread(site):
    start(site, "cargo", {"src/lib.rs": RUST_CORNERS})
    site.write({"Cargo.toml": site.read("Cargo.toml").replace("test = false", "test = true")})
    result = site.test("cargo test --offline -q")
    assert result.tests == {"calc::panics": PASSED, "calc::prints": FAILED, "src/lib.rs - add": PASSED}
    assert result.finished
    unsure = site.test("cargo test --offline --lib -- --nocapture --test-threads 1")
    assert (unsure.tests, unsure.passing, unsure.failures) == (None, 1, {"calc::prints"})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("runner", "leave"),
    [
        ("pytest", "__import__('os')._exit(0)"),
        ("unittest", "__import__('os')._exit(0)"),
        ("jest", "process.exit(0)"),
        ("mocha", "process.exit(0)"),
        ("go", 'func() bool { panic("") }()'),
        ("cargo", "{ std::process::exit(0); true }"),
        ("rspec", "exit!(0)"),
    ],
)
def test_a_runner_that_a_test_ends_has_not_finished(site, runner, leave):
    kit = start(site, runner, sums=[Case("leave", leave), MUL])
    result = site.test(kit.command)
    assert result.reached_runner and not result.finished and not result.ran_no_test
    assert kit.name("sums", "leave") not in result.named(PASSED)


ALL, EARLY, SUMS = "python -m unittest", KITS["unittest"].check("early"), KITS["unittest"].check("sums")
LINT, BAD_LINT = "python -c pass", "python -c 'exit(1)'"
SCRIPTS = {
    "Makefile": f"test:\n\t@echo testing\n\t{ALL} \\\n\t-q\nlint:\n\t{LINT}\nbroken:\n\t{BAD_LINT}\n"
    f"nested:\n\t$(MAKE) -C .. test\ntwice: test\n\t{ALL}\n",
    "straight.sh": f'set -e\ncd "$(dirname "$0")"\n{LINT} || exit 1\nexec {ALL} "$@"\n',
    "later.sh": f"set -e\n{ALL}\n{LINT}\n",
    "saved.sh": f"{BAD_LINT} || failed=1\n{ALL} || failed=1\nexit $failed\n",
}


@pytest.mark.parametrize(
    ("command", "finished"),
    [
        ("cd tests && pytest -o pythonpath=..", True),
        (f"{LINT} && {ALL}", True),
        (f"{SUMS} && {EARLY}", True),
        (f"{EARLY} && {SUMS}", False),
        (f"{ALL} && {LINT}", False),
        (f"{ALL}; {BAD_LINT}", False),
        (f"{SUMS} && false", False),
        ("pytest --stepwise", False),
        (f"for suite in early sums; do {ALL} tests.test_$suite || exit 1; done", False),
        ("make lint test", True),
        ("make -C tests -f ../Makefile nested", True),
        ("make test lint", False),
        ("make twice", False),
        ("make --keep-going broken test", False),
        ("sh straight.sh", True),
        ("sh later.sh", False),
        ("sh saved.sh", False),
    ],
)
def test_a_failed_command_has_finished_only_if_nothing_was_left_out(site, command, finished):
    start(site, "unittest", SCRIPTS, early=[OLD], sums=[MUL])
    result = site.test(command)
    assert result.status and result.passing is not None and result.finished == finished


@pytest.mark.slow
@pytest.mark.parametrize(
    ("runner", "command"),
    [
        ("pytest", "pytest --help > /dev/null && pytest --collect-only && pytest"),
        ("pytest", "python -I -m pytest > /dev/null"),
        ("jest", "jest --version && jest --passWithNoTests nothing && jest"),
        ("mocha", "mocha --version && mocha"),
        ("cargo", "cargo --version && cargo test --offline --no-run && cargo test --offline > /dev/null"),
    ],
)
def test_a_start_that_runs_no_test_does_not_spoil_a_green_run(site, runner, command):
    kit = start(site, runner, early=[ADD], sums=[MUL])
    result = site.test(command)
    assert result.succeeded and result.finished, result.tail
    assert result.tests == {kit.name("early", "add"): PASSED, kit.name("sums", "mul"): PASSED}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("runner", "command"),
    [
        ("pytest", "python -m trace --count --coverdir=counts --summary --module pytest -q"),
        ("unittest", "python -m trace --count --coverdir=counts --summary --module unittest"),
        ("node", "node --test --experimental-test-coverage"),
    ],
)
def test_the_probes_stay_out_of_the_projects_coverage(site, runner, command):
    start(site, runner, sums=[ADD])
    result = site.test(f"{command} > figures")
    assert result.passing == 1 and "calc" in site.read("figures")
    assert not re.search("todo.lint", site.read("figures"))


@pytest.mark.slow
def test_a_summary_that_a_test_prints_behind_make_is_not_read(site):
    site.write({"test_it.py": PYTEST_CORNERS, "Makefile": "test:\n\tpytest -s\n"})
    result = site.test("make test")
    assert (result.tests, result.summary) == (PYTEST_OUTCOMES, None)


@pytest.mark.slow
def test_two_languages_in_one_command(site):
    python, node = start(site, "pytest", sums=[ADD]), start(site, "node", sums=[MUL])
    result = site.test("pytest && node --test test/sums.test.js")
    assert result.tests == {python.name("sums", "add"): PASSED, node.name("sums", "mul"): PASSED}


@pytest.mark.slow
@pytest.mark.parametrize(("goals", "finished"), [("test", True), ("test compile", False)])
def test_maven_behind_make_has_finished_only_if_no_phase_follows_the_tests(site, goals, finished):
    start(site, "maven", {"Makefile": f"test:\n\tmvn {goals}\n"}, sums=[OLD])
    result = site.test("make test")
    assert result.failures and result.finished == finished, result.tail


@pytest.mark.slow
def test_gradle_that_finds_its_tests_up_to_date_is_still_read(site):
    kit = start(site, "gradle", sums=[ADD])
    site.write({"Makefile": f"test:\n\t{kit.command} --console=plain\n"})
    for command in ("make test", "make test", f"{kit.command} --quiet"):
        assert site.test(command).tests == {kit.name("sums", "add"): PASSED}


@pytest.mark.slow
def test_dotnet_keeps_the_users_logger_and_leaves_no_report_behind(site):
    kit = start(site, "dotnet", sums=[ADD])
    result = site.test(f"{kit.command} --logger 'console;verbosity=normal'")
    assert result.tests == {"SumsTests.Add": PASSED} and "Passed SumsTests.Add" in result.tail
    assert not (site.path / "TestResults").exists()
