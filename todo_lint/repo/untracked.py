"""Telling caches and installed packages from the untracked files that are somebody's work."""

import os
from collections.abc import Iterable
from functools import cache

from todo_lint.repo.git import on_disk

_CACHE_TAGS = ("CACHEDIR.TAG", "pyvenv.cfg")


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
