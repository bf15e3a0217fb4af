"""Reading and writing git objects. Nothing here moves a ref or touches a checkout."""

from __future__ import annotations

from todo_lint.repo import source
from todo_lint.store import git

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from subprocess import Popen

    from todo_lint.store.clone import Clone

PLANS = source.PLANS
FILE, FOLDER = "100644", source.FOLDER
_TYPES = {FOLDER: "tree", "160000": "commit"}


def entries(clone: Clone, treeish: str | None, folder: str = "") -> dict[str, tuple[str, str]]:
    """The (mode, id) of each name in a folder of a commit or tree."""
    return source.entries(clone.git, treeish, folder)


def write_blob(clone: Clone, data: bytes) -> str:
    return git.run(clone.home, "hash-object", "-w", "--stdin", stdin=data)


def write_tree(clone: Clone, treeish: str | None, blobs: Mapping[str, str | None]) -> str:
    """The tree with some paths pointed at other blobs. None removes a file."""
    # --missing: a partial clone need not have the other blobs.
    with git.start(clone.home, "mktree", "-z", "--missing", "--batch") as process:
        tree = _write_folder(clone, process, treeish, blobs)
        errors = process.communicate()[1]
    if process.returncode:
        raise git.GitFailed(["mktree"], process.returncode, "", git.decode(errors))
    return tree


def _write_folder(
    clone: Clone, mktree: Popen[bytes], treeish: str | None, blobs: Mapping[str, str | None]
) -> str:
    listing = entries(clone, treeish)
    below: dict[str, dict[str, str | None]] = {}
    for path, blob in blobs.items():
        name, _, rest = path.partition("/")
        if rest:
            below.setdefault(name, {})[rest] = blob
        elif blob:
            listing[name] = listing.get(name, (FILE,))[0], blob
        else:
            del listing[name]
    for name, inner in below.items():
        listing[name] = (
            FOLDER,
            _write_folder(clone, mktree, listing[name][1] if name in listing else None, inner),
        )
    rows = (f"{mode} {_TYPES.get(mode, 'blob')} {oid}\t{name}\0" for name, (mode, oid) in listing.items())
    return git.exchange(mktree, "".join(rows) + "\0")


def write_files(clone: Clone, treeish: str | None, files: Mapping[str, str | bytes | None]) -> str:
    data = {path: one.encode() if isinstance(one, str) else one for path, one in files.items()}
    return write_tree(
        clone, treeish, {path: None if one is None else write_blob(clone, one) for path, one in data.items()}
    )


def write_commit(
    clone: Clone,
    tree: str,
    parents: Sequence[str],
    message: str,
    *,
    sign: bool = False,
    env: Mapping[str, str] | None = None,
) -> str:
    options = [word for parent in parents for word in ("-p", parent)] + ["-S"] * sign
    return git.run(clone.home, "commit-tree", *options, tree, stdin=git.encode(message + "\n"), env=env)


def is_backlog(clone: Clone, path: str) -> bool:
    return path in clone.settings.files or path.startswith(PLANS + "/")


def source_id(clone: Clone, treeish: str) -> str:
    """A fingerprint of everything but the backlog files: equal ones need only one verification."""
    return source.source_id(clone.git, clone.settings, treeish)
