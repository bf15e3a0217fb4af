"""The three-way merge of TODO.md, by task and field."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from todo_lint.formats.markdown import blocks, take_comments
from todo_lint.formats.tree.edit import comments_on, lines_between, parse_or_begin, write_commented
from todo_lint.formats.tree.model import BLOCKED, DONE_WHEN, LINES, MANUAL, Task, Tree
from todo_lint.formats.tree.parse import parse_tree
from todo_lint.merge.three_way import Conflict, letters, merge_lists, pick, pick_layout, proofread, whole_file


@whole_file
def merge_tree(base: str, ours: str, theirs: str) -> str:
    """Merge two task trees by task and field."""
    trees = _parse(base, ours, theirs)
    if not trees[0].is_task_tree or not all(map(_is_sound, trees[1:])) or collisions(base, ours, theirs):
        raise Conflict
    merge = _Merge(*trees)
    tasks = merge.tasks()
    merged = "".join(line + "\n" for line in merge.lines(tasks))
    # Changes that are each fine can clash in one task, as a State beside a Blocked does.
    read = parse_tree(merged)
    if not _is_sound(read) or [task.meaning() for task in read.tasks] != [task.meaning() for task in tasks]:
        raise Conflict
    proofread(*map(_asides, (*trees, read)))
    return merged


def collisions(base: str, ours: str, theirs: str) -> list[str]:
    """The topmost IDs that both sides added, as different tasks."""
    old, mine, other = _parse(base, ours, theirs)
    both = [name for name in mine.by_id if name in other.by_id and name not in old.by_id]
    clashing = {name for name in both if not is_same_task(mine.by_id[name], other.by_id[name])}
    return [
        name
        for name in both
        if [task.id for task in mine.by_id[name].lineage() if task.id in clashing][:1] == [name]
    ]


def _parse(base: str, ours: str, theirs: str) -> tuple[Tree, Tree, Tree]:
    """Parse the three versions. Without a base, both sides created the file."""
    return parse_or_begin(base), parse_tree(ours), parse_tree(theirs)


def _is_sound(tree: Tree) -> bool:
    """Whether every part of the tree is read, and stands on the line that it belongs to."""
    is_read = tree.is_task_tree and not tree.unread_lines and not tree.stray_owners
    return is_read and len(tree.tasks) == len(tree.by_id)


def _asides(tree: Tree) -> Iterator[str]:
    """The jottings, and the comments and the fenced code, wherever they stand."""
    yield from (letters(jotting.title) for jotting in tree.jottings)
    for block in blocks(tree.text):
        yield from map(letters, [block.text] if block.kind == "code" else take_comments(block.text)[1])


class _Merge:
    def __init__(self, base: Tree, ours: Tree, theirs: Tree) -> None:
        self.trees = self.base, self.ours, self.theirs = base, ours, theirs
        self.pieces = [pieces_of(tree) for tree in self.trees]

    def tasks(self) -> list[Task]:
        self._check_removals()
        return [task for root in self._siblings(None) for task in root.subtree()]

    def lines(self, tasks: list[Task]) -> list[str]:
        lanes = self._lanes()
        has_lanes = pick(*(LANES in pieces for pieces in self.pieces))
        merged = {TITLE: self._heading(TITLE)} | ({LANES: self._heading(LANES)} if lanes or has_lanes else {})
        merged |= lanes | {TASKS: self._heading(TASKS)}
        merged |= {(task.id, name): lines for task in tasks for name, lines in self._written(task)}
        return lay_out(merged, *self.pieces)

    def _heading(self, key: Key) -> list[str]:
        base, *sides = self._texts(key)
        return pick_layout(base, [lines for lines in sides if lines])

    def _texts(self, key: Key) -> list[list[str]]:
        return [pieces[key].lines if key in pieces else [] for pieces in self.pieces]

    def _lanes(self) -> dict[Key, list[str]]:
        meant = {
            name: pick(*(tree.lanes.get(name) for tree in self.trees))
            for tree in self.trees
            for name in tree.lanes
        }
        lanes = {}
        for name in merge_lists(*(list(tree.lanes) for tree in self.trees)):
            base, *sides = self._texts((LANE, name))
            pairs = zip(self.trees[1:], sides, strict=True)
            fitting = [lines for tree, lines in pairs if tree.lanes.get(name) == meant[name]]
            lanes[LANE, name] = pick_layout(base, fitting)
        return lanes

    def _check_removals(self) -> None:
        """Raise `Conflict` unless each task that one side removed is as it was on the other, with nothing
        added under it.
        """
        for kept, gone in ((self.ours, self.theirs), (self.theirs, self.ours)):
            for old in self.base.tasks:
                task = kept.by_id.get(old.id)
                if not task or old.id in gone.by_id:
                    continue
                grew = any(child.id not in self.base.by_id for child in task.children)
                noted = any(
                    _comments(kept, task.id, name) != _comments(self.base, task.id, name) for name in LINES
                )
                if grew or noted or not is_untouched(old, task):
                    raise Conflict

    def _siblings(self, parent: Task | None) -> list[Task]:
        """The merged roots, or the merged children of a task. A sound tree is three levels deep."""
        names = merge_lists(*(_children(tree, parent) for tree in self.trees))
        return [self._task(name) for name in names]

    def _task(self, task_id: str) -> Task:
        base, ours, theirs = (tree.by_id.get(task_id) for tree in self.trees)
        if not (ours and theirs):
            return (self.ours if ours else self.theirs).by_id[task_id]
        if lines_between(self.ours, *ours.extent) == lines_between(self.theirs, *theirs.extent):
            return ours
        task = merge_task(base, ours, theirs)
        if ours.children or theirs.children:
            task.children = self._siblings(task)
            task.size = task.true_size
        return task

    def _written(self, task: Task) -> Iterator[tuple[str, list[str]]]:
        """Each line as a side wrote it where one says the right thing, and else written anew."""
        for tree, pieces in zip(self.trees[1:], self.pieces[1:], strict=True):
            if tree.by_id.get(task.id) is task:  # taken whole from that side
                yield from ((name, pieces[task.id, name].lines) for name in task.offsets)
                return
        for name, attributes in LINES.items():
            base, *sides = self._texts((task.id, name))
            comments = merge_lists(*(_comments(tree, task.id, name) for tree in self.trees))
            fitting = [
                lines
                for tree, lines in zip(self.trees[1:], sides, strict=True)
                if (version := tree.by_id.get(task.id))
                and all(getattr(version, attribute) == getattr(task, attribute) for attribute in attributes)
                and _comments(tree, task.id, name) == comments
            ]
            lines = (
                pick_layout(base, fitting) if fitting else write_commented(task, name, task.level, comments)
            )
            if lines:
                yield name, lines


def _children(tree: Tree, parent: Task | None) -> list[str]:
    if not parent:
        return [root.id for root in tree.roots]
    return [child.id for child in tree.by_id[parent.id].children] if parent.id in tree.by_id else []


def _comments(tree: Tree, task_id: str, line: str) -> list[str]:
    task = tree.by_id.get(task_id)
    return comments_on(tree, *task.lines_of(line)) if task and line in task.offsets else []


# One task, attribute by attribute

_ATTRIBUTES = [name for names in LINES.values() for name in names]


def is_same_task(ours: Task, theirs: Task) -> bool:
    """Whether a task that both sides added is one task, and not two with one number."""
    same_words = ours.value("title") == theirs.value("title")
    same_claim = bool(ours.branch) and ours.branch == theirs.branch
    return same_claim or (same_words and ours.meaning(DONE_WHEN) == theirs.meaning(DONE_WHEN))


def is_untouched(base: Task, task: Task) -> bool:
    """Whether a task is as it was.

    Claiming or releasing a tree is no work on it, and neither is a size that follows its children.
    """
    ignored = ["size"] if base.children else []
    if not task.parent and (_is_claim(task) or (_is_claim(base) and not task.branch)):
        ignored.append("state")
        if _besides_claim(base) != _besides_claim(task):
            return False
    return all(base.value(name) == task.value(name) for name in _ATTRIBUTES if name not in ignored)


def merge_task(base: Task | None, ours: Task, theirs: Task) -> Task:
    """A new task with both sides' changes, and no children yet."""
    if not base:
        base = Task(ours.id)
        base.complexity = ""
    merged = ours.copy()
    merged.children, merged.typed = [], dict(ours.typed)
    for name in _ATTRIBUTES:
        if name not in ("depends", "state", "size"):
            side = _changed_side(name, base, ours, theirs)
            setattr(merged, name, getattr(side, name))
            merged.typed[name] = side.typed.get(name, "")
    merged.depends = tuple(merge_lists(base.depends, ours.depends, theirs.depends))
    merged.state = _merge_state(base, ours, theirs)
    if ours.children or theirs.children:  # its children will settle it
        merged.size = pick_layout(base.size, [ours.size, theirs.size])
    else:
        merged.size = pick(base.size, ours.size, theirs.size)
    return merged


