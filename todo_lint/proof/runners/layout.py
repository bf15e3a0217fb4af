"""Collecting the reports that a build tool leaves in a project, and none that an earlier run left."""

from __future__ import annotations

import fnmatch
import os
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from todo_lint.proof.runners.launch import Launch

_HOLD_NO_MODULE = ("target", "build", "bin", "obj", "node_modules")


@dataclass(frozen=True)
class Layout:
    """Where a build tool keeps things. The patterns start from the folder of a module."""

    programs: tuple[str, ...]
    build_file: str
    reports: str

    def is_used(self, launch: Launch) -> bool:
        """Whether the command names the tool, or is a script in a project that has its build file."""
        if launch.steps_with(self.programs):
            return True
        places = ("*/" * depth + self.build_file for depth in range(3))
        return launch.may_start(self.programs) and any(any(launch.folder.glob(place)) for place in places)

    def find(self, launch: Launch) -> list[Path]:
        """Every report in the project, new or old."""
        return self._reports_in(self._modules(launch.folder)) if self.is_used(launch) else []

    def watch(self, launch: Launch) -> None:
        """Note the old reports, and copy new ones as they come: the tool's next start may delete them."""
        if not self.is_used(launch):
            return
        modules = list(self._modules(launch.folder))
        launch.known |= {path: _stamp(path) for path in self._reports_in(modules)}
        due = 0.0

        def look() -> None:
            nonlocal due
            if (started := time.monotonic()) >= due:
                self._copy_new(launch, self._reports_in(modules))
                due = started + 20 * (time.monotonic() - started)  # a large project is looked at less often

        launch.chores.append(look)

    def collect(self, launch: Launch) -> list[list[Path]]:
        """For each report that this run wrote, the copies of it, oldest first."""
        self._copy_new(launch, self.find(launch))
        return [sorted(folder.iterdir()) for folder in launch.found(f"{self.programs[0]}/*")]

    def _copy_new(self, launch: Launch, paths: list[Path]) -> None:
        for path in paths:
            with suppress(OSError):  # it is being replaced
                stamp = _stamp(path)
                if launch.known.get(path) != stamp:
                    folder = launch.reports / self.programs[0] / sha256(bytes(path)).hexdigest()[:16]
                    folder.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(path, folder / f"{stamp[0]}.xml")
                    launch.known[path] = stamp

    def _reports_in(self, modules: Iterable[Path]) -> list[Path]:
        paths: list[Path] = []
        for module in modules:
            with suppress(OSError):
                paths += module.glob(self.reports)
        return paths

    def _modules(self, top: Path) -> Iterator[Path]:
        for name, folders, files in os.walk(top):
            folder = Path(name)
            if ".git" in files and folder != top and _is_worktree(folder):
                folders.clear()
                continue
            if self.reports.partition("/")[0] in folders or fnmatch.filter(files, self.build_file):
                yield folder
            folders[:] = [each for each in folders if each not in _HOLD_NO_MODULE and each[0] != "."]


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_mtime_ns, status.st_size


def _is_worktree(folder: Path) -> bool:
    """Whether this is another checkout, where someone else may be running tests, and not a submodule."""
    return Path(os.fsdecode((folder / ".git").read_bytes().strip())).parent.name == "worktrees"
