"""Replacing a file, so that a kill or a full disk leaves the old one or the new one."""

from __future__ import annotations

import glob
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from todo_lint.repo.errors import UsageError

_SCRATCH = ".todo-lint-"


def write_atomically(path: str, text: str) -> None:
    """Replace a file's text in one step. A symbolic link stays a link, and the mode is kept."""
    target = os.path.realpath(path)
    try:
        with replacing(target) as draft:
            with open(draft, "wb") as file:
                file.write(text.encode())
                file.flush()
                os.fsync(file.fileno())
            if os.path.exists(target):
                shutil.copymode(target, draft)
    except OSError as error:
        hint = "check the permissions of the file and its folder, and the free space"
        raise UsageError(f"cannot write {path}: {error.strerror}", hint) from error


@contextmanager
def replacing(path: str) -> Iterator[str]:
    """A scratch path that then takes the place of `path`, even if that is a link."""
    with tempfile.TemporaryDirectory(prefix=_SCRATCH, dir=os.path.dirname(path)) as folder:
        draft = os.path.join(folder, "draft")
        yield draft
        os.replace(draft, path)


def sweep_drafts(path: str) -> None:
    """Clear the scratch folders that killed writers left beside the file."""
    for folder in glob.glob(
        os.path.join(glob.escape(os.path.dirname(os.path.realpath(path))), _SCRATCH + "*")
    ):
        shutil.rmtree(folder, ignore_errors=True)
