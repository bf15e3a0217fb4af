"""Gives a worktree a thin environment over one whose editable install leads to another checkout.

The overlay has the same packages and programs, and redirects the imports from a `.pth` file. So that holds
however its Python is started. The environment under it is only read.

Run as a script, this says what the Python that runs it would import from the other checkouts.
"""

from __future__ import annotations

import os
import site
import sys
import sysconfig
import zlib
from contextlib import suppress
from functools import wraps
from shlex import quote
from typing import Any

_HERE = os.path.dirname(__file__)
_REDIRECT = "todo_lint_redirect"


def make(*, refresh: bool) -> str | None:
    """Return the overlay of this Python's environment. None where there can be none, or if this is it."""
    home = os.environ.get("TODO_FLOW_OVERLAYS")
    if not home or os.name != "posix" or os.path.dirname(sys.prefix) == home:
        return None
    version = sysconfig.get_python_version()
    overlay = os.path.join(home, f"{zlib.crc32(os.fsencode(sys.prefix + version)):08x}")
    programs, finished = os.path.dirname(sys.executable), os.path.join(overlay, "original")
    if refresh or not os.path.lexists(finished):
        _lay_packages(overlay)
        _lay_programs(os.path.join(overlay, "bin"), programs, version)
        _link(programs, finished)
    return overlay


def enter(*, keep_prefix: bool) -> None:
    """Have this process start the overlay's Python and programs in place of its own."""
    overlay = make(refresh=False)
    if not overlay:
        return
    own, theirs = os.path.join(overlay, "bin"), os.path.dirname(sys.executable)
    path = os.environ.get("PATH", "").split(os.pathsep)
    if theirs in path:
        path.insert(path.index(theirs), own)
        os.environ["PATH"] = os.pathsep.join(path)
    _divert_subprocesses(theirs, own)
    if keep_prefix:
        return
    if os.environ.get("VIRTUAL_ENV") == sys.prefix:
        os.environ["VIRTUAL_ENV"] = overlay
    sys.executable = os.path.join(own, "python")
    sys.prefix = sys.exec_prefix = overlay
    sysconfig.get_config_vars().update(base=overlay, platbase=overlay)


def _divert_subprocesses(theirs: str, own: str) -> None:
    """Start the overlay's program where a test names the environment's own by its path."""
    import subprocess

    start = subprocess.Popen.__init__

    @wraps(start)
    def divert(self: Any, args: Any, *more: Any, **options: Any) -> None:
        if isinstance(args, (list, tuple)) and args and isinstance(args[0], (str, os.PathLike)):
            folder, name = os.path.split(args[0])
            if folder == theirs and os.path.exists(os.path.join(own, name)):
                args = [os.path.join(own, name), *args[1:]]
        start(self, args, *more, **options)

    subprocess.Popen.__init__ = divert  # type: ignore[method-assign]


def package_folders() -> dict[str, str]:
    return {name: sysconfig.get_path(name) for name in ("purelib", "platlib")}


def _lay_packages(overlay: str) -> None:
    packages = sysconfig.get_path("purelib", "posix_prefix", {"base": overlay})
    known = {*site.getsitepackages(), site.getusersitepackages()}
    folders = [entry for entry in sys.path if entry in known]
    checkouts = os.environ["TODO_FLOW_CHECKOUTS"].split(os.pathsep)
    for name in ("sitecustomize", "todo_lint_copies", "todo_lint_entries"):
        with open(os.path.join(_HERE, f"{name}.py"), encoding="utf-8") as source:
            _write(os.path.join(packages, name.replace("sitecustomize", _REDIRECT) + ".py"), source.read())
    steps = (
        f"list(map(site.addsitedir, {folders!a}))",
        f"{_REDIRECT}.redirect({checkouts!a}, {os.path.dirname(overlay)!a})",
        f"{_REDIRECT}.show_packages({package_folders()!a})",
    )
    _write(os.path.join(packages, f"{_REDIRECT}.pth"), f"import site, {_REDIRECT}; {'; '.join(steps)}\n")
    base = os.path.dirname(os.path.realpath(getattr(sys, "_base_executable", sys.executable)))
    _write(os.path.join(overlay, "pyvenv.cfg"), f"home = {base}\ninclude-system-site-packages = false\n")
    # Packages look for their data and libraries under `sys.prefix`.
    for folder in ("", "lib"):
        for name in os.listdir(os.path.join(sys.prefix, folder)):
            if name not in ("bin", "lib64", "conda-meta"):
                _link(os.path.join(sys.prefix, folder, name), os.path.join(overlay, folder, name))


def _lay_programs(own: str, theirs: str, version: str) -> None:
    python = os.path.join(own, "python")
    # The last three are for a script that names the environment under it.
    settings = [
        f"VIRTUAL_ENV={quote(os.path.dirname(own))}",
        f'PATH={quote(own)}:"$PATH"',
        f'PYTHONPATH={quote(_HERE)}"${{PYTHONPATH:+:$PYTHONPATH}}"',
        *(f"{name}={quote(os.environ[name])}" for name in ("TODO_FLOW_CHECKOUTS", "TODO_FLOW_OVERLAYS")),
    ]
    _write(os.path.join(own, "activate"), "".join(f"export {setting}\n" for setting in settings))
    for name in ("python", "python3", f"python{version}"):
        _link(sys.executable, os.path.join(own, name))
    scripts = [theirs, os.path.join(site.getuserbase(), "bin")] if site.ENABLE_USER_SITE else [theirs]
    for folder in filter(os.path.isdir, scripts):
        for name in set(os.listdir(folder)).difference(os.listdir(own)):
            program, stand_in = os.path.join(folder, name), os.path.join(own, name)
            if _is_started_by(program, theirs):
                # Both the shell and Python can read this. A first line cannot hold a long path or a space.
                header = f"#!/bin/sh\n'''exec' {quote(python)} \"$0\" \"$@\"\n' '''\n"
                _write(stand_in, f"{header}import runpy\nrunpy.run_path({program!a}, run_name='__main__')\n")
            elif folder == theirs and not name.lower().startswith("activate"):
                _link(program, stand_in)


def _is_started_by(program: str, folder: str) -> bool:
    """Say whether a program is a script that names the Python in this folder."""
    with suppress(OSError), open(program, "rb") as file:
        start = file.read(1024)
        if b"'''exec'" not in start:  # pip's header for a long path; any other shell script is not Python
            start = start.partition(b"\n")[0]
        return start.startswith(b"#!") and os.fsencode(os.path.join(folder, "python")) in start
    return False


def _link(target: str, link: str) -> None:
    with suppress(FileExistsError):
        os.symlink(target, link)


def _write(path: str, text: str) -> None:
    """Write a file whole, as another Python of the run may be reading it."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    draft = f"{path}.{os.getpid()}"
    with open(draft, "wb") as file:
        file.write(os.fsencode(text))
    os.chmod(draft, 0o755)
    os.replace(draft, path)


def _report() -> None:
    import json
    import runpy

    redirect = runpy.run_path(os.path.join(_HERE, "sitecustomize.py"))["redirect"]
    roots = redirect(os.environ["TODO_FLOW_CHECKOUTS"].split(os.pathsep), os.environ["TODO_FLOW_OVERLAYS"])
    overlay = make(refresh=True) if roots else None
    print(json.dumps({"roots": roots, "prefix": sys.prefix, "overlay": overlay}))


if __name__ == "__main__":
    _report()
