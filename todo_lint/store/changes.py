"""What a checkout holds that is not committed: edits, untracked files, and work inside submodules."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

from todo_lint.formats.text import Pattern
from todo_lint.repo.git import GitReader, encode, on_disk
from todo_lint.repo.untracked import without_caches
from todo_lint.store import git
from todo_lint.store.clone import Clone
from todo_lint.store.notes import CheckoutNotes

Status = Mapping[str, str]  # git's two letters for each changed path
UNTRACKED = "??"

_STATUS = ("status", "--porcelain", "-z", "--no-renames", "--ignore-submodules=dirty")
_UNWATCHED = Pattern(r"\0[a-zS] ([^\0]+)")  # how `ls-files -v` marks assume-unchanged and skip-worktree
_SUBMODULE = Pattern(r"\x00160000 \w+ \d\t([^\0]+)")  # in `ls-files --stage`
_EDITED_SUBMODULE = Pattern(r"\x001 .. S.M. (?:\w+ ){5}([^\0]+)")  # in `status --porcelain=v2`


def status_of(checkout: str, *, untracked: bool = False) -> Status:
    return _parse_status(git.run(checkout, *_STATUS, "-uall" if untracked else "-uno", shielded=True))


def glance(clone: Clone, checkout: str) -> Status:
    """Return the status of the tracked files. It leaves the index alone."""
    return _parse_status(clone.ask("--no-optional-locks", *_STATUS, "-uno", checkout=checkout))


def _parse_status(listing: str) -> Status:
    return {row[3:]: row[:2] for row in listing.split("\0") if row}


def edited(status: Status) -> list[str]:
    return [path for path, letters in status.items() if letters != UNTRACKED]


def unmerged(status: Status) -> list[str]:
    return [path for path, letters in status.items() if "U" in letters or letters in ("AA", "DD")]


def is_clean(checkout: str) -> bool:
    """Say whether it holds nothing but what is committed, ignored, a cache, or made by our runs."""
    status = status_of(checkout, untracked=True)
    return not (edited(status) or strays(status, checkout) or unwatched_edits(checkout))


def unwatched_edits(checkout: str) -> list[str]:
    """Return the edited files that git was told not to look at, so that no commit has them."""
    marked = _UNWATCHED.findall("\0" + git.run(checkout, "ls-files", "-v", "-z"))
    return [name for name, is_same in compare(checkout, marked, "").items() if not is_same]


def compare(checkout: str, names: Iterable[str], revision: str) -> dict[str, bool]:
    """Say for each file that is on disk whether it is as the revision has it. "" is the index."""
    paths = {name: on_disk(checkout, name) for name in names}
    present = [name for name, path in paths.items() if os.path.isfile(path) and not os.path.islink(path)]
    if not present:
        return {}
    hashes = git.run(checkout, "hash-object", "--stdin-paths", stdin=encode("\n".join(present))).split()
    with GitReader(checkout) as reader:
        pairs = zip(present, hashes, strict=True)
        return {name: blob == reader.object_id(f"{revision}:{name}") for name, blob in pairs}


# Untracked files: which are caches, which our own runs made, and which are the user's.


def untracked_files(checkout: str, *paths: str, ignored_too: bool = False) -> list[str]:
    """List them in the whole checkout, or under these paths."""
    options = ("-z", "--others", *([] if ignored_too else ["--exclude-standard"]))
    return git.run(checkout, "--literal-pathspecs", "ls-files", *options, "--", *paths).split("\0")[:-1]


def ignored_among(checkout: str, paths: Iterable[str]) -> set[str]:
    """Return the paths that git's rules ignore, whether or not they exist or are tracked."""
    # "./" keeps a leading colon from being read as a pattern.
    names = encode("".join(f"./{path}\0" for path in paths))
    try:
        listing = git.run(checkout, "check-ignore", "--no-index", "-z", "--stdin", stdin=names)
    except git.GitFailed as failure:
        if failure.code != 1:  # which says that none is
            raise
        return set()
    return {path.removeprefix("./") for path in listing.split("\0")[:-1]}


