"""The command that opens a pull request."""

from __future__ import annotations

import shlex

from todo_lint.store.view import NEW_ROOTS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.flow.replies import Reply
    from todo_lint.store.transaction import Transaction

NEW_ROOTS_TITLE = "chore(backlog): add new tasks"


def pull_request_command(txn: Transaction, branch: str, title: str) -> str:
    remote = txn.clone.remote
    if "gitlab" in (txn.clone.git.ask("config", f"remote.{remote or 'origin'}.url") or ""):
        words = ["glab", "mr", "create", "--target-branch", txn.base, "--source-branch", branch]
        words += ["--fill", "--yes"]
    else:
        words = ["gh", "pr", "create", "--base", txn.base, "--head", branch, "--fill"]
    command = shlex.join([*words, "--title", title])
    return command if remote else f"{shlex.join(['git', 'push', '-u', 'origin', branch])} && {command}"


def with_proposal(txn: Transaction, reply: Reply) -> Reply:
    """If a protected base sent the edit to a branch, the next step is its pull request."""
    if not txn.proposal:
        return reply
    is_shared = txn.proposal.startswith(NEW_ROOTS)
    title = NEW_ROOTS_TITLE if is_shared else reply["message"].rstrip(".")
    reply["pull_request"] = pull_request_command(txn, txn.proposal, title)
    note = f"{txn.base} is protected, so the edit is on {txn.proposal}"
    if txn.proposal.endswith(txn.token[:8]):
        reply["command"] = reply["pull_request"]
    else:
        note += ", with the other new tasks"
    reply.setdefault("notes", []).append(f"{note}.")
    return reply
