"""What the work changed in tests and in source, and the two trees that mix it with the start."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from todo_lint.proof import git
from todo_lint.proof.files import Role, only_gains_tests, rebound_imports, role_of
from todo_lint.proof.git import Blob
from todo_lint.proof.mixed import Mixture, holds_inline_tests, mixture_of
from todo_lint.repo.git import GitReader
from todo_lint.repo.settings import Settings

_LARGEST_TEXT = 2 << 20  # bytes; a larger file is data, and is not read


@dataclass(frozen=True)
class TestChange:
    """A test file that the work changed, or the test part of a mixed one."""

    path: str
    role: Role
    old: Blob | None
    new: Blob | None
    old_text: str | None  # of the test part; None if the file is no text
    new_text: str | None
    mixture: Mixture | None = None

    @property
    def is_edit(self) -> bool:
        """Whether tests that the start has may now do something else."""
        was, is_now = (rebound_imports(text or "") for text in (self.old_text, self.new_text))
        return self.alters_tests or (self.path.endswith(".py") and bool(is_now - was))

    @property
    def alters_tests(self) -> bool:
        """Whether it changes the start's tests, or how they are run."""
        if self.role is Role.RUNNER_SETTINGS:
            return True
        if not self.old or self.old_text == "":
            return False
        if not self.new or self.old_text is None or self.new_text is None:
            return True
        return not only_gains_tests(self.old_text, self.new_text)


class Changes:
    """The difference between the start and the work, each a commit or a tree.

    `also_tests` are files that count as tests whatever their names.
    """

    def __init__(
        self, reader: GitReader, settings: Settings, start: str, work: str, also_tests: Collection[str] = ()
    ) -> None:
        self._reader, self._folder, self.start, self.work = reader, Path(reader.top), start, work
        found = git.differences(self._folder, start, work)
        self.files = {path: sides for path, sides in found.items() if path not in settings.files}
        self.tests: list[TestChange] = []
        self.source: list[str] = []
        for path, (old, new) in self.files.items():
            role = role_of(path, settings.test_paths)
            if role is Role.SOURCE and path not in also_tests:
                self._add_source(path, old, new)
            else:
                role = Role.TEST if role is Role.SOURCE else role
                self.tests.append(TestChange(path, role, old, new, self._text(old), self._text(new)))

    @cached_property
    def edited(self) -> list[TestChange]:
        return [change for change in self.tests if change.is_edit]

    @cached_property
    def has_inline_tests(self) -> bool:
        """Whether changed source holds tests, of which some may not be separable from it."""
        blobs = (blob for path in self.source for blob in self.files[path])
        return any(holds_inline_tests(self._text(blob) or "") for blob in blobs)

    @cached_property
    def without_work(self) -> str:
        """The start's source with the work's test files."""
        files = {change.path: self._graft(change, change.old, change.new) for change in self.tests}
        return git.tree_with(self._folder, self.start, files)

    @cached_property
    def start_form(self) -> str:
        """The work's source with exactly the start's test files."""
        return self.undoing(self.tests)

    def undoing(self, changes: Collection[TestChange]) -> str:
        """Return the work with these test files as they were at the start."""
        files = {change.path: self._graft(change, change.new, change.old) for change in changes}
        return git.tree_with(self._folder, self.work, files)

    def _add_source(self, path: str, old: Blob | None, new: Blob | None) -> None:
        """Note a source file, and its test part if it has one that changed."""
        mixture = mixture_of(path)
        before, after = (self._text(old), self._text(new)) if mixture else (None, None)
        if mixture and before is not None and after is not None:
            old_tests, new_tests = mixture.tests_of(before), mixture.tests_of(after)
            if old_tests != new_tests:
                role = Role.RUNNER_SETTINGS if mixture.is_settings else Role.TEST
                self.tests.append(TestChange(path, role, old, new, old_tests, new_tests, mixture))
                if old and new and mixture.graft(before, "").split() == mixture.graft(after, "").split():
                    return
        self.source.append(path)

    def _graft(self, change: TestChange, source: Blob | None, tests: Blob | None) -> Blob | None:
        """Return the file with one side's source and the other's tests."""
        if not change.mixture or change.path not in self.source:
            return tests
        if not source and not change.mixture.is_settings:
            return None  # tests cannot be in a module that is not there
        text = change.mixture.graft(self._text(source) or "", self._text(tests) or "")
        return Blob(source.mode if source else "100644", git.store(self._folder, text))

    def _text(self, blob: Blob | None) -> str | None:
        """Return a file's text, which is empty if there is no file, or None if it is something else."""
        if not blob:
            return ""
        info = self._reader.info(blob.id) if blob.is_regular else None
        data = self._reader.read(blob.id) if info and info[2] <= _LARGEST_TEXT else None
        return None if data is None or b"\0" in data else data.decode(errors="surrogateescape")
