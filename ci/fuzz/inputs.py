"""Where inputs come from: the project's own cases, a dictionary, and mutations that know about lines."""

import ast
import random
import tomllib
from functools import cache
from pathlib import Path

from fuzz.support import CUT, LOG, PLAN, TREE
from todo_lint.formats.changelog.edit import add_entry, archive_text
from todo_lint.formats.changelog.release import release

TESTS = Path(__file__).parents[2] / "tests"

MARKS = r"""
` `` ``` ~~~ <!-- --> * ** _ __ ~~ \ \\ [ ] ( ) [x] [X] [/] [!] [-] [] # ## ### > | - + 1. --- === :
; , . ! ? $ ' " · • → -> &nbsp; &amp; &#59; <a <b> é ß İ ² ٣ 目标 🌳 FEAT-001 FEAT-001.1 FIX-002
task-003 P0 p1 low mid high S M L XL Links: Ref: Depends: From: Lane: State: Blocked: regression:
attempts baseline tier: hyp: branch from next: decompose Unreleased [Unreleased] [1.0.0] v2.0.0-rc.1
2026-01-31 [YANKED] Added Fixed (feat): Validated: Includes: Dropped: Docs: Phase 1.5 2a IX Goal:
목표: 의존: && || |& ;; $( $(( <( >> 2>&1 { } if then fi for do done case esac [[ ]] cd env sudo -c
"""
DICTIONARY = [
    *MARKS.split(),
    *(
        " ",
        "  ",
        "    ",
        "\t",
        "\n",
        "\n\n",
        "\r\n",
        "\r",
        "\f",
        "\xa0",
        "\u2028",
        "\ufeff",
        " · ",
        " → ",
        "; ",
    ),
    *(
        "[ ]",
        "- [ ] ",
        "Done when: ",
        "n/a (manual)",
        "<!-- amended: why -->",
        "<!-- a note -->",
        "]: https://a.b",
    ),
]
LINES = [
    *("", "```", "<!-- a note -->", "  <!-- a nested note -->", "---", "  wrapped words", "Loose prose."),
    *("- [ ] An open box", "  - [x] A nested box", "## Phase 9: Later", "> Depends: Phase 1"),
    *("- A plain entry.", "  - A nested item.", "### Security", "## [9.0.0] - 2027-01-01"),
    "- [ ] **FIX-090** · P0 · low · Another root\n  - Done when: rounded; `pytest tests/b`",
    "  - Links: Depends: FEAT-001",
    "  - State: branch todo/FEAT-001-a from main; next: build children",
]
TYPED = ["Export invoices", "a `b` · c; d → e. Ref: *f* <!-- g", "S · [x] \\ ``` Depends: FEAT-001 #"]


@cache
def seeds(target):
    """The inputs that a target starts from."""
    rng = random.Random(target)
    if target == "command":
        outputs = sorted((TESTS / "proof" / "outputs").iterdir())
        printed = [f"{path.name.split('-')[0]} test{CUT}{path.read_text('utf-8')[-600:]}" for path in outputs]
        return [*_commands(), *printed]
    if target == "fix":
        rows = [[*map(after.get, (TREE, LOG, PLAN)), *map(old.get, (TREE, LOG))] for after, old in _cases()]
    elif target == "merge":
        bases = [
            (path, text)
            for after, _ in _cases()
            for path, text in after.items()
            if path in (TREE, LOG, PLAN, "docs/RTM.md")
        ]
        rows = [[path, text, _edited(path, text, rng), _edited(path, text, rng)] for path, text in bases]
    else:
        path = {"tree": TREE, "changelog": LOG, "plan": PLAN}[target]
        rows = [
            [after[path], rng.choice(TYPED), old.get(path), after.get(TREE) if path == PLAN else ""]
            for after, old in _cases()
            if after.get(path)
        ]
    return [
        CUT.join(text or "" for text in row) for row in rows if sum(len(text or "") for text in row) < 4000
    ]


def mutate(data, rng):
    """The input with one of its parts changed in a word or a line."""
    texts = data.split(CUT)
    index = rng.choice([index for index, text in enumerate(texts) if text] or [0])
    texts[index] = _mutated(texts[index], rng)
    return CUT.join(texts)


def _mutated(text, rng):
    lines = text.split("\n")
    at, other = rng.randrange(len(lines)), rng.randrange(len(lines))
    line = lines[at]
    cut = rng.randint(0, len(line))
    head, _, tail = line.rpartition(" ")
    lines[at : at + 1] = rng.choice(
        [
            [line[:cut] + rng.choice(DICTIONARY) + line[cut:]],
            [line[:cut] + rng.choice(DICTIONARY) + line[cut + rng.randint(1, 6) :]],
            [f"{line} {rng.choice(DICTIONARY)}"],
            [f"{line} word{rng.randrange(100)}"],
            [line.replace("[ ]", "[x]", 1)],
            [head, f"    {tail}"],
            [f"  {line}"],
            [line.removeprefix("  ")],
            [line, rng.choice(LINES)],
            [line, lines[other]],
            [],
        ]
    )
    return "\n".join(lines)


def _edited(path, text, rng):
    """One side of a merge."""
    if path == LOG and rng.random() < 0.6:
        entry = archive_text(f"FIX-{rng.randrange(800, 900)}", "Round the tax", validated=["pytest"])
        text = add_entry(text, rng.choice(["Added", "Fixed"]), entry)
        return release(text, "9.1.0", "2027-01-02") if rng.random() < 0.4 else text
    return _mutated(text, rng)


@cache
def _cases():
    """The files after and before, of each case."""
    tables = (tomllib.loads(path.read_text("utf-8")) for path in sorted((TESTS / "cases").glob("*.toml")))
    return [
        (_texts(case["files"]), _texts(case.get("before", {}))) for table in tables for case in table["case"]
    ]


def _texts(files):
    return {path: text for path, text in files.items() if text}


def _commands():
    """The lines of the tables of verdicts."""
    module = ast.parse((TESTS / "formats" / "test_command_verdicts.py").read_text("utf-8"))
    tables = (node.value for node in ast.walk(module) if isinstance(node, ast.Constant))
    return [line for table in tables if isinstance(table, str) for line in table.splitlines() if line]
