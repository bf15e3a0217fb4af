"""A child process with three pipes.

Importing `subprocess` is a tenth of a hook's whole run, so it is left to Windows, which has no
`posix_spawn`.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping


class Process:
    _wait: Callable[[], int]

    def __init__(self, command: list[str], environment: Mapping[str, str], *, quiet: bool) -> None:
        """`quiet` discards the child's standard error, which could otherwise fill its pipe and block it."""
        child_in, to_child = os.pipe()
        from_child, child_out = os.pipe()
        errors, child_errors = os.pipe()
        ends = (child_in, child_out, os.open(os.devnull, os.O_WRONLY) if quiet else child_errors)
        self.input, self.output = os.fdopen(to_child, "wb", 0), os.fdopen(from_child, "rb")
        self._errors = os.fdopen(errors, "rb")
        try:
            if sys.platform == "win32":
                import subprocess

                child = subprocess.Popen(
                    command, env=environment, stdin=ends[0], stdout=ends[1], stderr=ends[2]
                )
                self._wait = child.wait
            else:
                actions = [(os.POSIX_SPAWN_DUP2, end, number) for number, end in enumerate(ends)]
                pid = os.posix_spawnp(command[0], command, environment, file_actions=actions)
                self._wait = lambda: os.waitpid(pid, 0)[1]
        finally:
            for end in {*ends, child_errors}:
                os.close(end)

    def finish(self) -> tuple[bool, bytes, bytes]:
        """Whether it succeeded, the rest of its output, and its errors."""
        self.input.close()
        with self.output, self._errors:
            output, errors = self.output.read(), self._errors.read()
        return not self._wait(), output, errors
