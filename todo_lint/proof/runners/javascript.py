"""Putting our probe where every Node.js of a run loads it."""

from __future__ import annotations

import json
import shlex
import shutil
import sys

from todo_lint.proof.runners.launch import PROBES, Launch

_PROBE = PROBES / "preload.cjs"


def install_probe(launch: Launch, programs: tuple[str, ...]) -> None:
    """Add the probe to NODE_OPTIONS, if the command may start one of these programs."""
    option = f"--require={json.dumps(str(_PROBE), ensure_ascii=False)}"
    if not launch.may_start(programs) or option in launch.environment.get("NODE_OPTIONS", ""):
        return
    launch.extend("NODE_OPTIONS", option)
    launch.environment["TODO_LINT_NODE_OPTION"] = option  # for the probe to take out again
    if any(word.startswith("NODE_OPTIONS=") for step in launch.steps for word in step.step.words):
        _wrap_node(launch)


def _wrap_node(launch: Launch) -> None:
    """Put a `node` on PATH that loads the probe, for a script that sets NODE_OPTIONS itself."""
    node = shutil.which("node", path=launch.environment.get("PATH"))
    if node and sys.platform != "win32":
        script = launch.reports / "bin" / "node"
        script.parent.mkdir()
        script.write_text(f'#!/bin/sh\nexec {shlex.join([node, f"--require={_PROBE}"])} "$@"\n', "utf-8")
        script.chmod(0o755)
        launch.put_first("PATH", script.parent)
