"""The three-way merge of TODO.md, by task and field."""

from __future__ import annotations

from todo_lint.formats.inline import take_comments
from todo_lint.formats.markdown import blocks
from todo_lint.formats.tree.edit import comments_on, lines_between, parse_or_begin
from todo_lint.formats.tree.model import LINES
from todo_lint.formats.tree.parse import parse_tree
from todo_lint.formats.tree.write import write_commented
from todo_lint.merge.layout import LANE, LANES, TASKS, TITLE, lay_out, pieces_of
from todo_lint.merge.proofread import letters, proofread
from todo_lint.merge.saved import whole_file
from todo_lint.merge.tasks import is_same_task, is_untouched, merge_task
from todo_lint.merge.three_way import Conflict, merge_lists, pick, pick_layout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from todo_lint.formats.tree.model import Task, Tree
    from todo_lint.merge.layout import Key


@whole_file
def merge_tree(base: str, ours: str, theirs: str) -> str:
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
    """Without a base, both sides created the file."""
    return parse_or_begin(base), parse_tree(ours), parse_tree(theirs)


def _is_sound(tree: Tree) -> bool:
    return tree.is_task_tree and not tree.unread_lines and len(tree.tasks) == len(tree.by_id)


def _asides(tree: Tree) -> Iterator[str]:
    """The comments and the fenced code, wherever they stand."""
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
        """A task that one side removed must be as it was on the other, with nothing added under it."""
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
                and all(getattr(version, one) == getattr(task, one) for one in attributes)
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
