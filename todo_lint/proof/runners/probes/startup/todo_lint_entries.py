"""Gives an installed project the scripts and entry points that the tree under test declares."""

from __future__ import annotations

import os
import sys
import zlib
from contextlib import suppress
from shlex import quote

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Groups = dict[str, dict[str, str]]


def follow(declared: Groups, distribution: str, lines: list[str], notes: str) -> None:
    """Replace the entry points of a distribution, whose `entry_points.txt` has these lines."""
    installed = _parsed(lines)
    if installed == declared:
        return
    _replace_metadata(os.path.basename(distribution), declared)
    old, new = (
        {**groups.get("console_scripts", {}), **groups.get("gui_scripts", {})}
        for groups in (installed, declared)
    )
    if os.name != "posix":
        return
    _add_scripts({name: target for name, target in new.items() if name not in old}, notes)
    script = getattr(sys, "argv", [""])[0]  # Python 3.7 has none yet
    folder, name = os.path.split(script)
    if name in old and new.get(name) != old[name] and _holds_scripts(folder, distribution, notes):
        code = _calling(new[name]) if name in new else f"sys.exit({name + ' is not in pyproject.toml'!a})"
        start = "import sys; sys.path[:] = filter(None, sys.path); del sys.argv[0]"
        os.execv(sys.executable, [sys.executable, "-c", f"{start}; {code}", *sys.argv])


def _parsed(lines: list[str]) -> Groups:
    groups: Groups = {}
    group = ""
    for line in map(str.strip, lines):
        name, _, target = line.partition("=")
        if line.startswith("["):
            group = line.strip("[]")
        elif target:
            groups.setdefault(group, {})[name.strip()] = target.replace(" ", "")
    return groups


def _holds_scripts(folder: str, distribution: str, notes: str) -> bool:
    """Say whether this is the `bin` of the distribution's environment, or of an overlay."""
    prefix, name = os.path.split(os.path.realpath(folder))
    is_above = os.path.realpath(distribution).startswith(prefix + os.sep)
    return name == "bin" and (is_above or os.path.dirname(prefix) == os.path.realpath(notes))


def _calling(target: str) -> str:
    module, _, function = target.partition("[")[0].partition(":")
    return f"import {module} as module; sys.exit(module.{function}())"


def _add_scripts(scripts: dict[str, str], notes: str) -> None:
    """Put scripts that are not installed on PATH."""
    folder = os.path.join(notes, f"scripts-{zlib.crc32(ascii((sys.executable, scripts)).encode()):08x}")
    if scripts and not os.path.exists(folder):
        draft = f"{folder}.{os.getpid()}"
        os.makedirs(draft, exist_ok=True)
        for name, target in scripts.items():
            header = f"#!/bin/sh\n'''exec' {quote(sys.executable)} \"$0\" \"$@\"\n' '''\n"
            with open(os.path.join(draft, name), "wb") as file:
                file.write(os.fsencode(f"{header}import sys; {_calling(target)}\n"))
            os.chmod(file.name, 0o755)
        with suppress(OSError):  # another Python was quicker
            os.rename(draft, folder)
    if scripts and folder not in os.get_exec_path():
        os.environ["PATH"] = os.pathsep.join([folder, *os.get_exec_path()])


def _replace_metadata(folder_name: str, declared: Groups) -> None:
    """Have `importlib.metadata` read the declared entry points, also from an `.egg-info` in the tree."""
    try:
        from importlib.metadata import PathDistribution
    except ImportError:
        return
    read = PathDistribution.read_text
    text = "".join(
        f"[{group}]\n" + "".join(f"{name} = {target}\n" for name, target in entries.items())
        for group, entries in declared.items()
    )

    def project_of(name: str) -> str:
        return os.path.splitext(name)[0].partition("-")[0].lower().replace(".", "_")

    def read_text(self: Any, filename: Any) -> str | None:
        is_ours = project_of(getattr(self._path, "name", "")) == project_of(folder_name)
        return text if is_ours and filename == "entry_points.txt" else read(self, filename)

    PathDistribution.read_text = read_text  # type: ignore[method-assign]
