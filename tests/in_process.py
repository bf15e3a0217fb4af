"""Call an executable's `main` in this process, which saves starting Python. Git stays real."""

import gc
import os
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack, chdir, contextmanager
from importlib import import_module
from importlib.metadata import entry_points

EXECUTABLES = {
    script.name: script for script in entry_points(group="console_scripts") if script.name.startswith("todo-")
}
STREAMS = {"stdin": "r", "stdout": "w", "stderr": "w"}
READ_AT_START = ("PYTHON", "LC_", "LANG", "TZ", "TMPDIR", "PATH")


def can_call(command, changed_variables):
    """Whether a call does what a process would.

    It does not if a variable differs that Python reads as it starts. And a process has one folder and one
    environment, so only the main thread may borrow them.
    """
    return (
        command[0] in EXECUTABLES
        and not any(name.startswith(READ_AT_START) for name in changed_variables)
        and threading.current_thread() is threading.main_thread()
    )


def call(command, folder, env, stdin):
    """Run the command as `subprocess.run` would, and put back all that it may have set for its process."""
    main = import_module(EXECUTABLES[command[0]].module).main
    with ExitStack() as stack:
        files = [stack.enter_context(tempfile.TemporaryFile("w+", encoding="utf-8")) for _ in STREAMS]
        files[0].write(stdin)
        files[0].seek(0)
        with chdir(folder), environment(env), _arguments(command), _streams(files), _interpreter_settings():
            try:
                status = main()
            except SystemExit as stop:
                status = stop.code
        for file in files:
            file.seek(0)
        return subprocess.CompletedProcess(command, status or 0, files[1].read(), files[2].read())


@contextmanager
def environment(env):
    """Make these the only environment variables for a while."""
    before = dict(os.environ)
    _set_environment(env)
    try:
        yield
    finally:
        _set_environment(before)


def _set_environment(env):
    for name in os.environ.keys() - env.keys():
        del os.environ[name]
    os.environ.update(env)


@contextmanager
def _arguments(command):
    before, sys.argv = sys.argv, list(command)
    try:
        yield
    finally:
        sys.argv = before


@contextmanager
def _streams(files):
    """Put the files behind the three standard descriptors, so that child processes get them too."""
    with ExitStack() as stack:
        for number, (name, mode) in enumerate(STREAMS.items()):
            before = os.dup(number)
            stack.callback(os.close, before)
            stack.callback(os.dup2, before, number)
            stack.callback(setattr, sys, name, getattr(sys, name))
            os.dup2(files[number].fileno(), number)
            setattr(sys, name, stack.enter_context(open(number, mode, encoding="utf-8", closefd=False)))
        yield


@contextmanager
def _interpreter_settings():
    """Undo what `main` tunes for a short life: the garbage collector and the handling of SIGTERM."""
    threshold, handler = gc.get_threshold(), signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        gc.enable()
        gc.set_threshold(*threshold)
        signal.signal(signal.SIGTERM, handler)
