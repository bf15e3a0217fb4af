"""Finding a regression command that runs only some of the tests."""

import json
import re
from collections.abc import Iterator

from todo_lint.repo.snapshot import Snapshot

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


def partial_regressions(files: Snapshot) -> Iterator[tuple[str, str, str]]:
    """Yield each such command of the project or of a task, with its fault and the remedy."""
    remedies = {
        task.regression: f'todo-flow edit {task.id} --regression "COMMAND"' for task in files.tree.tasks
    } | {files.test_command: "make the test command run every test"}
    for command, remedy in remedies.items():
        text = _with_what_it_runs(command, files) if command else ""
        if found := _BY_CHANGE.search(text):
            yield (
                f"`{command}`",
                f"selects tests by what changed ({found[0]}), so it can miss a break",
                remedy,
            )
        elif found := _SHARD.search(text):
            yield f"`{command}`", f"runs one shard of the tests ({found[0]}), so it can miss a break", remedy


def _with_what_it_runs(command: str, files: Snapshot) -> str:
    """Add the text of the package scripts that it calls, and the options that pytest's settings give."""
    scripts, texts = _scripts(files), [command]
    for text in texts:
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
