"""Read a whole file: its headings, its lanes, and the tasks below them."""

from __future__ import annotations

from todo_lint.formats.inline import take_comments, unescape
from todo_lint.formats.markdown import blocks
from todo_lint.formats.tree.model import DONE_WHEN, TITLE, Tree
from todo_lint.formats.tree.read import LANE_HINT, is_lane
from todo_lint.formats.tree.tasks import FIX_HINT, UNCLOSED_COMMENT, TaskReader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.formats.markdown import Block

_LAYOUT = f"a task tree has # {TITLE}, an optional ## Lanes, then ## Task Tree, and no other heading"


def read_file(text: str) -> Tree:
    tree = Tree(text)
    reader = SectionReader(tree)
    found = blocks(text)
    reader.read(found)
    # With one heading mistyped or missing it is still a task tree; with sections for states it is not.
    has_tasks = any(DONE_WHEN in task.offsets and task.priority for task in tree.roots)
    is_bare = len(found) == 1 and not tree.faults and reader.titled
    is_cut_short = reader.left_open and f"# {TITLE}" in text
    if not (tree.tree_heading or is_bare or is_cut_short or (has_tasks and reader.others <= 1)):
        return Tree(text)
    tree.is_task_tree = True
    if is_cut_short:
        return tree
    if not reader.titled:
        tree.report("I6", (1, 1), f"the title # {TITLE} is missing", "add it as the first line")
    elif not tree.tree_heading and not reader.others:
        line = tree.roots[0].line if tree.roots else 1
        tree.report("I6", (line, 1), "the heading ## Task Tree is missing", "add it above the first task")
    return tree


class SectionReader:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.tasks = TaskReader(tree)
        self.titled = False
        self.others = 0  # headings that have no place in a task tree
        self.in_lanes = False
        self.left_open = False  # a comment or a fence hides the rest

    def read(self, found: list[Block]) -> None:
        for block in found:
            if block.kind == "heading":
                self._heading(block)
            elif block.kind in ("comment", "code"):
                self._aside(block)
            elif self.in_lanes and not block.text.startswith(("[", "\\[")):
                self._lane(block)
            else:
                self.in_lanes = False
                self.tasks.take(block)
        self.tasks.close()

    def _heading(self, block: Block) -> None:
        tree = self.tree
        self.tasks.close()
        self.tasks.stray = None
        title, comments = take_comments(block.text)
        title = unescape(title)
        ending = next((name for name in ("Task Tree", "Lanes") if _ends_with(title, name)), None)
        self.in_lanes = ending == "Lanes"
        self.tasks.quiet = False
        proper = f"## {title[: -len(ending)]}{ending}" if ending else f"# {TITLE}"
        if ending == "Task Tree" and not tree.tree_heading:
            tree.tree_heading = block.end
            if tree.roots:
                return self._report(
                    block, "## Task Tree comes after the first task", "move it above the tasks"
                )
        elif self.in_lanes and not tree.lanes_heading:
            tree.lanes_heading = block.end
            if tree.tree_heading:
                return self._report(block, "Lanes comes after the Task Tree", "move the section above it")
        elif not (self.titled or tree.tree_heading or tree.lanes_heading) and (
            block.level == 1 or title.lower() == TITLE.lower()
        ):
            self.titled = True
        else:
            self.others += 1
            self.tasks.quiet = True
            return self._report(block, f"the section '{title}' has no place here", _LAYOUT)
        if not ending and title.lower() != TITLE.lower():
            self._report(block, f"the title must be '{TITLE}'", f"write {proper}")
        elif f"{'#' * block.level} {title}" != proper:
            tree.repairs.append((block.line, block.end, [" ".join([proper, *comments])]))
            self._report(block, f"this heading must be '{proper}'", FIX_HINT + proper, fixable=True)
        return None

    def _lane(self, block: Block) -> None:
        text, comments = take_comments(block.text)
        typed, _, description = text.partition(":")
        name = typed.strip("*_` ").lower()
        if block.kind != "item" or not description.strip() or not is_lane(name):
            self._report(block, "this is not a lane", f"write - name: what it covers; {LANE_HINT}")
        elif comments and not comments[-1].endswith("-->"):
            self._report(block, *UNCLOSED_COMMENT)
        elif name in self.tree.lanes:
            self._report(block, f"the lane {name} is declared twice", "remove one of the two lines")
        elif name != typed or block.bullet != "-":
            proper = " ".join([f"- {name}: {description.strip()}", *comments])
            self.tree.repairs.append((block.line, block.end, [proper]))
            self._report(block, f"the lane {name} is not in the proper form", FIX_HINT + proper, fixable=True)
        if is_lane(name):
            self.tree.lanes.setdefault(name, unescape(description))
            self.tree.lane_lines.setdefault(name, (block.line, block.end))

    def _aside(self, block: Block) -> None:
        """A comment or a fence. One that is left open would hide the tasks below it."""
        self.tasks.keep(block)
        place = block.line, block.indent + 1
        if block.kind == "code":
            if block.is_left_open:
                self.left_open = True
                self.tree.report("I3", place, "this code fence is never closed", "end it as it begins")
            return
        rest, comments = take_comments(block.text)
        if comments and not comments[-1].endswith("-->"):
            self.left_open = True
            self.tree.report("I3", place, *UNCLOSED_COMMENT)
        elif rest.strip("-*+"):
            self.tasks.stray = block
            self.tree.report(
                "I3", (block.end, 1), "text follows this comment on its line", "give it its own line"
            )

    def _report(self, block: Block, message: str, hint: str, fixable: bool = False) -> None:
        self.tree.report("I6", (block.line, block.indent + 1), message, hint, fixable)


def _ends_with(title: str, words: str) -> bool:
    return title.lower().endswith(words.lower()) and not title[: -len(words)][-1:].isalpha()
