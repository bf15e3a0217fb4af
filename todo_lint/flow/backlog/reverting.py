"""`revert`: after `git revert` of a task's merge, put the task back on the board."""

from __future__ import annotations

import shlex

from todo_lint.flow.backlog.amending import amend_task, amended
from todo_lint.flow.board import Board
from todo_lint.flow.branches import ownership, places, steps
from todo_lint.flow.branches.claims import REDO
from todo_lint.flow.branches.landed import is_left_over, landing_of
from todo_lint.flow.numbering import Numbering
from todo_lint.formats.changelog.edit import remove_entry
from todo_lint.formats.changelog.model import parse_changelog
from todo_lint.formats.ids import find_ids, is_id, prefix_of, root_of
from todo_lint.formats.plan.edit import untick
from todo_lint.formats.text import Pattern
from todo_lint.formats.tree import edit
from todo_lint.formats.tree.model import OPEN, Task
from todo_lint.formats.tree.parse import parse_tree
from todo_lint.store.errors import Conflict, OtherBase, Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.flow.replies import Reply
    from todo_lint.flow.session import Session
    from todo_lint.repo.snapshot import Snapshot
    from todo_lint.store.transaction import Transaction

_REVERTS = Pattern(r"This reverts commit ([0-9a-f]{40,})")


def revert(session: Session, task_id: str) -> Reply:
    """A task that was already released keeps its entry, and returns under a new ID."""
    session.require_git("revert")
    task_id = task_id.upper()

    def step(txn: Transaction) -> Reply:
        session.focus(txn, root_of(task_id))
        board = Board(txn)
        if task_id != root_of(task_id):
            new_id = _reopen_child(session, txn, board.find(task_id))
        elif task_id in board.tree.by_id or (is_id(task_id) and landing_of(txn, task_id)):
            _follow_to_own_branch(session, txn, task_id)
            new_id = _reopen_root(txn, board, task_id)
        else:
            raise board.missing(task_id)
        txn.journal.tell(new_id, "reopened after a revert", session.handle, txn.journal.with_role("pm"))
        message = f"{task_id} is open again" + (f" as {new_id}" if new_id != task_id else "")
        if txn.base != txn.clone.own_branch:
            return amended(txn, new_id, f"{message}.")
        push = shlex.join(["git", "push", "-u", txn.clone.remote or "origin", txn.base])
        return amended(txn, new_id, f"{message} once {txn.base} is merged into {txn.clone.usual_base}.", push)

    return session.transact(step, request=("revert", task_id))


def _follow_to_own_branch(session: Session, txn: Transaction, root_id: str) -> None:
    """A revert that is to go through a pull request is on the current branch, and not yet on the base."""
    clone = txn.clone
    if txn.branch_here is not None or clone.chosen_base or not (landing := landing_of(txn, root_id)):
        return
    tip, branch = clone.head_of(clone.here)
    if (
        branch
        and not _revert_of(txn, root_id, txn.require_tip(txn.base), landing)
        and _revert_of(txn, root_id, tip, landing)
    ):
        session.use_base(branch)
        clone.own_branch = branch
        raise OtherBase


def _reopen_child(session: Session, txn: Transaction, task: Task) -> str:
    assert task.parent
    board = Board(txn)
    ownership.require_ours(session, board, task.root.id)
    home = board.home_of(task.parent)
    options = ("-1", "--format=%H", "--merges", "-F", f"--grep=Merge {task.id} into ")
    merge = txn.clone.ask("log", *options, txn.require_tip(home), "--")
    _require_revert(txn, task.id, home, merge)

    def amendment(files: Snapshot) -> dict[str, str]:
        return {txn.settings.tree: _reopened(files.tree.text, files.tree.by_id[task.id])}

    amend_task(session, txn, task.parent.id, amendment, steps.subject("revert", task.id))
    return task.id


