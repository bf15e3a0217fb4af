"""Making a worktree the real environment: what git does not bring, and imports that reach its own code."""

import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from todo_lint.proof import dependencies, git
from todo_lint.proof.interpreters import (
    CHECKOUTS,
    OVERLAY_FOLDER,
    OVERLAYS,
    install_named_by,
    install_on_path,
    is_installable,
    without_overlays,
)
from todo_lint.proof.runners.launch import STARTUP
from todo_lint.repo.git import GitReader, checkouts, clean_environment, git_folder, native, portable

INCLUDE_FILE = ".worktreeinclude"
# What an editable install writes among the sources, as setuptools-scm and hatch-vcs do.
_INSTALL_FILES = ("_version.py", "__version__.py", "version.py")
_INSTALL_FOLDER = ".egg-info/"
# Marks the commit as one that another repository has, so that it does not pass for unpushed work.
_BORROWED_REF = "refs/remotes/main-checkout/HEAD"
_PATH_VARIABLES = ("PATH", "PYTHONPATH", "NODE_PATH", "RUBYLIB", "VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT")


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
    missing = _check_out_submodules(target, source, update=disposable)
    untracked = git.ask_rows(source, "ls-files", "-z", "--others", "--directory")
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
    return git.ask_rows(checkout, "ls-files", "-z", "--others", "--ignored", f"--exclude-from={INCLUDE_FILE}")


def _left_by_install(checkout: Path, untracked: list[str]) -> list[str]:
    """List the version files and metadata without which an installed package cannot be imported."""
    names = [name for name in untracked if name.rpartition("/")[2] in _INSTALL_FILES]
    if folders := [name for name in untracked if name.endswith(_INSTALL_FOLDER)]:
        names += git.ask_rows(checkout, "--literal-pathspecs", "ls-files", "-z", "--others", "--", *folders)
    return names


def _ignored(checkout: Path, names: list[str]) -> list[str]:
    """Keep the names that git ignores in this checkout, and so does not track."""
    return git.ask_rows(checkout, "check-ignore", "-z", "--stdin", stdin="\0".join(names)) if names else []


def _copy(source: Path, target: Path, *, overwrite: bool) -> None:
    if not source.is_file() or (os.path.lexists(target) and not overwrite):
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)  # it may be read-only, or a link
    shutil.copy2(source, target)


@dataclass(frozen=True)
class _Submodule:
    name: str
    path: str
    commit: str


def _check_out_submodules(worktree: Path, main_checkout: Path, *, update: bool) -> list[str]:
    """Check out each submodule and those inside it, and return the paths of those that failed.

    They come from the main checkout's copies, and so need no network.
    One that the main checkout leaves empty stays empty. With `update`, one that is already there is moved
    to its recorded commit.
    """
    missing = []
    for submodule in _submodules_of(worktree):
        target, source = worktree / native(submodule.path), main_checkout / native(submodule.path)
        if source.is_dir() and not any(source.iterdir()):
            continue
        if not _is_repository(target):
            succeeded = _clone_submodule(submodule, worktree, source)
        else:
            succeeded = not update or _move_submodule(submodule, target, source)
        if succeeded:
            missing += [
                f"{submodule.path}/{path}" for path in _check_out_submodules(target, source, update=update)
            ]
        else:
            missing.append(submodule.path)
    return missing


def _submodules_of(checkout: Path) -> list[_Submodule]:
    if not (checkout / ".gitmodules").is_file():
        return []
    commits = {}
    for row in git.ask_rows(checkout, "ls-files", "-z", "--stage"):
        if row.startswith("160000 "):
            details, _, path = row.partition("\t")
            commits[path] = details.split()[1]
    found = []
    for row in git.ask_rows(checkout, "config", "-z", "--file", ".gitmodules", "--get-regexp", r"\.path$"):
        key, _, path = row.partition("\n")
        if path in commits:
            found.append(
                _Submodule(key.removeprefix("submodule.").removesuffix(".path"), path, commits[path])
            )
    return found


def _clone_submodule(submodule: _Submodule, worktree: Path, source: Path) -> bool:
    """Clone from the main checkout's copy, or from its own address if the main checkout has none."""
    command = ("submodule", "update", "--init", "--checkout", "--", submodule.path)
    if not _is_repository(source):
        return git.ask(worktree, *command) is not None
    # Settings on the command line keep `--init` from writing to the configuration that all checkouts share.
    settings = (
        *("-c", "protocol.file.allow=always"),
        *("-c", f"submodule.{submodule.name}.url={portable(str(source))}"),
        *("-c", f"submodule.{submodule.name}.active=true"),
    )
    git.ask(
        worktree, *settings, *command
    )  # it may clone and yet lack the commit, which `_move_submodule` fetches
    target = worktree / native(submodule.path)
    if not _is_repository(target):
        return False
    if address := git.ask(source, "remote", "get-url", "origin"):
        git.ask(target, "remote", "set-url", "origin", address)
    return _move_submodule(submodule, target, source)


