"""Pull requests: the command that opens one, and clearing up after one has been merged."""

from __future__ import annotations

import shlex

from todo_lint.flow.branches import places
from todo_lint.repo.branches import HEADS
from todo_lint.store import objects

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.flow.replies import Reply
    from todo_lint.store.transaction import Transaction


def pull_request_command(txn: Transaction, branch: str, title: str) -> str:
    remote = txn.clone.remote
    if "gitlab" in (txn.clone.git.ask("config", f"remote.{remote or 'origin'}.url") or ""):
        words = [
            "glab",
            "mr",
            "create",
            "--target-branch",
            txn.base,
            "--source-branch",
            branch,
            "--fill",
            "--yes",
        ]
    else:
        words = ["gh", "pr", "create", "--base", txn.base, "--head", branch, "--fill"]
    command = shlex.join([*words, "--title", title])
    return command if remote else f"{shlex.join(['git', 'push', '-u', 'origin', branch])} && {command}"


def with_proposal(txn: Transaction, reply: Reply) -> Reply:
    """If a protected base sent the edit to a branch, the next step is its pull request."""
    if txn.proposal:
        reply["command"] = reply["pull_request"] = pull_request_command(
            txn, txn.proposal, reply["message"].rstrip(".")
        )
        reply["notes"] = [
            *reply.get("notes", ()),
            f"{txn.base} is protected, so the edit is on {txn.proposal}.",
        ]
    return reply


def tidy_landed(txn: Transaction, handle: str | None) -> list[str]:
    """Forget the trees that reached the base some other way, with their merged branches and worktrees."""
    base = txn.committed(txn.base)
    branches = {
        task_id: branch for task_id, branch in txn.task_branches.items() if HEADS + branch in txn.local
    }
    candidates = {*branches, *txn.journal.trees}
    landed = sorted(one for one in candidates if one not in base.tree.by_id and base.changelog.archives(one))
    for task_id in landed:
        if task_id in txn.journal.trees:
            txn.journal.tell(task_id, "landed", handle)
            txn.journal.close(task_id)
        if task_id in branches and _is_merged(txn, branches[task_id]):
            places.vacate(txn, branches[task_id])
            txn.discard(branches[task_id])
    return [one for one in landed if "." not in one]


def _is_merged(txn: Transaction, branch: str) -> bool:
    """True after a squash or rebase merge too: merging it again would change no source."""
    from todo_lint.store.merging import merge_by_lines

    clone, base, tip = txn.clone, txn.require_tip(txn.base), txn.local[HEADS + branch]
    fork = objects.merge_base(clone, base, tip)
    if fork in (tip, None):
        return fork == tip
    tree, conflicts = merge_by_lines(clone, base, tip)
    is_same = objects.source_id(clone, tree) == objects.source_id(clone, base)
    return is_same and all(objects.is_backlog(clone, path) for path in conflicts)
