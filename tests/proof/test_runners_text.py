"""A run that leaves no report, as in a container, read from what the real runners printed.

Each file in outputs/ starts with its command.
"""

from pathlib import Path

import pytest

from todo_lint.proof import runners
from todo_lint.proof.runners.launch import Launch
from todo_lint.proof.runners.text import lacks_network
from todo_lint.proof.runners.values import cause_of

OUTPUTS = Path(__file__).parent / "outputs"

PYTEST = ["test_fail.py::TestTax::test_rounds", "test_fail.py::test_db", "test_fail.py::test_rows[a - b]"]
JS = ["exports", "tax > per line > rounds"]
JS_IN_FILE = [f"fail.test.js > {title}" for title in JS]
GO = ["app/fail.TestB", "app/fail.TestB/x_y", "app/fail.TestC"]
JAVA = ["app.TaxTest.loads", "app.TaxTest.rounds"]

NO_TEST_RAN = """
cargo-none cargo-skip dotnet-none dotnet-skip go-cover-none go-hollow go-none go-skip go-unmatched gradle-none
jest-none jest-skip maven-none maven-skip maven-skipped mocha-none mocha-skip node-empty node-none node-skip
pytest-collect pytest-collect-quiet pytest-deselected pytest-none pytest-skip rspec-dry rspec-none rspec-skip
unittest-none unittest-skip vitest-none vitest-skip
"""
TWO_PASSED = """
dotnet-pass jest-npm jest-pass mocha-pass node-pass node-spec-pass pytest-pass pytest-quiet rspec-pass
unittest-pass vitest-pass
"""
# Gradle prints the same whether its tests pass or are all skipped.
SAYS_NOTHING = ["go-terse", "gradle-again", "gradle-pass", "gradle-skip", "maven-quiet"]


def seen(passing, failures=(), unloaded=()):
    return passing, sorted(failures), list(unloaded)


EXPECTED = {
    **dict.fromkeys(NO_TEST_RAN.split(), seen(0)),
    **dict.fromkeys(TWO_PASSED.split(), seen(2)),
    **dict.fromkeys(SAYS_NOTHING, seen(None)),
    "bun-fail": seen(2, ["early > old"]),
    "cargo-pass": seen(4),
    "cargo-fail": seen(2, ["rows::tax::rounds", "src/lib.rs - a"]),
    "cargo-quiet-fail": seen(2, ["tax::rounds"]),
    "dotnet-fail": seen(1, ["App.TaxTests.Rounds", "App.TaxTests.Rows(n: 1)"]),
    "dotnet-verbose": seen(1, ["App.TaxTests.Rounds"]),
    "go-broken": seen(3, unloaded=["app/broken"]),
    "go-fail": seen(4, GO),
    "go-json": seen(1, GO),
    "go-pass": seen(3),
    "go-terse-fail": seen(0, GO),
    "gradle-fail": seen(1, JAVA),
    "jest-broken": seen(2, unloaded=["broken.test.js"]),
    "jest-colour": seen(1, JS_IN_FILE),
    "jest-fail": seen(1, JS_IN_FILE),
    "maven-pass": seen(3),
    "maven-fail": seen(1, JAVA),
    "mocha-colour": seen(1, JS),
    "mocha-fail": seen(1, JS),
    "nextest-fail": seen(2, ["calc::early::old_is_right"]),
    "node-broken": seen(2, ["broken.test.js"]),
    "node-fail": seen(1, JS),
    "node-spec-fail": seen(1, ["fail.test.js > exports", "fail.test.js > rounds"]),
    "pytest-broken": seen(0, unloaded=["test_broken.py"]),
    "pytest-colour": seen(1, PYTEST),
    "pytest-fail": seen(1, PYTEST),
    "pytest-quiet-fail": seen(1, PYTEST),
    "pytest-subtests": seen(1, ["test_sub.py::test_rows"]),
    "pytest-unlisted": seen(1, ["TestTax.test_rounds", "test_db", "test_rows[a - b]"]),
    "pytest-xdist": seen(1, PYTEST),
    "rspec-broken": seen(0, unloaded=["broken_spec.rb"]),
    "rspec-fail": seen(1, ["fail_spec.rb > tax rounds"]),
    "unittest-class": seen(1, ["t_class.U.setUpClass"]),
    "unittest-fail": seen(1, ["t_fail.T.test_b", "t_fail.T.test_c", "t_fail.T.test_d"]),
    "vitest-broken": seen(2, unloaded=["broken.test.js"]),
    "vitest-fail": seen(1, JS_IN_FILE),
}


def captured(name):
    command, _, output = (OUTPUTS / f"{name}.txt").read_text(encoding="utf-8").partition("\n")
    return command.removeprefix("$ "), output


@pytest.fixture
def read(tmp_path):
    def read(command, output, status=0):
        return runners.read(Launch(command, tmp_path, {}, tmp_path, tmp_path / "log"), status, output)

    return read


