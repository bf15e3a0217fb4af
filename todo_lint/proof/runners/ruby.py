"""Ruby's test runner."""

import shlex

from todo_lint.proof.runners.launch import PROBES, Launch
from todo_lint.proof.runners.report import Report, Runner, read_events, totals
from todo_lint.proof.runners.text import find, find_groups, total


class RSpec(Runner):
    """RSpec: read by a file that it requires, so that the project's formatters stay."""

    PROGRAMS = ("rspec",)

    def prepare(self, launch: Launch) -> None:
        if launch.may_start(self.PROGRAMS):
            launch.extend("SPEC_OPTS", shlex.join(["--require", str(PROBES / "rspec.rb"), "--no-fail-fast"]))

    def read_reports(self, launch: Launch, text: str) -> list[Report]:
        return read_events(launch, self.name)

    def read_text(self, launch: Launch, text: str) -> Report | None:
        summaries = find(r"^\d+ examples?, \d+ failures?.*", text)
        if not summaries:
            return None
        if any(step.call.option("--dry-run") for step in launch.steps_with(self.PROGRAMS)):
            return Report(finished=True)  # a dry run reports every example as passed
        listed = find_groups(r"^rspec '?(?:\./)?([^:\[\n]+)[:\[]\S+ # (.*)", text)
        unloaded = find(r"^An error occurred while loading (?:\./)?(.+)\.$", text)
        passed = total("# example", summaries) - total("# (?:failure|pending)", summaries)
        failures = [f"{path} > {title}" for path, title in listed]
        return totals(passed, total("# failure", summaries), failures, unloaded)
