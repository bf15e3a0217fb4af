"""A tox plugin that hands the probes on to the test commands, which tox starts with few variables."""

from __future__ import annotations

import os
from typing import Any

import pluggy


@pluggy.HookimplMarker("tox")(optionalhook=True)  # tox 3 has no such hook
def tox_before_run_commands(tox_env: Any) -> None:
    if "TODO_LINT_REPORTS" not in os.environ:
        return
    variables = tox_env.environment_variables
    for name in ("TODO_LINT_REPORTS", "TODO_LINT_PYTEST_ADDOPTS"):
        variables[name] = os.environ.get(name, "")
    folders = [os.path.dirname(__file__), variables.get("PYTHONPATH")]
    variables["PYTHONPATH"] = os.pathsep.join(filter(None, folders))
