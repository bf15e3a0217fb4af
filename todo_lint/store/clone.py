"""One clone: its checkouts, its settings, and the folder where the helper keeps local notes."""

from __future__ import annotations

import os
from contextlib import suppress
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

_TEAM_KEYS = ("base", "remote", "protected_base", "lease_minutes", "parallel_lanes", "require_review")
_PLAIN = ("-c", "log.showSignature=false", "-c", "log.follow=false")  # whatever the user has set
_UNFINISHED = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD")


class Clone:
    """`here` is the checkout the command runs in. `home` is the main one, which outlives worktrees."""

    def __init__(self, path: str, *, remote: str | None = None) -> None:
        if not os.path.isdir(path):
            raise Refusal(f"{path} is not a folder", "give a folder of the project")
        # Inside a hook these would tie every child to the hook's checkout, and GitPython cannot unset.
        for name in HOOK_VARIABLES:
            os.environ.pop(name, None)
        top = find_top(path)
        self.has_git = top is not None
        self.here = self.home = top or _project_folder(path)
        self.common = _common_folder(self.here) if top else ""
        is_linked = bool(top) and self.common != git_folder(self.here)
        self.is_bare = is_linked and not os.path.exists(os.path.join(self.common, "index"))
        if is_linked:
            self.home = self._lasting_worktree() if self.is_bare else self._main_checkout()
        elif top and not self.common.endswith(os.sep + ".git") and self.recall("home") != portable(top):
            self.remember(portable(top), "home")
        self.git = GitReader(self.home)
        self.settings = self._settings()
        self.caller = self.here  # whose interrupted request this would be: a handle's, or a checkout's
        self.remote = (remote or self.settings.remote) if top else None
        self.chosen_base: str | None = None  # as for a hotfix
        self.own_branch: str | None = None  # a chosen base that is the user's to push, and so not protected
        self._forks: dict[frozenset[str], str | None] = {}

    @property
    def name(self) -> str:
        """The project's, for a title."""
        return os.fsencode(os.path.basename(self.home)).decode(errors="replace")

    @property
    def base(self) -> str:
        """Where this command's work lands."""
        return self.chosen_base or self.usual_base

    @cached_property
    def usual_base(self) -> str:
        if not self.has_git:
            return ""
        name = base_name(self.git, Folder(self.here, self.settings))
        name = name or self.git.ask("symbolic-ref", "--short", "HEAD")
        if not name or name.startswith("todo/"):
            raise Refusal("cannot tell which branch is the base", 'set base = "NAME" in .todo-lint.toml')
        return name

    def ask(self, *args: str, checkout: str | None = None) -> str:
        """A read-only command that must succeed: taking its failure for "nothing" could reuse an ID."""
        answer = (GitReader(checkout) if checkout else self.git).ask(*_PLAIN, *args)
        if answer is None:
            raise Refusal(
                f"git {args[0]} failed in {checkout or self.home}", "check that git works, then repeat"
            )
        return answer

    def head_of(self, checkout: str) -> tuple[str, str]:
        """The checkout's commit, and its branch or "" if it is detached."""
        commit, ref = self.ask("rev-parse", "HEAD", "--symbolic-full-name", "HEAD", checkout=checkout).split(
            "\n"
        )
        return commit, branch_of(ref) or ""

    def fork_point(self, ref: str, commit: str) -> str | None:
        """The newest of the commit's ancestors that the ref has ever been at."""
        return self.git.ask("merge-base", "--fork-point", ref, commit)

    def fork(self, one: str, other: str) -> str | None:
        """The merge base of two commits. One command asks for the same pair several times."""
        pair = frozenset((one, other))
        self._forks[pair] = self._forks.get(pair) or merge_base(self.git, one, [other])
        return self._forks[pair]

    def is_ancestor(self, commit: str, revision: str) -> bool:
        return merge_base(self.git, commit, [revision]) == commit

    def settle_here(self) -> None:
        """Move to the main checkout once the current worktree is removed."""
        if not os.path.isdir(self.here):
            self.here = self.home

    def is_own_worktree(self, path: str) -> bool:
        return os.path.dirname(path) == os.path.dirname(self.worktree_for(""))

    def worktree_for(self, root_id: str) -> str:
        return os.path.join(os.path.realpath(self.home + ".todo"), root_id)

    def local(self, *names: str) -> str:
        """A path for something that belongs to this clone alone, such as a log or the lock."""
        if self.has_git:
            return os.path.join(self.common, "todo", *names)
        import tempfile
        import zlib

        return os.path.join(tempfile.gettempdir(), f"todo-flow-{zlib.crc32(os.fsencode(self.here))}", *names)

    def recall(self, *names: str) -> str | None:
        return _read(self.local(*names))

    def remember(self, text: str, *names: str) -> None:
        """Whole or not at all, but not synced to disk: losing a note to a power cut loses no work."""
        path, draft = self.local(*names), self.local(f"draft-{os.getpid()}-{id(self)}")
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(draft, "w", encoding="utf-8", errors="surrogateescape") as file:
            file.write(text)
        os.replace(draft, path)

    def forget(self, *names: str) -> None:
        with suppress(FileNotFoundError):
            os.remove(self.local(*names))

    def rebasing(self) -> dict[str, str]:
        """The branches that some checkout is rebasing or bisecting. Git shows those as detached."""
        linked = os.path.join(self.common, "worktrees")
        folders = [os.path.join(linked, name) for name in os.listdir(linked)] if os.path.isdir(linked) else []
        return {
            branch.removeprefix(HEADS): folder
            for folder in (self.common, *folders)
            for marker in ("rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START")
            if (branch := _read(os.path.join(folder, marker)))
        }

    def _main_checkout(self) -> str:
        """Git keeps no record of it where the git folder is elsewhere."""
        if self.common.endswith(os.sep + ".git"):
            return os.path.dirname(self.common)
        known = self.recall("home") or GitReader(self.common).ask("rev-parse", "--show-toplevel")
        return native(known) if known and git_folder(native(known)) == self.common else self.common

    def _lasting_worktree(self) -> str:
        """A bare clone has no main checkout. The user's first worktree that we ran in stands for it."""
        owner = os.path.dirname(self.here).removesuffix(".todo")
        known = native(self.recall("home") or owner)
        home = next(
            one for one in (known, owner, self.here) if _common_folder(one) == self.common != git_folder(one)
        )
        if portable(home) != self.recall("home"):
            self.remember(portable(home), "home")
        return home

    def _settings(self) -> Settings:
        settings = load_settings(Folder(self.here, Settings()).read)
        if self.is_own_worktree(self.here):
            # How the team works is not for one tree's branch to say, which may also be older.
            shared = load_settings(Folder(self.home, Settings()).read)
            vars(settings).update(
                {name: getattr(shared, name) for name in _TEAM_KEYS if name in vars(shared)}
            )
        # Edits go to the file behind a symbolic link. A worktree lacks a link that git ignores.
        for key, path in zip(("tree", "changelog", "plan"), settings.files, strict=True):
            top = self.here if os.path.exists(on_disk(self.here, path)) else self.home
            if target := behind_links(top, path):
                setattr(settings, key, target)
            elif key != "plan" and self.has_git:  # a plan may stay out of git
                hint = f"put the file itself there, or name another as {key} under [files]"
                raise Refusal(f"{path} is a link that leads out of the repository", hint)
        return settings


def unfinished(checkout: str) -> str | None:
    """The merge, cherry-pick or revert that is stopped in the checkout."""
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
    return os.path.realpath(os.path.join(own, _read(os.path.join(own, "commondir")) or "."))


def _project_folder(path: str) -> str:
    """Outside git, the nearest folder with a task tree or settings."""
    folder = start = os.path.realpath(path)
    while not any(os.path.exists(os.path.join(folder, name)) for name in (Settings.tree, ".todo-lint.toml")):
        if folder == os.path.dirname(folder):
            return start
        folder = os.path.dirname(folder)
    return folder


def _read(path: str) -> str | None:
    try:
        with open(path, encoding="utf-8", errors="surrogateescape") as file:
            return file.read().strip()
    except (FileNotFoundError, NotADirectoryError):
        return None
