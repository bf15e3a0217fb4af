"""What a commit or a tree holds beside the backlog files."""

from __future__ import annotations

import hashlib

from todo_lint.formats import readme
from todo_lint.repo.git import GitReader
from todo_lint.repo.settings import Settings
from todo_lint.repo.snapshot import README

PLANS = "docs/plans"
FOLDER = "40000"  # git's mode


def entries(git: GitReader, treeish: str | None, folder: str = "") -> dict[str, tuple[str, str]]:
    """The (mode, id) of each name in a folder of a commit or tree."""
    tree = git.info(f"{treeish}:{folder}") if treeish else None
    if not tree or tree[1] != "tree":
        return {}
    data, width = git.read(tree[0]) or b"", len(tree[0]) // 2
    found, position = {}, 0
    while position < len(data):
        end = data.index(b"\0", position) + 1
        mode, _, name = data[position : end - 1].decode(errors="surrogateescape").partition(" ")
        position = end + width
        found[name] = mode, data[end:position].hex()
    return found


def source_id(git: GitReader, settings: Settings, treeish: str) -> str:
    """A fingerprint of everything but the backlog files: equal ones need only one verification."""
    outside = {*settings.files, PLANS}
    digest = hashlib.sha256()
    folders = [""]
    for folder in folders:
        for name, (mode, oid) in entries(git, treeish, folder).items():
            path = folder + name
            if mode == FOLDER and any(left_out.startswith(path + "/") for left_out in outside):
                folders.append(path + "/")
            elif path == README:
                text = (git.read(oid) or b"").decode(errors="surrogateescape").removesuffix("\n")
                digest.update(readme.without_backlog_lines(text).encode(errors="surrogateescape"))
            elif path not in outside:
                digest.update(f"{path}\0{mode}{oid}".encode(errors="surrogateescape"))
    return digest.hexdigest()
