"""The published JSON Schemas, from the folder beside this file."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

NAMES = ("export", "findings", "settings", "tasks")


def load_schema(name: str) -> dict[str, Any]:
    """The schema with one of NAMES."""
    import json

    if name == "settings":  # the very one that the settings are checked with
        from todo_lint.repo.keys import SCHEMA

        return {
            "$schema": "https://json-schema.org/draft/2020-12/schema",
            "title": ".todo-lint.toml",
            **SCHEMA,
        }
    with open(os.path.join(os.path.dirname(__file__), "schemas", f"{name}.json"), encoding="utf-8") as file:
        schema: dict[str, Any] = json.load(file)
    return schema
