"""S2 tells of a change that lowers a rule's level or alters the test command."""

import pytest
from scratch import EMPTY_CHANGELOG, EMPTY_TREE

SETTINGS, PYPROJECT = ".todo-lint.toml", "pyproject.toml"
START = {"TODO.md": EMPTY_TREE, "CHANGELOG.md": EMPTY_CHANGELOG, "README.md": "# Shop\n\nTests: `pytest`\n"}
NARROWED = {"README.md": "# Shop\n\nTests: `pytest -k fast`\n"}
CHANGED = "the test command `pytest` changes to `pytest -k fast`"
CASES = {
    "a narrowed line": ({}, NARROWED, [f"README.md:3 {CHANGED}"]),
    "a setting over the line": ({}, {SETTINGS: '\ntests = "pytest -k fast"\n'}, [f"{SETTINGS}:2 {CHANGED}"]),
    "a removed line": ({}, {"README.md": "# Shop\n"}, ["README.md:1 the test command `pytest` is removed"]),
    "a first command": ({"README.md": "# Shop\n"}, NARROWED, []),
    "the same command, moved": ({}, {"README.md": "# Shop\n", SETTINGS: 'tests = "pytest"\n'}, []),
    "a lowered default": (
        {},
        {PYPROJECT: '[tool.todo-lint.rules]\nC1 = "warning"\n'},
        [f"{PYPROJECT}:2 C1 is lowered from error to warning"],
    ),
    "a raised level taken back": (
        {SETTINGS: '[rules]\nW5 = "error"\n'},
        {SETTINGS: ""},
        [f"{SETTINGS}:1 W5 is lowered from error to warning"],
    ),
    "a raised level": ({}, {SETTINGS: '[rules]\nW5 = "error"\n'}, []),
    "the rule itself": (
        {},
        {SETTINGS: '[rules]\nS2 = "off"\n'},
        [f"{SETTINGS}:2 S2 is lowered from warning to off"],
    ),
    "switched off before": ({SETTINGS: '[rules]\nS2 = "off"\n'}, NARROWED, []),
    "mended settings": ({SETTINGS: "[rules\n"}, {SETTINGS: "[rules]\n"}, []),
}


def warnings(findings):
    assert {(finding["rule"], finding["severity"]) for finding in findings} <= {("S2", "warning")}
    return [f"{finding['path']}:{finding['line']} {finding['message']}" for finding in findings]


@pytest.mark.parametrize("name", CASES)
def test_a_commit_and_its_branch_get_the_same_warnings(repo, name):
    before, after, expected = CASES[name]
    repo.commit(START | before)
    repo.git("switch", "-c", "work")
    repo.write(after)
    repo.git("add", "--all")
    assert warnings(repo.lint(GIT_INDEX_FILE=".git/index")) == expected
    repo.commit()
    assert warnings(repo.lint()) == expected


def test_a_merge_is_not_blamed_for_what_the_base_brings(repo):
    repo.commit(START)
    repo.git("branch", "work")
    repo.commit(NARROWED)
    repo.git("switch", "work")
    repo.commit({"shop.py": ""})
    repo.git("merge", "--no-commit", "main")
    assert repo.lint(GIT_INDEX_FILE=".git/index") == []
