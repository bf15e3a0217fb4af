"""The settings in `.todo-lint.toml` or under `[tool.todo-lint]`. None is needed."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence
    from typing import Any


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

    def __init__(self) -> None:
        self.rules: Mapping[str, str] = {}  # code: "error", "warning" or "off"
        self.profiles: Mapping[str, Mapping[str, Any]] = {}  # name: {"role", "lanes", "prompt"}

    @property
    def files(self) -> tuple[str, str, str]:
        return self.tree, self.changelog, self.plan


def load_settings(read: Callable[[str], bytes | None]) -> Settings:
    """The settings among the files that `read` gives, by their path from the top."""
    return Settings()
