"""The files at a revision, in the index or in a folder, parsed on demand."""

from __future__ import annotations

import os
from functools import cached_property

from todo_lint.repo.damage import Damage, decode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from todo_lint.formats.changelog.model import Changelog
    from todo_lint.formats.plan.model import Plan
    from todo_lint.formats.tree.model import Tree
    from todo_lint.repo.git import GitReader
    from todo_lint.repo.settings import Settings

README = "README.md"


class Snapshot:
    """Paths are from the top of the repository, with forward slashes.

    A file that is missing or damaged parses as an empty one; `text` and `damage` tell them apart.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._loaded: dict[str, str | Damage | None] = {}

    def read(self, path: str) -> bytes | None:
        raise NotImplementedError

    def exists(self, path: str) -> bool:
        """Whether there is a file or folder at the path."""
        raise NotImplementedError

    def text(self, path: str) -> str | None:
        """The file with its byte-order mark and line ends, or None if it is missing or damaged."""
        loaded = self._load(path)
        return loaded if isinstance(loaded, str) else None

    def damage(self, path: str) -> Damage | None:
        loaded = self._load(path)
        return loaded if isinstance(loaded, Damage) else None

    def differs(self, other: Snapshot, path: str) -> bool:
        """Whether the file has other lines there. Line ends do not count, since git may convert them."""
        ours, theirs = self._load(path), other._load(path)
        if isinstance(ours, str) and isinstance(theirs, str):
            return ours != theirs and ours.replace("\r\n", "\n") != theirs.replace("\r\n", "\n")
        return str(ours) != str(theirs)

    @cached_property
    def tree(self) -> Tree:
        from todo_lint.formats.tree.parse import parse_tree

        return parse_tree(self.text(self.settings.tree) or "")

    @cached_property
    def changelog(self) -> Changelog:
        from todo_lint.formats.changelog.parse import parse_changelog

        return parse_changelog(self.text(self.settings.changelog) or "")

    @cached_property
    def plan(self) -> Plan:
        from todo_lint.formats.plan.parse import parse_plan

        return parse_plan(self.text(self.settings.plan) or "")

    def _load(self, path: str) -> str | Damage | None:
        if path not in self._loaded:
            try:
                data = self.read(path)
                self._loaded[path] = None if data is None else decode(data)
            except Damage as damage:
                self._loaded[path] = damage
        return self._loaded[path]


class Folder(Snapshot):
    """The working files."""

    def __init__(self, top: str, settings: Settings) -> None:
        super().__init__(settings)
        self.top = top

    def read(self, path: str) -> bytes | None:
        try:
            with open(os.path.join(self.top, path), "rb") as file:
                return file.read()
        except (FileNotFoundError, NotADirectoryError):
            return None

    def exists(self, path: str) -> bool:
        return os.path.exists(os.path.join(self.top, path))


class Revision(Snapshot):
    """The files of a commit or a tree object, or with `revision=""` of the index."""

    def __init__(self, git: GitReader, revision: str, settings: Settings) -> None:
        super().__init__(settings)
        self.git, self.revision = git, revision

    def read(self, path: str) -> bytes | None:
        return self.git.read(f"{self.revision}:{path}")

    def exists(self, path: str) -> bool:
        return self.git.info(f"{self.revision}:{path}") is not None


class Edited(Snapshot):
    """Another snapshot with some files replaced."""

    def __init__(self, original: Snapshot, texts: Mapping[str, str]) -> None:
        super().__init__(original.settings)
        self.original, self.texts = original, texts

    def read(self, path: str) -> bytes | None:
        return self.texts[path].encode() if path in self.texts else self.original.read(path)

    def exists(self, path: str) -> bool:
        return path in self.texts or self.original.exists(path)