def _move_submodule(submodule: _Submodule, target: Path, source: Path) -> bool:
    """Put a submodule at its recorded commit, which is fetched only if it is not there yet."""
    for remote in (portable(str(source)), "origin"):
        if git.ask(target, "cat-file", "-e", submodule.commit) is None:
            git.ask(target, "fetch", "--quiet", remote, submodule.commit)
    if git.ask(target, "checkout", "--quiet", "--force", "--detach", submodule.commit) is None:
        return False
    git.ask(target, "update-ref", _BORROWED_REF, submodule.commit)
    return True


def _is_repository(folder: Path) -> bool:
    return (folder / ".git").exists()


def variables(
    worktree: str | os.PathLike[str], main_checkout: str | os.PathLike[str], environment: Mapping[str, str]
) -> dict[str, str]:
    """Return the whole environment for a command that runs in a furnished worktree.

    Search paths that lead into another checkout of the repository lead into the worktree instead, and so
    does a Python install, whichever interpreter the command starts.
    """
    own, main = Path(worktree).resolve(), Path(main_checkout).resolve()
    plain = without_overlays(environment)
    if own != main:
        result = _redirected(plain, own, main)
        return _with_overlay(result, own) or result
    # An install may be a copy, or lead to a worktree in which `pip install -e .` was run.
    if not (main / ".git").exists() or not is_installable(main):
        return plain
    result = _redirected(plain, own, main)
    if entered := _with_overlay(result, own):
        return entered
    return {name: value for name, value in result.items() if name != "UV_NO_SYNC" or name in plain}


def activation(worktree: str, main_checkout: str, environment: Mapping[str, str], tests: str) -> Path | None:
    """Return the script that tests run by hand need, if without it they import another checkout's code."""
    own, plain = Path(worktree).resolve(), without_overlays(environment)
    redirected = _redirected(plain, own, Path(main_checkout).resolve())
    install = install_on_path(own, redirected | {"PATH": plain.get("PATH", "")})
    borrowed = Path(redirected.get("VIRTUAL_ENV", ""))
    if install and borrowed.is_relative_to(own):
        return borrowed / "bin/activate"
    install = install or install_named_by(tests, own, redirected)
    return Path(install.overlay, "bin/activate") if install and install.overlay else None


def _with_overlay(environment: dict[str, str], worktree: Path) -> dict[str, str] | None:
    install = install_on_path(worktree, environment)
    return install.entered(environment) if install else None


def _redirected(environment: Mapping[str, str], own: Path, main: Path) -> dict[str, str]:
    result = dict(environment)
    with GitReader(str(main), clean_environment()) as reader:
        known = {main, *map(Path, checkouts(reader))}
    others = sorted(known - {own}, key=lambda path: len(path.parts), reverse=True)
    for name in _PATH_VARIABLES:
        if result.get(name):
            entries = result[name].split(os.pathsep)
            result[name] = os.pathsep.join(_counterpart(entry, own, others) for entry in entries)
    uv_environment = Path(result.get("UV_PROJECT_ENVIRONMENT", ""))
    if uv_environment.is_absolute() and not uv_environment.is_relative_to(own):
        result["UV_NO_SYNC"] = "1"  # or `uv run` would point the shared environment at this worktree
    result["PYTHONPATH"] = os.pathsep.join(filter(None, [str(STARTUP), result.get("PYTHONPATH")]))
    result[CHECKOUTS] = os.pathsep.join(map(str, [own, *others]))
    result[OVERLAYS] = os.path.join(git_folder(str(own)), OVERLAY_FOLDER)
    return result


def _counterpart(entry: str, worktree: Path, others: list[Path]) -> str:
    """Return the worktree's counterpart of a path in another checkout, if it has one."""
    if not os.path.isabs(entry):
        return entry
    path = Path(entry).resolve()
    for checkout in others:
        if path.is_relative_to(checkout) and not _is_nested(path, worktree, checkout):
            counterpart = worktree / path.relative_to(checkout)
            return str(counterpart) if counterpart.exists() else entry
    return entry


def _is_nested(path: Path, worktree: Path, checkout: Path) -> bool:
    """Say whether the path is the worktree's already, though the worktree lies inside the checkout."""
    return path.is_relative_to(worktree) and worktree.is_relative_to(checkout)
