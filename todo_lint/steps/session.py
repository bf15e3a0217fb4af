"""One caller at work in one clone: it chooses the base and the back end, and runs steps as transactions."""

import os
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import nullcontext, suppress
from typing import Any, TypeVar

from todo_lint.formats.ids import root_of
from todo_lint.formats.text import Misread
from todo_lint.store import publishing
from todo_lint.store.backends import backend_for, base_named
from todo_lint.store.branches import Base
from todo_lint.store.clone import Clone
from todo_lint.store.errors import Busy, Conflict, LostRace, Refusal
from todo_lint.store.journal import Attachment
from todo_lint.store.notes import Receipt
from todo_lint.store.remarks import Remark, Renumbered, Waiting
from todo_lint.store.suggestions import suggest
from todo_lint.store.transaction import Transaction
from todo_lint.team.teams import PM, team_of

T = TypeVar("T")
# Given the project on its usual base, it names the one that a command is about, if that is another.
FindBase = Callable[[Transaction], Base | None]

RACE_SECONDS = 120


class Repeated(Exception):
    """The same command was killed while it published. That is now finished, and this is its reply."""

    def __init__(self, reply: Any) -> None:
        self.reply = reply


class Session:
    """One caller in one checkout, through which every command reads and writes.

    `handle` is the caller's name in a team. `echo` is given a running command's output.
    `on_wait` is told where a tree stands in the landing queue, whenever that changes.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] = ".",
        *,
        handle: str | None = None,
        remote: str | None = None,
        echo: Callable[[str], object] | None = None,
        on_wait: Callable[[Waiting], object] | None = None,
    ) -> None:
        self.clone = Clone(str(path), remote=remote)
        self.settings, self.handle, self.echo = self.clone.settings, handle and handle.lower(), echo
        self.on_wait, self.named_remote = on_wait, remote
        self.unread = 0  # changes in the caller's feed, as of the last step
        self.latest: Transaction  # the newest that was read, or whose step has run
        self.begin_command(lambda _: None, ())
        if handle:
            self.clone.require_git("a handle")

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *_: object) -> None:
        self.clone.git.close()

    def for_another_thread(self) -> "Session":
        """Return a new session of the same caller, on the same base."""
        twin = Session(self.clone.home, handle=self.handle, remote=self.clone.remote)
        twin.other_base = self._base
        return twin

    def begin_command(self, reply_to: Callable[[Any], object], named: Collection[str]) -> None:
        """Start afresh. `reply_to` words the command's result, and `named` are the roots it was given."""
        self._reply_to, self._named = reply_to, named
        self.other_base: Base | None = None  # as for a hotfix
        self.remarks: list[Remark] = []

    def require_handle(self) -> str:
        if not self.handle:
            raise Refusal("this command needs a handle", (suggest("join"), ", then add `--as HANDLE`"))
        return self.handle

    def use_base(self, name: str | None) -> None:
        if name:
            self.other_base = base_named(self.clone, name)

    def screen(self, *given: object, attached: Sequence[Attachment] = ()) -> list[Attachment]:
        """Put the caller's own words and files to their hooks, outside the lock.

        Returns the files as the hooks leave them. Raises TextRefused or HookFails.
        """
        if not (any(given) or attached):
            return []
        base = self._base
        return backend_for(self.clone, base).screen(self.clone, base, given, attached, self.remarks)

    def read(self, base: FindBase | None = None) -> Transaction:
        """Return the project as it is, without the network. Nothing staged in it is ever published."""
        txn = self._open(base, fetches=False)
        if txn.is_behind() or team_of(txn).is_renewal_due():
            self.keep_alive()
            txn = self._open(base, fetches=False)
        self.latest = txn
        self._note_news(txn)
        return txn

    def read_between_writes(self) -> Transaction:
        """Read under the lock, so that no command of this clone is seen with half of its refs moved."""
        with publishing.lock(self.clone):
            return self._open(None, fetches=False)

    def keep_alive(self) -> None:
        """Renew the caller's lease and catch up with the base, unless the lock or the server is away."""
        with suppress(Busy):
            self.transact(lambda _: None, journal_only=True)

    def transact(
        self,
        step: Callable[[Transaction], T],
        *,
        base: FindBase | None = None,
        request: object = None,
        journal_only: bool = False,
    ) -> T:
        """Run the step and publish what it staged. After a lost race it runs again, on the new state.

        A step that must not happen twice names its `request`. If it is killed while it publishes, the same
        request then raises Repeated.
        """
        deadline, pause = time.monotonic() + RACE_SECONDS, 0.02
        while True:
            try:
                return self._attempt(step, base, request, journal_only)
            except LostRace:
                if time.monotonic() > deadline:
                    raise Busy("other writers kept getting there first", "repeat the command") from None
                time.sleep(pause * os.urandom(1)[0] / 128)
                pause = min(pause * 2, 1.5)
            except Misread as error:
                raise Refusal(error.message, error.hint) from error
            finally:
                self._leave_landed_worktree()

    def stop_if_repeated(self, request: object) -> None:
        if request and (reply := publishing.take_receipt(self.clone, self._caller, repr(request))):
            raise Repeated(reply)

    @property
    def _caller(self) -> str:
        return self.handle or self.clone.here

    @property
    def _base(self) -> Base:
        return self.other_base or base_named(self.clone)

    def _attempt(
        self, step: Callable[[Transaction], T], base: FindBase | None, request: object, journal_only: bool
    ) -> T:
        clone = self.clone
        is_locked = not journal_only or backend_for(clone, self._base).is_shared or clone.notes.intent.get()
        with publishing.lock(clone) if is_locked else nullcontext():
            self.stop_if_repeated(request)
            txn = self._open(base, fetches=True)
            if self._catch_up(txn):
                raise LostRace
            team_of(txn).renew()
            result = step(txn)
            intent, self.latest = txn.intent(), txn
            if any(intent.values()):
                if request and result is not None:
                    intent["receipt"] = Receipt(self._caller, repr(request), self._reply_to(result))
                if is_locked:
                    publishing.publish(clone, intent, self._caller)
                else:
                    publishing.publish_journal(clone, intent)
        remarks = (*txn.backlog.left_uncommitted, *txn.remarks)
        self.remarks += [remark for remark in remarks if remark not in self.remarks]
        self._note_news(txn)
        return result

    def _leave_landed_worktree(self) -> None:
        if not os.path.isdir(self.clone.here):
            self.clone.here = self.clone.home

    def _open(self, find_base: FindBase | None, *, fetches: bool) -> Transaction:
        """Settle the command's base, and begin a transaction on it."""
        txn = self._open_on(self._base, fetches)
        if find_base and not self.other_base and (base := find_base(txn)):
            self.other_base = base
            txn = self._open_on(base, fetches)
        if self.other_base:
            txn.branches.require(txn.base)
        return txn

    def _open_on(self, base: Base, fetches: bool) -> Transaction:
        backend = backend_for(self.clone, base)
        if fetches:
            backend.fetch(self.clone, base)
        return backend(self.clone, base, self.handle)

    def _catch_up(self, txn: Transaction) -> bool:
        """Publish whatever the base's news calls for. Says whether there was any."""
        waiting = txn.journal.waiting_roots.by_id
        remarks = txn.catch_up()
        if remarks is None:
            return False
        renumbered, team = [remark for remark in remarks if isinstance(remark, Renumbered)], team_of(txn)
        for old_id, new_id, base in renumbered:
            if old_id in waiting:  # or else another clone did it, and has told them
                news = f"renumbered from {old_id}, which {base} has for another task"
                team.tell(new_id, news, team.with_role(PM))
        publishing.publish(self.clone, txn.intent(), self._caller)
        self.remarks += remarks
        for old_id, new_id, _ in renumbered:
            if old_id in self._named:
                raise Conflict(
                    f"nothing was done, as {old_id} now names another task",
                    f"repeat the command, with {new_id} if you meant the task that had that number",
                )
        return True

    def _note_news(self, txn: Transaction) -> None:
        if agent := txn.journal.agents.get(self.handle or ""):
            self.unread = len(agent["news"])


