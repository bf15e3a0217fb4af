"""The `todo-flow` executable."""

import gc

from todo_lint.cli.terminal import leave


def executable() -> None:
    leave(main())


def main() -> int:
    # A command is short-lived and makes few cycles. Collecting them is a tenth of its time, and much of that
    # falls while its modules load, so they load after this.
    gc.set_threshold(500_000)
    from todo_lint.cli.flow_commands import run_command_line

    return run_command_line()
