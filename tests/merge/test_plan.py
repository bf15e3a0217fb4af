import random

import pytest

from todo_lint.formats.plan import edit
from todo_lint.formats.plan.model import parse_plan
from todo_lint.merge.files import merge_backlog_file
from todo_lint.merge.plan import merge_plan
from todo_lint.repo.settings import Settings

STORAGE = "## Phase 1: Storage\n> Goal: saved\n\n- [ ] a\n- [ ] FEAT-001 b\n- [ ] c\n"
EXPORT = "## Phase 2: Export\n> Goal: sent\n\n- [ ] a\n- [ ] d\n"
BASE = f"# TODO — Ledger\n\n{STORAGE}\n{EXPORT}"
SWAP = (f"{STORAGE}\n{EXPORT}", f"{EXPORT.replace('2', '1')}\n{STORAGE.replace('Phase 1', 'Phase 2')}")
TICK_B, TICK_C = ("[ ] FEAT", "[x] FEAT"), ("[ ] c", "[x] c")


def changed(text, *changes):
    for old, new in changes:
        assert old in text
        text = text.replace(old, new, 1)
    return text


def phase(label, title):
    return "] d\n", f"] d\n\n## Phase {label}: {title}\n> Goal: g\n\n- [ ] {title}\n"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (TICK_B, TICK_C),
        (TICK_B, ("001 b", "001 reworded")),
        (TICK_B, ("- [ ] c\n", "")),
        (TICK_C, ("] c\n", "] c\n- [ ] e\n")),
        (("[ ] a", "[-] a"), ("saved", "kept")),
        (("saved\n", "saved\n> Depends: none\n"), ("Storage", "Disk")),
        (("] c\n", "] c\n- [ ] sibling\n"), ("] c\n", "] c\n  - [ ] child\n")),
        (("] d\n", "] d\n\n### Phase 2.1: Part\n\n- [ ] p\n"), ("] d\n", "] d\n- [ ] e\n")),
        (phase(4, "Four"), phase(3, "Three")),
        (SWAP, TICK_C),
        (TICK_C, ("] c\n", "] c, with more words\n")),
        (("- [ ] c\n\n" + EXPORT, f"\n{EXPORT}- [ ] c\n"), TICK_C),
    ],
)
def test_separate_changes_both_land(one, other):
    ours, theirs = changed(BASE, one), changed(BASE, other)
    assert merge_plan(BASE, ours, theirs) == merge_plan(BASE, theirs, ours) == changed(ours, other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (TICK_B, ("[ ] FEAT", "[-] FEAT")),
        (TICK_C, ("- [ ] c\n", "")),
        (TICK_C, ("] c", "] something else")),
        (("] c", "] one wording"), ("] c", "] another")),
        (("saved", "kept"), ("saved", "stored")),
        (("] c\n", "] e\n"), ("] c\n", "] c\n- [ ] e\n")),
        (("] c\n", "] c\n```\n"), ("] d\n", "] d\n- [ ] e\n")),
        (("sent\n", "sent\n> Depends: Phase 1\n"), ("sent\n", "sent\n> Depends: none\n")),
        (("Storage", "Disk"), ("Storage", "Files")),
        (phase(3, "One"), phase(3, "Another")),
        (phase(3, "Three"), ("Phase 2", "Phase 3")),
        (("\n" + EXPORT, ""), ("] d\n", "] d\n- [ ] e\n")),
        (("] c\n", "] c\n- [ ] FIX-002 e\n"), ("] d\n", "] d\n- [ ] FIX-002 e\n")),
        (("> Goal: sent\n", ""), ("> Goal: sent", "### Phase 2.1: Part\n> Goal: sent")),
        (SWAP, ("sent\n", "sent\n> Depends: Phase 1\n")),
    ],
)
def test_true_conflicts(one, other):
    ours, theirs = changed(BASE, one), changed(BASE, other)
    assert merge_plan(BASE, ours, theirs) is merge_plan(BASE, theirs, ours) is None


@pytest.mark.parametrize(
    ("old", "new", "merges"),
    [
        ("Chose the schema", "Choose the schema", True),
        ("Choose the schema", "Choose the invoice schema", True),
        ("Write the migration", "Write the rollback", False),
    ],
)
def test_a_tick_follows_a_rewording_but_not_a_replacement(old, new, merges):
    base, ours, theirs, both = (
        changed(BASE, ("[ ] c", box)) for box in (f"[ ] {old}", f"[x] {old}", f"[ ] {new}", f"[x] {new}")
    )
    assert merge_plan(base, ours, theirs) == merge_plan(base, theirs, ours) == (both if merges else None)


