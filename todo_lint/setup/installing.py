"""The command that installs a project's dependencies, for a new worktree and for a CI job."""

import os
import re
import shlex
from pathlib import Path

from todo_lint.setup.draft import Draft
from todo_lint.setup.settings import set_key

# Each lock file, with the command that installs exactly what it says.
_NODE = {
    "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
    "yarn.lock": "yarn install --frozen-lockfile",
    "bun.lock": "bun install --frozen-lockfile",
    "bun.lockb": "bun install --frozen-lockfile",
    "package-lock.json": "npm ci",
}
_PYTHON = {
    "uv.lock": "uv sync --locked",
    "poetry.lock": "poetry install",
    "pdm.lock": "pdm sync",
    "Pipfile.lock": "pipenv sync --dev",
}
_OTHERS = {"Gemfile.lock": "bundle install", "composer.lock": "composer install", "mix.lock": "mix deps.get"}
_PYTHON_EXTENSION = re.compile(r"maturin|mesonpy|scikit.build|setuptools.rust|cythonize|ext.modules")
# How a job that has Python and Node gets each installer.
_INSTALLERS = {
    **{name: f"python -m pip install {name}" for name in ("uv", "poetry", "pdm", "pipenv")},
    **dict.fromkeys(("pnpm", "yarn"), "corepack enable"),
    "bun": "npm install --global bun",
}


def name_setup(draft: Draft) -> None:
    """Write the `setup` setting, if a worktree cannot borrow all that the checkout has installed."""
    if not draft.clone.has_git or draft.settings.setup:
        return
    top = Path(draft.top)
    commands = [
        *(_locked(top, _NODE) if _node_needs_setup(top) else []),
        *(_locked(top, _PYTHON) if _python_needs_setup(top) else []),
        # Bundler's gems are shared by every checkout, unless it was told to keep them in this one.
        *(
            command
            for lock, command in _OTHERS.items()
            if (top / lock).is_file() and (lock != "Gemfile.lock" or (top / "vendor/bundle").is_dir())
        ),
    ]
    if commands:
        set_key(draft, "setup", " && ".join(commands))
    elif _builds_extension(top):
        draft.notes.append(
            "A worktree lacks the compiled extension. Set `setup` to a command that builds it."
        )


def job_commands(top: Path, tests: str) -> list[str]:
    """List the commands with which a fresh clone in CI gets what the test command needs."""
    commands: list[str] = []
    others = [command for lock, command in _OTHERS.items() if (top / lock).is_file()]
    for command in [*_locked(top, _NODE), *_locked(top, _PYTHON), *others]:
        commands += filter(None, [_INSTALLERS.get(command.split()[0]), command])
    if not _locked(top, _PYTHON) and re.search(r"\b(pytest|python3?)\b", tests):
        wanted = [f"-r {shlex.quote(path.name)}" for path in sorted(top.glob("requirements*.txt"))]
        if "[build-system]" in _text(top / "pyproject.toml") or (top / "setup.py").is_file():
            wanted.append("-e .")
        if "pytest" in tests:
            wanted.append("pytest")
        if wanted:
            commands.append(f"python -m pip install {' '.join(wanted)}")
    return commands


def _locked(top: Path, installs: dict[str, str]) -> list[str]:
    """List the command of the first lock file that the project has, if it has one."""
    return [command for lock, command in installs.items() if (top / lock).is_file()][:1]


def _node_needs_setup(top: Path) -> bool:
    """Yarn's Plug'n'Play has no `node_modules` to borrow, and a native addon is built from the source."""
    linker = re.search(r"""(?m)^nodeLinker:\s*["']?([\w-]+)""", _text(top / ".yarnrc.yml"))
    is_modern_yarn = "\n__metadata:" in _text(top / "yarn.lock")
    return (is_modern_yarn and (not linker or linker[1] == "pnp")) or (top / "binding.gyp").is_file()


def _python_needs_setup(top: Path) -> bool:
    """Poetry and Pipenv name an environment after the checkout's path, unless one is in it or is active."""
    has_environment = (top / ".venv").is_dir() or "VIRTUAL_ENV" in os.environ
    is_named_by_path = (top / "poetry.lock").is_file() or (top / "Pipfile.lock").is_file()
    return (is_named_by_path and not has_environment) or _builds_extension(top)


def _builds_extension(top: Path) -> bool:
    return bool(_PYTHON_EXTENSION.search(_text(top / "pyproject.toml") + _text(top / "setup.py")))


def _text(path: Path) -> str:
    return path.read_text("utf-8", errors="replace") if path.is_file() else ""
