"""Rules 3 and 4: a test cannot just leave, and a red one turns green through source.

Both are settled by the start's form: the start's test files on the work's source.
"""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from todo_lint.proof import written
from todo_lint.proof.forms import Changes
from todo_lint.proof.inquiry import Inquiry
from todo_lint.proof.outcomes import Outcomes, broken, departed, is_empty, is_green, ran, without_successor
from todo_lint.proof.results import Outcome, Result, labels
from todo_lint.proof.verdict import Fault, Finding


def check(inquiry: Inquiry, now: Result) -> None:
    """Compare a command's run on the work with its run on the start."""
    before = inquiry.on_start(now.command)
    if not before:
        return
    if before.reached_runner and not now.reached_runner:
        inquiry.report(Finding(Fault.NO_RUNNER, now.command, result=now))
        return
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
    changes, evidence, outcomes = inquiry.changes, inquiry.evidence, Outcomes(now)
    gone = dict.fromkeys(departed(before, now), before) | _owed_since_claim(inquiry, before, now)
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
        evidence.failing_as_they_were += labels(broken(form) - broken(before) - broken(now), form)
    if lost:
        result = None if form is now else form
        inquiry.report(
            Finding(Fault.LOST, now.command, _sorted(lost), result, earlier, lacking=inquiry.runs.lacking())
        )
    if weakened:
        inquiry.report(Finding(Fault.WEAKENED, now.command, _sorted(weakened), form, earlier))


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
    form = inquiry.runs.on(changes.start_form, now.command, "start-form")
    if not form or is_green(form) or is_empty(form) or not changes.edited:
        return
    if not is_green(before) and not is_empty(before):
        # The command may name a file that only the work brings.
        is_new = any(not change.old and change.path in now.command for change in changes.tests)
        if is_green(now) and not is_new:
            inquiry.report(Finding(Fault.WEAKENED, now.command, _sorted(broken(form)), form))
        return
    names = {name for change in changes.edited for name in written.test_names(change.old_text or "")}
    names |= {
        change.path for change in changes.edited if not change.new and not _is_moved(change.old, changes)
    }
    texts = "\n".join(change.new_text or "" for change in changes.tests)
    left = {name for name in names if not written.mentions(texts, name)}
    output = "\n".join(broken(form)) or _output(form)
    named = {name for name in names if written.mentions(output, name.rpartition("/")[2])}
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
