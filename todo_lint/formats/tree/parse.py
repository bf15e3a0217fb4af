"""Read a whole TODO.md into a Tree, and note what is not in the proper form.

A command parses several versions of one file, so the roots that they share are read once.
"""

from __future__ import annotations

from bisect import bisect_left
from functools import lru_cache
from operator import attrgetter

from todo_lint.formats.ids import KINDS, is_id, parent_of
from todo_lint.formats.markdown import Block, blocks, take_comments, unescape
from todo_lint.formats.text import BOM, changed_lines, nearest
from todo_lint.formats.tree.fields import (
    HEADER_HINT,
    LANE_HINT,
    READERS,
    Problem,
    find_label,
    is_lane,
    mend,
    read_header,
    read_jotting,
    split_glued,
)
from todo_lint.formats.tree.model import (
    BLOCKED,
    BLOCKED_BY,
    DONE_WHEN,
    FIELDS,
    HEADER,
    LINKS,
    STATE,
    TITLE,
    Jotting,
    Task,
    Tree,
)

_latest = Tree("")  # the last faultless tree with tasks and no jottings


@lru_cache(maxsize=8)
def parse_tree(text: str) -> Tree:
    """Parse a TODO.md.

    The result is shared between callers, and its tasks between trees: never change either.
    """
    global _latest
    tree = _read_changed_roots(text, _latest) or read_file(text)
    tree.by_id = tree.by_id or {task.id: task for task in tree.tasks}
    if len(tree.by_id) < len(tree.tasks):
        tree.by_id.update((task.id, task) for task in reversed(tree.tasks))
    if tree.roots and not tree.faults and not tree.jottings:
        _latest = tree
    return tree


def _read_changed_roots(text: str, known: Tree) -> Tree | None:
    """The tree, if it is faultless and differs from the known one only below its first header."""
    if not known.roots:
        return None
    top, changed, bottom = changed_lines(known.text.removeprefix(BOM), text.removeprefix(BOM))
    tree = Tree(text, known.lines[:top] + changed + known.lines[len(known.lines) - bottom :])
    roots, line_of = known.roots, attrgetter("line")
    # Reading resumes at a header that did not change, and stops at the next one after the change.
    first = bisect_left(roots, top + 1, key=line_of) - 1
    last = bisect_left(roots, len(known.lines) - bottom + 1, key=line_of)
    if first < 0 and top < roots[0].line - 1:
        return None
    first = max(first, 0)
    shift = len(tree.lines) - len(known.lines)
    stop = roots[last].line - 1 + shift if last < len(roots) else len(tree.lines)

    tree.is_task_tree, tree.lanes, tree.lane_lines = True, known.lanes, known.lane_lines
    tree.lanes_heading, tree.tree_heading = known.lanes_heading, known.tree_heading
    above = bisect_left(known.tasks, roots[first].line, key=line_of)
    tree.roots, tree.tasks = roots[:first], known.tasks[:above]
    found = blocks("\n".join(tree.lines[roots[first].line - 1 : stop]), roots[first].line)
    if any(block.kind == "heading" for block in found):
        return None
    SectionReader(tree).read(found)
    if tree.faults:
        return None
    end = bisect_left(known.tasks, roots[last].line, key=line_of) if last < len(roots) else len(known.tasks)
    below = _moved(known.tasks[end:], shift) if shift else known.tasks[end:]
    has_same_ids = [task.id for task in tree.tasks[above:]] == [task.id for task in known.tasks[above:end]]
    tree.tasks += below
    tree.roots += [task for task in below if not task.parent]
    if has_same_ids:  # `status` reads a tree for each claim, and copying the index is faster than building it
        tree.by_id = known.by_id | {task.id: task for task in tree.tasks[above:]}
    return tree


def _moved(tasks: list[Task], shift: int) -> list[Task]:
    twins: dict[Task, Task] = {}
    for task in tasks:
        twin = twins[task] = task.copy()
        twin.line += shift
        twin.children = []
        if task.parent:
            twin.parent = twins[task.parent]
            twin.parent.children.append(twin)
    return list(twins.values())


# The headings and the lanes

_LAYOUT = f"a task tree has # {TITLE}, an optional ## Lanes, then ## Task Tree, and no other heading"
_HEADER_STARTS = tuple(f"[ ] **{prefix}-" for prefix in KINDS)  # most items, which need no closer look


