"""Everything that `init` means to do. Nothing is written until every step has been worked out."""

from __future__ import annotations

import os
import subprocess
from pathlib import PurePath

from todo_lint.formats.text import BOM, splice
from todo_lint.repo.git import on_disk, portable
from todo_lint.repo.snapshot import Edited, Folder
from todo_lint.setup.disk import Disk
from todo_lint.store.clone import Clone
from todo_lint.store.errors import Refusal


class Draft:
    """Paths are from the top of the checkout, or absolute for what lies outside it."""

    def __init__(self, clone: Clone) -> None:
        self.clone, self.top, self.settings = clone, clone.here, clone.settings
        self.steps: list[str] = []  # what is done, in words
        self.notes: list[str] = []  # what is left to the user
        self._working = Folder(self.top, self.settings)
        self._texts: dict[str, str] = {}
        self._programs: set[str] = set()
        self._moves: dict[str, str] = {}
        self._commands: list[tuple[str, ...]] = []

    @property
    def files(self) -> Edited:
        """The checkout as it will be."""
        return Edited(self._working, self._texts)

    @property
    def written(self) -> list[str]:
        return [*self._texts, *self._moves.values()]

    def read(self, path: str) -> str | None:
        files = self.files
        if damage := files.damage(path):
            raise left_alone(f"{path}:{damage.line}", damage.message, damage.hint)
        return files.text(path)

    def put(self, path: str, text: str, step: str, *, executable: bool = False) -> None:
        if obstacle := self.obstacle(path):
            raise left_alone(obstacle, f"this leads to no folder, and {path} goes in it", "mend or remove it")
        if path in self._moves or text != self.read(path):
            self._texts[path] = text
            self.steps.append(step)
            if executable:
                self._programs.add(path)

    def create(self, path: str, text: str) -> None:
        """Write a file unless there is one."""
        self.put(path, text if (old := self.read(path)) is None else old, f"Created {path}.")

    def move(self, path: str, to: str) -> None:
        self._moves[path] = to

    def run(self, *command: str, step: str) -> None:
        self._commands.append(command)
        self.steps.append(step)

    def apply(self) -> None:
        """If a step fails, the files go back to what they were. After a kill, a repeat does the rest."""
        disk = Disk()
        try:
            for path, text in self._texts.items():
                full = self._full(path)
                if path in self._moves:
                    disk.displace(full, self._full(self._moves[path]), text)
                else:
                    disk.write(full, text, self._working.text(path), executable=path in self._programs)
            for command in self._commands:
                self._run(command)
        except Exception:
            disk.undo()
            raise

    def obstacle(self, path: str) -> str | None:
        """The file or broken link that stands where one of the path's folders belongs."""
        folders = map(str, PurePath(path).parents)
        nearest = next((one for one in folders if os.path.lexists(self._full(one))), ".")
        return None if os.path.isdir(self._full(nearest)) else nearest

    def shown(self, path: str) -> str:
        """As git names it, if it is in the checkout."""
        return portable(os.path.normpath(self._full(path)).removeprefix(self.top + os.sep)).replace(
            os.sep, "/"
        )

    def _full(self, path: str) -> str:
        return on_disk(self.top, path)

    def _run(self, command: tuple[str, ...]) -> None:
        done = subprocess.run(command, cwd=self.top, input="", capture_output=True, errors="replace")
        if done.returncode:
            name = f"{os.path.basename(command[0])} {command[1]}"
            said = (done.stderr + done.stdout).strip()
            raise Refusal(f"`{name}` failed: {said}", "mend that, then repeat the command")


def left_alone(place: str, fault: str, hint: str) -> Refusal:
    return Refusal(f"{place}: {fault}", f"{hint}, then repeat the command; nothing was changed")


def appended(text: str, lines: list[str]) -> str:
    """The text with a further paragraph, in its own line ends."""
    body = text.removeprefix(BOM)
    last = body.count("\n") + (not body.endswith("\n") and bool(body))
    gap = [""] * bool(body and body.split("\n")[last - 1].strip())
    return splice(text, [(last + 1, last, [*gap, *lines])])
