"""The targets for the three formats: the parser, the rules and the edits of each."""

import re
from functools import wraps

from fuzz.support import LOG, PLAN, TREE, is_readable, judge_however_saved, one_line, parts, words
from todo_lint.formats.changelog import edit as log_edit
from todo_lint.formats.changelog.model import parse_changelog
from todo_lint.formats.changelog.release import propose_version, release
from todo_lint.formats.plan import edit as plan_edit
from todo_lint.formats.plan.model import parse_plan
from todo_lint.formats.text import Misread
from todo_lint.formats.tree import edit as tree_edit
from todo_lint.formats.tree.model import BLOCKED, Task
from todo_lint.formats.tree.parse import parse_tree, read_file

NEW = "FEAT-987654"


def _may_refuse(target):
    """An edit may be refused, but only beside a fence, a comment, an underline or an indent."""

    @wraps(target)
    def run(data):
        try:
            target(data)
        except Misread as error:
            tricky = re.search(r"```|~~~|<!--|^[^\S\n]|^[=-]+\s*$", parts(data, 1)[0], re.MULTILINE)
            assert tricky, f"in a plain file, {error}"

    return run


def tree(data):
    """A tree, a user's text, and the tree before."""
    text, typed, before = parts(data, 3)
    judge_however_saved({TREE: text}, before and {TREE: before})
    if not is_readable(text, typed):
        return
    parsed = parse_tree(text)
    assert _placed(parsed) == _placed(read_file(text)), "reading only the changed roots differs"
    if not parsed.is_task_tree or parsed.faults or len(parsed.by_id) < len(parsed.tasks) or NEW in text:
        return
    for task in parsed.tasks[:3]:
        same = {"title": task.title, "commands": task.commands, "depends": task.depends}
        assert tree_edit.update(text, task.id, **same) == text, "an edit that changes nothing writes"
        left = parse_tree(tree_edit.remove(text, task.id))
        expected = [other.meaning() for other in parsed.tasks if task not in other.lineage()]
        assert _meanings(left) == expected, "removing a task changes another"
    for task in _tasks_with(one_line(typed) or "x"):
        added = tree_edit.add(text, task)
        assert not parse_tree(added).faults, "a user's text breaks the tree"
        assert _meanings(parse_tree(added)) == [*_meanings(parsed), task.meaning()], "text is not read back"
        assert words(tree_edit.remove(added, NEW)) == words(text), "adding and removing loses text"


def _tasks_with(typed):
    waiting, blocked = Task(NEW), Task(NEW)
    for task in (waiting, blocked):
        task.priority, task.title, task.criteria, task.ref = "P1", typed, typed, typed
        task.commands, task.regression = (typed, "pytest"), typed
    waiting.state = {"hyp": typed, "next": "build"}
    blocked.marker, blocked.blocked = BLOCKED, (typed, f"`pytest` {typed}", typed)
    return waiting, blocked


def _meanings(parsed):
    return [task.meaning() for task in parsed.tasks]


def _placed(parsed):
    return [(task.meaning(), task.extent, task.offsets, task.level) for task in parsed.tasks]


@_may_refuse
def changelog(data):
    """A changelog, a user's text, and the changelog before."""
    text, typed, before = parts(data, 3)
    judge_however_saved({LOG: text, TREE: tree_edit.EMPTY}, {LOG: before, TREE: tree_edit.EMPTY})
    if not is_readable(text, typed) or NEW[4:] in text:
        return
    parsed = parse_changelog(text)
    assert "".join(part.text for part in (parsed.preamble, *parsed.sections)) == text, "sections lose text"
    unchanged = judge_however_saved({LOG: text}, {LOG: text})
    assert not unchanged, f"an unchanged changelog gets {unchanged[0][0]}"

    typed = one_line(typed).rstrip(". ") or "x"
    entry = log_edit.archive_text(NEW, typed, ref=typed, validated=[typed], includes=[f"{NEW}.1"])
    added = log_edit.add_entry(text, "Added", entry)
    read = parse_changelog(added).archive_entry(NEW)
    assert read and read.section.is_open, "a new entry is not under Unreleased"
    said = (read.title, read.ref, read.validated, read.includes)
    assert said == (typed, typed, (typed,), (f"{NEW}.1",)), "text is not read back"
    assert not words(text) - words(added), "adding an entry loses text"
    assert _released(added) == _released(text), "adding an entry changes a release"
    assert _entries(log_edit.remove_entry(added, NEW)) == _entries(text), "removing an entry changes another"

    propose_version(parse_changelog(added), "2027-01-02")
    shipped = release(added, "987.0.0", "2099-01-31")
    read = parse_changelog(shipped).archive_entry(NEW)
    assert read and read.section.version == "987.0.0", "a release leaves an entry behind"
    assert _entries(shipped) == _entries(added), "a release loses an entry"


def _entries(text):
    return sorted(entry.text for section in parse_changelog(text).sections for entry in section.entries)


def _released(text):
    sections = parse_changelog(text).sections
    return [
        (section.name, [entry.text for entry in section.entries])
        for section in sections
        if not section.is_open
    ]


@_may_refuse
def plan(data):
    """A plan, a user's text, the plan before, and a tree."""
    text, typed, before, tasks = parts(data, 4)
    judge_however_saved({PLAN: text, TREE: tasks}, before and {PLAN: before, TREE: tasks})
    if not is_readable(text, typed) or NEW in text.upper():
        return
    parsed, boxes = parse_plan(text), _boxes(text)
    assert _boxes(plan_edit.redraw(text)) == boxes, "redrawing changes a box"
    ids = {box.task_id for box in parsed.boxes if box.task_id}
    ticked = plan_edit.tick(text, ids)
    assert [box[1:] for box in _boxes(ticked)] == [box[1:] for box in boxes], "ticking changes a box's text"
    assert not any(box.is_open and box.task_id for box in parse_plan(ticked).boxes), "a box is not ticked"

    typed = one_line(typed) or "x"
    if parsed.phases:
        added = _boxes(plan_edit.add_box(text, parsed.phases[0].label, NEW, typed))
        assert sorted(added) == sorted([*boxes, (" ", NEW, f"{NEW} {typed}")]), "a new box is not read back"
    if not parsed.find("987"):
        added = plan_edit.add_phase(text, "987", typed, typed)
        phase = parse_plan(added).find("987")
        assert phase and (phase.goal, phase.depends) == (typed, []), "a new phase is not read back"
        assert _boxes(added) == boxes, "a new phase changes a box"


def _boxes(text):
    return [(box.state, box.task_id or "", box.text) for box in parse_plan(text).boxes]
