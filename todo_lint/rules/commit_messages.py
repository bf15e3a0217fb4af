"""M, commit messages: a subject names the task that it removes, and keeps its branch's conventions."""

from __future__ import annotations

import re
from collections.abc import Iterator

from todo_lint.formats.ids import covers, find_ids, ids_in_subjects
from todo_lint.formats.text import Pattern, nearest
from todo_lint.repo.change import Change
from todo_lint.rules.rule import ERROR, WARNING, Example, Finding, Rule
from todo_lint.rules.samples import TASK, tree

MESSAGE_FILE = "COMMIT_EDITMSG"

_SUBJECT = Pattern(
    r"(?i:[a-z][a-z0-9]*(?:-[a-z]+)*)(?:\([^()]+\))?!?: +\S"
    r"|(?:Merge|Revert|Reapply|fixup!|squash!|amend!) "
)
_REFS = Pattern(r"refs? ?:", re.IGNORECASE)


def _work(message: str) -> Example:
    return Example(
        {"mail.py": "SENDER = 'billing'\n"}, tree(TASK), branch="todo/FEAT-001-send", message=message
    )


M1 = Rule(
    "M1",
    ERROR,
    "A commit removes a task and its subject does not name it",
    "The next free number is one above the highest in the files and in commit subjects. Once a task is in "
    "neither file, only the subject keeps its ID from being given out again.",
    bad=Example(tree(), tree(TASK), message="chore: tidy the backlog"),
    good=Example(tree(), tree(TASK), message="chore(backlog): drop FEAT-001 - no longer wanted"),
)
M2 = Rule(
    "M2",
    ERROR,
    "A subject on a task's branch is not a Conventional Commit",
    "On `todo/` branches a subject reads `type(scope): what changed`, with any word as the type and "
    "the scope optional. Merges, "
    "reverts and `fixup!` commits keep git's own wording. Other branches are not judged.",
    bad=_work("Sent the invoices"),
    good=_work("feat(mail): send invoices"),
)
M3 = Rule(
    "M3",
    WARNING,
    "A `Refs:` line names an unknown task",
    "`Refs:` ties a commit to its task, and a mistyped ID ties it to nothing.",
    bad=_work("feat(mail): send invoices\n\nRefs: FEAT-010"),
    good=_work("feat(mail): send invoices\n\nRefs: FEAT-001"),
)


def check(change: Change) -> Iterator[Finding]:
    lines = (change.message or "").split("\n")
    first = next((index for index, line in enumerate(lines) if line.strip()), None)
    if first is None:  # git gives up on an empty message by itself
        return
    # As git has it, the subject runs to the first blank line.
    stop = next((index for index in range(first, len(lines)) if not lines[index].strip()), len(lines))
    subject = " ".join(line.strip() for line in lines[first:stop])
    if not change.is_merge:
        yield from _unnamed(change, subject, first + 1)
        if (change.branch or "").startswith("todo/") and not _SUBJECT.match(subject):
            hint = "write it as `type(scope): what changed`, with a type such as feat, fix or chore"
            yield M2.at(MESSAGE_FILE, first + 1, "the subject is not a Conventional Commit", hint)
    for number, line in enumerate(lines, 1):
        if _REFS.match(line):
            yield from _unknown(change, line, number)


def _unnamed(change: Change, subject: str, line: int) -> Iterator[Finding]:
    if not change.befores or not change.after.differs(change.befores[0], change.settings.tree):
        return
    from todo_lint.rules.drains import lost_tasks, topmost

    # Naming a parent that stays does not keep its child's number from being given out again.
    named = set(ids_in_subjects(subject)) - change.after.tree.by_id.keys()
    for task in topmost(lost_tasks(change.befores[0], change.after, change.base_files)):
        if not covers(named, task.id):
            message = f"this commit removes {task.id}, and its subject does not name it"
            yield M1.at(MESSAGE_FILE, line, message, f"write `chore(backlog): drop {task.id} - why`")


def _unknown(change: Change, line: str, number: int) -> Iterator[Finding]:
    snapshots = (change.after, *change.befores)
    if not any(files.tree.is_task_tree for files in snapshots):  # the IDs are another tracker's
        return
    for task_id in dict.fromkeys(find_ids(line)):
        if not change.knows(task_id) and not any(task_id in files.tree.by_id for files in snapshots):
            near = nearest(task_id, change.after.tree.by_id)
            hint = f"did you mean {near[0]}?" if near else "`todo-flow status` lists the tasks"
            column = line.upper().find(task_id) + 1
            yield M3.at(MESSAGE_FILE, number, f"there is no task {task_id}", hint, column=column)
