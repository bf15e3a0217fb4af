"""Where a command runs: its checkout, the main one, the settings and the local notes."""

import os
import tempfile
import zlib
from functools import cached_property

from todo_lint.repo.branches import base_name
from todo_lint.repo.git import (
    HEADS,
    HOOK_VARIABLES,
    GitReader,
    behind_links,
    branch_of,
    find_top,
    git_folder,
    merge_base,
    native,
    on_disk,
    portable,
)
from todo_lint.repo.settings import Settings, load_settings
from todo_lint.repo.snapshot import Folder
from todo_lint.store.errors import Busy, Refusal
from todo_lint.store.notes import Notes, read_small_file

_TEAM_KEYS = (
    "base",
    "remote",
    "protected_base",
    "rebase_pull_requests",
    "lease_minutes",
    "parallel_lanes",
    "require_review",
    "landing",
)
_PLAIN = ("-c", "log.showSignature=false", "-c", "log.follow=false")  # whatever the user has set
_UNFINISHED = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD")


class Clone:
    """A git repository or a plain folder. `here` is the current checkout, and `home` the main one."""

    def __init__(self, path: str, *, remote: str | None = None) -> None:
        if not os.path.isdir(path):
            raise Refusal(f"{path} is not a folder", "give a folder of the project")
        # Inside a hook these would tie every child to the hook's checkout, and GitPython cannot unset.
        for name in HOOK_VARIABLES:
            os.environ.pop(name, None)
        top = find_top(path)
        if not top and all(os.path.exists(os.path.join(path, name)) for name in ("HEAD", "objects", "refs")):
            raise Refusal("this folder is a bare repository", "run this in one of its worktrees")
        self.has_git = top is not None
        self.here = top or _project_folder(path)
        self.common = _common_folder(top) if top else ""
        self.notes = Notes(os.path.join(self.common, "todo") if top else _temporary_notes(self.here))
        self._is_linked = bool(top) and self.common != git_folder(self.here)
        self.is_bare = self._is_linked and not os.path.exists(os.path.join(self.common, "index"))
        self.home = self._find_home() if top else self.here
        self.git = GitReader(self.home)
        self.settings = self._read_settings()
        self.remote = (remote or self.settings.remote) if top else None
        self._forks: dict[frozenset[str], str | None] = {}

    @property
    def name(self) -> str:
        """The project's name, for a title."""
        return os.fsencode(os.path.basename(self.home)).decode(errors="replace")

    @cached_property
    def usual_base(self) -> str:
        """The branch that work lands on, unless it is a hotfix. A plain folder is one nameless branch."""
        if not self.has_git:
            return ""
        name = base_name(self.git, Folder(self.here, self.settings))
        name = name or self.git.ask("symbolic-ref", "--short", "HEAD")
        if not name or name.startswith("todo/"):
            raise Refusal("cannot tell which branch is the base", 'set base = "NAME" in .todo-lint.toml')
        return name

    def require_git(self, what: str) -> None:
        if not self.has_git:
            raise Refusal(f"{what} needs a git repository", "run `git init` and commit the project")

    def ask(self, *args: str, checkout: str | None = None) -> str:
        """Run a read-only command that must succeed: taking its failure for "nothing" could reuse an ID."""
        answer = (GitReader(checkout) if checkout else self.git).ask(*_PLAIN, *args)
        if answer is None:
            raise Refusal(
                f"git {args[0]} failed in {checkout or self.home}", "check that git works, then repeat"
            )
        return answer

    def head_of(self, checkout: str) -> tuple[str, str]:
        """Return the checkout's commit, and its branch or "" if it is detached."""
        answer = self.ask("rev-parse", "HEAD", "--symbolic-full-name", "HEAD", checkout=checkout)
        commit, ref = answer.split("\n")
        return commit, branch_of(ref) or ""

    def fork(self, commit: str, other: str) -> str | None:
        """Return the merge base of two commits. It is kept, as one command asks for it several times."""
        pair = frozenset((commit, other))
        self._forks[pair] = self._forks.get(pair) or merge_base(self.git, commit, [other])
        return self._forks[pair]

    def is_ancestor(self, commit: str, revision: str) -> bool:
        return merge_base(self.git, commit, [revision]) == commit

    def is_own_worktree(self, path: str) -> bool:
        return os.path.dirname(path) == os.path.dirname(self.worktree_for(""))

    def worktree_for(self, root_id: str) -> str:
        return os.path.join(os.path.realpath(self.home + ".todo"), root_id)

    def rebasing(self) -> dict[str, str]:
        """Return the branches that some checkout is rebasing or bisecting. Git shows those as detached."""
        linked = os.path.join(self.common, "worktrees")
        folders = [os.path.join(linked, name) for name in os.listdir(linked)] if os.path.isdir(linked) else []
        return {
            branch.removeprefix(HEADS): folder
            for folder in (self.common, *folders)
            for marker in ("rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START")
            if (branch := read_small_file(os.path.join(folder, marker)))
        }

    def _find_home(self) -> str:
        """Return the main checkout. Git keeps no record of it where the git folder is elsewhere."""
        if self.common.endswith(os.sep + ".git") and not self.is_bare:
            return os.path.dirname(self.common) if self._is_linked else self.here
        noted = self.notes.home.get()
        if self._is_linked and not self.is_bare:
            known = noted or GitReader(self.common).ask("rev-parse", "--show-toplevel")
            return native(known) if known and git_folder(native(known)) == self.common else self.common
        home = self._lasting_worktree(noted) if self.is_bare else self.here
        if portable(home) != noted:
            self.notes.home.put(portable(home))
        return home

    def _lasting_worktree(self, noted: str | None) -> str:
        """Return the first of the user's worktrees that we ran in. It stands for a bare clone's checkout."""
        owner = os.path.dirname(self.here).removesuffix(".todo")
        paths = (native(noted or owner), owner, self.here)
        return next(path for path in paths if _common_folder(path) == self.common != git_folder(path))

    def _read_settings(self) -> Settings:
        settings = load_settings(Folder(self.here, Settings()).read)
        if self.is_own_worktree(self.here):
            # How the team works is not for one tree's branch to say, which may also be older.
            shared = load_settings(Folder(self.home, Settings()).read)
            for name in vars(shared).keys() & _TEAM_KEYS:
                setattr(settings, name, getattr(shared, name))
        # Edits go to the file behind a symbolic link. A worktree lacks a link that git ignores.
        for key, path in settings.paths.items():
            top = self.here if os.path.exists(on_disk(self.here, path)) else self.home
            if target := behind_links(top, path):
                setattr(settings, key, target)
            elif key != "plan" and self.has_git:  # a plan may stay out of git
                hint = f"put the file itself there, or name another as {key} under [files]"
                raise Refusal(f"{path} is a link that leads out of the repository", hint)
        return settings


