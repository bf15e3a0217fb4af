"""The target for `--fix`."""

from collections import Counter

from fuzz.support import LOG, PLAN, TREE, Files, change, findings, parts, words
from todo_lint.check.fix import fixed_texts
from todo_lint.formats.text import newline


def fix(data):
    """The three files, and the tree and the changelog before."""
    tree, log, plan, old_tree, old_log = parts(data, 5)
    after, before = {TREE: tree, LOG: log, PLAN: plan}, {TREE: old_tree or tree, LOG: old_log or log}
    fixed = after | fixed_texts(change(after, before))
    if fixed == after:
        return
    assert not fixed_texts(change(fixed, before)), "a second --fix changes more"
    findings(fixed, before)
    old, new = Files(after), Files(fixed)
    assert not any(new.damage(path) for path in fixed if not old.damage(path)), "--fix damages a file"

    drained = {task.id for task in old.tree.tasks if old.changelog.archives(task.id)}
    assert _tasks(new, drained) == _tasks(old, drained), "--fix changes a task"
    assert _entries(new) == _entries(old), "--fix loses an entry"
    assert Counter(one.text for one in new.plan.boxes) == Counter(one.text for one in old.plan.boxes), (
        "--fix loses a box"
    )
    for path, text in after.items():
        lost = {word for word in words(text).keys() - words(fixed[path]).keys() if _is_prose(word)}
        assert not lost or (path == TREE and drained), f"--fix loses a word of {path}"
        assert "\n" not in text or newline(fixed[path]) == newline(text), "--fix changes the line ends"


def _is_prose(word):
    """Sizes, labels and the headings that an entry leaves empty are the fixes' to change."""
    return (
        len(word) > 4
        and word.isalpha()
        and word not in ("added", "changed", "fixed", "deprecated", "removed", "security")
    )


def _tasks(files, drained):
    tasks = (task for task in files.tree.tasks if task.root.id not in drained)
    return [(task.id, task.marker, task.value("title"), task.commands) for task in tasks]


def _entries(files):
    return {entry.text for section in files.changelog.sections for entry in section.entries} - {""}
