"""What a project's own files say of its tests: the command that runs them, and what installs their needs."""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
from itertools import islice
from pathlib import Path

from todo_lint.repo.snapshot import Snapshot

# The test command

_NODE_TOOLS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
_PYTHON_WRAPPERS = {"uv.lock": "uv run ", "poetry.lock": "poetry run ", "pdm.lock": "pdm run "}
_PYTHON_SETTINGS = ("pyproject.toml", "setup.cfg", "tox.ini", "requirements*.txt")
_MAKE_TARGET = re.compile(r"(?m)^(test|check)[ \t]*:(?!=)")
_HERE = "" if os.name == "nt" else "./"  # cmd.exe looks in the current folder, and takes a slash for a flag
_SAMPLE = 50  # test files looked at


def detect_tests(top: Path) -> str | None:
    """The command that runs the project's tests, if its files show one.

    The order matters: a Python project often has a package.json for its assets, and any may have a Makefile.
    """
    return _compiled(top) or _python(top) or _node(top) or _rspec(top) or _make(top)


def _compiled(top: Path) -> str | None:
    if _has(top, "Cargo.toml"):
        return "cargo test --workspace" if "[workspace]" in _text(top, "Cargo.toml") else "cargo test"
    if _has(top, "go.mod"):
        return "go test ./..."
    if _has(top, "pom.xml"):
        return f"{_HERE}mvnw test" if _has(top, "mvnw") else "mvn test"
    if _has(top, "build.gradle*", "settings.gradle*"):
        return f"{_HERE}gradlew test" if _has(top, "gradlew") else "gradle test"
    return "dotnet test" if _has(top, "*.sln", "*.slnx", "*.csproj", "*.fsproj") else None


def _python(top: Path) -> str | None:
    wrapper = next((words for lock, words in _PYTHON_WRAPPERS.items() if _has(top, lock)), "")
    python = wrapper + ("python" if wrapper or shutil.which("python") else "python3")
    patterns = ("test_*.py", "*_test.py", "tests/**/test*.py", "tests/**/*_test.py", "test/**/test*.py")
    tests = list(islice((path for pattern in patterns for path in top.glob(pattern)), _SAMPLE))
    settings = _text(top, *_PYTHON_SETTINGS)
    is_named = "pytest" in settings or _has(top, "pytest.ini", "conftest.py", "test*/conftest.py")
    if not is_named and _has(top, "manage.py"):
        return f"{python} manage.py test"
    if not is_named and not tests:
        return None
    if not is_named and all(path.is_file() and b"TestCase" in path.read_bytes() for path in tests):
        folder = tests[0].relative_to(top).parts[0]
        is_found = folder.endswith(".py") or _has(top, f"{folder}/__init__.py")
        return f"{python} -m unittest" + ("" if is_found else f" discover -s {folder}")
    # Bare `pytest` leaves the top folder off the import path, so code that is not installed is not found.
    modules = (path for pattern in ("*.py", "*/__init__.py") for path in top.glob(pattern))
    has_code = any(not path.relative_to(top).parts[0].startswith(("test", "setup")) for path in modules)
    is_on_path = wrapper or "pythonpath" in settings or _has(top, "conftest.py")
    return f"{python} -m pytest" if has_code and not is_on_path else f"{wrapper}pytest"


def _node(top: Path) -> str | None:
    try:
        package = json.loads(_text(top, "package.json"))
        script = package["scripts"]["test"]
    except (ValueError, KeyError, TypeError, RecursionError):
        return None
    if not isinstance(script, str) or "no test specified" in script:
        return None
    named = str(package.get("packageManager")).partition("@")[0]
    tool = next((tool for lock, tool in _NODE_TOOLS.items() if tool == named or _has(top, lock)), "npm")
    return "bun run test" if tool == "bun" else f"{tool} test"


def _rspec(top: Path) -> str | None:
    if _has(top, ".rspec", "spec/**/*_spec.rb") or "rspec" in _text(top, "Gemfile"):
        return "bundle exec rspec" if _has(top, "Gemfile") else "rspec"
    return None


def _make(top: Path) -> str | None:
    targets = _MAKE_TARGET.findall(_text(top, "Makefile", "makefile", "GNUmakefile"))
    return next((f"make {name}" for name in ("test", "check") if name in targets), None)


# Installing what the tests need

# Each lock file, with the command that installs exactly what it says.
_NODE_LOCKS = {
    "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
    "yarn.lock": "yarn install --frozen-lockfile",
    "bun.lock": "bun install --frozen-lockfile",
    "bun.lockb": "bun install --frozen-lockfile",
    "package-lock.json": "npm ci",
}
_PYTHON_LOCKS = {
    "uv.lock": "uv sync --locked",
    "poetry.lock": "poetry install",
    "pdm.lock": "pdm sync",
    "Pipfile.lock": "pipenv sync --dev",
}
_OTHER_LOCKS = {
    "Gemfile.lock": "bundle install",
    "composer.lock": "composer install",
    "mix.lock": "mix deps.get",
}
_PYTHON_EXTENSION = re.compile(r"maturin|mesonpy|scikit.build|setuptools.rust|cythonize|ext.modules")
# How a job that has Python and Node gets each installer.
_INSTALLERS = {
    **{name: f"python -m pip install {name}" for name in ("uv", "poetry", "pdm", "pipenv")},
    **dict.fromkeys(("pnpm", "yarn"), "corepack enable"),
    "bun": "npm install --global bun",
}


