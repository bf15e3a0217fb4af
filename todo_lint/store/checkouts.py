"""What a checkout holds that is not committed."""

from __future__ import annotations

import os
from functools import cache

from todo_lint.formats.text import Pattern
from todo_lint.repo.git import GitReader, on_disk
from todo_lint.store import git

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

_CACHE_FOLDERS = ("__pycache__", ".pytest_cache", "node_modules")
_OUTPUT_FOLDERS = (*_CACHE_FOLDERS, "dist", "build", "target")
# Once git ignores them, these are surely a tool's too, as is any folder with one of the tags.
_TOOL_FOLDERS = (*_OUTPUT_FOLDERS, ".gradle", ".next", ".nuxt", ".tox", ".nox", "obj")
_TOOL_TAGS = ("CACHEDIR.TAG", "pyvenv.cfg")
_UNWATCHED = Pattern(r"\0[a-zS] ([^\0]+)")  # how `ls-files -v` marks assume-unchanged and skip-worktree


def changes(checkout: str, *, untracked: bool = False) -> dict[str, str]:
    """Git's two status letters for each changed path, with "??" for an untracked file."""
    options = ("--porcelain", "-z", "--no-renames", "--ignore-submodules=dirty")
    listing = git.run(checkout, "status", *options, "-uall" if untracked else "-uno", shielded=True)
    return {row[3:]: row[:2] for row in listing.split("\0") if row}


def strays(found: Mapping[str, str], checkout: str) -> list[str]:
    """The untracked files among these changes that no tool generated."""

    @cache
    def is_output(folder: str) -> bool:
        is_named_so = folder.rpartition("/")[2] in _OUTPUT_FOLDERS
        return is_named_so and not git.run(checkout, "--literal-pathspecs", "ls-files", "--", folder)

    def is_generated(path: str) -> bool:
        parts = path.split("/")
        return path.endswith(".log") or any(is_output("/".join(parts[:n])) for n in range(1, len(parts)))

    return [path for path, status in found.items() if status == "??" and not is_generated(path)]


def is_clean(checkout: str) -> bool:
    """Whether it holds nothing but what is committed, ignored or generated."""
    found = changes(checkout, untracked=True)
    return not set(found.values()) - {"??"} and not strays(found, checkout) and not unwatched_edits(checkout)


def unwatched_edits(checkout: str) -> list[str]:
    """The edited files that git was told not to look at, so that neither `status` nor a commit has them."""
    marked = _UNWATCHED.findall("\0" + git.run(checkout, "ls-files", "-v", "-z"))
    return [name for name, is_same in compare(checkout, marked, "").items() if not is_same]


def compare(checkout: str, names: Iterable[str], revision: str) -> dict[str, bool]:
    """For each file that is on disk, whether it is as the revision has it. "" is the index."""
    paths = {name: on_disk(checkout, name) for name in names}
    present = [name for name, path in paths.items() if os.path.isfile(path) and not os.path.islink(path)]
    if not present:
        return {}
    hashes = git.run(checkout, "hash-object", "--stdin-paths", stdin=git.encode("\n".join(present))).split()
    with GitReader(checkout) as reader:
        stored = [reader.object_id(f"{revision}:{name}") for name in present]
    return {name: one == other for name, one, other in zip(present, hashes, stored, strict=True)}


def leftovers(checkout: str) -> list[str]:
    """What git does not track, less what a tool makes again. An unignored `build` may be source."""
    listing = git.run(
        checkout,
        "status",
        "--porcelain",
        "-z",
        "--no-renames",
        "--ignored=matching",
        "-unormal",
        shielded=True,
    )
    found = {row[3:].removesuffix("/"): row[:2] for row in listing.split("\0") if row}
    return [
        name for name, status in found.items() if not is_a_tools(checkout, name, is_ignored=status == "!!")
    ]


def is_a_tools(checkout: str, name: str, *, is_ignored: bool = True) -> bool:
    folders = _TOOL_FOLDERS if is_ignored else _CACHE_FOLDERS
    is_tagged = any(os.path.exists(on_disk(checkout, f"{name}/{tag}")) for tag in _TOOL_TAGS)
    return is_tagged or name.endswith((".log", ".pyc")) or any(part in folders for part in name.split("/"))
