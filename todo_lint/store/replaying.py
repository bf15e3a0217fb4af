"""Moving a tree's own commits onto a base whose history was rewritten.

A plain merge would count the base's former commits as the tree's work, and bring back what they held.
"""

from __future__ import annotations

import re
import shlex
from contextlib import suppress
from functools import partial, reduce

from todo_lint.formats.ids import find_ids, root_of
from todo_lint.repo.git import HEADS, parents
from todo_lint.store import objects, sending
from todo_lint.store.merging import MergeConflict, merged_tree
from todo_lint.store.view import tracking_ref

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.store.clone import Clone
    from todo_lint.store.transaction import Transaction
    from todo_lint.store.view import View

_STARTS = ("chore(backlog): start ", "chore(backlog): resume ")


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
    former = _former_bases(txn, root_id, txn.require_tip(branch))
    if former:
        others = [one for task, one in txn.task_branches.items() if root_of(task) == root_id]
        replay(txn, [branch, *others], former)
    return bool(former)


def replay(txn: Transaction, branches: list[str], former: list[str]) -> None:
    """Copy onto the base what the branches have beyond its former commits. Raises Stranded."""
    clone, base, branch = txn.clone, txn.require_tip(txn.base), branches[0]
    tips = {one: txn.require_tip(one) for one in branches}
    if any(sending.unsent_work(txn, one) for one in tips):  # a copy would get past the pre-push hook
        raise Stranded(txn, branch, former[0], "it has work that is not pushed yet")
    own = clone.ask("rev-list", "--topo-order", "--reverse", *tips.values(), "--not", *former, base, "--")
    copies: dict[str, str] = {}
    floors: dict[str, str] = {}  # for each own commit, all that it took from the base
    for commit in own.split():
        above = parents(clone.git, commit)
        if not above:
            raise Stranded(txn, branch, former[0], "it has merged an unrelated history")
        floors[commit] = reduce(partial(_joined, txn), (floors.get(one, one) for one in above))
        # Both sides as if they came right after the floor, which git then takes as the merge base.
        ours, theirs = (
            objects.write_commit(clone, f"{one}^{{tree}}", [floors[commit]], one) for one in (commit, base)
        )
        try:
            tree = merged_tree(txn, floors[commit], ours, theirs, "")
        except MergeConflict as clash:
            raise Stranded(txn, branch, former[0], f"they conflict in: {', '.join(clash.paths)}") from clash
        copies[commit] = _copy(txn, commit, tree, [copies[one] for one in above if one in copies] or [base])
    for name, tip in tips.items():
        txn.move(name, copies.get(tip, base))


def _joined(view: View, older: str, newer: str) -> str:
    """A commit with what both have. They are unrelated where a rewritten base was merged in by hand."""
    fork = view.clone.fork(older, newer)
    if fork == newer:
        return older
    if fork and fork != older:
        with suppress(MergeConflict):
            tree = merged_tree(view, fork, older, newer, "")
            return objects.write_commit(view.clone, tree, [older, newer], "floor")
    return newer


def _former_bases(view: View, root_id: str, tip: str) -> list[str]:
    """The commits under the tip that were once on the base and no longer are, the newest first.

    The helper's own commits tell which. Of what was merged or rebased by hand, the reflogs know, and so does
    a base that has the same patch.
    """
    clone, base = view.clone, view.require_tip(view.base)
    options = ("--topo-order", "--reverse", "--right-only", "--cherry-mark", "--format=%m %H %P%x09%s")
    log = clone.ask("log", *options, f"{base}...{tip}", "--")
    refs = {HEADS + view.base, tracking_ref(clone.remote or "", HEADS + view.base)} & view.local.keys()
    visited = {*clone.ask("rev-list", "--walk-reflogs", *refs, "--").split()}
    merges_base = re.compile(rf"Merge (.*branch '([^']*/)?)?{re.escape(view.base)}('.*)? into ")
    commits, former, begun = [], set(), set()
    for ids, _, subject in (row.partition("\t") for row in log.split("\n") if row):
        mark, commit, *above = ids.split()
        commits.append(commit)
        is_about_tree = root_id in map(root_of, find_ids(subject))
        if is_about_tree and subject.startswith("chore(backlog): claim "):
            former.update(above if view.is_protected else [commit])
            begun.update([commit] if view.is_protected else [])
        elif begun.intersection(above) or (is_about_tree and subject.startswith(_STARTS)):
            begun.add(commit)
        elif mark == "=" or commit in visited:
            former.add(commit)
        if is_about_tree and merges_base.match(subject):
            former.update(above[1:])
    # Where dates are skewed, `log` lists too much.
    return [one for one in reversed(commits) if one in former and not clone.is_ancestor(one, base)]


def _copy(txn: Transaction, commit: str, tree: str, above: list[str]) -> str:
    layout = "--format=%an%x00%ae%x00%aI%x00%B"
    name, email, date, message = txn.clone.ask("log", "-1", layout, commit, "--").split("\0")
    author = {"GIT_AUTHOR_NAME": name, "GIT_AUTHOR_EMAIL": email, "GIT_AUTHOR_DATE": date}
    return objects.write_commit(txn.clone, tree, above, message.rstrip("\n"), sign=txn.signs, env=author)
