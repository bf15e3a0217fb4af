"""The rules of proof, in the order of the manual. Each reports what it finds to the inquiry.

Rule 6, that a leaf changes something, is one line of `proving`.
"""

from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

from todo_lint.formats.command.judge import refusal
from todo_lint.proof import git
from todo_lint.proof.files import mentions, switched_off, test_names, without_comments
from todo_lint.proof.forms import Changes
from todo_lint.proof.results import (
    Outcome,
    Outcomes,
    Result,
    broken,
    departed,
    is_empty,
    is_green,
    labels,
    moved_failures,
    ran,
    unnamed_failures,
    without_successor,
)
from todo_lint.proof.runs import Runs, Site
from todo_lint.proof.verdict import Case, Evidence, Fault, Finding, Verdict
from todo_lint.repo.git import GitReader
from todo_lint.repo.settings import Settings, load_settings
from todo_lint.repo.snapshot import Revision


@dataclass
class Inquiry:
    """What the rules share while they judge one case."""

    case: Case
    site: Site
    runs: Runs
    verdict: Verdict = field(default_factory=Verdict)
    checked: dict[str, Result] = field(default_factory=dict)  # each check, with the work
    changes: Changes | None = None  # None without git

    @property
    def evidence(self) -> Evidence:
        return self.verdict.evidence

    def report(self, finding: Finding) -> None:
        """Add a finding, unless the same was found before."""
        said = (finding.fault, finding.command, finding.names)
        if all((other.fault, other.command, other.names) != said for other in self.verdict.findings):
            self.verdict.findings.append(finding)

    def at_claim(self, command: str) -> Result | None:
        """Return how a command stood when the task was claimed, if it was run then."""
        baseline = self.case.baseline
        return baseline.result if baseline and baseline.result.command == command else None

    @cached_property
    def start_has_moved(self) -> bool:
        """Whether the start's source is other than it was at the claim."""
        baseline, start = self.case.baseline, self.case.start
        if not baseline or not baseline.commit or not start:
            return False
        return self.site.source_of(baseline.commit) != self.site.source_of(start)

    def on_start(self, command: str) -> Result | None:
        """Return how a command stands on the start, and measure that only if it is not known."""
        claimed, start = self.at_claim(command), self.case.start
        if not start or (claimed and not self.start_has_moved):
            return claimed
        recall = partial(self.site.memory.any_result, self.site.source_of(start), command)
        while not recall() and self.site.await_start():
            pass
        return recall() or self.on_start_now(command) or claimed

    def on_start_now(self, command: str) -> Result | None:
        """Run a command on the start. None where that cannot be done."""
        start = self.case.start
        result = self.runs.on(start, command, "start") if start else None
        if start and result:
            self.site.memory.keep_result(self.site.source_of(start), result, in_main=False)
        return result


# Rule 1: the measure is the base's, and every change to it is on the record.


def check_measure(inquiry: Inquiry) -> None:
    """Report the commands that were replaced, and the settings of proof that the work changes."""
    case = inquiry.case
    fault = Fault.CORRECTED if case.is_corrected else Fault.SWAPPED
    runs_tests = any(result.reached_runner for result in inquiry.checked.values())
    for number, command in enumerate(case.replaced, 1):
        inquiry.evidence.replaced_checks.append(command)
        old = None if refusal(command) else inquiry.runs.with_work(command, f"old-check{number}")
        # An empty test makes the old check pass, while one such as `grep` is red in its place.
        if not old or not is_green(old) or (case.needs_red and old.reached_runner and not runs_tests):
            inquiry.report(Finding(fault, command))
    if case.replaced_regression:
        inquiry.evidence.replaced_checks.append(case.replaced_regression)
        inquiry.report(Finding(fault, case.replaced_regression))
    if case.start and case.work:
        before, after = (_measure(inquiry.site.reader, tree) for tree in (case.start, case.work))
        # A first test command takes nothing away.
        if names := tuple(name for name in before if before[name] not in (None, after[name])):
            inquiry.report(Finding(Fault.MEASURE_CHANGED, names=names))


def _measure(reader: GitReader, treeish: str) -> dict[str, object]:
    """Return the settings by which later work will be judged."""
    settings = load_settings(Revision(reader, treeish, Settings()).read)
    return {
        "the test command": Revision(reader, treeish, settings).test_command,
        "require-red": settings.require_red,
        "require-review": settings.require_review,
        "test-paths": list(settings.test_paths),
    }


