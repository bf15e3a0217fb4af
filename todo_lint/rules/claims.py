"""G: work stays on its own branch, and a claimed tree belongs to its claimant."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice

from todo_lint.formats.ids import root_of, task_of_branch
from todo_lint.formats.tree.model import ACTIVE, BLOCKED, DONE, DONE_WHEN, HEADER, LINES, STATE, Task, Tree
from todo_lint.repo.change import Change
from todo_lint.repo.snapshot import Revision, Snapshot
from todo_lint.rules import samples
from todo_lint.rules.rule import ERROR, WARNING, Example, Finding, Rule
from todo_lint.rules.task_tree import on_task

_BRANCH = "todo/FEAT-001-export-invoices"
_CLAIM = f"State: branch {_BRANCH} from main; next: start FEAT-001"
_WORKING = f"State: attempts 0/3; branch {_BRANCH} from main; next: build"
_OPEN, _CLAIMED = samples.tree(samples.task("FEAT-001")), samples.tree(samples.task("FEAT-001", _CLAIM))
_STARTED = samples.tree(samples.task("FEAT-001", _WORKING, marker="/"))
_RETITLED = samples.tree(samples.task("FEAT-001", _CLAIM, title="Export invoices as CSV"))

G1 = Rule(
    "G1",
    ERROR,
    "Started work reaches the base branch",
    "The base shows what is open, claimed or blocked. `[/]` and `[x]` belong on the tree's own branch, "
    "and the tree comes back drained, so every other branch starts from a clean backlog. A manual child "
    "brings no work, and may be ticked anywhere.",
    bad=Example(_STARTED, _CLAIMED, branch="main"),
    good=Example(_STARTED, _CLAIMED, branch=_BRANCH),
)
G2 = Rule(
    "G2",
    ERROR,
    "The change edits a tree that another branch has claimed",
    "The claimant works from its own copy of the tree, so an edit elsewhere would conflict or be lost at "
    "the drain. Branches named `todo/<ROOT>-…` and `todo/<ROOT>.…` own the tree. Landing it and "
    "releasing the claim are always allowed. Under a protected base the claims are in the journal, which a "
    "CI job must fetch.",
    bad=Example(_RETITLED, _CLAIMED),
    good=Example(_RETITLED, _CLAIMED, branch=_BRANCH),
)
G3 = Rule(
    "G3",
    WARNING,
    "A root is added on a task's branch",
    "Other branches cannot see it there, and may give its number to another task. `todo-flow add` commits "
    "a new root to the base from any branch.",
    bad=Example(
        samples.tree(samples.task("FEAT-001", _CLAIM), samples.task("FIX-002")), _CLAIMED, branch=_BRANCH
    ),
    good=Example(
        samples.tree(samples.task("FEAT-001", _CLAIM), samples.task("FEAT-001.1")), _CLAIMED, branch=_BRANCH
    ),
)
G4 = Rule(
    "G4",
    ERROR,
    "A claim is overwritten",
    "The first claimant would go on working without knowing. Release the claim in a commit of its own, "
    "then claim the tree again.",
    bad=Example(
        samples.tree(samples.task("FEAT-001", _CLAIM.replace("export-invoices", "mine"))),
        _CLAIMED,
        branch="main",
    ),
    good=Example(_CLAIMED, _OPEN, branch="main"),
)
G5 = Rule(
    "G5",
    WARNING,
    "Done when changes while the task is active, or loses its command",
    "Weakening the check is the easiest way to pass it. It may be right, but a reviewer should see it.",
    bad=Example(
        samples.tree(
            samples.task("FEAT-001", _WORKING, marker="/", done_when="it imports; `pytest tests/smoke`")
        ),
        _STARTED,
        branch=_BRANCH,
    ),
    good=Example(samples.tree(samples.task("FEAT-001", done_when="it imports; `pytest tests/smoke`")), _OPEN),
)


def check(change: Change) -> Iterator[Finding]:
    tree = change.after.tree
    if not change.befores or change.befores[0].text(change.settings.tree) == tree.text:
        return
    if any(before.damage(change.settings.tree) for before in change.befores):
        return
    reported = set()
    for task, finding in (*_started_on_base(change, tree), *_replaced_claims(change, tree)):
        reported.add(task.root.id)
        yield finding
    yield from _edits_of_claimed(change, tree, reported)
    yield from _new_roots(change, tree)
    yield from _changed_checks(change, tree)


def _versions(task_id: str, snapshots: Iterable[Snapshot | None]) -> list[Task]:
    """The task as each of the snapshots that holds it has it."""
    return [files.tree.by_id[task_id] for files in snapshots if files and task_id in files.tree.by_id]


def _started_on_base(change: Change, tree: Tree) -> Iterator[tuple[Task, Finding]]:
    for task in tree.by_id.values():  # a second task with one ID is I2's, and has no history
        if task.marker not in (ACTIVE, DONE) or _is_signed_off(change, task):
            continue
        # A hotfix has the branch that it was claimed from as its base.
        if not change.targets_base and not (change.branch and change.branch == task.root.branched_from):
            continue
        # A merge's second parent is the branch that brings the task, so it is no excuse.
        if all(
            old.marker != task.marker for old in _versions(task.id, (change.befores[0], change.base_files))
        ):
            base = change.base if change.targets_base else change.branch
            hint = "keep it on its todo/ branch until `todo-flow done` drains the root, or set it to [ ]"
            yield task, on_task(G1, change, task, f"{task.id} would be [{task.marker}] on {base}", hint)


def _is_signed_off(change: Change, task: Task) -> bool:
    """Whether a child is ticked that is manual, and did not have a command before."""
    if task.marker != DONE or not task.parent or not task.is_manual:
        return False
    return not any(old.has_check for old in _versions(task.id, (*change.befores, change.base_files)))


def _replaced_claims(change: Change, tree: Tree) -> Iterator[tuple[Task, Finding]]:
    for root in (root for root in tree.roots if root.state and root.branch and tree.by_id[root.id] is root):
        held = [old.branch for old in _versions(root.id, change.befores) if old.branch]
        if not held or root.branch in held:
            continue
        adopted = any(old.branch == root.branch for old in _versions(root.id, [change.base_files]))
        if not adopted and (change.in_commit or not _was_released(change, root.id)):
            message = f"{root.id} is claimed by {held[0]}, and this hands it to {root.branch}"
            hint = f"restore the claim; if it is dead, run `todo-flow unclaim {root.id}` and claim it again"
            yield root, on_task(G4, change, root, message, hint, STATE)


def _edits_of_claimed(change: Change, tree: Tree, reported: set[str]) -> Iterator[Finding]:
    for claimed in _claims(change):
        root = tree.by_id.get(claimed.id)
        # A root that is gone has landed, or is a matter for the drain rules.
        if not root or root.id in reported:
            continue
        edit = _first_edit(change, root)
        if edit and not _owns(change, root, claimed) and not _is_exempt(change, root):
            message = f"{root.id} is claimed by {claimed.branch}, and this change edits it"
            hint = f"edit it on {claimed.branch}; if the claim is dead, run `todo-flow unclaim {root.id}`"
            yield on_task(G2, change, edit[0], message, hint, edit[1])


def _is_exempt(change: Change, root: Task) -> bool:
    """Whether the branch released the tree, or only has a new root with the claimed one's number."""
    if _is_free(root):
        if any(old.branch for old in _versions(root.id, change.befores)):
            return True
        if not _versions(root.id, islice(change.tree_versions(), 1)):
            return True
    return _was_released(change, root.id)


