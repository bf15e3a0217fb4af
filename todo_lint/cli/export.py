"""`todo-lint export` and `todo-lint schema`."""

from __future__ import annotations

import json
import sys

from todo_lint.check.schemas import load_schema
from todo_lint.cli.reporting import as_text
from todo_lint.cli.terminal import write
from todo_lint.repo.change import Change
from todo_lint.repo.checkout import Checkout
from todo_lint.repo.export import export_document
from todo_lint.rules.files import check_files


def export() -> int:
    """Print the three files as JSON.

    A file that cannot be read is an error, because it would pass for an empty one.
    """
    with Checkout() as checkout:
        files = checkout.working_files(checkout.settings())
        if damage := list(check_files(Change(files), files.settings.files)):
            print(*map(as_text, damage), sep="\n", file=sys.stderr)
            return 1
        _print(export_document(files))
    return 0


def schema(name: str) -> int:
    """Print a published JSON Schema."""
    _print(load_schema(name))
    return 0


def _print(document: object) -> None:
    write(json.dumps(document, indent=2) + "\n")
