"""Everything that `init` means to do. Nothing is written until every step has been worked out."""

from __future__ import annotations

import os
import shutil
import subprocess
from collections.abc import Callable
from contextlib import suppress
from enum import Enum, auto
from pathlib import Path, PurePath
from typing import NamedTuple

from todo_lint.repo.errors import UsageError
from todo_lint.repo.git import on_disk, portable
from todo_lint.repo.settings import Settings
from todo_lint.repo.snapshot import Edited, Folder
from todo_lint.repo.writing import replacing, sweep_drafts, write_atomically


class Action(Enum):
    """What `init` can do."""

    CREATED = auto()
    ADDED_UNRELEASED = auto()
    MOVED_ENTRIES = auto()
    TOOK_ENTRIES = auto()
    NAMED_TESTS = auto()
    SET_KEY = auto()
    NAMED_DRIVER = auto()
    REGISTERED_DRIVER = auto()
    ADDED_HOOKS = auto()
    ADDED_CLAUDE_HOOKS = auto()
    ADDED_STATUS_LINE = auto()
    OPENED_WORKTREES = auto()
    ADDED_SECTION = auto()
    INSTALLED_HOOK = auto()
    INSTALLED_AFTER_OWN_HOOK = auto()
    INSTALLED_THROUGH_FRAMEWORK = auto()
    EXTENDED_HUSKY = auto()
    KEPT_LINE_ENDS = auto()
    NOTED_FOLDER = auto()
    ADDED_JOB = auto()
    KEPT_ORIGINAL = auto()
    CONVERTED = auto()


class Step(NamedTuple):
    """One thing that `init` did."""

    action: Action
    subject: str  # the file or program
    detail: str = ""
    number: int = 0


class Topic(Enum):
    """What `init` can leave to the user."""

    NO_GIT = auto()
    NO_GIT_FOR_HOOKS = auto()
    FIRST_COMMIT = auto()
    NO_PLAN = auto()
    GENERATOR = auto()
    FREE_FORM = auto()
    NO_TESTS = auto()
    NO_BUILD_COMMAND = auto()
    SETTING_KEPT = auto()
    UNION_REPLACED = auto()
    DRIVER_KEPT = auto()
    NOT_EXECUTABLE = auto()
    HOOK_KEPT = auto()
    LEFTHOOK_OVERWRITES = auto()
    MANAGER_OVERWRITES = auto()
    NOT_ON_PATH = auto()
    RUNS_FROM_PATH = auto()
    STATUS_LINE_KEPT = auto()
    SKILL_KEPT = auto()
    NO_SOURCE = auto()
    JOB_NEEDS_DEPENDENCIES = auto()
    NO_REQUEST_PIPELINES = auto()
    VERIFY_STEP = auto()
    NO_REMOTE = auto()
    PUSH_FIRST = auto()
    FINISHED_LEFT_OUT = auto()
    TOO_MANY_ITEMS = auto()
    SECTIONS_LEFT_OUT = auto()
    PLAIN_LEFT_OUT = auto()
    PROSE_LEFT_OUT = auto()
    NO_LIST = auto()
    MANUAL_TASKS = auto()


class Note(NamedTuple):
    """One thing that the user should know or do."""

    topic: Topic
    subject: str = ""  # the file, program, remote or task
    found: str = ""
    wanted: str = ""
    number: int = 0


class LeftAlone(UsageError):
    """A file is not as `init` needs it, so nothing is written."""

    def __init__(self, place: str, fault: str, remedy: str) -> None:
        super().__init__(f"{place}: {fault}", f"{remedy}, then repeat the command; nothing was changed")


