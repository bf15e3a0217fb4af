"""Putting text that a command was given, such as a title or a comment, to the user's hooks.

Hooks judge commits, and a comment is in no file. So they are shown a commit that adds the text as one file,
on a branch of its own, since a hook may refuse any commit to the base.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress

from todo_lint.store import hooks, objects
from todo_lint.store.branches import PROPOSALS, Branches
from todo_lint.store.clone import Clone
from todo_lint.store.errors import Declined, TextRefused
from todo_lint.store.remarks import NotScreened, Remark

_FILE = "todo-flow-text.txt"
_HARMLESS = "text\n"


def screen(branches: Branches, head: str, given: object) -> list[Remark]:
    """Refuse text that a hook refuses on top of `head`. Returns the hooks that could not judge it."""
    # A formatter finds nothing to mend in these lines.
    lines = (" ".join(line.split()) for text in _texts(given) for line in text.splitlines())
    text = "".join(f"{line}\n" for line in lines if line)
    checks: dict[str, Callable[[Clone, str, str], None]] = {"pre-commit": _commit, "pre-push": _push}
    unable: list[Remark] = []
    for hook in filter(branches.may_have_hooks, checks) if text else ():
        try:
            checks[hook](branches.clone, head, text)
        except Declined as refusal:
            with suppress(Declined):
                checks[hook](branches.clone, head, _HARMLESS)
                message = f"your {hook} hook refuses the text that you gave, so nothing was done"
                raise TextRefused("\n  ".join([message, *refusal.words]), "reword it, then repeat") from None
            # As when the base's tests fail. That must not keep anyone from filing a task to mend them.
            unable.append(NotScreened(hook))
    return unable


def _texts(given: object) -> Iterator[str]:
    """Yield the strings in a value of any shape. Bytes count unless they are binary."""
    if isinstance(given, str):
        yield given.encode(errors="replace").decode()
    elif isinstance(given, bytes) and b"\0" not in given:
        yield given.decode(errors="replace")
    elif isinstance(given, Mapping | list | tuple):
        for part in given.values() if isinstance(given, Mapping) else given:
            yield from _texts(part)


def _commit(clone: Clone, head: str, text: str) -> None:
    tree = objects.write_files(clone, head, {_FILE: text})
    hooks.check_tree(clone, _branch_for(tree), head, tree)


def _push(clone: Clone, head: str, text: str) -> None:
    tree = objects.write_files(clone, head, {_FILE: text})
    commit = objects.write_commit(clone, tree, [head], "chore(backlog): add text")
    hooks.check_push(clone, clone.home, _branch_for(tree), "", commit, since=head)


def _branch_for(tree: str) -> str:
    return f"{PROPOSALS}text-{tree[:8]}"
