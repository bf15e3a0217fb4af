"""Working out a project's test command from the files at its top."""

from __future__ import annotations

import json
import os
import shutil
from itertools import islice
from pathlib import Path

from todo_lint.formats.text import Pattern

_LOCKS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
_PYTHON_LOCKS = {"uv.lock": "uv run ", "poetry.lock": "poetry run ", "pdm.lock": "pdm run "}
_PYTHON_SETTINGS = ("pyproject.toml", "setup.cfg", "tox.ini", "requirements*.txt")
_MAKE_TARGET = Pattern(r"(?m)^(test|check)[ \t]*:(?!=)")
_HERE = "" if os.name == "nt" else "./"  # cmd.exe looks in the current folder, and takes a slash for a flag
_SAMPLE = 50  # test files looked at


def detect_tests(top: str) -> str | None:
    """A Python project often has a package.json for its assets, and any project may have a Makefile."""
    finders = (_compiled, _python, _node, _rspec, _make)
    return next(filter(None, (find(Path(top)) for find in finders)), None)


def _compiled(top: Path) -> str | None:
    if _has(top, "Cargo.toml"):
        return "cargo test" + " --workspace" * ("[workspace]" in _text(top, "Cargo.toml"))
    if _has(top, "go.mod"):
        return "go test ./..."
    if _has(top, "pom.xml"):
        return f"{_HERE}mvnw test" if _has(top, "mvnw") else "mvn test"
    if _has(top, "build.gradle*", "settings.gradle*"):
        return f"{_HERE}gradlew test" if _has(top, "gradlew") else "gradle test"
    return "dotnet test" if _has(top, "*.sln", "*.slnx", "*.csproj", "*.fsproj") else None


def _python(top: Path) -> str | None:
    wrapper = next((words for lock, words in _PYTHON_LOCKS.items() if _has(top, lock)), "")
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
    tool = next((tool for lock, tool in _LOCKS.items() if tool == named or _has(top, lock)), "npm")
    return "bun run test" if tool == "bun" else f"{tool} test"


def _rspec(top: Path) -> str | None:
    if _has(top, ".rspec", "spec/**/*_spec.rb") or "rspec" in _text(top, "Gemfile"):
        return "bundle exec rspec" if _has(top, "Gemfile") else "rspec"
    return None


def _make(top: Path) -> str | None:
    targets = _MAKE_TARGET.findall(_text(top, "Makefile", "makefile", "GNUmakefile"))
    return next((f"make {name}" for name in ("test", "check") if name in targets), None)


def _has(top: Path, *patterns: str) -> bool:
    return any(any(top.glob(pattern)) for pattern in patterns)


def _text(top: Path, *patterns: str) -> str:
    paths = (path for pattern in patterns for path in top.glob(pattern) if path.is_file())
    return "\n".join(path.read_text("utf-8-sig", errors="replace") for path in paths)
