"""The files at a revision, in the index or in a folder, parsed on demand."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterable, Mapping
from functools import cached_property

from todo_lint.repo.errors import Damage
from todo_lint.repo.git import GitReader, on_disk
from todo_lint.repo.settings import Settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.formats.changelog.model import Changelog, Entry
    from todo_lint.formats.plan.model import Plan
    from todo_lint.formats.tree.model import Tree

README = "README.md"
_LINK_BYTES, _LINK_HOPS = 1024, 8


class Snapshot:
    """The files of one version of the project. Paths are from the top of the repository, with forward
    slashes.

    A file that is missing or damaged parses as an empty one; `text` and `damage` tell them apart.
    """

    def __init__(self, top: str, settings: Settings) -> None:
        self.top, self.settings = top, settings
        self._loaded: dict[str, str | Damage | None] = {}
        self._changelogs: dict[str, Changelog] = {}

    def read(self, path: str) -> bytes | None:
        """The file's bytes, through symbolic links. Raises `Damage` if it is there and cannot be read."""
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
        return self.changelog_at(self.settings.changelog)

    @cached_property
    def archive(self) -> Changelog:
        """The finished tasks: the changelog, unless the settings name another file."""
        from todo_lint.formats.changelog.model import SeparateArchive

        if not self.settings.separate_archive:
            return self.changelog
        return SeparateArchive(self.text(self.settings.archive) or "", self.changelog)

    def changelog_at(self, path: str) -> Changelog:
        """One file in the changelog's format, by itself."""
        from todo_lint.formats.changelog.model import parse_changelog

        # Sections are told apart by identity, so each call must give the same ones.
        if path not in self._changelogs:
            text = self.text(path) or ""
            self._changelogs[path] = parse_changelog(text, is_notes=path != self.settings.archive)
        return self._changelogs[path]

    def path_of(self, entry: Entry) -> str:
        """The file that an entry of the archive stands in."""
        return self.settings.changelog if entry.section.is_notes else self.settings.archive

    @cached_property
    def plan(self) -> Plan:
        from todo_lint.formats.plan.model import parse_plan

        return parse_plan(self.text(self.settings.plan) or "")

    @cached_property
    def test_command(self) -> str | None:
        from todo_lint.formats import readme

        return self.settings.tests or readme.test_command(self.text(README) or "")

    def _load(self, path: str) -> str | Damage | None:
        if path not in self._loaded:
            try:
                data = self.read(path)
                self._loaded[path] = None if data is None else decode(data)
            except Damage as damage:
                self._loaded[path] = damage
        return self._loaded[path]


def further_changelogs(git: GitReader, settings: Settings, revisions: Iterable[str]) -> list[str]:
    """The changelogs besides the top one that the index or one of the revisions has."""
    if not settings.changelog_globs:
        return []
    specs = [":(glob)" + glob.replace("[", "\\[") for glob in settings.changelog_globs]
    options = [[f"--with-tree={revision}"] for revision in revisions if revision] or [[]]
    listings = (git.ask("ls-files", "-z", *option, "--", *specs) or "" for option in options)
    paths = {path for listing in listings for path in listing.split("\0")}
    return sorted(filter(settings.is_changelog, paths.difference(settings.files)))


class Folder(Snapshot):
    """The working files."""

    def read(self, path: str) -> bytes | None:
        full = on_disk(self.top, path)
        try:
            size = os.stat(full).st_size
            if not os.path.isfile(full):  # opening a named pipe would wait for ever
                raise _not_a_file()
            check_size(size)
            with open(full, "rb") as file:
                return file.read()
        except (FileNotFoundError, NotADirectoryError, ValueError):
            if os.path.islink(full):
                raise Damage("H2", 1, "the link leads to no file", "mend or remove the link") from None
            return None
        except OSError as error:
            hint = "make it a file that you may read"
            raise Damage("H2", 1, f"the file cannot be read: {error.strerror}", hint) from None

    def exists(self, path: str) -> bool:
        return os.path.exists(on_disk(self.top, path))


