"""The fuzz targets of ci/fuzz over seeded mutations, without atheris, and the faults that they found."""

import random
import sys

import pytest
from scratch import PROJECT

sys.path.append(str(PROJECT / "ci"))

from fuzz.inputs import mutate, seeds
from fuzz.support import CUT, LOG, PLAN, TREE, change, findings
from fuzz.targets import TARGETS, fault_of

from todo_lint.check.fix import fixed_texts
from todo_lint.formats.changelog import model
from todo_lint.formats.changelog.edit import add_entry, move_entries
from todo_lint.formats.changelog.model import parse_changelog
from todo_lint.formats.changelog.release import release
from todo_lint.formats.command.judge import refusal
from todo_lint.formats.markdown import blocks
from todo_lint.formats.plan.edit import add_box, add_phase
from todo_lint.formats.plan.model import parse_plan
from todo_lint.formats.text import Misread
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
@pytest.mark.slow
def test_the_invariants_hold(target):
    faults = {fault: data for data in inputs(target) if (fault := fault_of(target, data))}
    assert faults == {}


# name: the target and the parts of an input that once broke an invariant
FOUND = {
    "an item under stacked underlines": (
        "merge",
        LOG,
        "",
        "v1.0.0\n---\n---\n",
        "Unreleased\n---\n* **FIX-808**\n---\n---more\n",
    ),
    "one entry in two releases": (
        "merge",
        LOG,
        "## Unreleased\n- FEAT-001 a\n",
        "## 9.1.0\n- FEAT-001\n",
        "## 9\x0e1.0\n- FEAT-001\n",
    ),
    "a box with control characters": ("merge", PLAN, "  - [ ]\a\a c\n", "-\n##\n- [ ] c\n", "-\n- [ ] c\n"),
    "a section nested in the other side's item": ("merge", LOG, "", "-\n", "  ## Unreleased\n Add\n"),
    "an entry under a second Unreleased": (
        "merge",
        LOG,
        "",
        "## Unreleased\n- a\n",
        "## Unreleased\n## Unreleased\n- a\n",
    ),
    "prose that becomes part of an item": (
        "merge",
        LOG,
        "",
        "## Unreleased\n-\n:",
        "## Unreleased\n  **TA**\n",
    ),
    "an entry that the preamble repeats": (
        "merge",
        LOG,
        "- a\n- a\n",
        "## Unreleased\n## Unreleased\n- a\n",
        "## Unreleased\n- a\n",
    ),
    "prose with the letters of old code": ("merge", LOG, "```\n Add", " Add\n", "##\n Add"),
    "a byte-order mark as a heading": ("plan", "## Phase 1:\n\ufeff\n---\n```\n```\n> Depends: 1\n"),
    "a version inside a word": ("changelog", "## [a1.0.0]: /tag/v1.0.0\n"),
    "an item of the preamble that would become an entry": ("changelog", "##\n- \n\ufeff\n  <!-- \n"),
    "a closer that is indented too far": ("changelog", "  ~~~\n    ~~~"),
    "a phase behind such a closer": ("plan", "~~~a\n    ~~~"),
    "a fence that a new box would take in": ("plan", "## Phase 1:\n```;\n  ```\n  ```\n- [ ]\n"),
    "a heading that a new entry would take in": ("changelog", "## Unreleased\n### Added\n     -\n"),
    "two versions in one heading": ("changelog", " word81.0 S)1.0\n---\n"),
    "a carriage return at the very end": (
        "tree",
        f"{EMPTY}- [ ] **FIX-001** · P1 · mid · A\n  - Done when: a; `pytest`\r",
    ),
    "an empty heading under a second Unreleased": (
        "fix",
        "",
        "## Unreleased\n## Unreleased\n## Links:\n",
        "",
        "",
        "\n",
    ),
    "an open fence under a second Unreleased": (
        "fix",
        "",
        "## Unreleased\n-\n## Unreleased\n  ~~~\n- a\n",
        "",
        "",
        "\n",
    ),
    "fields that an indent would put in a stray item": (
        "fix",
        "## Task Tree\n- [ ] **FIX-001**\n-\n" + "- Done when: `a`\n" * 11,
    ),
    "a byte-order mark inside a moved entry": (
        "fix",
        "",
        "## [1.0.0]\n  - a\n\ufeffb\n",
        "",
        "",
        "## [1.0.0]\n",
    ),
    "a label without its space": ("fix", " [ ] **FEAT-001** P1\n  Donewhen: `pytest tests/a`\n"),
}


@pytest.mark.parametrize("name", FOUND)
def test_what_fuzzing_found(name):
    target, *parts = FOUND[name]
    TARGETS[target](CUT.join(parts))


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
        ("```\n", "## Phase 2: New\n\n> Goal: done\n\n```\n"),
        ("## Phase 1\nNotes\n---\n", "## Phase 1\n\n## Phase 2: New\n\n> Goal: done\n\nNotes\n---\n"),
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


def test_a_new_entry_goes_above_an_open_fence_that_only_looks_nested():
    added = add_entry("## Unreleased\n\n-  Old.\n  ~~~\n", "Added", "New.")
    assert added == "## Unreleased\n\n-  Old.\n\n### Added\n\n-  New.\n\n~~~\n"


def test_a_release_does_not_copy_what_clings_to_the_last_version():
    shipped = release("## Unreleased\n\n## v1+0\n", "2.0.0", "2027-01-02")
    assert shipped == "## Unreleased\n\n## 2.0.0\n\n## v1+0\n"


def test_a_release_does_not_take_in_an_indented_heading():
    shipped = release("## Unreleased\n- New.\n## TBD\n  ## 1.0\n", "2.0", "2027-01-02")
    assert shipped == "## Unreleased\n## TBD\n\n## 2.0\n- New.\n## 1.0\n"