# Rule 2: the check fails without the work.


def check_red(inquiry: Inquiry, changes: Changes) -> None:
    """Run the checks on the start's source with the work's test files, until one fails."""
    evidence = inquiry.evidence
    # Those that name their tests go first, as they give the better evidence.
    results = sorted(inquiry.checked.items(), key=lambda item: not item[1].tests)
    for command, now in results if changes.source else ():
        before = _without_work(inquiry, changes, command)
        if not before:
            return
        outcomes = Outcomes(before)
        earlier = {name: outcomes.of(name, now) for name in sorted(now.named(Outcome.PASSED))}
        absent = [name for name, outcome in earlier.items() if outcome is None]
        if changes.has_inline_tests and absent and not broken(before):
            evidence.not_seen_red += labels(absent, now)
        elif not is_green(before):
            evidence.red_checks.append(command)
            failed = [name for name, outcome in earlier.items() if outcome is Outcome.FAILED]
            evidence.red_to_green += labels(failed, now)
            evidence.red_by_loading += labels(absent, now) if before.unloaded else []
            return
    if not evidence.not_seen_red:
        names = () if changes.source else tuple(change.path for change in changes.tests)
        inquiry.report(Finding(Fault.NOT_RED, " && ".join(inquiry.checked), names))


def _without_work(inquiry: Inquiry, changes: Changes, command: str) -> Result | None:
    """Return how a check ends without the work. A failure that has counted once is not run again."""
    memory = inquiry.site.memory
    source = f"{inquiry.site.source_of(changes.without_work)} for {inquiry.site.source_of(changes.work)}"
    if known := memory.result(source, command, in_main=False):
        return known
    result = inquiry.runs.on(changes.without_work, command, "without-work", should_fail=True)
    if result and not is_green(result):
        memory.keep_result(source, result, in_main=False)
    return result


# Rules 3 and 4: a test cannot just leave, and a red one turns green through source.
# Both are settled by the start's form: the start's test files on the work's source.


def check_old_tests(inquiry: Inquiry, now: Result) -> None:
    """Compare a command's run on the work with its run on the start."""
    before = inquiry.on_start(now.command)
    if not before:
        return
    if before.reached_runner and not now.reached_runner:
        inquiry.report(Finding(Fault.NO_RUNNER, now.command, result=now))
        return
    if before.is_counted or is_empty(before):
        never_run = now.named(Outcome.SKIPPED).difference(before.tests or ())
        _extend(inquiry.evidence.skipped_new, labels(never_run, now))
    if now.is_counted and before.is_counted:
        _check_named(inquiry, before, now)
    elif inquiry.changes and inquiry.changes.tests:
        _check_unnamed(inquiry, inquiry.changes, before, now)
    is_explained = any(finding.fault is Fault.LOST for finding in inquiry.verdict.findings)
    # A test that fails now is for rule 5 to judge.
    had, has = before.passing or 0, (now.passing or 0) + len(now.failures & before.named(Outcome.PASSED))
    if has < had and not is_explained:
        gone = before.named(Outcome.PASSED) - ran(now)
        inquiry.report(Finding(Fault.FEWER, now.command, _sorted(gone), seen_in=(before,), counts=(had, has)))


