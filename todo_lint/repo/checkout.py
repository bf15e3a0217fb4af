"""Where a run happens: the top folder, its git, and its settings."""

from __future__ import annotations

import os
import posixpath

from todo_lint.repo.git import GitReader, clean_environment, find_top, portable
from todo_lint.repo.settings import SOURCES, Settings, load_settings
from todo_lint.repo.snapshot import Folder, Revision, SparseFolder

# A partial clone would fetch what it lacks. It may do that from a folder, and never over a network.
_OFFLINE = {"GIT_ALLOW_PROTOCOL": "file"}


class Checkout:
    """The repository around the current folder, or around `path`. Outside git, that folder alone."""

    def __init__(self, path: str | None = None) -> None:
        own = _own_top()
        folder = os.path.realpath(os.path.dirname(path) or "." if path else ".")
        top = (find_top(folder) or (own if own and _is_inside(folder, own) else None)) if path else own
        here = os.path.realpath(".")
        self.top = top or (here if _is_inside(folder, here) else folder)
        # A hook's variables describe its own repository, and no other.
        environment = os.environ if top == own else clean_environment()
        self.git = GitReader(top, {**environment, **_OFFLINE}) if top else None
        self.in_commit = bool(top and top == own and os.environ.get("GIT_INDEX_FILE"))
        self.path = None
        if path:
            relative = os.path.relpath(os.path.join(folder, os.path.basename(path)), self.top)
            self.path = portable(relative).replace(os.sep, "/")

    def __enter__(self) -> Checkout:
        return self

    def __exit__(self, *_: object) -> None:
        if self.git:
            self.git.close()

    def settings(self) -> Settings:
        if self.git and self.in_commit:
            return settings_at(self.git, "")
        return load_settings(self.working_files(Settings()).read, self.top)

    def keeps_usual_files(self) -> bool:
        """Whether a commit's settings are unchanged and rename no file, told without parsing them."""
        assert self.git
        index, head = (Revision(self.git, revision, Settings()) for revision in ("", "HEAD"))
        working = self.working_files(index.settings)
        return not any(
            index.differs(head, path) or "files" in (index.text(path) or working.text(path) or "")
            for path in SOURCES
        )

    def working_files(self, settings: Settings) -> Folder:
        if self.git and self.git.own_file("info/sparse-checkout") is not None:
            return SparseFolder(self.git, settings)
        return Folder(self.top, settings)


def settings_at(git: GitReader, revision: str) -> Settings:
    """The settings in a commit or in the index. A settings file that git does not track counts too."""
    stored, index = Revision(git, revision, Settings()), Revision(git, "", Settings())

    def read(path: str) -> bytes | None:
        if stored.exists(path) or index.exists(path):
            return stored.read(path)
        return Folder(git.top, stored.settings).read(path)

    return load_settings(read, git.top)


def point_at(settings: Settings, key: str, path: str) -> None:
    """Make `path` the file under one [files] key, and look for the others beside it."""
    settings.changelog_globs = ()
    if path == getattr(settings, key) or (key == "changelog" and path == settings.archive):
        return
    home = posixpath.dirname(path)
    if key == "plan" and posixpath.basename(home) == ".claude":
        home = posixpath.dirname(home)
    settings.home = home and home + "/"
    names = {other: posixpath.basename(name) for other, name in settings.paths.items()}
    for other, name in (names | {"plan": Settings.plan}).items():
        if settings.home + name != path:  # a plan called TODO.md is not its own tree
            setattr(settings, other, settings.home + name)
        elif getattr(settings, other) == path:
            setattr(settings, other, path + "/none")
    setattr(settings, key, path)


def _own_top() -> str | None:
    if os.environ.get("GIT_WORK_TREE"):
        return os.path.realpath(os.environ["GIT_WORK_TREE"])
    return find_top(".") or (os.path.realpath(".") if os.environ.get("GIT_DIR") else None)


def _is_inside(folder: str, top: str) -> bool:
    return os.path.join(folder, "").startswith(os.path.join(top, ""))
