"""What earlier runs left beside the copy: the false versions that they made, and the replies."""

import json
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from bench.replay.commits import Commit
from bench.replay.tasks import Attempt
from bench.replay.versions import Kind, Version


class Record:
    """Each file has a JSON object on each line, and is only added to."""

    def __init__(self, folder: Path) -> None:
        self._versions, self._replies = folder / "versions.jsonl", folder / "replies.jsonl"

    def false_version(self, commit: Commit, make: Callable[[], Version | None]) -> Version | None:
        """Return the commit's false version, which is made only once."""
        for row in _rows(self._versions):
            if row["commit"] == commit.id:
                return row["version"] and Version(Kind(row["version"][0]), row["version"][1])
        version = make()
        _add(self._versions, {"commit": commit.id, "version": version})
        return version

    def last_attempt(self, commit: Commit, version: Version) -> Attempt | None:
        for row in reversed(_rows(self._replies)):
            if (row["commit"]["id"], row["kind"]) == (commit.id, version.kind):
                return Attempt(**row | {"commit": commit, "kind": version.kind})
        return None

    def keep(self, attempt: Attempt) -> None:
        _add(self._replies, asdict(attempt))


def _rows(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def _add(path: Path, row: dict) -> None:
    with path.open("a") as file:
        print(json.dumps(row), file=file)
