"""Starting a task: its claim, its branches and checkout, then its baseline, then the active marker."""

from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import TYPE_CHECKING, NamedTuple

from todo_lint.formats.command.judge import refusal
from todo_lint.formats.ids import root_of
from todo_lint.formats.tree import edit
from todo_lint.formats.tree.model import ACTIVE, DONE, OPEN, Task
from todo_lint.repo.snapshot import Edited
from todo_lint.steps import claims
from todo_lint.steps.board import Board, Obstacle
from todo_lint.steps.describe import TaskInfo, describe, regression_of
from todo_lint.steps.session import FindBase, Repeated, Session, base_of_tree
from todo_lint.steps.start.context import Context, context_of
from todo_lint.store.errors import Busy, Conflict, Refusal, WorktreeNotReady, listed
from todo_lint.store.history import subject
from todo_lint.store.merging import MergeConflict
from todo_lint.store.suggestions import NEXT, Suggestion
from todo_lint.store.transaction import Transaction

# These load proof/, which takes longer than a whole claim. A start with no baseline and no worktree of its
# own needs none of it, so they are imported where they are called.
if TYPE_CHECKING:
    from todo_lint.steps.start.baseline import Measurement, RedStart

Choose = Callable[[Board], str]  # gives the ID of a root, for its next task, or of a descendant


class Outlook(Enum):
    """What is to be done about a task that is handed out."""

    WORK = auto()
    WORK_FOR_REVIEW = auto()
    MEASURE = auto()  # it has its branch, and still needs its baseline
    SPLIT = auto()
    STUCK = auto()
    MERGE = auto()  # it is drained
    PULL_REQUEST = auto()  # the same, under a protected base
    WOULD_START = auto()  # these two are of a dry run
    WOULD_MERGE = auto()


class Handout(NamedTuple):
    task: TaskInfo
    outlook: Outlook
    stuck: Sequence[Obstacle] = ()
    skipped: Sequence[str] = ()  # trees that others have claimed, or the caller has and forgot
    red_start: "RedStart | None" = None
    context: Context | None = None  # if the task was begun before
    for_real: Suggestion = NEXT  # after a dry run, the command that starts this very task


