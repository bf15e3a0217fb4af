"""The team journal: what TODO.md has no room for, in the commit at `refs/todo/journal`.

Only the present is ever read. `journal.json` holds live agents and trees, and comments are kept in
chunks by task, so no command's cost grows with the journal's history. docs/journal.md has the format.
"""

import json
import os
import time
from collections.abc import Callable
from typing import NotRequired, TypedDict

from todo_lint.formats.ids import number_of, root_of, with_new_id
from todo_lint.formats.tree import edit
from todo_lint.formats.tree.model import Tree
from todo_lint.repo.change import JOURNAL, JOURNAL_TREE
from todo_lint.store import objects
from todo_lint.store.clone import Clone
from todo_lint.store.errors import Refusal

VERSION = 1
_STATE = "journal.json"
_CHUNK = 200  # comments in one file
_IDENTITY = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "todo-flow"), ("EMAIL", "todo-flow@localhost"))
}


class Agent(TypedDict):
    profile: str
    role: str
    lanes: list[str]
    cli: str | None
    seen: float
    news: dict[str, str]  # task: what last changed
    read: dict[str, int]  # task: how many of its comments were shown
    lost: NotRequired[str]  # the tree that was taken from it, until it takes another


class Handoff(TypedDict):
    """What a reviewer is asked to judge."""

    note: str
    source: str  # the fingerprint of the source handed over, with any base merged in since
    checks: list[str]  # the commands and the regression that it passed
    verified: str  # the fingerprint that last passed verification
    fewer_tests: str | None  # why fewer tests than the baseline were accepted
    evidence: NotRequired[list[str]]  # the lines that its proof gave


class StoredHold(TypedDict):
    """Who has a claimed tree. team/holds.py says what it means."""

    handle: str
    status: str
    base: str
    renewed: float
    clock: str  # the clone whose clock gave `renewed`
    reviewer: NotRequired[str]
    handoff: NotRequired[Handoff]
    rejections: NotRequired[int]
    approved: NotRequired[bool]
    signed_off: NotRequired[bool]  # its worker vouched for a manual task, which another must review
    needs: NotRequired[list[str]]


class Claim(TypedDict):
    """A claim that a protected base cannot hold."""

    state: dict[str, str]
    token: str


class Record(TypedDict, total=False):
    """A tree on the board."""

    hold: StoredHold
    claim: Claim
    assignee: str
    due: dict[str, str]  # task: ISO date
    watchers: list[str]


class Place(TypedDict):
    """A tree in the landing queue."""

    root: str
    base: str
    token: str  # of the command that is landing it
    beats: int  # goes up while it is first, to show that the command is alive
    aside: bool  # it failed on top of those ahead, so those behind are proved without it


class State(TypedDict):
    version: int
    agents: dict[str, Agent]
    trees: dict[str, Record]
    rank: list[str]
    joined: int  # how many handles were ever given out
    highest: dict[str, int]  # the highest number given out with a remote, by parent; "" for roots
    queue: NotRequired[list[Place]]
    proposal: NotRequired[str]  # the branch that offers a protected base the unclaimed roots of the journal
    renamed: NotRequired[dict[str, str]]  # the former branches of renumbered roots, each with the new ID
    settled: NotRequired[str]  # a commit of the base that had none of the journal's roots


class Comment(TypedDict):
    by: str | None
    at: int
    kind: str
    text: str


Attachment = tuple[str, bytes]  # a file's name and content


class UnreadableJournal(Refusal):
    """It is damaged, or of a newer format."""


