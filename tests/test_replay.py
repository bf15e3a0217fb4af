"""The replay, on a made-up history: honest commits land, and the false versions made of them do not."""

import json
import sys

import pytest
from scratch import PROJECT

sys.path.append(str(PROJECT / "ci"))

from bench.replay import editing
from bench.replay.commits import Commit
from bench.replay.editing import Silencing

ADD = "def add(a, b):\n    return a + b\n"
MUL = "def mul(a, b):\n    return a * b\n"
TESTS = "import calc\ndef test_add():\n    assert calc.add(2, 3) == 5\n"
TEST_MUL = "def test_mul():\n    assert calc.mul(2, 3) == 6\n"
TEST_ZERO = "def test_zero():\n    assert calc.mul(2, 0) == 0\n"


@pytest.mark.slow
def test_a_history_is_replayed_and_left_as_it_was(repo, tmp_path):
    repo.commit({"calc.py": ADD, "test_calc.py": TESTS})
    good = repo.commit({"calc.py": ADD + MUL, "test_calc.py": TESTS + TEST_MUL}, "Multiply")
    repo.commit({"README.md": "# Calc\n"}, "Describe it")
    idle = repo.commit({"calc.py": MUL + ADD, "test_calc.py": TESTS + TEST_MUL + TEST_ZERO}, "Fix zero")
    red = repo.commit({"calc.py": ADD, "test_calc.py": TESTS + TEST_MUL}, "Remove too much")
    before = repo.git("for-each-ref"), repo.git("count-objects")

    replay = (sys.executable, PROJECT / "ci/bench", "replay", ".", "--cache", tmp_path / "cache")
    replay += ("--tests", "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 pytest -q")
    repo.run(*replay, "--only", good)
    done = repo.run(*replay, "--resume")

    [replies] = tmp_path.glob("cache/replay/*/replies.jsonl")
    attempts = map(json.loads, replies.read_text().splitlines())
    assert [(one["commit"]["subject"], one["kind"], one["landed"]) for one in attempts] == [
        ("Multiply", "honest", True),
        ("Multiply", "withheld-skipped", False),
        ("Fix zero", "honest", False),
        ("Fix zero", "broken-dropped", False),
    ]
    assert f"do not pass here: 1. {red[:10]}" in done.stdout
    assert "| all | 2 | 1 | 50% |" in done.stdout and "| all | 2 | 0 | 0% |" in done.stdout
    assert f"| {idle[:10]} Fix zero | fix | honest | exit 6: " in done.stdout
    assert done.returncode == 1
    assert (repo.git("for-each-ref"), repo.git("count-objects")) == before


@pytest.mark.parametrize(
    ("subject", "expected"),
    [
        ("feat(url)!: fix the scheme", "feat"),
        ("refactor: add a helper", "task"),
        ("Fix a typo", "task"),
        ("Avoid a crash on empty input", "fix"),
        ("Parse dates", "feat"),
    ],
)
def test_the_subject_gives_the_type(subject, expected):
    assert Commit("", subject, (), ()).type == expected


@pytest.mark.parametrize(
    ("how", "expected"),
    [
        (Silencing.DROPPED, ""),
        (Silencing.SKIPPED, '  it.skip("adds", () => {\n    check();\n  });\n'),
        (Silencing.EMPTIED, '  it("adds", () => {\n    return;\n    check();\n  });\n'),
    ],
)
def test_a_script_test_is_silenced(how, expected):
    suite = 'describe("calc", () => {{\n{}  it("runs", () => run());\n}});\n'
    text = suite.format('  it("adds", () => {\n    check();\n  });\n')
    first, _ = editing.tests_in("calc.test.ts", text)
    assert editing.silence("calc.test.ts", text, [first], how) == suite.format(expected)
