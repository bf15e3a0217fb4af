"""S: the export document fits the team's own JSON Schema."""

from __future__ import annotations

from todo_lint.repo.errors import UsageError
from todo_lint.repo.export import export_document
from todo_lint.rules.rule import ERROR, Example, Rule

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from jsonschema import ValidationError
    from jsonschema.protocols import Validator

    from todo_lint.repo.change import Change
    from todo_lint.repo.snapshot import Snapshot
    from todo_lint.rules.rule import Finding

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


def check(change: Change) -> Iterator[Finding]:
    name = change.settings.schema
    assert name
    return _faults(change.after, _validator(change.after, name), name)


def _validator(files: Snapshot, name: str) -> Validator:
    import json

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
    import re

    from referencing.exceptions import Unresolvable

    document = export_document(files)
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
        path = {"changelog": settings.changelog, "phases": settings.plan}.get(part, settings.tree)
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
    """The library's message, which would otherwise quote a whole task or the whole list of them."""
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
    texts = (one.get("description") for one in (error.schema, *reversed(around)) if isinstance(one, dict))
    return next((text for text in texts if isinstance(text, str) and text), None)


def _unusable(name: str, reason: str, hint: str) -> UsageError:
    return UsageError(f"the schema {name} cannot be used: {reason}", hint)
