"""The branches as a transaction read them, and the moves that it stages."""

import os
import time
import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from todo_lint.formats.ids import root_of, task_of_branch
from todo_lint.formats.messages import fitted
from todo_lint.formats.tree.model import Task
from todo_lint.repo.branches import USUAL_NAMES
from todo_lint.repo.change import JOURNAL
from todo_lint.repo.git import HEADS, native
from todo_lint.store import objects
from todo_lint.store.clone import Clone
from todo_lint.store.errors import NotFound, Refusal
from todo_lint.store.notes import Updates
from todo_lint.store.suggestions import STATUS

PROPOSALS = "backlog/"  # the branches that carry edits to a protected base
NEW_ROOTS = PROPOSALS + "new-"  # those of them that offer it the journal's roots

_FILLER = {"a", "an", "the", "to", "of", "and", "for", "with"}
_SLUG_BYTES = 60


class Base(NamedTuple):
    """The branch that a command's work lands on."""

    name: str
    is_protected: bool = False  # it takes only pull requests
    is_users_own: bool = False  # the user will push it, as a branch that holds a revert


class Branches:
    """The base, the tasks' branches and the journal's ref. A staged move shows in every later read."""

    def __init__(self, clone: Clone, base: Base) -> None:
        self.clone, self.base = clone, base
        # Tells this transaction's claims and commits from those of any other.
        self.token = os.urandom(8).hex()
        self.refs: dict[str, str] = {}  # ref: commit, as they were read
        self.folders: dict[str, str] = {}  # branch: where it is checked out
        self.moved: dict[str, str | None] = {}  # branch: its new tip
        self.only_here: dict[str, str | None] = {}  # ref: a new value that is not to be pushed
        self._tips: dict[str, str | None] = {}
        self._read()

    def tip(self, branch: str) -> str | None:
        if branch not in self._tips:
            self._tips[branch] = self.newest(HEADS + branch)
        return self._tips[branch]

    def exists(self, branch: str) -> bool:
        return self.tip(branch) is not None

    def require_tip(self, branch: str) -> str:
        self.require(branch)
        return self.tip(branch) or ""

    def require(self, branch: str) -> None:
        if self.exists(branch):
            return
        if branch in self.folders:
            raise Refusal(f"{branch} has no commit yet", "commit the project first: git add . && git commit")
        raise NotFound(
            f"there is no branch {branch}",
            f"fetch it, or restore it from `git reflog` with `git branch {branch} COMMIT`",
        )

    @property
    def base_tip(self) -> str:
        return self.require_tip(self.base.name)

    @cached_property
    def local(self) -> dict[str, str]:
        """This clone's own branches, with their tips as they were read."""
        return {ref.removeprefix(HEADS): tip for ref, tip in self.refs.items() if ref.startswith(HEADS)}

    @cached_property
    def names(self) -> set[str]:
        """The branches that were read, here or on the server."""
        prefixes = self.copies_of(HEADS)
        return {ref.removeprefix(lead) for ref in self.refs for lead in prefixes if ref.startswith(lead)}

    @cached_property
    def of_tasks(self) -> dict[str, str]:
        """Each task's branch by its ID. Of several, the shortest name wins over copies made from it."""
        longest_first = sorted(self.names, key=lambda name: (len(name), name), reverse=True)
        return {task_id: name for name in longest_first if (task_id := task_of_branch(name))}

    def of_tree(self, root_id: str) -> list[str]:
        return [branch for task_id, branch in self.of_tasks.items() if root_of(task_id) == root_id]

    def name_for(self, task: Task | None) -> str:
        """Return the task's branch, which need not exist yet. Above a root, at None, is the base."""
        if task is None:
            return self.base.name
        return self.of_tasks.get(task.id) or f"todo/{task.id}-{_slug(task.title) or 'task'}"

    def is_other_base(self, name: str | None) -> bool:
        """Say whether a tree claimed from this branch is a hotfix. `master` may have been renamed."""
        if not name or name == self.base.name:
            return False
        return name not in USUAL_NAMES or any(map(self.clone.git.commit_id, self.copies_of(HEADS + name)))

    def have_moved(self) -> bool:
        """Say whether the base or the journal is no longer as it was read. This starts no process."""
        refs = (copy for ref in (HEADS + self.base.name, JOURNAL) for copy in self.copies_of(ref))
        return any(self.clone.git.object_id(ref) != self.refs.get(ref) for ref in refs)

    def new_commit(self, tree: str, parents: Sequence[str], message: str) -> str:
        return objects.write_commit(self.clone, tree, parents, fitted(message), sign=self.signs)

    @cached_property
    def signs(self) -> bool:
        """Whether commits are to be signed. `git commit-tree` does not read that setting itself."""
        return self._config.get("commit.gpgsign") == "true"

    def may_have_hooks(self, *names: str) -> bool:
        is_there = any(os.path.exists(os.path.join(self.clone.common, "hooks", name)) for name in names)
        return is_there or bool(self._config.keys() - {"commit.gpgsign"})

    @cached_property
    def _config(self) -> dict[str, str]:
        """Git's settings for signing and for hooks elsewhere, which one process reads."""
        keys = r"^(commit\.gpgsign|core\.hookspath|hook\..*\.event)$"
        rows = self.clone.git.ask("config", "--type=bool-or-str", "--get-regexp", keys) or ""
        return {key: value for key, _, value in (row.partition(" ") for row in rows.splitlines())}

    def open(self, branch: str, upstream: str) -> bool:
        """Start a branch from another, unless it exists. Says whether it is new."""
        is_new = not self.exists(branch)
        if is_new:
            self.move(branch, self.require_tip(upstream))
        return is_new

    def move(self, branch: str, commit: str | None) -> None:
        """Point a branch at a commit, creating it if need be. None deletes it."""
        self._tips[branch] = self.moved[branch] = commit
        if task_id := task_of_branch(branch):
            if commit:
                self.of_tasks[task_id] = branch
            else:
                self.of_tasks.pop(task_id, None)

    def discard(self, branch: str) -> None:
        """Delete a branch from this clone alone."""
        self.move(branch, None)
        self.only_here[HEADS + branch] = None

    # With a remote, each ref has a second copy. backends/remote.py has the versions that know it.

    def share(self, branch: str) -> None:
        """Bring the branch level here and on the server."""
        self.move(branch, self.require_tip(branch))

    def follow(self, branch: str) -> None:
        """Bring the local branch up to the server's, and push nothing."""

    def copies_of(self, ref: str) -> list[str]:
        return [ref]

    def newest(self, ref: str) -> str | None:
        """Return the copy that counts."""
        return self.refs.get(ref)

    def on_server(self, ref: str) -> str | None:
        return None

    def was_deleted_elsewhere(self, branch: str) -> bool:
        return False

    def unsent_work(self, branch: str) -> set[str]:
        """Return the branch's commits of work that have yet to pass the pre-push hook."""
        return set()

    def has_stray_base(self) -> bool:
        """Say whether a protected base has commits of its own here. It is then left alone."""
        return False

    @property
    def pushes_base(self) -> bool:
        """Whether a move of the base goes to the server."""
        return False

    def pushes(self, refs: Mapping[str, str | None]) -> Updates:
        """Return those of these new values that go to the server."""
        return {}

    def _read(self) -> None:
        clone, base = self.clone, self.base
        wanted = [HEADS + base.name, HEADS + "todo/", JOURNAL]
        if base.is_protected:
            wanted += [HEADS + NEW_ROOTS + "*", HEADS + PROPOSALS + "[0-9a-f]" * 8]
        patterns = [copy for ref in wanted for copy in self.copies_of(ref)]
        for row in _list_refs(clone, patterns):
            commit, ref, path = row.split(" ", 2)
            self.refs[ref] = commit
            if path and not clone.is_bare:
                self._note_folder(ref, path)
        if clone.is_bare:
            # `for-each-ref` may name a bare repository as the checkout of the branch that its HEAD is on.
            for entry in clone.ask("worktree", "list", "--porcelain", "-z").split("\0\0"):
                facts = {name: value for name, _, value in (row.partition(" ") for row in entry.split("\0"))}
                if facts.get("branch") in self.refs:
                    self._note_folder(facts["branch"], facts["worktree"])
        if not self.refs and clone.git.ask("symbolic-ref", "HEAD") == HEADS + base.name:
            self.folders[base.name] = clone.home

    def _note_folder(self, ref: str, path: str) -> None:
        branch, path = ref.removeprefix(HEADS), os.path.realpath(native(path))
        # Git names a submodule's checkout by its git folder.
        path = self.clone.home if path == self.clone.common else path
        if path == self.clone.common:
            raise Refusal(f"cannot tell where {branch} is checked out", STATUS.within("run {} there once"))
        self.folders[branch] = path


def _list_refs(clone: Clone, patterns: list[str]) -> list[str]:
    """List refs with their checkouts. Git fails at that for a moment while another command makes one."""
    question = ("for-each-ref", "--format=%(objectname) %(refname) %(worktreepath)", *patterns)
    for pause in (0.01, 0.1, 1):
        with suppress(Refusal):
            return clone.ask(*question).splitlines()
        time.sleep(pause)
    return clone.ask(*question).splitlines()


def tree_of(branch: str | None) -> str | None:
    """Return the root of the task whose branch this is."""
    task_id = task_of_branch(branch)
    return root_of(task_id) if task_id else None


def _slug(title: str) -> str:
    letters = unicodedata.normalize("NFC", title.lower())
    words = "".join(char if unicodedata.category(char)[0] in "LMN" else " " for char in letters).split()
    slug = "-".join([word for word in words if word not in _FILLER][:4])
    return slug.encode()[:_SLUG_BYTES].decode(errors="ignore").strip("-")
