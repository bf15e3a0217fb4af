import re
from random import Random

import pytest
from trees import FULL, HOSTILE, faults, meaning

from todo_lint.formats.tree import edit
from todo_lint.formats.tree.parse import parse_tree, read_file


def typed(old, new):
    assert old in FULL
    return FULL.replace(old, new, 1)


def test_every_part_is_read():
    tree = parse_tree(FULL)
    root, _, child, blocked, _ = tree.tasks
    assert (tree.faults, tree.lanes) == ([], {"billing": "invoices and tax"})
    assert (root.priority, root.complexity, root.size, root.title) == ("P1", "mid", "L", "Export invoices")
    assert (root.criteria, root.commands) == ("a month exports", ("pytest tests/a", "ruff check"))
    assert (root.regression, root.ref, root.depends) == ("pytest", "docs/a.md#csv", ("TASK-009", "FIX-008"))
    assert (root.origin, root.lane, root.branch) == ("FIX-008", "billing", "todo/FEAT-007-export")
    assert (root.span, root.extent, child.parent, child.marker) == ((9, 12), (9, 17), root, "/")
    assert list(child.state.values()) == ["1/3", "88 passing", "high", "a leak", "build"]
    assert blocked.blocked == ("rates unknown", "n/a (manual)", "get the table")


@pytest.mark.parametrize(
    ("content", "criteria", "commands"),
    [
        ("`a` `b`", "", ("a", "b")),
        ("it works; `a`; `b` and `c`.", "it works", ("a", "b", "c")),
        ("`a` passes", "`a` passes", ("a",)),
        ("`a` passes and `b` too", "`a` passes and `b` too", ("a", "b")),
        ("run `a` then `b`", "run `a` then", ("a", "b")),
        ("one; `a`; two; `b`", "one; `a`; two", ("b",)),
        ("`a` is quiet; `b`, `c`; regression: `d`", "`a` is quiet", ("b", "c")),
        ("no word from `a`; `b`", "no word from `a`", ("b",)),
        ("these are quiet: `a`, `b`; `c`", "these are quiet: `a`, `b`", ("c",)),
        ("`a` is quiet: `b`", "`a` is quiet:", ("b",)),
        ("`a` is quiet. `b`.", "`a` is quiet.", ("b",)),
        ("`a` is quiet; `b` passes", "`a` is quiet; `b` passes", ("b",)),
        ("it works; `a` (unlike `b`)", "it works; `a` (unlike `b`)", ("a",)),
        (r"a \`tick\`; ``a `b` c``", "a `tick`", ("a `b` c",)),
    ],
)
def test_where_commands_follow_the_criteria_only_they_are_commands(content, criteria, commands):
    task = parse_tree(typed("lint is clean; `ruff check`", content)).tasks[-1]
    assert (task.criteria, task.commands) == (criteria, commands)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + FULL.replace("\n", "\r\n"),
        FULL.replace("\n", "  \n\n").rstrip(),
        typed("mid · L · Export invoices", "mid\n      · L · Export\n      invoices"),
        typed("`ruff check`; regression: ", "`ruff\n    check`; regression:\n    "),
        typed("Tidy up", "Tidy <!-- ask · first --> up"),
        typed("Tidy up", "Tidy&#32;up"),
        typed("  - Links", "  <!-- a note\n  - Owner: me -->\n  - Links"),
        typed("- [!]", "```\n- [ ] **FEAT-007** · x\n```\n- [!]"),
        "<!-- generated -->\n" + FULL,
        typed("# Active Backlog", "Active Backlog\n====="),
    ],
)
def test_layout_changes_nothing(text):
    assert (faults(text), meaning(text)) == ([], meaning(FULL))


