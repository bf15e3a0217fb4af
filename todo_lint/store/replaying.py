"""Moving a tree's own commits onto a base whose history was rewritten.

A plain merge would count the base's former commits as the tree's work, and bring back what they held.
"""

from __future__ import annotations

import shlex

from todo_lint.formats.ids import find_ids, root_of
from todo_lint.repo.branches import HEADS, parents
from todo_lint.store import objects, sending
from todo_lint.store.merging import MergeConflict, merged_tree
from todo_lint.store.view import tracking_ref

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.store.clone import Clone
    from todo_lint.store.transaction import Transaction
    from todo_lint.store.view import View


class Stranded(MergeConflict):
    """The tree's commits cannot be moved for the user, who has to rebase them."""

    def __init__(self, view: View, branch: str, former: str, why: str) -> None:
        super().__init__(former, "", [], {})
        remote = view.clone.remote
        onto = f"{remote}/{view.base}" if remote else view.base
        words = ["git", "rebase", "--update-refs", "--onto", onto, former[:12], branch]
        push = f", then `git push --force-with-lease {remote} {branch}`" if remote else ""
        self.message = f"{view.base} was rewritten since {branch} began, and {why}"
        self.hint = f"in its checkout, run `{shlex.join(words)}`{push}; then run `todo-flow done`"

    def leave_in(self, clone: Clone, checkout: str) -> None:
        """There is no merge to start."""


def replay_tree(txn: Transaction, root_id: str, branch: str) -> bool:
    """Rebuild all of the tree's branches on the base, if this one rests on commits that the base lost."""
    former = _former_base(txn, root_id, txn.require_tip(branch))
    clone, base = txn.clone, txn.require_tip(txn.base)
    if not former or clone.is_ancestor(former, base):  # where dates are skewed, `log` lists too much
        return False
    tips = {one: txn.require_tip(one) for task, one in txn.task_branches.items() if root_of(task) == root_id}
    if any(sending.unsent_work(txn, one) for one in tips):  # a copy would get past the pre-push hook
        raise Stranded(txn, branch, former, "it has work that is not pushed yet")
    # Today's base as if it came after the former one, which git then takes as the merge base.
    graft = objects.write_commit(clone, f"{base}^{{tree}}", [former], "graft")
    own = clone.ask("rev-list", "--topo-order", "--reverse", *tips.values(), "--not", former, base, "--")
    copies: dict[str, str] = {}
    for commit in own.split():
        try:
            tree = merged_tree(txn, clone.fork(commit, graft) or former, commit, graft, "")
        except MergeConflict as clash:
            raise Stranded(txn, branch, former, f"they conflict in: {', '.join(clash.paths)}") from clash
        above = [copies[one] for one in parents(clone.git, commit) if one in copies]
        copies[commit] = _copy(txn, commit, tree, above or [base])
    for name, tip in tips.items():
        txn.move(name, copies.get(tip, base))
    return True


def _former_base(view: View, root_id: str, tip: str) -> str | None:
    """The newest commit under the tip that was once on the base and no longer is."""
    span = f"{view.require_tip(view.base)}..{tip}"
    log = view.clone.ask("log", "--topo-order", "--format=%H %P%x09%s", span, "--")
    rows = [row.partition("\t") for row in log.split("\n") if row]
    known = set()
    for commits, _, subject in rows:
        commit, *above = commits.split()
        if subject.startswith(f"chore(backlog): claim {root_id} on "):
            known.update(above if view.is_protected else [commit])
        elif subject.startswith(f"Merge {view.base} into ") and root_id in map(root_of, find_ids(subject)):
            known.update(above[1:])
    # The reflog also knows of what was merged or rebased by hand.
    remote, ref = view.clone.remote, HEADS + view.base
    newest = view.clone.fork_point(tracking_ref(remote, ref) if remote else ref, tip) if rows else None
    if newest and newest != view.require_tip(view.base) and not _has_begun(view, newest, root_id):
        known.add(newest)
    return next((one for commits, _, _ in rows if (one := commits.split()[0]) in known), None)


def _has_begun(view: View, commit: str, root_id: str) -> bool:
    """Whether the commit holds the tree's work, as when the base was fast-forwarded to it and put back."""
    root = view.at(commit).tree.by_id.get(root_id)
    if not root:
        return view.at(commit).changelog.archives(root_id)
    return any("attempts" in task.state or (task.parent and task.branch) for task in root.subtree())


def _copy(txn: Transaction, commit: str, tree: str, above: list[str]) -> str:
    layout = "--format=%an%x00%ae%x00%aI%x00%B"
    name, email, date, message = txn.clone.ask("log", "-1", layout, commit, "--").split("\0")
    author = {"GIT_AUTHOR_NAME": name, "GIT_AUTHOR_EMAIL": email, "GIT_AUTHOR_DATE": date}
    return objects.write_commit(txn.clone, tree, above, message.rstrip("\n"), sign=txn.signs, env=author)
