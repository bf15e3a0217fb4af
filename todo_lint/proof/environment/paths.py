"""The environment variables under which a worktree's tests import its own code."""

import os
from collections.abc import Mapping
from pathlib import Path

from todo_lint.proof.environment import git
from todo_lint.proof.runners.launch import STARTUP
from todo_lint.repo.git import native

_CHECKOUTS = "TODO_FLOW_CHECKOUTS"  # tells `STARTUP` the worktree, and then the checkouts to keep out of
_PATH_VARIABLES = ("PATH", "PYTHONPATH", "NODE_PATH", "RUBYLIB", "VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT")


def variables(
    worktree: str | os.PathLike[str], main_checkout: str | os.PathLike[str], environment: Mapping[str, str]
) -> dict[str, str]:
    """Return the whole environment for a command that runs in a furnished worktree.

    Search paths that lead into another checkout of the repository lead into the worktree instead, and so
    does an editable Python install, whichever interpreter the command starts.
    """
    own, main = Path(worktree).resolve(), Path(main_checkout).resolve()
    result = dict(environment)
    if own == main:
        return result
    others = sorted({main, *_checkouts(main)} - {own}, key=lambda path: len(path.parts), reverse=True)
    for name in _PATH_VARIABLES:
        if result.get(name):
            entries = result[name].split(os.pathsep)
            result[name] = os.pathsep.join(_moved(entry, own, others) for entry in entries)
    uv_environment = Path(result.get("UV_PROJECT_ENVIRONMENT", ""))
    if uv_environment.is_absolute() and not uv_environment.is_relative_to(own):
        result["UV_NO_SYNC"] = "1"  # or `uv run` would point the shared environment at this worktree
    result["PYTHONPATH"] = os.pathsep.join(filter(None, [str(STARTUP), result.get("PYTHONPATH")]))
    result[_CHECKOUTS] = os.pathsep.join(map(str, [own, *others]))
    return result


def _checkouts(checkout: Path) -> list[Path]:
    rows = git.rows(checkout, "worktree", "list", "--porcelain", "-z")
    return [
        Path(native(row.removeprefix("worktree "))).resolve() for row in rows if row.startswith("worktree ")
    ]


def _moved(entry: str, worktree: Path, others: list[Path]) -> str:
    """Return the worktree's counterpart of a path in another checkout, if it has one."""
    if not os.path.isabs(entry):
        return entry
    path = Path(entry).resolve()
    for checkout in others:
        if path.is_relative_to(checkout) and not _is_nested(path, worktree, checkout):
            counterpart = worktree / path.relative_to(checkout)
            return str(counterpart) if counterpart.exists() else entry
    return entry


def _is_nested(path: Path, worktree: Path, checkout: Path) -> bool:
    """Say whether the path is the worktree's already, though the worktree lies inside the checkout."""
    return path.is_relative_to(worktree) and worktree.is_relative_to(checkout)
