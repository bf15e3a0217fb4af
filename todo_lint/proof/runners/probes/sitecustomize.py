"""Python loads this at its start. It adds the probe for unittest, and makes way for the project's own."""

from __future__ import annotations

import os
import sys
from importlib.machinery import PathFinder


def run_hidden_sitecustomize() -> None:
    """Run the `sitecustomize` that Python would have loaded instead of this one."""
    here = os.path.dirname(__file__)
    sys.path[:] = [entry for entry in sys.path if entry != here]
    try:
        spec = PathFinder.find_spec("sitecustomize")
        if spec and spec.loader:
            from importlib.util import module_from_spec

            sys.modules["sitecustomize"] = module = module_from_spec(spec)
            spec.loader.exec_module(module)
    finally:
        sys.path.append(here)


if "TODO_LINT_REPORTS" in os.environ:
    from todo_lint_unittest import RunnerFinder

    sys.meta_path.insert(0, RunnerFinder())
run_hidden_sitecustomize()
