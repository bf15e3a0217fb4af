"""Where this copy of todo-lint came from, for the files that must name it to other machines."""

from __future__ import annotations

import json
from importlib.metadata import distribution


def origin() -> tuple[str, str] | None:
    """The git URL and commit that were installed. A wheel or a path means nothing elsewhere."""
    record = json.loads(distribution("todo-lint").read_text("direct_url.json") or "{}")
    source = record.get("vcs_info", {})
    if source.get("vcs") != "git" or record["url"].startswith("file:") or "subdirectory" in record:
        return None
    return record["url"], source["commit_id"]
