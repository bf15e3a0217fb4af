"""Putting our probes where every Python of a run finds them."""

from __future__ import annotations

import re
import shlex
import shutil
import sys

from todo_lint.proof.runners import shim
from todo_lint.proof.runners.launch import PROBES, STARTUP, Launch

_METADATA = "Metadata-Version: 2.1\nName: todo-lint-probe\nVersion: 1\n"
# Found by entry point and not named with -p: a Python that loses the folder must still start.
_ENTRY_POINTS = "[pytest11]\ntodo_lint_pytest = todo_lint_pytest\n[tox]\ntodo_lint_tox = todo_lint_tox\n"
_OWN_PATH = re.compile(r"(?:^|(?<=[\s;&(]))PYTHONPATH=(?=\S)")


def install_probes(launch: Launch) -> None:
    """Put the probes first on PYTHONPATH, also where the command sets that variable itself."""
    folder = launch.reports / "python"
    if folder.exists():
        return
    distribution = folder / "todo_lint_probe-1.dist-info"
    distribution.mkdir(parents=True)
    (distribution / "METADATA").write_text(_METADATA, encoding="utf-8")
    (distribution / "entry_points.txt").write_text(_ENTRY_POINTS, encoding="utf-8")
    for probe in PROBES.glob("*.py"):
        shutil.copyfile(probe, folder / probe.name)
    launch.put_first("PYTHONPATH", folder)
    if launch.may_start(()) and str(STARTUP) in launch.environment["PYTHONPATH"]:  # a script, in a worktree
        for program in ("python", "python3", "pytest", "coverage"):
            shim.keep_on_search_path(launch, program, "PYTHONPATH", STARTUP)
    ours = f"{folder}:{STARTUP}"
    if sys.platform != "win32" and shlex.quote(ours) == ours:
        launch.line = _OWN_PATH.sub(lambda found: f"{found[0]}{ours}:", launch.line)