def _claims(change: Change) -> list[Task]:
    """The base's claimed roots, and those of hotfixes, whose base is another branch."""
    on_base = [*change.base_files.tree.roots] if change.base_files else []
    for place, root in enumerate(on_base):
        if root.id in change.journal_claims and not root.blocked:
            on_base[place] = root.copy()
            on_base[place].state = change.journal_claims[root.id]
    hotfixes = [
        root for root in change.befores[0].tree.roots if root.state and root.branched_from != change.base
    ]
    return list({root.id: root for root in (*hotfixes, *on_base) if root.state and root.branch}.values())


def _first_edit(change: Change, root: Task) -> tuple[Task, str] | None:
    """The first line of the tree that says what no before, nor the base, says."""
    for task in (task for task in root.subtree() if change.after.tree.by_id[task.id] is task):
        olds = _versions(task.id, (*change.befores, change.base_files))
        for line in LINES:
            if all(old.meaning(line) != task.meaning(line) for old in olds):
                return task, line
    had = [
        {task.id for task in old.subtree()}
        for old in _versions(root.id, (*change.befores, change.base_files))
    ]
    return (root, HEADER) if set.intersection(*had) - {task.id for task in root.subtree()} else None


def _owns(change: Change, root: Task, claimed: Task) -> bool:
    if change.branch:
        return change.branch == claimed.branch or root_of(task_of_branch(change.branch) or "") == root.id
    # With no branch to go by, the tree belongs to the commits that started work on it.
    return _is_started(root.id, (change.after, *change.befores)) or _is_started(
        root.id, (after for _, after in change.tree_edits())
    )


