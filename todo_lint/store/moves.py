"""Bringing a checkout's index and files to another commit without losing what waits in them."""

import os
from contextlib import suppress

from todo_lint.repo.git import HEADS, GitReader, encode, on_disk
from todo_lint.repo.snapshot import README, Folder, Revision
from todo_lint.repo.untracked import without_caches
from todo_lint.repo.writing import write_atomically
from todo_lint.store import git, objects
from todo_lint.store.backlog import Backlog
from todo_lint.store.changes import compare, status_of
from todo_lint.store.clone import Clone, require_idle
from todo_lint.store.errors import Conflict
from todo_lint.store.notes import Move, Write
from todo_lint.store.pending import WORD, carry, ignored, plans_in, require_sound


def plan_move(backlog: Backlog, path: str, source: tuple[str, str], target: tuple[str, str]) -> Move:
    """Plan a checkout's way from one branch and commit to another.

    Git moves the files that are as committed. Edited backlog files are merged here.
    """
    clone, settings, (was, old), (branch, new) = backlog.clone, backlog.settings, source, target
    carried = backlog.carried.get(was, {})
    require_idle(path)
    if not was:
        _require_no_orphans(clone, path, old)
    move: Move = {
        "path": path,
        "old": old,
        "new": new,
        "start": old,
        "branches": (was, branch),
        "files": {},
        "staged": {},
    }
    before, after, working = backlog.at(old), backlog.at(new), Folder(path, settings)
    blobs = {}
    # An untracked plan that was proposed from here comes back, and is not in its own way.
    plans = (f"{objects.PLANS}/{name}" for name in plans_in(path) if name.endswith(".md"))
    arriving = [name for name in plans if not before.exists(name) and after.text(name) == working.text(name)]
    for name in {*settings.files, README, *carried, *arriving}:
        blob = clone.git.object_id(f"{new}:{name}")
        if not blob or (blob == clone.git.object_id(f"{old}:{name}") and name not in carried):
            continue
        text, wanted = working.text(name), after.text(name)
        if text is None or wanted is None or not working.differs(before, name):
            continue
        blobs[name] = blob
        old_text = carried.get(name, before.text(name))
        move["files"][name] = text, carry(path, name, settings, old_text, text, wanted)
        with GitReader(path) as reader:
            staged, staged_blob = Revision(reader, "", settings).text(name), reader.object_id(f":{name}")
        if staged and name not in carried and staged != before.text(name):
            merged = carry(path, name, settings, before.text(name), staged, wanted)
            blob = objects.write_blob(clone, merged.encode())
        elif staged and _has_own_text(staged, before.text(name) or "", text):
            raise Conflict(
                f"{name} in {path} has staged text that the file no longer has",
                f"see `git diff -- {name}`; put that text back, or give it up with `git add -- {name}`;"
                " then repeat the command",
            )
        move["staged"][name] = staged_blob, blob
    if blobs:
        move["start"] = objects.write_tree(clone, old, blobs)
    return move


def reversed_move(move: Move) -> Move:
    """Return the move that puts back the index and the files where HEAD never followed them."""
    back = move.copy()
    back["start"], back["new"] = move["new"], move["start"]
    back["files"] = {name: (wanted, expected) for name, (expected, wanted) in move["files"].items()}
    back["staged"] = {name: (new, old) for name, (old, new) in move["staged"].items()}
    return back


def rehearse(clone: Clone, move: Move) -> None:
    """Refuse, with nothing changed, if local changes are in the way."""
    _read_tree(move, "commit, stash or move what is in the way there", "--dry-run")
    require_no_ignored_loss(clone, move["path"], move["start"], move["new"])


def require_no_ignored_loss(clone: Clone, checkout: str, old: str, new: str) -> None:
    """Refuse where a new file or folder would take an ignored file's place, as git lets it without a word."""
    places = {_in_the_way(checkout, name) for name in _between(checkout, old, new, "--diff-filter=A")} - {""}
    hidden = ignored(clone, checkout, sorted(places)) if places else []
    hidden = without_caches(checkout, hidden, are_ignored=True)
    is_same = compare(checkout, hidden, new)
    if names := [name for name in hidden if not is_same.get(name)]:
        raise Conflict(
            f"ignored files in {checkout} would be overwritten: {', '.join(names[:10])}",
            "move them away, then repeat the command",
        )


