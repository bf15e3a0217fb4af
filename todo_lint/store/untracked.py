"""The files that git does not track: which are caches, which our own runs made, and which are the user's."""

from __future__ import annotations

import json
import os
from contextlib import contextmanager
from functools import cache

from todo_lint.repo.git import git_folder, on_disk
from todo_lint.repo.writing import write_atomically
from todo_lint.store import git

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Mapping

_CACHE_TAGS = ("CACHEDIR.TAG", "pyvenv.cfg")
_MADE = "todo-made.json"  # in the checkout's own git folder


def listing(checkout: str, *paths: str, ignored_too: bool = False) -> list[str]:
    """The untracked files, in the whole checkout or under these paths."""
    options = ("-z", "--others", *([] if ignored_too else ["--exclude-standard"]))
    return git.run(checkout, "--literal-pathspecs", "ls-files", *options, "--", *paths).split("\0")[:-1]


def without_caches(checkout: str, names: Iterable[str], *, are_ignored: bool = False) -> list[str]:
    """Leave out what says that it is a cache, or can surely be made again. A name alone proves nothing."""

    def exists(name: str) -> bool:
        return os.path.exists(on_disk(checkout, name))

    @cache
    def is_cache(path: str) -> bool:
        above, slash, name = path.rpartition("/")
        return (
            (bool(above) and is_cache(above))
            or name == "__pycache__"
            or (name.endswith(".pyc") and exists(path.removesuffix("c")))
            or (
                name == "node_modules" and (are_ignored or not above or exists(f"{above}{slash}package.json"))
            )
            or any(exists(f"{path}/{tag}") for tag in _CACHE_TAGS)
        )

    return [name for name in names if not is_cache(name.removesuffix("/"))]


def strays(found: Mapping[str, str], checkout: str) -> list[str]:
    """The user's own untracked files among these changes: no cache, and not as one of our runs left them."""
    names = without_caches(checkout, (name for name, status in found.items() if status == "??"))
    made = made_in(checkout) if names else {}
    return [name for name in names if made.get(name) != _stamp(checkout, name)]


def leftovers(checkout: str) -> list[str]:
    """Every untracked or ignored file or folder that is no cache."""
    options = ("--porcelain", "-z", "--no-renames", "--ignored=matching", "-unormal")
    rows = git.run(checkout, "status", *options, shielded=True).split("\0")[:-1]
    return without_caches(checkout, (row[3:].removesuffix("/") for row in rows), are_ignored=True)


def made_in(checkout: str) -> dict[str, str]:
    """The untracked files that our runs made, each with its size and time as they left it."""
    path = os.path.join(git_folder(checkout), _MADE)
    if not os.path.exists(path):
        return {}
    with open(path, "rb") as file:
        made: dict[str, str] = json.load(file)
    return made


@contextmanager
def noting_made(checkout: str) -> Iterator[None]:
    """Record the untracked files that appear during the block, and the earlier ones that it writes again."""
    before, made = set(listing(checkout)), made_in(checkout)
    stamps = {name: _stamp(checkout, name) for name in made}
    try:
        yield
    finally:
        now = {}
        for name in without_caches(checkout, listing(checkout)):
            stamp = _stamp(checkout, name)
            if name not in before or stamps.get(name, stamp) != stamp:
                now[name] = stamp
            elif name in made:
                now[name] = made[name]
        if now != made:
            write_atomically(os.path.join(git_folder(checkout), _MADE), json.dumps(now))


def _stamp(checkout: str, name: str) -> str:
    try:
        status = os.lstat(on_disk(checkout, name))
    except OSError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns}"