def _changed_side(name: str, base: Task, ours: Task, theirs: Task) -> Task:
    try:
        value = pick(getattr(base, name), getattr(ours, name), getattr(theirs, name))
        return ours if value == getattr(ours, name) else theirs
    except Conflict:  # one side may only have been through a formatter
        value = pick(base.value(name), ours.value(name), theirs.value(name))
        return ours if value == ours.value(name) else theirs


def _merge_state(base: Task, ours: Task, theirs: Task) -> dict[str, str]:
    for claim, further in ((ours, theirs), (theirs, ours)):
        if _is_claim(claim) and _besides_claim(claim) == _besides_claim(base) and _is_past(further, claim):
            return further.state
    names = dict.fromkeys((*ours.state, *theirs.state))
    items = {name: pick(base.state.get(name), ours.state.get(name), theirs.state.get(name)) for name in names}
    return {name: value for name, value in items.items() if value is not None}


def _is_claim(task: Task) -> bool:
    """Whether its State says no more than a claim does."""
    step = task.state.get("next", "")
    waiting = step in ("build children", "resume") or step.startswith("start ")
    return waiting and not task.parent and bool(task.branch) and "attempts" not in task.state


def _is_past(task: Task, claim: Task) -> bool:
    """Whether the task is the claimed one, further on. Only work on it can end in a failed command."""
    if task.marker == BLOCKED:
        return bool(task.blocked) and MANUAL not in (task.blocked or ())
    return task.branch == claim.branch and (not _is_claim(task) or claim.state["next"].startswith("start "))