class Journal:
    """The journal at one commit, with this transaction's changes. Empty where there is none."""

    def __init__(self, clone: Clone, commit: str | None) -> None:
        self.clone, self.commit = clone, commit
        self._written: dict[str, bytes] = {}
        self._removed: set[str] = set()
        self.state = self._load()
        self.agents: dict[str, Agent] = self.state["agents"]
        self.trees: dict[str, Record] = self.state["trees"]

    def record(self, task_id: str) -> Record:
        """Return the record of the task's tree, to change."""
        return self.trees.setdefault(root_of(task_id), {})

    def close(self, root_id: str) -> None:
        """Forget a tree that has left the board. Its comments and attachments stay."""
        self.trees.pop(root_id, None)
        self.state["rank"] = [other for other in self.state["rank"] if other != root_id]
        self.leave_queue(lambda place: place["root"] == root_id)

    def leave_queue(self, leaves: Callable[[Place], bool]) -> None:
        """Take places out of the landing queue. An empty one is not stored."""
        if staying := [place for place in self.state.pop("queue", ()) if not leaves(place)]:
            self.state["queue"] = staying

    def count(self, task_id: str) -> int:
        """Count the task's comments."""
        folder = _folder("comments", task_id)
        names = {*objects.entries(self.clone, self.commit, folder)}
        names |= {path.rpartition("/")[2] for path in self._written if path.startswith(folder + "/")}
        full = max(len(names) - 1, 0)
        return full * _CHUNK + self._chunk(task_id, full).count(b"\n")

    def comments(self, task_id: str, first: int = 0) -> list[Comment]:
        rows: list[bytes] = []
        number = first // _CHUNK
        while chunk := self._chunk(task_id, number):
            rows += chunk.splitlines()
            number += 1
        return [json.loads(row) for row in rows[first % _CHUNK :]]

    def add_comment(self, task_id: str, sender: str | None, kind: str, text: str) -> Comment:
        return self.append(task_id, {"by": sender, "at": int(time.time()), "kind": kind, "text": text})

    def append(self, task_id: str, comment: Comment) -> Comment:
        number = self.count(task_id) // _CHUNK
        row = json.dumps(comment).encode() + b"\n"
        self._write(f"{_folder('comments', task_id)}/{number}.jsonl", self._chunk(task_id, number) + row)
        return comment

    def attachments(self, task_id: str) -> dict[str, str]:
        """Return each stored file's blob, by name."""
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
        branches = self.state.pop("renamed", {})  # those keep the names that they had
        self.state = json.loads(with_new_id(json.dumps(self.state), old_id, new_id))
        self.agents, self.trees = self.state["agents"], self.state["trees"]
        self.state["renamed"] = {name: with_new_id(root, old_id, new_id) for name, root in branches.items()}

    @property
    def waiting_roots(self) -> Tree:
        """The roots that no pull request has carried to a protected base yet."""
        return edit.parse_or_begin((self.read(JOURNAL_TREE) or b"").decode())

    def set_waiting_roots(self, text: str) -> None:
        self._write(JOURNAL_TREE, text.encode())

    def read(self, path: str) -> bytes | None:
        if path in self._written or not self.commit:
            return self._written.get(path)
        return self.clone.git.read(f"{self.commit}:{path}")

    def _write(self, path: str, data: bytes) -> None:
        if data != (self.read(path) or b""):
            self._written[path] = data

    def is_changed(self) -> bool:
        self.trees = self.state["trees"] = {root: record for root, record in self.trees.items() if record}
        return bool(self._written) or self.state != self._load()

    def save(self, nonce: str) -> str | None:
        """Write a commit with the changes. None if there are none."""
        if not self.is_changed():
            return None
        files = {**self._written, _STATE: json.dumps(self.state, sort_keys=True).encode()}
        tree = objects.write_files(self.clone, self.commit, {**dict.fromkeys(self._removed), **files})
        parents = [self.commit] if self.commit else []
        return objects.write_commit(self.clone, tree, parents, f"journal {nonce}", env=_IDENTITY)

    def _chunk(self, task_id: str, number: int) -> bytes:
        return self.read(f"{_folder('comments', task_id)}/{number}.jsonl") or b""

    def _load(self) -> State:
        if not self.commit:
            return {"version": VERSION, "agents": {}, "trees": {}, "rank": [], "joined": 0, "highest": {}}
        try:
            state: State = json.loads(self.read(_STATE) or b"")
            is_newer = state["version"] > VERSION
        except (ValueError, KeyError, TypeError) as error:
            raise UnreadableJournal(
                f"{JOURNAL} is not a journal that this todo-lint can read; it was left alone",
                f"upgrade todo-lint, or find the last good commit with `git log {JOURNAL}`",
            ) from error
        if is_newer:
            raise UnreadableJournal(
                f"the journal has format version {state['version']}, newer than this todo-lint's {VERSION}",
                "upgrade todo-lint; the journal was left alone",
            )
        return state


def _folder(kind: str, task_id: str) -> str:
    """Return a task's folder. A hundred roots to a group keeps every tree object small."""
    return f"{kind}/{number_of(task_id) // 100}/{task_id}"
