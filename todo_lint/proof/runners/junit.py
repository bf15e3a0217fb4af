"""Reading JUnit XML, which several runners write."""

from __future__ import annotations

from pathlib import Path
from xml.etree import ElementTree

from todo_lint.proof.results import Outcome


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