class SparseFolder(Folder):
    """The working files of a sparse checkout, where a file that was left out is not a deleted one."""

    def __init__(self, git: GitReader, settings: Settings) -> None:
        super().__init__(git.top, settings)
        self._git, self._index = git, Revision(git, "", settings)

    def read(self, path: str) -> bytes | None:
        return self._index.read(path) if self._is_left_out(path) else super().read(path)

    def exists(self, path: str) -> bool:
        return super().exists(path) or self._is_left_out(path)

    def _is_left_out(self, path: str) -> bool:
        if super().exists(path):
            return False
        return (self._git.ask("ls-files", "-t", "--", f":(literal){path}") or "").startswith("S ")


class Revision(Snapshot):
    """The files of a commit or a tree object, or with `revision=""` of the index."""

    def __init__(self, git: GitReader, revision: str, settings: Settings) -> None:
        super().__init__(git.top, settings)
        self.git, self.revision = git, revision
        self._found: dict[str, tuple[str, str, int] | None] = {}

    def read(self, path: str) -> bytes | None:
        found = self._find(path)
        if not found:
            if self._is_unmerged(path):
                raise conflict(1, "the file's merge conflict is not resolved")
            return None
        if found[1] != "blob":
            raise _not_a_file()
        check_size(found[2])
        data = self.git.read(found[0])
        if data is None:
            hint = f"fetch it with `git cat-file -e {found[0]}`"
            raise Damage("H2", 1, "the file is not in this partial clone", hint)
        return data

    def exists(self, path: str) -> bool:
        # The index has no entries for folders.
        return bool(self._find(path)) or (not self.revision and os.path.isdir(on_disk(self.git.top, path)))

    def differs(self, other: Snapshot, path: str) -> bool:
        if isinstance(other, Revision) and self._find(path) == other._find(path):
            return False
        return super().differs(other, path)

    def _find(self, path: str) -> tuple[str, str, int] | None:
        if path not in self._found:
            self._found[path] = self._follow(path)
        return self._found[path]

    def _follow(self, path: str) -> tuple[str, str, int] | None:
        """The object at a path, through links to files and to folders."""
        for _hop in range(_LINK_HOPS):
            rest = ""
            path = posixpath.normpath(path)
            while not (found := self._entry(path)) and "/" in path:
                path, _, name = path.rpartition("/")
                rest = f"/{name}{rest}"
            target = found and self._link_target(path, found, is_folder=bool(rest))
            if not target:
                return None if rest else found
            path = target + rest
        return None

    def _entry(self, path: str) -> tuple[str, str, int] | None:
        if path.partition("/")[0] in ("", ".", ".."):  # git ends the process for a path outside the top
            return None
        found = self.git.info(f"{self.revision or ':0'}:{path}")
        return None if found and not found[2] and self._is_only_announced(path) else found

    def _is_only_announced(self, path: str) -> bool:
        """Whether the file came from `git add -N`, which puts an empty one in the index that a commit leaves
        out.
        """
        full = on_disk(self.git.top, path)
        if self.revision or not os.path.isfile(full) or not os.path.getsize(full):
            return False
        return bool(self.git.ask("diff", "--name-only", "--diff-filter=A", "--", f":(literal){path}"))

    def _link_target(self, path: str, found: tuple[str, str, int], is_folder: bool) -> str | None:
        """Tell where a symbolic link leads, or None for any other file.

        `cat-file` shows a link as a blob that holds a path, and asking for modes would cost a process.
        """
        data = self.git.read(found[0]) if found[1] == "blob" and 0 < found[2] < _LINK_BYTES else None
        if not data or b"\n" in data:
            return None
        target = posixpath.normpath(
            posixpath.join(posixpath.dirname(path), data.decode(errors="surrogateescape"))
        )
        is_path = b" " not in data and (b"/" in data or data.endswith(b".md"))
        return target if target != path and (is_folder or is_path or self._entry(target)) else None

    def _is_unmerged(self, path: str) -> bool:
        return not self.revision and any(self.git.info(f":{stage}:{path}") for stage in "23")