class Draft:
    """The files to write and the commands to run.

    Paths are from the top of the checkout, or absolute for what lies outside it.
    """

    def __init__(self, top: str, settings: Settings) -> None:
        self.top, self.settings = top, settings
        self.steps: list[Step] = []
        self.notes: list[Note] = []
        self._working = Folder(top, settings)
        self._texts: dict[str, str] = {}
        self._programs: set[str] = set()
        self._moves: dict[str, str] = {}
        self._commands: list[list[str]] = []

    @property
    def files(self) -> Edited:
        """The checkout as it will be."""
        return Edited(self._working, self._texts)

    @property
    def written(self) -> list[str]:
        return [*self._texts, *self._moves.values()]

    def read(self, path: str) -> str | None:
        """The file as it will be, or None if there is none. One that cannot be read stops `init`."""
        files = self.files
        if damage := files.damage(path):
            raise LeftAlone(f"{path}:{damage.line}", damage.message, damage.hint)
        return files.text(path)

    def put(self, path: str, text: str, step: Step, *, executable: bool = False) -> None:
        """Write a file, unless it has that text already."""
        self._require_folder(path)
        if path in self._moves or text != self.read(path):
            self._texts[path] = text
            self.steps.append(step)
            if executable:
                self._programs.add(path)

    def create(self, path: str, text: str) -> None:
        """Write a file, unless there is one."""
        self._require_folder(path)
        if self.read(path) is None:
            self.put(path, text, Step(Action.CREATED, path))

    def move(self, path: str, to: str) -> None:
        """Keep a file under another name, to make room for the program that is put at its path."""
        self._moves[path] = to

    def run(self, command: list[str], step: Step) -> None:
        """Run a command once the files are written."""
        self._commands.append(command)
        self.steps.append(step)

    def apply(self) -> None:
        """Do it all. If a step fails, the files go back to what they were; after a kill, a repeat goes on."""
        disk = Disk()
        try:
            for path, text in self._texts.items():
                full = on_disk(self.top, path)
                if path in self._moves:
                    disk.displace(full, on_disk(self.top, self._moves[path]), text)
                else:
                    disk.write(full, text, self._working.text(path), executable=path in self._programs)
            for command in self._commands:
                self._run(command)
        except Exception:
            disk.undo()
            raise

    def relative(self, path: str) -> str:
        """The path as git names it, if it is in the checkout."""
        full = os.path.normpath(on_disk(self.top, path))
        return portable(full.removeprefix(self.top + os.sep)).replace(os.sep, "/")

    def _require_folder(self, path: str) -> None:
        if blocked := obstacle(self.top, path):
            raise LeftAlone(blocked, f"this leads to no folder, and {path} goes in it", "mend or remove it")

    def _run(self, command: list[str]) -> None:
        done = subprocess.run(command, cwd=self.top, input="", capture_output=True, errors="replace")
        if done.returncode:
            name = f"{os.path.basename(command[0])} {command[1]}"
            said = (done.stderr + done.stdout).strip()
            raise UsageError(f"`{name}` failed: {said}", "mend that, then repeat the command")


def obstacle(top: str, path: str) -> str | None:
    """The file or broken link that stands where one of the path's folders belongs."""
    for folder in map(str, PurePath(path).parents):
        if os.path.lexists(on_disk(top, folder)):
            return None if os.path.isdir(on_disk(top, folder)) else folder
    return None


class Disk:
    """Writes that can be taken back. Each leaves a whole file, whenever it is killed."""

    def __init__(self) -> None:
        self._undoing: list[Callable[[], object]] = []

    def write(self, path: str, text: str, old: str | None, *, executable: bool) -> None:
        self._prepare(path)
        self._undoing.append(lambda: _restore(path, old))
        if executable:
            _write_program(path, text)
        else:
            write_atomically(path, text)

    def displace(self, path: str, to: str, program: str) -> None:
        """Put a program in a file's place. The file is copied first, and so is at work until then."""
        self._prepare(path)
        self._prepare(to)
        with replacing(to) as scratch:
            shutil.copy2(path, scratch, follow_symlinks=False)
        self._undoing.append(lambda: os.replace(to, path))
        _write_program(path, program)

    def undo(self) -> None:
        """Take the writes back, last first.

        It stops where it fails, as an earlier write may be the only copy of what a later one replaced.
        """
        with suppress(OSError, UsageError):
            for step in reversed(self._undoing):
                step()

    def _prepare(self, path: str) -> None:
        folder = os.path.dirname(path)
        if not os.path.isdir(folder):
            self._prepare(folder)
            os.mkdir(folder)
            self._undoing.append(lambda: os.rmdir(folder))
        sweep_drafts(path)


def _restore(path: str, old: str | None) -> None:
    if old is None:
        Path(path).unlink(missing_ok=True)
    elif Path(path).read_bytes() != old.encode():
        write_atomically(path, old)


def _write_program(path: str, text: str) -> None:
    """Write a file that is executable from its first moment. Git silently skips a hook that is not."""
    with replacing(path) as scratch:
        write_atomically(scratch, text)
        os.chmod(scratch, os.stat(scratch).st_mode | 0o111)
