"""Moving a tree's own commits onto a base whose history was rewritten.

A plain merge would count the base's former commits as the tree's work, and bring back what they held.
"""

import re
import shlex
from contextlib import suppress
from functools import cache, partial, reduce

from todo_lint.formats.ids import find_ids, root_of
from todo_lint.repo.git import HEADS, parents
from todo_lint.store import objects, server
from todo_lint.store.backlog import Backlog
from todo_lint.store.clone import Clone
from todo_lint.store.merging import MergeConflict, merged_tree
from todo_lint.store.suggestions import FINISH

# In the message of a tree's first commit, which was made right on the base. It outlives a rebase by hand.
BEGINS = "Begins: "
_CLAIM = re.compile(r"^Claim: \w+$", re.MULTILINE)


class Stranded(MergeConflict):
    """The tree's commits cannot be moved for the user, who has to rebase them."""

    def __init__(self, backlog: Backlog, branch: str, former: str, why: str) -> None:
        super().__init__(former, "", [], {})
        remote, base = backlog.clone.remote, backlog.base
        onto = f"{remote}/{base}" if remote else base
        words = ["git", "rebase", "--update-refs", "--onto", onto, former[:12], branch]
        push = f", then `{server.forced_push(remote, branch)}`" if remote else ""
        self.message = f"{base} was rewritten since {branch} began, and {why}"
        self.advise((f"in its checkout, run `{shlex.join(words)}`{push}", FINISH.within("; then run {}")))

    def leave_in(self, clone: Clone, checkout: str) -> None:
        """Leave the checkout alone, as there is no merge to start."""


class Unaccounted(Stranded):
    """The tree was rebased by hand onto commits that the base does not have, and nothing says if it did."""

    def __init__(self, backlog: Backlog, branch: str, commit: str) -> None:
        super().__init__(backlog, branch, commit, "")
        self.message = f"{branch} was rebased onto {commit[:12]}, which {backlog.base} does not have"
        self.advise(
            (f"if that is still to land, land it first. If {backlog.base} was rewritten: ", self.advice)
        )


def replay_tree(backlog: Backlog, root_id: str, branch: str) -> bool:
    """Rebuild all of the tree's branches on the base, if this one rests on commits that the base lost."""
    former = _former_bases(backlog, root_id, branch)
    if former:
        replay(backlog, [branch, *backlog.branches.of_tree(root_id)], former)
    return bool(former)


def needs_replay(backlog: Backlog, root_id: str, branch: str) -> bool:
    return bool(_former_bases(backlog, root_id, branch))


def replay(backlog: Backlog, names: list[str], former: list[str]) -> None:
    """Copy onto the base what the branches have beyond its former commits. Raises Stranded."""
    clone, branches, base = backlog.clone, backlog.branches, backlog.branches.base_tip
    stranded = partial(Stranded, backlog, names[0], former[0])
    tips = {name: branches.require_tip(name) for name in names}
    if any(map(branches.unsent_work, tips)):  # a copy would get past the pre-push hook
        raise stranded("it has work that is not pushed yet")
    own = clone.ask("rev-list", "--topo-order", "--reverse", *tips.values(), "--not", *former, base, "--")
    copies: dict[str, str] = {}
    floors: dict[str, str] = {}  # for each own commit, all that it took from the base
    for commit in own.split():
        above = parents(clone.git, commit)
        if not above:
            raise stranded("it has merged an unrelated history")
        floor = floors[commit] = reduce(partial(_joined, backlog), (floors.get(name, name) for name in above))
        # Both sides as if they came right after the floor, which git then takes as the merge base.
        ours, theirs = (
            objects.write_commit(clone, f"{side}^{{tree}}", [floor], side) for side in (commit, base)
        )
        try:
            tree = merged_tree(backlog, floor, ours, theirs, "")
        except MergeConflict as clash:
            raise stranded(f"they conflict in: {', '.join(clash.paths)}") from clash
        copies[commit] = _copy(
            backlog, commit, tree, [copies[name] for name in above if name in copies] or [base]
        )
    for name, tip in tips.items():
        branches.move(name, copies.get(tip, base))


