"""The base branch: where finished work lands."""

from __future__ import annotations

from todo_lint.formats import readme
from todo_lint.formats.ids import root_of, task_of_branch
from todo_lint.repo.branches import Branches, parents
from todo_lint.repo.snapshot import README, Revision

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from todo_lint.repo.ci import Event
    from todo_lint.repo.git import GitReader
    from todo_lint.repo.snapshot import Snapshot

USUAL_NAMES = ("main", "master", "trunk", "develop")
# How many commits back a drained root's claim is looked for.
_LOOK_BACK = 50


def base_name(
    git: GitReader, files: Snapshot, branches: Branches | None = None, event: Event | None = None
) -> str | None:
    """The project's base branch by its bare name, or None where nothing says which it is.

    A CI job may have fetched no branch at all, so those that its event names count as existing.
    """
    settings = files.settings
    readmes = (files.text(path) or "" for path in dict.fromkeys((settings.home + README, README)))
    if named := settings.base or next(filter(None, map(readme.base_branch, readmes)), None):
        return named
    branches = branches or Branches(git)
    told = (event.default, event.target, event.branch) if event else (None,)
    usual = (name for name in USUAL_NAMES if branches.exists(name) or name in (branches.current, *told))
    defaults = branches.defaults
    fallbacks = (told[0], defaults.get(settings.remote or "origin"), *defaults.values())
    return next(usual, None) or next(filter(None, fallbacks), None)


def base_of(
    git: GitReader,
    files: Snapshot,
    branches: Branches,
    branch: str | None,
    tip: str | None,
    event: Event | None = None,
) -> str | None:
    """The base of the work on one branch. A hotfix's tree has the branch that it was claimed from."""
    if task_id := task_of_branch(branch):
        root = root_of(task_id)
        holders = (
            one for one in _newest_first(git, files, tip) if root in (one.text(one.settings.tree) or "")
        )
        task = next((one.tree.by_id[root] for one in holders if root in one.tree.by_id), None)
        origin = task.branched_from if task else None
        # `from main` in a project whose base is master is a slip of the hand, not a hotfix.
        if origin and not task_of_branch(origin) and (branches.exists(origin) or origin not in USUAL_NAMES):
            return origin
    return base_name(git, files, branches, event)


def _newest_first(git: GitReader, files: Snapshot, commit: str | None) -> Iterator[Snapshot]:
    """The files, then each earlier version of the tree on the branch."""
    yield files
    seen = None
    for _ in range(_LOOK_BACK):
        if not commit:
            return
        version = git.object_id(f"{commit}:{files.settings.tree}")
        if version != seen:
            yield Revision(git, commit, files.settings)
        seen = version
        commit = next(iter(parents(git, commit)), None)
