"""How the regression stood before a task began."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.flow.verify.shell import Run
    from todo_lint.store.clone import Clone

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

    @classmethod
    def counting(cls, failures: set[str], passed: int) -> Baseline:
        if failures:
            return cls(_RED + ", ".join(sorted(failures)), passed)
        return cls(f"{passed} passing" if passed > 0 else NONE)

    @property
    def names_failures(self) -> bool:
        """False for a red run of which only the status is known. That excuses nothing."""
        return any(name != "timeout" and not name.startswith("exit ") for name in self.failures)

    def moved(self, then: Baseline, now: Baseline) -> Baseline:
        """What it becomes when the base goes from one result to another."""
        failures = (self.failures & now.failures) | (now.failures - then.failures)
        return Baseline.counting(failures, self.passed + now.passed - then.passed)

    def __str__(self) -> str:
        return f"{self.passed} {self.text}"

    def no_looser_than(self, other: Baseline | None) -> Baseline | None:
        """The higher count, and only the failures that both know."""
        passed = max(self.passed, other.passed if other else 0)
        if other and (failures := self.failures & other.failures):
            return Baseline.counting(failures, passed)
        if self.is_red and not other:
            return None
        return Baseline.counting(set(), passed) if passed or other else None

    def excuses(self, run: Run) -> bool:
        """Whether every failure of this run is named, and was there before."""
        now = failures_of(run)
        named = run.counts is not None and len(now) >= run.counts.failed
        finished = run.status is not None and "Interrupted: " not in run.output[-2000:]
        return finished and named and bool(now) and self.failures.issuperset(now)


def failures_of(run: Run) -> list[str]:
    """The failing tests, spelled so that a State line can list them."""
    names = (
        " ".join(name.split()).replace(", ", ",") for name in (run.counts.failures if run.counts else ())
    )
    return ["".join(filter(str.isprintable, name)) for name in names]


def recall(clone: Clone, source: str, command: str) -> Baseline | None:
    stored = clone.recall("baselines", key_of(source, command))
    return Baseline.parse(stored) if stored else None


def remember(clone: Clone, source: str, run: Run) -> None:
    if run.status is not None:
        clone.remember(str(Baseline.of(run)), "baselines", key_of(source, run.command))


def key_of(source: str, command: str) -> str:
    import hashlib

    return hashlib.sha256(f"{source} {command}".encode()).hexdigest()[:32]
