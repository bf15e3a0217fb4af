"""Task trees for tests: a full sample, random ones, and what a tree means."""

from todo_lint.formats.tree.edit import EMPTY
from todo_lint.formats.tree.model import LINES, Task
from todo_lint.formats.tree.parse import parse_tree

FULL = """\
# Active Backlog

## 🛤️ Lanes

- billing: invoices and tax

## 🌳 Task Tree

- [ ] **FEAT-007** · P1 · mid · L · Export invoices
  - Done when: a month exports; `pytest tests/a`, `ruff check`; regression: `pytest`
  - Links: Ref: docs/a.md#csv · Depends: TASK-009, FIX-008 · From: FIX-008 · Lane: billing
  - State: branch todo/FEAT-007-export from main; next: build children
  - [x] **FEAT-007.1** · low · S · Write the header
    - Done when: columns match; `pytest tests/b`
  - [/] **FEAT-007.2** · mid · M · Stream the rows
    - Done when: memory stays flat; `pytest tests/c`
    - State: attempts 1/3; baseline 88 passing; tier: high; hyp: a leak; next: build
- [!] **FIX-008** · P0 · mid · Round tax
  - Done when: totals match; `pytest tests/d`
  - Blocked: rates unknown → n/a (manual) → get the table
- [ ] **TASK-009** · P2 · low · Tidy up
  - Done when: lint is clean; `ruff check`
"""

HOSTILE = [
    *(
        "\n",
        "\r\n",
        "\t",
        " ",
        " ",
        " ",
        "`",
        "``",
        "```",
        "`code`",
        "\\",
        "*",
        "**",
        "_",
        "__",
        "~",
        "$",
        "#",
    ),
    *(
        " · ",
        "·",
        "; ",
        ";",
        " → ",
        "→",
        " -> ",
        "<!--",
        "-->",
        "<b>",
        "&amp;",
        "&nbsp;",
        "&",
        "[",
        "]",
        "(x)",
    ),
    *(
        "- ",
        " - ",
        " | ",
        " • ",
        "+ ",
        "1. ",
        "> ",
        "===",
        "---",
        ":",
        ", ",
        "!",
        "é",
        "청구서",
        "word",
        "a_b",
    ),
    *(
        "S",
        "xl",
        "low",
        "P1",
        "next: drain",
        "regression:",
        "Depends: FIX-008",
        "n/a (manual)",
        "Done when: ",
    ),
    *("\n- [ ] **FEAT-900** · P1 · mid · x", "\n  - State: no git", "[a](b)", "https://example.com/a_b"),
]


def new_task(task_id, **fields):
    task = Task(task_id)
    defaults = {"title": "Do it", "criteria": "it works", "commands": ("pytest",)}
    vars(task).update(defaults | {"priority": None if "." in task_id else "P1"} | fields)
    return task


def hostile_text(random):
    return "".join(random.choices(HOSTILE, k=random.randint(1, 6))).strip() or "x"


def hostile_fields(random):
    """Attributes that hold awkward text in every place where free text goes."""
    title, criteria, ref, hyp, *blocked = (hostile_text(random) for _ in range(7))
    fields = {"title": title, "criteria": criteria, "ref": ref, "depends": ("FIX-008",)}
    fields["commands"] = (f"run {' '.join(hostile_text(random).split())}", "pytest")
    if random.random() < 0.5:
        return fields | {"marker": "!", "blocked": tuple(blocked)}
    return fields | {"state": {"hyp": hyp, "next": "build"}}


def collapsed(value):
    if isinstance(value, dict):
        return {name: collapsed(text) for name, text in value.items()}
    return tuple(map(collapsed, value)) if isinstance(value, tuple) else " ".join(value.split()) or value


def meaning(text):
    tree = parse_tree(text)
    names = [name for line in LINES.values() for name in line]
    tasks = [(task.parent and task.parent.id, *(getattr(task, one) for one in names)) for task in tree.tasks]
    return tree.lanes, tasks


def faults(text):
    return [f"{fault.code}:{fault.line}" for fault in parse_tree(text).faults]


def chain(length):
    """Roots that each depend on the next."""
    task = "- [ ] **TASK-{:03}** · P1 · low · Step\n"
    task += "  - Done when: ok; `pytest`\n  - Links: Depends: TASK-{:03}\n"
    return EMPTY + "\n" + "".join(task.format(n + 1, (n + 1) % length + 1) for n in range(length))
