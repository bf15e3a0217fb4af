"""A stand-in on PATH for a runner that takes no plugin: it adds options, and keeps a copy of the output.

That reaches the runner behind make or a script, and past a redirection. Windows gets no shims.
"""

import json
import os
import selectors
import shlex
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import BinaryIO, NoReturn

from todo_lint.proof.runners.launch import REPORTS_VARIABLE, Launch
from todo_lint.proof.runners.text import plain

_LARGEST_COPY = 256 << 20  # bytes
_LAST_CALL = "TODO_LINT_SHIM_CALL"
_BOOT = (
    "import sys; sys.path.append(sys.argv.pop(1)); "
    "from todo_lint.proof.runners import stand_in; stand_in(*sys.argv[1:])"
)


@dataclass(frozen=True)
class Plan:
    """How to start a runner. `Runner.intercept` gives one."""

    args: list[str]
    show: Callable[[bytes], bytes] = bytes  # turns standard output back into what the user asked for


@dataclass(frozen=True)
class Transcript:
    """One start of a runner behind its shim. Its own report, if it writes one, is named after `stem`."""

    stem: str
    folder: str
    status: int | None = None  # None if it was killed, or said more than was kept

    @property
    def output(self) -> str:
        """Standard output, with the errors in their places unless the command parted the two."""
        return Path(f"{self.stem}.out").read_bytes().decode(errors="replace")

    @property
    def errors(self) -> str:
        return Path(f"{self.stem}.err").read_bytes().decode(errors="replace")

    @property
    def text(self) -> str:
        return plain(self.output + self.errors)


def install(launch: Launch, program: str, runner: str) -> bool:
    """Put a shim for the program on PATH, which asks the runner of this name. False if there can be none."""
    if sys.platform == "win32" or not launch.has_program(program):
        return False
    boot = shlex.join([sys.executable, "-I", "-c", _BOOT, str(Path(__file__).parents[3])])
    _put_on_path(launch, runner, program, f'exec {boot} "$0" "$@"')
    return True


def run_after(launch: Launch, program: str, commands: list[str]) -> None:
    """Put a stand-in for the program on PATH, which runs these shell commands before it."""
    if sys.platform == "win32" or not launch.has_program(program):
        return
    step_aside = ["own=${0%/*}:", 'case $PATH in *"$own"*) PATH=${PATH%%"$own"*}${PATH#*"$own"};; esac']
    _put_on_path(launch, program, program, "\n".join([*step_aside, *commands, f'exec {program} "$@"']))


def _put_on_path(launch: Launch, folder: str, program: str, commands: str) -> None:
    # The same place each time: some builds start afresh when PATH changes.
    script = launch.log.parent / "shims" / folder / program
    script.parent.mkdir(parents=True, exist_ok=True)
    draft = script.with_name(launch.reports.name)
    draft.write_bytes(os.fsencode(f"#!/bin/sh\n{commands}\n"))
    draft.chmod(0o755)
    draft.replace(script)
    launch.put_first("PATH", script.parent)


def transcripts(launch: Launch, runner: str) -> list[Transcript]:
    return [Transcript(**json.loads(path.read_bytes())) for path in launch.found(f"{runner}-*.start")]


def with_options(args: list[str], index: int, options: list[str], without: Sequence[str] = ()) -> list[str]:
    """The arguments with options put in at an index, and others taken out. What follows `--` stays."""
    changed = [*args[:index], *options, *args[index:]]
    end = changed.index("--") if "--" in changed else len(changed)
    kept = [
        arg
        for at, arg in enumerate(changed[:end])
        if index <= at < index + len(options) or arg.partition("=")[0] not in without
    ]
    return kept + changed[end:]


def main(script: str, args: Sequence[str], intercept: Callable[[list[str], str], Plan | None]) -> NoReturn:
    """Run the program that the shim at `script` stands for."""
    shims, program = os.path.split(script)
    runner = os.path.basename(shims)
    path = os.environ.get("PATH", "").split(os.pathsep)
    behind = path[path.index(shims) + 1 :] if shims in path else path
    real = shutil.which(program, path=os.pathsep.join(entry for entry in behind if entry != shims))
    if real is None:
        sys.exit(f"{program}: not found")
    reports = os.environ.get(REPORTS_VARIABLE, "")
    stem = os.path.join(reports, f"{runner}-{time.monotonic_ns()}-{os.getpid()}")
    plan = intercept(list(args), stem) if os.path.isdir(reports) else None
    # `bun run test` needs the shim again. A version manager that finds it again would go round for ever.
    call = shlex.join([script, *args])
    if plan or os.environ.get(_LAST_CALL) == call:
        os.environ["PATH"] = os.pathsep.join(entry for entry in path if entry != shims)
    if plan is None:
        os.environ[_LAST_CALL] = call
        if sys.platform != "win32":
            signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and that would be inherited
        os.execv(real, [real, *args])
    del os.environ[REPORTS_VARIABLE]
    sys.exit(_record(real, plan, stem))


def _record(program: str, plan: Plan, stem: str) -> int:
    def note(status: int | None) -> None:
        Path(f"{stem}.draft").write_text(json.dumps(asdict(Transcript(stem, os.getcwd(), status))), "utf-8")
        os.replace(f"{stem}.draft", f"{stem}.start")

    with open(f"{stem}.out", "wb", buffering=0) as output, open(f"{stem}.err", "wb", buffering=0) as errors:
        note(None)
        # One pipe keeps the order of the two streams, where the user has not parted them.
        stderr = subprocess.STDOUT if os.path.sameopenfile(1, 2) else subprocess.PIPE
        process = subprocess.Popen([program, *plan.args], stdout=subprocess.PIPE, stderr=stderr)
        _relay(process, plan, {1: output, 2: errors})
        status = process.wait()
        note(status if status >= 0 and output.tell() < _LARGEST_COPY else None)
    return status if status >= 0 else 128 - status


def _relay(process: subprocess.Popen[bytes], plan: Plan, copies: dict[int, BinaryIO]) -> None:
    """Pass the output on until the process has ended, whatever job it leaves holding the pipe."""
    with selectors.DefaultSelector() as selector:
        for source, target in ((process.stdout, 1), (process.stderr, 2)):
            if source:
                selector.register(source, selectors.EVENT_READ, target)
        last_rounds = 64  # more than enough to empty a pipe
        while selector.get_map() and last_rounds:
            has_ended = process.poll() is not None
            last_rounds -= has_ended
            for key, _ in selector.select(0 if has_ended else 0.1):
                chunk = os.read(key.fd, 1 << 16)
                if not chunk:
                    selector.unregister(key.fileobj)
                if copies[key.data].tell() < _LARGEST_COPY:
                    copies[key.data].write(chunk)
                with suppress(BrokenPipeError), open(key.data, "wb", closefd=False) as stream:
                    stream.write(plan.show(chunk) if key.data == 1 else chunk)