SLIPS = [
    ("- [!]", "* [!]", "I3:18"),
    ("  - Done when: totals", "  + Done when: totals", "I3:19"),
    ("[x]", "[X]", "I3:13"),
    ("  - Links", "  -Links", "I3:11"),
    ("  - State: branch", "  State: branch", "I3:12"),
    ("  - Blocked", "  -\u00a0Blocked", "I3:20"),
    ("  - [/]", "  -[/]", "I3:15"),
    ("[ ] **TASK", "[] **TASK", "I3:21"),
    ("[ ] **TASK", "**TASK", "I3:21"),
    ("\n- [!]", "\n-[!]", "I3:18"),
    ("[/]", r"\[/\]", "I3:15"),
    ("**FIX-008** · P0 · mid · ", "FIX-008 | p0 | Mid | ", "I3:18"),
    ("**FIX-008** · P0 · mid · ", "__fix-008__ • P0 • mid • ", "I3:18"),
    ("**FIX-008** · P0 · mid · ", "**FIX-008**\u00a0·\u00a0P0·mid · ", "I3:18"),
    ("low · S · ", "low · s · ", "I3:13"),
    ("low · S · ", "low · S - ", "I3:13"),
    ("Done when: totals", "done when: totals", "I3:19"),
    ("Done when: totals", "**Done when:** totals", "I3:19"),
    ("Done when: totals", "Done when:totals", "I3:19"),
    ("csv · Depends: TASK-009, FIX-008 · From", "csv - depends: task-009 FIX-008 | From", "I3:11"),
    ("csv · Depends", "csv • Depends", "I3:11"),
    ("Lane: billing", "Lane: Billing", "I3:11"),
    (
        "attempts 1/3; baseline 88 passing; tier: high",
        "Attempts: 1/3;baseline 88 Passing; Tier: HIGH",
        "I3:17",
    ),
    ("next: build\n", "next: Build;\n", "I3:17"),
    ("→ n/a (manual) →", "-> n/a (manual) →", "I3:20"),
    ("  - Done when: totals", "\t- Done when: totals", "I3:19"),
    ("    - Done when: columns", "\t- Done when: columns", "I3:14"),
    ("  - Done when: totals", "- Done when: totals", "I3:19"),
    ("  - [x]", "    - [x]", "I8:13"),
    ("  - [x]", "- [x]", "I8:13"),
    ("- [ ] **TASK", "  - [ ] **TASK", "I8:21"),
    (
        "  - [x] **FEAT-007.1** · low · S · Write the header\n",
        "    - [x] **FEAT-007.1** · low · S · Write the header\n  ",
        "I8:13",
    ),
    ("Active Backlog", "active backlog", "I6:1"),
    ("## 🌳 Task Tree", "### 🌳 task tree", "I6:7"),
    ("- billing", "* Billing", "I6:5"),
]


@pytest.mark.parametrize(("old", "new", "fault"), SLIPS)
def test_a_slip_is_one_fault_with_one_fix(old, new, fault):
    text = typed(old, new)
    assert faults(text) == [fault]
    assert parse_tree(text).faults[0].fixable
    assert meaning(text) == meaning(FULL)
    assert edit.tidy(text) == FULL


@pytest.mark.parametrize("indent", ["    ", "\t"])
def test_wider_indents_are_mended(indent):
    text = re.sub(r"(?m)^(?:  )+", lambda found: indent * (len(found[0]) // 2), FULL)
    assert (meaning(text), edit.tidy(text)) == (meaning(FULL), FULL)


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("[!]", "[?]", "I3:18"),
        ("**FEAT-007** ·", "**FEAT-07** ·", "I3:9"),
        ("**FEAT-007** · P1 · mid · L · ", "", "I3:9"),
        ("**FIX-008** · P0 · mid · ", "", "I3:18"),
        ("**FEAT-007.1** · low · S · ", "", "I3:13"),
        ("**FIX-008** · P0 · mid · Round tax", "**FIX-008**", "I3:18"),
        ("P0", "P5", "I3:18"),
        ("P0 · mid", "mid · P0", "I3:18"),
        (" · Round tax", "", "I3:18"),
        ("Done when: totals", "Done wen: totals", "I3:19"),
        ("Done when: totals", "Test: totals", "I3:19"),
        ("Blocked:", "Blocker:", "I3:20"),
        ("`pytest tests/d`", "`pytest tests/d", "I3:19"),
        ("`pytest tests/d`", "regression: `pytest`", "I3:19"),
        ("`pytest tests/d`\n", "`pytest tests/d`\n  - Done when: again; `pytest`\n", "I3:20"),
        ("`pytest tests/d`\n", "`pytest tests/d`\n  - [ ] a note\n", "I3:20"),
        ("[!]", "[ ]", "I3:20"),
        ("get the table", "", "I3:20"),
        ("Depends: TASK-009", "Depends: soon", "I3:11"),
        ("From: FIX-008", "Team: me", "I3:11"),
        ("From: FIX-008", "Ref: b.md", "I3:11"),
        ("Lane: billing", "Lane: bill ing", "I3:11"),
        ("tier: high", "tier: top", "I3:17"),
        ("tier: high", "attempts 2/3", "I3:17"),
        ("tier: high", "mood: good", "I3:17"),
        ("- [!]", "  - Links: Lane: x\n- [!]", "I3:18"),
        ("- [!]", "Two lines\nof prose.\n- [!]", "I3:18"),
        ("- [!]", "<!-- never closed\n- [!]", "I3:18"),
        ("- [!]", "```\n- [!]", "I3:18"),
        ("- [ ] **TASK", "<!-- note --> - [ ] **TASK", "I3:21"),
        ("Tidy up", "Tidy <!-- up", "I3:21"),
        ("**FEAT-007.1**", "**FEAT-009.1**", "I8:13"),
        ("**FEAT-007.1**", "**FEAT-010**", "I8:13"),
        ("**TASK-009** · P2", "**TASK-009.1**", "I8:21"),
        ("# Active Backlog\n", "", "I6:1"),
        ("## 🌳 Task Tree", "## Tasks", "I6:7"),
        ("Active Backlog", "Ledger", "I6:1"),
        ("# Active", "<!-- open\n# Active", "I3:1"),
        ("and tax", "<!-- and tax", "I6:5"),
        ("- [!]", "## Planes\n- [!]", "I6:18"),
        ("## 🌳 Task Tree\n\n", "", "I6:7"),
        ("- billing: invoices and tax", "- billing", "I6:5"),
        ("and tax\n", "and tax\n- billing: again\n", "I6:6"),
        ("- [ ] **TASK", "## Done\n- shipped\n- [x] more\n- [ ] **TASK", "I6:21"),
    ],
)
def test_a_mistake_is_one_fault(old, new, fault):
    text = typed(old, new)
    assert faults(text) == [fault]
    assert not parse_tree(text).faults[0].fixable


