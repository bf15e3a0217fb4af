"""The clone at one instant: its branches, where they are checked out, and their backlog files."""

from __future__ import annotations

import os
from functools import cached_property

from todo_lint.formats.ids import task_of_branch
from todo_lint.repo.branches import USUAL_NAMES
from todo_lint.repo.change import JOURNAL
from todo_lint.repo.git import HEADS, behind_links, native
from todo_lint.repo.settings import load_settings
from todo_lint.repo.snapshot import Edited, Folder, Revision
from todo_lint.store import pending
from todo_lint.store.errors import NotFound, Refusal
from todo_lint.store.journal import Journal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.repo.snapshot import Snapshot
    from todo_lint.store.clone import Clone


PROPOSALS = "backlog/"  # the branches that carry edits to a protected base
NEW_ROOTS = PROPOSALS + "new-"  # those of them that offer it the journal's roots


def tracking_ref(remote: str, ref: str) -> str:
    """Where a fetch puts the remote's copy of a branch or of the journal."""
    if ref.startswith(HEADS):
        return f"refs/remotes/{remote}/{ref.removeprefix(HEADS)}"
    return f"refs/todo/remotes/{remote}/{ref.rpartition('/')[2]}"


class View:
    """Without git there is one nameless branch, which is the folder."""

    def __init__(self, clone: Clone) -> None:
        self.clone, self.settings, self.base = clone, clone.settings, clone.base
        self.is_protected = clone.has_git and clone.settings.protected_base and self.base != clone.own_branch
        self.local: dict[str, str] = {}  # ref: commit
        self.checkouts: dict[str, str] = {}  # branch: folder
        self.deleted_checkouts: dict[str, str] = {}  # the same, for worktrees removed by hand
        self._tips: dict[str, str | None] = {}
        self._revisions: dict[str, Revision] = {}
        self._files: dict[str, Snapshot] = {}
        self._pending: dict[str, dict[str, str]] = {}
        self._typed: dict[str, dict[str, str]] = {}  # the same edits, as they stand in the checkout
        if clone.has_git:
            self._read_refs()
        else:
            self.checkouts[self.base] = clone.here

    @property
    def branch_here(self) -> str | None:
        """The current branch, if it is the base or a task's."""
        return self.branch_in(self.clone.here)

    def branch_in(self, checkout: str) -> str | None:
        return next((branch for branch, path in self.checkouts.items() if path == checkout), None)

    @cached_property
    def task_branches(self) -> dict[str, str]:
        """Each task's branch by its ID. Of several, the shortest name wins over copies made from it."""
        prefixes = [HEADS, *([tracking_ref(self.clone.remote, HEADS)] if self.clone.remote else [])]
        names = {ref[len(one) :] for ref in self.local for one in prefixes if ref.startswith(one + "todo/")}
        longest_first = sorted(names, key=lambda name: (len(name), name), reverse=True)
        return {task_id: name for name in longest_first if (task_id := task_of_branch(name))}

    @cached_property
    def journal(self) -> Journal:
        return Journal(self.clone, self._newest(JOURNAL))

    @cached_property
    def requires_review(self) -> bool:
        """The base's word stands, whatever the work has done to the settings."""
        return self.settings.require_review or load_settings(self.committed(self.base).read).require_review

    @cached_property
    def has_stray_base(self) -> bool:
        """A protected base is only ever fast-forwarded, so one with commits of its own here is left alone."""
        ours, theirs = self.local.get(HEADS + self.base), self.on_remote(HEADS + self.base)
        return bool(self.is_protected and ours and theirs and self.clone.fork(ours, theirs) != ours)

    def on_remote(self, ref: str) -> str | None:
        return self.local.get(tracking_ref(self.clone.remote, ref)) if self.clone.remote else None

    def last_shared(self, ref: str) -> str | None:
        """The newest commit of the local branch that the remote's has ever been at, as its reflog tells."""
        return self.clone.fork_point(tracking_ref(self.clone.remote or "", ref), self.local[ref])

    def tip(self, branch: str) -> str | None:
        """The branch's newest commit, here or on the remote."""
        if branch not in self._tips:
            self._tips[branch] = self._newest(HEADS + branch)
        return self._tips[branch]

    def is_other_base(self, name: str | None) -> bool:
        """Whether a tree that was claimed from this branch is a hotfix. `master` may have been renamed."""
        if not name or name == self.base:
            return False
        refs = [HEADS + name, *([tracking_ref(self.clone.remote, HEADS + name)] if self.clone.remote else [])]
        return name not in USUAL_NAMES or any(map(self.clone.git.commit_id, refs))

    def require_tip(self, branch: str) -> str:
        if tip := self.tip(branch):
            return tip
        if branch in self.checkouts:
            raise Refusal(f"{branch} has no commit yet", "commit the project first: git add . && git commit")
        raise NotFound(
            f"there is no branch {branch}",
            f"fetch it, or restore it from `git reflog` with `git branch {branch} COMMIT`",
        )

    def at(self, commit: str) -> Revision:
        if commit not in self._revisions:
            self._revisions[commit] = Revision(self.clone.git, commit, self.settings)
        return self._revisions[commit]

    def has_read(self, commit: str) -> bool:
        return commit in self._revisions

    def committed(self, branch: str) -> Snapshot:
        if not self.clone.has_git:
            return Folder(self.clone.here, self.settings)
        return self.at(self.tip(branch) or HEADS + branch)

    def files(self, branch: str) -> Snapshot:
        """The branch's backlog as people see it: with the edits that wait in its checkout or the journal."""
        if branch not in self._files:
            texts = {**self.ignored, **self.pending(branch)}
            if branch == self.base and self.is_protected:
                from todo_lint.store.protected import overlay

                texts[self.settings.tree] = overlay(self.committed(branch), self.journal)
            self._files[branch] = Edited(self.committed(branch), texts) if texts else self.committed(branch)
        return self._files[branch]

    def pending(self, branch: str) -> dict[str, str]:
        """The backlog edits that wait, uncommitted, in the branch's checkout."""
        if branch not in self._pending:
            checkout = self.checkouts.get(branch)
            texts = {}
            if checkout and self.clone.has_git and not (branch == self.base and self.is_protected):
                head = self.at(self.local.get(HEADS + branch, HEADS + branch))
                self._typed[branch] = pending.edits(self.clone, checkout, head)
                texts = pending.carried_to(self.committed(branch), head, self._typed[branch])
            self._pending[branch] = texts
        return self._pending[branch]

    @cached_property
    def ignored(self) -> dict[str, str]:
        """A phase plan that git ignores, as `.claude/` often is. It lives in the main checkout alone."""
        path = self.settings.plan
        if not self.clone.has_git or self.committed(self.base).exists(path):
            return {}
        text = Folder(self.clone.home, self.settings).text(path)
        if text is None:  # a plan that is begun behind a link must not take the link's place in a commit
            return {} if behind_links(self.clone.home, path) else {path: ""}
        return {path: text} if pending.kept_out(self.clone, self.clone.home, [path]) else {}

    def _newest(self, ref: str) -> str | None:
        ours, theirs = self.local.get(ref), self.on_remote(ref)
        if not ours or not theirs or (self.is_protected and ref == HEADS + self.base):
            return theirs or ours
        # Ours counts only if it is ahead, and not by commits that the server has had and dropped.
        is_ahead = self.clone.fork(ours, theirs) == theirs
        return ours if ours == theirs or (is_ahead and self.last_shared(ref) in (None, theirs)) else theirs

    def _read_refs(self) -> None:
        clone = self.clone
        refs = [HEADS + self.base, HEADS + "todo/", JOURNAL]
        refs += [HEADS + NEW_ROOTS + "*"] if self.is_protected else []
        refs += [tracking_ref(clone.remote, ref) for ref in refs] if clone.remote else []
        refs += [HEADS + PROPOSALS + "[0-9a-f]" * 8] if self.is_protected else []
        listing = clone.ask("for-each-ref", "--format=%(objectname) %(refname) %(worktreepath)", *refs)
        for row in listing.splitlines():
            commit, ref, path = row.split(" ", 2)
            self.local[ref] = commit
            if path and not clone.is_bare:
                self._note_checkout(ref.removeprefix(HEADS), os.path.realpath(native(path)))
        if clone.is_bare:
            self._read_worktrees()
        if not self.local and clone.git.ask("symbolic-ref", "HEAD") == HEADS + self.base:
            self.checkouts[self.base] = clone.home

    def _read_worktrees(self) -> None:
        """`for-each-ref` may name a bare repository as the checkout of the branch that its HEAD is on."""
        for entry in self.clone.ask("worktree", "list", "--porcelain", "-z").split("\0\0"):
            facts = {name: value for name, _, value in (row.partition(" ") for row in entry.split("\0"))}
            if facts.get("branch") in self.local:
                path = os.path.realpath(native(facts["worktree"]))
                self._note_checkout(facts["branch"].removeprefix(HEADS), path)

    def _note_checkout(self, branch: str, path: str) -> None:
        # Git names a submodule's checkout by its git folder.
        path = self.clone.home if path == self.clone.common else path
        if path == self.clone.common:
            raise Refusal(f"cannot tell where {branch} is checked out", "run `todo-flow status` there once")
        (self.checkouts if os.path.isdir(path) else self.deleted_checkouts)[branch] = path
