"""Where each run of a proof happens, and when its result counts."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from todo_lint.proof import running
from todo_lint.proof.environment import variables
from todo_lint.proof.interpreters import declared_entry_points, out_of_reach, take_stale_copy
from todo_lint.proof.memory import Memory
from todo_lint.proof.results import Result, broken, is_green
from todo_lint.proof.verdict import Case, Fault, Finding
from todo_lint.proof.workshop import Workshop, open_workshop
from todo_lint.repo.git import GitReader
from todo_lint.repo.settings import Settings
from todo_lint.repo.source import source_id

# Without the work, a check hangs once it takes this many times as long as with it, and at least so long.
_HANG_FACTOR, _HANG_SECONDS = 10, 60


class Astray(Exception):
    """A command would test another checkout's code, or did test a copy that differs in some `files`."""

    def __init__(self, command: str, place: str, *files: str) -> None:
        self.finding = Finding(Fault.ASTRAY, command, (place, *files))


@dataclass(frozen=True)
class Site:
    """The clone in which a proof is made."""

    checkout: Path
    main: Path  # the main checkout, or the git folder of a bare clone
    notes: Path  # the folder for logs, locks and results
    reader: GitReader
    settings: Settings  # the base's
    environment: Mapping[str, str]
    label: str  # begins the names of the logs
    holds_work: bool = True  # if the checkout does not, the work is run in the workshop too
    echo: Callable[[str], object] | None = None
    heartbeat: Callable[[], object] | None = None
    # Waits a moment for another process that is measuring the start. False if there is none.
    await_start: Callable[[], bool] = lambda: False
    exclusively: Callable[[], AbstractContextManager[object]] = nullcontext
    around_run: Callable[[Path], AbstractContextManager[object]] = nullcontext  # in a checkout of the user's

    @property
    def is_main(self) -> bool:
        return self.checkout == self.main

    @cached_property
    def memory(self) -> Memory:
        return Memory(self.notes, self.environment)

    @cached_property
    def _variables(self) -> dict[Path, dict[str, str]]:
        """Each folder's environment. It is kept, as working it out may start a Python."""
        return {}

    def source_of(self, treeish: str) -> str:
        return source_id(self.reader, self.settings, treeish)

    def run(self, command: str, name: str, folder: Path | None = None, limit: float = math.inf) -> Result:
        """Run a command in the checkout or in another, with a log of this name. Raises Astray."""
        folder = folder or self.checkout
        if folder not in self._variables:
            self._variables[folder] = variables(folder, self.main, self.environment)
        # The setup may bring what a search path is to lead to.
        environment = (
            self._variables.pop(folder) if command == self.settings.setup else self._variables[folder]
        )
        prefix = command != self.settings.setup and out_of_reach(command, folder.resolve(), environment)
        if prefix:
            raise Astray(command, prefix)
        if self.echo:
            self.echo(f"$ {command}\n" if folder == self.checkout else f"{folder}$ {command}\n")
        take_stale_copy(environment)  # that of a run by hand
        with (
            self.around_run(folder) if folder in (self.checkout, self.main) else nullcontext(),
            declared_entry_points(folder.resolve(), environment),
        ):
            result = running.run(
                command,
                folder,
                log=self.notes / "logs" / f"{self.label}-{name}.log",
                timeout=min(self.settings.timeout, limit),
                environment=environment,
                echo=self.echo,
                heartbeat=self.heartbeat,
            )
        if command != self.settings.setup and (stale := take_stale_copy(environment)):
            raise Astray(command, *stale)
        return result


