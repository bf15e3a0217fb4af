"""`revert`: after `git revert` of a task's merge, put the task back on the board."""

from typing import NamedTuple

from todo_lint.formats.changelog.edit import remove_entry
from todo_lint.formats.ids import find_ids, is_id, parent_of, prefix_of, root_of
from todo_lint.formats.plan.edit import untick
from todo_lint.formats.text import Pattern
from todo_lint.formats.tree import edit
from todo_lint.formats.tree.model import OPEN, Task
from todo_lint.formats.tree.parse import parse_tree
from todo_lint.repo.snapshot import Edited, Snapshot
from todo_lint.steps.backlog.amending import Amended, amend_task, amended
from todo_lint.steps.board import Board
from todo_lint.steps.claims import require_ours
from todo_lint.steps.session import Session, base_of_tree
from todo_lint.store import objects
from todo_lint.store.branches import Base
from todo_lint.store.errors import Conflict, Refusal
from todo_lint.store.history import REDO, subject
from todo_lint.store.landed import is_left_over
from todo_lint.store.numbering import Numbering
from todo_lint.store.suggestions import STATUS, suggest
from todo_lint.store.transaction import Transaction
from todo_lint.team.teams import PM

_REVERTS = Pattern(r"This reverts commit ([0-9a-f]{40,})")


class Reopened(NamedTuple):
    amended: Amended
    old_id: str
    to_push: str | None  # the user's own branch, if the task is open again only there
    remote: str | None
    usual_base: str


def revert(session: Session, task_id: str) -> Reopened:
    """Reopen a task whose merge was reverted. A released one keeps its entry, and returns under a new ID."""
    session.clone.require_git("revert")
    task_id = task_id.upper()

    def find_base(txn: Transaction) -> Base | None:
        return base_of_tree(task_id)(txn) or _branch_with_revert(txn, task_id)

    def step(txn: Transaction) -> Reopened:
        board, clone = Board(txn), txn.clone
        if task_id != root_of(task_id):
            new_id = _reopen_child(board, board.find(task_id))
        elif task_id in board.tree.by_id or (is_id(task_id) and txn.history.landing_of(task_id)):
            new_id = _reopen_root(txn, board, task_id)
        else:
            raise board.missing(task_id)
        board.team.tell(new_id, "reopened after a revert", board.team.with_role(PM))
        to_push = txn.base if txn.branches.base.is_users_own else None
        return Reopened(amended(txn, new_id), task_id, to_push, clone.remote, clone.usual_base)

    return session.transact(step, base=find_base, request=("revert", task_id))


def _branch_with_revert(txn: Transaction, task_id: str) -> Base | None:
    """Return the current branch, if the root's revert is there and has yet to go through a pull request."""
    is_root = is_id(task_id) and task_id == root_of(task_id)
    landing = txn.history.landing_of(task_id) if is_root and txn.checkouts.branch_here is None else None
    if not landing or _revert_of(txn, task_id, txn.branches.base_tip, landing):
        return None
    tip, branch = txn.clone.head_of(txn.clone.here)
    return Base(branch, is_users_own=True) if branch and _revert_of(txn, task_id, tip, landing) else None


def _reopen_child(board: Board, task: Task) -> str:
    assert task.parent
    require_ours(board, task.root.id)
    txn, home = board.txn, board.home_of(task.parent)
    merge = txn.history.merge_of(task.id, home)
    _require_revert(txn, task.id, home, merge)

    def amendment(files: Snapshot) -> dict[str, str]:
        return {txn.settings.tree: _reopened(files.tree.text, files.tree.by_id[task.id])}

    amend_task(txn, task.parent.id, amendment, subject("revert", task.id))
    return task.id


def _reopen_root(txn: Transaction, board: Board, root_id: str) -> str:
    settings, files = txn.settings, board.files
    branch = txn.branches.of_tasks.get(root_id)
    if branch and is_left_over(txn, root_id, branch):
        txn.checkouts.vacate(branch)
        txn.branches.move(branch, None)
    elif branch and board.is_claimed(root_id) and not files.archive.archives(root_id):
        raise Conflict(f"{root_id} has work on {branch} that never landed", suggest("resume", root_id))
    landing = txn.history.landing_of(root_id)
    undone = _require_revert(txn, root_id, txn.base, landing)
    text = files.tree.text or edit.EMPTY
    if root_id not in files.tree.by_id:
        text = _with_root(txn, text, str(landing), root_id)
    archives = {path: _with_released_entry(txn, files, path, undone, root_id) for path in settings.archives}
    texts = {path: remove_entry(archive, root_id) for path, archive in archives.items() if archive}
    new_id = root_id
    if Edited(files, texts).archive.archives(root_id):
        new_id = Numbering(txn).root(prefix_of(root_id))
        text = edit.update(edit.renumber(text, root_id, new_id), new_id, origin=root_id)
    root = parse_tree(text).by_id[new_id]
    texts[settings.tree] = _reopened(text, root)
    if plan := files.text(settings.plan):
        texts[settings.plan] = untick(plan, [task.id for task in root.subtree()])
    txn.journal.close(root_id)
    lost = _newest_lost(txn, str(landing), root) if new_id == root_id else []
    had = f" (had {', '.join(lost)})" if lost else ""
    txn.commit(txn.base, texts, f"{subject('revert', new_id)}{had}\n\nRefs: {root_id}")
    return new_id


