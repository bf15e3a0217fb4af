"""One caller at work in one clone."""

from __future__ import annotations

from todo_lint.flow import presence
from todo_lint.formats.ids import find_ids, root_of, task_of_branch
from todo_lint.formats.text import Misread
from todo_lint.repo.git import HEADS
from todo_lint.repo.snapshot import Folder
from todo_lint.store.clone import Clone
from todo_lint.store.errors import Busy, Conflict, LostRace, OtherBase, Refusal
from todo_lint.store.view import View

TYPE_CHECKING = False
if TYPE_CHECKING:
    import os
    from collections.abc import Callable
    from typing import TypeVar

    from todo_lint.flow.replies import Reply
    from todo_lint.store.transaction import Transaction

    T = TypeVar("T")


class Session:
    """`handle` is the caller's name in a team. `echo` is given a running command's output."""

    def __init__(
        self,
        path: str | os.PathLike[str] = ".",
        *,
        handle: str | None = None,
        remote: str | None = None,
        echo: Callable[[str], object] | None = None,
    ) -> None:
        self.clone = Clone(str(path), remote=remote)
        self.settings, self.handle, self.echo = self.clone.settings, handle and handle.lower(), echo
        self.unread = 0  # changes in the caller's feed, as of the last operation
        self.role = "worker"
        self.named: list[str] = []  # the IDs that the current command was given
        self.notes: list[str] = []  # what it has to say besides its own reply
        if handle:
            self.require_git("a handle")

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *_: object) -> None:
        self.clone.git.close()

    def require_git(self, what: str) -> None:
        if not self.clone.has_git:
            raise Refusal(f"{what} needs a git repository", "run `git init` and commit the project")

    def perform(self, operation: Callable[..., Reply], *args: object, **options: object) -> Reply:
        """Run one command. Each chooses its base afresh, whichever the last one worked on."""
        self.clone.chosen_base, self.notes = None, []
        self.named = [root_of(one) for one in find_ids(repr((args, options)))]
        try:
            reply = operation(self, *args, **options)
        except Refusal as refusal:
            refusal.message = "\n".join([refusal.message, *self.notes])
            raise
        return reply | {"notes": [*self.notes, *reply.get("notes", ())]} if self.notes else reply

    def use_base(self, base: str | None) -> None:
        self.clone.chosen_base = base or self.clone.chosen_base

    def focus(self, view: View, root_id: str | None) -> None:
        """Work on the base that this tree was claimed from. If that is another, the step starts again."""
        if root_id is None or self.clone.chosen_base:
            return
        hold = view.journal.hold(root_id)
        base = hold["base"] if hold else (self.clone.recall("claims", root_id) or "").partition(" ")[0]
        if root_id in view.task_branches and view.is_other_base(base):
            self.use_base(base)
            raise OtherBase

    def focus_on_checkout(self, view: View, *, to_edit: bool = False) -> None:
        """Someone alone on another branch, such as a release branch, edits the backlog that they see.

        That branch then serves as the base while the edit waits, or if the real base has no backlog.
        """
        is_alone = not (self.handle or self.clone.remote or view.is_protected)
        if view.branch_here is not None or not is_alone or self.clone.chosen_base:
            return
        branch = self.clone.ask("branch", "--show-current", checkout=self.clone.here)
        path = self.settings.tree
        working = Folder(self.clone.here, self.settings)
        if not branch or branch == view.base or not working.exists(path):
            return
        if (
            to_edit
            or not view.committed(view.base).exists(path)
            or working.differs(view.at(HEADS + branch), path)
        ):
            self.use_base(branch)
            raise OtherBase

    def current_root(self, view: View) -> str | None:
        """The tree that the caller is working on: the one it holds, or that of the current branch."""
        if self.handle:
            return presence.worked_by(view, self.handle)
        task_id = task_of_branch(view.branch_here)
        return task_id and root_of(task_id)

    def view(self) -> View:
        """The clone as it is, without the network. A handle's lease is renewed if that is due."""
        view = View(self.clone)
        if view.is_protected and _has_clash(view):
            self.keep_alive()
            view = View(self.clone)
        if self.handle:
            self.unread = len(presence.require_agent(view, self.handle)["news"])
            if presence.is_due(view, self.handle):
                self.keep_alive()
        return view

    def read(self, step: Callable[[View], T]) -> T:
        """Run a step that may `focus`, and changes nothing."""
        try:
            return step(self.view())
        except OtherBase:
            return step(self.view())

    def keep_alive(self) -> None:
        from contextlib import suppress

        with suppress(Busy):
            self.transact(lambda _: None, journal_only=True)

    def transact(
        self, step: Callable[[Transaction], T], *, request: object = None, journal_only: bool = False
    ) -> T:
        """Run a step in a transaction. `request` identifies one that must not happen twice."""
        from todo_lint.store.transacting import transact

        def as_caller(txn: Transaction) -> T:
            if txn.is_protected:
                self._settle_arrivals(txn)
            agent = presence.require_agent(txn, self.handle) if self.handle else None
            if self.handle:
                presence.renew(txn, self.handle)
            answer = step(txn)
            self.notes += [note for note in txn.notes if note not in self.notes]
            if agent:
                self.unread, self.role = len(agent["news"]), agent["role"]
            return answer

        self.clone.caller = self.handle or self.clone.here
        try:
            return transact(
                self.clone,
                as_caller,
                request=repr(request) if request else "",
                journal_only=journal_only and not self.settings.protected_base,
            )
        except Misread as error:
            raise Refusal(error.message, error.hint) from error
        finally:
            self.clone.settle_here()

    def _settle_arrivals(self, txn: Transaction) -> None:
        """Publish first whatever the protected base's news calls for. The step then starts again."""
        from todo_lint.flow.branches.arrivals import settle
        from todo_lint.flow.branches.pulls import NEW_ROOTS_TITLE, pull_request_command
        from todo_lint.store.publish import publish

        new_ids = settle(txn)
        if new_ids is None:
            return
        if intent := txn.intent(None):
            publish(self.clone, intent)
        self.notes += [
            f"{old_id} is now {new_id}, as {txn.base} has another task of that number."
            for old_id, new_id in new_ids.items()
        ]
        if txn.proposal:
            command = pull_request_command(txn, txn.proposal, NEW_ROOTS_TITLE)
            self.notes.append(f"The tasks that {txn.base} still lacks are on {txn.proposal}: run `{command}`")
        if meant := next((one for one in self.named if one in new_ids), None):
            raise Conflict(
                f"nothing was done, as {meant} now names another task",
                f"repeat the command, with {new_ids[meant]} if you meant the task that had that number",
            )
        raise LostRace


def _has_clash(view: View) -> bool:
    from todo_lint.store.protected import has_clash

    return has_clash(view.committed(view.base), view.journal)
