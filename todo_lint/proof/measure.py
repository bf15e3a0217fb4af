"""Rule 1: the measure is the base's, and every change to it is on the record."""

from todo_lint.formats.command.judge import refusal
from todo_lint.proof.inquiry import Inquiry
from todo_lint.proof.outcomes import is_green
from todo_lint.proof.verdict import Fault, Finding
from todo_lint.repo.git import GitReader
from todo_lint.repo.settings import Settings, load_settings
from todo_lint.repo.snapshot import Revision

TEST_COMMAND = "the test command"


def check(inquiry: Inquiry) -> None:
    case = inquiry.case
    fault = Fault.CORRECTED if case.is_corrected else Fault.SWAPPED
    for number, command in enumerate(case.replaced, 1):
        inquiry.evidence.replaced_checks.append(command)
        if refusal(command) or not is_green(inquiry.runs.with_work(command, f"old-check{number}")):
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
        TEST_COMMAND: Revision(reader, treeish, settings).test_command,
        "require-red": settings.require_red,
        "require-review": settings.require_review,
        "test-paths": list(settings.test_paths),
    }
