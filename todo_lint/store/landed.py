"""What reached the base without this clone's help, as through a pull request, and clearing up after it."""

from todo_lint.formats.ids import task_of_branch
from todo_lint.repo.git import HEADS
from todo_lint.store.branches import NEW_ROOTS, PROPOSALS, tree_of
from todo_lint.store.merging import merge_by_lines
from todo_lint.store.remarks import Ended, Fate
from todo_lint.store.transaction import Transaction


def has_landed(txn: Transaction, task_id: str) -> bool:
    base = txn.backlog.committed(txn.base)
    return task_id not in base.tree.by_id and base.archive.archives(task_id)


def remove_ended_branches(txn: Transaction) -> list[Ended]:
    """Delete this clone's branches that have served their purpose, with their worktrees."""
    ended = []
    for branch in txn.branches.local:
        if fate := _fate_of(txn, branch):
            ended.append(Ended(tree_of(branch) or branch, fate))
            txn.checkouts.vacate(branch)
            txn.branches.discard(branch)
    return ended


def is_left_over(txn: Transaction, root_id: str, branch: str) -> bool:
    """Say whether the branch is from before the root was reverted. No claim may adopt that work again."""
    landing = txn.history.landing_of(root_id)
    if not landing or not _is_merged(txn, branch, landing):
        return False
    tip = _own_tip(txn, branch)
    return txn.backlog.at(tip).archive.archives(root_id) or not txn.clone.is_ancestor(landing, tip)


def _fate_of(txn: Transaction, branch: str) -> Fate | None:
    root = txn.files.tree.by_id.get(tree_of(branch) or "")
    # The clone that reverted the root has deleted its branch on the server.
    is_forsaken = root and not root.branch and not txn.branches.on_server(HEADS + branch)
    if root and is_forsaken and is_left_over(txn, root.id, branch):
        return Fate.REVERTED
    if _was_withdrawn(txn, branch):
        return Fate.CLOSED
    is_due = branch.startswith(PROPOSALS) or has_landed(txn, task_of_branch(branch) or "")
    return Fate.LANDED if is_due and _was_merged(txn, branch) else None


def _was_withdrawn(txn: Transaction, branch: str) -> bool:
    """Say whether it is an offer of new roots that another clone ended, and that we moved last."""
    is_over = branch.startswith(NEW_ROOTS) and branch != txn.journal.state.get("proposal")
    if not is_over or not txn.branches.was_deleted_elsewhere(branch):
        return False
    return txn.clone.ask("log", "-1", "--walk-reflogs", "--format=%gs", HEADS + branch, "--") == "todo-flow"


def _was_merged(txn: Transaction, branch: str) -> bool:
    """Say whether the base has the branch, or had at its landing. It may have changed those lines since."""
    if _is_merged(txn, branch, txn.branches.base_tip):
        return True
    root_id = tree_of(branch)
    landing = root_id and txn.history.landing_of(root_id)
    return bool(landing and _is_merged(txn, branch, landing))


def _own_tip(txn: Transaction, branch: str) -> str:
    return txn.branches.local.get(branch) or txn.branches.require_tip(branch)


def _is_merged(txn: Transaction, branch: str, commit: str) -> bool:
    """Say whether merging the branch again would change nothing that it is for, as after a squash too."""
    clone, tip = txn.clone, _own_tip(txn, branch)
    fork = clone.fork(commit, tip)
    if fork in (tip, None):
        return fork == tip
    tree, conflicts = merge_by_lines(clone, commit, tip)
    changed = clone.ask("diff-tree", "-r", "-z", "--name-only", commit, tree).split("\0")[:-1]
    # A task's branch has an older backlog than the base. A proposal's backlog is its whole point.
    return {*changed, *conflicts} <= {*(() if branch.startswith(PROPOSALS) else clone.settings.files)}
