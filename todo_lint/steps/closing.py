"""`done`, in all its forms: the active task, a named task on the user's own branch, and a sign-off."""

from typing import NamedTuple

from todo_lint.formats.ids import root_of
from todo_lint.formats.tree import edit
from todo_lint.formats.tree.model import DONE, Task
from todo_lint.proof.wording import sign_off
from todo_lint.repo.snapshot import Snapshot
from todo_lint.steps import claims
from todo_lint.steps.backlog import fields
from todo_lint.steps.backlog.amending import amend_task, editable
from todo_lint.steps.board import Board
from todo_lint.steps.describe import TaskInfo, describe
from todo_lint.steps.finish.draining import drain
from todo_lint.steps.finish.finishing import finish
from todo_lint.steps.finish.in_place import ClosedInPlace, finish_in_place, require_no_review, require_ready
from todo_lint.steps.finish.job import current_job
from todo_lint.steps.finish.judging import Request
from todo_lint.steps.finish.landing import Finished
from todo_lint.steps.finish.manual import require_sign_off
from todo_lint.steps.finish.records import Record
from todo_lint.steps.rewording import require_same_words
from todo_lint.steps.session import Session, base_of_tree
from todo_lint.steps.start.picking import start_manual
from todo_lint.steps.teamwork.reviews import hand_over
from todo_lint.store.branches import PROPOSALS
from todo_lint.store.errors import Refusal
from todo_lint.store.history import subject
from todo_lint.store.remarks import PullRequest
from todo_lint.store.suggestions import FINISH, sign_off_of, suggest
from todo_lint.store.transaction import Transaction
from todo_lint.team.teams import team_of


class SignedOff(NamedTuple):
    """A manual task that was closed with no branch of its own."""

    task: TaskInfo
    pull_request: PullRequest | None


class InReview(NamedTuple):
    handed_over: Finished


def done(
    session: Session,
    task_id: str | None = None,
    *,
    subject: str | None = None,
    merge: bool = False,
    signed_off: str | None = None,
    waive: str | None = None,
    ignore_untracked: bool = False,
    fewer_tests: str | None = None,
) -> Finished | ClosedInPlace | SignedOff | InReview:
    """Prove and commit the active task, then merge a child or drain a root. `merge` lands the root too.

    A task that is named and not claimed is closed in the working files. `signed_off` closes a manual one.
    """
    what = None if signed_off is None else fields.required(signed_off, "the sign-off")
    request = Request(subject, waive, fewer_tests, ignore_untracked, what)
    session.screen(what, waive, fewer_tests)
    if not task_id:
        if what:
            raise Refusal("a sign-off names its task", sign_off_of("ID"))
        return finish(session, request, merge, "done")
    task_id, txn = task_id.upper(), session.read(base_of_tree(task_id))
    team = team_of(txn)
    # The helper knows the checkouts of the base and of the tasks. Any other is on a branch of the user's own.
    if what and (team.is_agent or txn.checkouts.branch_here is not None):
        return _sign_off(session, task_id, request, merge, txn.files.tree.by_id.get(task_id))
    if root_of(task_id) in team.trees_in_hand():
        if (active := current_job(txn).task.id) != task_id:
            raise Refusal(f"the active task is {active}", FINISH.within("finish that first, with {}"))
        return finish(session, request, merge, "done")
    if txn.trees_here() or merge or subject:
        what_else = "on a branch of your own, and without --merge or -m"
        raise Refusal(
            f"{task_id} is not the active task",
            (
                suggest("claim", task_id).within("run {} first"),
                suggest("done", task_id).within(f", or else {{}} {what_else}"),
            ),
        )
    return finish_in_place(session, task_id, request)


def _sign_off(
    session: Session, task_id: str, request: Request, merge: bool, seen: Task | None
) -> Finished | SignedOff | InReview:
    """Close a manual task at once, unless it has work under it or the caller's word must be reviewed.

    `seen` is the task before this command fetched, which is all that the caller can have judged.
    """
    what = request.signed_off or ""

    def close_at_once(txn: Transaction) -> SignedOff | None:
        board = Board(txn)
        task, bases = board.find(task_id), (txn.files, txn.backlog.committed(txn.base))
        require_sign_off(task, what, *bases)
        require_ready(board, task)
        hint = "repeat the command if your sign-off holds for that too"
        require_same_words(seen, txn.files.tree.by_id.get(task_id), txn.base, hint)
        if board.team.is_agent:
            return None
        if not task.parent:
            if board.is_claimed(task_id):
                claims.require_ours(board, task_id)
            require_no_review(board, task_id)
        copies = (files.tree.by_id.get(task_id) for files in bases)
        has_checks = any(member.has_check for copy in (task, *copies) if copy for member in copy.subtree())
        # A root that the base has never had needs a claim, or it would be gone if its pull request is closed.
        is_waiting = task_id in txn.journal.waiting_roots.by_id and not task.parent
        if has_checks or is_waiting or task_id in txn.branches.of_tasks:
            return None
        return _close(board, task, what)

    def require_review(txn: Transaction) -> None:
        if hold := team_of(txn).hold(task_id):
            hold.stored["signed_off"] = True

    if closed := session.transact(close_at_once, base=base_of_tree(task_id), request=("sign off", task_id)):
        return closed
    start_manual(session, task_id)
    session.transact(require_review)
    if session.handle and task_id == root_of(task_id):
        return InReview(hand_over(session, task_id, sign_off(what), request))
    return finish(session, request, merge, "done", root_of(task_id))


def _close(board: Board, task: Task, what: str) -> SignedOff:
    """Tick a child wherever it lives, or drain a root on the base. Only backlog files are committed."""
    txn, info, record = board.txn, describe(board, task), Record.of_sign_off(task.id, what)
    _require_not_proposed(txn, task.id)
    info["state"], info["signed_off"] = "done" if task.parent else "archived", what

    def tick(files: Snapshot) -> dict[str, str]:
        return {txn.settings.tree: edit.update(files.tree.text, task.id, marker=DONE, state={})}

    if task.parent:
        amend_task(txn, editable(txn, task.id).id, tick, f"{subject('edit', task.id)}\n\n{record}")
        board.team.tell(task.id, "signed off")
        return SignedOff(info, txn.pull_request)
    if board.is_claimed(task.id):
        claims.release_claim(txn, board.tree.by_id[task.id])
    drain(txn, txn.base, task.id, record)
    if not txn.pull_request:
        claims.close_landed(txn, task.id)
    return SignedOff(info, txn.pull_request)


def _require_not_proposed(txn: Transaction, task_id: str) -> None:
    """Refuse a task whose sign-off already waits for its pull request."""

    def is_closed(commit: str) -> bool:
        files = txn.backlog.at(commit)
        task = files.tree.by_id.get(task_id)
        return task.marker == DONE if task else files.archive.archives(task_id)

    base = txn.branches.base_tip
    for branch in sorted(name for name in txn.branches.names if name.startswith(PROPOSALS)):
        tip = txn.branches.require_tip(branch)
        # A branch that was merged may stay on the server, while the task has been reopened since.
        if is_closed(tip) and not is_closed(txn.clone.fork(tip, base) or base):
            raise Refusal(
                f"{task_id} is signed off already, on {branch}",
                "merge that branch's pull request, or delete the branch to sign off anew",
            )