def move_files(clone: Clone, move: Move) -> None:
    """Bring the index and the files to the new commit. It is safe to repeat."""
    try:
        _read_tree(
            move, "free some space, or move away what is in the way; do not commit the half-updated files"
        )
    except Conflict as failure:
        if "Cannot merge" not in failure.message and "overwritten" not in failure.message:  # so git had begun
            _remove_half_written(move)
        raise
    write_files(clone, move)
    # Mode 0 takes a file out of the index.
    rows = [
        f"{objects.FILE if new else 0} {new or old}\t{name}\0" for name, (old, new) in move["staged"].items()
    ]
    if rows:
        git.run(
            move["path"], "update-index", "-z", "--index-info", stdin=encode("".join(rows)), shielded=True
        )


def write_files(clone: Clone, write: Write) -> None:
    """Write the files. Whatever was typed into one since it was read, or since a kill, stays in it."""
    working = Folder(write["path"], clone.settings)
    for name, (expected, wanted) in write["files"].items():
        require_sound(working, [name])
        text, path = working.text(name), on_disk(write["path"], name)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        write_atomically(
            path, carry(write["path"], name, clone.settings, expected, text, wanted) if text else wanted
        )


def move_head(move: Move) -> None:
    was, branch = move["branches"]
    if branch and branch != was:
        git.run(move["path"], "symbolic-ref", "-m", "todo-flow", "HEAD", HEADS + branch, shielded=True)
    elif not branch:
        git.run(move["path"], "update-ref", "--no-deref", "HEAD", move["new"], shielded=True)


def adopt_written(move: Move) -> None:
    """After git was cut off, stage the files that it had already written, so that it can go on."""
    is_new = compare(move["path"], _changed(move), move["new"])
    written = "".join(f"{name}\0" for name in is_new if is_new[name])
    git.run(move["path"], "update-index", "--add", "-z", "--stdin", stdin=encode(written))


def _has_own_text(staged: str, committed: str, working: str) -> bool:
    """Say whether a staged line is only in the index. One that was since ticked or added to is not."""
    added = set(staged.splitlines()).difference(committed.splitlines(), working.splitlines())
    kept = [set(WORD.findall(line)) for line in working.splitlines()] if added else []
    return any(not any(words.issuperset(WORD.findall(line)) for words in kept) for line in added)


def _remove_half_written(move: Move) -> None:
    path = move["path"]
    is_new, is_old = (compare(path, _changed(move), commit) for commit in (move["new"], move["start"]))
    for name in (name for name in is_new if not is_new[name] and not is_old[name]):
        with open(on_disk(path, name), "rb") as file:
            part = file.read()
        with suppress(git.GitFailed):  # the new commit may not have the file
            if encode(git.run(path, "cat-file", "--filters", f"{move['new']}:{name}")).startswith(part):
                os.remove(on_disk(path, name))


def _changed(move: Move) -> list[str]:
    return _between(move["path"], move["start"], move["new"])


def _between(checkout: str, old: str, new: str, *options: str) -> list[str]:
    return git.run(checkout, "diff-tree", "-r", "-z", "--name-only", *options, old, new).split("\0")[:-1]


def _in_the_way(checkout: str, name: str) -> str:
    """Return what stands where a new file goes: in place of one of its folders, or under its own name."""
    parts = name.split("/")
    for depth in range(1, len(parts)):
        path = on_disk(checkout, above := "/".join(parts[:depth]))
        if os.path.islink(path) or os.path.isfile(path):
            return above
    return name if os.path.lexists(on_disk(checkout, name)) else ""


def _require_no_orphans(clone: Clone, path: str, head: str) -> None:
    spent = (clone.notes.detached.get(os.path.basename(path)) or "").split()
    kept = ("--not", "--branches", "--tags", "--remotes", *spent)
    if clone.ask("rev-list", "-1", "--ignore-missing", head, *kept, "--"):
        raise Conflict(
            f"the commits made on the detached HEAD in {path} would be left behind",
            "there, keep them with `git switch -c NAME`, to merge where they belong; then repeat the command",
        )


def _read_tree(move: Move, remedy: str, *options: str) -> None:
    command = ("read-tree", "-m", "-u", "--no-recurse-submodules", *options, move["start"], move["new"])
    try:
        try:
            git.run(move["path"], *command, shielded=True)
        except git.GitFailed as failure:
            if "not uptodate" not in failure.errors:
                raise
            # A file that was only touched counts as changed until the index is refreshed.
            status_of(move["path"])
            git.run(move["path"], *command, shielded=True)
    except git.GitFailed as failure:
        message = f"cannot update the files in {move['path']}: {failure.errors}"
        raise Conflict(message, f"{remedy}; then repeat the command") from failure
