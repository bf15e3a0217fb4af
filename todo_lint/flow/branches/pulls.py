"""The command that opens a pull request."""

from __future__ import annotations

import shlex

from todo_lint.store.view import NEW_ROOTS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from todo_lint.flow.replies import Reply
    from todo_lint.store.transaction import Transaction

NEW_ROOTS_TITLE = "chore(backlog): add new tasks"


def pull_request_command(txn: Transaction, branch: str, title: str, lines: Sequence[str] = ()) -> str:
    """`lines` make its text, joined so that the command is one line. Without them, the commits do."""
    remote, text = txn.clone.remote, " ".join(f"{line.removesuffix('.')}." for line in lines)
    if "gitlab" in (txn.clone.git.ask("config", f"remote.{remote or 'origin'}.url") or ""):
        words = ["glab", "mr", "create", "--target-branch", txn.base, "--source-branch", branch]
        words += ["--fill", "--yes", *([f"--description={text}"] if text else [])]
    else:
        words = ["gh", "pr", "create", "--base", txn.base, "--head", branch, "--fill"]
        words += [f"--body={text}"] if text else []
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
