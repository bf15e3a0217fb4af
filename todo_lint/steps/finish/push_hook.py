"""Putting a landing to the user's pre-push hook, which the atomic push that publishes it does not run."""

from collections.abc import Callable

from todo_lint.repo.git import HEADS
from todo_lint.steps.finish.job import Job
from todo_lint.steps.session import Session
from todo_lint.steps.site import set_up
from todo_lint.store import hooks
from todo_lint.store.errors import Busy, Declined
from todo_lint.store.suggestions import LAND, suggest
from todo_lint.store.transaction import Transaction


class Unasked(Exception):
    """The staged landing is dropped, since the hook has yet to see it."""

    def __init__(self, source: str | None, base: str, old: str, new: str) -> None:
        self.source, self.base, self.old, self.new = source, base, old, new


class PushHook:
    """The hook's consent to one root's landing. It holds for the source, however often the backlog moves."""

    def __init__(self, session: Session, job: Job, *, lands: bool) -> None:
        self._session, self._job, self._lands = session, job, lands
        self._passed: set[str | None] = set()
        self._outdated: str | None = None  # the tip that the server was found to have left

    def is_due(self, txn: Transaction) -> bool:
        """Say whether finishing would push source to the base that the hook has not passed."""
        if not (self._lands and txn.branches.pushes_base):
            return False
        known = {*self._passed, txn.history.source_of(txn.base)}
        is_new = txn.history.source_of(self._job.branch) not in known
        return is_new and txn.branches.may_have_hooks("pre-push")

    def rehearse(self, txn: Transaction, finish: Callable[[Transaction], object]) -> Unasked:
        """Stage the landing, to learn the commit that it would push."""
        source = txn.history.source_of(self._job.branch)
        old = txn.branches.on_server(HEADS + txn.base) or ""
        finish(txn)
        return Unasked(source, txn.base, old, txn.branches.require_tip(txn.base))

    def ask(self, landing: Unasked) -> None:
        """Run the hook in the root's checkout, outside the lock. Raises Declined."""
        session, job = self._session, self._job
        if landing.old == self._outdated:
            raise Busy(f"a fetch and a push find {landing.base} at different commits", "repeat the command")
        set_up(session, job.checkout, job.root_id)
        try:
            if hooks.check_push(session.clone, job.checkout, landing.base, landing.old, landing.new):
                self._passed.add(landing.source)
            else:
                self._outdated = landing.old
        except Declined as refusal:
            resume = suggest("resume", job.root_id).within("run {}, ") if job.is_drained else ""
            protect = suggest("init", "--pull-requests").within(". For a base that takes no push, run {}")
            refusal.advise((resume, "mend what it reports", LAND.within(", then run {}"), protect))
            raise
