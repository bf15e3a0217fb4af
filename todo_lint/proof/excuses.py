"""Rule 5: a failure of the regression is excused only if it is seen twice. A flaky one is run again."""

from todo_lint.proof import git
from todo_lint.proof.inquiry import Inquiry
from todo_lint.proof.outcomes import Outcomes, broken, is_empty, is_green, unnamed_failures, without_successor
from todo_lint.proof.results import Outcome, Result, labels
from todo_lint.proof.runs import Runs, Site
from todo_lint.proof.verdict import Fault, Finding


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
