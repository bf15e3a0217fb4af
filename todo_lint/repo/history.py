"""The commits behind a change. Each question starts a git process, so ask only on a failure path."""

from __future__ import annotations

from functools import cached_property

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.repo.change import Change


class History:
    def __init__(self, change: Change) -> None:
        self._change = change

    @cached_property
    def subjects(self) -> list[str]:
        """The subjects of the commits in the range, newest first."""
        return self._log("--format=%s")

    def _log(self, *options: str) -> list[str]:
        change = self._change
        if not change.git or not change.tips or not change.befores:
            return []
        since = [f"^{before.revision}" for before in change.befores]
        return (change.git.ask("log", *options, *change.tips, *since, "--") or "").splitlines()
