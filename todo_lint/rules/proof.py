"""V, proof: what `todo-lint verify` says of a new archive entry. Plain `todo-lint` runs no command."""

from __future__ import annotations

from todo_lint.rules.rule import ERROR, WARNING, Example, Rule
from todo_lint.rules.samples import ADDED, changelog, task, tree

_CHECK = "sh tests/export.sh"
_ENTRY = f"- **FEAT-001** (feat): Export invoices. Validated: `{_CHECK}`."
_PLANNED = tree(task("FEAT-001", done_when=f"a month exports; `{_CHECK}`")) | changelog()
_SOURCE = {"export.sh": "echo total,12\n"}
_EMPTY_TEST = {"tests/export.sh": "exit 0\n"}
_REAL_TEST = {"tests/export.sh": 'test "$(sh export.sh)" = total,12\n'}


def _archived(work: dict[str, str], waiver: str = "") -> Example:
    return Example(tree() | changelog(unreleased=f"{ADDED}{_ENTRY}{waiver}\n") | work, _PLANNED)


V1 = Rule(
    "V1",
    ERROR,
    "A new archive entry is not proved",
    "`todo-lint verify` runs the task's commands and judges them by the rules that `todo-flow done` applies: "
    "above all, a feature's or a fix's check fails without the work and passes with it, and no test that the "
    "work broke is removed or skipped. A sign-off stands only for a task that was manual throughout "
    "the change.",
    bad=_archived(_SOURCE | _EMPTY_TEST),
    good=_archived(_SOURCE | _REAL_TEST),
)
V2 = Rule(
    "V2",
    WARNING,
    "A new archive entry has a waiver",
    "`Waived:` sets aside what `todo-lint verify` finds, other than a command that the work leaves failing. "
    "Somebody should read the reason before the change is merged.",
    bad=_archived(_SOURCE | _EMPTY_TEST, " Waived: only the bank's own system can read the file."),
    good=_archived(_SOURCE | _REAL_TEST),
)
