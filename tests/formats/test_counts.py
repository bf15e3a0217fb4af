"""Test counts, read from what the real runners printed. Each file in outputs/ starts with its command."""

import sys
from pathlib import Path

import pytest

from todo_lint.formats.command.counts import Counts, counting_environment, lacks_network, read_counts

OUTPUTS = Path(__file__).parent / "outputs"

PYTEST = ["test_fail.py::TestTax::test_rounds", "test_fail.py::test_db", "test_fail.py::test_rows[a - b]"]
JS = ["exports", "tax > per line > rounds"]
GO = ["app/fail.TestB/x_y", "app/fail.TestC"]

NO_TEST_RAN = """
cargo-none cargo-skip dotnet-none dotnet-skip go-cover-none go-hollow go-none go-skip go-unmatched gradle-none
jest-none jest-skip maven-none maven-skip maven-skipped mocha-none mocha-skip node-empty node-none node-skip
pytest-collect pytest-collect-quiet pytest-deselected pytest-none pytest-skip rspec-dry rspec-none rspec-skip
unittest-none unittest-skip vitest-none vitest-skip
"""
TWO_PASSED = """
dotnet-pass go-pass jest-npm jest-pass mocha-pass node-pass node-spec-pass pytest-pass pytest-quiet rspec-pass
unittest-pass vitest-pass
"""
# Gradle prints the same whether its tests pass or are all skipped.
UNCOUNTED = ["go-terse", "gradle-again", "gradle-pass", "gradle-skip", "maven-quiet"]


def red(passed, failures):
    return Counts(passed, len(failures), failures)


EXPECTED = {
    **dict.fromkeys(NO_TEST_RAN.split(), Counts(0, 0)),
    **dict.fromkeys(TWO_PASSED.split(), Counts(2, 0)),
    **dict.fromkeys(UNCOUNTED),
    "cargo-pass": Counts(4, 0),
    "cargo-fail": red(2, ["src/lib.rs - a", "tax::rounds"]),
    "cargo-quiet-fail": red(2, ["tax::rounds"]),
    "dotnet-fail": red(1, ["App.TaxTests.Rounds", "App.TaxTests.Rows(n: 1)"]),
    "dotnet-verbose": red(1, ["App.TaxTests.Rounds"]),
    "go-broken": red(2, ["app/broken"]),
    "go-fail": red(3, GO),
    "go-json": red(1, GO),
    "go-terse-fail": red(0, GO),
    "gradle-fail": red(1, ["app.TaxTest > loads", "app.TaxTest > rounds"]),
    "jest-broken": red(2, ["./broken.test.js"]),
    "jest-colour": red(1, [f"./fail.test.js > {title}" for title in JS]),
    "jest-fail": red(1, [f"./fail.test.js > {title}" for title in JS]),
    "maven-pass": Counts(3, 0),
    "maven-fail": red(1, ["app.TaxTest.loads", "app.TaxTest.rounds"]),
    "mocha-colour": red(1, JS),
    "mocha-fail": red(1, JS),
    "node-broken": red(2, ["broken.test.js"]),
    "node-fail": red(1, JS),
    "node-spec-fail": red(1, ["fail.test.js > exports", "fail.test.js > rounds"]),
    "pytest-broken": red(0, ["test_broken.py"]),
    "pytest-colour": red(1, PYTEST),
    "pytest-fail": red(1, PYTEST),
    "pytest-quiet-fail": red(1, PYTEST),
    "pytest-subtests": red(1, ["test_sub.py::test_rows"]),
    "pytest-unlisted": red(1, ["TestTax.test_rounds", "test_db", "test_rows[a - b]"]),
    "pytest-xdist": red(1, PYTEST),
    "rspec-broken": red(0, ["./broken_spec.rb"]),
    "rspec-fail": red(1, ["./fail_spec.rb > tax rounds"]),
    "unittest-class": red(1, ["t_class.U.setUpClass"]),
    "unittest-fail": red(1, ["t_fail.T.test_b", "t_fail.T.test_c", "t_fail.T.test_d"]),
    "vitest-broken": red(2, ["broken.test.js"]),
    "vitest-fail": red(1, [f"fail.test.js > {title}" for title in JS]),
}


def captured(name):
    command, _, output = (OUTPUTS / f"{name}.txt").read_text(encoding="utf-8").partition("\n")
    return command.removeprefix("$ "), output


@pytest.mark.parametrize("name", sorted(path.stem for path in OUTPUTS.glob("*.txt")))
def test_real_output(name):
    command, output = captured(name)
    assert read_counts(command, output) == EXPECTED[name]
    assert read_counts(command, output.replace("\n", "\r\n").rstrip()) == EXPECTED[name]
    assert not lacks_network(output)
    if name != "rspec-dry":  # only its command shows that nothing ran
        assert read_counts("make test", f"checking\n{output}make: Leaving directory\n") == EXPECTED[name]


def test_the_summaries_of_a_chain_add_up():
    names = [name for name in EXPECTED if name.endswith(("-pass", "-fail")) and "-spec-" not in name]
    names = [name for name in names if EXPECTED[name] and name.count("-") == 1]
    counts = read_counts("./run-all", "".join(captured(name)[1] for name in names))
    assert counts.passed == sum(EXPECTED[name].passed for name in names)
    assert counts.failed == sum(EXPECTED[name].failed for name in names)
    assert set(counts.failures) == {failure for name in names for failure in EXPECTED[name].failures}


def test_tests_that_nobody_counts_are_not_taken_for_none():
    assert read_counts("make test", captured("jest-none")[1] + captured("gradle-pass")[1]) is None


@pytest.mark.parametrize("prefix", ["web:test: ", "packages/web test: ", "app-1  | "])
def test_output_relayed_by_a_monorepo_tool_or_compose(prefix):
    lines = captured("jest-fail")[1].splitlines(keepends=True)
    assert read_counts("npm test", "".join(prefix + line for line in lines)) == EXPECTED["jest-fail"]


@pytest.mark.parametrize(
    ("command", "output", "expected"),
    [
        ("ruff check", "All checks passed!\n", None),
        ("./check", "12 files formatted in 0.3s\nok\n", None),
        ("npm test --if-present", "all good\n", None),
        ("cargo test > /dev/null", "    Finished `test` profile\n", None),
        ("not a ( command", "", None),
        ("pytest -p no:terminal", "", Counts(0, 0)),
        ("uv run pytest > /dev/null", "", Counts(0, 0)),
        ("cargo test --no-run", "    Finished `test` profile\n", Counts(0, 0)),
    ],
)
def test_output_with_no_summary(command, output, expected):
    assert read_counts(command, output) == expected


def test_failures_keep_their_names_when_lines_and_messages_change(folder):
    def run(source):
        folder.write({"test_tax.py": source})
        command = [sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider"]
        return read_counts("pytest", folder.run(*command, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1").stdout)

    assert run("def test_a(): assert 0") == red(0, ["test_tax.py::test_a"])
    assert run("def test_b(): pass\ndef test_a(): 1 / 0") == red(1, ["test_tax.py::test_a"])


@pytest.mark.parametrize(
    ("command", "flags"),
    [
        ("go test ./...", "-mod=mod -test.v=true"),
        ("make test", "-mod=mod -test.v=true"),
        ("./check", "-mod=mod -test.v=true"),
        ("pytest", "-mod=mod"),
    ],
)
def test_go_is_asked_to_name_its_tests(command, flags):
    assert counting_environment(command, {"A": "1", "GOFLAGS": "-mod=mod"}) == {"A": "1", "GOFLAGS": flags}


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
