"""Proving a piece of work: its checks, the regression, and then the rules."""

import glob
import posixpath
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from todo_lint.formats.command.calls import flatten, take_apart
from todo_lint.formats.command.judge import refusal
from todo_lint.formats.command.runners import runner_of, runs_tests
from todo_lint.proof import git, rules
from todo_lint.proof.files import Role, defines_only_tests, is_check_script, role_of
from todo_lint.proof.forms import Changes
from todo_lint.proof.results import Result, broken, is_green, ran
from todo_lint.proof.rules import Inquiry
from todo_lint.proof.runs import Astray, Runs, Site
from todo_lint.proof.verdict import Case, Fault, Finding, Verdict
from todo_lint.repo.git import native
from todo_lint.repo.untracked import without_caches


def prove(case: Case, site: Site) -> Verdict:
    """Run what the rules need, and return what they found. A red command ends it at once."""
    for command in (*case.checks, case.regression):
        if command and refusal(command):
            return Verdict([Finding(Fault.FORBIDDEN, command)])
    if not case.work:  # without git, any source may have changed
        names = (path.relative_to(site.checkout).as_posix() for path in site.checkout.rglob("*.py"))
        _drop_bytecode(site.checkout, without_caches(str(site.checkout), names))
    elif site.holds_work and case.start:
        _drop_bytecode(site.checkout, git.differences(site.checkout, case.start, case.work))
    with Runs(site, case) as runs:
        inquiry = Inquiry(case, site, runs)
        try:
            _run_commands(inquiry)
            if not inquiry.verdict.red:
                _apply_rules(inquiry)
                if runs.unfit:
                    inquiry.report(runs.unfit)
        except Astray as astray:
            return Verdict([astray.finding])
        return inquiry.verdict


def _drop_bytecode(checkout: Path, changed: Iterable[str]) -> None:
    """Remove what Python compiled of these files. It misses an edit that keeps their size and second."""
    for path in (checkout / native(name) for name in changed if name.endswith(".py")):
        for compiled in path.parent.glob(f"__pycache__/{glob.escape(path.stem)}.*.pyc"):
            compiled.unlink(missing_ok=True)


def _run_commands(inquiry: Inquiry) -> None:
    case, verdict = inquiry.case, inquiry.verdict
    for number, command in enumerate(case.checks, 1):
        result = inquiry.checked[command] = inquiry.runs.with_work(command, f"check{number}")
        if not is_green(result):
            names = tuple(sorted(broken(result)))
            inquiry.report(Finding(Fault.RED, result.command, names, result, lacking=inquiry.runs.lacking()))
            return
    if case.regression:
        verdict.regression = rules.run_regression(inquiry, case.regression)
        verdict.evidence.passed = verdict.regression.passing


def _apply_rules(inquiry: Inquiry) -> None:
    case, site, evidence, regression = (
        inquiry.case,
        inquiry.site,
        inquiry.evidence,
        inquiry.verdict.regression,
    )
    results = {**inquiry.checked, **({regression.command: regression} if regression else {})}
    evidence.uncounted = [command for command, result in results.items() if not result.is_counted]
    rules.check_measure(inquiry)
    if case.start and case.work:
        changes = Changes(
            site.reader, site.settings, case.start, case.work, set(_files_of_checks(inquiry, case.work))
        )
        inquiry.changes = changes
        evidence.edited_files = [
            change.path for change in changes.edited if change.role is Role.TEST and change.new
        ]
        evidence.runner_settings = [
            change.path for change in changes.tests if change.role is Role.RUNNER_SETTINGS
        ]
        if case.is_leaf and not changes.files:
            inquiry.report(Finding(Fault.NO_CHANGE))
        elif case.needs_red and site.settings.require_red:
            rules.check_red(inquiry, changes)
        for result in inquiry.checked.values():
            if result is not regression:
                _compare_check(inquiry, changes, result)
    else:
        evidence.without_git = True
    # A run that was cut short has a finding already, and would seem to have lost every later test.
    is_shared = any(finding.fault in (Fault.SHARED, Fault.STRANDED) for finding in inquiry.verdict.findings)
    if regression and (regression.finished or not is_shared):
        rules.check_old_tests(inquiry, regression)
        _compare_with_children(inquiry, regression)


def _compare_with_children(inquiry: Inquiry, regression: Result) -> None:
    """Apply rules 3 and 4 to what a parent's own work did to the tests that its children brought."""
    case, site = inquiry.case, inquiry.site
    if case.verified and case.work and case.verified != case.start:
        changes = Changes(site.reader, site.settings, case.verified, case.work)
        if changes.edited:
            own = replace(case, start=case.verified, baseline=None)
            rules.check_old_tests(
                Inquiry(own, site, inquiry.runs, inquiry.verdict, changes=changes), regression
            )


def _files_of_checks(inquiry: Inquiry, work: str) -> Iterator[str]:
    """Yield the files that the checks show to be tests, though no convention may say so."""
    for command, result in inquiry.checked.items():
        programs = (posixpath.normpath(segment.call.typed) for segment in flatten(take_apart(command)))
        yield from filter(is_check_script, programs)
        for path in {result.file_of(name) for name in ran(result)}:
            if path.endswith(".py") and role_of(path) is Role.SOURCE:
                text = (inquiry.site.reader.read(f"{work}:{path}") or b"").decode(errors="replace")
                yield from [path] if defines_only_tests(text) else []


def _compare_check(inquiry: Inquiry, changes: Changes, now: Result) -> None:
    """Apply rules 3 and 4 to a check, as far as the regression does not answer for it."""
    regression, command = inquiry.verdict.regression, now.command
    if now.tests:
        is_covered = regression is not None and ran(now) <= ran(regression)
        is_at_stake = bool(changes.edited) and not is_covered
    else:
        is_at_stake = any(change.old and change.path in command for change in changes.edited)
    if is_at_stake:
        rules.check_old_tests(inquiry, now)
    elif not now.reached_runner and changes.files and _may_run_tests(command):
        tree = changes.start if changes.edited else changes.without_work
        if inquiry.runs.glance(tree, command, "without-work").reached_runner:
            inquiry.report(Finding(Fault.NO_RUNNER, command, result=now))


def _may_run_tests(command: str) -> bool:
    return any(runs_tests(segment.call, runner_of(segment)) for segment in flatten(take_apart(command)))
