"""Rule 2: the check fails without the work."""

from todo_lint.proof.forms import Changes
from todo_lint.proof.inquiry import Inquiry
from todo_lint.proof.outcomes import Outcomes, broken, is_green
from todo_lint.proof.results import Outcome, Result, labels
from todo_lint.proof.verdict import Fault, Finding


def check(inquiry: Inquiry, changes: Changes) -> None:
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
