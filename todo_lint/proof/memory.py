"""Results that need not be measured again. All of it may be deleted, at the cost of some runs."""

import hashlib
import json
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from todo_lint.proof.results import Result, is_empty

_KEPT = 256  # notes of each kind; a tree in the landing queue needs four
# The variables through which a runner can be told to leave tests out.
_SELECTORS = ("PYTEST_ADDOPTS", "GOFLAGS", "NODE_OPTIONS", "MOCHA_OPTIONS", "SPEC_OPTS", "MAVEN_ARGS")


@dataclass(frozen=True)
class Baseline:
    """How the regression stood when a task was claimed."""

    commit: str | None  # the start as it was then; None without git
    result: Result


class Memory:
    """A result is known by its source's fingerprint, its command, and whether the main checkout gave it."""

    def __init__(self, notes: Path, environment: Mapping[str, str] = os.environ) -> None:
        self._folder = notes / "proof"
        self._selection = [environment.get(name, "") for name in _SELECTORS]

    def result(self, source: str, command: str, *, in_main: bool) -> Result | None:
        data = self._read("results", [source, command, in_main, self._selection])
        return _result(data)

    def any_result(self, source: str, command: str) -> Result | None:
        return self.result(source, command, in_main=True) or self.result(source, command, in_main=False)

    def keep_result(self, source: str, result: Result, *, in_main: bool) -> None:
        if result.status is not None:
            self._write("results", [source, result.command, in_main, self._selection], _data(result))

    def baseline(self, task_id: str, command: str) -> Baseline | None:
        data = self._read("baselines", [task_id, command])
        result = _result(data and data.get("result"))
        return Baseline(data.get("commit"), result) if data and result else None

    def keep_baseline(self, task_id: str, baseline: Baseline) -> None:
        data = {"commit": baseline.commit, "result": _data(baseline.result)}
        self._write("baselines", [task_id, baseline.result.command], data)

    def is_proved(self, entry: str, source: str) -> bool:
        """Say whether the helper wrote this archive entry after proving this source."""
        return self._read("entries", [entry, source]) is not None

    def keep_proved(self, entry: str, source: str) -> None:
        self._write("entries", [entry, source], {})

    def _path(self, kind: str, key: object) -> Path:
        return self._folder / kind / hashlib.sha256(json.dumps(key).encode()).hexdigest()[:32]

    def _read(self, kind: str, key: object) -> dict[str, Any] | None:
        try:
            data = json.loads(self._path(kind, key).read_bytes())
        except (OSError, ValueError):
            return None
        return data if isinstance(data, dict) else None

    def _write(self, kind: str, key: object, data: dict[str, Any]) -> None:
        """Write a note whole or not at all, and drop the oldest of its kind."""
        path = self._path(kind, key)
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(f".{os.urandom(4).hex()}")
        draft.write_text(json.dumps(data), "ascii")
        draft.replace(path)
        with suppress(FileNotFoundError):  # another process is dropping them too
            for old in sorted(path.parent.iterdir(), key=os.path.getmtime)[:-_KEPT]:
                old.unlink()


def _data(result: Result) -> dict[str, Any]:
    """Return a result without its output, of which the rules ask only whether it found no test."""
    return replace(result, tail="no tests" if is_empty(result) else "").to_json()


def _result(data: Mapping[str, Any] | None) -> Result | None:
    """Read a stored result. One in another version's shape is as good as none."""
    try:
        return Result.from_json(data) if data else None
    except (KeyError, TypeError, ValueError):
        return None
