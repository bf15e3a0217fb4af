"""The target for the three-way merge."""

import re
from collections import Counter

from fuzz.support import LOG, PLAN, TREE, letters, parts, words
from todo_lint.formats.changelog.parse import parse_changelog
from todo_lint.formats.markdown import blocks
from todo_lint.formats.plan.parse import boxes_of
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
    new = words(_BOOKKEEPING.sub(" ", f"{ours}\n{theirs}")).keys() - words(base).keys() - words(merged).keys()
    lost = [word for word in new if len(word) > 4 and word not in known]
    assert not lost, f"the merge of {path} loses a word that a side wrote"
    if path in _THINGS and "\xa0" not in data:  # a no-break space can unmake an item, and is no rewording
        _compare(path, letters(base), *(list(_THINGS[path](text)) for text in (*texts, merged)))


def _compare(path, old_letters, *versions):
    """Each version lists things as (name, mark, home). A name that a version repeats tells nothing."""
    *counts, merged_count = (Counter(name for name, _, _ in version) for version in versions)
    *marks, merged = ({name: mark for name, mark, _ in version} for version in versions)
    for name in counts[1] | counts[2]:
        if not name or max(count[name] for count in counts) > 1:
            continue
        base, ours, theirs = (version.get(name) for version in marks)
        homes = {home for side in versions[1:3] for one, _, home in side if one == name}
        most = len(homes) if base is None else 1
        assert merged_count[name] <= most, f"the merge of {path} doubles something"
        if (base is None and letters(name) not in old_letters) or None not in (ours, theirs):
            assert name in merged, f"the merge of {path} loses something"
        if None not in (base, ours, theirs):
            assert merged[name] == (theirs if ours == base else ours), f"the merge of {path} loses a mark"


def _tasks(text):
    return ((task.id, task.marker, "") for task in parse_tree(text).tasks)


def _entries(text):
    for section in parse_changelog(text).sections:
        for one in section.pieces:
            home = section.name, section.is_open or one.heading
            if one.kind == "entry":
                yield one.id or letters(one.text), "", (*home, one.id or one.body)
            elif one.kind in ("text", "code"):
                yield letters(one.text), "", one


def _boxes(text):
    heading = 0
    for block in blocks(text):
        heading = (block.line, block.text) if block.kind == "heading" else heading
        for box in boxes_of(text, block):
            yield (
                box.task_id or letters(box.text),
                box.mark.lower(),
                "" if box.task_id else (heading, block.indent, box.text),
            )


# A claim gives way to the work that follows it, and a heading goes with its last entry.
_BOOKKEEPING = re.compile(r"State:|branch .*|next: .*|^ *#+ .*", re.MULTILINE)
_THINGS = {TREE: _tasks, LOG: _entries, PLAN: _boxes}
