"""The sentences for findings and evidence, which the helper, its commits and `todo-lint verify` share.

Only `output_of` quotes a command's output. It is for the terminal, and never for anything that is stored.
"""

from collections.abc import Sequence

from todo_lint.formats.command.judge import refusal
from todo_lint.formats.markdown import code
from todo_lint.proof.results import Result, broken, is_empty, labels, unnamed_failures
from todo_lint.proof.verdict import Evidence, Fault, Finding

_LONGEST_NAME = 90
_MEND_WORKTREE = "name the ignored files that tests need in .worktreeinclude, or use the `setup` setting"
_MENDS = {
    Fault.RED: "fix it",
    Fault.SWAPPED: "put it back, or correct it on the record with `todo-flow edit ID --run COMMAND`",
    Fault.CORRECTED: "make the old command pass too, and keep a check that runs tests",
    Fault.MEASURE_CHANGED: "make that change apart from the task",
    Fault.NOT_RED: "write a test that fails without the change to the source, and see that the check runs it",
    Fault.LOST: "bring those tests back as they were, and make them pass",
    Fault.FEWER: "bring back the tests that were removed or skipped",
    Fault.NO_RUNNER: "make the command run its tests again",
    Fault.WEAKENED: "restore those tests, and make them pass by changing the source",
    Fault.PATCHED: "have each new test undo what it replaces, and make the old ones pass through the source",
    Fault.SHARED: "mend that failure, or wait until the base has",
    Fault.STRANDED: _MEND_WORKTREE,
    Fault.ASTRAY: (
        "have the script take `python` from PATH, or else use no -I, -E or `env -i` and keep the old search "
        "path, as in PYTHONPATH=tests:$PYTHONPATH; commit that on the base, and merge the base in"
    ),
    Fault.NO_CHANGE: "do the work; if none is needed, drop the task",
    Fault.UNFIT: _MEND_WORKTREE,
}


def _listed(names: Sequence[str], most: int = 5) -> str:
    """Join the first few names, each on one short line."""
    names = list(dict.fromkeys(names))
    shown = ["".join(filter(str.isprintable, " ".join(name.split()))) for name in names[:most]]
    shown = [name if len(name) <= _LONGEST_NAME else "…" + name[1 - _LONGEST_NAME :] for name in shown]
    return ", ".join(shown) + (f" and {len(names) - most} more" if len(names) > most else "")


def broken_tests(result: Result) -> str:
    """Name the first few tests that failed in a run, and files that did not load."""
    return _listed(labels(broken(result), result))


def ending(result: Result) -> str:
    """Say how a command that is not green ended."""
    if result.status is None:
        return "timed out"
    if is_empty(result):
        return "ran no test" + (f" (exit {result.status})" if result.status else "")
    if result.status:
        return f"failed with exit {result.status}"
    if failed := len(broken(result)) + unnamed_failures(result):
        return f"exited 0, but {failed} of its tests failed"
    return "exited 0 before its tests had finished"


def found(finding: Finding) -> str:
    """Say what a rule found, in one line."""
    runs = (*filter(None, [finding.result]), *finding.seen_in)
    command, names = (
        code(finding.command),
        _listed(labels(finding.names, *runs) if runs else finding.names, 10),
    )
    failure = f"{command} {ending(finding.result)}" if finding.result else command
    failure += f" ({names})" if names else ""
    match finding.fault:
        case Fault.FORBIDDEN:
            flaw = refusal(finding.command)
            return f"{flaw.code}: {command} will not be run: {flaw.message}" if flaw else command
        case Fault.RED:
            return failure
        case Fault.SWAPPED:
            return f"the task was started with {command}, which was replaced by hand"
        case Fault.CORRECTED:
            return f"{command} was replaced after the task was started"
        case Fault.MEASURE_CHANGED:
            return f"the work changes {names}"
        case Fault.NOT_RED:
            why = f"as all that changed counts as tests: {names}" if names else "so it proves nothing of it"
            return f"{command} passes without the work, {why}"
        case Fault.LOST:
            return (
                f"tests were removed, skipped or deselected, and are not seen to pass as they were: {names}"
            )
        case Fault.FEWER:
            before, after = finding.counts or (0, 0)
            return f"{after} tests pass, fewer than the start's {before}" + (
                f"; gone: {names}" if names else ""
            )
        case Fault.NO_RUNNER:
            return f"{command} reaches a test runner without the work, and none with it"
        case Fault.WEAKENED:
            return f"what failed at the start passes only because test files changed: {names or command}"
        case Fault.PATCHED:
            return f"old tests fail on the new source, unless the new tests are loaded too: {names}"
        case Fault.SHARED:
            is_whole = finding.result and finding.result.finished and finding.names
            doubt = "was not seen to before the work began" if is_whole else "that may hide other failures"
            return f"{failure}; the start fails too, but {doubt}"
        case Fault.STRANDED:
            return f"{failure} in this worktree, and that passes in the main checkout"
        case Fault.ASTRAY if finding.names[1:]:
            return (
                f"{command} tests the copy of the project that is installed in {finding.names[0]}, which "
                f"differs from the code to be tested in {_listed(finding.names[1:])}"
            )
        case Fault.ASTRAY:
            return (
                f"{command} would test other code than this checkout's, which is installed in "
                f"{finding.names[0]}: it starts that Python in a way that cannot be redirected"
            )
        case Fault.NO_CHANGE:
            return "the work changes nothing besides the backlog files"
        case Fault.UNFIT:
            return f"nothing can be proved in a new worktree: there, with the work, {failure}"