def unfinished(checkout: str) -> str | None:
    """Return the merge, cherry-pick or revert that is stopped in the checkout."""
    folder = git_folder(checkout)
    marker = next((name for name in _UNFINISHED if os.path.exists(os.path.join(folder, name))), None)
    return marker and marker.removesuffix("_HEAD").lower().replace("_", "-")


def require_idle(checkout: str) -> None:
    if operation := unfinished(checkout):
        raise Busy(
            f"a {operation} is in progress in {checkout}",
            f"finish it or run `git {operation} --abort` there, then repeat the command",
        )


def _common_folder(checkout: str) -> str:
    own = git_folder(checkout)
    return os.path.realpath(os.path.join(own, read_small_file(os.path.join(own, "commondir")) or "."))


def _project_folder(path: str) -> str:
    """Return the nearest folder with a task tree or settings."""
    folder = start = os.path.realpath(path)
    while not any(os.path.exists(os.path.join(folder, name)) for name in (Settings.tree, ".todo-lint.toml")):
        if folder == os.path.dirname(folder):
            return start
        folder = os.path.dirname(folder)
    return folder


def _temporary_notes(folder: str) -> str:
    return os.path.join(tempfile.gettempdir(), f"todo-flow-{zlib.crc32(os.fsencode(folder))}")
