from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from todo_lint.formats.ids import with_new_id
from todo_lint.formats.plan import edit
from todo_lint.formats.plan.model import parse_plan, rank
from todo_lint.formats.plan.order import sort_phases
from todo_lint.formats.tree.parse import parse_tree

PLAN = """\
# TODO — Ledger

## Phase 1: Storage
> 목표: invoices survive a restart

- [x] Choose the schema
- [ ] TASK-003 Write the migration

## Phase 2: Export
> Goal: the accountant gets a file
> Depends: Phase 1

- [ ] FEAT-007 Export invoices as CSV
"""


def meaning(text):
    plan = parse_plan(text)
    return plan.name, [
        (
            one.label,
            one.title,
            one.goal,
            one.depends,
            [(box.state, box.task_id, box.text) for box in one.boxes],
        )
        for one in plan.phases
    ]


@pytest.mark.parametrize(
    ("heading", "expected"),
    [
        ("## Phase 1: Storage", ("1", "Storage")),
        ("# phase 0", ("0", "")),
        ("### ✅ **PHASE 1** — Storage", ("1", "Storage")),
        ("## **Phase 2a: Export**", ("2a", "Export")),
        ("## **Phase 2:** Export", ("2", "Export")),
        ("## :rocket: Phase B - Launch", ("B", "Launch")),
        ("## 1️⃣ Phase 1.5. Polish", ("1.5", "Polish")),
        ("## Phase 3 (weeks 3-4)", ("3", "(weeks 3-4)")),
        ("## Phase 3-Launch", ("3", "Launch")),
        ("## Phase 1-2: Forms", ("1-2", "Forms")),
        ("## Phase IV: .NET port <!-- soon -->", ("IV", ".NET port")),
        ("Phase 4: Wrap\n---", ("4", "Wrap")),
        ("## Design phase", None),
        ("## Phases", None),
        ("## Phase out the old API", None),
        ("## Phase a rollout in", None),
        ("## Phase 1's risks", None),
        ("## After Phase 1", None),
        ("```\n## Phase 1\n```", None),
        ("<!--\n## Phase 1\n-->", None),
    ],
)
def test_headings(heading, expected):
    phases = parse_plan(heading + "\n").phases
    assert [(phase.label, phase.title) for phase in phases] == [expected] * bool(expected)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("- [ ] a", (" ", None, True)),
        ("* [X] a", ("x", None, True)),
        ("1. [x] **FEAT-001** a", ("x", "FEAT-001", True)),
        ("+ [ ] `fix-002.1`: a", (" ", "FIX-002.1", True)),
        ("- [ ] [TASK-003](url) a", (" ", "TASK-003", True)),
        ("- [ ] \\[TASK-003\\] a", (" ", "TASK-003", True)),
        ("- [ ] after FEAT-001", (" ", None, True)),
        ("- [-] a", ("-", None, True)),
        ("- \\[-] a", ("-", None, True)),
        ("- [ ] ~~FEAT-001 a~~ (dropped)", ("-", "FEAT-001", True)),
        ("- [ ] FEAT-001 ~~a~~", ("-", "FEAT-001", True)),
        ("- [ ] use ~~a~~ b", (" ", None, True)),
        ("- [/] a", (" ", None, True)),
        ("-[ ] a", (" ", None, False)),
        ("- [] a", (" ", None, False)),
        ("- [x]a", ("x", None, False)),
        ("- [ x] a", ("x", None, False)),
        ("- [x](url)", None),
        ("- [1] a source", None),
        ("*[a]* word", None),
        ("- plain", None),
    ],
)
def test_boxes(line, expected):
    boxes = parse_plan(f"## Phase 1\n\n{line}\n").boxes
    assert [(box.state, box.task_id, box.is_drawn) for box in boxes] == [expected] * bool(expected)


