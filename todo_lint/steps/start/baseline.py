"""Measuring the regression before a task begins, or finding that it need not be."""

from typing import NamedTuple

from todo_lint.formats.tree.model import Task
from todo_lint.proof import git, wording
from todo_lint.proof.memory import Baseline
from todo_lint.proof.results import Result, broken, is_empty, is_green
from todo_lint.proof.rules import stranded
from todo_lint.proof.runs import Astray, Runs
from todo_lint.proof.verdict import Case, Finding
from todo_lint.steps.describe import regression_of
from todo_lint.steps.session import Session
from todo_lint.steps.site import site_for
from todo_lint.steps.start_commit import start_of
from todo_lint.store.transaction import Transaction


class RedStart(NamedTuple):
    """A regression that fails before the work has begun."""

    is_excused: bool  # its failures are known by name, and will not count against the task
    stranded: Finding | None = None  # it fails only for what this worktree lacks, or cannot be run there


class Reading(NamedTuple):
    text: str | None = None  # the item in State
    red: RedStart | None = None


class Measurement:
    """The regression on a task's start. What it shows is kept for the task's proof."""

    def __init__(self, session: Session, txn: Transaction, task: Task, branch: str, checkout: str) -> None:
        self._task_id, self._command = task.id, regression_of(task, txn.files) or ""
        self._site = site_for(session, txn, checkout, task.id)
        self._tip = txn.branches.tip(branch)
        self._start = self._tip and start_of(txn, task, self._tip)

    def recall(self) -> Reading | None:
        """Return the baseline without running anything. None if a run is needed."""
        if not self._start or not self._tip:
            return None
        memory, (source, own) = self._site.memory, map(self._site.source_of, (self._start, self._tip))
        if source == own:
            result = self._valid_here(source)
            return self._keep(result) if result else None
        # The branch has more than the start, so a run here would let that pass for the starting point.
        result = memory.any_result(source, self._command)
        reading = self._keep(result) if result else Reading()
        verified = memory.any_result(own, self._command)
        return _reading(verified) if verified else reading

    def run(self) -> Reading:
        try:
            return self._measure()
        except Astray as astray:
            return Reading(red=RedStart(False, astray.finding))

    def _measure(self) -> Reading:
        site, start = self._site, self._start
        source = start and site.source_of(git.working_tree(site.checkout))
        result = site.run(self._command, "baseline")
        if not start or not source:
            return self._keep(result)
        site.memory.keep_result(source, result, in_main=site.is_main)
        if source != site.source_of(start):
            return Reading()
        reading = self._keep(result)
        if is_green(result) or is_empty(result):
            return reading
        with Runs(site, Case((), None, start, start)) as runs:
            finding = stranded(site, runs, start, result)
        return Reading(reading.text, RedStart(False, finding)) if finding else reading

    def _valid_here(self, source: str) -> Result | None:
        """Return a stored result that holds in this checkout. A worktree may lack what the main one has."""
        in_main, in_worktree = (
            self._site.memory.result(source, self._command, in_main=place) for place in (True, False)
        )
        if in_main and self._site.is_main:
            return in_main
        if in_worktree and (is_green(in_worktree) or is_empty(in_worktree)):
            return in_worktree
        is_same = in_main and in_worktree and broken(in_main) and broken(in_worktree) == broken(in_main)
        return in_worktree if is_same else None

    def _keep(self, result: Result) -> Reading:
        self._site.memory.keep_baseline(self._task_id, Baseline(self._start, result))
        return _reading(result)


def _reading(result: Result) -> Reading:
    is_red = not result.succeeded and not is_empty(result)
    red = RedStart(is_excused=result.finished and bool(broken(result))) if is_red else None
    return Reading(wording.baseline_text(result), red)
