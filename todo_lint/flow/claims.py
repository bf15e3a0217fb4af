"""Claiming a tree, knowing that a claim is the caller's, and releasing it."""

from __future__ import annotations

from todo_lint.flow import presence
from todo_lint.flow.board import Board
from todo_lint.flow.describe import describe
from todo_lint.formats.ids import root_of
from todo_lint.formats.tree import edit
from todo_lint.store.errors import Conflict, Refusal
from todo_lint.store.view import HEADS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.flow.replies import Reply
    from todo_lint.flow.session import Session
    from todo_lint.formats.tree.model import Task
    from todo_lint.store.transaction import Transaction
    from todo_lint.store.view import View

_FILLER = {"a", "an", "the", "to", "of", "and", "for", "with"}
_SLUG_BYTES = 60
# Requests that outlive a claim, unlike the steps that only say where the work stands.
_STANDING = ("decompose", "redo after revert")


def branch_name(view: View, task: Task) -> str:
    """The task's branch: the one that survives, else `todo/<ID>-<slug>`."""
    import unicodedata

    if task.id in view.task_branches:
        return view.task_branches[task.id]
    title = unicodedata.normalize("NFC", task.title.lower())
    words = "".join(one if unicodedata.category(one)[0] in "LMN" else " " for one in title).split()
    slug = "-".join([word for word in words if word not in _FILLER][:4])
    return f"todo/{task.id}-{slug.encode()[:_SLUG_BYTES].decode(errors='ignore').strip('-') or 'task'}"


def placed(view: View, task: Task, step: str) -> dict[str, str]:
    """The task's State with its branch and next step."""
    if not view.clone.has_git:
        return {**task.state, "no git": "", "next": step}
    upstream = branch_name(view, task.parent) if task.parent else view.base
    state = {name: value for name, value in task.state.items() if name != "no git"}
    return {**state, "branch": f"{branch_name(view, task)} from {upstream}", "next": step}


def set_task(txn: Transaction, branch: str, task_id: str, message: str, **fields: object) -> None:
    text = edit.update(txn.files(branch).tree.text, task_id, **fields)
    txn.commit(branch, {txn.settings.tree: text}, message)


def subject(verb: str, task_id: str) -> str:
    return f"chore(backlog): {verb} {task_id}"


def stake_claim(txn: Transaction, root: Task, *, in_place: bool) -> None:
    """One commit on the base. Its random trailer tells this claim from any other of the same tree."""
    step = "build children" if root.children else f"start {root.id}"
    state = placed(txn, root, "decompose" if root.state.get("next") == "decompose" else step)
    message = f"{subject('claim', root.id)} on {branch_name(txn, root)}\n\nClaim: {txn.token}"
    set_task(txn, txn.base, root.id, message, state=state)
    txn.journal.trees.get(root.id, {}).pop("hold", None)
    if txn.clone.has_git:
        note_claim(txn, root.id, txn.token, in_place=in_place)


def note_claim(view: View, root_id: str, token: str, *, in_place: bool) -> None:
    """Record that the live claim, as of the base's published tip, is this clone's."""
    since = view.local.get(HEADS + view.base) or view.require_tip(view.base)
    view.clone.remember(
        f"{view.base} {token} {since} {'here' if in_place else 'worktree'}", "claims", root_id
    )


def was_in_place(view: View, root_id: str) -> bool:
    return not (view.clone.recall("claims", root_id) or "").endswith(" worktree")


