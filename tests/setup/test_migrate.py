import pytest

from todo_lint.formats.tree.parse import parse_tree

CHECKLIST = """\
# TODO

Some words about this list.

<!-- - [ ] hidden -->

## High priority

- [ ] Export **invoices** as `CSV`
  - ask accounting first
  - [x] Choose the columns
  - [ ] Write the header; `pytest tests/test_header.py`
    - [ ] Quote it
      - [ ] Even deeper
- [x] Print invoices
  - [ ] Leftover

## Bugs

* [ ] (P2) Totals are off by a cent when the
  currency has no decimals
* [ ] ~~Never mind~~
* [-] Nor this

```
- [ ] an example
```

## Notes

- We use tabs
"""
BOARD = """\
# Active Backlog

## 📋 Ready

- [ ] **FEAT-007** · P0 · Export invoices
  - Done when: a month exports; `pytest tests/export`
  - Depends: FIX-003, TASK-099
- [ ] Update the manual

## 🚧 In Progress

- [/] FIX-003: Round tax
  - Priority: low
  - Verify: pytest tests/test_tax.py
- [ ] Mail invoices

## Blocked

- [ ] Import rates
  - Blocked: no access
  - Test: `make test`

## Done

- Print invoices
"""
SECTIONS = """\
# ✅ Plans — DONE soon

Rules we keep:

- Small modules

## 1. Export — DONE

- [ ] Left behind

### Follow-ups

- [ ] Zip it

## 2. 🔎 Search ✅

- Indexes
  - [ ] Authors, also in
    Latin script
    Owner: ann

## Definition of done

- [ ] Reviewed

## Non-goals

- [ ] A web app
"""
CASES = {
    "checklist": (
        CHECKLIST,
        [
            "FEAT-001 P0 Export invoices as `CSV`",
            "FEAT-001.1 Write the header; `pytest tests/test_header.py`",
            "FEAT-001.1.1 Quote it",
            "FEAT-001.1.2 Even deeper (Quote it)",
            "FEAT-002 P0 Leftover (Print invoices)",
            "FIX-003 P2 Totals are off by a cent when the currency has no decimals",
        ],
    ),
    "board": (
        BOARD,
        [
            "FIX-003 P2 Round tax <pytest tests/test_tax.py>",
            "FEAT-100 P1 Mail invoices",
            "FEAT-007 P0 Export invoices <pytest tests/export> FIX-003",
            "TASK-101 P1 Update the manual",
            "! FEAT-102 P1 Import rates (Blocked) <make test>",
        ],
    ),
    "sections": (
        SECTIONS,
        [
            "FEAT-001 P1 Zip it (Follow-ups)",
            "FEAT-002 P1 Authors, also in Latin script (Indexes) ann",
            "FEAT-003 P1 Reviewed (Definition of done)",
        ],
    ),
    "no boxes": (
        "1. One\n   - A remark\n2. Fix two\n3. ✅ Three\n\n## Tools\n\n- http://example.com\n\n"
        "## Notes\n\n- Five\n\n## High scores\n\n- Add six\n",
        ["FEAT-001 P1 One", "FIX-002 P1 Fix two", "FEAT-003 P1 Add six (High scores)"],
    ),
    "no bullets": ("-\xa0[\xa0]\xa0One\n[x] Two\n-[ ] Three\n", ["FEAT-001 P1 One", "FEAT-002 P1 Three"]),
    "numbered on": (
        "Prices\n1. One\n\nRisk\n2. Two\n\n## Finished TODO's:\n\n### May\n\n- Three\n",
        ["FEAT-001 P1 One (Prices)", "FEAT-002 P1 Two (Risk)"],
    ),
    "loosely typed": (
        "Window\n    * Size\n    * Place\n\nOne file\n",
        ["FEAT-001 P1 Window", "FEAT-001.1 Size", "FEAT-001.2 Place", "FEAT-002 P1 One file"],
    ),
    "tight headings": (
        "###Cart\n* Sort\n###Shelf\n* Sort\n* Fill (done)\n* Dust [x]\n",
        ["FEAT-001 P1 Sort (Cart)", "FEAT-002 P1 Sort (Shelf)"],
    ),
    "ticked off a plain list": ("* One\n\n[x] Two\n[x] Three\n", ["FEAT-001 P1 One"]),
    "ticked off plain lines": ("One\n[x] Two\n", ["FEAT-001 P1 One"]),
    "marked lines": (
        "TODO: One with\n- data\n- logs\nTODO: Two\n\nTODO:\n- Three\n",
        ["FEAT-001 P1 One with", "FEAT-002 P1 Two", "FEAT-003 P1 Three"],
    ),
    "large print": ("# TODO\n## - One\n## - Two\n", ["FEAT-001 P1 One", "FEAT-002 P1 Two"]),
    "words for boxes": (
        "- [DONE] One\n- [WIP] Two\n- Three - DONE\n- [Done](http://example.com) page\n",
        ["FEAT-001 P1 Two", "FEAT-002 P1 Done (<http://example.com>) page"],
    ),
    "marked headings": ("# TODO: Shop\n- One\n# TODO: Two\n", ["FEAT-001 P1 One", "FEAT-002 P1 Two"]),
    "a sentence above": (
        "# A\n## Types\nTo use it, two things are required:\n- One\n",
        ["FEAT-001 P1 One (Types)"],
    ),
    "explained": (
        "- Mail\n\tMake it plainer\n- TODO: Port to\n  Windows\n",
        ["FEAT-001 P1 Mail", "FEAT-002 P1 Port to Windows"],
    ),
    "described": (
        "## Workflow\n\nAlways:\n1. Ask\n\n"
        "## 1. It hangs\n- **Problem**: no end\n- **Impact**: bad\n## Next\n- Two\n",
        ["FEAT-001 P1 It hangs", "FEAT-002 P1 Two"],
    ),
    "labelled lines": (
        "Cart：\n\nOne\n\nShelf:\n\nTwo\n",
        ["FEAT-001 P1 One (Cart)", "FEAT-002 P1 Two (Shelf)"],
    ),
    "typeset": ("Stack: C\n● One\nmore\n•Two\n", ["FEAT-001 P1 One more", "FEAT-002 P1 Two"]),
    "indented": ("# TODO\n\n    - [ ] One\n    - [x] Two\n", ["FEAT-001 P1 One"]),
    "plain lines": ("One\nTwo\n", ["FEAT-001 P1 One", "FEAT-002 P1 Two"]),
    "prose": (f"# TODO\n\n{'Nothing yet, ' * 6}\nand nothing soon.\n", []),
    "labels": ("Done:\n- One\n\nLater:\n- Two\n", ["FEAT-001 P2 Two (Later)"]),
    "labels above boxes": (
        "High:\n- [ ] One\n\nLow\n- [ ] Two\n\nServer\n[ ] Three\n\n(Unsorted)\n\n- [ ] Four\n",
        ["FEAT-001 P0 One", "FEAT-002 P2 Two", "FEAT-003 P1 Three (Server)", "FEAT-004 P1 Four (Unsorted)"],
    ),
    "table": (
        "| Task | Status | Priority |\n|-|-|-|\n| One | done | low |\n| Two | open | high |\n",
        ["FEAT-001 P0 Two"],
    ),
    "headings": (
        "## Ready\n\n### FEAT-004: One\n\nDone when: `go test ./...`\n\n### FEAT-004: Two\n",
        ["FEAT-004 P1 One <go test ./...>", "FEAT-005 P1 Two"],
    ),
    "code that is no check": (
        "- [ ] Move from `nose2` to `pytest`\n- [ ] Wipe\n  - Test: `sudo rm -rf x`, `true`\n",
        ["FEAT-001 P1 Move from `nose2` to `pytest`", "FEAT-002 P1 Wipe"],
    ),
    "markup": (
        "- [ ] L · Vec<T> in __init__.py; [see](http://example.com) → x\n",
        ["FEAT-001 P1 L · Vec<T> in __init__.py; see (<http://example.com>) → x"],
    ),
    "a circle": (
        "- [ ] FIX-001 A\n  - Depends: FIX-002\n- [ ] FIX-002 B\n  - Depends: FIX-001\n",
        ["FIX-001 P1 A", "FIX-002 P1 B"],
    ),
}


