import re
import shutil
import subprocess
from random import Random

import pytest
from trees import FULL, collapsed, faults, hostile_fields, meaning, new_task

from todo_lint.formats.tree import edit
from todo_lint.formats.tree.model import LINES
from todo_lint.formats.tree.parse import parse_tree

TIDY = "- [ ] **TASK-009** · P2 · low · Tidy up\n  - Done when: lint is clean; `ruff check`\n"


@pytest.mark.parametrize(
    ("task_id", "fields", "old", "new"),
    [
        (
            "TASK-009",
            {"marker": "/", "size": "S"},
            "[ ] **TASK-009** · P2 · low",
            "[/] **TASK-009** · P2 · low · S",
        ),
        ("TASK-009", {"title": "S · x"}, "Tidy up", "S ·&nbsp;x"),
        ("TASK-009", {"commands": ["a `b` c", "d"]}, "clean; `ruff check`", "clean; ``a `b` c``, `d`"),
        (
            "TASK-009",
            {"state": {"next": "build", "no git": "", "hyp": "a; b"}, "lane": "x"},
            TIDY,
            TIDY + "  - Links: Lane: x\n  - State: hyp: a;&nbsp;b; no git; next: build\n",
        ),
        (
            "FEAT-007",
            {"state": {}},
            "  - State: branch todo/FEAT-007-export from main; next: build children\n",
            "",
        ),
        ("FIX-008", {"depends": ("TASK-009",)}, "  - Blocked", "  - Links: Depends: TASK-009\n  - Blocked"),
        (
            "FIX-008",
            {"blocked": ("a", "`b` c", "d")},
            "rates unknown → n/a (manual) → get the table",
            "a → `b` c → d",
        ),
    ],
)
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_update_touches_only_its_lines(task_id, fields, old, new, end):
    assert edit.update(FULL.replace("\n", end), task_id, **fields) == FULL.replace(old, new).replace(
        "\n", end
    )


def test_update_keeps_markup_and_comments():
    text = FULL.replace("Tidy up", "*Tidy* [up](a.md) <!-- soon -->")
    assert edit.update(text, "TASK-009", marker="/") == text.replace("[ ] **TASK", "[/] **TASK")


def test_writing_back_changes_no_byte():
    text = (
        "\ufeff"
        + FULL.replace("Tidy up", "Tidy\n    _up_ ").replace("- [!]", "\n* [!]").replace("\n", "\r\n")[:-2]
    )
    for task in parse_tree(text).tasks:
        assert (
            edit.update(
                text, task.id, **{name: getattr(task, name) for names in LINES.values() for name in names}
            )
            == text
        )
        assert edit.put(text, edit.source(text, task.root.id)) == text


def test_a_tree_can_be_rebuilt_and_emptied():
    text = edit.add_lane(edit.EMPTY, "billing", "invoices and tax")
    copied = text
    for root in parse_tree(FULL).roots:
        text, copied = edit.add(text, root), edit.put(copied, edit.source(FULL, root.id))
    assert text == copied == FULL
    for root in parse_tree(FULL).roots:
        text = edit.remove(text, root.id)
    assert text == FULL[: FULL.index("\n- [ ]")]


def test_a_child_goes_last_and_sizes_follow():
    text = edit.resize(edit.add(FULL, new_task("FEAT-007.1.1"), "FEAT-007.1"), "FEAT-007")
    assert [(task.id, task.size) for task in parse_tree(text).tasks[:4]] == [
        ("FEAT-007", "XL"),
        ("FEAT-007.1", "L"),
        ("FEAT-007.1.1", None),
        ("FEAT-007.2", "M"),
    ]
    assert edit.resize(edit.remove(text, "FEAT-007.1.1"), "FEAT-007") == FULL.replace("low · S", "low · M")


def test_remove_keeps_comments():
    text = FULL.replace("Write the header", "Write <!-- one -->").replace(
        "- [!]", "    <!-- two\n\n      lines -->\n- [!]"
    )
    left = edit.remove(text, "FEAT-007")
    assert "Tree\n\n<!-- one -->\n<!-- two\n\n  lines -->\n- [!]" in left
    assert faults(left) == []


def test_lanes_are_added_and_described_anew():
    text = edit.add_lane(edit.add_lane(FULL, "web", "the *site*"), "billing", "money")
    assert text == FULL.replace("invoices and tax", "money\n- web: the \\*site\\*")


def test_renumber_follows_links():
    text = edit.update(
        FULL, "TASK-009", depends=("FEAT-007.1", "FEAT-0070"), state={"next": "start FEAT-007"}
    )
    expected = (
        text.replace("FEAT-007*", "FEAT-011*")
        .replace("FEAT-007.", "FEAT-011.")
        .replace("t FEAT-007", "t FEAT-011")
    )
    assert edit.renumber(text, "FEAT-007", "FEAT-011") == expected


def test_hostile_text_stays_text():
    random = Random(5)
    for fields in (hostile_fields(random) for _ in range(800)):
        for text in (
            edit.update(FULL, "TASK-009", **fields),
            edit.add(edit.remove(FULL, "TASK-009"), new_task("TASK-009", **fields)),
        ):
            tree = parse_tree(text)
            assert (faults(text), len(tree.tasks)) == ([], 5), text
            assert {name: getattr(tree.tasks[-1], name) for name in fields} == collapsed(fields), text


@pytest.fixture(scope="module")
def hostile_tree():
    random = Random(6)
    text = FULL
    for number in range(100, 400):
        text = edit.add(text, new_task(f"TASK-{number}", **hostile_fields(random)))
    return text


@pytest.mark.parametrize(
    "command",
    [
        "prettier --parser markdown",
        "prettier --parser markdown --prose-wrap always --print-width 40",
        "mdformat -",
        "mdformat --wrap 40 -",
    ],
)
def test_a_formatter_changes_no_meaning(hostile_tree, command):
    program, *options = command.split()
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    done = subprocess.run(
        [shutil.which(program), *options], input=hostile_tree.encode(), capture_output=True, check=True
    )
    formatted = done.stdout.decode()
    # mdformat lengthens the fence of a code span that holds backticks.
    fences = re.compile(" ?`+ ?" if program == "mdformat" else "$^")
    assert fences.sub("", repr(meaning(formatted))) == fences.sub("", repr(meaning(hostile_tree)))
    assert faults(formatted) == []


@pytest.mark.parametrize(
    ("typed", "written"),
    [
        ("`make publish` is *quiet*; `a`", "`make publish` is *quiet*; `b`"),
        ("`a` passes", "`a` passes; `b`"),
        ("`make publish` is quiet; `a` passes; regression: `c`", None),
    ],
)
def test_new_commands_do_not_make_quoted_code_run(typed, written):
    text = f"{edit.EMPTY}\n- [ ] **FEAT-001** · P1 · mid · Export\n  - Done when: {typed}\n"
    edited = edit.update(text, "FEAT-001", commands=("b",))
    (old,), (new,) = parse_tree(text).tasks, parse_tree(edited).tasks
    assert (new.criteria, new.commands, new.regression) == (old.criteria, ("b",), old.regression)
    assert not written or f"Done when: {written}\n" in edited