def test_a_line_that_continues_a_nested_item_is_not_the_entrys_text():
    (entry,) = parse_changelog("## 1.0\n- Faster\n  - in part\nat least\n").sections[0].entries
    assert (entry.text, entry.end) == ("Faster", 4)


@pytest.mark.parametrize("bullet", ["-\xa0", "*\u202f", "1.\xa0"])
def test_a_no_break_space_after_a_bullet_starts_an_entry(bullet):
    text = f"## Unreleased\n\n- Plain.\n{bullet}**FIX-001** (fix): Round. Validated: `pytest`.\n"
    entry = parse_changelog(text).archive_entry("FIX-001")
    assert (entry.line, entry.title, entry.validated) == (4, "Round", ("pytest",))


@pytest.mark.parametrize(
    ("now", "found"),
    [
        ("- a\n  -\xa0b", []),
        ("- a -\xa0b", []),
        ("- a\n- b", []),
        ("- a\n-\xa0c", [("C1", LOG, 3)]),
        ("- a\n-\xa0b\n-\xa0c", [("C2", LOG, 4)]),
    ],
)
def test_a_released_entry_with_a_no_break_space_may_be_formatted_but_not_changed(now, found):
    assert findings({LOG: f"## 1.0.0\n{now}\n"}, {LOG: "## 1.0.0\n- a\n-\xa0b\n"}) == found


@pytest.mark.parametrize(
    ("heading", "names"),
    [
        ("My Cool Tool 1.2.0", ["my cool tool 1.2.0"]),
        ("My Tool v1.2.0 [YANKED]", ["my tool 1.2.0"]),
        ("Upgrading To 2.0.0", []),
        ("Known problems 2.0.0", []),
        ("Visual Studio 17.1", []),
        ("My Tool 2.0.0 Notes", []),
    ],
)
def test_a_product_name_may_stand_before_an_undated_version(heading, names):
    assert [section.name for section in parse_changelog(f"## {heading}\n").sections] == names


@pytest.mark.parametrize(
    ("stray", "left"), [("- Parse C++.", "- Parse C++.\n- Parse C."), ("* Parse\n  C.", "- Parse C.")]
)
@pytest.mark.parametrize("home", ["## 1.0.0\n", "## Unreleased\n"])
def test_a_fix_drops_only_a_true_copy(home, stray, left):
    top, old = "## Unreleased\n- Parse C.\n", "## 0.9.0\n- Old.\n"
    before = top + home * ("1" in home) + old
    fixed = fixed_texts(change({LOG: f"{top}{home}{stray}\n{old}"}, {LOG: before}))
    assert fixed == {LOG: before.replace("- Parse C.", left)}


def test_entries_move_to_many_headings_at_once():
    headings = ["Zeta", "Security", "🐛", "Fixed", "Added", "zeta", "Changed", ""]
    text = "## Unreleased\n\n### Changed\n\n### Fixed\n\n- Old.\n\n## 1.0\n\n"
    strays = text + "".join(f"- {letter}\n" for letter in "abcdefgh")
    moves = list(zip(parse_changelog(strays).sections[1].entries, headings, strict=True))
    assert move_entries(strays, moves) == (
        "## Unreleased\n\n- h\n\n### Added\n\n- e\n\n### Changed\n\n- g\n\n### Fixed\n\n- d\n- Old.\n\n"
        "### Security\n\n- b\n\n### Zeta\n\n- a\n- f\n\n### 🐛\n\n- c\n\n## 1.0\n"
    )


def test_the_headings_of_a_move_do_not_each_cost_a_parse():
    text = "## Unreleased\n## 1.0\n" + "".join(f"### H{number}\n- a\n" for number in range(50))
    moves = [(entry, entry.heading) for entry in parse_changelog(text).sections[1].entries]
    parsed = model._shared.cache_info().misses
    move_entries(text, moves)
    assert model._shared.cache_info().misses - parsed <= 1


def test_phases_are_not_sorted_where_a_box_would_be_lost():
    after = {PLAN: "## Phase 1:\n> Depends:\n    2\n## Phase 2:\nLoose\n---\n- [ ] Box\n"}
    assert ("PH3", PLAN, 3) in findings(after)
    assert fixed_texts(change(after)) == {}


@pytest.mark.parametrize(
    ("edit", "text", "arguments"),
    [
        (add_box, "## Phase 1:\n  <!--\n- [ ]", ("1", "FIX-001", "New")),
        (add_phase, "## Phase 1\n- a\n    ## Notes\n- [ ] Box\n", ("2", "New", "")),
    ],
)
def test_an_edit_that_would_be_misread_is_refused(edit, text, arguments):
    with pytest.raises(Misread):
        edit(text, *arguments)


@pytest.mark.parametrize(
    ("label", "fixable"), [("Donewhen", True), ("done-when", True), ("Donew hen", False)]
)
def test_only_a_plain_spelling_of_a_label_is_fixed(label, fixable):
    after = {TREE: f"{EMPTY}- [ ] **FEAT-001** · P1 · mid · Export\n  - {label}: it works; `pytest`\n"}
    assert (findings(after), bool(fixed_texts(change(after)))) == ([("I3", TREE, 5)], fixable)


def test_a_second_task_with_one_id_replaces_no_claim():
    task = "- [ ] **FEAT-001** · P1 · mid · A\n  - Done when: a; `pytest`\n  - State: branch {} from main\n"
    text = EMPTY + task.format("todo/FEAT-001-a") + task.format("todo/FEAT-001-b")
    assert findings({TREE: text + "\n"}, {TREE: text}) == [("I2", TREE, 7)]
