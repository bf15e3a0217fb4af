"""Backlog edits that wait, uncommitted, in a checkout."""

from __future__ import annotations

import os
from contextlib import suppress

from todo_lint.formats import readme
from todo_lint.formats.text import newline
from todo_lint.repo.errors import Damage
from todo_lint.repo.git import behind_links, portable
from todo_lint.repo.snapshot import README, Folder, decode
from todo_lint.store.clone import unfinished
from todo_lint.store.errors import Conflict, Refusal
from todo_lint.store.objects import PLANS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

    from todo_lint.repo.settings import Settings
    from todo_lint.repo.snapshot import Snapshot
    from todo_lint.store.clone import Clone


def edits(clone: Clone, checkout: str, head: Snapshot) -> dict[str, str]:
    """Each backlog file that differs from `head`, as git would store it."""
    if unfinished(checkout):
        return {}
    working = Folder(checkout, clone.settings)
    require_sound(working)
    plans = plans_in(checkout)
    paths = [*clone.settings.files, README, *(f"{PLANS}/{name}" for name in plans if name.endswith(".md"))]
    texts = {path: text for path in paths if (text := working.text(path)) and working.differs(head, path)}
    for path in _filtered(clone, checkout, list(texts)):
        del texts[path]
        if (text := _as_stored(clone, checkout, path)) and text != head.text(path):
            texts[path] = text
    if README in texts and not readme.is_same_source(texts[README], head.text(README)):
        del texts[README]
    if new := [path for path in texts if not head.exists(path)]:
        hidden = kept_out(clone, checkout, new)
        texts = {path: text for path, text in texts.items() if path not in hidden}
    return texts


def carried_to(newest: Snapshot, head: Snapshot, texts: Mapping[str, str]) -> dict[str, str]:
    """Edits of `head`, as they would be committed on `newest`, which may be ahead of it."""
    return {
        path: with_line_ends(
            carry(path, head.settings, head.text(path), text, newest.text(path)), newest.text(path)
        )
        for path, text in texts.items()
    }


def private_plans(clone: Clone, checkout: str, paths: Iterable[str], files: Snapshot) -> set[str]:
    """The untracked plans among the paths that no `Ref:` names. They are the user's own notes."""
    plans = [path for path in paths if path not in (*clone.settings.files, README, f"{PLANS}/PROJECT.md")]
    if not plans:
        return set()
    from todo_lint.rules.advice import Refs

    tracked = clone.ask("ls-files", "-z", "--", PLANS, checkout=checkout).split("\0")
    named = map(Refs(files).path, filter(None, (task.ref for task in files.tree.tasks)))
    return set(plans).difference(tracked, named)


def _filtered(clone: Clone, checkout: str, paths: list[str]) -> set[str]:
    """The files that git stores otherwise than they are on disk, as when it encrypts them."""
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
    """None if that is no text. Such a file is left for the user to commit."""
    with suppress(Damage):
        return decode(clone.git.read(clone.ask("hash-object", "-w", "--", path, checkout=checkout)) or b"")
    return None


def plans_in(checkout: str) -> list[str]:
    folder = os.path.join(checkout, PLANS)
    return [portable(name) for name in os.listdir(folder)] if os.path.isdir(folder) else []


def ignored(clone: Clone, checkout: str, paths: list[str]) -> list[str]:
    """The ignored files at or under these paths."""
    literal = [f":(literal){path}" for path in paths]
    options = ("-z", "--others", "--ignored", "--exclude-standard")
    return clone.ask("ls-files", *options, "--", *literal, checkout=checkout).split("\0")[:-1]


def kept_out(clone: Clone, checkout: str, paths: list[str]) -> list[str]:
    """Those that no commit can hold: git ignores them, or a link leads them out of the checkout."""
    return [*ignored(clone, checkout, paths), *(path for path in paths if not behind_links(checkout, path))]


def require_sound(files: Snapshot, paths: Iterable[str] = ()) -> None:
    for path in paths or files.settings.files:
        if damage := files.damage(path):
            raise Refusal(f"{path}:{damage.line}: {damage.message}", damage.hint)


def carry(path: str, settings: Settings, old: str | None, edited: str, new: str | None) -> str:
    """The edit from `old` to `edited`, made on `new` instead. It keeps the edited file's line ends."""
    old, new = with_line_ends(old or "", edited), with_line_ends(new or "", edited)
    if old == new or edited in (old, new):
        return edited if old == new else new
    from todo_lint.merge.files import merge_backlog_file

    merged = merge_backlog_file(path, settings, old, edited, new)
    if merged is None:
        from todo_lint.merge.tree import collisions

        if path == settings.tree and (taken := collisions(old, edited, new)):
            raise Conflict(
                f"{path} has an uncommitted {taken[0]}, and that number has gone to another task",
                "give yours a number that is free, then repeat the command",
            )
        raise Conflict(
            f"uncommitted edits to {path} clash with this step",
            f"commit them, or set them aside with `git stash push -- {path}`; then repeat the command",
        )
    return merged


def with_line_ends(text: str, model: str | None) -> str:
    """The text with the model's line ends, which `core.autocrlf` makes differ on disk and in git."""
    end = newline(model or "")
    return text if newline(text) == end else text.replace("\r\n", "\n").replace("\n", end)