TITLES = {
    "headings alone": ("# TODO\n## 1. Sort\n## Fill it\n## Dust it - DONE\n", ["Sort", "Fill it"]),
    "explained headings": (
        "# Shop\nIt sells.\n## Broken images\nAll of them.\n\nSince May.\n## Cart\nSort it.\n"
        "## Design notes\nUse tabs.\n## New shelf\nFill\nDust\n",
        ["Broken images", "Sort it (Cart)", "Fill (New shelf)", "Dust (New shelf)"],
    ),
    "text among lists": (
        "## Cart\nIt is slow\nand old\n\n- Sort\n## Code analysis\n- Lint\n## Get help\nAsk us.\n## Empty\n",
        ["Sort (Cart)", "Lint (Code analysis)"],
    ),
    "lines beside a list": ("One\nTwo\nIt is urgent.\nCart:\n* Three\n", ["One", "Two", "Three (Cart)"]),
    "ticks in boxes": ("- [✅] A\n- [✔️] B\n- [ ] Run it with\n  -v on\n", ["Run it with -v on"]),
    "a box with no words": ("- One\n- [ ]\n", ["One"]),
    "described, with steps": (
        "## Faster saves\nIt is slow.\n\nDone:\n- Measure\n\nThen:\n- Cache\n## Dark mode\nAsked for.\n",
        ["Faster saves", "> Cache", "Dark mode"],
    ),
    "names of code": ("## Tests\n- `sort()`\n## Rest\n- Two\n", ["`sort()` (Tests)", "Two (Rest)"]),
    "boxes that contradict a heading": (
        "## Completed\n### One\n- [x] A\n### Two\n- [ ] B\n## Done\n### May\n- [ ] C\n",
        ["B (Two)"],
    ),
    "numbered headings": (
        "## 1. Renew it\n## 2. Wrap lines\nExample:\n```\na\n```\n## 3. Draw it\n- Wires\n",
        ["Renew it", "Wrap lines", "Draw it"],
    ),
    "a heading with no words": ("##\n- One\n## Done\n- Two\n", ["One"]),
    "one line": ("rename it\n", ["rename it"]),
    "indents alone": (
        "Cart\n\n    Sort\n        By name\n        By age\n    Fill\nShelf\n",
        ["Cart", "> Sort", "> > By name", "> > By age", "> Fill", "Shelf"],
    ),
    "tight bullets": (
        "-One\n\t-Part\n\t-Rest\n\n1.两个\n2、Three\n",
        ["One", "> Part", "> Rest", "两个", "Three"],
    ),
    "a label ends at the next list's introduction": (
        "Cart\n1. Sort\n\nThe shelf needs more care than it gets.\n1. Dust\n",
        ["Sort (Cart)", "Dust"],
    ),
    "links": ("- http://example.com/1\n## Reading\n- http://example.com/2\n", ["<http://example.com/1>"]),
    "said to be done": (
        "- (FINISHED) A\n- B - DONE in May\n- C\n  - **done**\n"
        "- Done:\n  - D\n- Completed\n  - E\n- Add DONE\n",
        ["Add DONE"],
    ),
    "remarks": ("- Cache the prices\n  - they rarely change\n  - maybe Redis?\n", ["Cache the prices"]),
    "a name above a list": (
        "- Cart (new)\n  - Sort it\n    - by name\n  - Empty it\n- High priority\n  - Dust\n",
        ["Cart (new)", "> Sort it", "> Empty it", "High priority", "> Dust"],
    ),
    "words without spaces": (
        "- 缓存商品价格\n  - 甲\n  - 乙\n- 前端\n  - 丙\n  - 丁\n",
        ["缓存商品价格", "前端", "> 丙", "> 丁"],
    ),
    "steps that are ticked off": ("- Move the shop\n  - ~~Pack~~\n  - Drive\n", ["Move the shop", "> Drive"]),
    "steps that are all ticked off": (
        "- Move the shop\n  - ~~Pack~~\n  - Drive\n    - ~~Fuel~~\n- TODO: Paint\n  - ~~Sand~~\n",
        ["Paint"],
    ),
    "a name above groups": (
        "- Admin pages\n  - Stats\n    - Hits\n    - Words\n  - Spam\n",
        ["Admin pages", "> Stats", "> > Hits", "> > Words", "> Spam"],
    ),
    "indented numbers": ("    1) One\n    2) Two\n", ["One", "Two"]),
    "a command beside a list": ("- Time it\n\npython3 run.py -n 1\n\nsort it\n", ["Time it", "sort it"]),
    "a step with a field": (
        "- Move the shop\n  - Pack\n    - Status: done\n  - Drive\n",
        ["Move the shop", "> Drive"],
    ),
    "a heading that is a sentence": (
        "## The cart forgets its goods after a reload\n- only in Safari\n"
        "## Features that we want before the spring sale\n- Sort\n"
        "## What we want before the spring sale:\n- Fill\n",
        [
            "The cart forgets its goods after a reload",
            "Sort (Features that we want before the spring sale)",
            "Fill (What we want before the spring sale)",
        ],
    ),
    "stars for depth": (
        "* Cart\n** Sort\n*** by name\n** Fill\n\n* * *\n\n* Dust it\n* * gently\n",
        ["Cart", "> Sort", "> Fill", "Dust it"],
    ),
    "other languages": (
        "## Erledigt\n- A\n## 已完成\n- [ ] B\n## Готово к показу\n- [ ] C\n## 完成登录\n- [ ] D\n",
        ["C (Готово к показу)", "D (完成登录)"],
    ),
    "html": (
        "<details><summary>Done</summary>\n\n- A\n\n</details>\n\n<ul><li>B</li><!-- <li>C --></ul>\n",
        ["B"],
    ),
}


