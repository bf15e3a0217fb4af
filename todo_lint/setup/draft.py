"""Everything that `init` means to do. Nothing is written until every step has been worked out."""

from __future__ import annotations

import os
import shutil
import subprocess
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from todo_lint.check.fix import write_atomically
from todo_lint.formats.text import BOM, splice
from todo_lint.repo.snapshot import Edited, Folder
from todo_lint.store.clone import Clone
from todo_lint.store.errors import Refusal
from todo_lint.store.recovery import sweep_drafts

_SOURCES = {"hooks": "hooks", "templates": "ci/templates"}


class Draft:
    """Paths are from the top of the checkout, or absolute for what lies outside it."""

    def __init__(self, clone: Clone) -> None:
        self.clone, self.top, self.settings = clone, clone.here, clone.settings
        self.paths: list[str] = []  # all that is ours to commit, changed by this run or not
        self.steps: list[str] = []  # what is done, in words
        self.notes: list[str] = []  # what is left to the user
        self._disk = Folder(self.top, self.settings)
        self._texts: dict[str, str] = {}
        self._programs: set[str] = set()
        self._moves: dict[str, str] = {}
        self._commands: list[tuple[str, ...]] = []

    @property
    def files(self) -> Edited:
        """The checkout as it will be."""
        return Edited(self._disk, self._texts)

    def read(self, path: str) -> str | None:
        files = self.files
        if damage := files.damage(path):
            raise left_alone(f"{path}:{damage.line}", damage.message, damage.hint)
        return files.text(path)

    def put(self, path: str, text: str, step: str, *, executable: bool = False) -> None:
        self.paths.append(path)
        if path in self._moves or text != self.read(path):
            self._texts[path] = text
            self._programs |= {path} if executable else set()
            self.steps.append(step)

    def create(self, path: str, text: str) -> None:
        """Write a file unless there is one."""
        self.put(path, text if (old := self.read(path)) is None else old, f"Created {path}.")

    def move(self, path: str, to: str) -> None:
        self._moves[path] = to
        self.paths.append(to)

    def run(self, *command: str, step: str) -> None:
        self._commands.append(command)
        self.steps.append(step)

    def apply(self) -> None:
        """If one step fails, the files go back to what they were."""
        with ExitStack() as undo:
            for path, to in self._moves.items():
                source, target = self._full(path), self._full(to)
                _make_folders(os.path.dirname(target), undo.callback)
                # A copy, so that a kill before its replacement is written leaves the file at work.
                if not os.path.lexists(target):
                    shutil.copy2(source, target, follow_symlinks=False)
                undo.callback(os.replace, target, source)
            for path, text in self._texts.items():
                full, old = self._full(path), None if path in self._moves else self._disk.text(path)
                _make_folders(os.path.dirname(full), undo.callback)
                sweep_drafts(full)
                _write(full, text, executable=path in self._programs)
                undo.callback(os.remove, full) if old is None else undo.callback(write_atomically, full, old)
            for command in self._commands:
                self._run(command)
            undo.pop_all()

    def _full(self, path: str) -> str:
        return os.path.join(self.top, path)

    def _run(self, command: tuple[str, ...]) -> None:
        done = subprocess.run(command, cwd=self.top, input="", capture_output=True, errors="replace")
        if done.returncode:
            name = f"{os.path.basename(command[0])} {command[1]}"
            said = (done.stderr + done.stdout).strip()
            raise Refusal(f"`{name}` failed: {said}", "mend that, then repeat the command")


def left_alone(place: str, fault: str, hint: str) -> Refusal:
    return Refusal(f"{place}: {fault}", f"{hint}, then repeat the command; nothing was changed")


def shipped(package: str, name: str) -> str:
    """A file of hooks/ or ci/templates/. A wheel has them in the package; an editable install, beside it."""
    home = Path(__file__).parent.parent
    folder = home / package if (home / package).is_dir() else home.parent / _SOURCES[package]
    return (folder / name).read_text(encoding="utf-8")


def appended(text: str, lines: list[str]) -> str:
    """The text with a further paragraph, in its own line ends."""
    body = text.removeprefix(BOM)
    last = body.count("\n") + (not body.endswith("\n") and bool(body))
    gap = [""] * bool(body and body.split("\n")[last - 1].strip())
    return splice(text, [(last + 1, last, [*gap, *lines])])


def _write(path: str, text: str, *, executable: bool) -> None:
    """A hook appears with its mode already set: git silently skips one that is not executable."""
    if not executable:
        write_atomically(path, text)
        return
    draft = f"{path}.new"
    write_atomically(draft, text)
    os.chmod(draft, os.stat(draft).st_mode | 0o111)
    os.replace(draft, path)


def _make_folders(folder: str, on_failure: Callable[..., object]) -> None:
    if not os.path.isdir(folder):
        _make_folders(os.path.dirname(folder), on_failure)
        os.mkdir(folder)
        on_failure(os.rmdir, folder)
