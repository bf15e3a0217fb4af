"""Whether a tree's live claim is the caller's."""

from __future__ import annotations

from todo_lint.flow import presence
from todo_lint.flow.board import Board
from todo_lint.repo.git import HEADS
from todo_lint.store.errors import Conflict

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.flow.session import Session
    from todo_lint.store.view import View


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
        if root_id not in board.tree.by_id:
            raise Conflict(
                f"{root_id} is no longer on {board.view.base}, and its work stays on its branch",
                f"put it back in {board.view.settings.tree} there to finish it, or run `todo-flow next`",
            )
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
