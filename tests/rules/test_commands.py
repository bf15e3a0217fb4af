"""The command rules, as `todo-lint` reports them."""

import pytest
from scratch import EMPTY_TREE, brief

from todo_lint.rules.samples import task


def tree(*done_whens):
    tasks = (task(f"FEAT-00{n}", done_when=f"it works; {text}") for n, text in enumerate(done_whens, 1))
    return f"{EMPTY_TREE}\n{''.join(tasks)}"


@pytest.mark.parametrize(
    ("commands", "expected"),
    [
        ("`pytest a`, `ruff check`; regression: `pytest`", []),
        ("`pytest a`; regression: `pytest || true`", ["I3:6"]),
        ("`pytest a`; regression: `git push`", ["I10:6"]),
        ("`pytest a`; regression: `pytest | tail`", ["W4:6"]),
        ("`sudo ./check-it -k a || true`", ["I10:6"]),
        ("`true`; regression: `true`", ["I3:6"]),
        ("`grep -q a b`, `test -f c`", ["W1:6"]),
        ("`grep -q a b`, `pytest a`", []),
        ("`pytest -k a`, `git stash`", ["W2:6", "I10:6"]),
        ("`pytest a`,\n    `./check-it`", ["W3:7"]),
        ("`sudo\n    pytest`", ["I10:6"]),
    ],
)
def test_findings(folder, commands, expected):
    folder.write({"TODO.md": tree(commands)})
    assert brief(folder.lint("tree")) == expected


def test_a_finding_points_at_its_command(folder):
    text = tree("`pytest a`, `pytest`, `git push`")
    folder.write({"TODO.md": text})
    (finding,) = folder.lint("tree")
    assert text.split("\n")[finding["line"] - 1][finding["column"] - 1 :] == "git push`"
    assert finding["message"].startswith("FEAT-001")


def test_the_runners_setting(folder):
    folder.write({"TODO.md": tree("`just test`", "`./check-it`"), ".todo-lint.toml": 'runners = ["just"]\n'})
    assert brief(folder.lint("tree")) == ["W3:8"]


def test_a_task_added_blocked_has_a_placeholder(folder):
    blocked = tree("`false`").replace("[ ]", "[!]") + "  - Blocked: no check → n/a (manual) → write one\n"
    folder.write({"TODO.md": blocked})
    assert folder.lint("tree") == []


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("`make publish` is quiet; `pytest a`", []),
        ("`git push` is refused, `parse()` and `next` work; `pytest a`", []),
        ("`pytest b` passes; `pytest a`", ["W12:6"]),
        ("`npm test` and `ruff check` pass; `pytest a`", ["W12:6", "W12:6"]),
        ("`pytest a` passes; `pytest a`", []),
        ("`pytest` still passes; `pytest a`; regression: `pytest`", []),
        (r"\`pytest b\` is in the manual; `pytest a`", []),
    ],
)
def test_code_quoted_in_the_criteria(folder, line, expected):
    folder.write({"TODO.md": f"{EMPTY_TREE}\n{task('FEAT-001', done_when=line)}"})
    assert brief(folder.lint("tree")) == expected