@pytest.mark.parametrize("line", ["- [ ] other", "<!-- a note -->"])
def test_a_continuation_is_never_doubled(line):
    base, ours, theirs = (
        changed(BASE, ("] c\n", f"] c\n{between}  continued\n"))
        for between in ("", "- [ ] one\n", f"{line}\n")
    )
    assert merge_plan(base, ours, theirs) is merge_plan(base, theirs, ours) is None


def test_both_sides_move_boxes():
    def plan(order):
        return "## Phase 1\n" + "".join(f"- [ ] {letter}\n" for letter in order)

    assert merge_plan(plan("abcd"), plan("bacd"), plan("abdc")) == plan("badc")
    assert merge_plan(plan("abc"), plan("bac"), plan("acb")) is None


def test_both_sides_begin_the_same_plan():
    start = edit.add_phase(edit.empty("Ledger"), "1", "Work", "done")
    ours, theirs = (edit.add_box(start, "1", task_id, "New") for task_id in ("FIX-001", "FIX-002"))
    assert merge_plan("", ours, theirs) == merge_plan(start, ours, theirs) == ours + "- [ ] FIX-002 New\n"


def test_a_formatter_on_one_side_is_no_conflict():
    def formatted(text):
        return "\ufeff" + text.replace("- [", "* [").replace("\n>", "\n\n>").replace("\n", "\r\n")

    ticked = changed(BASE, TICK_C)
    assert merge_plan(BASE, ticked, formatted(BASE)) == formatted(ticked)
    removed = changed(BASE, ("- [ ] c\n", ""))
    assert merge_plan(BASE, removed, formatted(BASE)) == formatted(removed)


@pytest.mark.parametrize("seed", range(10))
def test_no_box_or_tick_is_lost_or_doubled(seed):
    chance = random.Random(seed)

    def write(boxes):
        return "# TODO — Ledger\n" + "".join(
            f"\n## Phase {label}: Work\n> Goal: done\n\n"
            + "".join(f"- [{mark}] {name}\n" for name, (place, mark) in boxes.items() if place == label)
            for label in "123"
        )

    def box(number):
        return chance.choice([f"step {number}", f"FEAT-{number:03}"]), (chance.choice("123"), " ")

    for _ in range(30):
        base = dict(map(box, range(chance.randrange(12))))
        sides, expected = [dict(base), dict(base)], dict(base)
        for name, (place, _) in base.items():
            side, action = chance.choice(sides), chance.choice(["keep", "x", "-", "both", "remove"])
            for boxes in (side, expected, *sides * (action == "both")):
                if action == "remove":
                    del boxes[name]
                elif action != "keep":
                    boxes[name] = place, action.replace("both", "x")
        for name, value in map(box, range(100, 100 + chance.randrange(5))):
            chance.choice(sides)[name] = expected[name] = value

        merged = parse_plan(merge_plan(write(base), *map(write, sides)))
        found = [(one.text, (phase.label, one.mark)) for phase in merged.phases for one in phase.boxes]
        assert sorted(found) == sorted(expected.items())
        for side in sides:
            order = [one.text for one in parse_plan(write(side)).boxes if one.text in expected]
            assert [name for name, _ in found if name in side] == order


HEAD = "| Req | Requirement | Tasks | Verification |\n|---|---|---|---|\n"
TABLE = HEAD + "| R1 | a | FIX-001 | |\n| R2 | b | FIX-002 | |\n"
FILL_1, FILL_2 = ("001 | |", "001 | `one` |"), ("002 | |", "002 | `two` |")


@pytest.mark.parametrize(
    ("path", "base"),
    [("docs/RTM.md", TABLE), ("README.md", f"# App\n\n```\ncode\n```\n\n## RTM\n\n{TABLE}\nEnd.\n")],
)
def test_the_matrix_merges_by_row_and_cell(path, base):
    def merged(one, other):
        return merge_backlog_file(path, Settings(), base, changed(base, one), changed(base, other))

    for other in (FILL_2, ("| a |", "| reworded |"), ("| R2", "| R3 | c | | |\n| R2")):
        assert merged(FILL_1, other) == changed(base, FILL_1, other)
    assert merged(FILL_1, ("001 | |", "001 | `other` |")) is None


def test_which_files_are_merged():
    ours, theirs = changed(BASE, TICK_B), changed(BASE, TICK_C)
    plan = Settings.plan
    assert merge_backlog_file(plan, Settings(), BASE, ours, theirs) == changed(ours, TICK_C)
    assert merge_backlog_file(plan, Settings(), BASE, ours, theirs + "<" * 7 + " HEAD\n") is None
    assert merge_backlog_file("README.md", Settings(), BASE, ours, theirs) is None
