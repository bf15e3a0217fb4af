"""This copy of todo-lint: the files that it ships, and where it came from."""

from __future__ import annotations

import json
import os
import re
import shutil
import sysconfig
from importlib.metadata import distribution
from pathlib import Path
from typing import NamedTuple

_SOURCES = {"hooks": "hooks", "skills": "skills", "templates": "ci/templates"}
_SOME_SOURCE = "URL-OR-PATH-OF-TODO-LINT"
# The hooks and the skill carry this number. Raise it with a change that installed copies should get.
_REVISION = re.compile(r'todo-lint-revision: "?(\d{1,9})')


class Origin(NamedTuple):
    url: str
    commit: str


def shipped(package: str, name: str) -> str:
    """A file of one of `_SOURCES`. A wheel has them in the package; an editable install, beside it."""
    home = Path(__file__).parent.parent
    folder = home / package if (home / package).is_dir() else home.parent / _SOURCES[package]
    return (folder / name).read_text(encoding="utf-8")


def is_outdated(copy: str, package: str, name: str) -> bool:
    """Whether a copy was made from an earlier revision of a shipped file. A user's edits do not count."""
    return _revision(copy) < _revision(shipped(package, name))


def _revision(text: str) -> int:
    found = _REVISION.search(text)
    return int(found[1]) if found else 0


def hook_script(stage: str) -> list[str]:
    """The lines of a shipped hook. Its advice on installing names this copy's origin, if that is known."""
    text = shipped("hooks", stage)
    if source := origin():
        text = text.replace(_SOME_SOURCE, pip_source(*source).replace("'", "%27"))
    return [line for line in text.splitlines() if not line.startswith("# Copy")]


def scripts_folder() -> str | None:
    """The folder that holds the program `todo-lint`: this copy's, or else the one on PATH."""
    program = shutil.which("todo-lint", path=sysconfig.get_path("scripts")) or shutil.which("todo-lint")
    return program and os.path.dirname(os.path.abspath(program))


def origin() -> Origin | None:
    """The git URL and commit that were installed. A wheel or a path means nothing on other machines."""
    record = json.loads(distribution("todo-lint").read_text("direct_url.json") or "{}")
    source = record.get("vcs_info", {})
    if source.get("vcs") != "git" or record["url"].startswith("file:") or "subdirectory" in record:
        return None
    return Origin(record["url"], source["commit_id"])


def pip_source(repository: str, revision: str) -> str:
    """How pip spells what git knows as a URL, as `user@host:path` or as a folder."""
    host, colon, path = repository.partition(":")
    if "://" not in repository:
        is_ssh = colon and len(host) > 1 and "/" not in host
        repository = f"ssh://{host}/{path.lstrip('/')}" if is_ssh else Path(repository).resolve().as_uri()
    return f"git+{repository}@{revision}"
