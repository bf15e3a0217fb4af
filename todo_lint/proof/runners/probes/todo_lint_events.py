"""Writes a runner's events for todo-lint. Like the other probes, it runs in the project's own Python."""

from __future__ import annotations

import os
from json import JSONEncoder

VARIABLE = "TODO_LINT_REPORTS"


class Events:
    """One start of a runner. Until it is closed, what the tests start finds no probe."""

    def __init__(self, runner: str) -> None:
        self.hidden = {name: os.environ[name] for name in (VARIABLE, "PYTHONPATH") if name in os.environ}
        folder = os.environ.pop(VARIABLE)
        others = [
            entry for entry in os.environ.pop("PYTHONPATH", "").split(os.pathsep) if folder not in entry
        ]
        if any(others):
            os.environ["PYTHONPATH"] = os.pathsep.join(others)
        path = os.path.join(folder, f"{runner}-{os.urandom(8).hex()}.jsonl")
        # Opened now, as a test may replace `open` or the whole file system.
        self.file = open(path, "w", encoding="utf-8", buffering=1)  # noqa: SIM115
        self.encode = JSONEncoder().encode

    def write(self, **event: object) -> None:
        self.file.write(self.encode(event) + "\n")

    def close(self, finished: bool) -> None:
        self.write(finished=finished)
        self.file.close()
        os.environ.update(self.hidden)


def are_wanted() -> bool:
    return os.path.isdir(os.environ.get(VARIABLE, ""))
