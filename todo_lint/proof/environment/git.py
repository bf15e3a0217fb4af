"""Running git in a checkout or in one of its submodules."""

import subprocess
from pathlib import Path

from todo_lint.repo.git import clean_environment, native

_TIMEOUT = 600  # seconds; only the clone of a new submodule comes near it


def run(folder: Path, *args: str, stdin: str = "") -> str | None:
    """Run git and return its output without the last newline, or None if it failed."""
    try:
        done = subprocess.run(
            ["git", "-C", str(folder), *map(native, args)],
            env=clean_environment() | {"GIT_TERMINAL_PROMPT": "0"},
            input=stdin.encode(errors="surrogateescape"),
            capture_output=True,
            timeout=_TIMEOUT,
            check=True,
        )
    except (subprocess.CalledProcessError, subprocess.TimeoutExpired):
        return None
    return done.stdout.decode(errors="surrogateescape").removesuffix("\n")


def rows(folder: Path, *args: str, stdin: str = "") -> list[str]:
    """Run a command that was given `-z`, and return its rows. One that fails has none."""
    return [row for row in (run(folder, *args, stdin=stdin) or "").split("\0") if row]