@pytest.mark.parametrize(
    ("quote", "goal", "depends"),
    [
        ("> 목표: 저장 | 의존: Phase 1 완료", "저장", ["1"]),
        ("> **Goal:** saved. **Depends on:** Phases 1, 2 and B", "saved.", ["1", "2", "B"]),
        ("> Goal: saved (Depends: Phase 1)", "saved", ["1"]),
        ("> Goal: it is\n> saved Depends: Phase\n> 1.5", "it is saved", ["1.5"]),
        ("> depends: 1, 2a", None, ["1", "2a"]),
        ("> Depends: Phase 1-3", None, ["1", "3"]),
        ("> Depends: Phase 1 (schema v2), Phase 3.", None, ["1", "3"]),
        ("> Depends: Phase 1, 2 weeks of data", None, ["1"]),
        ("> Depends: Phase 1\n> Unlocks Phase 9", None, ["1"]),
        ("> Depends: none (runs beside Phase 5)", None, []),
        ("> Depends: 2 reviews, FEAT-001", None, []),
        ("> Goal: read `Depends: Phase 7` lines", "read `Depends: Phase 7` lines", []),
    ],
)
def test_goal_and_dependencies(quote, goal, depends):
    text = f"## Phase 4\n{quote}\n"
    (phase,) = parse_plan(text).phases
    assert (phase.goal, phase.depends) == (goal, depends)
    assert [text[slice(*label.span)] for label in phase.references] == depends


def test_a_nested_phase_is_a_part():
    text = "## Phase 1\n- [ ] a\n### Phase 1.1\n- [ ] b\n### Notes\n- [ ] c\n## Later\n- [ ] d\n"
    (phase,) = parse_plan(text).phases
    assert [box.text for box in phase.boxes] == ["a", "b", "c"]
    assert [box.text for box in phase.parts[0].boxes] == ["b"]


def test_labels_sort_as_people_read_them():
    for labels in (["0", "1", "1.9", "1.10", "2", "2a", "2B", "10", "A", "b"], ["I", "IV", "V", "IX", "X"]):
        assert all(rank(one) < rank(two) for one, two in pairwise(labels))


@pytest.mark.parametrize(
    "variant",
    [
        "\ufeff" + PLAN,
        PLAN.replace("\n", "\r\n"),
        PLAN.replace("\n", "  \n"),
        PLAN.replace("\n", "\n\n"),
        PLAN[:-1],
    ],
)
def test_spacing_and_encoding_change_nothing(variant):
    assert meaning(variant) == meaning(PLAN)
    assert edit.tick(variant, ["FEAT-007"]) == variant.replace("[ ] FEAT", "[x] FEAT")


def test_what_a_task_waits_for():
    plan = parse_plan(
        "# Core\n## Phase 1\n- [ ] FEAT-001.1\n- [-] a\n## Phase 2\n- [ ] FEAT-001\n## Phase 3\n- [ ] b\n"
        "## Phase 4\n- [ ] FEAT-001.2\n- [ ] FEAT-002\n# Site\n## Phase 1\n- [ ] FEAT-003\n"
    )

    def waits(*task_ids):
        phase = plan.waits_for(task_ids, task_ids[0])
        return phase and phase.label

    assert waits("FEAT-001", "FEAT-001.1") is None
    assert waits("FEAT-001", "FEAT-001.2") == "3"
    assert waits("FEAT-002") == "1"
    assert waits("FEAT-003") is None
    assert waits("FEAT-009") is None


