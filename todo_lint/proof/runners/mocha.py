"""Mocha: read by a global fixture, so that the project's reporter stays."""

from __future__ import annotations

import re

from todo_lint.proof.runners.events import read_events
from todo_lint.proof.runners.javascript import install_probe
from todo_lint.proof.runners.launch import Launch
from todo_lint.proof.runners.output import find, total
from todo_lint.proof.runners.report import Report, totals

PROGRAMS = ("mocha", "_mocha")


def prepare(launch: Launch) -> None:
    install_probe(launch, PROGRAMS)


def read_reports(launch: Launch, text: str) -> list[Report]:
    reports = read_events(launch, "mocha")
    _, crashed, trace = text.partition("Exception during run:")
    if crashed:  # one file that fails to load keeps every test from running
        return [each if each.tests else Report(unloaded={_culprit(launch, trace)}) for each in reports]
    return reports


def _culprit(launch: Launch, trace: str) -> str:
    """The outermost of the project's files in a stack trace, which is the one that Mocha was loading."""
    paths = find(rf"{re.escape(str(launch.folder))}[^\s:'\")]+\.[cm]?[jt]sx?\b", trace)
    return next((launch.relative(path) for path in reversed(paths) if "node_modules" not in path), "mocha")


def read_text(launch: Launch, text: str) -> Report | None:
    passing = find(r"^  \d+ passing \(\d+\w+\)$", text)
    if not passing:
        return None
    # After the summary each failure has its suites and its title on lines of their own, up to a colon.
    lists = "".join(part.partition(" passing (")[0] for part in re.split(r"(?m)^  \d+ failing$", text)[1:])
    titles = find(r"^  \d+\) ((?:.*[^:\n]\n {5}){0,20}.*):$", lists)
    failures = [" > ".join(line.strip() for line in title.split("\n")) for title in titles]
    return totals(total("# passing", passing), total("^  # failing$", [text]), failures)
