"""Writes a runner's events for todo-lint. Like the other probes, it runs in the project's own Python."""

from __future__ import annotations

import os

VARIABLE = "TODO_LINT_REPORTS"


class Events:
    """One start of a runner. Until it is closed, runners that the tests start report nothing."""

    def __init__(self, runner: str) -> None:
        from json import JSONEncoder  # not at the top, which every Python of the run loads

        self.folder = os.environ.pop(VARIABLE)
        path = os.path.join(self.folder, f"{runner}-{os.urandom(8).hex()}.jsonl")
        # Opened now, as a test may replace `open` or the whole file system.
        self.file = open(path, "w", encoding="utf-8", buffering=1)  # noqa: SIM115
        self.encode = JSONEncoder().encode

    def write(self, **event: object) -> None:
        self.file.write(self.encode(event) + "\n")

    def close(self, finished: bool) -> None:
        self.write(finished=finished)
        self.file.close()
        os.environ[VARIABLE] = self.folder


def are_wanted() -> bool:
    return os.path.isdir(os.environ.get(VARIABLE, ""))
