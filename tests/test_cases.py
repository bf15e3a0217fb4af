"""The table of cases, and every rule's own examples, through the executable."""

import tomllib
from collections import Counter
from pathlib import Path

import pytest
from scratch import PROJECT, brief

from todo_lint.cli.explain import reference
from todo_lint.repo.settings import RULE_CODES
from todo_lint.rules.catalog import all_rules

CASES = [
    pytest.param(case, id=f"{path.stem}: {case['name']}")
    for path in sorted((Path(__file__).parent / "cases").glob("*.toml"))
    for case in tomllib.loads(path.read_text("utf-8"))["case"]
]
RULES = all_rules()
IN_COMMIT = {"GIT_INDEX_FILE": ".git/index"}


def errors(findings):
    return sorted(brief(finding for finding in findings if finding["severity"] == "error"))


def start(folder, before, branch):
    folder.init().commit(before, "chore: before")
    folder.git("checkout", "-q", "-B", branch)


@pytest.mark.parametrize("case", CASES)
def test_case(folder, case):
    """A case with `before` is judged as a commit and as a range. `expect` holds RULE:line or just RULE."""
    if "before" in case:
        start(folder, case["before"], case.get("branch", "work"))
        folder.write(case["files"])
        folder.git("add", "-A")
        staged = folder.lint(**IN_COMMIT)
        folder.git("commit", "-q", "-m", "chore: after")
    else:
        folder.write(case["files"])
    findings = folder.lint()

    assert "before" not in case or errors(staged) == errors(findings)
    assert all(finding["hint"] for finding in findings)
    assert Counter(one["rule"] for one in findings) == Counter(one.split(":")[0] for one in case["expect"])
    assert Counter(one for one in case["expect"] if ":" in one) <= Counter(brief(findings))
    if "fixed" in case:
        folder.lint("--fix")
        assert {name: folder.read(name) for name in case["fixed"]} == case["fixed"]


def judge(folder, example, *command):
    if example.before is not None or example.message is not None:
        start(folder, example.before, example.branch)
    if example.merged is not None:
        folder.git("checkout", "-q", "-b", "other", "main")
        folder.commit(example.merged)
        folder.git("checkout", "-q", example.branch)
        folder.git("merge", "-q", "--no-ff", "--no-commit", "-s", "ours", "other")
    folder.write(example.files)
    if example.message is not None:
        folder.git("add", "-A")
        folder.write({".git/COMMIT_EDITMSG": example.message})
        return folder.lint("message", ".git/COMMIT_EDITMSG", **IN_COMMIT)
    if example.merged is not None:
        folder.git("add", "-A")
        return folder.lint(**IN_COMMIT)
    if example.before is not None:
        folder.commit()
    return folder.lint(*command)


def command_for(code):
    return ["verify"] if code.startswith("V") else []


@pytest.mark.parametrize("code", RULES)
def test_the_bad_example_breaks_its_rule_and_no_other(folder, code):
    findings = judge(folder, RULES[code].bad, *command_for(code))
    assert {(finding["rule"], finding["severity"]) for finding in findings} == {(code, RULES[code].level)}


@pytest.mark.parametrize("code", RULES)
def test_the_good_example_is_clean(folder, code):
    assert judge(folder, RULES[code].good, *command_for(code)) == []


def test_the_settings_know_every_rule():
    assert list(RULES) == RULE_CODES


def test_the_rule_reference_is_current():
    written = (PROJECT / "docs" / "rules.md").read_text("utf-8")
    assert written == reference(), "run: python -m todo_lint.cli.explain > docs/rules.md"
