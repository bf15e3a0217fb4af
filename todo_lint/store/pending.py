"""Backlog edits that wait, uncommitted, in a checkout."""

import os
import shlex
from collections.abc import Iterable, Mapping
from contextlib import suppress

from todo_lint.formats import readme
from todo_lint.formats.text import Pattern, newline
from todo_lint.formats.tree.model import Task
from todo_lint.merge.files import merge_backlog_file
from todo_lint.merge.tree import collisions
from todo_lint.repo.errors import Damage
from todo_lint.repo.git import behind_links, portable
from todo_lint.repo.settings import Settings
from todo_lint.repo.snapshot import README, Folder, Snapshot, decode
from todo_lint.rules.advice import Refs
from todo_lint.store import objects
from todo_lint.store.branches import PROPOSALS, Branches
from todo_lint.store.clone import Clone, unfinished
from todo_lint.store.errors import Conflict, Declined, Refusal
from todo_lint.store.objects import PLANS

WORD = Pattern(r"\w\w+")


def edits(clone: Clone, checkout: str, head: Snapshot) -> dict[str, str]:
    """Return each backlog file that differs from `head`, as git would store it."""
    if unfinished(checkout):
        return {}
    working = Folder(checkout, clone.settings)
    require_sound(working)
    plans = plans_in(checkout)
    paths = [*clone.settings.files, README, *(f"{PLANS}/{name}" for name in plans if name.endswith(".md"))]
    texts = {path: text for path in paths if (text := working.text(path)) and working.differs(head, path)}
    # Only git knows whether it would convert other line ends, or store them.
    other_ends = {path for path, text in texts.items() if newline(text) != newline(head.text(path) or "")}
    for path in other_ends | _filtered(clone, checkout, list(texts)):
        del texts[path]
        if (text := _as_stored(clone, checkout, path)) and text != head.text(path):
            texts[path] = text
    if README in texts and not readme.is_same_source(texts[README], head.text(README)):
        del texts[README]
    if new := [path for path in texts if not head.exists(path)]:
        hidden = kept_out(clone, checkout, new)
        texts = {path: text for path, text in texts.items() if path not in hidden}
    return texts


def carried_to(newest: Snapshot, head: Snapshot, checkout: str, texts: Mapping[str, str]) -> dict[str, str]:
    """Return edits of `head` as they would be committed on `newest`, which may be ahead of it."""
    carried = {}
    for path, text in texts.items():
        old, new = head.text(path), newest.text(path)
        model = new if newline(text) == newline(old or "") else text  # an edit may be of the line ends too
        carried[path] = with_line_ends(carry(checkout, path, head.settings, old, text, new), model)
    return carried


def private_plans(clone: Clone, checkout: str, paths: Iterable[str], files: Snapshot) -> set[str]:
    """Return the untracked plans among the paths that no `Ref:` names. They are the user's own notes."""
    plans = [path for path in paths if path not in (*clone.settings.files, README, f"{PLANS}/PROJECT.md")]
    if not plans:
        return set()
    tracked = clone.ask("ls-files", "-z", "--", PLANS, checkout=checkout).split("\0")
    return set(plans).difference(tracked, named_by(files.tree.tasks, files))


def named_by(tasks: Iterable[Task], files: Snapshot) -> set[str]:
    """Return the files that the tasks' `Ref:` links lead to."""
    return set(filter(None, map(Refs(files).path, filter(None, (task.ref for task in tasks)))))


def refusing_hook(branches: Branches, checkout: str, head: str, texts: Mapping[str, str]) -> str | None:
    """Name the hook that would refuse a commit of these files on `head`, or its push. Nothing is sent."""
    from todo_lint.store import hooks  # few commands need it

    clone = branches.clone
    try:
        if branches.may_have_hooks("pre-commit"):
            hooks.check_files(clone, checkout, head, texts)
    except Declined:
        return "pre-commit"
    if not (clone.remote and branches.may_have_hooks("pre-push")):
        return None
    tree = objects.write_files(clone, head, texts)
    commit = objects.write_commit(clone, tree, [head], "chore(backlog): edit plans")
    try:
        hooks.check_push(clone, checkout, PROPOSALS + commit[:8], "", commit, since=head)
    except Declined:
        return "pre-push"
    return None


def has_new_words(texts: Mapping[str, str], head: Snapshot) -> bool:
    """Say whether the edits write anything, and do not just tick, move or delete."""
    return any({*WORD.findall(text)} - {*WORD.findall(head.text(path) or "")} for path, text in texts.items())


def _filtered(clone: Clone, checkout: str, paths: list[str]) -> set[str]:
    """Return the files that git stores otherwise than they are on disk, as when it encrypts them."""
    attributes = ("filter", "ident", "working-tree-encoding")
    words = (
        clone.ask("check-attr", "-z", *attributes, "--", *paths, checkout=checkout).split("\0")
        if paths
        else []
    )
    return {
        path
        for path, value in zip(words[::3], words[2::3], strict=False)
        if value not in ("unspecified", "unset")
    }


def _as_stored(clone: Clone, checkout: str, path: str) -> str | None:
    """Return the file as git would store it. None if that is no text: the user commits such a file."""
    with suppress(Damage):
        return decode(clone.git.read(clone.ask("hash-object", "-w", "--", path, checkout=checkout)) or b"")
    return None


def plans_in(checkout: str) -> list[str]:
    folder = os.path.join(checkout, PLANS)
    return [portable(name) for name in os.listdir(folder)] if os.path.isdir(folder) else []


def ignored(clone: Clone, checkout: str, paths: list[str]) -> list[str]:
    """Return the ignored files at or under these paths."""
    literal = [f":(literal){path}" for path in paths]
    options = ("-z", "--others", "--ignored", "--exclude-standard")
    return clone.ask("ls-files", *options, "--", *literal, checkout=checkout).split("\0")[:-1]


def kept_out(clone: Clone, checkout: str, paths: list[str]) -> list[str]:
    """Return the paths that no commit can hold: git ignores them, or a link leads out of the checkout."""
    return [*ignored(clone, checkout, paths), *(path for path in paths if not behind_links(checkout, path))]


def require_sound(files: Snapshot, paths: Iterable[str] = ()) -> None:
    for path in paths or files.settings.files:
        if damage := files.damage(path):
            raise Refusal(f"{path}:{damage.line}: {damage.message}", damage.hint)


def carry(checkout: str, path: str, settings: Settings, old: str | None, edited: str, new: str | None) -> str:
    """Make the edit from `old` to `edited` on `new` instead. It keeps the edited file's line ends."""
    old, new = with_line_ends(old or "", edited), with_line_ends(new or "", edited)
    if old == new or edited in (old, new):
        return edited if old == new else new
    merged = merge_backlog_file(path, settings, old, edited, new)
    if merged is None:
        if path == settings.tree and (taken := collisions(old, edited, new)):
            raise Conflict(
                f"{path} has an uncommitted {taken[0]}, and that number has gone to another task",
                "give yours a number that is free, then repeat the command",
            )
        stash = shlex.join(["git", "-C", checkout, "stash", "push", "--", path])
        raise Conflict(
            f"uncommitted edits to {path} in {checkout} clash with this step",
            f"set them aside with `{stash}`, then repeat the command",
        )
    return merged


def with_line_ends(text: str, model: str | None) -> str:
    """Give the text the model's line ends, which `core.autocrlf` makes differ on disk and in git."""
    end = newline(model or "")
    return text if newline(text) == end else text.replace("\r\n", "\n").replace("\n", end)
