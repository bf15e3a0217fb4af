"""Lending a checkout of ours the user's ignored files that their hooks read, for as long as a hook runs.

A hook that misses its list of forbidden words often passes. The files do not stay, so they are never out
of date, and no test finds them.
"""

import filecmp
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from todo_lint.formats.text import Pattern
from todo_lint.repo.git import decode, native, portable
from todo_lint.store import changes, git, worktrees
from todo_lint.store.clone import Clone

HOOK_MANAGERS = Pattern(r"\.husky|\.?lefthook|\.config/lefthook|\.pre-commit-config|prek\.toml")
_PATH = Pattern(r"[\w.@+-]+(?:/[\w.@+-]+)*")
_SCRIPTS = (".sh", ".py", ".js", ".mjs", ".cjs", ".rb")
_LARGEST = 10_000_000  # bytes; a larger file is data or a build, and no hook's setting


@contextmanager
def hook_files(clone: Clone, checkout: str) -> Iterator[None]:
    """Lend the checkout those files that it lacks and ignores. One that the hook changes stays."""
    lent = _lacking(clone, checkout)
    folders = {folder for copy in lent for folder in copy.parents if not folder.exists()}
    try:
        for copy, original in lent.items():
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(original, copy)
            os.utime(copy, (1, 1))  # so that a hook which builds this file takes it for outdated
        yield
    finally:
        for copy, original in lent.items():
            with suppress(OSError):
                if filecmp.cmp(copy, original, shallow=False):
                    copy.unlink()
        for folder in sorted(folders, reverse=True):
            with suppress(OSError):
                folder.rmdir()


def is_tool_file(name: str) -> bool:
    """Say whether a tool may read the file unasked: a dotfile, or one of a hook manager's."""
    return name.rpartition("/")[2].startswith(".") or bool(HOOK_MANAGERS.match(name))


def _lacking(clone: Clone, checkout: str) -> dict[Path, Path]:
    """Return where each copy goes, with its original."""
    origins = worktrees.users_checkouts(clone)
    if not origins or checkout in origins:
        return {}
    origin, root = origins[0], Path(checkout).resolve()
    folder = Path(native(git.run(origin, "rev-parse", "--path-format=absolute", "--git-path", "hooks")))
    hooks = [path for path in folder.glob("*") if path.suffix != ".sample"]
    if not hooks:
        return {}
    listing = git.run(origin, "ls-files", "-z", "--cached", "--others", "--directory").split("\0")[:-1]
    settings = [path for name in listing if HOOK_MANAGERS.match(name) for path in _files_at(origin, name)]
    names = {*filter(is_tool_file, listing), *_named_in([*hooks, *settings], origin)}
    names.update(portable(str(path.relative_to(origin))) for path in settings)
    places = {name: (root / native(name), Path(origin, native(name))) for name in names}
    absent = [
        name
        for name, (copy, original) in places.items()
        if _is_small_file(original) and not os.path.lexists(copy) and copy.resolve() == copy
    ]
    return dict(places[name] for name in changes.ignored_among(checkout, absent)) if absent else {}


def _named_in(files: list[Path], origin: str) -> set[str]:
    """Return the checkout's files that these name, and those that the scripts among them name in turn."""
    names: set[str] = set()
    texts = [decode(path.read_bytes()) for path in files if _is_small_file(path)]
    while texts:
        for word in set(_PATH.findall(texts.pop())):
            # What comes before the path may be a variable, as in `$root/words.txt`.
            for name in {word, word.partition("/")[2]} - names:
                path = Path(origin, native(name))
                if not {".", "..", ".git"}.intersection(name.split("/")) and _is_small_file(path):
                    names.add(name)
                    text = decode(path.read_bytes())
                    texts += [text] if text.startswith("#!") or path.suffix in _SCRIPTS else []
    return names


def _files_at(origin: str, name: str) -> list[Path]:
    path = Path(origin, native(name))
    return list(path.rglob("*")) if path.is_dir() else [path]


def _is_small_file(path: Path) -> bool:
    return os.path.isfile(path) and os.access(path, os.R_OK) and path.stat().st_size <= _LARGEST