def base_of_tree(task_id: str | None) -> FindBase:
    """Find the base that a task's tree was claimed from. Without an ID, that of the tree in hand."""

    def find(txn: Transaction) -> Base | None:
        team = team_of(txn)
        root_id = root_of(task_id.upper()) if task_id else team.current_root
        if not root_id or root_id not in txn.branches.of_tasks:
            return None
        hold, claim = team.hold(root_id), txn.clone.notes.claims.get(root_id)
        name = hold.stored["base"] if hold else claim.base if claim else None
        return base_named(txn.clone, name) if txn.branches.is_other_base(name) else None

    return find


def base_of_checkout(*, to_edit: bool = False) -> FindBase:
    """Find the current branch, if its backlog is the one meant. An agent's call may come from anywhere."""
    return lambda txn: None if team_of(txn).is_agent else txn.base_of_checkout(to_edit=to_edit)


def base_of_task(task_id: str) -> FindBase:
    """Find the base of a task to edit: that of its claim, or the current branch if only that has the task."""
    root_id = root_of(task_id.upper())

    def find(txn: Transaction) -> Base | None:
        if base := base_of_tree(task_id)(txn):
            return base
        if root_id in txn.files.tree.by_id or txn.files.archive.archives(root_id):
            return None
        return base_of_checkout(to_edit=True)(txn)

    return find


def base_in_use(txn: Transaction) -> Base | None:
    """Find the base of the tree in hand, or else that of the checkout."""
    return base_of_tree(None)(txn) or base_of_checkout()(txn)
