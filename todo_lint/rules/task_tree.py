"""I, the task tree: the form of each task, and its markers, IDs, length, links and sizes as a whole."""

from __future__ import annotations

from collections.abc import Iterator

from todo_lint.formats.ids import KINDS, is_id, number_of, prefix_of
from todo_lint.formats.markdown import bare_title
from todo_lint.formats.text import Edit, nearest
from todo_lint.formats.tree.model import ACTIVE, BLOCKED_BY, DONE, HEADER, LINKS, STATE, Task, Tree
from todo_lint.repo.change import Change
from todo_lint.rules import samples
from todo_lint.rules.rule import ERROR, WARNING, Example, Finding, Rule

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.formats.changelog.model import Entry


_EXPORT, _ROUND = samples.task("FEAT-001"), samples.task("FIX-002", title="Round tax per line")
_SHORT = {".todo-lint.toml": "max-lines = 6\n"}
_SUGGESTIONS = 10  # each one searches every ID

I1 = Rule(
    "I1",
    ERROR,
    "More than one task is active",
    "A checkout works on one task at a time, so that a commit belongs to one task. A parent becomes active "
    "only for its integration step, once all its children are `[x]`.",
    bad=Example(samples.tree(samples.task("FEAT-001", marker="/"), samples.task("FIX-002", marker="/"))),
    good=Example(samples.tree(samples.task("FEAT-001", marker="/"), samples.task("FIX-002"))),
)
I2 = Rule(
    "I2",
    ERROR,
    "An ID is used twice",
    "Links, branches, commits and changelog entries all name a task by its ID alone.",
    bad=Example(samples.tree(_EXPORT, samples.task("FEAT-001", title="Import invoices"))),
    good=Example(samples.tree(_EXPORT, samples.task("FEAT-002", title="Import invoices"))),
)
I3 = Rule(
    "I3",
    ERROR,
    "A task is malformed, or its Done when proves nothing",
    "A task is a header and a `Done when` line, with optional `Links` and either `State` or `Blocked`. "
    "Tools read every part, so anything else would be lost on them. Each command in `Done when` is run "
    "to close the task: it must be a shell command that can fail. A task that only a person can judge ends "
    "that line in `; manual`. `--fix` mends slips such as other bullets, separators, arrows and letter case.",
    bad=Example(samples.tree(samples.task("FEAT-001", done_when="the export looks right"))),
    good=Example(samples.tree(samples.task("FEAT-001"))),
)
I4 = Rule(
    "I4",
    ERROR,
    "The tree is longer than max-lines",
    "An agent reads the whole file for every task, so it holds only the work that is near. State, Blocked "
    "and wrapped lines do not count. It is only a warning in a merge, on a `todo/` branch, and for a "
    "change that does not lengthen the file.",
    bad=Example(samples.tree(_EXPORT, _ROUND) | _SHORT),
    good=Example(samples.tree(_EXPORT) | _SHORT),
)
I5 = Rule(
    "I5",
    ERROR,
    "A task is both in the tree and archived",
    "Either a drain stopped halfway, and `--fix` finishes it, or a new task took the ID of a finished one "
    "and needs another number.",
    bad=Example(samples.tree(_EXPORT, _ROUND) | samples.ARCHIVE),
    good=Example(samples.tree(_ROUND) | samples.ARCHIVE),
)
I6 = Rule(
    "I6",
    ERROR,
    "The headings or the Lanes section are wrong",
    "The file has the title `# Active Backlog`, an optional Lanes section and one Task Tree section. A "
    "task's marker is its state and finished work goes to the changelog, so further sections would only "
    "disagree with them.",
    bad=Example(samples.tree(samples.task("FEAT-001"), "\n## Done\n")),
    good=Example(samples.tree(samples.task("FEAT-001"))),
)
I7 = Rule(
    "I7",
    ERROR,
    "A link names a task that exists nowhere",
    "A task that depends on a mistyped or dropped ID would wait for ever. The ID may be in the tree, in "
    "the changelog, or in the base branch's copy of either.",
    bad=Example(samples.tree(_EXPORT, samples.task("FIX-002", "Links: Depends: FEAT-010"))),
    good=Example(samples.tree(_EXPORT, samples.task("FIX-002", "Links: Depends: FEAT-001"))),
)
I8 = Rule(
    "I8",
    ERROR,
    "The tree's structure is inconsistent",
    "A child has its parent's ID plus `.n` and two more spaces of indent, down to three levels. A parent "
    "is `[x]` only after its children, and a root never is: it is drained. A size is `S` or `M` on a leaf, "
    "`L` over children and `XL` over grandchildren. `--fix` mends indents and sizes.",
    bad=Example(
        samples.tree(samples.task("FEAT-001", size="S"), samples.task("FEAT-001.1", title="Write the header"))
    ),
    good=Example(
        samples.tree(samples.task("FEAT-001", size="L"), samples.task("FEAT-001.1", title="Write the header"))
    ),
)
I9 = Rule(
    "I9",
    ERROR,
    "Tasks wait for each other",
    "No task in a cycle can ever start. Besides its `Depends:`, a parent waits for its children, and a "
    "task that depends on part of another tree waits until that whole tree has landed. A child also waits "
    "for what its ancestors depend on.",
    bad=Example(
        samples.tree(
            samples.task("FEAT-001", "Links: Depends: FIX-002"),
            samples.task("FIX-002", "Links: Depends: FEAT-001"),
        )
    ),
    good=Example(samples.tree(samples.task("FEAT-001", "Links: Depends: FIX-002"), samples.task("FIX-002"))),
)