def _is_started(root_id: str, snapshots: Iterable[Snapshot]) -> bool:
    copies = _versions(root_id, snapshots)
    return any(task.marker in (ACTIVE, DONE) for copy in copies for task in copy.subtree())


def _is_free(root: Task) -> bool:
    """Whether nobody holds a root. A blocked one has no State, yet it was not released."""
    return not root.branch and root.marker != BLOCKED


def _was_released(change: Change, root_id: str) -> bool:
    """Whether a commit of the branch freed the tree: it ended the claim, or reopened what had landed."""
    for before, after in change.tree_edits():
        if any(map(_is_free, _versions(root_id, [after]))):
            old = before.tree.by_id.get(root_id)
            if old.branch if old else before.archive.archives(root_id):
                return True
    return False


def _new_roots(change: Change, tree: Tree) -> Iterator[Finding]:
    if not (change.branch or "").startswith("todo/"):
        return
    for root in tree.roots:
        if not _versions(root.id, change.befores) and not _is_known_elsewhere(change, tree, root.id):
            hint = "add roots with `todo-flow add`, which commits them to the base"
            message = f"{root.id} is new on {change.branch}, where its number may collide"
            yield on_task(G3, change, root, message, hint)


def _is_known_elsewhere(change: Change, tree: Tree, root_id: str) -> bool:
    """On the base or a hotfix's base, in the journal, or back from the archive."""
    own = tree.by_id.get(root_of(task_of_branch(change.branch) or ""))
    bases = [change.base_files]
    if change.git and own and own.branched_from not in (None, change.base):
        names = (own.branched_from, f"{change.settings.remote or 'origin'}/{own.branched_from}")
        commits = (change.git.commit_id(name) for name in names if name)
        bases += [Revision(change.git, commit, change.settings) for commit in commits if commit]
    archived = any(before.archive.archives(root_id) for before in change.befores)
    return bool(_versions(root_id, bases)) or archived or root_id in change.journal_ids


def _changed_checks(change: Change, tree: Tree) -> Iterator[Finding]:
    hint = "put it back, or say in the commit message why the check had to change"
    active = {task.id for before in change.befores for task in before.tree.tasks if task.marker == ACTIVE}
    for task in (tree.by_id[name] for name in active if name in tree.by_id):
        olds = _versions(task.id, change.befores)
        if task.commands and all(old.meaning(DONE_WHEN) != task.meaning(DONE_WHEN) for old in olds):
            message = f"Done when of {task.id} changed after the task was started"
            yield on_task(G5, change, task, message, hint, DONE_WHEN)
    for task in (task for task in tree.by_id.values() if task.is_manual):
        olds = _versions(task.id, change.befores)
        if olds and all(old.has_check for old in olds):
            yield on_task(G5, change, task, f"{task.id} had a command, and is now manual", hint, DONE_WHEN)