def _newest_lost(txn: Transaction, landing: str, root: Task) -> list[str]:
    """Return each parent's last child of those that only the entry knew, for a subject to keep their numbers.

    After a squash, no other commit has them.
    """
    entry = txn.backlog.at(landing).archive.archive_entry(root.id)
    kept = {task.id for task in root.subtree()}
    known = (*entry.includes, *entry.dropped) if entry else ()
    lost = [task_id for task_id in known if task_id not in kept and parent_of(task_id) in kept]
    in_order = sorted(lost, key=lambda task_id: int(task_id.rpartition(".")[2]))
    return list({parent_of(task_id): task_id for task_id in in_order}.values())


def _require_revert(txn: Transaction, task_id: str, branch: str, merge: str | None) -> str:
    """Return the commit that reverted the merge."""
    if not merge:
        raise Refusal(f"{task_id} was never merged into {branch}", STATUS)
    if commit := _revert_of(txn, task_id, txn.branches.require_tip(branch), merge):
        return commit
    place = f"a new branch from {branch}" if txn.takes_pull_requests and branch == txn.base else branch
    raise Refusal(
        f"the merge of {task_id} has not been reverted",
        f"on {place}, run `git revert {_to_undo(txn, task_id, merge)}`; then repeat the command",
    )


def _to_undo(txn: Transaction, task_id: str, landing: str) -> str:
    """Return the arguments of `git revert`. After a rebase merge, the work is in commits of its own."""
    clone = txn.clone
    if clone.git.commit_id(f"{landing}^2"):
        return f"-m 1 {landing[:12]}"
    # Each has the task's ID in its trailer. Those under an earlier landing were reverted before.
    earlier = txn.history.landing_of(task_id, f"{landing}~1")
    span = [f"{landing}~1", *([f"^{earlier}"] if earlier else [])]
    work = clone.ask(
        "log", "--format=%h", "--no-merges", "-E", f"--grep=^Refs: {task_id}(\\.|$)", *span, "--"
    )
    source = (
        name
        for name in work.split()
        if objects.source_id(clone, name) != objects.source_id(clone, f"{name}~1")
    )
    return " ".join([landing[:12], *source])


def _revert_of(txn: Transaction, task_id: str, tip: str, merge: str) -> str | None:
    options = ("-z", "--format=%H %B", "-i", "--grep=^Revert", "--grep=^This reverts")
    log = txn.clone.ask("log", *options, f"{merge}..{tip}", "--")
    for commit, _, message in (row.partition(" ") for row in log.split("\0") if row):
        undone = _REVERTS.findall(message)
        messages = [message, *((txn.clone.git.read(name) or b"").decode(errors="replace") for name in undone)]
        if merge in undone or any(task_id in find_ids(text) for text in messages):
            return commit
    return None


def _with_released_entry(txn: Transaction, files: Snapshot, path: str, undone: str, root_id: str) -> str:
    """Return an archive's text, with the entry back if `git revert` took it out of a release."""
    before, archive = (side.changelog_at(path) for side in (txn.backlog.at(f"{undone}~1"), files))
    entry = before.archive_entry(root_id)
    if not entry or entry.section.is_open or files.archive.archives(root_id):
        return archive.text
    now = next((section for section in archive.sections if section.name == entry.section.name), None)
    text = archive.text
    return text[: now.start] + entry.section.text + text[now.stop :] if now else before.text


def _with_root(txn: Transaction, text: str, commit: str, root_id: str) -> str:
    """Return the tree with the root back as it was before it landed, or rebuilt from its entry."""
    old = txn.backlog.at(f"{commit}~1").tree
    if root_id in old.by_id:
        return edit.put(text, edit.source(old.text, root_id))
    entry = txn.backlog.at(commit).archive.archive_entry(root_id)
    assert entry
    root = Task(root_id)
    root.title = root.criteria = entry.title
    root.priority, root.commands, root.ref = "P1", entry.validated, entry.ref
    return edit.add(text, root)


def _reopened(text: str, task: Task) -> str:
    for member in task.subtree():
        text = edit.update(
            text, member.id, marker=OPEN, blocked=None, state={"next": REDO} if member is task else {}
        )
    return edit.resize(text, task.root.id)