def check(change: Change) -> Iterator[Finding]:
    tree, path = change.after.tree, change.settings.tree
    if not tree.is_task_tree:
        hint = (
            "convert it with `todo-flow init --migrate`; to leave it alone, use the hooks todo-changelog "
            "and todo-phases in place of todo-lint"
        )
        yield I6.at(path, 1, f"{path} is not a task tree", hint)
        return
    for part in (_form, _markers, _duplicates, _length, _archived, _links, _sizes, _cycles):
        yield from part(change, tree)


def _form(change: Change, tree: Tree) -> Iterator[Finding]:
    """Report the faults that the parser noted."""
    rules = {rule.code: rule for rule in (I3, I6, I8)}
    for fault in tree.faults:
        from todo_lint.formats.tree.edit import tidy

        fix = tidy if fault.fixable else None
        yield rules[fault.code].at(
            change.settings.tree, fault.line, fault.message, fault.hint, column=fault.column, fix=fix
        )


def _markers(change: Change, tree: Tree) -> Iterator[Finding]:
    # A mistyped marker reads as open, and is reported as I3.
    unread = tree.unread_lines
    active = None
    for task in (task for task in tree.tasks if task.marker in (ACTIVE, DONE)):
        # An active child of an active parent is reported as the second active task.
        left = [
            child.id
            for child in task.children
            if child.marker not in (DONE, task.marker) and child.line not in unread
        ]
        if task.marker == DONE and not task.parent and "." not in task.id:
            hint = _how_to_drain(change, task) if is_id(task.id) else "correct its ID first"
            yield on_task(I8, change, task, f"the root {task.id} is [x] but was not drained", hint)
        elif left:
            message = f"{task.id} is [{task.marker}] while its child {left[0]} is unfinished"
            hint = f"set {task.id} back to [ ] and finish its children first"
            yield on_task(I8 if task.marker == DONE else I1, change, task, message, hint)
        elif task.marker == ACTIVE and active:
            hint = f"finish one of them, or set it back to [ ] with `todo-flow ready {task.id}`"
            yield on_task(I1, change, task, f"{task.id} is active, and so is {active.id}", hint)
        elif task.marker == ACTIVE:
            active = task


def _how_to_drain(change: Change, root: Task) -> str:
    """Give the command that archives a ticked root, and the entry for someone who has nothing installed."""
    from todo_lint.formats.changelog.edit import archive_text

    planned = next(filter(None, (before.tree.by_id.get(root.id) for before in change.befores)), None)
    ids = [task.id for task in root.subtree()]
    entry = archive_text(
        root.id,
        root.title,
        ref=root.ref,
        validated=root.commands,
        signed_off="ticked by hand" if root.is_manual else None,
        origin=root.origin,
        dropped=[task.id for task in (planned.subtree() if planned else ()) if task.id not in ids],
        includes=ids[1:],
        child_checks=root.checks_below_unknown_to(planned),
    )
    command = f"todo-flow done {root.id}" + (' --signed-off "WHAT"' if root.is_manual else "")
    place = f"`### {KINDS[prefix_of(root.id)][0]}` in Unreleased of {change.settings.archive}"
    return f"untick it and run `{command}`; or delete its lines, and paste this under {place}: - {entry}"


def _duplicates(change: Change, tree: Tree) -> Iterator[Finding]:
    for task in tree.tasks if len(tree.tasks) > len(tree.by_id) else ():
        first = tree.by_id[task.id]
        if first is not task and (not task.parent or tree.by_id[task.parent.id] is task.parent):
            message = f"{task.id} is already used on line {first.line}"
            yield on_task(
                I2, change, task, message, "give this task the next free number, or remove the copy"
            )


def _length(change: Change, tree: Tree) -> Iterator[Finding]:
    limit = change.settings.max_lines
    counted = _counted_lines(tree) if len(tree.lines) > limit else []
    if len(counted) > limit:
        path = change.settings.tree
        grew = all(len(counted) > len(_counted_lines(before.tree)) for before in change.befores)
        excused = not grew or (change.branch or "").startswith("todo/") or _is_merge(change)
        hint = "move distant work to docs/plans/, finish or drop a tree, or raise the max-lines setting"
        message = f"{path} has {len(counted)} lines, and max-lines is {limit}"
        yield I4.at(path, counted[limit], message, hint, severity=WARNING if excused else ERROR)


