"""Putting what a command was given, such as a title, a comment or an attachment, to the user's hooks.

Hooks judge commits, and choose files by name. So they are shown a commit that adds the text to the
task tree's file, and each attachment under its own name. The branch is named like a task's, since a team's
rules must allow those, and may refuse any commit to the base. Only a push to the base is shown from the base.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from todo_lint.formats.text import Pattern, newline
from todo_lint.repo.git import HEADS, TEXT_CHECK
from todo_lint.repo.snapshot import Revision
from todo_lint.store import hooks, objects
from todo_lint.store.branches import Branches
from todo_lint.store.clone import Clone
from todo_lint.store.errors import Busy, Declined, HookFails, TextRefused
from todo_lint.store.journal import Attachment
from todo_lint.store.remarks import AttachmentMended, Remark

Files = Mapping[str, bytes]
Fetch = Callable[[], Branches]

_BRANCH = "todo/TASK-000-text-check"
_MARK = {TEXT_CHECK: "1"}  # by which a slow or failing check can skip these runs
_MOST_TRIES = 20  # at a base that others keep moving
_CONFLICT_MARKER = Pattern(r"^(?=[<=>|]{7})")
_WORD = Pattern(r"[^\W_]+")


class _Given(NamedTuple):
    lines: list[str]
    attached: list[Attachment]


Check = Callable[[_Given], _Given]


def screen(
    branches: Branches,
    given: object,
    attached: Sequence[Attachment],
    remarks: list[Remark],
    fetch: Fetch | None = None,
) -> list[Attachment]:
    """Refuse what a hook refuses on top of the base. Returns the attachments as the hooks leave them.

    `fetch` returns the branches after a new fetch. With it, the pre-push hook is shown a push to the base.
    """
    ours = _Given(_lines(given), list(attached))
    if not any(ours):
        return []
    harmless = _Given(["text" for _ in ours.lines], [("text.txt", b"text\n") for _ in attached])
    for hook, check in _checks(branches, fetch):
        if not branches.may_have_hooks(hook):
            continue
        try:
            ours = check(ours)
        except Declined as refusal:
            if _passes(check, harmless):
                raise TextRefused(hook, refusal.words) from refusal
            # The check that fails may stand before a scanner, so the text cannot go out.
            raise HookFails(hook, refusal.words) from refusal
    remarks += [
        AttachmentMended(new[0]) for old, new in zip(attached, ours.attached, strict=True) if old != new
    ]
    return ours.attached


def check_commits(clone: Clone, theirs: str, ours: str) -> None:
    """Show the pre-commit hook the text of unpushed backlog commits. Raises Declined.

    The helper runs no hook for those that it makes while it uses no remote.
    """
    options = ("--patch", "--format=", "--no-color", "--no-ext-diff", "--output-indicator-new=>")
    log = clone.ask("log", *options, f"{theirs}..{ours}", "--")
    if lines := _lines([row[1:] for row in log.split("\n") if row.startswith(">")]):
        _commit(clone, theirs, _Given(lines, []))


def _checks(branches: Branches, fetch: Fetch | None) -> Iterator[tuple[str, Check]]:
    """Yield each hook's check on the server's base and on the user's, as either may have the newer rules."""
    clone, base = branches.clone, branches.base.name
    theirs, ours = branches.on_server(HEADS + base), branches.local.get(base)
    heads = [theirs or ours]
    if theirs and ours and branches.unsent_work(base):
        heads = [ours] if clone.is_ancestor(theirs, ours) else [theirs, ours]
    for head in filter(None, heads):
        yield "pre-commit", partial(_commit, clone, head)
        if fetch and branches.pushes_base and head == theirs:
            yield "pre-push", partial(_push_to_base, clone, base, head, fetch)
        else:
            yield "pre-push", partial(_push, clone, head)


def _passes(check: Check, given: _Given) -> bool:
    try:
        check(given)
    except Declined:
        return False
    return True


def _as_files(clone: Clone, head: str, given: _Given) -> Files:
    lines, attached = given
    files = {_place(number, name): data for number, (name, data) in enumerate(attached, 1)}
    if lines:
        # In an HTML comment any words leave the tree valid. Hooks may judge a line's start or its length.
        inside = (_CONFLICT_MARKER.sub(" ", line.replace("-->", "-- >")) for line in lines)
        old = Revision(clone.git, head, clone.settings).text(clone.settings.tree) or ""
        new = newline(old).join([old.rstrip(), "", "<!--", *inside, "-->", ""])
        files[clone.settings.tree] = new.encode(errors="replace")
    return files


def _place(number: int, name: str) -> str:
    """Return an attachment's path. Most test runners do not look into a hidden folder."""
    return f".attachments/{number}/{name}"


def _lines(given: object) -> list[str]:
    return [" ".join(line.split()) for text in _texts(given) for line in text.splitlines() if line.strip()]


def _texts(given: object) -> Iterator[str]:
    """Yield the strings in a value of any shape."""
    if isinstance(given, str):
        yield given
    elif isinstance(given, Mapping | list | tuple):
        for part in given.values() if isinstance(given, Mapping) else given:
            yield from _texts(part)


def _commit(clone: Clone, head: str, given: _Given) -> _Given:
    """Return the attachments as mended. The text is sent as given, so the hook may take no word out of it."""
    files = _as_files(clone, head, given)
    mended = {
        **files,
        **hooks.check_additions(clone, _BRANCH, head, _write(clone, head, files), files, _MARK),
    }
    tree = clone.settings.tree
    if gone := sorted(_words(files.get(tree, b"")) - _words(mended.get(tree, b""))):
        raise Declined("a hook rewrites the text", [f"It removes or replaces: {', '.join(gone[:5])}"])
    names = (name for name, _ in given.attached)
    return _Given(given.lines, [(name, mended[_place(number, name)]) for number, name in enumerate(names, 1)])


def _push(clone: Clone, head: str, given: _Given) -> _Given:
    hooks.check_push(clone, clone.home, _BRANCH, "", _as_commit(clone, head, given), since=head, env=_MARK)
    return given


def _push_to_base(clone: Clone, base: str, head: str, fetch: Fetch, given: _Given) -> _Given:
    """Show a push to the base, where the text may go, since a hook may guard only that."""
    for _ in range(_MOST_TRIES):
        if hooks.check_push(clone, clone.home, base, head, _as_commit(clone, head, given), env=_MARK):
            return given
        head = fetch().on_server(HEADS + base) or head
    raise Busy("other writers kept getting there first", "repeat the command")


def _as_commit(clone: Clone, head: str, given: _Given) -> str:
    tree = _write(clone, head, _as_files(clone, head, given))
    return objects.write_commit(clone, tree, [head], "chore(backlog): add text")


def _write(clone: Clone, head: str, files: Files) -> str:
    """Write the tree. An attachment has no mode, so a script gets the one that hooks expect of it."""
    blobs = {path: objects.write_blob(clone, data) for path, data in files.items()}
    scripts = {blobs[path] for path, data in files.items() if data.startswith(b"#!")}
    return objects.write_tree(clone, head, blobs, executable=scripts)


def _words(content: bytes) -> set[str]:
    return set(_WORD.findall(content.decode(errors="replace").lower()))
