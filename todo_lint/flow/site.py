"""A session's clone, as `proof` needs to know it."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from todo_lint.flow.session import Session
from todo_lint.proof.runs import Site
from todo_lint.repo.checkout import settings_at
from todo_lint.repo.git import clean_environment
from todo_lint.repo.settings import Settings
from todo_lint.store import transacting, untracked
from todo_lint.store.view import View


def site_for(session: Session, view: View, checkout: str, label: str) -> Site:
    """Describe a checkout in which commands are to run. `label` begins the names of their logs."""
    clone = session.clone

    def noting_made(folder: Path) -> AbstractContextManager[object]:
        return untracked.noting_made(str(folder)) if clone.has_git else nullcontext()

    return Site(
        Path(checkout),
        Path(clone.home),
        Path(clone.local()),
        clone.git,
        _base_settings(view),
        clean_environment(),
        label,
        echo=session.echo,
        heartbeat=_lease_keeper(session) if session.handle else None,
        exclusively=lambda: transacting.lock(clone),
        around_run=noting_made,
    )


def _base_settings(view: View) -> Settings:
    """Return the settings by which work is judged, in which the work itself has no say."""
    if not view.clone.has_git:
        return view.settings
    settings = settings_at(view.clone.git, view.require_tip(view.base))
    settings.tree, settings.changelog, settings.plan = view.settings.files
    # A task that needs a setup to be proved may bring it along.
    settings.setup = settings.setup or view.settings.setup
    return settings


def _lease_keeper(session: Session) -> Callable[[], None]:
    seconds = min(max(session.settings.lease_minutes * 15, 0.2), 120)
    renewed = time.monotonic()

    def renew_if_due() -> None:
        nonlocal renewed
        if time.monotonic() - renewed > seconds:
            session.keep_alive()
            renewed = time.monotonic()

    return renew_if_due
