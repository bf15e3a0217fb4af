"""The generated files: a changelog, a task tree and a plan, and the same board as Backlog.md keeps it."""

from dataclasses import dataclass
from datetime import date, timedelta

NEWEST_ARCHIVED = 20_000  # open roots are numbered above it, and archived ones down from it
# The first is the one that `next` takes. No task depends on the second.
FIRST, SECOND, BLOCKED = "FEAT-20001", "FEAT-20002", "FEAT-20006"
# A check that costs one start of a shell, so that `done` is timed without a test suite.
CHECK = "sh check.sh"
WORK = "src/export.py"  # the file without which the first task's check fails

_VERBS = ("Export", "Validate", "Cache", "Paginate", "Import", "Archive", "Reconcile")
_THINGS = (
    "invoices",
    "tax rates",
    "refunds",
    "ledger rows",
    "receipts",
    "price lists",
    "statements",
    "quotes",
)
_MANNERS = ("by month", "in batches", "per customer", "on demand", "across currencies")
_KINDS = (("Added", "FEAT", "feat"), ("Changed", "TASK", "chore"), ("Fixed", "FIX", "fix"))
_SITE = "https://example.com/ledger"
_PREAMBLE = """# Changelog

All notable changes to this project will be documented in this file.

The format is based on [Keep a Changelog](https://keepachangelog.com/en/1.0.0/),
and this project adheres to [Semantic Versioning](https://semver.org/spec/v2.0.0.html).

## [Unreleased]

### Added

- A summary line at the end of each export.

"""


def title(number: int) -> str:
    return " ".join(words[number % len(words)] for words in (_VERBS, _THINGS, _MANNERS))


def version(count: int) -> str:
    """That of the count-th release."""
    return f"{count // 100}.{count // 10 % 10}.{count % 10}"


def releases(lines: int) -> list[str]:
    """The released sections of a changelog of at least this length, newest first."""
    count = -((_PREAMBLE.count("\n") + 1 - lines) // (_release(0, 1).count("\n") + 1))
    return [_release(age, count - age) for age in range(count)]


def changelog(sections: list[str]) -> str:
    count = len(sections)
    links = [f"[Unreleased]: {_SITE}/compare/v{version(count)}...HEAD\n"]
    links += [
        f"[{version(n)}]: {_SITE}/compare/v{version(n - 1)}...v{version(n)}\n" for n in range(count, 0, -1)
    ]
    return "".join([_PREAMBLE, *sections, *links])


def _release(age: int, count: int) -> str:
    """Each heading has two archive entries and two ordinary ones, one of them wrapped."""
    lines = [f"## [{version(count)}] - {date(2025, 12, 1) - timedelta(days=2 * age)}", ""]
    for place, (heading, prefix, kind) in enumerate(_KINDS):
        number = NEWEST_ARCHIVED - 6 * age - 2 * place
        parent, leaf = f"{prefix}-{number}", f"{prefix}-{number - 1}"
        lines += [
            f"### {heading}",
            "",
            f"- **{parent}** ({kind}): {title(number)}. Ref: docs/design.md#storage. "
            f"Validated: `pytest tests/test_{number}.py`. Includes: {parent}.1, {parent}.2.",
            f"- **{leaf}** ({kind}): {title(number - 1)}. Validated: `pytest tests/test_{number - 1}.py`.",
            f"- {title(number + 3)} ([#{number}]({_SITE}/pull/{number})).",
            f"- `ledger sync --batch {number}` now reports how many rows it skipped,",
            "  and why, before it writes anything.",
            "",
        ]
    return "\n".join(lines) + "\n"


@dataclass(frozen=True)
class Root:
    """Of each six roots four are plain leaves, one has four children and one waits: ten tasks."""

    place: int

    @property
    def number(self) -> int:
        return NEWEST_ARCHIVED + 1 + self.place

    @property
    def id(self) -> str:
        return f"{'FIX' if self.place % 6 == 2 else 'FEAT'}-{self.number}"

    @property
    def title(self) -> str:
        return title(self.number)

    @property
    def branch(self) -> str:
        return f"todo/{self.id}-" + "-".join(self.title.lower().split()[:4])

    @property
    def is_plain(self) -> bool:
        return self.place % 6 < 4

    @property
    def children(self) -> range:
        return range(1, 5 if self.place % 6 == 4 else 1)

    def text(self, marker: str = " ", state: str = "") -> str:
        run = f"pytest tests/test_{self.number}.py" if self.place else f"{CHECK} {WORK}"
        fields = [f"Done when: totals match the ledger; `{run}`"]
        if self.children:
            fields.append("Links: Ref: docs/design.md#storage · Lane: billing")
        elif self.place % 12 == 5:
            marker = "!"
            fields.append("Blocked: rates unknown → n/a (manual) → get the new table")
        elif self.place % 12 == 11:
            fields.append(f"Links: Depends: {Root(self.place - 1).id} · From: {Root(self.place - 2).id}")
        fields += [f"State: {state}"] if state else []
        priority, size = ("P1", "P1", "P2")[self.place % 3], "L" if self.children else "M"
        lines = [f"- [{marker}] **{self.id}** · {priority} · mid · {size} · {self.title}"]
        lines += [f"  - {field}" for field in fields]
        for child in self.children:
            lines.append(f"  - [ ] **{self.id}.{child}** · low · S · {title(self.number + child)}")
            lines.append(f"    - Done when: each row is kept; `pytest tests/test_{self.number}_{child}.py`")
        return "\n".join(lines) + "\n"


def roots(tasks: int) -> list[Root]:
    return [Root(place) for place in range(tasks // 10 * 6)]


def tree(root_texts: list[str]) -> str:
    head = "# Active Backlog\n\n## 🛤️ Lanes\n\n- billing: invoices and tax\n\n## 🌳 Task Tree\n\n"
    return head + "".join(root_texts)


def plan(board: list[Root]) -> str:
    """A finished phase, the current one, and the later parents in phases of five."""
    boxes = [f"- [ ] {root.id} {root.title}" for root in board if root.children or not root.place]
    phases = [["- [x] Choose the schema", "- [x] Write the migration"], boxes[:2]]
    phases += [boxes[start : start + 5] for start in range(2, len(boxes), 5)]
    return "# TODO — Ledger\n" + "".join(
        f"\n## Phase {number}: {title(number)}\n> Goal: the accountant gets a file\n\n"
        + "\n".join(phase)
        + "\n"
        for number, phase in enumerate(phases, 1)
    )


def peer_board(tasks: int) -> dict[str, str]:
    """Backlog.md's files, with all of its git work turned off."""
    files = {
        "backlog/config.yml": 'project_name: "Ledger"\ndefault_status: "To Do"\n'
        'statuses: ["To Do", "In Progress", "Done"]\ntask_prefix: "task"\n'
        "remote_operations: false\ncheck_active_branches: false\nauto_commit: false\n"
    }
    for number, root in enumerate(roots(tasks), 1):
        for child in (0, *root.children):
            name, text = f"{number}.{child}" if child else str(number), title(root.number + child)
            files[f"backlog/tasks/task-{name} - {text.replace(' ', '-')}.md"] = (
                f"---\nid: TASK-{name}\ntitle: {text}\nstatus: To Do\nassignee: []\n"
                "created_date: '2025-12-01 09:00'\nlabels: []\ndependencies: []\n"
                + (f"parent_task_id: TASK-{number}\n" if child else "priority: medium\n")
                + "---\n\n## Acceptance Criteria\n<!-- AC:BEGIN -->\n"
                "- [ ] #1 totals match the ledger\n<!-- AC:END -->\n"
            )
    return files
