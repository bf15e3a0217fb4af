"""What both executables need from the terminal: safe streams, colour and shell completion."""

from __future__ import annotations

import io
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import ArgumentParser
    from typing import NoReturn

SHELLS = ("bash", "zsh")


def prepare_streams() -> None:
    """Set up the output so that no character fails.

    Pipes get UTF-8, and a terminal gets escapes for what it lacks.
    """
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None:  # closed by the caller
            setattr(sys, name, io.StringIO())
        elif isinstance(stream, io.TextIOWrapper):
            is_chosen = stream.isatty() or os.environ.get("PYTHONIOENCODING")
            encoding = stream.encoding if is_chosen else "utf-8"
            # Windows would write CRLF, which breaks a completion script and a shell's `$(…)`.
            stream.reconfigure(encoding=encoding, errors="backslashreplace", newline="\n")


def write(text: str) -> None:
    """Print to standard output. A reader that has gone, as `head` does, is no failure."""
    try:
        print(text, end="", flush=True)
    except BrokenPipeError:
        # Python flushes once more on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def leave(status: int) -> NoReturn:
    """End the process at once. Python would first take every module and object apart, which costs time."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:  # the write that filled the buffer has failed in the same way, and said so
            continue
    os._exit(status)


def wants_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def completion(parser: ArgumentParser, shell: str) -> str:
    """The script that makes one of `SHELLS` complete the parser's commands and flags."""
    import shtab

    return shtab.complete(parser, shell)
