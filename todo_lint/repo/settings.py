"""The settings in `.todo-lint.toml` or under `[tool.todo-lint]`. None is needed."""

from __future__ import annotations

from todo_lint.repo.damage import Damage
from todo_lint.repo.errors import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence
    from typing import Any

SOURCES = SETTINGS_FILE, PYPROJECT = ".todo-lint.toml", "pyproject.toml"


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
    require_red = True
    test_paths: Sequence[str] = ()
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


def load_settings(read: Callable[[str], bytes | None], top: str | None = None) -> Settings:
    """The settings among the files that `read` gives, by their path from the top.

    Loading the TOML parser is a third of a hook's run. Given `top`, unchanged settings are not parsed again.
    """
    settings = Settings()
    source, table = _find_table(read, top)
    if table is not None:
        from todo_lint.repo.keys import apply_keys

        apply_keys(settings, table, source)
    return settings


def may_hold_settings(source: str, data: bytes) -> bool:
    """Told without parsing. Many a pyproject.toml names todo-lint only as a dependency."""
    if source == SETTINGS_FILE:
        return True
    bare = data.translate(None, b" \t\"'") if b"todo-lint" in data else b""
    return any(sign in bare for sign in (b"tool.todo-lint", b"[tool]", b"tool="))


def parse_table(source: str, data: bytes) -> Any:
    """Our table in a settings file, unchecked; None if there is none. ValueError for what is not TOML."""
    import tomllib

    document = tomllib.loads(data.decode("utf-8-sig"))
    if source == SETTINGS_FILE:
        return document
    tools = document.get("tool")
    return tools.get("todo-lint") if isinstance(tools, dict) else None


def _find_table(read: Callable[[str], bytes | None], top: str | None) -> tuple[str, object]:
    for source in SOURCES:
        try:
            data = read(source)
            if data is not None and may_hold_settings(source, data):
                return source, _kept_table(top, source, data) if top else parse_table(source, data)
        except (Damage, ValueError, RecursionError) as error:
            raise UsageError(f"{source}: {error}", "make it valid TOML, in UTF-8") from None
    return "", None


def _kept_table(top: str, source: str, data: bytes) -> object:
    from todo_lint.repo.memo import remembered

    return remembered(top, "settings", (source, data), lambda: parse_table(source, data))
