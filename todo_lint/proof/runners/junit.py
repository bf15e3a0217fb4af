"""Reading JUnit XML, which several runners write."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path
from xml.etree import ElementTree

from todo_lint.proof.results import Outcome
from todo_lint.proof.runners.launch import Launch
from todo_lint.proof.runners.report import Report


def parse(path: Path) -> ElementTree.Element | None:
    """The document's root; None if the file is missing or was cut short."""
    try:
        return ElementTree.parse(path).getroot()
    except (OSError, ElementTree.ParseError):
        return None


def outcome_of(case: ElementTree.Element) -> Outcome:
    """How a <testcase> ended."""
    parts = {part.tag for part in case}
    if parts & {"failure", "error"}:
        return Outcome.FAILED
    return Outcome.SKIPPED if "skipped" in parts else Outcome.PASSED


def read_classes(launch: Launch, paths: Iterable[Path]) -> Report:
    """The tests in the reports of Maven or Gradle, by class and method."""
    report = Report(finished=True)
    for path in sorted(paths):
        root = parse(path)
        if root is None:
            report.is_counted = report.finished = False
            continue
        for case in root.iter("testcase"):
            owner, name = case.get("classname", ""), launch.portable(case.get("name", "")).removesuffix("()")
            method = re.split(r"[(\[{]", name)[0]
            report.add(f"{owner}.{name}", outcome_of(case), function=f"{owner}.{method}")
    return report