def test_marks():
    assert edit.untick(edit.tick(PLAN, ["TASK-003"]), ["TASK-003"]) == PLAN
    cancelled = edit.cancel(PLAN, ["TASK-003"])
    assert cancelled == PLAN.replace("[ ] TASK", "[-] TASK") == edit.tick(cancelled, ["TASK-003"])
    assert edit.tick("# Phase 1\n-[]FEAT-001\n", ["FEAT-001"]) == "# Phase 1\n- [x] FEAT-001\n"
    assert edit.redraw("# Phase 1\n- [] a\n  -[X]b\n") == "# Phase 1\n- [ ] a\n  - [X] b\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("> Goal: a\n\n---\n", "> Goal: a\n\n- [ ] FIX-009 New\n\n---\n"),
        ("* [ ] a\n  * [ ] b\n\n  note\n\nEnd\n", "* [ ] a\n  * [ ] b\n\n  note\n* [ ] FIX-009 New\n\nEnd\n"),
        ("1. [ ] a\r\n", "1. [ ] a\r\n2. [ ] FIX-009 New\r\n"),
        ("- [ ] a\n### Phase 1.1\n- [ ] b", "- [ ] a\n- [ ] FIX-009 New\n### Phase 1.1\n- [ ] b"),
        ("- [ ] FIX-009\n", "- [ ] FIX-009\n"),
    ],
)
def test_add_box(before, after):
    heading = "## Phase 1" + ("\r\n" if "\r" in before else "\n")
    assert edit.add_box(heading + before, "1", "FIX-009", "New") == heading + after


def test_bad_labels_are_refused():
    with pytest.raises(KeyError):
        edit.add_box(PLAN, "3", "FIX-009", "New")
    with pytest.raises(KeyError):
        edit.add_box(PLAN, "1!", "FIX-009", "New")
    for label in ("2", "two", "3\n# Phase 4"):
        with pytest.raises(ValueError):
            edit.add_phase(PLAN, label, "New", "goal")


def test_phases_are_added_in_order():
    text = edit.empty("Ledger")
    for label in ("2", "10", "0", "2a"):
        text = edit.add_phase(text, label, "Work", "done", ["0"] * (label == "10"))
    phases = "".join(f"\n## Phase {label}: Work\n\n> Goal: done\n" for label in ("0", "2", "2a", "10"))
    assert text == f"# TODO — Ledger\n{phases}> Depends: Phase 0\n"


PIECES = [
    "a",
    " ",
    "\n",
    "# ",
    " #",
    "`",
    "~~",
    "**",
    "_",
    "<!--",
    "-->",
    "- [x] ",
    "Depends: Phase 9",
    "\\",
    ":",
]
TEXT = st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join).filter(str.strip)


@given(TEXT)
def test_a_users_text_stays_text(words):
    text = edit.add_box(edit.add_phase(PLAN, "3", words, words), "3", "FIX-009", words)
    plain = " ".join(words.split())
    assert meaning(text)[1][2:] == [("3", plain, plain, [], [(" ", "FIX-009", f"FIX-009 {plain}")])]


def test_renumber():
    text = "- [ ] feat-007.1, FEAT-007, FEAT-0070, XFEAT-007"
    assert with_new_id(text, "FEAT-007", "FEAT-012") == "- [ ] FEAT-012.1, FEAT-012, FEAT-0070, XFEAT-007"


def test_sorting_keeps_the_labels_in_place_and_moves_references():
    def plan(*phases):
        return "\ufeff" + "\n---\n\n".join(phases).replace("\n", "\r\n")

    text = plan(
        "## Phase 9: A\n> Depends: Phase 10.1\n",
        "## Phase 10: B\n### Phase 10.1: Part\n- [ ] b\n",
        "## Phase 20: C\n> Goal: c. Depends: 9, 10\n",
    )
    expected = plan(
        "## Phase 9: B\n### Phase 9.1: Part\n- [ ] b\n",
        "## Phase 10: A\n> Depends: Phase 9.1\n",
        "## Phase 20: C\n> Goal: c. Depends: 10, 9\n",
    )
    assert sort_phases(text, parse_tree("")) == expected == sort_phases(expected, parse_tree(""))


def test_a_goal_may_start_with_a_quote_mark():
    assert (
        parse_plan("## Phase 1: Uptime\n> Goal: >99% of\n> the time\n").phases[0].goal == ">99% of the time"
    )


def test_a_box_goes_above_a_fence_that_is_never_closed():
    text = edit.add_box("## Phase 1: Work\n```\n", "1", "FEAT-001", "Export")
    assert [box.task_id for box in parse_plan(text).boxes] == ["FEAT-001"]
