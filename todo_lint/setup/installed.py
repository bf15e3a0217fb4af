"""This copy of todo-lint: the files that it ships, and where it came from."""

from __future__ import annotations

import json
from importlib.metadata import distribution
from pathlib import Path
from typing import NamedTuple

_SOURCES = {"hooks": "hooks", "skills": "skills", "templates": "ci/templates"}


class Origin(NamedTuple):
    url: str
    commit: str


def shipped(package: str, name: str) -> str:
    """A file of one of `_SOURCES`. A wheel has them in the package; an editable install, beside it."""
    home = Path(__file__).parent.parent
    folder = home / package if (home / package).is_dir() else home.parent / _SOURCES[package]
    return (folder / name).read_text(encoding="utf-8")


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
