"""Borrowing the main checkout's `node_modules` folders and virtual environments.

A borrowed folder is a copy. Links would be quicker, but `npm ci` would empty the main checkout through a
symbolic one, and an edit of an installed file would reach it through a hard one.
"""

import hashlib
import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from todo_lint.formats.text import Pattern

_MARKER = ".todo-borrowed"  # holds the fingerprint of what was borrowed, and is empty until all is there
_OWN_FILES = (_MARKER, ".gitignore")
_CACHES = (".cache", ".tmp", ".vite", ".vite-temp", ".vitest")
# The files that may name their checkout.
_RECORDS = (
    "pyvenv.cfg",
    "*.pth",
    "*.egg-link",
    "__editable__*.py",
    "_editable_impl_*.py",
    "direct_url.json",
    ".package-lock.json",
    ".modules.yaml",
    ".pnpm-workspace-state*.json",
    "lock.yaml",
    ".yarn-integrity",
    ".yarn-state.yml",
)
_RECORD = Pattern("|".join(re.escape(name).replace(r"\*", ".*") for name in _RECORDS))
_LARGEST_SCRIPT = 1 << 16  # bytes; a larger file among the scripts is a program


def borrow(name: str, worktree: Path, main_checkout: Path, *, update: bool) -> None:
    """Give the worktree this untracked folder of the main checkout, if it holds installed dependencies.

    With `update`, a folder that was borrowed before is replaced if other packages have been installed since.
    """
    source, target = main_checkout / name, worktree / name
    is_installation = source.name == "node_modules" or (source / "pyvenv.cfg").is_file()
    if not is_installation or not source.is_dir() or not target.parent.is_dir():
        return
    marker, fingerprint = target / _MARKER, _fingerprint(source)
    if marker.is_file():
        borrowed = marker.read_text()
        if borrowed and (borrowed == fingerprint or not update):
            return
        shutil.rmtree(target)
    elif os.path.lexists(target) and not _holds_only_caches(target):
        return
    target.mkdir(exist_ok=True)
    marker.touch()
    (target / ".gitignore").write_text("*\n")
    left_out = (*_OWN_FILES, *_CACHES)
    _Cloner(source, main_checkout, worktree).clone(str(source), str(target), left_out)
    marker.write_text(fingerprint)


def _holds_only_caches(folder: Path) -> bool:
    return folder.is_dir() and all(name in _CACHES for name in os.listdir(folder))


def _fingerprint(folder: Path) -> str:
    """Sum up which packages are installed, alike for a folder and for what was borrowed from it."""
    digest = hashlib.sha256()
    for packages in (folder, *folder.glob("lib/*/site-packages"), *folder.glob("Lib/site-packages")):
        for name in sorted(set(os.listdir(packages)) - {*_OWN_FILES, *_CACHES, "__pycache__"}):
            digest.update(os.fsencode(name) + b"\0")
    for name in (".package-lock.json", ".pnpm/lock.yaml", ".yarn-integrity", ".yarn-state.yml"):
        if (folder / name).is_file():
            digest.update((folder / name).read_bytes())
    return digest.hexdigest()


@dataclass(frozen=True)
class _Cloner:
    """Clones one installation, so that what named the main checkout names the worktree."""

    installation: Path
    main_checkout: Path
    worktree: Path

    def clone(self, source: str, target: str, left_out: tuple[str, ...] = ()) -> None:
        holds_scripts = self._holds_scripts(source)
        with os.scandir(source) as entries:
            for entry in entries:
                if entry.name in left_out:
                    continue
                copy = os.path.join(target, entry.name)
                if entry.is_symlink():
                    os.symlink(self._link_target(entry.path), copy, target_is_directory=entry.is_dir())
                elif entry.is_dir():
                    os.mkdir(copy)
                    self.clone(entry.path, copy)
                elif _RECORD.fullmatch(entry.name) or (
                    holds_scripts and entry.stat().st_size <= _LARGEST_SCRIPT
                ):
                    self._rewrite(Path(entry.path), Path(copy))
                elif entry.is_file():
                    shutil.copy2(entry.path, copy)

    def _holds_scripts(self, folder: str) -> bool:
        parent, name = os.path.split(folder)
        return name == ".bin" or (name in ("bin", "Scripts") and parent == str(self.installation))

    def _link_target(self, link: str) -> str:
        """Say where a link's copy points: into the worktree if it pointed into the main checkout."""
        written = os.readlink(link)
        absolute = Path(os.path.normpath(os.path.join(os.path.dirname(link), written)))
        if not absolute.is_relative_to(self.main_checkout):
            return str(absolute)
        return (
            str(self.worktree / absolute.relative_to(self.main_checkout))
            if os.path.isabs(written)
            else written
        )

    def _rewrite(self, source: Path, target: Path) -> None:
        content = source.read_bytes()
        # A plain install is still a copy of the main checkout's code, and is known as one by this record.
        is_of_copy = source.name == "direct_url.json" and not re.search(rb'"editable": *true', content)
        # So is the tree of links of a strict editable install, which no worktree has.
        is_of_copy |= source.suffix == ".pth" and bool(re.search(rb"build[/\\]__editable__\.", content))
        if b"\0" not in content and not is_of_copy:
            # The path must end here, or `/work/app-old` would be taken for a file of `/work/app`.
            old = re.escape(os.fsencode(self.main_checkout)) + rb"(?![\w.+-])"
            content = re.sub(old, lambda _: os.fsencode(self.worktree), content)
        target.write_bytes(content)
        shutil.copymode(source, target)
