"""How the regression stood before a task began."""

from __future__ import annotations

from todo_lint.formats.tree.model import ACTIVE
from todo_lint.store import objects
from todo_lint.store.view import HEADS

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

    def no_looser_than(self, other: Baseline | None) -> Baseline | None:
        """The higher count, and only the failures that both know."""
        passed = max(self.passed, other.passed if other else 0)
        if failures := sorted(self.failures & (other.failures if other else set())):
            return Baseline(_RED + ", ".join(failures), passed)
        if passed:
            return Baseline(f"{passed} passing")
        return other if other and other.text == self.text else None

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


def last_start(view: View, task_id: str, branch: str, upstream: str) -> tuple[str | None, Baseline | None]:
    """The commit that last started the task on this branch, and its baseline. `task_id` is a pattern.

    The start commits are read, and not the State line, which the agent under test can edit.
    """
    pattern = f"--grep=^chore\\(backlog\\): (start|resume) {task_id}$"
    tips = view.require_tip(branch), f"^{view.require_tip(upstream)}"
    layout = "--format=%H %s %(trailers:key=Passing,valueonly,separator=%x20)"
    for row in view.clone.ask(
        "log", "--topo-order", "--extended-regexp", pattern, layout, *tips, "--"
    ).splitlines():
        commit, _, _, started, *passed = row.split()
        task = view.at(commit).tree.by_id.get(started)
        if task and task.marker == ACTIVE:
            text = task.state.get("baseline")
            return commit, Baseline(text, int(passed[0]) if passed else 0) if text else None
    return None, None


def trusted(view: View, root_id: str, branch: str, measured: Baseline) -> Baseline | None:
    """Unverified work on the branch must not pass for the starting point, with its failures and deletions."""
    if not view.clone.has_git or not has_own_work(view, branch, view.base):
        return measured
    if view.clone.recall("verified", root_id) == objects.source_id(view.clone, view.require_tip(branch)):
        return measured
    _, earlier = last_start(view, f"{root_id}[.0-9]*", branch, view.base)
    return measured.no_looser_than(earlier)


def gained_on_base(clone: Clone, start: str, branch: str, command: str) -> int:
    """How many passing tests came in with merges of the base since the start, where both counts are known."""
    forks = [objects.merge_base(clone, commit, HEADS + clone.base) for commit in (start, HEADS + branch)]
    if forks[0] == forks[1]:
        return 0
    then, now = (recall(clone, objects.source_id(clone, fork), command) if fork else None for fork in forks)
    return now.passed - then.passed if then and now else 0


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
