"""Finding the reports that a build tool leaves in a project, and telling this run's from earlier ones."""

from __future__ import annotations

import os
from dataclasses import dataclass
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

    def note_earlier(self, launch: Launch) -> None:
        if self.is_used(launch):
            launch.earlier |= self._times(launch.folder)

    def fresh(self, launch: Launch) -> list[Path]:
        """The reports that this run wrote."""
        times = self._times(launch.folder) if self.is_used(launch) else {}
        return [path for path, time in times.items() if launch.earlier.get(path) != time]

    def _times(self, top: Path) -> dict[Path, int]:
        times: dict[Path, int] = {}
        for name, folders, files in os.walk(top):
            folder = Path(name)
            if ".git" in files and folder != top and _is_worktree(folder):
                folders.clear()
            if self.reports.partition("/")[0] in folders:
                times |= {path: path.stat().st_mtime_ns for path in folder.glob(self.reports)}
            folders[:] = [each for each in folders if each not in _HOLD_NO_MODULE and each[0] != "."]
        return times


def _is_worktree(folder: Path) -> bool:
    """Whether this is another checkout, where someone else may be running tests, and not a submodule."""
    return Path(os.fsdecode((folder / ".git").read_bytes().strip())).parent.name == "worktrees"
