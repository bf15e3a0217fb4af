"""`doctor` warns of a regression that runs only some of the tests."""

import json

import pytest

SCRIPTS = {"test": "npm run unit", "unit": "jest --onlyChanged", "all": "jest", "loop": "npm run loop"}
CASES = [
    ("pytest --testmon", "selects tests by what changed (--testmon)"),
    ("npx nx affected -t test", "selects tests by what changed (nx affected)"),
    ("turbo test --filter=...[origin/main]", "selects tests by what changed (--filter=...[origin/main])"),
    ("npm test", "selects tests by what changed (--onlyChanged)"),
    ("npx vitest run --shard=1/3", "runs one shard of the tests (--shard)"),
    ("cargo nextest run --partition count:1/2", "runs one shard of the tests (--partition)"),
    ("pytest --lfnf=all --changed-data", None),
    ("npm run all", None),
    ("npm run loop", None),
]


def warnings(project):
    return [item for item in project.flow("doctor")["items"] if item["kind"] == "tests"]


@pytest.mark.parametrize(("command", "fault"), CASES)
def test_the_test_command(project, command, fault):
    project.write({"README.md": f"Tests: `{command}`\n", "package.json": json.dumps({"scripts": SCRIPTS})})
    assert [item["detail"].partition(", so")[0] for item in warnings(project)] == ([fault] if fault else [])


def test_an_option_in_the_settings_of_pytest(project):
    project.write({"README.md": "Tests: `pytest`\n", "pytest.ini": "[pytest]\naddopts = -q\n  --splits 4\n"})
    assert ["one shard" in item["detail"] for item in warnings(project)] == [True]


def test_a_tasks_own_regression(project):
    project.flow("add", "Export", "--run", "pytest tests", "--regression", "pytest --picked")
    assert [item["command"] for item in warnings(project)] == [
        'todo-flow edit FEAT-001 --regression "COMMAND"'
    ]
