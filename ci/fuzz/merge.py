"""The target for the three-way merge."""

import re
from collections import Counter

from fuzz.support import LOG, PLAN, TREE, letters, parts, words
from todo_lint.formats.changelog.model import parse_changelog
from todo_lint.formats.markdown import blocks
from todo_lint.formats.plan.model import boxes_of
from todo_lint.formats.tree.parse import parse_tree
from todo_lint.merge.files import merge_backlog_file
from todo_lint.repo.settings import Settings


def merge(data):
    """A file's name, and its base and two sides."""
    path, *texts = parts(data, 4)
    base, ours, theirs = texts
    merged = merge_backlog_file(path, Settings(), base, ours, theirs)
    if merged is None:
        return
    if len(set(texts)) < 3:
        assert merged == (theirs if ours == base else ours), "the only change is not taken"
    known = f"{letters(base)} {letters(merged)}"
    written = re.sub(_BOOKKEEPING.get(path, "$"), " ", f"{ours}\n{theirs}", flags=re.MULTILINE)
    new = words(written).keys() - words(base).keys() - words(merged).keys()
    lost = [word for word in new if len(word) > 4 and word not in known]
    assert not lost, f"the merge of {path} loses a word that a side wrote"
    if path in _THINGS and "\xa0" not in data:  # a no-break space can unmake an item, and is no rewording
        _compare(path, letters(base), *(list(_THINGS[path](text)) for text in (*texts, merged)))


def _compare(path, old_letters, *versions):
    """Each version lists things as (name, mark, home). A name that a version repeats tells nothing."""
    *counts, merged_count = (Counter(name for name, _, _ in version) for version in versions)
    *marks, merged = ({name: mark for name, mark, _ in version} for version in versions)
    for name in counts[1] | counts[2]:
        if not letters(name) or max(count[name] for count in counts) > 1:
            continue
        base, ours, theirs = (version.get(name) for version in marks)
        # What both sides added may stand twice, but not in one place.
        most = len({home for other, _, home in versions[-1] if other == name}) if base is None else 1
        assert merged_count[name] <= most, f"the merge of {path} doubles something"
        if (base is None and letters(name) not in old_letters) or None not in (ours, theirs):
            assert name in merged, f"the merge of {path} loses something"
        if None not in (base, ours, theirs):
            assert merged[name] == (theirs if ours == base else ours), f"the merge of {path} loses a mark"


def _tasks(text):
    return ((task.id, task.marker, "") for task in parse_tree(text).tasks)


def _entries(text):
    changelog = parse_changelog(text)
    for section in (changelog.preamble, *changelog.sections):
        for piece in section.pieces:
            home = section.is_open or (section.line, piece.heading)
            if piece.kind == "entry":
                yield piece.id or letters(piece.text), "", (home, piece.id or piece.body)
            elif piece.kind in ("text", "code"):  # prose merges line by line, each with its continuation
                for block in blocks("\n".join(piece.lines)):
                    yield _SIGNS[piece.kind] + letters(block.text), "", piece


def _boxes(text):
    above = []  # the heading and the items that a block stands under
    for block in blocks(text):
        if block.kind == "heading":
            above = []
        above = [outer for outer in above if outer.kind == "heading" or outer.indent + 2 <= block.indent]
        for box in boxes_of(text, block):
            home = "" if box.task_id else (*above, box.text)
            yield box.task_id or letters(box.text), box.mark.lower(), home
        above += [block] * (block.kind in ("heading", "item"))


# A claim gives way to the work that follows it, and a heading goes with its last entry.
_BOOKKEEPING = {TREE: r"(?i)state\b|branch\b.*|next\b.*|^ *#+ .*", LOG: r"^ *#+ .*|(?i:unreleased)"}
_SIGNS = {"text": "¶", "code": "`"}  # the same letters as an entry, as prose and as code are three things
_THINGS = {TREE: _tasks, LOG: _entries, PLAN: _boxes}