def mend(finding: Finding) -> str:
    """Say what to do about a finding."""
    if finding.fault is Fault.FORBIDDEN and (flaw := refusal(finding.command)):
        return flaw.hint
    if finding.lacking and finding.fault is Fault.SHARED:
        return _MEND_WORKTREE
    if finding.fault is Fault.ASTRAY and finding.names[1:]:
        return "install the project with `pip install -e .`, or have the command install it before it tests"
    return _MENDS[finding.fault]


def output_of(finding: Finding) -> list[str]:
    """Return the end of the output of a run whose failure is the finding."""
    is_failure = finding.fault in (Fault.RED, Fault.UNFIT, Fault.STRANDED, Fault.SHARED)
    return finding.result.last_lines(20) if finding.result and is_failure else []


def pointers(finding: Finding) -> list[str]:
    """Say where to look into a finding."""
    lines = [f"a new worktree lacks: {_listed(finding.lacking, 10)}"] if finding.lacking else []
    return [*lines, f"log: {finding.result.log}"] if finding.result else lines


def evidence_lines(evidence: Evidence) -> list[str]:
    """Return the few lines that a reader of the work is shown."""
    has_names = evidence.red_to_green or evidence.red_by_loading
    parts = {
        "Red to green": _listed(evidence.red_to_green) if has_names else _commands(evidence.red_checks),
        "Red only by failing to load": _listed(evidence.red_by_loading),
        "Not seen red": _listed(evidence.not_seen_red),
        "Tests that pass": "" if evidence.passed is None else str(evidence.passed),
        "Removed or skipped": _listed(evidence.removed),
        "New, and skipped": _listed(evidence.skipped_new),
        "Edited test files": _listed(evidence.edited_files),
        "Failing as they were before the edit": _listed(evidence.failing_as_they_were, 20),
        "Excused, as the start fails them too": _listed(evidence.excused),
        "Flaky": _listed(evidence.flaky),
        "Uncounted, and judged by exit status": _commands(evidence.uncounted),
        "Replaced after the start": _commands(evidence.replaced_checks),
        "Runner settings changed": _listed(evidence.runner_settings),
        "Without git": "nothing was run on the old source" if evidence.without_git else "",
        "Waived": "; ".join(evidence.waived),
    }
    return [f"{name}: {value}" for name, value in parts.items() if value]


def lines_for_parent(task_id: str, lines: Sequence[str]) -> list[str]:
    """Return those of a child's evidence lines that its parent's own proof would not show again."""
    kept = ("Red ", "Not seen red", "Replaced ", sign_off(""))
    return [f"{task_id}: {line}" for line in lines if line.startswith(kept)]


def sign_off(what: str) -> str:
    """Return the evidence of a manual task."""
    return f"Signed off: {what}"


def baseline_text(result: Result) -> str:
    """Return the `baseline` item of a task's State."""
    if result.succeeded and result.passing:
        return f"{result.passing} passing"
    if result.succeeded or is_empty(result):
        return "none"
    names = _listed([name.replace(", ", ",") for name in labels(broken(result), result)], 10)
    return "red: " + (names or ("timeout" if result.status is None else f"exit {result.status}"))


def _commands(commands: Sequence[str]) -> str:
    return ", ".join(f"`{command}`" for command in commands)
