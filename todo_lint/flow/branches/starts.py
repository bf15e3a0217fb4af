"""Where a task's work began: the commit that it is built on, and the task as it was started."""

from todo_lint.flow.board import Board
from todo_lint.flow.branches import steps
from todo_lint.formats.ids import find_ids, is_within, root_of
from todo_lint.formats.tree.model import ACTIVE, Task
from todo_lint.store import merging, objects
from todo_lint.store.view import View


def start_of(view: View, task: Task, tip: str) -> str:
    """Return the commit that a task's work is built on, given the work's newest commit.

    That is the base as last merged in, or for a child what is verified of its parent's branch.
    """
    if not task.parent:
        return view.clone.fork(tip, view.require_tip(view.base)) or tip
    upstream = view.tip(steps.branch_name(view, task.parent)) or view.require_tip(view.base)
    start = verified_part(view, task.parent, view.clone.fork(tip, upstream) or tip)
    return _with_dependencies(view, task, start, tip)


def verified_part(view: View, task: Task, tip: str) -> str:
    """Return a parent's branch as it would be without the work on it that no child's proof covers."""
    floor = start_of(view, task, tip)
    above = [view.tip(steps.branch_name(view, one)) for one in task.lineage()[:-1]]
    span = [tip, "--not", view.require_tip(view.base), *filter(None, above)]
    log = view.clone.ask("log", "--first-parent", "--format=%H %P%x09%s", *span, "--")
    has_unverified = False
    for row in filter(None, log.split("\n")):
        commits, _, subject = row.partition("\t")
        commit, *parents = commits.split()
        if _settles_a_child(subject, task):
            return (
                _with_dependencies(view, task, _joined(view, commit, floor), tip) if has_unverified else tip
            )
        if len(parents) == 1 and not has_unverified:
            has_unverified = objects.source_id(view.clone, commit) != objects.source_id(
                view.clone, parents[0]
            )
    return floor if has_unverified else tip


def as_started(view: View, task_id: str, branch: str) -> Task | None:
    """Return the task as it stood when it first became active on this branch."""
    pattern = f"--grep=^chore\\(backlog\\): (start|resume) {task_id}$"
    span = f"{view.require_tip(view.base)}..{view.require_tip(branch)}"
    options = ("--first-parent", "--reverse", "--extended-regexp", "--format=%H")
    for commit in view.clone.ask("log", *options, pattern, span, "--").split():
        task = view.at(commit).tree.by_id.get(task_id)
        if task and task.marker == ACTIVE:
            return task
    return None


def _settles_a_child(subject: str, task: Task) -> bool:
    """Say whether a commit merges a verified child, or reopens one whose merge was reverted."""
    named = next(iter(find_ids(subject)), task.id)
    is_child = named != task.id and is_within(named, task.id)
    return is_child and subject.startswith((f"Merge {named} into ", steps.subject("revert", named)))


def _with_dependencies(view: View, task: Task, start: str, tip: str) -> str:
    """Add what was merged straight into a task's branch from the base, or from the tasks that it needs."""
    board = Board(view)
    needs = (board.get(need) for need in task.needs if root_of(need) == task.root.id)
    for branch in (view.base, *(board.home_of(need) for need in needs if need)):
        if fork := view.clone.fork(tip, view.require_tip(branch)):
            start = _joined(view, start, fork)
    return start


def _joined(view: View, commit: str, other: str) -> str:
    """Return a commit, on no branch if need be, with the source of both. The first, if they conflict."""
    clone = view.clone
    fork = clone.fork(commit, other)
    if fork == commit:
        return other
    if fork in (other, None):
        return commit
    tree, conflicts = merging.merge_by_lines(clone, commit, other)
    if not all(objects.is_backlog(clone, path) for path in conflicts):
        return commit
    return objects.write_commit(clone, tree, [commit, other], "start")
