"""The settings in `.todo-lint.toml` or under `[tool.todo-lint]`. None is needed."""

from __future__ import annotations

from todo_lint.repo.damage import Damage
from todo_lint.repo.errors import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence
    from typing import Any

SETTINGS_FILE, PYPROJECT = ".todo-lint.toml", "pyproject.toml"


class Settings:
    """Each key, with its default."""

    base: str | None = None
    tests: str | None = None
    max_lines = 120
    runners: Sequence[str] = ()
    schema: str | None = None
    setup: str | None = None
    timeout: float = 1800
    lease_minutes: float = 120
    require_review = False
    parallel_lanes = False
    remote: str | None = None
    protected_base = False

    # [files], from the top of the repository
    tree = "TODO.md"
    changelog = "CHANGELOG.md"
    plan = ".claude/TODO.md"

    # Where the README, the matrix and `Ref:` paths are: "" for the top, or a PATH argument's "folder/".
    home = ""

    def __init__(self) -> None:
        self.rules: Mapping[str, str] = {}  # code: "error", "warning" or "off"
        self.profiles: Mapping[str, Mapping[str, Any]] = {}  # name: {"role", "lanes", "prompt"}

    @property
    def files(self) -> tuple[str, str, str]:
        return self.tree, self.changelog, self.plan


def load_settings(read: Callable[[str], bytes | None]) -> Settings:
    """The settings among the files that `read` gives, by their path from the top."""
    settings = Settings()
    source, table = _find_table(read)
    if table is not None:
        from todo_lint.repo.keys import apply_keys

        apply_keys(settings, table, source)
    return settings


def _find_table(read: Callable[[str], bytes | None]) -> tuple[str, object]:
    for source in (SETTINGS_FILE, PYPROJECT):
        try:
            data = read(source)
            if data is None or (source == PYPROJECT and b"todo-lint" not in data):
                continue
            import tomllib

            table = tomllib.loads(data.decode("utf-8-sig"))
        except (Damage, ValueError, RecursionError) as error:
            raise UsageError(f"{source}: {error}", "make it valid TOML, in UTF-8") from None
        if source == SETTINGS_FILE:
            return source, table
        return source, table["tool"].get("todo-lint") if isinstance(table.get("tool"), dict) else None
    return "", None