class Start:
    """Claims and starts the task that `choose` names.

    A baseline that must be measured makes it two transactions: no test runs under the lock.
    """

    is_exact = False  # whether a root's ID stands for the root itself, and not for its tree's next task

    def __init__(
        self, session: Session, choose: Choose, base: FindBase, *, worktree: bool, no_baseline: bool
    ) -> None:
        self._session, self._choose, self._base = session, choose, base
        self._worktree, self._no_baseline = worktree, no_baseline
        self._clashes: list[MergeConflict] = []
        self._claim: claims.FreshClaim | None = None
        self._red_start: RedStart | None = None
        self._was_begun = False

    def run(self, request: object) -> Handout:
        session = self._session
        try:
            handout = self._prepare(self._claim_and_open(request))
        except Busy:
            raise
        except Refusal as failure:
            is_given_back = self._claim and session.transact(self._claim.give_back)
            if self._claim and is_given_back and isinstance(failure, WorktreeNotReady):
                failure.note_unclaimed(self._claim.root_id)
            raise
        checkout = handout.task["worktree"] or session.clone.here
        for clash in self._clashes[:1]:
            clash.leave_in(session.clone, checkout)
            raise Conflict(
                f"{handout.task['id']} is started in {checkout}, but {clash.message}", clash.advice
            )
        if self._was_begun:
            board = Board(session.read())
            if task := board.get(handout.task["id"]):
                handout = handout._replace(context=context_of(board, task, checkout))
        return handout._replace(red_start=self._red_start)

    def _claim_and_open(self, request: object) -> Handout:
        session = self._session

        def tidy_or_begin(txn: Transaction) -> Handout | None:
            # A tree may have landed elsewhere. What it left behind goes first, in a transaction of its own.
            return None if txn.is_shared and claims.tidy(txn) else self._begin(txn, self._choose)

        try:
            handout = session.transact(tidy_or_begin, base=self._base, request=request)
        except Repeated as killed:
            task_id: str = killed.reply["task"]["id"]
            return session.transact(
                lambda txn: self._begin(txn, lambda _: task_id), base=base_of_tree(task_id)
            )
        return handout or session.transact(lambda txn: self._begin(txn, self._choose), request=request)

    def _begin(self, txn: Transaction, choose: Choose) -> Handout:
        self._clashes, self._claim, self._red_start = [], None, None
        board = Board(txn)
        chosen, clone, team = choose(board), txn.clone, board.team
        root = board.tree.by_id[root_of(chosen)]
        is_new = not board.is_claimed(root.id)
        skipped = [other.id for other in board.tree.roots if other.branch and other.id not in team.holds]
        worktree = self._worktree or team.is_agent or clone.is_own_worktree(clone.here)
        worktree = worktree or not (is_new or claims.was_in_place(txn, root.id))
        checkout = txn.checkouts.choose(root.id, worktree=worktree)

        old_branches = {*txn.branches.of_tasks.values()}
        board = _enter_tree(board, root, in_place=not clone.is_own_worktree(checkout))
        task = board.unmerged(root.id) or board.active(root.id)
        task = task or (
            board.workable(root.id) if chosen == root.id and not self.is_exact else board.get(chosen)
        )
        self._was_begun = bool(task and (task.marker != OPEN or task.state.get("next") == "resume"))
        if task and task.marker == OPEN:
            task = _open_branches(board, task, self._clashes)
        elif task:
            # A branch above an active task may have been deleted by hand. All that it held is in the task's.
            for ancestor in task.lineage()[:-1]:
                txn.branches.open(txn.branches.name_for(ancestor), txn.branches.name_for(ancestor.parent))
        branch = txn.branches.of_tasks.get((task or root).id) or (
            Board(txn).home_of(task) if task else txn.base
        )
        must_measure = task and _is_to_start(task) and not self._activate_at_once(txn, task, branch, checkout)

        # Changes would be carried to another task's branch, or be counted into the baseline.
        if (
            checkout == clone.here
            and not team.is_agent
            and (branch != txn.checkouts.branch_here or must_measure)
        ):
            has_choice = not worktree and not self.is_exact  # a sign-off has no such flag
            hint = "commit or stash them, or add `--worktree`" if has_choice else "commit or stash them"
            txn.work_in(checkout).require_committed(hint)
            if typed := txn.backlog.unproposed(checkout):
                raise Conflict(
                    f"your uncommitted edits of {listed(typed)} would leave {txn.base} with this task",
                    hint.replace("commit or stash them", "propose them on a branch, or stash them"),
                )
        txn.checkouts.switch(checkout, branch)
        if is_new:
            self._claim = claims.FreshClaim(txn, root.id, old_branches)
        handout = _hand_out(Board(txn), (task or root).id, checkout)
        return handout._replace(skipped=skipped) if is_new and not team.is_agent else handout

    def _activate_at_once(self, txn: Transaction, task: Task, branch: str, checkout: str) -> bool:
        """Make the task active, if its baseline can be had without running anything."""
        is_known, text = self._baseline_without_proof(txn, task, branch)
        if not is_known and (reading := self._measurement(txn, task, branch, checkout).recall()):
            is_known, (text, self._red_start) = True, reading
        if is_known:
            _activate(txn, task, branch, text)
        else:  # refuse now what would be refused once the claim is public
            files, path = txn.backlog.on(branch), txn.settings.tree
            text = edit.update(files.tree.text, task.id, marker=ACTIVE, state=_active_state(txn, task, None))
            txn.backlog.lint(branch, Edited(files, {path: text}), [path])
        return is_known

    def _baseline_without_proof(self, txn: Transaction, task: Task, branch: str) -> tuple[bool, str | None]:
        """Say whether State's baseline is settled without any result, and what it is."""
        command = regression_of(task, txn.files)
        started = txn.history.as_started(task.id, branch) if task.state.get("next") == "resume" else None
        if started and started.baseline:
            return True, started.baseline
        if self._no_baseline:
            return True, None
        return (bool(refusal(command)), None) if command else (True, "none")

    def _prepare(self, handout: Handout) -> Handout:
        """Do the slow part, outside the lock: set the worktree up, and measure the baseline."""
        session, task_id = self._session, handout.task["id"]
        checkout = handout.task["worktree"] or session.clone.here
        if session.clone.is_own_worktree(checkout):
            from todo_lint.steps.site import make_ready

            make_ready(session, checkout, root_of(task_id))
        if handout.outlook is not Outlook.MEASURE:
            return handout
        before = Board(session.read())
        opened = before.find(task_id)
        text, self._red_start = self._measurement(before.txn, opened, before.home_of(opened), checkout).run()

        def activate(txn: Transaction) -> Handout:
            board = Board(txn)
            claims.require_ours(board, root_of(task_id))
            task = board.find(task_id)
            if task.marker != OPEN or board.active(task.root.id):
                raise Conflict(f"another caller got to {task_id} first", NEXT.plus("--worktree"))
            _activate(txn, task, board.home_of(task), text)
            return _hand_out(Board(txn), task_id, checkout)._replace(skipped=handout.skipped)

        return session.transact(activate)

    def _measurement(self, txn: Transaction, task: Task, branch: str, checkout: str) -> "Measurement":
        from todo_lint.steps.start.baseline import Measurement

        return Measurement(self._session, txn, task, branch, checkout)


