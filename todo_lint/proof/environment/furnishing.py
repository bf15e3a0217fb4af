"""Giving a worktree what the main checkout has beside its tracked files."""

import os
import shutil
from pathlib import Path

from todo_lint.proof.environment import dependencies, git, submodules
from todo_lint.repo.git import native

INCLUDE_FILE = ".worktreeinclude"
# What an editable install writes among the sources, as setuptools-scm and hatch-vcs do.
_INSTALL_FILES = ("_version.py", "__version__.py", "version.py")
_INSTALL_FOLDER = ".egg-info/"


def furnish(
    worktree: str | os.PathLike[str], main_checkout: str | os.PathLike[str], *, disposable: bool = False
) -> list[str]:
    """Check out the submodules, borrow the installed dependencies and copy the ignored files that are named.

    It may be repeated, also after a kill. What the worktree has already is left alone, unless it is
    `disposable`: nobody works in such a one, so it is brought up to date. Returns the paths of the
    submodules that could not be checked out.
    """
    target, source = Path(worktree).resolve(), Path(main_checkout).resolve()
    if target == source:
        return []
    missing = submodules.check_out(target, source, update=disposable)
    untracked = git.rows(source, "ls-files", "-z", "--others", "--directory")
    for name in untracked:
        dependencies.borrow(native(name), target, source, update=disposable)
    names = _included(source) + _left_by_install(source, untracked)
    for name in map(native, _ignored(target, _ignored(source, names))):
        _copy(source / name, target / name, overwrite=disposable)
    return missing


def _included(checkout: Path) -> list[str]:
    """List the untracked files that `.worktreeinclude` names, in the syntax of `.gitignore`."""
    if not (checkout / INCLUDE_FILE).is_file():
        return []
    return git.rows(checkout, "ls-files", "-z", "--others", "--ignored", f"--exclude-from={INCLUDE_FILE}")


def _left_by_install(checkout: Path, untracked: list[str]) -> list[str]:
    """List the version files and metadata without which an installed package cannot be imported."""
    names = [name for name in untracked if name.rpartition("/")[2] in _INSTALL_FILES]
    if folders := [name for name in untracked if name.endswith(_INSTALL_FOLDER)]:
        names += git.rows(checkout, "--literal-pathspecs", "ls-files", "-z", "--others", "--", *folders)
    return names


def _ignored(checkout: Path, names: list[str]) -> list[str]:
    """Keep the names that git ignores in this checkout, and so does not track."""
    return git.rows(checkout, "check-ignore", "-z", "--stdin", stdin="\0".join(names)) if names else []


def _copy(source: Path, target: Path, *, overwrite: bool) -> None:
    if not source.is_file() or (os.path.lexists(target) and not overwrite):
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)  # it may be read-only, or a link
    shutil.copy2(source, target)
