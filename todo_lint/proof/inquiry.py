"""What the rules share while they judge one case."""

from dataclasses import dataclass, field
from functools import cached_property

from todo_lint.proof.forms import Changes
from todo_lint.proof.results import Result
from todo_lint.proof.runs import Runs, Site
from todo_lint.proof.verdict import Case, Evidence, Finding, Verdict


@dataclass
class Inquiry:
    case: Case
    site: Site
    runs: Runs
    verdict: Verdict = field(default_factory=Verdict)
    checked: dict[str, Result] = field(default_factory=dict)  # each check, with the work
    changes: Changes | None = None  # None without git

    @property
    def evidence(self) -> Evidence:
        return self.verdict.evidence

    def report(self, finding: Finding) -> None:
        said = (finding.fault, finding.command, finding.names)
        if all((one.fault, one.command, one.names) != said for one in self.verdict.findings):
            self.verdict.findings.append(finding)

    def at_claim(self, command: str) -> Result | None:
        """Return how a command stood when the task was claimed, if it was run then."""
        baseline = self.case.baseline
        return baseline.result if baseline and baseline.result.command == command else None

    @cached_property
    def start_has_moved(self) -> bool:
        """Whether the start's source is other than it was at the claim."""
        baseline, start = self.case.baseline, self.case.start
        if not baseline or not baseline.commit or not start:
            return False
        return self.site.source_of(baseline.commit) != self.site.source_of(start)

    def on_start(self, command: str) -> Result | None:
        """Return how a command stands on the start, and measure that only if it is not known."""
        claimed, start = self.at_claim(command), self.case.start
        if not start or (claimed and not self.start_has_moved):
            return claimed
        known = self.site.memory.any_result(self.site.source_of(start), command)
        return known or self.on_start_now(command) or claimed

    def on_start_now(self, command: str) -> Result | None:
        """Run a command on the start. None where that cannot be done."""
        start = self.case.start
        result = self.runs.on(start, command, "start") if start else None
        if start and result:
            self.site.memory.keep_result(self.site.source_of(start), result, in_main=False)
        return result