def test_a_fourth_level_is_reported_at_its_top():
    lines = [
        f"{'  ' * n}- [ ] **TASK-009{'.1' * n}** · low · x\n{'  ' * n}  - Done when: `a`\n"
        for n in range(1, 5)
    ]
    assert faults(FULL + "".join(lines)) == ["I8:27"]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "notes\n",
        "# TODO\n\n- [ ] FEAT-001 write\n",
        FULL.replace("🌳 Task Tree", "In Progress") + "\n## Ready\n",
    ],
)
def test_other_files_are_no_task_tree(text):
    tree = parse_tree(text)
    assert (tree.is_task_tree, tree.tasks, tree.faults) == (False, [], [])


def test_any_slips_together_are_fixed_once_and_lose_nothing():
    random = Random(2)
    for _ in range(200):
        text = FULL
        for old, new, _ in random.sample(SLIPS, 5):
            text = text.replace(old, new, 1)
        assert edit.tidy(text) == FULL


def mangled(random):
    lines = FULL.split("\n")
    for _ in range(random.randint(1, 2)):
        at = random.randrange(len(lines))
        cut = random.randint(0, len(lines[at]))
        changes = (
            [],
            [lines[at], random.choice(lines)],
            [lines[at][:cut] + random.choice(HOSTILE) + lines[at][cut:]],
        )
        lines[at : at + 1] = random.choice(changes)
    return "\n".join(lines)


def test_fixing_any_file_settles_and_keeps_its_words():
    def letters(text):
        return sorted(filter(str.isalpha, text.lower().replace("[x]", "")))

    random = Random(3)
    for text in (mangled(random) for _ in range(1500)):
        fixed = edit.order_states(edit.resize_all(edit.tidy(text)))
        assert edit.tidy(fixed) == fixed
        tasks = [edit.tidy(text).partition("Task Tree")[2], text.partition("Task Tree")[2]]
        assert letters(tasks[0]) == letters(tasks[1])


def test_reusing_unchanged_roots_gives_the_same_tree():
    def facts(tree):
        tasks = [
            vars(one)
            | {"parent": one.parent and one.parent.line, "children": [child.line for child in one.children]}
            for one in tree.tasks
        ]
        return (
            tasks,
            [root.line for root in tree.roots],
            [vars(one) for one in tree.faults],
            tree.lanes,
            tree.repairs,
            tree.lines,
        )

    random = Random(4)
    for text in (mangled(random) for _ in range(1500)):
        parse_tree.cache_clear()
        parse_tree(FULL)
        tree = parse_tree(text)
        assert facts(tree) == facts(read_file(text))
        assert tree.by_id == {task.id: task for task in reversed(tree.tasks)}
    assert parse_tree(FULL).tasks[0] is parse_tree(typed("Tidy up", "Tidy")).tasks[0]