def _reopen_root(txn: Transaction, board: Board, root_id: str) -> str:
    settings, files = txn.settings, board.files
    branch = txn.task_branches.get(root_id)
    if branch and is_left_over(txn, root_id, branch):
        places.vacate(txn, branch)
        txn.move(branch, None)
    elif branch and board.is_claimed(root_id) and not files.changelog.archives(root_id):
        raise Conflict(
            f"{root_id} has work on {branch} that never landed", f"run `todo-flow resume {root_id}`"
        )
    landing = landing_of(txn, root_id)
    undone = _require_revert(txn, root_id, txn.base, landing)
    archive = _with_released_entry(txn, files, undone, root_id)
    text = files.tree.text or edit.EMPTY
    if root_id not in files.tree.by_id:
        text = _with_root(txn, text, str(landing), root_id)
    texts = {settings.changelog: remove_entry(archive, root_id)} if archive else {}
    new_id = root_id
    if parse_changelog(texts.get(settings.changelog, "")).archives(root_id):
        new_id = Numbering(txn).root(prefix_of(root_id))
        text = edit.update(edit.renumber(text, root_id, new_id), new_id, origin=root_id)
    root = parse_tree(text).by_id[new_id]
    texts[settings.tree] = _reopened(text, root)
    if plan := files.text(settings.plan):
        texts[settings.plan] = untick(plan, [one.id for one in root.subtree()])
    txn.journal.close(root_id)
    txn.commit(txn.base, texts, steps.subject("revert", new_id) + f"\n\nRefs: {root_id}")
    return new_id


def _require_revert(txn: Transaction, task_id: str, branch: str, merge: str | None) -> str:
    """The commit that reverted the merge."""
    if not merge:
        raise Refusal(f"{task_id} was never merged into {branch}", "run `todo-flow status`")
    if commit := _revert_of(txn, task_id, txn.require_tip(branch), merge):
        return commit
    place = f"a new branch from {branch}" if txn.is_protected and branch == txn.base else branch
    raise Refusal(
        f"the merge of {task_id} has not been reverted",
        f"on {place}, run `git revert {_to_undo(txn, task_id, merge)}`; then repeat the command",
    )


def _to_undo(txn: Transaction, task_id: str, landing: str) -> str:
    """The arguments of `git revert`. After a rebase merge, the work is in commits of its own."""
    ask = txn.clone.ask
    if txn.clone.git.commit_id(f"{landing}^2"):
        return f"-m 1 {landing[:12]}"
    if ask("log", "-1", "--format=%s", landing, "--") != steps.subject("drain", task_id):
        return landing[:12]
    claim = ask(
        "log", "-1", "--format=^%H", "-F", f"--grep={steps.subject('claim', task_id)} on ", landing, "--"
    )
    work = ask(
        "log",
        "--format=%h",
        "--no-merges",
        "-E",
        f"--grep=^Refs: {task_id}(\\.|$)",
        landing,
        *claim.split(),
        "--",
    )
    return " ".join([landing[:12], *work.split()])


def _revert_of(txn: Transaction, task_id: str, tip: str, merge: str) -> str | None:
    options = ("-z", "--format=%H %B", "-i", "--grep=^Revert", "--grep=^This reverts")
    log = txn.clone.ask("log", *options, f"{merge}..{tip}", "--")
    for commit, _, message in (row.partition(" ") for row in log.split("\0") if row):
        undone = _REVERTS.findall(message)
        messages = [message, *((txn.clone.git.read(one) or b"").decode(errors="replace") for one in undone)]
        if merge in undone or any(task_id in find_ids(text) for text in messages):
            return commit
    return None


def _with_released_entry(txn: Transaction, files: Snapshot, undone: str, root_id: str) -> str:
    """The changelog, with the entry back if `git revert` took it out of a release."""
    before = txn.at(f"{undone}~1").changelog
    entry = before.archive_entry(root_id)
    if not entry or entry.section.is_open or files.changelog.archives(root_id):
        return files.changelog.text
    now = next((one for one in files.changelog.sections if one.name == entry.section.name), None)
    text = files.changelog.text
    return text[: now.start] + entry.section.text + text[now.stop :] if now else before.text


def _with_root(txn: Transaction, text: str, commit: str, root_id: str) -> str:
    """The tree with the root back as it was before it landed, or rebuilt from its entry."""
    old = txn.at(f"{commit}~1").tree
    if root_id in old.by_id:
        return edit.put(text, edit.source(old.text, root_id))
    entry = txn.at(commit).changelog.archive_entry(root_id)
    assert entry
    root = Task(root_id)
    root.title = root.criteria = entry.title
    root.priority, root.commands, root.ref = "P1", entry.validated, entry.ref
    return edit.add(text, root)


def _reopened(text: str, task: Task) -> str:
    for one in task.subtree():
        text = edit.update(
            text, one.id, marker=OPEN, blocked=None, state={"next": REDO} if one is task else {}
        )
    return edit.resize(text, task.root.id)
