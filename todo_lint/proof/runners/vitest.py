"""Vitest: read by a reporter."""

from __future__ import annotations

from todo_lint.proof.runners.events import read_events
from todo_lint.proof.runners.javascript import install_probe
from todo_lint.proof.runners.launch import Launch
from todo_lint.proof.runners.output import find, total
from todo_lint.proof.runners.report import Report, totals

PROGRAMS = ("vitest",)


def prepare(launch: Launch) -> None:
    install_probe(launch, PROGRAMS)


def read_reports(launch: Launch, text: str) -> list[Report]:
    return read_events(launch, "vitest")


def read_text(launch: Launch, text: str) -> Report | None:
    summaries = find(r"^ +Tests  (no tests|\d+ .*\(\d+\))$", text)
    if not summaries:
        return Report(finished=True) if find(r"^No test files found, exiting", text) else None
    failures = find(r"^ FAIL  (.+ > .+)", text)
    unloaded = find(r"^ FAIL  ([^\[\n]+) \[ .+ \]$", text)
    return totals(total("# passed", summaries), total("# failed", summaries), failures, unloaded)