def _check_named(inquiry: Inquiry, before: Result, now: Result) -> None:
    """Judge a command whose tests have names, test by test."""
    changes, evidence, outcomes = inquiry.changes, inquiry.evidence, Outcomes(now)
    left = departed(before, now).difference(moved_failures(before, now))
    gone = dict.fromkeys(left, before) | _owed_since_claim(inquiry, before, now)
    mended = {name for name in before.failures - gone.keys() if outcomes.of(name, before) is Outcome.PASSED}
    loaded = set(before.unloaded).difference(now.unloaded)
    earlier = tuple(filter(None, (before, inquiry.at_claim(now.command))))
    _extend(evidence.removed, labels(gone, *earlier))
    if not evidence.red_checks:
        _extend(evidence.red_to_green, labels(mended, before))
    if changes and not changes.tests:
        form: Result | None = now
    elif changes and (gone or mended or loaded or changes.edited):
        form = inquiry.runs.on(changes.start_form, now.command, "start-form")
        if form and mended.union(gone) & form.failures:
            form = _without_flaky(inquiry, changes, form)
    else:
        form = None

    lost = _lost(inquiry, gone, before, now, form)
    weakened: set[str] = set()
    if changes and form and form is not now:
        lost |= _swapped_rows(inquiry, changes, before, now, form)
        in_form = Outcomes(form)
        is_whole = form.finished and not form.unloaded
        weakened = {name for name in mended if _falls_short(in_form.of(name, before), is_whole)}
        weakened |= _still_failing_in(loaded, before, form)
        unsure = _failing_for_the_workshop(inquiry, (lost | weakened) & broken(form), before, now)
        lost, weakened = lost - unsure, weakened - unsure
        newly_failing = broken(form) - broken(before) - broken(now)
        evidence.failing_as_they_were += labels(newly_failing, form)
        if hidden := _patched_away(inquiry, changes, newly_failing, form):
            inquiry.report(Finding(Fault.PATCHED, now.command, _sorted(hidden), form))
    if lost:
        result = None if form is now else form
        inquiry.report(
            Finding(Fault.LOST, now.command, _sorted(lost), result, earlier, lacking=inquiry.runs.lacking())
        )
    if weakened:
        inquiry.report(Finding(Fault.WEAKENED, now.command, _sorted(weakened), form, earlier))


def _patched_away(inquiry: Inquiry, changes: Changes, failing: Collection[str], form: Result) -> set[str]:
    """Return the old tests that nobody edited, and that pass only while a new test has replaced some code."""
    if not failing or not changes.edited or any(change.alters_tests for change in changes.edited):
        return set()
    # The other new files stay, as an old test may need one, such as a sample for each format.
    without_fakes = inquiry.runs.again(changes.undoing(changes.edited), form.command, "without-fakes")
    if not (failing := without_fakes.failures.intersection(failing)):
        return set()
    with_new_tests = inquiry.runs.glance(changes.work, form.command, "control")
    return set(failing).intersection(with_new_tests.named(Outcome.PASSED))


def _without_flaky(inquiry: Inquiry, changes: Changes, form: Result) -> Result:
    """Run the start's form once more, and let a test pass that did so either time."""
    again = inquiry.runs.again(changes.start_form, form.command, "start-form-again")
    flaky = form.failures & again.named(Outcome.PASSED)
    _extend(inquiry.evidence.flaky, labels(flaky, form))
    return replace(form, tests={**(form.tests or {}), **dict.fromkeys(flaky, Outcome.PASSED)})


def _falls_short(outcome: Outcome | None, is_whole: bool) -> bool:
    """Say whether a test was seen not to pass, or is missing from a run that left nothing out."""
    return is_whole if outcome is None else outcome is not Outcome.PASSED


def _lost(
    inquiry: Inquiry, gone: dict[str, Result], before: Result, now: Result, form: Result | None
) -> set[str]:
    """Return the tests that left and do not pass in the start's form. Each comes with the run that saw it."""
    # Where the form is the work itself, a function's other parameters cannot speak for one that left.
    in_form = Outcomes(form) if form and form is not now else None
    has_inline_tests = bool(inquiry.changes and inquiry.changes.has_inline_tests)
    is_whole = form is not None and form.finished and not has_inline_tests
    is_whole = is_whole and form is not None and set(form.unloaded) <= set(before.unloaded)
    lost, unseen = set(), set()
    for name, seen_in in gone.items():
        outcome = in_form.of(name, seen_in) if in_form else (now.tests or {}).get(name)
        if _falls_short(outcome, is_whole):
            lost.add(name)
        elif outcome is None:
            unseen.add(name)
    newcomers = now.named(Outcome.PASSED).difference(before.tests or ())
    return lost | without_successor(unseen, newcomers)


def _swapped_rows(inquiry: Inquiry, changes: Changes, before: Result, now: Result, form: Result) -> set[str]:
    """Return the rows of a table that the work broke, and that gave way to rows which say nothing of it.

    A row that was changed with the behaviour has a successor that does not pass without the work.
    """
    replaced = (before.named(Outcome.PASSED) & form.failures).difference(now.tests or ())
    owed = Counter(map(before.function_of, replaced))
    new_rows = {name for name in now.named(Outcome.PASSED) - ran(before) if now.function_of(name) in owed}
    if not new_rows:
        return set()
    without_work = inquiry.runs.glance(changes.without_work, now.command, "without-work")
    successors = Counter(map(now.function_of, new_rows - without_work.named(Outcome.PASSED)))
    short = set(owed - successors) & set(map(now.function_of, new_rows))
    return {name for name in replaced if before.function_of(name) in short}


