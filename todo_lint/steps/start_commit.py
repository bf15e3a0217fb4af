"""A task's start: the commit that its work is built on, and that its proof compares the work with."""

from todo_lint.formats.ids import root_of
from todo_lint.formats.tree.model import Task
from todo_lint.steps.board import Board
from todo_lint.store import merging, objects
from todo_lint.store.transaction import Transaction


def start_of(txn: Transaction, task: Task, tip: str) -> str:
    """Return the commit that a task's work is built on, given the work's newest commit.

    That is the base as last merged in, or for a child what is verified of its parent's branch.
    """
    branches = txn.branches
    upstream = branches.tip(branches.name_for(task.parent)) or branches.base_tip
    fork = txn.clone.fork(tip, upstream) or tip
    return _with_dependencies(txn, task, verified_part(txn, task.parent, fork), tip) if task.parent else fork


def verified_part(txn: Transaction, task: Task, tip: str) -> str:
    """Return a parent's branch as it would be without the work on it that no child's proof covers."""
    clone, branches, floor = txn.clone, txn.branches, start_of(txn, task, tip)
    above = [branches.tip(branches.name_for(ancestor)) for ancestor in task.lineage()[:-1]]
    span = [tip, "--not", branches.base_tip, *filter(None, above)]
    has_unverified = False
    for row in clone.ask("rev-list", "--first-parent", "--parents", *span, "--").splitlines():
        commit, *parents = row.split()
        if txn.history.settles_a_child(commit, task.id):
            return _with_dependencies(txn, task, _joined(txn, commit, floor), tip) if has_unverified else tip
        if len(parents) == 1 and not has_unverified:
            has_unverified = objects.source_id(clone, commit) != objects.source_id(clone, parents[0])
    return floor if has_unverified else tip


def _with_dependencies(txn: Transaction, task: Task, start: str, tip: str) -> str:
    """Add what was merged straight into a task's branch from the base, or from the tasks that it needs."""
    board = Board(txn)
    needs = (board.get(need) for need in task.needs if root_of(need) == task.root.id)
    for branch in (txn.base, *(board.home_of(need) for need in needs if need)):
        if fork := txn.clone.fork(tip, txn.branches.require_tip(branch)):
            start = _joined(txn, start, fork)
    return start


def _joined(txn: Transaction, commit: str, other: str) -> str:
    """Return a commit, on no branch if need be, with the source of both. The first, if they conflict."""
    clone = txn.clone
    fork = clone.fork(commit, other)
    if fork == commit:
        return other
    if fork in (other, None):
        return commit
    tree, conflicts = merging.merge_by_lines(clone, commit, other)
    if not all(objects.is_backlog(clone, path) for path in conflicts):
        return commit
    return objects.write_commit(clone, tree, [commit, other], "start")
