"""What a reader sees in a release, and which changes of it are only corrections."""

import random

import pytest

from todo_lint.formats.changelog.corrections import is_correction
from todo_lint.formats.changelog.edit import remove_entry
from todo_lint.formats.changelog.model import parse_changelog
from todo_lint.formats.changelog.reading import library_reading, plain_reading, reading

CORRECTIONS = """
recieve > receive; teh > the; a > an; its > it's; seperate > separate; acomodate > accommodate; fix > fixed
dosen't > doesn't; cant > can't; can not > cannot; log in > login; non blocking > non-blocking
github > GitHub; one, two > one two.; word > **word**; _word_ > word; use --force > use `--force`
HTPT > HTTP; (#12 > (#12); imutable > immutable; neccesary > necessary; 2 row > 2 rows
“so” > "so"; a - b > a — b; __init__ > `__init__`
"""
CHANGES = """
safe > unsafe; valid > invalid; sync > async; enable > disable; import > export; increase > decrease
upload > unload; can > can't; now > not; ever > never; on > off; on > no; min > max; minor > major; get > set
mail > fax; CSV > TSV; HTTP > HTTPS; getter > setter; 10 > 100; 1.5 > 15; 1.5 > 1,5; 1 > -1; .5 > 5; v2 > v3
`run` > `Run`; `a.b` > `a,b`; `recieve` > `receive`; `f` > `f()`; C++ > C; a < b > a = b; a != b > a = b
expand_tab > expand_tabs; in 5 ms > in 5 s; 8Hz > 8kHz
--all > -all; rows > ~~rows~~; rows > all rows; the the > the; a b > b a; 支持 > 不支持; `a` `b` > `b` `a`
"""


def pairs(table):
    return [pair.split(" > ") for line in table.strip().split("\n") for pair in line.split("; ")]


@pytest.mark.parametrize(("table", "expected"), [(CORRECTIONS, True), (CHANGES, False)], ids=["yes", "no"])
def test_a_correction_is_told_from_a_change_in_either_direction(table, expected):
    readings = [[reading([f"- Keep {text} here"]) for text in pair] for pair in pairs(table)]
    wrong = [
        (old, new)
        for old, new in readings
        if {is_correction(old, new), is_correction(new, old)} != {expected}
    ]
    assert wrong == []


def test_plain_text_reads_as_the_library_reads_it():
    words = ["word", "é", "a_b", "`c<`", "**b c:**", "*(e)*", "_e_", "[t](u/v)", "[`t`](u)", "[r]"]
    others = ["1.", "\n", "\n  ", *"*_`[]()!:#-&=.<|~\\", *" " * 12]
    choose, plain = random.Random(1), 0
    for _ in range(3000):
        parts = choose.choices(["- ", "*   ", "", "### "]) + choose.choices(words)
        text = "".join(parts + choose.choices(words + others, k=4))
        if (seen := plain_reading(lines := text.split("\n"))) is not None:
            assert seen == library_reading(lines), text
            plain += 1
    assert plain > 300


def test_one_bullet_may_archive_several_tasks():
    first = "**TASK-011** (docs): Drift. Validated: `a. **FIX-001** (fix): b`."
    second = "**TASK-010** (test): Fixtures. Validated: `c`. Includes: TASK-010.1."
    text = f"## Unreleased\n\n- {first} {second}\n- See **TASK-009** (fix): a mention.\n"
    archive = parse_changelog(text)
    assert [(entry.ids, entry.title, len(entry.validated)) for entry in archive.archived()] == [
        (("TASK-011",), "Drift", 1),
        (("TASK-010", "TASK-010.1"), "Fixtures", 1),
    ]
    assert archive.archive_entry("TASK-010.1").id == "TASK-010"
    assert remove_entry(text, "TASK-011") == text.replace(f"{first} ", "")
    assert remove_entry(text, "TASK-010") == text.replace(f" {second}", "")