def _enter_tree(board: Board, root: Task, *, in_place: bool) -> Board:
    """Claim the tree unless it is the caller's already, and see that its root has a branch."""
    txn, is_new = board.txn, not board.is_claimed(root.id)
    if is_new:
        claims.stake_claim(txn, root, in_place=in_place)
    board.team.take(root.id)
    is_adopted = not txn.open_tree(root) and is_new
    if is_adopted and not ((active := board.active(root.id)) and active.id == root.id):
        # What was edited while nobody held the tree is on both sides, and is joined before either goes on.
        _bring_in(txn, txn.branches.name_for(root), txn.base, [])
    return Board(txn)


def _open_branches(board: Board, task: Task, clashes: list[MergeConflict]) -> Task:
    """Give the task and each ancestor a branch that has all it depends on."""
    txn, branches = board.txn, board.txn.branches
    for member in task.lineage():
        branch, upstream = branches.name_for(member), branches.name_for(member.parent)
        if not branches.open(branch, upstream) and member.parent:
            _bring_in(txn, branch, upstream, clashes if member is task else [])
        state = txn.placed(member, "decompose" if member is task else "build children")
        if (member is not task or not _is_to_start(task)) and state != member.state:
            txn.set_task(branch, member.id, subject("start", member.id), state=state)
    branch = branches.name_for(task)
    for need in task.needs:
        sibling = board.get(need) if root_of(need) == task.root.id else None
        if sibling or not txn.backlog.committed(branch).archive.archives(need):
            _bring_in(txn, branch, board.home_of(sibling) if sibling else txn.base, clashes)
    return Board(txn).find(task.id)


def _bring_in(txn: Transaction, branch: str, source: str, clashes: list[MergeConflict]) -> None:
    """Merge if that is clean. A conflict is left in the checkout afterwards, or met again at `done`."""
    try:
        txn.bring_in(branch, source)
    except MergeConflict as clash:
        clashes.append(clash)


def _is_to_start(task: Task) -> bool:
    """Say whether it is to become active. A leaf that is to be split gets a branch, and stays open."""
    return task.marker == OPEN and (bool(task.children) or task.state.get("next") != "decompose")


def _activate(txn: Transaction, task: Task, branch: str, baseline: str | None) -> None:
    verb = "resume" if task.state.get("next") == "resume" else "start"
    txn.set_task(
        branch, task.id, subject(verb, task.id), marker=ACTIVE, state=_active_state(txn, task, baseline)
    )


def _active_state(txn: Transaction, task: Task, baseline: str | None) -> dict[str, str]:
    state = {"attempts": "0/3", **txn.placed(task, "read docs")}
    state.pop("baseline", None)
    return {**state, "baseline": baseline} if baseline else state


def _hand_out(board: Board, task_id: str, checkout: str) -> Handout:
    task = board.get(task_id)
    info = describe(board, task or board.tree.by_id[task_id], checkout)
    if not task:
        info["state"] = "drained"
        return Handout(info, Outlook.PULL_REQUEST if board.txn.takes_pull_requests else Outlook.MERGE)
    if task.marker in (ACTIVE, DONE):
        needs_review = not task.parent and board.team.needs_review(task.id)
        return Handout(info, Outlook.WORK_FOR_REVIEW if needs_review else Outlook.WORK)
    if not board.is_workable(task):
        return Handout(info, Outlook.STUCK, board.why_stuck(task.root.id))
    return Handout(info, Outlook.MEASURE if _is_to_start(task) else Outlook.SPLIT)
