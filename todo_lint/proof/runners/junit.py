"""Reading JUnit XML, which several runners write."""

from __future__ import annotations

import re
from pathlib import Path
from xml.etree import ElementTree

from todo_lint.proof.results import Outcome
from todo_lint.proof.runners.launch import Launch
from todo_lint.proof.runners.report import Report, worst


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


def message_of(case: ElementTree.Element) -> str:
    """Why a <testcase> failed."""
    failures = (part for part in case if part.tag in ("failure", "error"))
    return "\n".join(
        f"{part.get('type', '')} {part.get('message', '')} {part.text or ''}" for part in failures
    )


def read_classes(launch: Launch, files: list[list[Path]]) -> Report:
    """The tests in the reports of Maven or Gradle. Of the versions of one file, a later one corrects."""
    report = Report(finished=True)
    for versions in files:
        roots = [parse(path) for path in versions]
        if not roots or roots[-1] is None:
            report.is_counted = report.finished = False
        tests: dict[str, Outcome] = {}
        for version in (_read_class(launch, root) for root in roots if root is not None):
            tests |= version.tests
            report.origins |= version.origins
            report.messages |= version.messages
        report.tests |= {name: worst(report.tests.get(name), outcome) for name, outcome in tests.items()}
    return report


def _read_class(launch: Launch, root: ElementTree.Element) -> Report:
    report = Report()
    for case in root.iter("testcase"):
        owner, name = case.get("classname", ""), launch.portable(case.get("name", "")).removesuffix("()")
        method = re.split(r"[(\[{]", name)[0]
        report.add(
            f"{owner}.{name}", outcome_of(case), function=f"{owner}.{method}", message=message_of(case)
        )
    return report
