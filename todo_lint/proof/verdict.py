"""What a proof is asked, and what it answers. `wording` makes the sentences."""

from dataclasses import dataclass, field
from enum import StrEnum

from todo_lint.proof.memory import Baseline
from todo_lint.proof.results import Result


@dataclass(frozen=True)
class Case:
    """One piece of work, and what it is measured by. Without git it has no start and no tree."""

    checks: tuple[str, ...]
    regression: str | None
    start: str | None = None  # the commit that the work is built on
    work: str | None = None  # a tree or a commit
    verified: str | None = None  # for a parent, its branch with its children's work and not its own
    baseline: Baseline | None = None
    needs_red: bool = False
    is_leaf: bool = True
    replaced: tuple[str, ...] = ()  # checks that the task was started with, and has no longer
    replaced_regression: str | None = None
    is_corrected: bool = False  # they were replaced openly


class Fault(StrEnum):
    FORBIDDEN = "forbidden"  # a command must not be run
    RED = "red"  # the check fails, or the work made the regression fail
    SWAPPED = "swapped"  # the regression, or a check that fails, was replaced by hand
    CORRECTED = "corrected"  # the same, but openly
    MEASURE_CHANGED = "measure-changed"
    NOT_RED = "not-red"
    LOST = "lost"
    FEWER = "fewer"
    NO_RUNNER = "no-runner"
    WEAKENED = "weakened"
    PATCHED = "patched"  # an old test passes only because a new one replaces the code under it
    SHARED = "shared"  # the regression fails, and so does the start, but that is no excuse
    STRANDED = "stranded"  # it fails in a worktree, and passes in the main checkout
    ASTRAY = "astray"  # a command in a worktree would import another checkout's code
    NO_CHANGE = "no-change"
    UNFIT = "unfit"  # the workshop cannot run the work, so its runs show nothing


@dataclass(frozen=True)
class Finding:
    fault: Fault
    command: str = ""
    names: tuple[str, ...] = ()  # of tests, files or settings
    result: Result | None = None  # the run to look at
    seen_in: tuple[Result, ...] = ()  # other runs that the names come from
    counts: tuple[int, int] | None = None  # passing tests, before and after
    lacking: tuple[str, ...] = ()  # what the checkout has, and the workshop has not


@dataclass
class Evidence:
    """What a reader of the work should know. It holds labels and counts, never a command's output."""

    red_checks: list[str] = field(default_factory=list)  # commands that fail without the work
    red_to_green: list[str] = field(default_factory=list)
    red_by_loading: list[str] = field(default_factory=list)
    not_seen_red: list[str] = field(default_factory=list)
    passed: int | None = None
    removed: list[str] = field(default_factory=list)
    skipped_new: list[str] = field(default_factory=list)
    edited_files: list[str] = field(default_factory=list)
    failing_as_they_were: list[str] = field(default_factory=list)
    excused: list[str] = field(default_factory=list)
    flaky: list[str] = field(default_factory=list)
    uncounted: list[str] = field(default_factory=list)
    replaced_checks: list[str] = field(default_factory=list)
    runner_settings: list[str] = field(default_factory=list)
    waived: list[str] = field(default_factory=list)
    without_git: bool = False


@dataclass
class Verdict:
    """The work is proved if there is no finding."""

    findings: list[Finding] = field(default_factory=list)
    evidence: Evidence = field(default_factory=Evidence)
    regression: Result | None = None

    @property
    def red(self) -> Finding | None:
        return next((finding for finding in self.findings if finding.fault is Fault.RED), None)
