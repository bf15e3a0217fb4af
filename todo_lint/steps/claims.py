"""Claims: staking one, telling whose it is, and releasing it with `unclaim`."""

from collections.abc import Collection
from typing import NamedTuple

from todo_lint.formats.tree.model import Task
from todo_lint.steps.board import Board
from todo_lint.steps.describe import TaskInfo, describe
from todo_lint.steps.rewording import note_wording
from todo_lint.steps.session import Session, base_of_tree
from todo_lint.store import landed
from todo_lint.store.errors import Conflict, Refusal
from todo_lint.store.history import REDO, subject
from todo_lint.store.remarks import Ended, Fate, PullRequest
from todo_lint.store.suggestions import NEXT, suggest
from todo_lint.store.transaction import NO_GIT, Transaction
from todo_lint.team.teams import team_of

# Requests that outlive a claim, unlike the steps that only say where the work stands.
_STANDING = ("decompose", REDO)


class Unclaimed(NamedTuple):
    task: TaskInfo
    pull_request: PullRequest | None


def unclaim(session: Session, root_id: str) -> Unclaimed:
    """Release a tree's claim. Its branches stay, and the next claim adopts them."""

    def step(txn: Transaction) -> Unclaimed:
        board = Board(txn)
        root, team = board.find_root(root_id), board.team
        if not board.is_claimed(root.id):
            raise Refusal(f"{root.id} is not claimed", NEXT)
        hold = team.holds.get(root.id)
        was_lost = team.me and team.me.get("lost") == root.id
        if was_lost or not (hold and hold.has_lapsed()):
            team.require_may_change(root.id)
        # With no branch of its own to stay on, it would be active on the base with no claim.
        if (active := board.active(root.id)) and board.home_of(active) == txn.base:
            raise Refusal(f"{active.id} is active", suggest("ready", active.id).within("run {} first"))
        team.tell(root.id, "the claim was released")
        team.dispossess(root.id)
        release_claim(txn, root)
        board = Board(txn)
        return Unclaimed(describe(board, board.tree.by_id[root.id]), txn.pull_request)

    return session.transact(step, base=base_of_tree(root_id), request=("unclaim", root_id))


def stake_claim(txn: Transaction, root: Task, *, in_place: bool) -> None:
    if root.state.get("next") == "decompose":
        step = "decompose"
    else:
        step = "build children" if root.children else f"start {root.id}"
    txn.claim(root, txn.placed(root, step), in_place=in_place)
    team_of(txn).end_hold(root.id)
    note_wording(txn, root)


def release_claim(txn: Transaction, root: Task) -> None:
    state = {
        name: value
        for name, value in root.state.items()
        if name not in ("branch", NO_GIT) and (name != "next" or value in _STANDING)
    }
    txn.release(root, state, subject("release", root.id))
    team_of(txn).end_hold(root.id)


class FreshClaim:
    """A claim as it was staked, which is given back if its task then cannot be started."""

    def __init__(self, txn: Transaction, root_id: str, old_branches: Collection[str]) -> None:
        self.root_id, self._token, self._old_branches = root_id, txn.branches.token, old_branches
        self._tips = self._tips_in(txn)

    def give_back(self, txn: Transaction) -> bool:
        """Release it and delete the branches made for it, unless someone has gone on with the tree."""
        board, noted = Board(txn), txn.clone.notes.claims.get(self.root_id)
        is_same = noted and noted.token == self._token and self._tips == self._tips_in(txn)
        if not (is_same and board.is_claimed(self.root_id) and txn.owns_claim(self.root_id)):
            return False
        release_claim(txn, board.tree.by_id[self.root_id])
        for branch in self._tips.keys() - self._old_branches:
            txn.checkouts.vacate(branch)
            txn.branches.move(branch, None)
        return True

    def _tips_in(self, txn: Transaction) -> dict[str, str | None]:
        return {branch: txn.branches.tip(branch) for branch in txn.branches.of_tree(self.root_id)}


def require_ours(board: Board, root_id: str, *, to_land: bool = False) -> None:
    """Refuse unless the tree's live claim is the caller's."""
    txn = board.txn
    if not board.is_claimed(root_id):
        if board.files.archive.archives(root_id):
            raise Conflict(f"{root_id} has already landed", NEXT)
        if root_id not in board.tree.by_id:
            raise Conflict(
                f"{root_id} is no longer on {txn.base}, and its work stays on its branch",
                (f"put it back in {txn.settings.tree} there to finish it", NEXT.within(", or run {}")),
            )
        raise Conflict(
            f"{root_id} is not claimed on {txn.base}",
            (suggest("claim", root_id), "; it adopts the branches"),
        )
    board.team.require_holder(root_id, to_land=to_land)
    if root_id not in board.team.holds and not txn.owns_claim(root_id):
        raise Conflict(
            f"{root_id} is claimed by another clone",
            (NEXT, suggest("unclaim", root_id).within(", or if that claim is dead, {}")),
        )


def was_in_place(txn: Transaction, root_id: str) -> bool:
    """Say whether the tree was claimed for the user's own checkout, and not for a worktree."""
    noted = txn.clone.notes.claims.get(root_id)
    return not noted or noted.is_in_place


def tidy(txn: Transaction) -> list[Ended]:
    """Forget the trees that have landed by other hands, with their merged branches and worktrees."""
    ended = {}
    for root_id in [root_id for root_id in txn.journal.trees if landed.has_landed(txn, root_id)]:
        close_landed(txn, root_id)
        ended[root_id] = Ended(root_id, Fate.LANDED)
    ended |= {end.name: end for end in landed.remove_ended_branches(txn)}
    return [ended[name] for name in sorted(ended)]


def close_landed(txn: Transaction, root_id: str) -> None:
    team_of(txn).tell(root_id, "landed")
    txn.journal.close(root_id)