def strays(status: Status, checkout: str) -> list[str]:
    """Return the user's own untracked files: no cache, and not as one of our runs left them."""
    names = without_caches(checkout, (name for name, letters in status.items() if letters == UNTRACKED))
    made = made_in(checkout) if names else {}
    return [name for name in names if made.get(name) != _stamp(checkout, name)]


def leftovers(checkout: str) -> list[str]:
    """Return every untracked or ignored file or folder that is no cache."""
    options = ("--porcelain", "-z", "--no-renames", "--ignored=matching", "-unormal")
    rows = git.run(checkout, "status", *options, shielded=True).split("\0")[:-1]
    return without_caches(checkout, (row[3:].removesuffix("/") for row in rows), are_ignored=True)


def made_in(checkout: str) -> dict[str, str]:
    """Return the untracked files that our runs made, each with its size and time as they left it."""
    return CheckoutNotes(checkout).made.get() or {}


@contextmanager
def noting_made(checkout: str) -> Iterator[None]:
    """Record the untracked files that appear during the block, and the earlier ones that it writes again."""
    before, made = set(untracked_files(checkout)), made_in(checkout)
    stamps = {name: _stamp(checkout, name) for name in made}
    try:
        yield
    finally:
        now = {}
        for name in without_caches(checkout, untracked_files(checkout)):
            stamp = _stamp(checkout, name)
            if name not in before or stamps.get(name, stamp) != stamp:
                now[name] = stamp
            elif name in made:
                now[name] = made[name]
        if now != made:
            CheckoutNotes(checkout).made.put(now)


def _stamp(checkout: str, name: str) -> str:
    try:
        found = os.lstat(on_disk(checkout, name))
    except OSError:
        return ""
    return f"{found.st_size} {found.st_mtime_ns}"


# Repositories inside the checkout, of which a commit holds only the id of one commit.


def stale_submodules(status: Status, checkout: str) -> list[str]:
    """Return those that are still at a commit that git has since moved on from."""

    def was_recorded(name: str) -> bool:
        wanted = "--find-object=" + git.run(on_disk(checkout, name), "rev-parse", "HEAD")
        return bool(git.run(checkout, "log", "-1", "--format=%H", wanted, "--", f":(literal){name}"))

    moved = (name for name, letters in status.items() if letters[1] == "M")
    return [name for name in moved if _is_repository(checkout, name) and was_recorded(name)]


def undeclared_submodules(status: Status, checkout: str) -> list[str]:
    """Return the new ones that .gitmodules lacks, so that no clone could get their files."""
    new = [name for name, letters in status.items() if letters[0] in "A?" and _is_repository(checkout, name)]
    if not new or not _has_submodules(checkout):
        return new
    declared = git.run(checkout, "config", "--file", ".gitmodules", "--list").split("\n")
    return [name for name in new if not any(row.endswith(f".path={name}") for row in declared)]


def edited_submodules(checkout: str) -> list[str]:
    """Return those with uncommitted edits inside them, unless git is set to ignore that."""
    if not _has_submodules(checkout):
        return []
    listing = git.run(checkout, "status", "--porcelain=v2", "-z", "--no-renames", "-uno", shielded=True)
    return _EDITED_SUBMODULE.findall("\0" + listing)


def submodules_hold_work(checkout: str) -> bool:
    """Say whether any has edits, or commits that none of its remotes has."""
    names = _SUBMODULE.findall("\0" + git.run(checkout, "ls-files", "--stage", "-z"))
    questions = (("status", "--porcelain"), ("rev-list", "-1", "--all", "--not", "--remotes", "--tags"))
    paths = (on_disk(checkout, name) for name in names if _is_repository(checkout, name))
    return any(git.run(path, *question) for path in paths for question in questions)


def _has_submodules(checkout: str) -> bool:
    return os.path.exists(os.path.join(checkout, ".gitmodules"))


def _is_repository(checkout: str, name: str) -> bool:
    path = on_disk(checkout, name)
    return os.path.exists(os.path.join(path, ".git")) and not os.path.islink(path)
