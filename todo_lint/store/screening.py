"""Putting what a command was given, such as a title, a comment or an attachment, to the user's hooks.

Hooks judge commits, and choose files by name. So they are shown a commit that adds the text to the
task tree's file, and each attachment under its own name. The branch is named like a task's, since a team's
rules must allow those, and may refuse any commit to the base.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress

from todo_lint.formats.text import Pattern, newline
from todo_lint.repo.snapshot import Revision
from todo_lint.store import hooks, objects
from todo_lint.store.branches import Branches
from todo_lint.store.clone import Clone
from todo_lint.store.errors import Declined, TextRefused
from todo_lint.store.remarks import NotScreened, Remark

Files = Mapping[str, bytes]

_BRANCH = "todo/text-check"
_HARMLESS = "text"
_WORD = Pattern(r"[^\W_]+")


def screen(
    branches: Branches, head: str, given: object, attached: Sequence[tuple[str, bytes]]
) -> list[Remark]:
    """Refuse what a hook refuses on top of `head`. Returns the hooks that could not judge it."""
    clone = branches.clone
    files = _as_files(clone, head, given, attached)
    harmless = _as_files(clone, head, given and _HARMLESS, [("text.txt", b"text\n")] if attached else [])
    checks: dict[str, Callable[[Clone, str, Files], None]] = {"pre-commit": _commit, "pre-push": _push}
    unable: list[Remark] = []
    for hook in filter(branches.may_have_hooks, checks) if files else ():
        try:
            checks[hook](clone, head, files)
        except Declined as refusal:
            with suppress(Declined):
                checks[hook](clone, head, harmless)
                message = f"your {hook} hook refuses the text that you gave, so nothing was done"
                raise TextRefused("\n  ".join([message, *refusal.words]), "reword it, then repeat") from None
            # As when the base's tests fail. That must not keep anyone from filing a task to mend them.
            unable.append(NotScreened(hook, _BRANCH, refusal.words))
    return unable


def _as_files(clone: Clone, head: str, given: object, attached: Sequence[tuple[str, bytes]]) -> Files:
    # Test runners do not look into a hidden folder.
    files = {f".attachments/{number}/{name}": data for number, (name, data) in enumerate(attached, 1)}
    if lines := [
        " ".join(line.split()) for text in _texts(given) for line in text.splitlines() if line.strip()
    ]:
        # As HTML comments, any words leave the tree valid.
        comments = (f"<!-- {line.replace('-->', '-- >')} -->" for line in lines)
        old = Revision(clone.git, head, clone.settings).text(clone.settings.tree) or ""
        new = newline(old).join([old.rstrip(), "", *comments, ""])
        files[clone.settings.tree] = new.encode(errors="replace")
    return files


def _texts(given: object) -> Iterator[str]:
    """Yield the strings in a value of any shape."""
    if isinstance(given, str):
        yield given
    elif isinstance(given, Mapping | list | tuple):
        for part in given.values() if isinstance(given, Mapping) else given:
            yield from _texts(part)


def _commit(clone: Clone, head: str, files: Files) -> None:
    """The text is sent as it was given, so a hook may mend its form, but take no word out of it."""
    for path, mended in hooks.check_additions(clone, _BRANCH, head, files).items():
        if gone := sorted(_words(files[path]) - _words(mended)):
            raise Declined("a hook rewrites the text", [f"It removes or replaces: {', '.join(gone[:5])}"])


def _push(clone: Clone, head: str, files: Files) -> None:
    tree = objects.write_files(clone, head, files)
    commit = objects.write_commit(clone, tree, [head], "chore(backlog): add text")
    hooks.check_push(clone, clone.home, _BRANCH, "", commit, since=head)


def _words(content: bytes) -> set[str]:
    """Return the words of a text. An image has none, however a hook recompresses it."""
    return set() if b"\0" in content else set(_WORD.findall(content.decode(errors="replace").lower()))
