"""The branches of a clone, and which of them is the base, where finished work lands."""

from __future__ import annotations

from collections.abc import Iterator

from todo_lint.formats import readme
from todo_lint.formats.ids import root_of, task_of_branch
from todo_lint.repo.git import HEADS, LIST_BRANCHES, REMOTES, GitReader, branch_of, parents, unique
from todo_lint.repo.snapshot import README, Revision, Snapshot

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.repo.ci import Event


class Branches:
    """A clone's local and remote branches, read with one git process."""

    def __init__(self, git: GitReader) -> None:
        self.current: str | None = None
        self.local: dict[str, str] = {}  # name: commit
        self.remote: dict[str, dict[str, str]] = {}  # remote: name: commit
        self.defaults: dict[str, str] = {}  # remote: the name of its default branch
        self._upstreams: dict[str, str] = {}  # name: ref
        self._git = git
        for line in (git.ask(*LIST_BRANCHES) or "").split("\n"):
            if line:
                self._add(*line.split("\t"))
        if self.current is None:
            self.current = self._unlisted_current()

    def exists(self, name: str) -> bool:
        return name in self.local or any(name in branches for branches in self.remote.values())

    def upstream(self, name: str) -> str | None:
        """The commit of the branch that a local one follows."""
        return self._git.commit_id(self._upstreams[name]) if name in self._upstreams else None

    def followed(self, name: str | None) -> str | None:
        """The remote that a local branch follows."""
        ref = self._upstreams.get(name or "", "")
        return ref.removeprefix(REMOTES).partition("/")[0] if ref.startswith(REMOTES) else None

    def remote_name(self, revision: str) -> str | None:
        """The `main` in `origin/main`. None for what is no branch of a remote."""
        remote, _, name = revision.removeprefix("refs/").removeprefix("remotes/").partition("/")
        name = self.defaults.get(remote, "") if name in ("", "HEAD") else name
        return name if name in self.remote.get(remote, ()) else None

    def remote_tips(self, name: str, remote: str | None = None) -> list[str]:
        """The branch's commit on each remote that the clone works against. A colleague's fork is not one."""
        holders = [holder for holder, branches in self.remote.items() if name in branches]
        own = [holder for holder in (remote, self.followed(name), "origin", "upstream") if holder in holders]
        return unique(self.remote[holder][name] for holder in unique(own) or holders)

    def tips(self, name: str, remote: str | None = None) -> list[str]:
        """The branch's commit here, then on the remotes."""
        return unique([self.local.get(name), *self.remote_tips(name, remote)])

    def past_tips(self, name: str) -> set[str]:
        """Every commit that this clone has seen the branch at on a remote, as the reflogs record them."""
        seen = set()
        for remote, branches in self.remote.items():
            if name in branches:
                ref = f"{REMOTES}{remote}/{name}"
                logged = (self._git.ask("rev-list", "--walk-reflogs", ref, "--") or "").split()
                # Cloning writes no entry, so its commit is only where the first entry moved from.
                cloned = self._git.ask("rev-parse", "--quiet", "--verify", f"{ref}@{{{len(logged)}}}")
                seen.update(unique([branches[name], *logged, cloned]))
        return seen

    def _add(self, mark: str, ref: str, commit: str, upstream: str, target: str) -> None:
        if ref.startswith(HEADS):
            name = ref.removeprefix(HEADS)
            self.local[name] = commit
            self.current = name if mark == "*" else self.current
            if upstream:
                self._upstreams[name] = upstream
            return
        remote, _, name = ref.removeprefix(REMOTES).partition("/")
        if name == "HEAD":
            self.defaults[remote] = target.removeprefix(f"{REMOTES}{remote}/")
        else:
            self.remote.setdefault(remote, {})[name] = commit

    def _unlisted_current(self) -> str | None:
        """A branch with no commit yet, or the one that a stopped rebase will return to."""
        git = self._git
        if git.commit_id("HEAD"):
            ref = git.own_file("rebase-merge/head-name") or git.own_file("rebase-apply/head-name")
        else:
            ref = git.ask("symbolic-ref", "--quiet", "HEAD")
        return branch_of(ref)


# The base branch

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
            version
            for version in _newest_first(git, files, tip)
            if root in (version.text(version.settings.tree) or "")
        )
        task = next((version.tree.by_id[root] for version in holders if root in version.tree.by_id), None)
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
