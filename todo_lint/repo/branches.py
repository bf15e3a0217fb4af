"""The branches of a clone, from one git process, and the few questions asked about their commits."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from todo_lint.repo.git import GitReader

HEADS, REMOTES = "refs/heads/", "refs/remotes/"


class Branches:
    def __init__(self, git: GitReader) -> None:
        self.current: str | None = None
        self.local: dict[str, str] = {}  # name: commit
        self.remote: dict[str, dict[str, str]] = {}  # remote: name: commit
        self.defaults: dict[str, str] = {}  # remote: the name of its default branch
        self._upstreams: dict[str, str] = {}  # name: ref
        self._git = git
        form = "--format=%(HEAD)%09%(refname)%09%(objectname)%09%(upstream)%09%(symref)"
        for line in (git.ask("for-each-ref", form, HEADS, REMOTES) or "").split("\n"):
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
        holders = [one for one, branches in self.remote.items() if name in branches]
        own = [one for one in (remote, self.followed(name), "origin", "upstream") if one in holders]
        return unique(self.remote[one][name] for one in unique(own) or holders)

    def tips(self, name: str, remote: str | None = None) -> list[str]:
        """The branch's commit here, then on the remotes."""
        return unique([self.local.get(name), *self.remote_tips(name, remote)])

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


def branch_of(ref: str | None) -> str | None:
    """The name in `refs/heads/NAME`; None for a tag or any other ref."""
    return ref.removeprefix(HEADS) if ref and ref.startswith(HEADS) else None


def unique(values: Iterable[str | None]) -> list[str]:
    return [value for value in dict.fromkeys(values) if value]


def parents(git: GitReader, commit: str) -> list[str]:
    """As the commit names them. At the edge of a shallow clone they are named and absent."""
    return _headers(git, commit, "parent")


def merge_base(git: GitReader, commit: str, others: list[str]) -> str | None:
    """The newest commit that `commit` shares with any of the others."""
    if commit in others:
        return commit
    return git.ask("merge-base", commit, *others) if others else None


def newest(git: GitReader, commits: list[str]) -> str | None:
    """The latest of a branch's copies: by date, and within one second by descent."""
    if len(commits) < 2:
        return next(iter(commits), None)
    latest = max(_date(git, commit) for commit in commits)
    tied = [commit for commit in commits if _date(git, commit) == latest]
    pending = tied[:]
    ancestors: set[str] = set()
    while pending and len(ancestors.intersection(tied)) < len(tied) - 1:
        for parent in parents(git, pending.pop(0)):
            if parent not in ancestors and _date(git, parent) == latest:
                ancestors.add(parent)
                pending.append(parent)
    return next(commit for commit in tied if commit not in ancestors)


def _date(git: GitReader, commit: str) -> int:
    words = "".join(_headers(git, commit, "committer")).rpartition(">")[2].split()
    return int(words[0]) if words and words[0].isdecimal() else 0


def _headers(git: GitReader, commit: str, name: str) -> list[str]:
    head = (git.read(commit) or b"").partition(b"\n\n")[0].decode(errors="replace")
    return [line[len(name) + 1 :] for line in head.split("\n") if line.startswith(name + " ")]
