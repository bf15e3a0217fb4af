"""What reached the base without this clone's help, as through a pull request, and clearing up after it."""

from __future__ import annotations

from todo_lint.flow.branches import places
from todo_lint.formats.ids import root_of, task_of_branch
from todo_lint.repo.git import HEADS
from todo_lint.store.view import NEW_ROOTS, PROPOSALS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.store.transaction import Transaction
    from todo_lint.store.view import View


def tidy_landed(txn: Transaction, handle: str | None) -> list[str]:
    """Forget the trees that have landed, with their merged branches and worktrees. Returns what went."""
    base = txn.committed(txn.base)

    def has_landed(task_id: str) -> bool:
        return task_id not in base.tree.by_id and base.changelog.archives(task_id)

    notes = {one: f"{one} has landed." for one in txn.journal.trees if has_landed(one)}
    for root_id in notes:
        txn.journal.tell(root_id, "landed", handle)
        txn.journal.close(root_id)
    roots = txn.files(txn.base).tree.by_id
    for branch in [ref.removeprefix(HEADS) for ref in txn.local if ref.startswith(HEADS)]:
        task_id = task_of_branch(branch) or ""
        root = roots.get(root_of(task_id))
        # The clone that reverted the root has deleted its branch on the server.
        if (
            root
            and not root.branch
            and not txn.on_remote(HEADS + branch)
            and is_left_over(txn, root.id, branch)
        ):
            notes[root.id] = f"{root.id} has landed and was reverted."
        elif _was_withdrawn(txn, branch):
            notes[branch] = f"{branch} is closed."
        elif (branch.startswith(PROPOSALS) or has_landed(task_id)) and _was_merged(txn, branch):
            notes[root_of(task_id) or branch] = f"{root_of(task_id) or branch} has landed."
        else:
            continue
        places.vacate(txn, branch)
        txn.discard(branch)
    return sorted(notes.values())


def landing_of(view: View, root_id: str) -> str | None:
    """The newest commit of the base that archived the root, however it was merged."""
    options = ("--first-parent", "--format=%H", "--no-patch", f"-S{root_id}")
    commits = view.clone.ask("log", *options, view.require_tip(view.base), "--", view.settings.changelog)
    for commit in commits.split():
        now, before = (view.at(one).changelog for one in (commit, f"{commit}~1"))
        if now.archives(root_id) and not before.archives(root_id):
            return commit
    return None


def is_left_over(view: View, root_id: str, branch: str) -> bool:
    """Whether the branch is from before the root was reverted. A claim must not adopt that work again."""
    landing = landing_of(view, root_id)
    if not landing or not _is_merged(view, branch, landing):
        return False
    tip = _own_tip(view, branch)
    return view.at(tip).changelog.archives(root_id) or not view.clone.is_ancestor(landing, tip)


def _was_withdrawn(view: View, branch: str) -> bool:
    """Whether it is an offer of new roots that another clone ended, and that has no commit of the user's."""
    is_over = branch.startswith(NEW_ROOTS) and branch != view.journal.state.get("proposal")
    if not is_over or not view.clone.remote or view.on_remote(HEADS + branch):
        return False
    return b"\nStep: " in (view.clone.git.read(view.local[HEADS + branch]) or b"")


def _was_merged(view: View, branch: str) -> bool:
    """The base may have changed the same lines again since the landing."""
    if _is_merged(view, branch, view.require_tip(view.base)):
        return True
    task_id = task_of_branch(branch)
    landing = task_id and landing_of(view, root_of(task_id))
    return bool(landing and _is_merged(view, branch, landing))


def _own_tip(view: View, branch: str) -> str:
    return view.local.get(HEADS + branch) or view.require_tip(branch)


def _is_merged(view: View, branch: str, commit: str) -> bool:
    """True after a squash or rebase merge too: merging it again would change nothing that it is for."""
    from todo_lint.store.merging import merge_by_lines

    clone, tip = view.clone, _own_tip(view, branch)
    fork = clone.fork(commit, tip)
    if fork in (tip, None):
        return fork == tip
    tree, conflicts = merge_by_lines(clone, commit, tip)
    changed = clone.ask("diff-tree", "-r", "-z", "--name-only", commit, tree).split("\0")[:-1]
    # A task's branch has an older backlog than the base. A proposal's backlog is its whole point.
    return {*changed, *conflicts} <= {*(() if branch.startswith(PROPOSALS) else clone.settings.files)}
