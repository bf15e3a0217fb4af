"""A checkout as proof/ needs to know it, and making a worktree ready for its tests."""

import time
from collections.abc import Callable
from pathlib import Path

from todo_lint.proof.environment import activation, furnish
from todo_lint.proof.runs import Site
from todo_lint.repo.git import clean_environment
from todo_lint.repo.snapshot import Folder
from todo_lint.steps.session import Session
from todo_lint.store import publishing
from todo_lint.store.errors import WorktreeNotReady
from todo_lint.store.notes import CheckoutNotes
from todo_lint.store.remarks import OwnPython, SubmoduleMissing
from todo_lint.store.transaction import Transaction


def site_for(session: Session, txn: Transaction, checkout: str, label: str) -> Site:
    """Describe a checkout in which commands are to run. `label` begins the names of their logs."""
    clone = session.clone
    return Site(
        Path(checkout),
        Path(clone.home),
        Path(clone.notes.folder),
        clone.git,
        txn.history.base_settings(),
        clean_environment(),
        label,
        echo=session.echo,
        heartbeat=lease_keeper(session) if session.handle else None,
        exclusively=lambda: publishing.lock(clone),
        around_run=lambda folder: txn.work_in(str(folder)).running(),
    )


def set_up(session: Session, checkout: str, root_id: str) -> None:
    """Furnish a worktree of ours, and run the `setup` command once in it."""
    if not session.clone.is_own_worktree(checkout):
        return
    missing = [SubmoduleMissing(path) for path in furnish(checkout, session.clone.home)]
    session.remarks += [remark for remark in missing if remark not in session.remarks]
    command, marker = session.settings.setup, CheckoutNotes(checkout).set_up
    if command and marker.get() is None:
        result = site_for(session, session.read(), checkout, root_id).run(command, "setup")
        if not result.succeeded:
            message = "\n  ".join(
                [f"the setup command `{command}` failed in {checkout}", *result.last_lines(10)]
            )
            raise WorktreeNotReady(message, f"see {result.log}; mend it", root_id)
        marker.put("")


def make_ready(session: Session, checkout: str, root_id: str) -> None:
    """Set a worktree up for someone who will also run tests in it by hand."""
    set_up(session, checkout, root_id)
    if not session.clone.is_own_worktree(checkout):
        return
    tests = Folder(checkout, session.settings).test_command or ""
    if script := activation(checkout, session.clone.home, clean_environment(), tests):
        session.remarks.append(OwnPython(str(script)))


def lease_keeper(session: Session) -> Callable[[], None]:
    seconds = min(max(session.settings.lease_minutes * 15, 0.2), 120)
    renewed = time.monotonic()

    def renew_if_due() -> None:
        nonlocal renewed
        if time.monotonic() - renewed > seconds:
            session.keep_alive()
            renewed = time.monotonic()

    return renew_if_due
