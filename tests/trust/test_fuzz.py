"""The fuzz targets of ci/fuzz over seeded mutations, without atheris, and the faults that they found."""

import random
import sys

import pytest
from scratch import PROJECT

sys.path.append(str(PROJECT / "ci"))

from fuzz.inputs import mutate, seeds
from fuzz.support import LOG, change, findings
from fuzz.targets import TARGETS, fault_of

from todo_lint.check.fix import fixed_texts
from todo_lint.formats.changelog.edit import add_entry
from todo_lint.formats.command.judge import refusal
from todo_lint.formats.markdown import blocks
from todo_lint.formats.plan.edit import add_box, add_phase
from todo_lint.formats.plan.parse import parse_plan
from todo_lint.formats.tree.edit import EMPTY
from todo_lint.formats.tree.parse import parse_tree

RUNS = 1000


def inputs(target):
    yield from seeds(target)
    rng = random.Random(target)
    for _ in range(RUNS):
        data = rng.choice(seeds(target))
        for _ in range(rng.randint(1, 4)):
            data = mutate(data, rng)
        yield data


@pytest.mark.parametrize("target", TARGETS)
def test_the_invariants_hold(target):
    faults = {fault: data for data in inputs(target) if (fault := fault_of(target, data))}
    assert faults == {}


def test_a_byte_order_mark_in_the_middle_is_text():
    assert [(block.kind, block.line) for block in blocks("\n\ufeff\n ---\n")] == [("heading", 2)]


def test_a_byte_order_mark_is_no_indent():
    text = "- [ ] **FEAT-001** · P1 · mid · Export\n  - Done when: it works; `pytest`\n"
    assert [fault.code for fault in parse_tree("\ufeff" + text).faults] == ["I6"]


def test_a_flaw_is_one_line():
    assert refusal("!\n").message == "`!` is not a shell command: its end is out of place"
    assert "\n" not in refusal("(cd) 'a\nb'").message


def test_only_the_shells_own_blanks_part_words():
    assert refusal("cat tests/a\u2028b/id_rsa") is refusal("cat 'tests/a\u2028b/id_rsa'") is None


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("```\n", "## Phase 2: New\n> Goal: done\n\n```\n"),
        ("## Phase 1\nNotes\n---\n", "## Phase 1\n\n## Phase 2: New\n> Goal: done\n\nNotes\n---\n"),
    ],
)
def test_a_new_phase_neither_hides_nor_is_hidden(text, expected):
    assert add_phase(text, "2", "New", "done") == expected


def test_a_first_box_does_not_take_in_an_underlined_heading():
    added = add_box("## Phase 1\nNotes\n---\n", "1", "FIX-001", "New")
    assert added == "## Phase 1\n\n- [ ] FIX-001 New\n\nNotes\n---\n"


def test_a_goal_may_start_with_the_mark_of_a_quote():
    assert parse_plan(add_phase("", "1", "Run", ">99% uptime")).phases[0].goal == ">99% uptime"


def test_a_new_entry_does_not_take_in_an_indented_heading():
    added = add_entry("## Unreleased\n\n  ## 1.1.0\n", "Added", "New.")
    assert added == "## Unreleased\n\n### Added\n\n- New.\n\n## 1.1.0\n"


def test_a_new_entry_goes_above_a_fence_that_a_shorter_one_does_not_close():
    added = add_entry("## Unreleased\n\n````\n```\n", "Added", "New.")
    assert added == "## Unreleased\n\n### Added\n\n- New.\n\n````\n```\n"


def test_a_rule_does_not_take_in_the_field_below_it():
    text = f"{EMPTY}- [ ] **FEAT-001** · P1 · mid · Export\n---\n  - Done when: it works; `pytest`\n"
    assert [(fault.code, fault.line) for fault in parse_tree(text).faults] == [("I3", 5)]


def test_a_second_open_section_with_a_name_of_its_own_is_not_folded():
    after = {LOG: "## Unreleased\n\n## Unreleased (billing)\n\n- New.\n"}
    before = {LOG: "## Unreleased\n"}
    assert (findings(after, before), fixed_texts(change(after, before))) == ([("C3", LOG, 3)], {})
