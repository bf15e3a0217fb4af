"""Bringing a checkout's index and files to another commit without losing what waits in them."""

from __future__ import annotations

import os
from contextlib import suppress

from todo_lint.repo.branches import HEADS
from todo_lint.repo.git import GitReader, on_disk
from todo_lint.repo.snapshot import README, Folder, Revision
from todo_lint.repo.writing import write_atomically
from todo_lint.store import git, objects
from todo_lint.store.checkouts import changes, compare
from todo_lint.store.clone import require_idle
from todo_lint.store.errors import Conflict
from todo_lint.store.pending import carry, require_sound

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from todo_lint.store.clone import Clone
    from todo_lint.store.records import Move, Write
    from todo_lint.store.view import View


def plan_move(
    view: View, path: str, source: tuple[str, str], target: tuple[str, str], carried: Mapping[str, str]
) -> Move:
    """From one branch and commit to another. Git moves the files that are as committed.

    Edited backlog files are merged here. `carried` holds the working texts that the target includes.
    """
    clone, (was, old), (branch, new) = view.clone, source, target
    require_idle(path)
    if not was and clone.ask("rev-list", "-1", old, "--not", "--branches", "--tags", "--remotes", "--"):
        raise Conflict(
            f"the commits made on the detached HEAD in {path} would be left behind",
            "there, keep them with `git switch -c NAME`, to merge where they belong; then repeat the command",
        )
    move: Move = {
        "path": path,
        "old": old,
        "new": new,
        "start": old,
        "branches": (was, branch),
        "files": {},
        "staged": {},
    }
    before, after, working = view.at(old), view.at(new), Folder(path, view.settings)
    blobs = {}
    for name in {*view.settings.files, README, *carried}:
        blob = clone.git.object_id(f"{new}:{name}")
        if not blob or (blob == clone.git.object_id(f"{old}:{name}") and name not in carried):
            continue
        text, wanted = working.text(name), after.text(name)
        if text is None or wanted is None or not working.differs(before, name):
            continue
        blobs[name] = move["staged"][name] = blob
        old_text = carried.get(name, before.text(name))
        move["files"][name] = text, carry(name, view.settings, old_text, text, wanted)
        with GitReader(path) as reader:
            staged = Revision(reader, "", view.settings).text(name)
        if staged and name not in carried and staged != before.text(name):
            merged = carry(name, view.settings, before.text(name), staged, wanted)
            move["staged"][name] = objects.write_blob(clone, merged.encode())
    if blobs:
        move["start"] = objects.write_tree(clone, old, blobs)
    return move


def rehearse(move: Move) -> None:
    """Refuse, with nothing changed, if local changes are in the way."""
    _read_tree(move, "commit, stash or move what is in the way there", "--dry-run")


def move_files(clone: Clone, move: Move) -> None:
    """Safe to repeat."""
    _read_tree(move, "free some space, or move away what is in the way; do not commit the half-updated files")
    write_files(clone, move)
    if move["staged"]:
        rows = "".join(f"{objects.FILE} {blob}\t{name}\0" for name, blob in move["staged"].items())
        git.run(move["path"], "update-index", "-z", "--index-info", stdin=git.encode(rows), shielded=True)


def write_files(clone: Clone, write: Write) -> None:
    """Whatever was typed into a file since it was read, or since a kill, stays in it."""
    working = Folder(write["path"], clone.settings)
    for name, (expected, wanted) in write["files"].items():
        require_sound(working, [name])
        text, path = working.text(name), on_disk(write["path"], name)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        write_atomically(path, carry(name, clone.settings, expected, text, wanted) if text else wanted)


def move_head(move: Move) -> None:
    was, branch = move["branches"]
    if branch and branch != was:
        git.run(move["path"], "symbolic-ref", "-m", "todo-flow", "HEAD", HEADS + branch, shielded=True)
    elif not branch:
        git.run(move["path"], "update-ref", "--no-deref", "HEAD", move["new"], shielded=True)


def adopt_written(move: Move) -> None:
    """After git was cut off, stage the files that it had written and remove the one that it had begun."""
    path, new = move["path"], move["new"]
    changed = git.run(path, "diff-tree", "-r", "-z", "--name-only", move["start"], new).split("\0")
    is_new, is_old = (compare(path, changed, commit) for commit in (new, move["start"]))
    written = "".join(f"{name}\0" for name in is_new if is_new[name])
    git.run(path, "update-index", "--add", "-z", "--stdin", stdin=git.encode(written))
    for name in (name for name in is_new if not is_new[name] and not is_old[name]):
        with open(on_disk(path, name), "rb") as file:
            part = file.read()
        with suppress(git.GitFailed):  # the new commit may not have the file
            if git.encode(git.run(path, "cat-file", "--filters", f"{new}:{name}")).startswith(part):
                os.remove(on_disk(path, name))


def _read_tree(move: Move, remedy: str, *options: str) -> None:
    command = ("read-tree", "-m", "-u", *options, move["start"], move["new"])
    try:
        git.run(move["path"], *command, shielded=True)
    except git.GitFailed:
        # A file that was only touched counts as changed until the index is refreshed.
        changes(move["path"])
        try:
            git.run(move["path"], *command, shielded=True)
        except git.GitFailed as failure:
            raise Conflict(
                f"cannot update the files in {move['path']}: {failure.errors}",
                f"{remedy}; then repeat the command",
            ) from failure
