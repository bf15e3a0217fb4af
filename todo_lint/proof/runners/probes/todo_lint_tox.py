"""A tox plugin that hands the probes on to the test commands, and reports which commands were run."""

from __future__ import annotations

import json
import os
import shlex
from typing import Any

import pluggy


@pluggy.HookimplMarker("tox")(optionalhook=True)  # tox 3 has no such hook
def tox_before_run_commands(tox_env: Any) -> None:
    """Add to the few variables with which tox starts a command."""
    if "TODO_LINT_REPORTS" not in os.environ:
        return
    variables = tox_env.environment_variables
    for name in ("TODO_LINT_REPORTS", "TODO_LINT_PYTEST_ADDOPTS"):
        variables[name] = os.environ.get(name, "")
    folders = [os.path.dirname(__file__), variables.get("PYTHONPATH")]
    variables["PYTHONPATH"] = os.pathsep.join(filter(None, folders))


@pluggy.HookimplMarker("tox")(optionalhook=True)
def tox_after_run_commands(tox_env: Any, outcomes: list[Any]) -> None:
    """Write down an environment's commands, in the form that runners/ending.py reads."""
    if "TODO_LINT_REPORTS" not in os.environ:
        return
    planned = sum(len(tox_env.conf[key]) for key in ("commands_pre", "commands", "commands_post"))
    report = {
        "passed": [shlex.join(outcome.request.cmd) for outcome in outcomes if not outcome.exit_code],
        "failed": [shlex.join(outcome.request.cmd) for outcome in outcomes if outcome.exit_code],
        "left_out": planned - len(outcomes),
    }
    path = os.path.join(os.environ["TODO_LINT_REPORTS"], f"tox-{os.urandom(8).hex()}.json")
    with open(path, "w", encoding="utf-8") as file:
        json.dump(report, file)