def migrated(place, text):
    place.write({"TODO.md": text})
    place.flow("init", "--migrate")
    assert place.read("docs/plans/TODO-original.md") == text
    return parse_tree(place.read("TODO.md"))


def outline(tree):
    def words(task):
        commands = [f"<{command}>" for command in task.commands]
        return [task.marker.strip(), task.id, task.priority, task.title, *commands, *task.depends, task.owner]

    return [" ".join(filter(None, words(task))) for task in tree.tasks]


@pytest.mark.parametrize(
    "style", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")], ids=["lf", "crlf"]
)
@pytest.mark.parametrize(("text", "expected"), CASES.values(), ids=CASES)
def test_what_a_file_becomes(folder, text, expected, style):
    tree = migrated(folder, style(text))
    assert (outline(tree), tree.faults) == (expected, [])


@pytest.mark.parametrize(("text", "expected"), TITLES.values(), ids=TITLES)
def test_the_shape_of_a_file_says_what_is_a_task(folder, text, expected):
    assert ["> " * task.level + task.title for task in migrated(folder, text).tasks] == expected


def test_the_text_under_a_heading_comes_along(folder):
    task = migrated(folder, TITLES["explained headings"][0]).roots[0]
    assert task.criteria.endswith("(All of them. / Since May.)")


