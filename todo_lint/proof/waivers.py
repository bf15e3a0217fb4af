"""Setting findings aside, for a reason that people will read."""

import hashlib
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from todo_lint.proof.verdict import Fault, Finding

WAIVABLE = frozenset(Fault) - {Fault.FORBIDDEN, Fault.RED, Fault.SWAPPED, Fault.ASTRAY}
LOST_TESTS = frozenset({Fault.LOST, Fault.FEWER})
# The helper lets these through without being asked, and puts them on the record itself.
RECORDED = frozenset({Fault.CORRECTED, Fault.MEASURE_CHANGED})


@dataclass(frozen=True)
class Waiver:
    """A reason, and what it was given for. It holds when the same is found again, and for nothing new."""

    reason: str
    marks: frozenset[str] = frozenset()

    @classmethod
    def of(cls, reason: str, findings: Iterable[Finding]) -> "Waiver":
        return cls(
            " ".join(reason.split()), frozenset(mark for finding in findings for mark in marks_of(finding))
        )


def marks_of(finding: Finding) -> set[str]:
    """Return a short digest of each thing that a finding is about."""
    kind = Fault.LOST if finding.fault in LOST_TESTS else finding.fault
    names = () if finding.fault is Fault.NOT_RED else finding.names
    subjects = names or (finding.command if finding.fault is Fault.CORRECTED else "",)
    texts = (f"{kind} {subject}".encode(errors="backslashreplace") for subject in subjects)
    return {hashlib.sha256(text).hexdigest()[:8] for text in texts}


def set_aside(findings: list[Finding], waivers: Collection[Waiver]) -> tuple[list[Finding], list[Waiver]]:
    """Return the findings that these waivers leave, and the waivers that were needed for the others."""
    granted = {mark for waiver in waivers for mark in waiver.marks}
    left, used = [], set()
    for finding in findings:
        if finding.fault in WAIVABLE and (marks := marks_of(finding)) <= granted:
            used |= marks
        else:
            left.append(finding)
    return left, [waiver for waiver in waivers if waiver.marks & used]
