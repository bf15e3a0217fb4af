"""A failure as a message and a hint, for both executables. Never a traceback."""

from __future__ import annotations

import sys

from todo_lint.formats.readback import Misread
from todo_lint.repo.errors import UsageError

_CONTROLS = {code: f"\\x{code:02x}" for code in (*range(32), *range(127, 160)) if chr(code) not in "\n\t"}


def explain_failure(error: Exception) -> tuple[str, str]:
    if isinstance(error, UsageError | Misread):
        return error.message, error.hint
    if isinstance(error, FileNotFoundError) and not error.filename:  # as from `os.getcwd`
        return (
            "the current folder is gone, as a worktree is once it lands",
            "`cd` to the project, then repeat",
        )
    if isinstance(error, OSError):
        return str(error), "check the path, its permissions and the free space; then repeat the command"
    import traceback

    place = traceback.extract_tb(error.__traceback__)[-1]
    message = f"internal error in {place.name} ({place.filename}:{place.lineno}): {error!r}"
    return message, "please report this, with the files that set it off"


def complain(error: Exception) -> None:
    """As `todo-lint` reports it."""
    message, hint = explain_failure(error)
    print(harmless(f"todo-lint: {message}\n  hint: {hint}"), file=sys.stderr)


def harmless(text: str) -> str:
    """Text from files and comments, unable to steer a terminal."""
    return text.translate(_CONTROLS)