def straighten(backlog: Backlog, branch: str) -> None:
    """Rebase a branch that has all of the base. A host that merges by rebase would drop its merges.

    Its files stay exactly as they are. What a commit cannot bring without a conflict comes with the last.
    """
    clone, branches = backlog.clone, backlog.branches
    tip = branches.require_tip(branch)
    listing = clone.ask("rev-list", "--topo-order", "--reverse", "--parents", f"{branches.base_tip}..{tip}")
    rows = [row.split() for row in listing.splitlines()]
    own = [row for row in rows if len(row) == 2]
    if not own or len(own) == len(rows) or branches.unsent_work(branch):
        return
    copy = branches.base_tip
    for commit, parent in own[:-1]:
        tree = f"{copy}^{{tree}}"
        with suppress(MergeConflict):
            tree = merged_tree(backlog, parent, objects.write_commit(clone, tree, [parent], copy), commit, "")
        copy = _copy(backlog, commit, tree, [copy])
    branches.move(branch, _copy(backlog, own[-1][0], f"{tip}^{{tree}}", [copy]))


def _joined(backlog: Backlog, older: str, newer: str) -> str:
    """Return a commit with what both have. They are unrelated where a rewritten base was merged by hand."""
    fork = backlog.clone.fork(older, newer)
    if fork == newer:
        return older
    if fork and fork != older:
        with suppress(MergeConflict):
            tree = merged_tree(backlog, fork, older, newer, "")
            return objects.write_commit(backlog.clone, tree, [older, newer], "floor")
    return newer


def _former_bases(backlog: Backlog, root_id: str, branch: str) -> list[str]:
    """Return the commits under the branch that were once on the base and no longer are, the newest first.

    The tree's claim and its merges of the base tell which. Of what was rebased by hand, the reflogs know, and
    so does a base that has the same patch. Raises Stranded if the tree rests on commits that none of them
    accounts for, since they may as well be another's work.
    """
    clone, branches, base = backlog.clone, backlog.branches, backlog.branches.base_tip
    options = ("-z", "--topo-order", "--reverse", "--right-only", "--cherry-mark", "--format=%m %H %P%n%B")
    log = clone.ask("log", *options, f"{base}...{branches.require_tip(branch)}", "--")
    refs = branches.refs.keys() & branches.copies_of(HEADS + backlog.base)
    visited = cache(lambda: {*clone.ask("rev-list", "--walk-reflogs", *refs, "--").split()})
    merges_base = re.compile(rf"Merge (.*branch '([^']*/)?)?{re.escape(backlog.base)}('.*)? into ")
    commits, former = [], set()
    begun: set[str] = set()  # the tree's first commits, and all that follow them
    beneath = set()  # what those first commits now rest on
    for ids, _, message in (row.partition("\n") for row in log.split("\0") if row):
        mark, commit, *above = ids.split()
        commits.append(commit)
        is_about_tree = root_id in map(root_of, find_ids(message.partition("\n")[0]))
        is_claim = is_about_tree and bool(_CLAIM.search(message))
        if is_claim and not branches.base.is_protected:
            former.add(commit)
        elif begun.intersection(above):
            begun.add(commit)
        elif is_claim:  # a protected base cannot hold it, so it is the branch's first commit
            former.update(above)
            begun.add(commit)
        elif is_about_tree and f"\n{BEGINS}" in message:
            beneath.update(above)
            begun.add(commit)
        elif mark == "=" or commit in visited():
            former.add(commit)
        if is_about_tree and merges_base.match(message):
            former.update(above[1:])
    # Where dates are skewed, `log` lists too much.
    lost = [
        commit for commit in reversed(commits) if commit in former and not clone.is_ancestor(commit, base)
    ]
    for commit in beneath.intersection(commits):
        if not any(clone.is_ancestor(commit, known) for known in (*lost, base)):
            raise Unaccounted(backlog, branch, commit)
    return lost


def _copy(backlog: Backlog, commit: str, tree: str, above: list[str]) -> str:
    layout = "--format=%an%x00%ae%x00%aI%x00%B"
    name, email, date, message = backlog.clone.ask("log", "-1", layout, commit, "--").split("\0")
    author = {"GIT_AUTHOR_NAME": name, "GIT_AUTHOR_EMAIL": email, "GIT_AUTHOR_DATE": date}
    message, signs = message.rstrip("\n"), backlog.branches.signs
    return objects.write_commit(backlog.clone, tree, above, message, sign=signs, env=author)
