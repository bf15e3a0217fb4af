"""S, the team's own policy: the backlog fits the team's schema, and a change does not weaken its checks."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

from todo_lint.formats import readme
from todo_lint.repo.change import Change
from todo_lint.repo.errors import UsageError
from todo_lint.repo.export import export_document
from todo_lint.repo.settings import PYPROJECT, SETTINGS_FILE, load_settings
from todo_lint.repo.snapshot import README, Snapshot
from todo_lint.rules.catalog import all_rules
from todo_lint.rules.rule import ERROR, WARNING, Example, Finding, Rule

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from jsonschema import ValidationError
    from jsonschema.protocols import Validator

_POLICY = {
    ".todo-lint.toml": 'schema = "todo.schema.json"\n',
    "todo.schema.json": """\
{"properties": {"tasks": {"items": {
  "description": "every P0 needs a Ref",
  "if": {"properties": {"priority": {"const": "P0"}}, "required": ["priority"]},
  "then": {"required": ["ref"]}
}}}}
""",
}
_TREE = (
    "# Active Backlog\n\n## Task Tree\n\n- [ ] **FIX-001** · P0 · mid · Round tax per line\n"
    "  - Done when: totals match the ledger; `pytest tests/tax`\n"
)

S1 = Rule(
    "S1",
    ERROR,
    "The backlog breaks the team's own schema",
    "The `schema` setting names a JSON Schema that the output of `todo-lint export` must fit. The nearest "
    "`description` around the broken keyword becomes the hint. A `$ref` may only point inside that file.",
    bad=Example({**_POLICY, "TODO.md": _TREE}),
    good=Example({**_POLICY, "TODO.md": _TREE + "  - Links: Ref: https://example.com/tax\n"}),
)


def check_schema(change: Change) -> Iterator[Finding]:
    """Report where the export document breaks the team's schema."""
    name = change.settings.schema
    assert name
    return _faults(change.after, _validator(change.after, name), name)


def _validator(files: Snapshot, name: str) -> Validator:
    from jsonschema import Draft202012Validator, SchemaError, validators
    from referencing import Registry

    text = files.text(name)
    if text is None:
        reason = damage.message if (damage := files.damage(name)) else "there is no such file"
        raise _unusable(name, reason, "commit the file, or correct the `schema` setting")
    try:
        schema = json.loads(text.removeprefix("\ufeff"))
        is_named = isinstance(schema, dict) and isinstance(schema.get("$schema"), str)
        kind = validators.validator_for(schema if is_named else {}, Draft202012Validator)
        kind.check_schema(schema)
    except SchemaError as error:
        raise _unusable(
            name, f"{error.message} at {error.json_path}", "make it a valid JSON Schema"
        ) from None
    except (ValueError, RecursionError) as error:
        raise _unusable(name, f"it is not JSON: {error}", "mend its syntax") from None
    # With a registry of its own, the library fetches nothing.
    return kind(schema, registry=Registry())


def _faults(files: Snapshot, validator: Validator, name: str) -> Iterator[Finding]:
    from referencing.exceptions import Unresolvable

    document: Any = export_document(files)
    try:
        errors = list(validator.iter_errors(document))
    except Unresolvable as failure:
        hint = "nothing is fetched: copy the definition under `$defs`, and refer to it as `#/$defs/NAME`"
        raise _unusable(name, f"its $ref {failure.ref} cannot be resolved", hint) from None
    except RecursionError:
        raise _unusable(name, "a $ref leads back to itself", "break the loop") from None
    except re.error as failure:
        raise _unusable(name, f"a pattern is invalid: {failure}", "mend the pattern") from None

    settings = files.settings
    for error in errors:
        steps = list(error.absolute_path)
        part = str(steps[0]) if steps else "tasks"
        path = (settings.paths | {"phases": settings.plan}).get(part, settings.tree)
        # A damaged file exports as an empty one.
        if not any(map(files.damage, [path] if steps else settings.files)):
            line, subject, field = _place(document, steps)
            message = f"{subject} breaks {name}: {field}{_problem(error)}"
            hint = (
                _description(validator.schema, error)
                or f"change it to fit; `todo-lint export` shows what {name} sees"
            )
            yield S1.at(path, line, message, hint)


def _place(document: Any, steps: list[str | int]) -> tuple[int, str, str]:
    """The line and name of the innermost task, entry, phase or box on the way, and the field in it."""
    line, subject, field = 1, "the backlog", ""
    for step in steps:
        document = document[step]
        if isinstance(document, dict) and "line" in document:
            line, field = document["line"], ""
            words = str(document.get("text", document.get("title")))
            named = "label" in document and f"Phase {document['label']}"
            subject = document.get("id") or named or repr(words[:60])
        elif isinstance(step, str):
            field = f"{step}: "
    return line, subject, field


def _problem(error: ValidationError) -> str:
    """Shorten the library's message, which would otherwise quote a whole task or the whole list of them."""
    quoted = repr(error.instance)
    return (error.message.replace(quoted, "it") if len(quoted) > 80 else error.message)[:300]


def _description(schema: Any, error: ValidationError) -> str | None:
    """What the team wrote about the keyword that failed, or about the nearest part that holds it."""
    around = [schema]
    for step in error.absolute_schema_path:
        try:
            around.append(around[-1][step])
        except (LookupError, TypeError):  # the path goes on behind a $ref
            break
    texts = (part.get("description") for part in (error.schema, *reversed(around)) if isinstance(part, dict))
    return next((text for text in texts if isinstance(text, str) and text), None)


def _unusable(name: str, reason: str, hint: str) -> UsageError:
    return UsageError(f"the schema {name} cannot be used: {reason}", hint)


# A change that weakens what judges it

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


class _Side:
    """The files on one side of a change, with their own settings."""

    def __init__(self, files: Snapshot) -> None:
        self.files, self.settings = files, load_settings(files.read)

    @property
    def tests(self) -> str | None:
        return self.settings.tests or readme.test_command(self.files.text(README) or "")

    def level(self, rule: Rule) -> str:
        return self.settings.rules.get(rule.code, rule.level)


def check_weakening(change: Change) -> Iterator[Finding]:
    """Report what differs from every before: a merge is not blamed for what one side brings."""
    try:
        after, *befores = (_Side(files) for files in (change.after, *change.befores))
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