class Runs:
    """The runs of one proof. Use it in a `with` block, for which it holds the workshop once it needs one."""

    def __init__(self, site: Site, case: Case) -> None:
        self._site, self._case = site, case
        self._stack = ExitStack()
        self._controlled: set[str] = set()  # commands that have passed in the workshop with the work
        self._trees: set[str] = set()  # those that it has held since it was last emptied
        self._renewals = 0
        self._results: dict[tuple[str, str], Result] = {}
        self._seconds: dict[str, float] = {}  # the longest that each command took with the work
        self.unfit: Finding | None = None  # why the workshop's runs do not count

    def __enter__(self) -> "Runs":
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def with_work(self, command: str, name: str) -> Result:
        """Run a command on the work."""
        if self._site.holds_work or not self._case.work:
            with self._timing(command):
                return self._site.run(command, name)
        if command in self._case.checks:
            return self._control(command, name)
        return self._run(self._case.work, command, name)

    def on(self, tree: str, command: str, name: str, *, should_fail: bool = False) -> Result | None:
        """Run a command on other files. None if the run does not count, and `unfit` then says why.

        A missing dependency looks like a failure, so one counts only once the check has passed in the same
        place with the work. If a run that should fail does not, what earlier runs built is removed first.
        """
        if (tree, command) in self._results:
            return self._results[tree, command]
        if self.unfit:
            return None
        limit = self._patience(command) if should_fail else math.inf
        result = self._run(tree, command, name, limit)
        if not is_green(result):
            renewals = self._renewals
            if not self._is_fit(command, result):
                return None
            # The time may have gone into a first build, and the setup may fail on these files alone.
            was_cold = result.status is None and limit < self._site.settings.timeout
            if self._renewals > renewals or was_cold or result.command != command:
                result = self._run(tree, command, name, self._patience(command) if should_fail else math.inf)
        if should_fail and is_green(result) and self._renew(tree):
            result = self._run(tree, command, name)
        self._results[tree, command] = result
        return result

    def glance(self, tree: str, command: str, name: str) -> Result:
        """Run a command on other files for what it reaches, and not for whether it passes."""
        return self._results.get((tree, command)) or self._run(tree, command, name)

    def again(self, tree: str, command: str, name: str) -> Result:
        """Repeat a run on other files, to see whether its failures recur."""
        return self._run(tree, command, name)

    def lacking(self) -> tuple[str, ...]:
        """Return what the checkout has and the workshop has not, if that was used."""
        return tuple(self._workshop.lacking()) if self._trees else ()

    def _is_fit(self, command: str, failed: Result) -> bool:
        """Say whether the workshop can run the work, as far as a command that failed there needs it to."""
        checks = self._case.checks
        for check in [command] if command in checks else checks:
            if check not in self._controlled and not is_green(result := self._control(check, "control")):
                return self._give_up(result)
        # The check may need less than the regression does.
        if command not in self._controlled and failed.passing == 0 and broken(failed):
            result = self._run(self._case.work or "", command, "control")
            if not result.passing and broken(failed) <= broken(result):
                return self._give_up(result)
            self._controlled.add(command)
        return True

    def _give_up(self, result: Result) -> bool:
        names = tuple(sorted(broken(result)))
        self.unfit = Finding(Fault.UNFIT, result.command, names, result, lacking=self.lacking())
        return False

    def _control(self, command: str, name: str) -> Result:
        work = self._case.work or ""
        with self._timing(command):
            result = self._run(work, command, name)
            # If it passed in the checkout, even what was borrowed from there may be out of date.
            if not is_green(result) and self._renew(work, is_suspect=self._site.holds_work):
                result = self._run(work, command, name)
        if is_green(result):
            self._controlled.add(command)
        return result

    @contextmanager
    def _timing(self, command: str) -> Iterator[None]:
        began = time.monotonic()
        yield
        self._seconds[command] = max(self._seconds.get(command, 0), time.monotonic() - began)

    def _patience(self, command: str) -> float:
        return max(_HANG_SECONDS, _HANG_FACTOR * self._seconds.get(command, math.inf))

    def _renew(self, tree: str, *, is_suspect: bool = False) -> bool:
        """Empty the workshop, unless nothing in it can have come from other files than these."""
        is_new = self._trees == {tree}
        if is_new or not (is_suspect or self._site.settings.setup or self._workshop.has_residue()):
            return False
        self._workshop.empty()
        self._trees = {tree}
        self._renewals += 1
        return True

    def _run(self, tree: str, command: str, name: str, limit: float = math.inf) -> Result:
        """Run a command in the workshop. If the `setup` command fails, that is the result."""
        site, workshop = self._site, self._workshop
        workshop.hold(tree)
        self._trees.add(tree)
        if site.settings.setup and not workshop.is_set_up:
            setup = site.run(site.settings.setup, "proof-setup", workshop.folder)
            if not setup.succeeded:
                return setup
            workshop.mark_set_up()
        return site.run(command, name, workshop.folder, limit)

    @cached_property
    def _workshop(self) -> Workshop:
        site = self._site
        opening = open_workshop(
            site.checkout, site.main, site.notes / "proof", self._case.start or "HEAD", site.exclusively
        )
        workshop = self._stack.enter_context(opening)
        if workshop.is_warm:
            self._trees.add("")  # whichever an earlier proof left
        return workshop