def read_file(text: str) -> Tree:
    """Parse the whole text, sharing nothing with another version of it."""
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
    """Reads the headings and the lanes, and hands the rest to a `TaskReader`."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.tasks = TaskReader(tree)
        self.titled = False
        self.others = 0  # headings that have no place in a task tree
        self.in_lanes = False
        self.left_open = False  # a comment or a fence hides the rest

    def read(self, found: list[Block]) -> None:
        for place, block in enumerate(found):
            if block.kind == "heading":
                self._heading(block)
            elif block.kind in ("comment", "code"):
                self._aside(block)
            elif self.in_lanes and not block.text.startswith(("[", "\\[")):
                self._lane(block)
            elif block.indent > 1 or not self._jotting(found, place):
                self.in_lanes = False
                self.tasks.take(block)
        self.tasks.close()

    def _jotting(self, found: list[Block], place: int) -> bool:
        """Take a top-level block as a jotting, if it is an open box with nothing under it."""
        block = found[place]
        if block.kind != "item" or block.text.startswith(_HEADER_STARTS):
            return False
        text, comments = take_comments(block.text)
        words = read_jotting(text)
        if not words or not self.tree.tree_heading or self.tasks.quiet or self.in_lanes:
            return False
        following = (found[later] for later in range(place + 1, len(found)))
        below = next((other for other in following if other.kind != "comment"), None)
        if below and (below.indent > 1 or (find_label(below.text) or ("",))[0] in FIELDS):
            return False
        if len(split_glued(block, self.tree.lines)) > 1 or not all(text.endswith("-->") for text in comments):
            return False
        self.tasks.close()
        self.tasks.stray = None
        self.tree.jottings.append(Jotting(words, block.line, block.end))
        return True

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
        """Take a comment or a fence. One that is left open is reported, for it hides the tasks below."""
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


# The tasks

DEEPEST = 2
FIX_HINT = "run `todo-lint --fix`, or write: "
UNCLOSED_COMMENT = "this comment is never closed", "end it with -->"
_STRAY_HINT = (
    "a task has only Done when, Links, State and Blocked; put notes in an HTML comment or behind a Ref"
)
_TICKED_HINT = f"if it is a jotting that is done, delete it; if not, {HEADER_HINT}"


class TaskReader:
    """Builds tasks from blocks, in order.

    A line gets one fault at most, and what follows from it gets none.
    """

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.open: list[Task] = []  # the last task and its ancestors
        self.excused: set[tuple[Task, str]] = set()  # lines whose absence is already reported
        self.stray: Block | None = None  # the last block, or the one it is nested in, if that was stray
        self.owners: dict[Task, tuple[Block, str]] = {}  # each Owner that is typed as a field, with its name
        self.quiet = False  # in a section that is itself reported

    def take(self, block: Block) -> None:
        if block.line == block.end:
            return self._take(block)
        for part in split_glued(block, self.tree.lines):
            self._take(part)
        return None

    def _take(self, block: Block) -> None:
        text = block.text
        comments: list[str] = []
        if "<!--" in text:
            text, comments = take_comments(text)
        label, _, content = text.partition(": ")
        if label in FIELDS:
            self._field(block, label, content.lstrip(), text, comments)
        elif not self._header(block, text, comments):
            label, content = find_label(text) or ("", "")
            if label in FIELDS:
                self._field(block, label, content, text, comments)
            elif (text or not comments) and not (label.lower() == "owner" and self._owner(block, content)):
                self._stray(block, label)
        if comments and not comments[-1].endswith("-->"):
            self._report("I3", block, UNCLOSED_COMMENT)

    def keep(self, block: Block) -> None:
        """Count a block that is no field with the task that it is nested in."""
        if task := self._holder(block):
            task.reach = block.end - task.line

    def close(self, level: int = 0) -> None:
        """Judge the tasks from `level` down, which can get no more fields."""
        while len(self.open) > level:
            task = self.open.pop()
            if task in self.owners:
                self._settle_owner(task, *self.owners[task])
            if DONE_WHEN not in task.offsets:
                self._missing(task, DONE_WHEN, "add the line: - Done when: what must be true; `test command`")
            if task.marker == BLOCKED and BLOCKED_BY not in task.offsets:
                self._missing(task, BLOCKED_BY, "add: - Blocked: reason → n/a (manual) → action needed")

    def _header(self, block: Block, text: str, comments: list[str]) -> bool:
        task = Task("")
        proper = text
        problem = read_header(task, text)
        if problem:
            task, proper, problem = _read_again(Task(""), HEADER, text)
            if not task.id:
                return False
        if self._is_in_stray(block.indent) and all(above.id != parent_of(task.id) for above in self.open):
            return False
        self.stray = None
        task.line, task.indent = block.line, block.indent
        task.reach = block.end - block.line
        task.offsets[HEADER] = 0, task.reach
        misplaced = self._attach(task)
        if problem:
            self._report("I3", block, problem)
            self.excused.add((task, HEADER))
        elif misplaced:
            self._report("I8", block, misplaced)
        elif task.parent and task.priority:
            self._report(
                "I3", block, (f"{task.id} is a child with a priority", "remove it: a child has its root's")
            )
        elif not task.parent and not task.priority:
            self._report("I3", block, (f"{task.id} has no priority", "add P0, P1 or P2 after the ID"))
        if not misplaced:
            self._check_form(block, task, 2 * task.level, text, proper, comments)
        return True

    def _attach(self, task: Task) -> Problem | None:
        """Give the task its parent: the one its ID names where that is in reach, else by its indent."""
        wanted = parent_of(task.id)
        parent = None
        if wanted or (task.indent > 1 and not task.priority):
            named = (above for above in reversed(self.open) if above.id == wanted)
            outer = (above for above in reversed(self.open) if above.indent < task.indent)
            parent = next(named, None) or next(outer, None)
        if parent:
            task.parent, task.level = parent, parent.level + 1
        (parent.children if parent else self.tree.roots).append(task)
        self.tree.tasks.append(task)
        self.close(task.level)
        self.open.append(task)
        if not parent:
            return (
                (f"{task.id} is not under {wanted}", "move it there, or give it a root's ID")
                if wanted
                else None
            )
        if (
            parent.id != wanted
            and is_id(parent.id)
            and parent_of(parent.id) == (parent.parent and parent.parent.id)
        ):
            return (
                f"{task.id} is under {parent.id}, but is not its child",
                f"number it {parent.id}.n, or move it",
            )
        if task.level == DEEPEST + 1:
            return f"{task.id} is on a fourth level", "a tree has three levels: move it up, or make it a root"
        return None

    def _field(self, block: Block, name: str, content: str, text: str, comments: list[str]) -> None:
        if not self.open or self._is_in_stray(block.indent):
            return self._stray(block, "")
        task = self.open[-1]
        if block.indent <= task.indent and DONE_WHEN in task.offsets:
            task = self._holder(block) or task
        indent = 2 * task.level + 2
        has_place = not task.children and not self._is_in_stray(indent)  # where a fix may put it
        self.stray = None
        task.reach = block.end - task.line
        if name in task.offsets:
            return self._report("I3", block, (f"{task.id} has a second {name} line", "merge the two lines"))
        task.offsets[name] = block.line - task.line, task.reach
        problem = READERS[name](task, content)
        if problem:
            _, content, problem = _read_again(task, name, content)
        if problem := problem or self._clash(task, name):
            self._report("I3", block, problem)
        if has_place:
            self._check_form(block, task, indent, text, f"{name}: {content}", comments)
        return None

    def _owner(self, block: Block, name: str) -> bool:
        """Take an Owner that is typed as a field of the last task. It is judged once the Links are known."""
        task = self._holder(block)
        if not task or task.children or task in self.owners or self._is_in_stray(block.indent) or not name:
            return False
        self.keep(block)
        self.stray, self.owners[task] = None, (block, name)
        return True

    def _settle_owner(self, task: Task, block: Block, name: str) -> None:
        read = Task(task.id)
        is_plain = not READERS[LINKS](read, f"Owner: {name}") and read.typed == {"owner": name}
        has_unread_links = LINKS in task.offsets and task.lines_of(LINKS)[0] in self.tree.unread_lines
        is_fixable = is_plain and not has_unread_links and task.owner in (None, read.owner)
        hint = "name one owner, in Links"
        if is_fixable:
            task.owner, task.typed["owner"] = read.owner, name
            self.tree.stray_owners[task] = block.line, block.end
            hint = f"{FIX_HINT}- Links: Owner: {name}"
        place = block.line, block.indent + 1
        self.tree.report("I3", place, "Owner is a link, and not a field", hint, is_fixable)

    def _clash(self, task: Task, name: str) -> Problem | None:
        """What is wrong with a field that is well formed in itself."""
        if task.children:
            return f"{name} of {task.id} comes after its children", "move it up, above the first child"
        if name == LINKS and task.lane and task.parent:
            return f"{task.id} is a child with a lane", "remove it: a child is in its root's lane"
        if name == BLOCKED_BY and task.marker != BLOCKED and (task, HEADER) not in self.excused:
            return f"{task.id} has a Blocked line but is not [!]", "mark it [!], or remove the line"
        if (
            task.marker == BLOCKED
            and name in (STATE, BLOCKED_BY)
            and {STATE, BLOCKED_BY} <= task.offsets.keys()
        ):
            return f"{task.id} has both State and Blocked", "remove State: Blocked takes its place"
        return None

    def _check_form(
        self, block: Block, task: Task, indent: int, text: str, proper: str, comments: list[str]
    ) -> None:
        lead, typed = " " * indent + "- ", self.tree.lines[block.line - 1]
        if proper != text and block.line != task.line and proper.split() == text.split():
            proper = text
        is_proper = proper == text and typed.startswith(lead)
        if is_proper and not typed.startswith(" ", len(lead)):
            return
        line = " ".join([lead + proper, *comments])
        self.tree.repairs.append((block.line, block.end, [line]))
        if is_proper:
            return  # a wide gap after the bullet is no fault, but must go when the lines below it move left
        is_header = block.line == task.line
        above = task.parent if is_header else task
        if proper != text or block.bullet != "-":
            code, message = "I3", f"{task.id} has {_slip(typed, line)}"
        elif above and above.indent != 2 * above.level:
            return  # it moved with the task above it, which is reported
        else:
            code, message = (
                "I8" if is_header else "I3",
                f"this line of {task.id} must be indented by {indent} spaces",
            )
        self._report(code, block, (message, FIX_HINT + line.strip()), fixable=True)

    def _stray(self, block: Block, label: str) -> None:
        self.keep(block)
        holder = self._holder(block)
        if self.stray and (block.indent > self.stray.indent or block.kind == self.stray.kind == "text"):
            return
        self.stray = None if block.kind == "rule" else block  # nothing is nested in a rule
        if self.quiet:
            return
        problem = "this line is not part of any task", _STRAY_HINT
        if block.text.startswith(("[", "\\[")) and block.kind == "item":
            is_ticked = block.text.lower().startswith("[x] ") and not holder
            problem = "this item has no task ID", _TICKED_HINT if is_ticked else HEADER_HINT
        elif holder:
            meant = nearest(label.capitalize(), FIELDS)
            if meant:
                self.excused.add((holder, meant[0]))
            elif "`" in block.text:
                self.excused.add((holder, DONE_WHEN))
            if label and block.kind == "item":
                problem = f"{label} is not a field", f"did you mean {meant[0]}?" if meant else _STRAY_HINT
        self._report("I3", block, problem)

    def _missing(self, task: Task, name: str, hint: str) -> None:
        if (task, name) not in self.excused:
            self.tree.report("I3", task.place(), f"{task.id} has no {name} line", hint)

    def _is_in_stray(self, indent: int) -> bool:
        """Nested in what is probably a task's header, though it could not be read."""
        stray = self.stray
        return stray is not None and indent > stray.indent and (stray.kind != "text" or not self.open)

    def _holder(self, block: Block) -> Task | None:
        return next((task for task in reversed(self.open) if task.indent < block.indent), None)

    def _report(self, code: str, block: Block, problem: Problem, fixable: bool = False) -> None:
        faults = self.tree.faults
        if not faults or faults[-1].line != block.line:
            self.tree.report(code, (block.line, block.indent + 1), *problem, fixable)


def _slip(typed: str, proper: str) -> str:
    """The first word that differs."""
    pairs = (pair for pair in zip(_words(typed), _words(proper), strict=False) if pair[0] != pair[1])
    wrong, right = next(pairs, ("", ""))
    return f"'{wrong}' where '{right}' belongs" if wrong else "a space or a mark too many or too few"


def _words(line: str) -> list[str]:
    """Split a line into words, of which an empty box is one."""
    return [word.replace("\0", " ") for word in line.replace("[ ", "[\0").split()]


def _read_again(task: Task, line: str, text: str) -> tuple[Task, str, Problem | None]:
    proper = mend(line, text)
    return task, proper, READERS[line](task, proper)
