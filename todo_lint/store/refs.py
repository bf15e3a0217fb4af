"""Moving several refs at once, each only from the value that was read."""

from __future__ import annotations

from contextlib import contextmanager

from todo_lint.store import git
from todo_lint.store.errors import LostRace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from todo_lint.store.clone import Clone
    from todo_lint.store.records import Updates


def update(clone: Clone, updates: Updates) -> None:
    with moving(clone, updates):
        pass


@contextmanager
def moving(clone: Clone, updates: Updates) -> Iterator[None]:
    """Lock the refs at their old values, and move them all if the block ends well."""
    if not updates:
        yield
        return
    rows = [
        f"delete {ref} {old}" if not new else f"update {ref} {new} {old}" if old else f"create {ref} {new}"
        for ref, (old, new) in updates.items()
    ]
    command = ("-c", "core.filesRefLockTimeout=2000", "update-ref", "-m", "todo-flow", "--stdin")
    # If we die, git sees the end of its input and lets go of the refs.
    with git.start(clone.home, *git.WITH_REFLOGS, *command, shielded=True) as process:
        git.exchange(process, "start\n")
        prepared = git.exchange(process, "\n".join([*rows, "prepare", ""]))
        if prepared:
            yield
        errors = git.decode(process.communicate(b"commit\n" if prepared else b"")[1])
    if process.returncode:
        git.refuse_held_lock(errors)
        if any(words in errors for words in ("but expected", "already exists", "unable to resolve")):
            raise LostRace
        raise git.GitFailed(command[2:], process.returncode, "", errors)
