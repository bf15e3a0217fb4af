"""Keeps Python from importing an installed copy of the project in place of the tree under test.

A copy is what `pip install .` leaves, or the tree of links of setuptools' strict editable mode. Its modules
are hidden, and the tree's are found instead. Where that cannot be done, importing a copy that differs from
the tree leaves a note, for which the helper refuses the run.
"""

from __future__ import annotations

import os
import sys
import zlib
from contextlib import suppress
from os.path import basename, dirname, exists, join

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_COMPILED = (".so", ".pyd")
_NATIVE_SOURCES = (".c", ".cc", ".cpp", ".cxx", ".h", ".hpp", ".pyx", ".pxd", ".rs", ".f", ".f90", ".cu")
_VERSION_FILES = ("_version.py", "__version__.py", "version.py")
_BUILD_STEPS = ("cmdclass", "hooks", "force-include", "poetry.build", "pdm.build", "backend-path")
_RENAMINGS = ("package-dir", "package_dir", "sources", "force-include")
_HISTORY = ("log", "-z", "--all", "--format=", "--name-only", "--relative", "--")


class Copy:
    def __init__(self, folder: str, files: list[str], origin: str, project: str, notes: str) -> None:
        self.folder = folder  # the entry of `sys.path` that holds it
        self.files = files  # relative to that, with forward slashes
        self.origin = origin  # the project's folder from which it was installed
        self.project = project  # the same folder in the tree under test
        self.notes = notes  # a folder of ours
        self.modules = [name for name in files if name.endswith(".py")]
        self.is_compiled = any(name.endswith(_COMPILED) for name in files)

    def is_foreign(self) -> bool:
        """Say whether it came from a folder that git does not track, such as a clone of a dependency."""
        project, origin, path = self.project, self.origin, ""
        while not exists(project):
            project, origin, path = dirname(project), dirname(origin), join(basename(project), path)
        return bool(path) and not _git(origin, "ls-files", "-z", "--", path.rstrip(os.sep))

    def give_way(self) -> str:
        """Make way for the tree, and return the folder that the modules were copied from."""
        for layout in () if self.is_compiled else ("src", ""):
            source, original = (join(top, layout).rstrip(os.sep) for top in (self.project, self.origin))
            if not any(exists(join(top, name)) for name in self.modules for top in (source, original)):
                continue
            built = self._built(source, original)
            if built is not None:
                place = sys.path.index(self.folder)
                sys.path[place:place] = [*self._merged(source, built), source]
                self._on_import(lambda spec: None)
                return original
        self._on_import(self._note_if_stale)
        return self.origin

    def _on_import(self, answer: Callable[[Any], Any]) -> None:
        """Have `answer` replace the spec of each module that Python finds in the copy."""
        paths = {os.path.normpath(join(self.folder, name)) for name in self.files}
        folders = set(map(dirname, paths))
        folders |= set(map(dirname, folders - {self.folder}))  # a package is found in the folder above it
        make_finder = list(sys.path_hooks)

        def hook(folder: str) -> Any:
            for make in make_finder if folder in folders else ():
                with suppress(ImportError):
                    return watched(make(folder))
            raise ImportError

        def watched(finder: Any) -> Any:
            find = finder.find_spec

            def find_spec(name: str, target: Any = None) -> Any:
                spec = find(name, target)
                return answer(spec) if spec and spec.origin in paths else spec

            finder.find_spec = find_spec
            return finder

        sys.path_hooks.insert(0, hook)
        for folder in folders:
            sys.path_importer_cache.pop(folder, None)

    def _built(self, source: str, original: str) -> list[str] | None:
        """List the files that only the build makes. None if some of the modules lie in another folder."""
        missing = [name for name in self.files if not exists(join(source, name))]
        if not missing:
            return []
        # Asking git is too slow for every start of Python.
        memo = self._own_path("built", missing, os.path.getmtime(self.folder))
        if not exists(memo):
            unknown = _not_source(missing, original if exists(original) else source)
            modules = tuple(f"/{name}" for name in unknown if "/" in name and name.endswith(".py"))
            if any(path.endswith(modules) for path in self._tracked()):
                return None
            ignored = _git(source, "check-ignore", "-z", "--stdin", stdin="\0".join(unknown))
            _write(memo, "\n".join(name for name in unknown if name in ignored or self._may_build(name)))
        return _read(memo).decode().splitlines()

    def _may_build(self, name: str) -> bool:
        """Say whether the build may have made this file. If not, it was deleted before it was committed."""
        if not name.endswith(".py") or basename(name) in _VERSION_FILES:
            return True
        has_script = any(exists(join(self.origin, script)) for script in ("setup.py", "pdm_build.py"))
        return has_script or self._settings_mention(_BUILD_STEPS)

    def _settings_mention(self, words: tuple[str, ...]) -> bool:
        files = ("pyproject.toml", "setup.cfg", "setup.py")
        return any(word.encode() in _read(join(self.project, name)) for name in files for word in words)

    def _merged(self, source: str, built: list[str]) -> list[str]:
        """Return a folder of links that shows the tree's packages with the built files in them, if any."""
        links = {name: join(self.folder, name) for name in built}
        folders = {name[:end] for name in built for end, letter in enumerate(name) if letter == "/"}
        for folder in (folder for folder in folders if os.path.isdir(join(source, folder))):
            for name in {"__pycache__", *os.listdir(join(source, folder))}:
                if f"{folder}/{name}" not in folders:
                    links[f"{folder}/{name}"] = join(source, folder, name)
        merged = self._own_path("merged", sorted(links.items()))
        if links and not exists(merged):
            with suppress(OSError):  # another Python was quicker, or Windows allows no links
                draft = f"{merged}.{os.getpid()}"
                for name, target in links.items():
                    os.makedirs(dirname(join(draft, name)), exist_ok=True)
                    os.symlink(target, join(draft, name))
                os.rename(draft, merged)
        return [merged] if links else []

    def _note_if_stale(self, spec: Any) -> Any:
        if "." not in spec.name or spec.name.partition(".")[0] + "/__init__.py" not in self.files:
            differing = self._differing()
            if differing:
                _write(join(self.notes, "stale"), "\n".join([self.folder, *differing]))
        return spec

    def _differing(self) -> list[str]:
        """List the tree's files that are not as they were when the copy was made."""
        tracked = self._tracked()
        found = []
        for top in sorted({name.partition("/")[0] for name in self.modules}):
            found += self._differing_in(top, tracked)
        compiled = [join(self.folder, name) for name in self.files if name.endswith(_COMPILED)]
        for name in (name for name in tracked if compiled and name.endswith(_NATIVE_SOURCES)):
            # The copy does not hold these, so it goes by the time.
            original, built_at = join(self.origin, name), os.path.getmtime(compiled[0])
            is_edited = exists(original) and os.path.getmtime(original) > built_at
            if is_edited or _read(original) != _read(join(self.project, name)):
                found.append(name)
        return found

    def _differing_in(self, top: str, tracked: list[str]) -> list[str]:
        """Compare one package or module with the folder that is most like it, whatever that is called."""
        inside = {
            name.partition("/")[2] or name: _read(join(self.folder, name))
            for name in self.files
            if name.partition("/")[0] == top and basename(name) not in _VERSION_FILES
        }
        known = set(tracked)

        def likeness(folder: str) -> tuple[bool, int, int]:
            shared = [name for name in inside if f"{folder}/{name}".lstrip("/") in known]
            same = sum(_read(join(self.project, folder, name)) == inside[name] for name in shared)
            return bool(shared) and basename(folder) == top, len(shared), same

        folders = sorted({dirname(name) for name in tracked if name.endswith(".py")})
        folder = max(folders, key=likeness, default="")
        is_named = basename(folder) == top or f"{folder}/{top}".lstrip("/") in known
        if not is_named and not self._settings_mention(_RENAMINGS) and top in self._sources():
            return [top]  # it was renamed or removed
        paths = {f"{folder}/{name}".lstrip("/"): content for name, content in inside.items()}
        gone = [path for path in paths if path.endswith(".py") and not exists(join(self.project, path))]
        edited = [path for path in paths if path in known and _read(join(self.project, path)) != paths[path]]
        return sorted({*edited, *gone}.difference(_not_source(gone, self.origin)))

    def _sources(self) -> set[str]:
        """Return the names of all files and folders that git has ever had in the project."""
        return {part for path in _git(self.project, *_HISTORY, ".") for part in path.split("/")}

    def _tracked(self) -> list[str]:
        return _git(self.project, "ls-files", "-z", "--cached", "--others", "--exclude-standard")

    def _own_path(self, kind: str, *key: object) -> str:
        return join(self.notes, f"{kind}-{zlib.crc32(ascii((self.folder, self.project, key)).encode()):08x}")


def _not_source(names: list[str], folder: str) -> list[str]:
    """Keep the files that git neither sees in this folder nor has ever had there."""
    if not names:
        return []
    paths = names if len(names) < 100 else ["."]  # a command line has a limit
    known = {
        *_git(folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *paths),
        *_git(folder, *_HISTORY, *paths),
    }
    return [name for name in names if name not in known]


def _git(folder: str, *arguments: str, stdin: str = "") -> list[str]:
    import subprocess

    with suppress(OSError):
        command = ["git", "-C", folder, *arguments]
        output = subprocess.run(command, input=os.fsencode(stdin), capture_output=True, check=False).stdout
        return os.fsdecode(output).split("\0")[:-1]
    return []


def _read(path: str) -> bytes:
    with suppress(OSError), open(path, "rb") as file:
        return file.read()
    return b""


def _write(path: str, text: str) -> None:
    """Write a file whole, as another Python of the run may be reading it."""
    os.makedirs(dirname(path), exist_ok=True)
    with open(f"{path}.{os.getpid()}", "wb") as file:
        file.write(text.encode(errors="replace"))
    os.replace(file.name, path)
