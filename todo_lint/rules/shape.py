"""I3 and I6: the form of the file and of each task, as the parser found it."""

from __future__ import annotations

from todo_lint.formats.tree.model import HEADER
from todo_lint.rules.rule import ERROR, Example, Rule
from todo_lint.rules.samples import task, tree

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from todo_lint.formats.text import Edit
    from todo_lint.formats.tree.model import Task
    from todo_lint.repo.change import Change
    from todo_lint.rules.rule import Finding

I3 = Rule(
    "I3",
    ERROR,
    "A task is malformed, or its Done when proves nothing",
    "A task is a header and a `Done when` line, with optional `Links` and either `State` or `Blocked`. "
    "Tools read every part, so anything else would be lost on them. Each command in `Done when` is run "
    "to close the task: it must be a shell command that can fail. `--fix` mends slips such as other "
    "bullets, separators, arrows and letter case.",
    bad=Example(tree(task("FEAT-001", done_when="the export looks right"))),
    good=Example(tree(task("FEAT-001"))),
)
I6 = Rule(
    "I6",
    ERROR,
    "The headings or the Lanes section are wrong",
    "The file has the title `# Active Backlog`, an optional Lanes section and one Task Tree section. A "
    "task's marker is its state and finished work goes to the changelog, so further sections would only "
    "disagree with them.",
    bad=Example(tree(task("FEAT-001"), "\n## Done\n")),
    good=Example(tree(task("FEAT-001"))),
)


def check(change: Change) -> Iterator[Finding]:
    if not change.after.tree.is_task_tree:
        path = change.settings.tree
        hint = (
            "convert it with `todo-flow init --migrate`; to leave it alone, use the hooks todo-changelog "
            "and todo-phases in place of todo-lint"
        )
        yield I6.at(path, 1, f"{path} is not a task tree", hint)
    yield from faults(change, I3)
    yield from faults(change, I6)


def faults(change: Change, rule: Rule) -> Iterator[Finding]:
    """What the parser noted against a rule."""
    for fault in change.after.tree.faults:
        if fault.code == rule.code:
            from todo_lint.formats.tree.edit import tidy

            fix = tidy if fault.fixable else None
            yield rule.at(
                change.settings.tree, fault.line, fault.message, fault.hint, column=fault.column, fix=fix
            )


def on_task(
    rule: Rule,
    change: Change,
    where: Task,
    message: str,
    hint: str,
    field: str = HEADER,
    fix: Edit | None = None,
) -> Finding:
    """A finding on a task's header or on one of its fields."""
    line, column = where.place(field)
    return rule.at(change.settings.tree, line, message, hint, column=column, fix=fix, span=where.span)