def shown(result):
    return seen(result.passing, result.failures, result.unloaded)


@pytest.mark.parametrize("name", sorted(path.stem for path in OUTPUTS.glob("*.txt")))
def test_real_output(read, name):
    command, output = captured(name)
    assert shown(read(command, output)) == EXPECTED[name]
    assert shown(read(command, output.replace("\n", "\r\n").rstrip())) == EXPECTED[name]
    assert not read(command, output, status=1).lacks_network
    if name != "rspec-dry":  # only its command shows that nothing ran
        assert shown(read("make test", f"checking\n{output}make: Leaving directory\n")) == EXPECTED[name]


@pytest.mark.parametrize("kind", ["pass", "fail"])
def test_the_summaries_of_a_chain_add_up(read, kind):
    names = [name for name in EXPECTED if name.partition("-")[2] == kind and name not in SAYS_NOTHING]
    result = read("./run-all", "".join(captured(name)[1] for name in names))
    assert result.passing == sum(EXPECTED[name][0] for name in names)
    assert result.failures == {failure for name in names for failure in EXPECTED[name][1]}


def test_totals_without_names_leave_a_run_uncounted(read):
    result = read(*captured("jest-fail"), status=1)
    assert result.tests is None and result.reached_runner and not result.finished


def test_tests_that_nobody_counts_are_not_taken_for_none(read):
    result = read("make test", captured("jest-none")[1] + captured("gradle-pass")[1])
    assert result.tests is None and not result.ran_no_test


def test_a_summary_of_a_runner_that_the_command_cannot_start_is_not_read(read):
    assert shown(read("pytest -s", captured("jest-fail")[1] + captured("pytest-pass")[1])) == seen(2)


@pytest.mark.parametrize("prefix", ["web:test: ", "packages/web test: ", "app-1  | "])
def test_output_relayed_by_a_monorepo_tool_or_compose(read, prefix):
    lines = captured("jest-fail")[1].splitlines(keepends=True)
    assert shown(read("npm test", "".join(prefix + line for line in lines))) == EXPECTED["jest-fail"]


@pytest.mark.parametrize(
    ("command", "output", "reached_runner"),
    [
        ("ruff check", "All checks passed!\n", False),
        ("./check", "12 files formatted in 0.3s\nok\n", False),
        ("npm test --if-present", "all good\n", False),
        ("not a ( command", "", False),
        ("docker compose run app pytest > /dev/null", "", True),
        ("phpunit", "OK (2 tests, 2 assertions)\n", True),
    ],
)
def test_output_with_no_summary_is_uncounted(read, command, output, reached_runner):
    result = read(command, output)
    assert (result.passing, result.ran_no_test, result.reached_runner) == (None, False, reached_runner)


@pytest.mark.parametrize(
    "output",
    [
        "curl: (6) Could not resolve host: example.com",
        "fatal: unable to access 'https://example.com/a.git/': Could not resolve host: example.com",
        "E   socket.gaierror: [Errno -3] Temporary failure in name resolution",
        "urllib.error.URLError: <urlopen error [Errno 11001] getaddrinfo failed>",
        "OSError: [Errno 101] Network is unreachable",
        "npm error request to https://example.com/a failed, reason: getaddrinfo ENOTFOUND example.com",
        'Get "https://example.com/a": dial tcp: lookup example.com on 127.0.0.53:53: server misbehaving',
        "      > example.com: nodename nor servname provided, or not known",
        "java.net.UnknownHostException: example.com",
    ],
)
def test_a_plain_lack_of_network(output):
    assert lacks_network(f"starting\n{output}\n")


@pytest.mark.parametrize(
    "output",
    [
        "ConnectionRefusedError: [Errno 111] Connection refused",
        "Error: connect ECONNREFUSED 127.0.0.1:5432",
        "dial tcp 127.0.0.1:5432: connect: connection refused",
        "E   AssertionError: assert 'offline' == 'Network is unreachable'",
        '    message = "Could not resolve host"\nKeyError: 3',
        '        raise OSError(101, f"{host}: Network is unreachable")\nKeyError: 3',
        "WARNING retrying: Network is unreachable\nE       assert 1 == 2",
        '    a_test.go:9: got no error, want "lookup a: no such host"',
        "  ✓ retries when the network is unreachable (3 ms)",
        "  ● client › explains that the network is unreachable",
        "    Expected: getaddrinfo ENOTFOUND",
    ],
)
def test_a_failure_that_is_not_the_network(output):
    assert not lacks_network(output)


def test_a_cause_is_the_same_whatever_the_address_of_an_object():
    assert (
        cause_of("<a at 0x7fa3b2c1d4e0> is b") == cause_of("<a at 0x7f12b2c1d4e0> is b") != cause_of("a is c")
    )
