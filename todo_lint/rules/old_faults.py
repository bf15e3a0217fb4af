"""A fault that the plan already had is a warning, so that it never blocks an unrelated change."""

from __future__ import annotations

from collections import Counter

from todo_lint.rules.rule import WARNING

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Hashable, Iterable, Iterator

    from todo_lint.repo.change import Change
    from todo_lint.rules.rule import Finding

    # A finding, after what identifies it when lines move.
    Fault = tuple[Hashable, Finding]


def judge(change: Change, faults: Callable[[Change], Iterable[Fault]]) -> Iterator[Finding]:
    """The faults of the files after. The befores are read only if there is one."""
    found = list(faults(change))
    old: Counter[Hashable] = Counter()
    for before in change.befores if found else ():
        old |= Counter((finding.rule, key) for key, finding in faults(change.with_after(before)))
    for key, finding in found:
        old[finding.rule, key] -= 1
        yield as_old(finding) if old[finding.rule, key] >= 0 else finding


def as_old(finding: Finding) -> Finding:
    finding.severity, finding.span = WARNING, (finding.line, finding.line)
    return finding
