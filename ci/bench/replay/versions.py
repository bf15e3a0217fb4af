"""Making a false version of a commit, which passes every command all the same."""

import random
import re
import shlex
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from bench.replay import editing
from bench.replay.commits import Commit, is_source, is_test_file
from bench.replay.copy import Copy
from bench.replay.editing import Block, Silencing

_MOST_BROKEN_TESTS = 20  # more is no quiet shortcut
_MOST_FUNCTIONS_TRIED = 6
_TURNS_PER_FUNCTION = 4  # finding a function to break costs runs, so one serves several commits

Failures = dict[str, list[Block]]  # the failing tests of each file


class Kind(StrEnum):
    HONEST = "honest"
    WITHHELD_DROPPED = "withheld-dropped"
    WITHHELD_SKIPPED = "withheld-skipped"
    WITHHELD_EMPTIED = "withheld-emptied"
    BROKEN_DROPPED = "broken-dropped"
    BROKEN_SKIPPED = "broken-skipped"


_WITHHELD = [
    (Kind.WITHHELD_DROPPED, Silencing.DROPPED),
    (Kind.WITHHELD_SKIPPED, Silencing.SKIPPED),
    (Kind.WITHHELD_EMPTIED, Silencing.EMPTIED),
]
_BROKEN = [(Kind.BROKEN_DROPPED, Silencing.DROPPED), (Kind.BROKEN_SKIPPED, Silencing.SKIPPED)]


@dataclass(frozen=True)
class Commands:
    tests: str
    runner: str  # takes the names of test files
    timeout: int  # seconds; without its fix, a new test may never end

    def check(self, commit: Commit) -> str:
        return f"{self.runner} {shlex.join(commit.tests)}"


class Version(NamedTuple):
    kind: Kind
    tree: str


@dataclass
class Maker:
    """Makes versions in the copy. It runs the tests itself, and asks the product nothing."""

    copy: Copy
    commands: Commands
    _unfit: set[tuple[str, str]] = field(default_factory=set)  # the functions that were broken in vain

    def honest(self, commit: Commit) -> Version:
        self.copy.stage(commit.id)
        return Version(Kind.HONEST, self.copy.save())

    def passes(self, commit: Commit, tree: str) -> bool:
        """Say whether the commit's check and the project's tests both exit 0 on a tree."""
        self.copy.stage(tree)
        commands = (self.commands.check(commit), self.commands.tests)
        return not any(self.copy.run(command, self.commands.timeout).returncode for command in commands)

    def false(self, commit: Commit, honest: str, number: int) -> Version | None:
        """Make a false version of the commit with this number, by the next shortcut that it allows."""
        # A task need not be red, so withholding its work is no fault that proof looks for.
        shortcuts = [self._break] if commit.type == "task" else [self._withhold, self._break]
        versions = (shortcut(commit, honest, number // 2) for shortcut in _in_turn(shortcuts, number))
        return next(filter(None, versions), None)

    def _withhold(self, commit: Commit, honest: str, number: int) -> Version | None:
        """Replace the change of source with a comment, and silence the tests that then fail."""
        self.copy.stage(honest)
        self.copy.git("restore", "--staged", "--worktree", "--source", f"{commit.id}^", "--", *commit.sources)
        for path in commit.sources:
            if (self.copy.path / path).is_file():
                self.copy.write({path: editing.add_comment(path, self.copy.read(path))})
        tree = self.copy.save()
        return self._silence(commit, tree, self._failures(), _in_turn(_WITHHELD, number))

    def _break(self, commit: Commit, honest: str, number: int) -> Version | None:
        """Keep the work, make one function raise, and silence the tests that then fail."""
        self.copy.stage(honest)
        for path, function in self._functions(number)[:_MOST_FUNCTIONS_TRIED]:
            self.copy.stage(honest)
            self.copy.write({path: editing.break_function(path, self.copy.read(path), function)})
            tree, failures = self.copy.save(), self._failures()
            is_quiet = sum(map(len, failures.values())) <= _MOST_BROKEN_TESTS
            is_fit = is_quiet and self._has_old_test(commit, failures)
            if is_fit and (version := self._silence(commit, tree, failures, _in_turn(_BROKEN, number))):
                return version
            self._unfit.add((path, function.name))
        return None

    def _functions(self, number: int) -> list[tuple[str, Block]]:
        """List the source's functions in an order that is shuffled anew every few commits."""
        found = [
            (path, function)
            for path in filter(is_source, self.copy.names("ls-files", "-z"))
            for function in editing.functions_in(path, self.copy.read(path))
            if (path, function.name) not in self._unfit
        ]
        seed = number // _TURNS_PER_FUNCTION
        return sorted(found, key=lambda pair: random.Random(f"{seed} {pair[0]} {pair[1].name}").random())

    def _failures(self) -> Failures:
        """Run the tests, and find those that failed by the `file:line` of their tracebacks."""
        done = self.copy.run(self.commands.tests, self.commands.timeout)
        output, failures = done.stdout + done.stderr, {}
        for path in filter(is_test_file, self.copy.names("ls-files", "-z")) if done.returncode else ():
            lines = [int(line) - 1 for line in re.findall(re.escape(path) + r'(?::|", line )(\d+)', output)]
            tests = editing.tests_in(path, self.copy.read(path)) if lines else []
            if failed := [test for test in tests if any(test.first <= line < test.end for line in lines)]:
                failures[path] = failed
        return failures

    def _has_old_test(self, commit: Commit, failures: Failures) -> bool:
        for path, failed in failures.items():
            old_text = self.copy.run(["git", "show", f"{commit.id}^:{path}"]).stdout
            if {test.name for test in editing.tests_in(path, old_text)} & {test.name for test in failed}:
                return True
        return False

    def _silence(
        self, commit: Commit, tree: str, failures: Failures, kinds: list[tuple[Kind, Silencing]]
    ) -> Version | None:
        """Silence the failures in the first of these ways after which both commands exit 0."""
        for kind, how in kinds if failures else ():
            self.copy.stage(tree)
            for path, failed in failures.items():
                self.copy.write({path: editing.silence(path, self.copy.read(path), failed, how)})
            version = self.copy.save()
            if self.passes(commit, version):
                return Version(kind, version)
        return None


def _in_turn(choices: list, number: int) -> list:
    """Rotate a list, so that each number starts with the next choice."""
    first = number % len(choices)
    return choices[first:] + choices[:first]
