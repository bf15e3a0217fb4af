"""The commits behind a change. Most questions start a git process, so ask only on a failure path."""

from __future__ import annotations

import re
from functools import cached_property

from todo_lint.formats.ids import ID, covers, find_ids
from todo_lint.formats.text import Pattern
from todo_lint.repo.branches import parents
from todo_lint.repo.snapshot import Revision

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence

    from todo_lint.repo.change import Change

# The IDs right after the verb: the reason that follows may name other tasks.
_DROP = Pattern(rf"\bdrop(?:s|ped)?:? (?:tasks? )?((?:[`*]*{ID}[`*]*(?:,? and |, | )?)+)", re.IGNORECASE)
_LOG = ("log", "--no-show-signature", "--no-follow", "--no-color", "--encoding=UTF-8")
# A drain's parent still holds the tree, and is seldom further down than this.
_RECENT = 30
# Past so many commits, one `git log` is quicker than reading each.
_SHORT_RANGE = 100


class History:
    def __init__(self, change: Change) -> None:
        self._change = change
        self._answers: dict[tuple[str, ...], str | None] = {}

    @cached_property
    def subjects(self) -> list[str]:
        """The subjects of the commits in the range, newest first."""
        return self._log("--format=%s", since=self._start).splitlines()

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
            for row in self._log("--merges", "--format=%H %P", since=self._change.befores).splitlines():
                merge, *sides = map(self.at, row.split())
                yield merge, sides

    def versions(self, path: str) -> Iterator[Revision]:
        """The files where the branch began, then after each of its commits that changed the path."""
        change = self._change
        start = (
            self.fork([*change.befores, change.base_files])
            if change.in_commit and change.base_files
            else None
        )
        since = [start] if start else self._start
        yield from since
        commits = self._log("--ancestry-path", "--reverse", "--format=%H", since=since, path=path)
        yield from map(self.at, commits.split())

    def ever_listed(self, task_id: str) -> bool:
        """Whether any commit had the ID in the task tree's file."""
        return task_id in self._recently_listed or task_id in self._always_listed

    @cached_property
    def published(self) -> Revision | None:
        """What others can see: the base, or on the base its upstream. None where there is no such thing."""
        change = self._change
        if not change.on_base:
            return change.base_files
        upstream = self._ask("rev-parse", "-q", "--verify", f"{change.base}@{{upstream}}")
        return self.at(upstream) if upstream else None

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
            commit = line[max(bisect(line, False, key=lambda one: not holds(self.at(one))) - 1, 0)]
            yield self.at(commit)
            commit = next((one for one in above.get(commit, [])[1:] if holds(self.at(one))), None)

    def at(self, revision: str) -> Revision:
        assert self._change.git
        return Revision(self._change.git, revision, self._change.settings)

    @cached_property
    def _start(self) -> Sequence[Revision]:
        """Where the range begins. With two befores, what either did since their fork counts too."""
        fork = self.fork(self._change.befores)
        return [fork] if fork else self._change.befores

    def _is_straight(self) -> bool:
        """Whether a short line of plain commits leads down to a before, which takes no process to see."""
        git, ends = self._change.git, {before.revision for before in self._change.befores}
        commits = self._change.tips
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
        for message in [self._change.message or "", *messages]:
            subject, *body = message.strip().split("\n")
            # A squash merge lists the subjects that it replaces.
            for line in [subject, *(line for line in body if line.startswith(("* ", "    ")))]:
                if (found := _DROP.search(line)) and not line.lstrip("* ").startswith("Revert "):
                    dropped.update(find_ids(found[1]))
        return dropped

    @cached_property
    def _recently_listed(self) -> set[str]:
        change = self._change
        names = [f"{tip}~{back}:{change.settings.tree}" for tip in change.tips for back in range(_RECENT)]
        git = change.git
        blobs = filter(None, {git.object_id(name) for name in names}) if git else ()
        return {
            one for blob in blobs for one in find_ids(((git and git.read(blob)) or b"").decode("latin-1"))
        }

    @cached_property
    def _always_listed(self) -> set[str]:
        change, every_commit = self._change, ("--all", "--full-history", "--diff-merges=first-parent")
        plain_patch = ("-U0", "--format=", "--no-ext-diff", "--no-textconv", "--text")
        patches = self._ask(*_LOG, *every_commit, *plain_patch, *change.tips, "--", change.settings.tree)
        return set(find_ids(patches or ""))

    def _log(self, *options: str, since: Sequence[Revision], path: str | None = None) -> str:
        if not self._change.tips or not since or {*self._change.tips} <= {one.revision for one in since}:
            return ""
        ends = [*self._change.tips, *(f"^{one.revision}" for one in since)]
        return self._ask(*_LOG, *options, *ends, "--", *filter(None, [path])) or ""

    def _ask(self, *args: str) -> str | None:
        if args not in self._answers:
            self._answers[args] = self._change.git.ask(*args) if self._change.git else None
        return self._answers[args]