def _owed_since_claim(inquiry: Inquiry, before: Result, now: Result) -> dict[str, Result]:
    """Return the tests that ran at the claim and no longer do, unless it was the base that took them away."""
    claimed, baseline = inquiry.at_claim(now.command), inquiry.case.baseline
    if not claimed or not baseline or not baseline.commit or claimed is before:
        return {}
    missing = departed(claimed, now) & departed(claimed, before)
    again = inquiry.runs.on(baseline.commit, now.command, "claim") if missing else None
    return dict.fromkeys(missing & departed(claimed, again), claimed) if again else {}


def _still_failing_in(loaded: set[str], before: Result, form: Result) -> set[str]:
    """Judge the tests in files that did not load at the start: return what fails of them in the form."""
    if not loaded:
        return set()
    return (loaded & set(form.unloaded)) | form.failures.difference(before.tests or ())


def _failing_for_the_workshop(inquiry: Inquiry, failing: set[str], before: Result, now: Result) -> set[str]:
    """Return those that fail in the workshop whatever the work did, because it lacks something.

    Only a start that was measured there can show such a test as red, when it never was.
    """
    claimed, work = inquiry.at_claim(now.command), inquiry.case.work
    suspects = (failing & broken(before)) - (broken(claimed) if claimed else set())
    if not suspects or not work or not inquiry.site.holds_work:
        return set()
    if not claimed and inquiry.changes and inquiry.changes.edited:
        return set()
    return suspects & broken(inquiry.runs.glance(work, now.command, "control"))


def _check_unnamed(inquiry: Inquiry, changes: Changes, before: Result, now: Result) -> None:
    """Judge a command whose tests have no names by the start's form, and by the test files' own text."""
    form = inquiry.runs.on(changes.start_form, now.command, "start-form") if changes.edited else None
    if not form or is_green(form) or is_empty(form):
        return
    if not is_green(before) and not is_empty(before):
        # The command may name a file that only the work brings.
        is_new = any(not change.old and change.path in now.command for change in changes.tests)
        if is_green(now) and not is_new:
            inquiry.report(Finding(Fault.WEAKENED, now.command, _sorted(broken(form)), form))
        return
    olds = "\n".join(without_comments(change.old_text or "") for change in changes.edited)
    deleted = [change for change in changes.edited if not change.new]
    names = test_names(olds) | {change.path for change in deleted if not _is_moved(change.old, changes)}
    texts = "\n".join(without_comments(change.new_text or "") for change in changes.tests)
    output = "\n".join(broken(form)) or _output(form)
    named = {name for name in names if mentions(output, name.rpartition("/")[2])}
    left = {name for name in names if not mentions(texts, name)}
    for change in changes.edited:
        left |= switched_off(change.old_text or "", change.new_text or "")
    # If files were only moved, a test that fails where it was is no longer run.
    if all(not change.new and _is_moved(change.old, changes) for change in changes.edited):
        left |= named
    inquiry.evidence.removed += sorted(left)
    inquiry.evidence.failing_as_they_were += labels(broken(form), form) or [now.command]
    # An output that names none of them may be about any.
    if lost := (left & named if named else left):
        inquiry.report(Finding(Fault.LOST, now.command, _sorted(lost), form))


def _is_moved(blob: object, changes: Changes) -> bool:
    return any(change.new == blob for change in changes.tests)


def _output(result: Result) -> str:
    with suppress(OSError):
        return Path(result.log).read_text("utf-8", "replace")
    return result.tail


def _extend(names: list[str], more: list[str]) -> None:
    known = set(names)
    names += [name for name in more if name not in known]


def _sorted(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(names))


# Rule 5: a failure of the regression is excused only if it is seen twice. A flaky one is run again.


