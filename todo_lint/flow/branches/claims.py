"""Claiming a tree, and releasing it."""

from __future__ import annotations

from todo_lint.flow import presence
from todo_lint.flow.board import Board
from todo_lint.flow.branches.ownership import is_this_clones, note_claim, require_not_held
from todo_lint.flow.branches.places import vacate
from todo_lint.flow.branches.pulls import with_proposal
from todo_lint.flow.branches.steps import branch_name, placed, set_task, subject
from todo_lint.flow.branches.wording import note_wording
from todo_lint.flow.describe import describe
from todo_lint.formats.ids import root_of
from todo_lint.store.errors import Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection

    from todo_lint.flow.replies import Reply
    from todo_lint.flow.session import Session
    from todo_lint.formats.tree.model import Task
    from todo_lint.store.transaction import Transaction

REDO = "redo after revert"
# Requests that outlive a claim, unlike the steps that only say where the work stands.
_STANDING = ("decompose", REDO)


def stake_claim(txn: Transaction, root: Task, *, in_place: bool) -> None:
    """One commit on the base. Its random trailer tells this claim from any other of the same tree."""
    step = "build children" if root.children else f"start {root.id}"
    state = placed(txn, root, "decompose" if root.state.get("next") == "decompose" else step)
    message = f"{subject('claim', root.id)} on {branch_name(txn, root)}\n\nClaim: {txn.token}"
    set_task(txn, txn.base, root.id, message, state=state)
    txn.journal.drop_hold(root.id)
    if txn.clone.has_git:
        note_claim(txn, root.id, txn.token, in_place=in_place)
        note_wording(txn, root)


def release_claim(txn: Transaction, root: Task, verb: str = "release") -> None:
    state = {
        name: value
        for name, value in root.state.items()
        if name not in ("branch", "no git") and (name != "next" or value in _STANDING)
    }
    fields: dict[str, object] = {"state": state}
    known, branch = txn.committed(txn.base).tree.by_id.get(root.id), txn.task_branches.get(root.id)
    if txn.is_protected and known and not known.branch:  # it never had the claim, so it stays as it is
        fields["state"] = known.state
    elif txn.is_protected and not known and branch and (own := txn.committed(branch).tree.by_id.get(root.id)):
        # It is proposed again, in the words of its branch, which the base would otherwise conflict with.
        fields |= {name: getattr(own, name) for name in ("title", "criteria", "commands", "regression")}
    set_task(txn, txn.base, root.id, subject(verb, root.id), **fields)
    txn.journal.drop_hold(root.id)


class FreshClaim:
    """A claim as it was staked, which is given back if its task then cannot be started."""

    def __init__(self, txn: Transaction, root_id: str, old_branches: Collection[str]) -> None:
        self.root_id, self._token, self._old_branches = root_id, txn.token, old_branches
        self._tips = self._tips_in(txn)

    def give_back(self, txn: Transaction) -> bool:
        """Release it and delete the branches made for it, unless someone has gone on with the tree."""
        board, root_id = Board(txn), self.root_id
        is_live = board.is_claimed(root_id) and is_this_clones(txn, root_id)
        is_same = self._token in (txn.clone.recall("claims", root_id) or "")
        if not (is_live and is_same and self._tips == self._tips_in(txn)):
            return False
        release_claim(txn, board.tree.by_id[root_id])
        for branch in self._tips.keys() - self._old_branches:
            vacate(txn, branch)
            txn.move(branch, None)
        return True

    def _tips_in(self, txn: Transaction) -> dict[str, str | None]:
        return {one: txn.tip(one) for task, one in txn.task_branches.items() if root_of(task) == self.root_id}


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
        message = f"Released {root.id}. Its branches are kept."
        return with_proposal(txn, {"message": message, "task": task, "command": "todo-flow next"})

    return session.transact(step, request=("unclaim", root_id))
