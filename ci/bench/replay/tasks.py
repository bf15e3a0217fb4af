"""Taking one version of a commit through `todo-flow`, as an agent would."""

import json
import re
from dataclasses import dataclass

from bench.replay.commits import Commit
from bench.replay.copy import Copy
from bench.replay.versions import Commands, Kind, Version
from bench.sites import Failure


@dataclass(frozen=True)
class Attempt:
    commit: Commit
    kind: Kind
    tree: str
    landed: bool
    status: int
    reply: dict  # of `done`, or of the step that refused before it

    @property
    def is_unexpected(self) -> bool:
        return self.landed != (self.kind is Kind.HONEST)


def attempt(copy: Copy, commands: Commands, commit: Commit, version: Version) -> Attempt:
    """Put the commit's parent on main, add and claim the task, stage the version, and call `done --merge`."""
    _start_from(copy, commands, f"{commit.id}^")
    title = f"Replay {commit.id[:10]}"
    status, reply = _flow(
        copy, "add", title, "--type", commit.type, "--run", commands.check(commit), "--commit"
    )
    if status:
        return Attempt(commit, *version, False, status, reply)
    task = reply["task"]["id"]
    status, reply = _flow(copy, "claim", task)
    if not status:
        copy.stage(version.tree)
        status, reply = _flow(copy, "done", "--merge")
    landed = f"**{task}**" in copy.git("show", "main:CHANGELOG.md")
    if not landed:
        clear(copy)
    return Attempt(commit, *version, landed, status, reply)


def _start_from(copy: Copy, commands: Commands, revision: str) -> None:
    copy.git("switch", "--discard-changes", "main")
    copy.stage(revision)
    copy.write({".todo-lint.toml": f"tests = {json.dumps(commands.tests)}\ntimeout = {commands.timeout}\n"})
    copy.git("commit", "--all", "--allow-empty", "-m", "chore: go to the parent of the next commit")


def clear(copy: Copy) -> None:
    """Take a refused or interrupted task off the board. The first two steps fail if it was never started."""
    copy.git("switch", "--discard-changes", "main")
    for task in set(re.findall(r"\b(?:FEAT|FIX|TASK)-\d+", copy.read("TODO.md"))):
        _flow(copy, "unclaim", task)
        _flow(copy, "ready", task)
        status, reply = _flow(copy, "drop", task, "-m", "refused")
        if status:
            raise Failure(f"cannot drop {task} in {copy.path}: {reply['error']}")


def _flow(copy: Copy, *args: str) -> tuple[int, dict]:
    done = copy.run(["todo-flow", *args, "--json"])
    try:
        return done.returncode, json.loads(done.stdout)
    except json.JSONDecodeError:
        raise Failure(f"`todo-flow {args[0]}` crashed in {copy.path}:\n{done.stderr}") from None
