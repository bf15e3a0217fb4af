"""Jest: read by a results processor."""

from __future__ import annotations

from todo_lint.proof.runners.events import read_events
from todo_lint.proof.runners.javascript import install_probe
from todo_lint.proof.runners.launch import Launch
from todo_lint.proof.runners.output import find, find_groups, total
from todo_lint.proof.runners.report import Report, totals

PROGRAMS = ("jest", "react-scripts test")


def prepare(launch: Launch) -> None:
    install_probe(launch, PROGRAMS)


def read_reports(launch: Launch, text: str) -> list[Report]:
    return read_events(launch, "jest")


def read_text(launch: Launch, text: str) -> Report | None:
    summaries = find(r"^Tests: +(.*\b\d+ total)$", text)
    if not summaries:
        return Report(finished=True) if find(r"^No tests found(?:, exiting| related)", text) else None
    failures, unloaded, path = [], set(), ""
    lines = r"^ ?(PASS|FAIL) +(\S.*?)(?: \(\d[^()\n]*\))?$|^  ● (.+)"
    for verdict, named, title in find_groups(lines, text):
        if verdict:
            path = named.removeprefix("./") if verdict == "FAIL" else ""
        elif path and title == "Test suite failed to run":
            unloaded.add(path)
        elif path and title != "Console":
            failures.append(f"{path} > {title.replace('›', '>')}")
    return totals(total("# passed", summaries), total("# failed", summaries), failures, unloaded)
