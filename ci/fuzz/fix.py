"""The target for `--fix`."""

from collections import Counter

from fuzz.support import LOG, PLAN, TREE, Files, change, findings, letters, parts, words
from todo_lint.check.fix import fixed_texts
from todo_lint.formats.changelog.model import HEADINGS, heading_name, parse_changelog
from todo_lint.formats.text import BOM, newline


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
    # Beside a line that cannot be read, what belongs to which task is a guess.
    if not old.tree.unread_lines:
        tasks = _tasks(new, drained)
        kept = [task for task in tasks if task[0] in old.tree.by_id]
        assert kept == _tasks(old, drained), "--fix changes a task"
        assert len(tasks) - len(kept) <= len(old.tree.jottings), "--fix makes a task of what is no jotting"
    assert _entries(new) == _entries(old), "--fix loses an entry"
    assert Counter(box.text for box in new.plan.boxes) == Counter(box.text for box in old.plan.boxes), (
        "--fix loses a box"
    )
    for path, text in after.items():
        left = letters(fixed[path])
        lost = [word for word in _prose(path, text) - words(fixed[path]).keys() if word not in left]
        assert not lost or (path == TREE and drained), f"--fix loses a word of {path}"
        assert "\n" not in text or newline(fixed[path]) == newline(text), "--fix changes the line ends"


def _prose(path, text):
    """Sizes, the usual headings and those that an entry leaves empty are the fixes' to change."""
    lines = dict(enumerate(text.split("\n"), 1))
    for section in parse_changelog(text).sections if path == LOG else ():
        filled = {entry.heading for entry in section.entries}
        for subheading in section.subheadings:
            if subheading.text in filled or heading_name(subheading.text) in HEADINGS:
                lines |= dict.fromkeys(range(subheading.line, subheading.end + 1), "")
    return {word for word in words("\n".join(lines.values())) if len(word) > 4 and word.isalpha()}


def _tasks(files, drained):
    tasks = (task for task in files.tree.tasks if task.root.id not in drained)
    return [(task.id, task.marker, task.value("title"), task.commands) for task in tasks]


def _entries(files):
    """Less those whose first line is a bare bullet, whose text depends on the indent of the next."""
    entries = (entry for section in files.changelog.sections for entry in section.entries)
    # A byte-order mark is read past only at the start of a line, and a moved entry is indented anew.
    return {entry.text.replace(BOM, "") for entry in entries if entry.lines[0].strip() != entry.bullet}
