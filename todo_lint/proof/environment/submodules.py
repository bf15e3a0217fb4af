"""Checking out a worktree's submodules, from the main checkout's copies and so without a network."""

from dataclasses import dataclass
from pathlib import Path

from todo_lint.proof.environment import git
from todo_lint.repo.git import native, portable

# Marks the commit as one that another repository has, so that it does not pass for unpushed work.
_BORROWED_REF = "refs/remotes/main-checkout/HEAD"


@dataclass(frozen=True)
class Submodule:
    name: str
    path: str
    commit: str


def check_out(worktree: Path, main_checkout: Path, *, update: bool) -> list[str]:
    """Check out each submodule and those inside it, and return the paths of those that failed.

    One that the main checkout leaves empty stays empty. With `update`, one that is already there is moved
    to its recorded commit.
    """
    missing = []
    for submodule in _declared(worktree):
        target, source = worktree / native(submodule.path), main_checkout / native(submodule.path)
        if source.is_dir() and not any(source.iterdir()):
            continue
        if not _is_repository(target):
            succeeded = _clone(submodule, worktree, source)
        else:
            succeeded = not update or _move(submodule, target, source)
        if succeeded:
            missing += [f"{submodule.path}/{path}" for path in check_out(target, source, update=update)]
        else:
            missing.append(submodule.path)
    return missing


def _declared(checkout: Path) -> list[Submodule]:
    if not (checkout / ".gitmodules").is_file():
        return []
    commits = {}
    for row in git.rows(checkout, "ls-files", "-z", "--stage"):
        if row.startswith("160000 "):
            details, _, path = row.partition("\t")
            commits[path] = details.split()[1]
    found = []
    for row in git.rows(checkout, "config", "-z", "--file", ".gitmodules", "--get-regexp", r"\.path$"):
        key, _, path = row.partition("\n")
        if path in commits:
            found.append(Submodule(key.removeprefix("submodule.").removesuffix(".path"), path, commits[path]))
    return found


def _clone(submodule: Submodule, worktree: Path, source: Path) -> bool:
    """Clone from the main checkout's copy, or from its own address if the main checkout has none."""
    command = ("submodule", "update", "--init", "--checkout", "--", submodule.path)
    if not _is_repository(source):
        return git.run(worktree, *command) is not None
    # Settings on the command line keep `--init` from writing to the configuration that all checkouts share.
    settings = (
        *("-c", "protocol.file.allow=always"),
        *("-c", f"submodule.{submodule.name}.url={portable(str(source))}"),
        *("-c", f"submodule.{submodule.name}.active=true"),
    )
    git.run(worktree, *settings, *command)  # it may clone and yet lack the commit, which `_move` fetches
    target = worktree / native(submodule.path)
    if not _is_repository(target):
        return False
    if address := git.run(source, "remote", "get-url", "origin"):
        git.run(target, "remote", "set-url", "origin", address)
    return _move(submodule, target, source)


def _move(submodule: Submodule, target: Path, source: Path) -> bool:
    """Put a submodule at its recorded commit, which is fetched only if it is not there yet."""
    for remote in (portable(str(source)), "origin"):
        if git.run(target, "cat-file", "-e", submodule.commit) is None:
            git.run(target, "fetch", "--quiet", remote, submodule.commit)
    if git.run(target, "checkout", "--quiet", "--force", "--detach", submodule.commit) is None:
        return False
    git.run(target, "update-ref", _BORROWED_REF, submodule.commit)
    return True


def _is_repository(folder: Path) -> bool:
    return (folder / ".git").exists()
