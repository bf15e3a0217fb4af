"""Reading and writing git's objects and refs. Nothing here touches a checkout."""

from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import contextmanager
from subprocess import Popen

from todo_lint.repo import source
from todo_lint.repo.git import decode, encode
from todo_lint.store import git
from todo_lint.store.clone import Clone
from todo_lint.store.errors import LostRace
from todo_lint.store.notes import Updates

PLANS = source.PLANS
FILE, FOLDER = "100644", source.FOLDER
_PROGRAM = "100755"
_TYPES = {FOLDER: "tree", "160000": "commit"}


def entries(clone: Clone, treeish: str | None, folder: str = "") -> dict[str, tuple[str, str]]:
    """Return the (mode, id) of each name in a folder of a commit or tree."""
    return source.entries(clone.git, treeish, folder)


def write_blob(clone: Clone, data: bytes) -> str:
    return git.run(clone.home, "hash-object", "-w", "--stdin", stdin=data)


def write_tree(
    clone: Clone, treeish: str | None, blobs: Mapping[str, str | None], *, executable: Container[str] = ()
) -> str:
    """Write the tree with some paths pointed at other blobs. None removes a file.

    A file keeps its mode. A new one is plain, unless its blob is among the `executable`.
    """
    # --missing: a partial clone need not have the other blobs.
    with git.start(clone.home, "mktree", "-z", "--missing", "--batch") as process:
        tree = _write_folder(clone, process, treeish, blobs, executable)
        errors = process.communicate()[1]
    if process.returncode:
        raise git.GitFailed(["mktree"], process.returncode, "", decode(errors))
    return tree


def _write_folder(
    clone: Clone,
    mktree: Popen[bytes],
    treeish: str | None,
    blobs: Mapping[str, str | None],
    executable: Container[str],
) -> str:
    listing = entries(clone, treeish)
    below: dict[str, dict[str, str | None]] = {}
    for path, blob in blobs.items():
        name, _, rest = path.partition("/")
        if rest:
            below.setdefault(name, {})[rest] = blob
        elif blob:
            listing[name] = listing.get(name, (_PROGRAM if blob in executable else FILE,))[0], blob
        else:
            del listing[name]
    for name, inner in below.items():
        listing[name] = (
            FOLDER,
            _write_folder(clone, mktree, listing[name][1] if name in listing else None, inner, executable),
        )
    rows = (f"{mode} {_TYPES.get(mode, 'blob')} {oid}\t{name}\0" for name, (mode, oid) in listing.items())
    return git.exchange(mktree, "".join(rows) + "\0")


def write_files(clone: Clone, treeish: str | None, files: Mapping[str, str | bytes | None]) -> str:
    blobs: dict[str, str | None] = {}
    for path, content in files.items():
        data = content.encode() if isinstance(content, str) else content
        blobs[path] = None if data is None else write_blob(clone, data)
    return write_tree(clone, treeish, blobs)


def write_commit(
    clone: Clone,
    tree: str,
    parents: Sequence[str],
    message: str,
    *,
    sign: bool = False,
    env: Mapping[str, str] | None = None,
) -> str:
    options = [word for parent in parents for word in ("-p", parent)]
    if sign:
        options.append("-S")
    return git.run(clone.home, "commit-tree", *options, tree, stdin=encode(message + "\n"), env=env)


def is_backlog(clone: Clone, path: str) -> bool:
    return path in clone.settings.files or path.startswith(PLANS + "/")


def source_id(clone: Clone, treeish: str) -> str:
    """Return a fingerprint of everything but the backlog files: equal ones need only one verification."""
    return source.source_id(clone.git, clone.settings, treeish)


def update_refs(clone: Clone, updates: Updates) -> None:
    """Move several refs at once, each only from its old value. Raises LostRace."""
    with moving_refs(clone, updates):
        pass


@contextmanager
def moving_refs(clone: Clone, updates: Updates) -> Iterator[None]:
    """Lock the refs at their old values, and move them all if the block ends well."""
    if not updates:
        yield
        return
    rows = [
        f"delete {ref} {old}" if not new else f"update {ref} {new} {old}" if old else f"create {ref} {new}"
        for ref, (old, new) in updates.items()
    ]
    command = ("-c", "core.filesRefLockTimeout=2000", "update-ref", "-m", "todo-flow", "--stdin")
    # If we die, git sees the end of its input and lets go of the refs.
    with git.start(clone.home, *git.WITH_REFLOGS, *command, shielded=True) as process:
        git.exchange(process, "start\n")
        prepared = git.exchange(process, "\n".join([*rows, "prepare", ""]))
        if prepared:
            yield
        errors = decode(process.communicate(b"commit\n" if prepared else b"")[1])
    if process.returncode:
        git.refuse_held_lock(errors)
        if any(words in errors for words in ("but expected", "already exists", "unable to resolve")):
            raise LostRace
        raise git.GitFailed(command[2:], process.returncode, "", errors)
