"""Reading what the probes write: a file for each start of a runner, with a JSON object on each line.

{"file": PATH, "title": TEXT, "outcome": "passed"}    a test; "function" is its title less parameters
{"unloaded": PATH}                                    a file that failed to load
{"finished": true}                                    the runner came to its end

A failure of either kind has a "message". A runner that knows no parameters may give a test's "line"
instead, which shows the rows of a table.
"""

from __future__ import annotations

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from todo_lint.proof.results import Outcome
from todo_lint.proof.runners.launch import Launch
from todo_lint.proof.runners.report import Report

_TEST_FILE = re.compile(r"[._-](?:test|spec)\.\w+$")


def read_events(launch: Launch, runner: str, separator: str = " > ") -> list[Report]:
    """A report for each start of the runner. A test's name is its file, the separator and its title."""
    return [_report(launch, path, separator) for path in launch.found(f"{runner}-*.jsonl")]


def _report(launch: Launch, path: Path, separator: str) -> Report:
    report = Report()
    files: dict[str, str] = {}
    has_ended = False
    events = list(_events(path))
    _name_tables([event for event in events if event.get("line") and event.get("file")])
    for event in events:
        if "title" in event:
            written = event.get("file") or ""
            file = files[written] = files.get(written) or launch.relative(written)
            prefix = file and file + separator
            function = prefix + event["function"] if event.get("function") else ""
            name = prefix + launch.portable(event["title"])
            report.add(name, Outcome(event["outcome"]), file, function, event.get("message") or "")
        elif "unloaded" in event:
            file = launch.relative(event["unloaded"])
            report.unloaded.add(file)
            report.messages[file] = event.get("message") or ""
        else:
            report.finished, has_ended = bool(event.get("finished")), True
    report.is_counted = has_ended or bool(report.tests or report.unloaded)
    return report


def _name_tables(tests: list[dict[str, Any]]) -> None:
    """Give the tests that one line of a suite declares, in a loop or with `each`, a common function."""
    places: dict[tuple[str, str, int], list[dict[str, Any]]] = defaultdict(list)
    for test in tests:
        places[test["file"], test["title"].rpartition(" > ")[0], test["line"]].append(test)
    tables: Counter[tuple[str, str]] = Counter()
    for (file, suite, _), rows in sorted(places.items()):
        if len(rows) > 1 and not _are_written_out(file, rows):
            tables[file, suite] += 1
            for row in rows:
                row["function"] = f"{suite} > (table {tables[file, suite]})"


def _are_written_out(file: str, tests: list[dict[str, Any]]) -> bool:
    """Whether these are separate tests, which share a line only because a wrapper declares them."""
    try:
        source = Path(file).read_text("utf-8", "replace")
    except OSError:
        return True
    titles = {title for _, title in re.findall(r"""\(\s*(["'`])(.*?)\1""", source)}
    has_a_title = any(test["title"].rpartition(" > ")[2] in titles for test in tests)
    return has_a_title or not _TEST_FILE.search(file)  # Node.js gives the file of the wrapper


def _events(path: Path) -> Iterator[dict[str, Any]]:
    for line in path.read_bytes().splitlines():
        with suppress(ValueError):  # a killed runner leaves half a line
            yield json.loads(line.decode(errors="replace"))
