"""What a checkout holds that is not committed."""

from __future__ import annotations

import os

from todo_lint.formats.text import Pattern
from todo_lint.repo.git import GitReader, on_disk
from todo_lint.store import git

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

_UNWATCHED = Pattern(r"\0[a-zS] ([^\0]+)")  # how `ls-files -v` marks assume-unchanged and skip-worktree


def changes(checkout: str, *, untracked: bool = False) -> dict[str, str]:
    """Git's two status letters for each changed path, with "??" for an untracked file."""
    options = ("--porcelain", "-z", "--no-renames", "--ignore-submodules=dirty")
    listing = git.run(checkout, "status", *options, "-uall" if untracked else "-uno", shielded=True)
    return {row[3:]: row[:2] for row in listing.split("\0") if row}


def is_clean(checkout: str) -> bool:
    """Whether it holds nothing but what is committed, ignored, a cache, or made by our runs."""
    from todo_lint.store.untracked import strays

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
