"""Reading what the probes write: a file for each start of a runner, with a JSON object on each line.

{"file": PATH, "title": TEXT, "outcome": "passed"}    a test; "function" is its title less parameters
{"unloaded": PATH}                                    a file that failed to load
{"finished": true}                                    the runner came to its end
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from todo_lint.proof.results import Outcome
from todo_lint.proof.runners.launch import Launch
from todo_lint.proof.runners.report import Report


def read_events(launch: Launch, runner: str, separator: str = " > ") -> list[Report]:
    """A report for each start of the runner. A test's name is its file, the separator and its title."""
    return [_report(launch, path, separator) for path in launch.found(f"{runner}-*.jsonl")]


def _report(launch: Launch, path: Path, separator: str) -> Report:
    report = Report()
    files: dict[str, str] = {}
    has_ended = False
    for event in _events(path):
        if "title" in event:
            written = event.get("file") or ""
            file = files[written] = files.get(written) or launch.relative(written)
            prefix = file and file + separator
            function = prefix + event["function"] if event.get("function") else ""
            report.add(prefix + launch.portable(event["title"]), Outcome(event["outcome"]), file, function)
        elif "unloaded" in event:
            report.unloaded.add(launch.relative(event["unloaded"]))
        else:
            report.finished, has_ended = bool(event.get("finished")), True
    report.is_counted = has_ended or bool(report.tests or report.unloaded)
    return report


def _events(path: Path) -> Iterator[dict[str, Any]]:
    for line in path.read_bytes().splitlines():
        with suppress(ValueError):  # a killed runner leaves half a line
            yield json.loads(line.decode(errors="replace"))
