"""S2: a change that weakens what judges it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from todo_lint.formats import readme
from todo_lint.repo.change import Change
from todo_lint.repo.errors import UsageError
from todo_lint.repo.settings import PYPROJECT, SETTINGS_FILE, Settings, load_settings
from todo_lint.repo.snapshot import README, Snapshot
from todo_lint.rules.catalog import all_rules
from todo_lint.rules.rule import ERROR, WARNING, Example, Finding, Rule

_STRENGTH = {"off": 0, WARNING: 1, ERROR: 2}
_HINT = "undo this unless it is meant, and then tell the reviewer why"
_BEFORE = {README: "Tests: `pytest`\n"}

S2 = Rule(
    "S2",
    WARNING,
    "A change lowers a rule's level, or alters the test command",
    "Either can make a failing change pass, and both are easy to miss in a large diff. This rule takes its "
    "own level from the settings before the change, so a change cannot switch off the warning about itself.",
    bad=Example({README: "Tests: `pytest -k 'not export'`\n"}, _BEFORE),
    good=Example({README: "# Invoices\n\nTests: `pytest`\n"}, _BEFORE),
)


@dataclass(frozen=True)
class _Side:
    """The files on one side of a change, with their own settings."""

    files: Snapshot
    settings: Settings

    @property
    def tests(self) -> str | None:
        return self.settings.tests or readme.test_command(self.files.text(README) or "")

    def level(self, rule: Rule) -> str:
        return self.settings.rules.get(rule.code, rule.level)


def check(change: Change) -> Iterator[Finding]:
    """Report what differs from every before: a merge is not blamed for what one side brings."""
    try:
        after, *befores = (
            _Side(files, load_settings(files.read)) for files in (change.after, *change.befores)
        )
    except UsageError:  # the change mends settings that could not be read
        return
    severity = max((before.level(S2) for before in befores), key=_STRENGTH.__getitem__, default="off")
    if severity == "off":
        return
    if all(before.tests and before.tests != after.tests for before in befores):
        now = f"changes to `{after.tests}`" if after.tests else "is removed"
        is_setting = after.settings.tests or not after.files.exists(README)
        path, word = (_settings_file(after), "tests") if is_setting else (README, "Tests")
        message = f"the test command `{befores[0].tests}` {now}"
        yield S2.at(path, _line_of(after, path, word), message, _HINT, severity=severity)
    for rule in _lowered(after, befores):
        path = _settings_file(after)
        message = f"{rule.code} is lowered from {befores[0].level(rule)} to {after.level(rule)}"
        yield S2.at(path, _line_of(after, path, rule.code), message, _HINT, severity=severity)


def _lowered(after: _Side, befores: list[_Side]) -> list[Rule]:
    if any(before.settings.rules == after.settings.rules for before in befores):
        return []  # spares loading every rule
    return [
        rule
        for rule in all_rules().values()
        if all(_STRENGTH[after.level(rule)] < _STRENGTH[before.level(rule)] for before in befores)
    ]


def _settings_file(side: _Side) -> str:
    return (
        PYPROJECT if side.files.exists(PYPROJECT) and not side.files.exists(SETTINGS_FILE) else SETTINGS_FILE
    )


def _line_of(side: _Side, path: str, key: str) -> int:
    """Find the line that sets a key, or else the first line."""
    for number, line in enumerate((side.files.text(path) or "").split("\n"), 1):
        bare = line.replace(" ", "").replace('"', "").replace("*", "")
        if f"{key}=" in bare or f"{key}:" in bare:
            return number
    return 1