class Edited(Snapshot):
    """Another snapshot with some files replaced."""

    def __init__(self, original: Snapshot, texts: Mapping[str, str]) -> None:
        super().__init__(original.top, original.settings)
        self.original, self.texts = original, texts

    def read(self, path: str) -> bytes | None:
        return self.texts[path].encode() if path in self.texts else self.original.read(path)

    def exists(self, path: str) -> bool:
        return path in self.texts or self.original.exists(path)


def _not_a_file() -> Damage:
    return Damage("H2", 1, "this is not a regular file", "rename it, or name another under [files]")


# From a file's bytes to its text

MAX_BYTES = 50 * 1024 * 1024
MAX_LINE = 100_000
_RESAVE = "save the file as UTF-8"


def check_size(size: int) -> None:
    """Raise `Damage` for a file that is too large."""
    if size > MAX_BYTES:
        raise Damage("H2", 1, "the file is over 50 MB", "move its oldest part to another file")


def conflict(line: int, message: str) -> Damage:
    """The damage of an unresolved merge."""
    return Damage(
        "H3", line, message, "keep what both sides meant, delete the markers, and `git add` the file"
    )


def decode(data: bytes) -> str:
    """The text of a sound file. Raises `Damage` for any other."""
    if data.startswith((b"\xff\xfe", b"\xfe\xff")) or b"\0" in data[:2]:
        name = "UTF-32" if b"\0\0" in data[:4] else "UTF-16"
        raise Damage("H2", 1, f"the file is {name}, not UTF-8", _RESAVE)
    try:
        text = data.decode()
    except UnicodeDecodeError as error:
        message = f"the file is not UTF-8: it holds the byte 0x{data[error.start]:02X}"
        raise Damage("H2", data.count(b"\n", 0, error.start) + 1, message, _RESAVE) from None
    if "\0" in text:
        line = _line_at(text, text.index("\0"))
        raise Damage(
            "H2", line, "the file is not UTF-8 text: it holds a NUL byte", f"remove it and {_RESAVE}"
        )
    if "\n" not in text and "\r" in text.rstrip():
        raise Damage("H2", 1, "the lines end in a bare carriage return", "save the file with LF or CRLF")
    if (start := _long_line(text)) is not None:
        raise Damage("H2", _line_at(text, start), "the line is over 100,000 characters", "wrap or shorten it")
    if (start := _first_marker(text)) is not None:
        raise conflict(_line_at(text, start), "the file holds conflict markers")
    return text


def _long_line(text: str) -> int | None:
    """Find where a line over the limit starts, leaping from line start to line start a limit's length at a
    time.
    """
    start = 0
    while len(text) - start > MAX_LINE:
        end = text.rfind("\n", start, start + MAX_LINE + 1)
        if end < 0 and not text.startswith("\r\n", start + MAX_LINE):
            return start
        start = end + 1 if end >= 0 else start + MAX_LINE + 2
    return None


def _first_marker(text: str) -> int | None:
    """Where the first marker outside fenced code starts. `=======` alone is a heading's underline."""
    if not any(sign in text and sign * 7 in text for sign in "<|>"):
        return None
    import re
    from bisect import bisect

    from todo_lint.formats.markdown import hidden

    fences = [edge for start, stop, kind in hidden(text) if kind == "code" for edge in (start, stop)]
    markers = re.finditer(r"^\ufeff?(?:(?:<{7,}|>{7,})(?![^ \r\n])|\|{7} \w)", text, re.MULTILINE)
    return next((found.start() for found in markers if bisect(fences, found.start()) % 2 == 0), None)


def _line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1
