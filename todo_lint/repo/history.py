"""The commits behind a change. Most questions start a git process, so ask only on a failure path."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from todo_lint.formats.ids import ID, covers, find_ids
from todo_lint.formats.text import Pattern
from todo_lint.repo.git import GitReader, parents
from todo_lint.repo.settings import Settings
from todo_lint.repo.snapshot import Revision

# The IDs right after the verb: the reason that follows may name other tasks.
_DROP = Pattern(rf"\bdrop(?:s|ped)?:? (?:tasks? )?((?:[`*]*{ID}[`*]*(?:,? and |, | )?)+)", re.IGNORECASE)
_LOG = ("log", "--no-show-signature", "--no-follow", "--no-color", "--encoding=UTF-8")
# A drain's parent still holds the tree, and is seldom further down than this.
_RECENT = 30
# Past so many commits, one `git log` is quicker than reading each.
_SHORT_RANGE = 100


class History:
    """The commits from `befores` up to `tips`, and the `message` of one that is being made on top."""

    def __init__(
        self,
        git: GitReader | None,
        settings: Settings,
        tips: Sequence[str],
        befores: Sequence[Revision],
        message: str | None,
    ) -> None:
        self._git, self._settings = git, settings
        self._tips, self._befores, self._message = tips, befores, message
        self._answers: dict[tuple[str, ...], str | None] = {}

    def dropped(self, task_id: str) -> bool:
        """Whether a commit of the change drops the task or one of its ancestors."""
        return covers(self._dropped, task_id)

    def fork(self, sides: Sequence[Revision]) -> Revision | None:
        """The files from which two befores, or a merge's parents, went their own ways."""
        found = len(sides) > 1 and self._ask("merge-base", "--octopus", *(side.revision for side in sides))
        return self.at(found) if found else None

    def merges(self) -> Iterator[tuple[Revision, list[Revision]]]:
        """The merges in the range, each with its parents."""
        if not self._is_straight():
            for row in self._log("--merges", "--format=%H %P", since=self._befores).splitlines():
                merge, *sides = map(self.at, row.split())
                yield merge, sides

    def versions(self, path: str, base: Revision | None = None) -> Iterator[Revision]:
        """The files where the range begins, or where it left `base`; then after each change of the path."""
        since = self._since(base)
        yield from since
        commits = self._log("--ancestry-path", "--reverse", "--format=%H", since=since, path=path)
        yield from map(self.at, commits.split())

    def edits(self, path: str, base: Revision | None = None) -> Iterator[tuple[Revision, Revision]]:
        """The files before and after each commit of the same range that changed the path, on any side."""
        for commit in self._log("--full-history", "--format=%H", since=self._since(base), path=path).split():
            yield self.at(f"{commit}~1"), self.at(commit)

    def ever_listed(self, task_id: str) -> bool:
        """Whether any commit had the ID in the task tree's file."""
        return task_id in self._recently_listed or task_id in self._always_listed

    def upstream(self, branch: str) -> Revision | None:
        """The files of the branch that a local one follows."""
        commit = self._ask("rev-parse", "-q", "--verify", f"{branch}@{{upstream}}")
        return self.at(commit) if commit else None

    def is_ancestor(self, older: str, newer: str) -> bool:
        return older == newer or self._ask("merge-base", "--is-ancestor", older, newer) is not None

    def tags(self, version: str) -> list[str]:
        """The tags that name a version: `1.2.0`, `v1.2.0`, `cli/v1.2.0`."""
        names = (self._ask("for-each-ref", "--format=%(refname)", "refs/tags") or "").splitlines()
        return [
            name
            for name in names
            if name.endswith(version) and name.removesuffix(version)[-1] not in "0123456789."
        ]

    def arrivals(self, start: Revision, path: str, holds: Callable[[Revision], bool]) -> Iterator[Revision]:
        """Where something that `start` holds came into a file: the merges that carried it, then its own."""
        from bisect import bisect

        rows = (self._ask("rev-list", "--parents", start.revision, "--", path) or "").splitlines()
        above = {commit: rest for commit, *rest in map(str.split, rows)}
        commit = next(iter(above), None)
        while commit:
            line = [commit]
            while above.get(line[-1]):
                line.append(above[line[-1]][0])
            commit = line[max(bisect(line, False, key=lambda revision: not holds(self.at(revision))) - 1, 0)]
            yield self.at(commit)
            commit = next((parent for parent in above.get(commit, [])[1:] if holds(self.at(parent))), None)

    def at(self, revision: str) -> Revision:
        assert self._git
        return Revision(self._git, revision, self._settings)

    @cached_property
    def _start(self) -> Sequence[Revision]:
        """Where the range begins. With two befores, what either did since their fork counts too."""
        fork = self.fork(self._befores)
        return [fork] if fork else self._befores

    def _since(self, base: Revision | None) -> Sequence[Revision]:
        start = self.fork([*self._befores, base]) if base else None
        return [start] if start else self._start

    def _is_straight(self) -> bool:
        """Whether a short line of plain commits leads down to a before, which takes no process to see."""
        git, ends = self._git, {before.revision for before in self._befores}
        commits = self._tips
        for _ in range(_SHORT_RANGE):
            if not git or ends.issuperset(commits):
                return True
            commits = parents(git, commits[0])
            if len(commits) > 1:
                break
        return False

    @cached_property
    def _dropped(self) -> set[str]:
        messages = self._log("--format=%B%x00", since=self._start).split("\0")
        dropped: set[str] = set()
        for message in [self._message or "", *messages]:
            subject, *body = message.strip().split("\n")
            # A squash merge lists the subjects that it replaces.
            for line in [subject, *(line for line in body if line.startswith(("* ", "    ")))]:
                if (found := _DROP.search(line)) and not line.lstrip("* ").startswith("Revert "):
                    dropped.update(find_ids(found[1]))
        return dropped

    @cached_property
    def _recently_listed(self) -> set[str]:
        listed: set[str] = set()
        if git := self._git:
            names = [f"{tip}~{back}:{self._settings.tree}" for tip in self._tips for back in range(_RECENT)]
            for blob in filter(None, {git.object_id(name) for name in names}):
                listed.update(find_ids((git.read(blob) or b"").decode("latin-1")))
        return listed

    @cached_property
    def _always_listed(self) -> set[str]:
        every_commit = ("--all", "--full-history", "--diff-merges=first-parent")
        plain_patch = ("-U0", "--format=", "--no-ext-diff", "--no-textconv", "--text")
        patches = self._ask(*_LOG, *every_commit, *plain_patch, *self._tips, "--", self._settings.tree)
        return set(find_ids(patches or ""))

    def _log(self, *options: str, since: Sequence[Revision], path: str | None = None) -> str:
        if not self._tips or not since or {*self._tips} <= {start.revision for start in since}:
            return ""
        ends = [*self._tips, *(f"^{start.revision}" for start in since)]
        return self._ask(*_LOG, *options, *ends, "--", *filter(None, [path])) or ""

    def _ask(self, *args: str) -> str | None:
        if args not in self._answers:
            self._answers[args] = self._git.ask(*args) if self._git else None
        return self._answers[args]