def require_ours(session: Session, board: Board, root_id: str, *, to_land: bool = False) -> None:
    """Refuse unless the tree's live claim is the caller's."""
    if not session.clone.has_git:
        return
    if not board.is_claimed(root_id):
        if board.files.changelog.archives(root_id):
            raise Conflict(f"{root_id} has already landed", "run `todo-flow next`")
        raise Conflict(
            f"{root_id} is not claimed on {board.view.base}",
            f"run `todo-flow claim {root_id}`; it adopts the branches",
        )
    hold = board.holds.get(root_id)
    # A drained tree has no lease: anyone may keep it fresh and land it.
    if hold and presence.actor(hold) != session.handle and not (to_land and hold["status"] == "drained"):
        hint = (
            "run `todo-flow next`" if session.handle else f"if that is you, add `--as {presence.actor(hold)}`"
        )
        raise Conflict(f"{root_id} is held by {presence.actor(hold)} ({hold['status']})", hint)
    if not hold and not is_this_clones(board.view, root_id):
        raise Conflict(
            f"{root_id} is claimed by another clone",
            f"run `todo-flow next`, or if that claim is dead, `todo-flow unclaim {root_id}`",
        )


def is_this_clones(view: View, root_id: str) -> bool:
    """No other claim has come since this clone's, or since its branch began if it was claimed by hand."""
    noted = (view.clone.recall("claims", root_id) or "").split()
    token, since = noted[1:3] or ("", view.local.get(HEADS + view.task_branches.get(root_id, ""), ""))
    claim = view.journal.trees.get(root_id, {}).get("claim")
    if claim and view.is_protected:
        return claim["token"] == token or (not noted and bool(since))
    if not since or not view.clone.git.commit_id(since):
        return False
    pattern = f"--grep=^chore(backlog): claim {root_id} on "
    layout = "--format=claim %(trailers:key=Claim,valueonly)"
    newest = view.clone.ask(
        "log", "-1", "--basic-regexp", pattern, layout, f"{since}..{view.require_tip(view.base)}", "--"
    )
    return newest.split() in ([], ["claim", token])


def release_claim(txn: Transaction, root: Task, verb: str = "release") -> None:
    state = {
        name: value
        for name, value in root.state.items()
        if name not in ("branch", "no git") and (name != "next" or value in _STANDING)
    }
    set_task(txn, txn.base, root.id, subject(verb, root.id), state=state)
    txn.journal.trees.get(root.id, {}).pop("hold", None)


def require_not_held(session: Session, board: Board, root_id: str) -> None:
    """An agent cannot change a tree that another holds. A pm may settle one that stands still."""
    hold = board.holds.get(root_id)
    if (
        not hold
        or not session.handle
        or (session.handle == presence.actor(hold) and hold["status"] != "escalated")
    ):
        return
    stands_still = hold["status"] not in presence.LEASED or presence.has_lapsed(board.view, root_id, hold)
    if not stands_still or session.handle not in board.view.journal.with_role("pm"):
        raise Conflict(
            f"{root_id} is held by {presence.actor(hold)} ({hold['status']})",
            f'ask with `todo-flow comment {root_id} "@{presence.actor(hold)} ..."`',
        )


def unclaim(session: Session, root_id: str) -> Reply:
    """Release a tree's claim. Its branches stay, and the next claim adopts them."""

    def step(txn: Transaction) -> Reply:
        session.focus(txn, root_of(root_id.upper()))
        board = Board(txn)
        root = board.find_root(root_id)
        if not board.is_claimed(root.id):
            raise Refusal(f"{root.id} is not claimed", "run `todo-flow next`")
        hold = board.holds.get(root.id)
        was_lost = session.handle and txn.journal.agents[session.handle].get("lost") == root.id
        if was_lost or not (hold and presence.has_lapsed(txn, root.id, hold)):
            require_not_held(session, board, root.id)
        txn.journal.tell(root.id, "the claim was released", session.handle)
        presence.dispossess(txn, root.id)
        if not txn.clone.has_git and (active := board.active(root.id)):
            raise Refusal(f"{active.id} is active", f"run `todo-flow ready {active.id}` first")
        release_claim(txn, root)
        board = Board(txn)
        task = describe(board, board.tree.by_id[root.id])
        return {
            "message": f"Released {root.id}. Its branches are kept.",
            "task": task,
            "command": "todo-flow next",
        }

    return session.transact(step, request=("unclaim", root_id))
