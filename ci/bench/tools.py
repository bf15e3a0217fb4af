"""Install the product and its peers into the cache, and say what was measured on what."""

import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

from bench.sites import Failure

PROJECT = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "todo-lint-bench")
_SOURCES = ("pyproject.toml", "README.md", "todo_lint", "hooks", "skills", "ci/templates")
FIRST_RELEASE = "cb1f54c8117aad74b300bbd1d853ad94958624dd"
_PEERS = ("python-kacl", "rumdl", "pre-commit", "prek")
_VERSIONED = ("todo-lint", "python", "git", "kacl-cli", "rumdl", "backlog", "pre-commit", "prek")
_STRAY = ("GIT", "PRE_COMMIT", "PREK", "CI", "TODO_AS", "PYTHON", "CLAUDE", "BACKLOG")


def install(cache: Path, reinstall: bool) -> dict[str, str]:
    """Returns the environment in which every command is found."""
    product, peers, node = cache / "product", cache / "peers", cache / "node"
    if not (peers / "bin" / "kacl-cli").exists():
        _pip_install(peers, *_PEERS)
    if reinstall or not (product / "bin" / "todo-lint").exists():
        # From a copy, because a build leaves files beside its source, and stale ones reach the next wheel.
        with tempfile.TemporaryDirectory() as copy:
            for name in _SOURCES:
                (shutil.copytree if (PROJECT / name).is_dir() else shutil.copy)(
                    PROJECT / name, f"{copy}/{name}"
                )
            _pip_install(product, copy)
    native = "node_modules/backlog.md-*/backlog"
    if not any(node.glob(native)):
        _output("npm", "install", "--prefix", node, "backlog.md")
    # The `backlog` that npm puts on PATH is a Node script that starts this program.
    launchers = node / "node_modules" / ".bin"
    if not (launchers / "backlog-native").exists():
        (launchers / "backlog-native").symlink_to(next(node.glob(native)))
    return environment(cache, [product / "bin", peers / "bin", launchers])


def with_first_release(cache: Path, env: dict[str, str]) -> dict[str, str]:
    """The same environment with the first release in front, installed from this repository's history."""
    release, source = cache / "first-release", cache / "first-release.tar.gz"
    if not (release / "bin" / "todo-flow").exists():
        _output("git", "-C", PROJECT, "archive", "-o", source, "--prefix=source/", FIRST_RELEASE)
        _pip_install(release, str(source))
    return env | {"PATH": f"{release / 'bin'}{os.pathsep}{env['PATH']}"}


def environment(cache: Path, folders: list[Path]) -> dict[str, str]:
    """Free of the caller's git settings and of whatever says that this is a hook or a CI job."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(_STRAY)}
    return kept | {
        "PATH": os.pathsep.join([*map(str, folders), os.environ["PATH"]]),
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_AUTHOR_NAME": "Bench",
        "GIT_AUTHOR_EMAIL": "bench@example.com",
        "GIT_COMMITTER_NAME": "Bench",
        "GIT_COMMITTER_EMAIL": "bench@example.com",
        "PRE_COMMIT_HOME": str(cache / "pre-commit"),
        "PREK_HOME": str(cache / "prek"),
        "NO_COLOR": "1",
    }


def describe(env: dict[str, str]) -> str:
    versions = (
        name + " " + re.search(r"\d+(\.\d+)+|$", _output(name, "--version", env=env))[0]
        for name in _VERSIONED
    )
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    return (
        f"Hardware: {_processor()}, {os.cpu_count()} cores, {memory:.0f} GB, {platform.system()} "
        f"{platform.machine()}; load {os.getloadavg()[0]:.1f} at the start.\n"
        f"Versions: {', '.join(versions)}.\n"
        "Times are medians of whole-process wall time over interleaved runs. "
        "Memory is the peak of the largest process, git included."
    )


def _processor() -> str:
    if sys.platform == "darwin":
        return _output("sysctl", "-n", "machdep.cpu.brand_string").strip()
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return model[1] if model else "unknown processor"


def _pip_install(target: Path, *requirements: str) -> None:
    """pip is kept apart: the setuptools that comes with it would slow `python -c pass`, a yardstick here."""
    print(f"installing into {target}", file=sys.stderr)
    pip = target.parent / "pip" / "bin" / "pip"
    if not pip.exists():
        venv.create(pip.parents[1], with_pip=True, symlinks=True)
    venv.create(target, symlinks=True)
    _output(pip, "--python", target / "bin" / "python", "install", "--compile", *requirements)


def _output(*words: str | Path, env: dict[str, str] | None = None) -> str:
    try:
        done = subprocess.run(words, env=env, capture_output=True, text=True)
    except FileNotFoundError:
        raise Failure(f"{words[0]} is needed, and is not on PATH") from None
    if done.returncode:
        raise Failure(f"`{' '.join(map(str, words))}` failed:\n{done.stdout}{done.stderr}")
    return done.stdout
