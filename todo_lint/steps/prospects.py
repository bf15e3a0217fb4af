"""Looking ahead from what a transaction has staged, so as to suggest no command that would be refused."""

import shlex

from todo_lint.steps.board import Board
from todo_lint.steps.session import base_of_tree
from todo_lint.steps.start.turns import candidates, free_trees, handoffs, needs_worktree
from todo_lint.store.branches import tree_of
from todo_lint.store.suggestions import LAND, NEXT, NEXT_REVIEW, STATUS, WAIT, Suggestion, review_of, suggest
from todo_lint.store.transaction import Transaction
from todo_lint.team.teams import PM, REVIEWER, WORKER

FIRST_COMMANDS = {WORKER: NEXT, REVIEWER: NEXT_REVIEW, PM: suggest("triage")}


def next_or_better(txn: Transaction) -> Suggestion:
    """Return `next` if it has a task for the caller, and otherwise what to run in its place."""
    board = Board(txn)
    agent = board.team.me
    if agent and agent["role"] == REVIEWER:
        return review_or_wait(txn)
    if agent and agent["role"] != WORKER:
        return FIRST_COMMANDS[agent["role"]]
    if base_of_tree(None)(txn):  # a tree of another base is in hand
        return suggest("resume")
    if agent and txn.handle:
        root_id = next(candidates(board, txn.handle, agent["lanes"]), None)
        if not root_id:
            return WAIT
        return NEXT if root_id == board.team.current_root else _next_on_this_base(txn)
    return _without_handle(board)


def review_or_wait(txn: Transaction) -> Suggestion:
    """Return `next --review` if a root waits for the caller's review."""
    board = Board(txn)
    agent = board.team.me
    return NEXT_REVIEW if agent and any(handoffs(board, txn.handle or "", agent["lanes"])) else WAIT


def _next_on_this_base(txn: Transaction) -> Suggestion:
    return NEXT if txn.base == txn.clone.usual_base else NEXT.plus("--base", shlex.quote(txn.base))


def _without_handle(board: Board) -> Suggestion:
    txn, clone = board.txn, board.txn.clone
    here, trees = clone.here, txn.trees_here()
    if here in txn.checkouts.removals:
        here, trees = clone.home, [*filter(None, [tree_of(txn.checkouts.branch_in(clone.home))])]
    trees = list(filter(board.is_claimed, trees))
    if any(map(board.active, trees)):
        root_id = board.root_to_review()
        return review_of(root_id) if root_id else LAND
    if any(board.unmerged(name) or board.workable(name) for name in trees):
        return NEXT
    root_id = next(free_trees(board, (), None), None)
    if not root_id:
        return STATUS
    command = _next_on_this_base(txn)
    return command.plus("--worktree") if needs_worktree(txn, root_id, here) else command