def _counted_lines(tree: Tree) -> list[int]:
    """List the lines that count towards max-lines: all but State, Blocked and wrapped ones."""
    free = {line for first, last in tree.lane_lines.values() for line in range(first + 1, last + 1)}
    for task in tree.tasks:
        for name, (first, last) in task.offsets.items():
            if name in (STATE, BLOCKED_BY):
                free.update(range(task.line + first, task.line + last + 1))
            elif first < last:
                free.update(range(task.line + first + 1, task.line + last + 1))
    length = len(tree.lines) if tree.lines[-1] else len(tree.lines) - 1
    return [line for line in range(1, length + 1) if line not in free]


def _is_merge(change: Change) -> bool:
    """A merge being committed, or the one that was just made on the base."""
    if change.in_commit or not (change.on_base and change.git and change.tips and change.befores):
        return change.is_merge
    first, second = (change.git.commit_id(f"{change.tips[0]}^{number}") for number in (1, 2))
    return bool(second) and first == change.befores[0].revision


def _archived(change: Change, tree: Tree) -> Iterator[Finding]:
    archive = change.after.archive
    reported: set[Task] = set()
    drained: list[str] = []

    def finish_drains(text: str) -> str:
        from todo_lint.formats.tree.edit import remove_all

        return remove_all(text, drained)

    for task in tree.by_id.values():
        if task.parent in reported:
            reported.add(task)
        elif entry := archive.archive_entry(task.id):
            reported.add(task)
            message = f"{task.id} is also archived, on line {entry.line} of {change.after.path_of(entry)}"
            if _is_drain_of(entry, task):
                drained.append(task.id)
                hint = "its drain was interrupted: run `todo-lint --fix` to remove it from the tree"
                yield on_task(I5, change, task, message, hint, fix=finish_drains)
            else:
                yield on_task(
                    I5, change, task, message, "two tasks share this ID: renumber the one in the tree"
                )


def _is_drain_of(entry: Entry, task: Task) -> bool:
    same_tasks = entry.id == task.id and set(entry.ids) == {below.id for below in task.subtree()}
    return (
        same_tasks
        and not task.parent
        and bare_title(entry.title) == bare_title(task.title)
        and entry.validated[: len(task.commands) or None] == task.commands
    )


def _links(change: Change, tree: Tree) -> Iterator[Finding]:
    suggestions = _SUGGESTIONS
    # An unclosed comment, say, hides tasks that are there all the same.
    hidden = set(tree.text.split("**")) if tree.unread_lines else set()
    for task in tree.tasks:
        for name in dict.fromkeys((*task.depends, task.origin)) if LINKS in task.offsets else ():
            if name and name not in tree.by_id and name not in hidden and not change.knows(name):
                verb = "depends on" if name in task.depends else "comes from"
                files = f"neither {change.settings.tree} nor {change.settings.archive}"
                meant = _meant(change, task, name) if suggestions > 0 else None
                suggestions -= 1
                hint = f"did you mean {meant}?" if meant else "correct the ID, or remove the link"
                yield on_task(I7, change, task, f"{task.id} {verb} {name}, which is in {files}", hint, LINKS)


def _meant(change: Change, task: Task, name: str) -> str | None:
    """The likeliest ID: one with the same number, then one with the same characters, then a similar one."""
    archived = (task_id for entry in change.after.archive.archived() for task_id in entry.ids)
    known = [other for other in (*change.after.tree.by_id, *archived) if other != task.id]
    tail = name.partition(".")[2]
    same_number = [
        other for other in known if (number_of(other), other.partition(".")[2]) == (number_of(name), tail)
    ]
    shuffled = [other for other in known if sorted(other) == sorted(name)]
    return next(iter(same_number or shuffled or nearest(name, known)), None)


def _sizes(change: Change, tree: Tree) -> Iterator[Finding]:
    for task in tree.tasks:
        if task.size and task.size != task.true_size:
            from todo_lint.formats.tree.edit import resize_all

            holds = {"L": "children", "XL": "grandchildren"}.get(task.true_size or "", "no children")
            hint = f"make it {task.true_size}, or run `todo-lint --fix`"
            yield on_task(I8, change, task, f"{task.id} is {task.size} but has {holds}", hint, fix=resize_all)


def _cycles(change: Change, tree: Tree) -> Iterator[Finding]:
    if any(name in tree.by_id for task in tree.tasks for name in task.depends):
        from todo_lint.formats.tree.model import cycles

        for path in cycles(tree):
            hint = (
                "remove a Depends on this path; a parent waits for its children, and a link into "
                "another tree waits for that tree's root"
            )
            yield on_task(
                I9, change, path[0], "dependency cycle: " + " → ".join(task.id for task in path), hint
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
