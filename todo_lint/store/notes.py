"""The local notes: what belongs to one clone, in `.git/todo/`, or to one checkout. Each is a small file."""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Generic, NamedTuple, TypedDict, TypeVar

from todo_lint.repo.git import git_folder

T = TypeVar("T")
Updates = dict[str, tuple[str | None, str | None]]  # ref: old, new
Wording = dict[str, dict[str, Any]]  # what a tree asks for, by task and field


class OwnClaim(NamedTuple):
    """A claim that this clone made."""

    base: str
    token: str
    since: str  # the base's tip before it
    is_in_place: bool  # or else in a worktree


class Started(NamedTuple):
    """What a task had when it first became active."""

    commands: tuple[str, ...]
    regression: str | None
    baseline: str | None


class StartCommands(NamedTuple):
    """The commands that a task had when it first became active, where no commit keeps them."""

    checks: tuple[str, ...] = ()
    regression: str | None = None


class Sighting(NamedTuple):
    """A lease that another machine stamped, and when this one first saw that stamp."""

    renewed: float
    first_seen: float


class UsedIds(NamedTuple):
    """The IDs in the commit subjects under some tips."""

    tips: list[str]  # the base's comes first
    ids: list[str]


class Write(TypedDict):
    """Edits to the working files of one checkout."""

    path: str
    files: dict[str, tuple[str, str]]  # path: the working text expected, and the one to leave


class Move(Write):
    """How one checkout follows its branch, or changes to another."""

    old: str  # the commit it is at
    new: str
    start: str  # `old`, less the differences that `files` and `staged` take care of
    branches: tuple[str, str]  # the one it is on, and the one to be on; "" is a detached HEAD
    staged: dict[str, tuple[str | None, str | None]]  # path: the blob in the index, and the one to leave


class Receipt(NamedTuple):
    """The reply to give if a killed command is repeated."""

    caller: str  # a handle, or a checkout
    request: str
    reply: Any


class KeptReceipt(NamedTuple):
    written: float
    receipt: Receipt
    commit: str | None  # if there is one, the receipt counts only once the journal has it


class Intent(TypedDict):
    """Everything a transaction is about to change, written down first so that a kill can be made good."""

    refs: Updates
    pushes: Updates
    remote: str | None
    moves: list[Move]
    new_worktrees: dict[str, str]  # path: branch
    old_worktrees: list[str]
    writes: list[Write]
    receipt: Receipt | None


class Note(Generic[T]):
    """One kind of note. With a key, such as a task's ID, it is one file for each."""

    def __init__(self, path: str, parse: Callable[[str], T], show: Callable[[T], str]) -> None:
        self._path, self._parse, self._show = path, parse, show

    def get(self, *key: str) -> T | None:
        text = read_small_file(os.path.join(self._path, *key))
        return None if text is None else self._parse(text)

    def put(self, value: T, *key: str) -> None:
        """Write it whole or not at all. It is not synced: losing a note to a power cut loses no work."""
        path = os.path.join(self._path, *key)
        draft = os.path.join(os.path.dirname(self._path), f"draft-{os.getpid()}-{id(self)}")
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(draft, "w", encoding="utf-8", errors="surrogateescape") as file:
            file.write(self._show(value))
        os.replace(draft, path)

    def drop(self, *key: str) -> None:
        with suppress(FileNotFoundError):
            os.remove(os.path.join(self._path, *key))

    def names(self) -> list[str]:
        """Return the keys that have a note."""
        return sorted(os.listdir(self._path)) if os.path.isdir(self._path) else []


class Notes:
    """Every kind of note. Those that name a key in their comment have one."""

    def __init__(self, folder: str) -> None:
        self.folder = folder

        def note(name: str, parse: Callable[[str], T], show: Callable[[T], str]) -> Note[T]:
            return Note(os.path.join(folder, name), parse, show)

        self.home = note("home", str, str)  # the main checkout, where git does not know it
        self.intent: Note[Intent] = note("intent.json", _parse_intent, json.dumps)
        self.receipts = note("receipts", _parse_receipt, json.dumps)  # by caller
        self.used_ids = note("numbers", _parse_used_ids, _show_used_ids)
        self.claims = note("claims", _parse_claim, _show_claim)  # by root
        self.wording: Note[Wording] = note("wording", json.loads, json.dumps)  # by root: as last shown
        self.verified = note("verified", str, str)  # by root: the fingerprint of what was last proved
        self.failures = note("failures", str, str)  # by task: why its last proof was refused
        self.unpushed = note("commits", str.split, " ".join)  # by branch: the commits of work that we made
        self.detached = note("detached", str, str)  # by worktree: the commit that we left it at
        self.clock = note("clock", str, str)  # a name for this clone's clock
        self.fetched = note("fetched", float, repr)  # when a command that waits last asked the server
        self.leases = note("leases", _parse_sighting, _show_sighting)  # by root
        self.seats = note("seats", str, str)  # by handle: the lane of the `run` that joined under it
        # Each file that `init` wrote, with the version that HEAD had then.
        self.set_up: Note[dict[str, str | None]] = note("init.json", json.loads, json.dumps)
        # Without git, these stand in for the commits.
        self.log = note("log", str, str)  # by root: the messages of its steps
        self.started_with = note("commands", _parse_start_commands, json.dumps)  # by task
        self.baselines = note("started", _parse_baseline, "- {}".format)  # by task

    def path(self, *names: str) -> str:
        """Return the place of something else that is local, such as the lock."""
        return os.path.join(self.folder, *names)


class CheckoutNotes:
    """The notes of one checkout. They are in its own git folder, so that they go with a worktree."""

    def __init__(self, checkout: str) -> None:
        folder = git_folder(checkout)
        # The untracked files that our runs made, each with its size and time as they left it.
        self.made: Note[dict[str, str]] = Note(os.path.join(folder, "todo-made.json"), json.loads, json.dumps)
        self.set_up = Note(os.path.join(folder, "todo-setup"), str, str)  # empty: `setup` has run here


def read_small_file(path: str) -> str | None:
    try:
        with open(path, encoding="utf-8", errors="surrogateescape") as file:
            return file.read().strip()
    except (FileNotFoundError, NotADirectoryError):
        return None


def _parse_intent(text: str) -> Intent:
    intent: Intent = json.loads(text)
    intent["receipt"] = Receipt(*intent["receipt"]) if intent["receipt"] else None
    return intent


def _parse_receipt(text: str) -> KeptReceipt:
    written, receipt, commit = json.loads(text)
    return KeptReceipt(written, Receipt(*receipt), commit)


def _parse_used_ids(text: str) -> UsedIds:
    tips, _, ids = text.partition("\n")
    return UsedIds(tips.split(), ids.split())


def _show_used_ids(used: UsedIds) -> str:
    return f"{' '.join(used.tips)}\n{' '.join(used.ids)}"


def _parse_claim(text: str) -> OwnClaim:
    base, token, since, place = text.split()
    return OwnClaim(base, token, since, is_in_place=place == "here")


def _show_claim(claim: OwnClaim) -> str:
    return f"{claim.base} {claim.token} {claim.since} {'here' if claim.is_in_place else 'worktree'}"


def _parse_start_commands(text: str) -> StartCommands:
    checks, regression = json.loads(text)
    return StartCommands(tuple(checks), regression)


def _parse_baseline(text: str) -> str:
    return text.partition(" ")[2]  # the first word is not used


def _parse_sighting(text: str) -> Sighting:
    return Sighting(*map(float, text.split()))


def _show_sighting(sighting: Sighting) -> str:
    return f"{sighting.renewed!r} {sighting.first_seen!r}"