def test_a_remark_comes_along_or_is_reported(folder):
    folder.write({"TODO.md": f"- Cache prices\n  - maybe Redis?\n- Sort carts\n  - {'by name, ' * 40}\n"})
    notes = " ".join(folder.flow("init", "--migrate")["notes"])
    short, long = parse_tree(folder.read("TODO.md")).tasks
    assert short.criteria.endswith("(maybe Redis?)") and long.ref == "docs/plans/TODO-original.md"
    assert '1 item with no box, such as "by name, by' in notes


def test_notes_and_reasons_come_along(folder):
    first = migrated(folder, CHECKLIST).roots[0]
    assert first.criteria.endswith("(ask accounting first)") and first.ref == "docs/plans/TODO-original.md"
    folder.write({"docs/plans/TODO-original.md": None})
    tasks = {task.title: task for task in migrated(folder, BOARD).tasks}
    assert tasks["Import rates (Blocked)"].blocked[0] == "no access"
    assert tasks["Export invoices"].criteria == "a month exports (Depends: FIX-003, TASK-099)"


def test_an_address_is_written_as_a_person_would(folder):
    migrated(folder, "- [ ] Read http://a.org, <http://b.org> and `http://c.org`\n  - ask ann@d.org\n")
    assert "Read <http://a.org>, <http://b.org> and `http://c.org`" in folder.read("TODO.md")
    assert "(ask <ann@d.org>)" in folder.read("TODO.md")


def test_what_is_left_out_is_said(folder):
    folder.write({"TODO.md": SECTIONS + "- [x] Ticked\n"})
    notes = " ".join(folder.flow("init", "--migrate")["notes"])
    told = ("1 finished item", '2 items under "Export — DONE", "Non-goals"', "1 item with no box", "3 tasks")
    assert [words for words in told if words not in notes] == []
    others = "## Empty\n## Rest\n- Fill\n\n```\ncode\n```\n\n| A | B |\n|-|-|\n| c | d |\n\n<p>Markup</p>\n"
    folder.write({"TODO.md": f"# Shop\nIt sells.\n## Cart\n- Sort\n{others}"})
    notes = " ".join(folder.flow("init", "--migrate")["notes"])
    assert '5 lines of text, such as "It sells."' in notes
    folder.write({"TODO.md": "# TODO\n\nIt has all moved.\n"})
    assert "no list was found" in " ".join(folder.flow("init", "--migrate")["notes"])


def test_used_numbers_and_an_earlier_original_are_respected(repo):
    repo.commit({"TODO.md": "- [ ] One\n", "docs/plans/TODO-original.md": "older\n"}, "fix: FIX-041")
    repo.flow("init", "--migrate")
    assert "FEAT-042" in repo.read("TODO.md")
    assert repo.read("docs/plans/TODO-original.md") == "older\n"
    assert repo.read("docs/plans/TODO-original-2.md") == "- [ ] One\n"


@pytest.mark.parametrize(("settings", "count"), [({}, 300), ({".todo-lint.toml": "max-lines = 24\n"}, 10)])
def test_a_long_list_commits_through_the_hooks(repo, follow, settings, count):
    text = "".join(f"- [ ] Item {number}\n" for number in range(299)) + "- [ ] [urgent] Last\n"
    repo.commit({"TODO.md": text, **settings})
    follow(repo, repo.flow("init", "--migrate", "--hooks"))
    roots = parse_tree(repo.read("TODO.md")).roots
    assert (len(roots), roots[-1].title, repo.lint()) == (count, "Last", [])
    assert repo.git("status", "--porcelain") == ""
