"""The `todo-lint` executable. Each command imports only what it needs, since start-up is most of a run."""

from __future__ import annotations

import gc
import sys

from todo_lint.cli.terminal import leave


def executable() -> None:
    leave(main())


def main() -> int:
    """Run the command in `sys.argv`, and return the exit status."""
    words = sys.argv[1:]
    # A run is short and keeps what it builds, so looking for garbage only costs time.
    gc.disable()
    try:
        # These two run after every step of an agent, and usually have nothing to do.
        if words == ["claude"]:
            from todo_lint.cli.claude import claude

            return claude()
        if words == ["statusline"]:
            from todo_lint.cli.statusline import statusline

            return statusline()
        from todo_lint.cli.lint_commands import run

        return run(words)
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        from todo_lint.cli.reporting import complain

        complain(error)
        return 2
