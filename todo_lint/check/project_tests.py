"""`todo-lint tests`: the project's own test command, in the project's own environment."""

from __future__ import annotations

import os
import subprocess

from todo_lint.repo.errors import UsageError
from todo_lint.repo.git import clean_environment
from todo_lint.repo.snapshot import README

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.repo.snapshot import Folder


def run_tests(files: Folder) -> int:
    """The command's exit status. Its output goes straight to ours."""
    command = files.test_command
    if not command and (damage := files.damage(README)):
        raise UsageError(f"{README}:{damage.line}: {damage.message}", damage.hint)
    if not command:
        hint = 'put a line such as "Tests: `pytest`" in README.md, or `tests = "pytest"` in .todo-lint.toml'
        raise UsageError("the project has no test command", hint)
    environment = project_environment()
    return subprocess.call(command, shell=True, cwd=files.top, env=environment, stdin=subprocess.DEVNULL)


def project_environment() -> dict[str, str]:
    """Without the hook's variables, which would turn a test's scratch repository into this one."""
    environment = {
        name: value
        for name, value in clean_environment().items()
        if not name.startswith(("PRE_COMMIT_", "GITHEAD_")) or name == "PRE_COMMIT_HOME"
    }
    folders = environment.get("PATH", os.defpath).split(os.pathsep)
    environment["PATH"] = os.pathsep.join(path for path in folders if not _is_private(os.path.dirname(path)))
    if _is_private(environment.get("VIRTUAL_ENV", "")):
        del environment["VIRTUAL_ENV"]
    return environment


def _is_private(environment: str) -> bool:
    """Whether pre-commit or prek built it. A `language: system` hook runs in the project's own."""
    parent, name = os.path.split(environment)
    return name.startswith("py_env-") or (name.startswith("python-") and os.path.basename(parent) == "hooks")
