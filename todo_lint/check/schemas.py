"""The published JSON Schemas, from the folder beside this file."""

from __future__ import annotations

import json
import os

from todo_lint.repo.settings import SCHEMA


def load_schema(name: str) -> dict[str, object]:
    """Load a published schema by the name that `todo-lint schema` takes."""
    if name == "settings":  # the very one that the settings are checked with
        return {
            "$schema": "https://json-schema.org/draft/2020-12/schema",
            "title": ".todo-lint.toml",
            **SCHEMA,
        }
    with open(os.path.join(os.path.dirname(__file__), "schemas", f"{name}.json"), encoding="utf-8") as file:
        schema: dict[str, object] = json.load(file)
    return schema
