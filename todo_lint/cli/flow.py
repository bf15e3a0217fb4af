"""The `todo-flow` executable."""

import atexit
import gc


def main() -> int:
    # A command is short-lived and makes few cycles. Collecting them is a tenth of its time, and much of that
    # falls while its modules load, so they load after this.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    from todo_lint.cli.flow_commands import run_command_line

    return run_command_line()
