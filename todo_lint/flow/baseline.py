"""How the regression stood before a task began."""

from __future__ import annotations

from todo_lint.flow.claims import subject
from todo_lint.store import objects

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.flow.shell import Run
    from todo_lint.store.clone import Clone
    from todo_lint.store.view import View

NONE, _RED = "none", "red: "
_LONGEST_LIST = 20_000  # characters of failing tests in one State line


class Baseline:
    """`text` is the State item. A red one has no room for the count, so the start commit keeps that."""

    def __init__(self, text: str, passed: int = 0) -> None:
        self.text = text
        self.is_red = text.startswith(_RED)
        self.failures = set(text.removeprefix(_RED).split(", ")) if self.is_red else set()
        count = text.partition(" ")[0]
        self.passed = int(count) if count.isdecimal() else passed

    @classmethod
    def of(cls, run: Run) -> Baseline:
        counts = run.counts
        if run.status == 0 and counts and counts.passed:
            return cls(f"{counts.passed} passing")
        if run.status == 0 or (run.status and run.found_no_test):
            return cls(NONE)
        names = ", ".join(failures_of(run))
        names = names if len(names) <= _LONGEST_LIST else names[:_LONGEST_LIST].rpartition(", ")[0]
        reason = "timeout" if run.status is None else f"exit {run.status}"
        return cls(_RED + (names or reason), counts.passed if counts else 0)

    @classmethod
    def parse(cls, stored: str) -> Baseline:
        passed, _, text = stored.partition(" ")
        return cls(text, int(passed))

    def __str__(self) -> str:
        return f"{self.passed} {self.text}"

    def excuses(self, run: Run) -> bool:
        """Whether every failure of this run is named, and was there before."""
        now = failures_of(run)
        named = run.counts is not None and len(now) >= run.counts.failed
        # A pytest that cannot collect one file runs none of the others.
        finished = run.status is not None and "Interrupted: " not in run.output[-2000:]
        return finished and named and bool(now) and self.failures.issuperset(now)


def failures_of(run: Run) -> list[str]:
    """The failing tests, spelled so that a State line can list them."""
    return [" ".join(name.split()).replace(", ", ",") for name in run.counts.failures] if run.counts else []


def recall(clone: Clone, source: str, command: str) -> Baseline | None:
    stored = clone.recall("baselines", _key(source, command))
    return Baseline.parse(stored) if stored else None


def remember(clone: Clone, source: str, run: Run) -> None:
    if run.status is not None:
        clone.remember(str(Baseline.of(run)), "baselines", _key(source, run.command))


def first_start(view: View, task_id: str, branch: str, upstream: str) -> Baseline | None:
    """The baseline with which the task first started on this branch."""
    pattern = f"--grep=^{subject('start', task_id)}$"
    tips = view.require_tip(branch), f"^{view.require_tip(upstream)}"
    layout = "--format=%H %(trailers:key=Passing,valueonly,separator=%x20)"
    rows = (view.clone.git.ask("log", "--basic-regexp", pattern, layout, *tips, "--") or "").splitlines()
    for commit, _, passed in (row.partition(" ") for row in reversed(rows)):
        task = view.at(commit).tree.by_id.get(task_id)
        if task and "baseline" in task.state:
            return Baseline(task.state["baseline"], int(passed or 0))
    return None


def has_own_work(view: View, branch: str, upstream: str) -> bool:
    """Whether the branch has source changes, which a baseline taken now would count as the starting point."""
    tip = view.require_tip(branch)
    fork = objects.merge_base(view.clone, tip, view.require_tip(upstream))
    return fork != tip and (
        not fork or objects.source_id(view.clone, fork) != objects.source_id(view.clone, tip)
    )


def _key(source: str, command: str) -> str:
    import hashlib

    return hashlib.sha256(f"{source} {command}".encode()).hexdigest()[:32]