def run_regression(inquiry: Inquiry, command: str) -> Result:
    """Run the regression with the work, judge its failures, and return the run that stands."""
    now = inquiry.checked.get(command) or inquiry.runs.with_work(command, "regression")
    if _passes(now):
        return now
    claimed = inquiry.at_claim(command)
    is_old = claimed and _shares(claimed, now) and _shares(inquiry.on_start_now(command) or claimed, now)
    if not is_old and now.status is not None:
        first, now = now, inquiry.runs.with_work(command, "regression-again")
        inquiry.evidence.flaky += labels(broken(first) - broken(now), first)
        if _passes(now):
            inquiry.evidence.flaky = inquiry.evidence.flaky or [command]
            return now
    if finding := _why_not_excused(inquiry, now):
        inquiry.report(finding)
    else:
        inquiry.evidence.excused += labels(broken(now), now)
    return now


def stranded(site: Site, runs: Runs, start: str, failed: Result) -> Finding | None:
    """Find what fails in a task's worktree and passes in the main checkout."""
    if site.is_main or not (site.main / ".git").exists():
        return None
    command, head = failed.command, git.run(site.main, "rev-parse", "HEAD")
    source = site.source_of(git.working_tree(site.main))
    in_main = site.memory.result(source, command, in_main=True)
    if not in_main or not _shares(in_main, failed):
        in_main = site.run(command, "main-checkout", site.main)
        site.memory.keep_result(source, in_main, in_main=True)
    outcomes = Outcomes(in_main)
    names = {name for name in failed.failures if outcomes.of(name, failed) is Outcome.PASSED}
    names |= set(failed.unloaded) - set(in_main.unloaded) if in_main.passing else set()
    if not names and (broken(failed) or not is_green(in_main)):
        return None
    # The main checkout may owe its passes to other source.
    if site.source_of(head) != site.source_of(start) and (same := runs.on(head, command, "main-source")):
        names &= broken(same)
        if not names and (broken(failed) or is_green(same)):
            return None
    return Finding(Fault.STRANDED, command, tuple(sorted(names)), failed)


def _why_not_excused(inquiry: Inquiry, now: Result) -> Finding | None:
    """Return what stands against a regression that failed, or None if its failures are old."""
    case, runs, command = inquiry.case, inquiry.runs, now.command
    claimed, start = inquiry.at_claim(command), inquiry.on_start_now(command)
    reference = start or claimed
    if not reference or not _shares(reference, now):
        names = _new_failures(reference, now) if reference else broken(now)
        return Finding(Fault.RED, command, tuple(sorted(names)), now)
    if case.start and inquiry.site.holds_work and (found := stranded(inquiry.site, runs, case.start, now)):
        return found
    # A start that was seen only in the workshop may have failed for want of a file, but then in another way.
    source = inquiry.site.source_of(case.start) if case.start else ""
    earlier = claimed or inquiry.site.memory.result(source, command, in_main=True)
    lacking = runs.lacking() if inquiry.site.holds_work else ()
    was_seen = not _new_failures(earlier, now) if earlier else not lacking or _fails_alike(reference, now)
    is_seen_now = (start or not case.start) and not _new_failures(reference, now)
    if was_seen and is_seen_now and now.finished and broken(now) and not unnamed_failures(now):
        return None
    return Finding(
        Fault.SHARED, command, tuple(sorted(broken(now))), now, lacking=() if was_seen else lacking
    )


def _passes(result: Result) -> bool:
    return is_green(result) or is_empty(result)


def _new_failures(before: Result, now: Result) -> set[str]:
    outcomes = Outcomes(before)
    failing = {name for name in now.failures if outcomes.of(name, now) is not Outcome.FAILED}
    failing -= set(moved_failures(before, now).values())
    return failing | set(now.unloaded).difference(before.unloaded)


def _fails_alike(before: Result, now: Result) -> bool:
    """Say whether each failure of this run had the same message in an earlier one, wherever it was then."""
    moved = {cause for name, cause in before.causes.items() if name not in broken(now)}
    return all(
        now.causes.get(name) in ({before.causes[name]} if name in before.causes else moved)
        for name in broken(now)
    )


def _shares(before: Result, now: Result) -> bool:
    """Say whether an earlier run failed in every way that this one is known to."""
    if _passes(before) or unnamed_failures(now) > unnamed_failures(before):
        return False
    if (before.finished and not now.finished) or (now.status is None and before.status is not None):
        return False
    new = _new_failures(before, now)
    # A failing test may have been moved.
    moved_away = before.failures.difference(now.tests or ())
    return new.isdisjoint(before.tests or ()) and not without_successor(new, moved_away)