def worktree_commands(top: Path) -> list[str]:
    """The commands that install in a new worktree what it cannot borrow from the checkout."""
    commands = []
    if _node_needs_setup(top):
        commands += _locked(top, _NODE_LOCKS)[:1]
    if _python_needs_setup(top):
        commands += _locked(top, _PYTHON_LOCKS)[:1]
    for command in _locked(top, _OTHER_LOCKS):
        # Bundler's gems are shared by every checkout, unless it was told to keep them in this one.
        if command != "bundle install" or _has(top, "vendor/bundle"):
            commands.append(command)
    return commands


def job_commands(top: Path, tests: str) -> list[str]:
    """The commands with which a fresh clone in CI gets what the test command needs."""
    commands = []
    python = _locked(top, _PYTHON_LOCKS)[:1]
    for command in [*_locked(top, _NODE_LOCKS)[:1], *python, *_locked(top, _OTHER_LOCKS)]:
        if installer := _INSTALLERS.get(command.split()[0]):
            commands.append(installer)
        commands.append(command)
    if not python and re.search(r"\b(pytest|python3?)\b", tests):
        wanted = [f"-r {shlex.quote(path.name)}" for path in sorted(top.glob("requirements*.txt"))]
        if "[build-system]" in _text(top, "pyproject.toml") or _has(top, "setup.py"):
            wanted.append("-e .")
        if "pytest" in tests:
            wanted.append("pytest")
        if wanted:
            commands.append(f"python -m pip install {' '.join(wanted)}")
    return commands


def builds_extension(top: Path) -> bool:
    """Whether this is a Python project with a compiled part."""
    return bool(_PYTHON_EXTENSION.search(_text(top, "pyproject.toml", "setup.py")))


def _locked(top: Path, installs: dict[str, str]) -> list[str]:
    """The commands of the lock files that the project has."""
    return [command for lock, command in installs.items() if _has(top, lock)]


def _node_needs_setup(top: Path) -> bool:
    """Whether there is no `node_modules` to borrow, as under Yarn's Plug'n'Play, or an addon to build."""
    linker = re.search(r"""(?m)^nodeLinker:\s*["']?([\w-]+)""", _text(top, ".yarnrc.yml"))
    is_modern_yarn = "\n__metadata:" in _text(top, "yarn.lock")
    return (is_modern_yarn and (not linker or linker[1] == "pnp")) or _has(top, "binding.gyp")


def _python_needs_setup(top: Path) -> bool:
    """Whether there is no environment to borrow, or an extension to build.

    Poetry and Pipenv name an environment after the checkout's path, unless one is in it or is active.
    """
    has_environment = (top / ".venv").is_dir() or "VIRTUAL_ENV" in os.environ
    return (_has(top, "poetry.lock", "Pipfile.lock") and not has_environment) or builds_extension(top)


# Commands that run only some of the tests

_BY_CHANGE = re.compile(
    r"(?<![\w-])(?:--(?:testmon|picked|lf|last-failed|onlyChanged|only-changed|changedSince|lastCommit"
    r"|findRelatedTests|onlyFailures|only-failures|changed|affected|since)"
    r"|nx affected|vitest related|jest -o|git diff --name-only|--filter[= ]\S*\[\S+\])(?![\w-])"
)
_SHARD = re.compile(
    r"(?<![\w-])(?:--(?:shard|shard-id|test-shard|splits|test-group|partition)|circleci tests split)(?![\w-])"
)
_SCRIPT_CALL = re.compile(r"\b(?:npm|pnpm|yarn|bun) (?:run(?:-script)? )?([\w:.-]+)")
_PYTEST_OPTIONS = re.compile(r"(?m)^addopts\s*=\s*(\[[^]]*\]|.*(?:\n[ \t]+.*)*)")
_PYTEST_SETTINGS = ("pytest.ini", "pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg")


def selection_by_change(command: str, files: Snapshot) -> str | None:
    """The option with which a command runs only the tests of what changed, if it has one."""
    found = _BY_CHANGE.search(_with_what_it_runs(command, files))
    return found[0] if found else None


def selection_of_shard(command: str, files: Snapshot) -> str | None:
    """The option with which a command runs only one shard of the tests, if it has one."""
    found = _SHARD.search(_with_what_it_runs(command, files))
    return found[0] if found else None


def _with_what_it_runs(command: str, files: Snapshot) -> str:
    """The command, the package scripts that it calls, and the options that pytest's settings give."""
    scripts, texts = _scripts(files), [command]
    for text in texts:  # which grows, as one script may call another
        texts += [str(scripts.pop(name)) for name in _SCRIPT_CALL.findall(text) if name in scripts]
    if any("pytest" in text for text in texts):
        for path in _PYTEST_SETTINGS:
            texts += _PYTEST_OPTIONS.findall(files.text(path) or "")
    return "\n".join(texts)


def _scripts(files: Snapshot) -> dict[str, object]:
    try:
        return dict(json.loads(files.text("package.json") or "")["scripts"])
    except (ValueError, KeyError, TypeError, RecursionError):
        return {}


def _has(top: Path, *patterns: str) -> bool:
    return any(any(top.glob(pattern)) for pattern in patterns)


def _text(top: Path, *patterns: str) -> str:
    paths = (path for pattern in patterns for path in top.glob(pattern) if path.is_file())
    return "\n".join(path.read_text("utf-8-sig", errors="replace") for path in paths)
