"""The team journal: what TODO.md has no room for, in the commit at `refs/todo/journal`.

Only the present is ever read. `journal.json` holds live agents and trees, and comments are kept in
chunks by task, so no command's cost grows with the journal's history. docs/journal.md has the format.
"""

from __future__ import annotations

import os
import time

from todo_lint.formats.ids import number_of, root_of, with_new_id
from todo_lint.repo.change import JOURNAL
from todo_lint.store import objects
from todo_lint.store.errors import Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from todo_lint.store.clone import Clone
    from todo_lint.store.records import Agent, Comment, Hold, Record, State

VERSION = 1
_STATE = "journal.json"
_CHUNK = 200  # comments in one file
_IDENTITY = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "todo-flow"), ("EMAIL", "todo-flow@localhost"))
}


class Journal:
    """The journal at one commit, with this transaction's changes. Empty where there is none."""

    def __init__(self, clone: Clone, commit: str | None) -> None:
        self.clone, self.commit = clone, commit
        self._written: dict[str, bytes] = {}
        self._removed: set[str] = set()
        self._stored = self._load()
        self.state = self._load()
        self.agents: dict[str, Agent] = self.state["agents"]
        self.trees: dict[str, Record] = self.state["trees"]

    def record(self, task_id: str) -> Record:
        """The record of the task's tree, to change."""
        return self.trees.setdefault(root_of(task_id), {})

    def hold(self, task_id: str) -> Hold | None:
        return self.trees.get(root_of(task_id), {}).get("hold")

    def drop_hold(self, root_id: str) -> None:
        self.trees.get(root_id, {}).pop("hold", None)

    def close(self, root_id: str) -> None:
        """Forget a tree that has left the board. Its comments and attachments stay."""
        self.trees.pop(root_id, None)
        self.state["rank"] = [one for one in self.state["rank"] if one != root_id]

    def tell(self, task_id: str, news: str, sender: str | None, also: Iterable[str] = ()) -> None:
        """Put one line in the feed of everyone with a stake in the task's tree."""
        record = self.trees.get(root_of(task_id), {})
        hold = record.get("hold")
        staked = {*record.get("watchers", ()), record.get("assignee"), *also}
        staked |= {hold["handle"], hold.get("reviewer")} if hold else set()
        for handle in staked & self.agents.keys() - {sender}:
            if handle:
                self.agents[handle]["news"][task_id] = news

    def with_role(self, role: str) -> list[str]:
        return [handle for handle, agent in self.agents.items() if agent["role"] == role]

    def count(self, task_id: str) -> int:
        """How many comments the task has."""
        folder = _folder("comments", task_id)
        names = {*objects.entries(self.clone, self.commit, folder)}
        names |= {path.rpartition("/")[2] for path in self._written if path.startswith(folder + "/")}
        full = max(len(names) - 1, 0)
        return full * _CHUNK + self._chunk(task_id, full).count(b"\n")

    def comments(self, task_id: str, first: int = 0) -> list[Comment]:
        import json

        rows: list[bytes] = []
        number = first // _CHUNK
        while chunk := self._chunk(task_id, number):
            rows += chunk.splitlines()
            number += 1
        return [json.loads(row) for row in rows[first % _CHUNK :]]

    def add_comment(self, task_id: str, sender: str | None, kind: str, text: str) -> Comment:
        return self.append(task_id, {"by": sender, "at": int(time.time()), "kind": kind, "text": text})

    def append(self, task_id: str, comment: Comment) -> Comment:
        import json

        number = self.count(task_id) // _CHUNK
        row = json.dumps(comment).encode() + b"\n"
        self.write(f"{_folder('comments', task_id)}/{number}.jsonl", self._chunk(task_id, number) + row)
        return comment

    def attachments(self, task_id: str) -> dict[str, str]:
        """Each stored file's blob, by name."""
        listing = objects.entries(self.clone, self.commit, _folder("files", task_id))
        return {name: oid for name, (_, oid) in listing.items()}

    def attach(self, task_id: str, name: str, data: bytes) -> str:
        """Store a file, under a numbered name if its own has other content. Returns the name."""
        stem, suffix = os.path.splitext(name)
        number = 1
        while self.read(path := f"{_folder('files', task_id)}/{name}") not in (None, data):
            number += 1
            name = f"{stem}-{number}{suffix}"
        self._written[path] = data
        return name

    def move_talk(self, old_id: str, new_id: str) -> None:
        """Give a task's comments and attachments to another ID."""
        for kind in ("comments", "files"):
            for name in objects.entries(self.clone, self.commit, _folder(kind, old_id)):
                path = f"{_folder(kind, old_id)}/{name}"
                self._written[f"{_folder(kind, new_id)}/{name}"] = self.read(path) or b""
                self._removed.add(path)

    def renumber(self, old_id: str, new_id: str) -> None:
        """Change a root's ID wherever the state names it: in claims, holds, ranks and news."""
        import json

        branches = self.state.pop("renamed", {})  # those keep the names that they had
        self.state = json.loads(with_new_id(json.dumps(self.state), old_id, new_id))
        self.agents, self.trees = self.state["agents"], self.state["trees"]
        self.state["renamed"] = {name: with_new_id(one, old_id, new_id) for name, one in branches.items()}

    def read(self, path: str) -> bytes | None:
        if path in self._written or not self.commit:
            return self._written.get(path)
        return self.clone.git.read(f"{self.commit}:{path}")

    def write(self, path: str, data: bytes) -> None:
        if data != (self.read(path) or b""):
            self._written[path] = data

    def save(self, nonce: str) -> str | None:
        """A new commit with the changes, or None if there are none."""
        self.state["trees"] = {root: record for root, record in self.trees.items() if record}
        files = dict(self._written)
        if self.state != self._stored or (files and not self.commit):
            import json

            files[_STATE] = json.dumps(self.state, sort_keys=True).encode()
        if not files:
            return None
        tree = objects.write_files(self.clone, self.commit, {**dict.fromkeys(self._removed), **files})
        parents = [self.commit] if self.commit else []
        return objects.write_commit(self.clone, tree, parents, f"journal {nonce}", env=_IDENTITY)

    def _chunk(self, task_id: str, number: int) -> bytes:
        return self.read(f"{_folder('comments', task_id)}/{number}.jsonl") or b""

    def _load(self) -> State:
        if not self.commit:
            return {"version": VERSION, "agents": {}, "trees": {}, "rank": [], "joined": 0, "highest": {}}
        import json

        try:
            state: State = json.loads(self.read(_STATE) or b"")
            is_newer = state["version"] > VERSION
        except (ValueError, KeyError, TypeError) as error:
            raise Refusal(
                f"{JOURNAL} is not a journal that this todo-lint can read; it was left alone",
                f"upgrade todo-lint, or find the last good commit with `git log {JOURNAL}`",
            ) from error
        if is_newer:
            raise Refusal(
                f"the journal has format version {state['version']}, newer than this todo-lint's {VERSION}",
                "upgrade todo-lint; the journal was left alone",
            )
        return state


def _folder(kind: str, task_id: str) -> str:
    """A hundred roots to a folder keeps every tree object small."""
    return f"{kind}/{number_of(task_id) // 100}/{task_id}"