def _besides_claim(task: Task) -> dict[str, str]:
    return {name: value for name, value in task.state.items() if name not in ("branch", "next")}


# The file as keyed pieces of text, and putting merged pieces back on the page with their comments

# (task ID, line's name), (LANE, name), (HEADING, which) or (NOTE, its words and which repeat)
Key = tuple[str, str]

LANE, HEADING, NOTE = "lane", "heading", "note"
TITLE, LANES, TASKS, END = ((HEADING, name) for name in ("title", "lanes", "tasks", "end"))


class Piece:
    """The lines of one heading, lane, header, field or comment, and what stands above them."""

    def __init__(self, lines: list[str], indent: int, previous: Key | None, gap: list[str]) -> None:
        self.lines, self.indent = lines, indent
        self.previous, self.gap = previous, gap  # the piece above, and the blank lines after that


def pieces_of(tree: Tree) -> dict[Key, Piece]:
    """Every heading, lane, header, field, jotting, comment and fence, in order, and last an empty END."""
    keys = {task.lines_of(name)[0]: (task.id, name) for task in tree.tasks for name in task.offsets}
    keys |= {first: (LANE, name) for name, (first, _) in tree.lane_lines.items()}
    headings = {tree.lanes_heading: LANES, tree.tree_heading: TASKS}
    repeats: Counter[str] = Counter()
    pieces: dict[Key, Piece] = {}
    previous, end = None, 0
    for block in blocks(tree.text):
        # A field that was typed without its bullet is a part of the block above it.
        starts = [block.line, *(line for line in range(block.line + 1, block.end + 1) if line in keys)]
        for start, stop in pairwise([*starts, block.end + 1]):
            key = headings.get(block.end, TITLE) if block.kind == "heading" else keys.get(start)
            if not key:
                words = " ".join(block.text.split())
                repeats[words] += 1
                key = NOTE, f"{repeats[words]} {words}"
            gap = lines_between(tree, end + 1, start - 1)
            pieces[key] = Piece(lines_between(tree, start, stop - 1), block.indent, previous, gap)
            previous, end = key, stop - 1
    pieces[END] = Piece([], 0, previous, lines_between(tree, end + 1, len(tree.lines) - 1))
    return pieces


def lay_out(merged: dict[Key, list[str]], base: dict[Key, Piece], *sides: dict[Key, Piece]) -> list[str]:
    """The merged pieces as lines, with the notes that neither side removed and the sides' blank lines."""
    merged = merged | {END: []}
    above: dict[Key, dict[Key, list[str]]] = {}
    below: dict[Key, dict[Key, list[str]]] = {}
    placed = {key for key in base if any(key not in side for side in sides)}
    for side in sides:
        _place_notes(side, merged, placed, above, below)
    lines: list[str] = []
    previous = None
    for anchor, own in merged.items():
        for key, text in (*above.get(anchor, {}).items(), (anchor, own), *below.get(anchor, {}).items()):
            lines += _gap(previous, key, sides) + text
            previous = key
    return lines


def _place_notes(
    side: dict[Key, Piece],
    merged: dict[Key, list[str]],
    placed: set[Key],
    above: dict[Key, dict[Key, list[str]]],
    below: dict[Key, dict[Key, list[str]]],
) -> None:
    """Keep each note under the piece that it is nested in, or else over the next piece that is left."""
    waiting: dict[Key, Piece] = {}
    last = TITLE
    for key, piece in side.items():
        if key[0] == NOTE:
            if key not in placed:
                placed.add(key)
                waiting[key] = piece
        elif key not in merged:
            last = key
        else:
            for name, note in waiting.items():
                if note.indent > piece.indent and last in merged:
                    below.setdefault(last, {})[name] = note.lines
                else:
                    excess = " " * (note.indent - piece.indent)
                    above.setdefault(key, {})[name] = [line.removeprefix(excess) for line in note.lines]
            waiting, last = {}, key


def _gap(previous: Key | None, key: Key, sides: tuple[dict[Key, Piece], ...]) -> list[str]:
    pieces = [side[key] for side in sides if key in side]
    for piece in pieces:
        if piece.previous == previous:
            return piece.gap
    if not previous or key == END:
        return []
    if HEADING in (previous[0], key[0]):
        return [""]
    return next((piece.gap for piece in pieces if piece.previous and piece.previous[0] != HEADING), [])
