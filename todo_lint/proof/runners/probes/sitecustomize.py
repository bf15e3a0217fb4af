"""Python loads this at its start. It loads the probes, and makes way for the project's own."""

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


def load_unseen(name: str) -> None:
    """Import a probe as code without a file, which coverage tools leave out of the project's figures."""
    with open(os.path.join(os.path.dirname(__file__), f"{name}.py"), "rb") as source:
        code = compile(source.read(), f"<{name}>", "exec")
    sys.modules[name] = module = type(sys)(name)
    exec(code, vars(module))


if "TODO_LINT_REPORTS" in os.environ:
    for probe in ("todo_lint_events", "todo_lint_unittest", "todo_lint_pytest"):
        load_unseen(probe)
    sys.meta_path.insert(0, sys.modules["todo_lint_unittest"].RunnerFinder())
run_hidden_sitecustomize()
