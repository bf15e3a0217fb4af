"""The commits behind a change. Most questions start a git process, so ask only on a failure path."""

from __future__ import annotations

import re
from functools import cached_property

from todo_lint.formats.ids import ID, find_ids
from todo_lint.formats.text import Pattern
from todo_lint.repo.snapshot import Revision

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Container, Iterator, Sequence

    from todo_lint.repo.change import Change

# The IDs right after the verb: the reason that follows may name other tasks.
_DROP = Pattern(rf"\bdrop(?:s|ped)?:? (?:tasks? )?((?:[`*]*{ID}[`*]*(?:,? and |, | )?)+)", re.IGNORECASE)
# A drain's parent still holds the tree, and is seldom further down than this.
_RECENT = 30


def covers(task_ids: Container[str], task_id: str) -> bool:
    """Whether the ID or one of its ancestors is among them."""
    while task_id and task_id not in task_ids:
        task_id = task_id.rpartition(".")[0]
    return bool(task_id)


class History:
    def __init__(self, change: Change) -> None:
        self._change = change
        self._answers: dict[tuple[str, ...], str | None] = {}

    @cached_property
    def subjects(self) -> list[str]:
        """The subjects of the commits in the range, newest first."""
        return self._log("--format=%s", since=self._change.befores).splitlines()

    def dropped(self, task_id: str) -> bool:
        """Whether a commit of the change drops the task or one of its ancestors."""
        return covers(self._dropped, task_id)

    def fork(self, sides: Sequence[Revision]) -> Revision | None:
        """The files from which two befores, or a merge's parents, went their own ways."""
        found = len(sides) > 1 and self._ask("merge-base", "--octopus", *(side.revision for side in sides))
        return self.at(found) if found else None

    def merges(self, *, every: bool) -> Iterator[tuple[Revision, list[Revision]]]:
        """The merges in the range, each with its parents. Without `every`, only the tip, which costs less."""
        change = self._change
        if change.in_commit or not change.git:
            return
        if every:
            rows = [
                row.split()
                for row in self._log("--merges", "--format=%H %P", since=change.befores).splitlines()
            ]
        else:
            tips = set(change.tips) - {before.revision for before in change.befores}
            names = ([tip, f"{tip}^1", f"{tip}^2"] for tip in tips if change.git.commit_id(f"{tip}^2"))
            rows = [[change.git.commit_id(name) or name for name in row] for row in names]
        for merge, *parents in rows:
            yield self.at(merge), [self.at(parent) for parent in parents]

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
        parents = {commit: rest for commit, *rest in map(str.split, rows)}
        commit = next(iter(parents), None)
        while commit:
            line = [commit]
            while parents.get(line[-1]):
                line.append(parents[line[-1]][0])
            commit = line[max(bisect(line, False, key=lambda one: not holds(self.at(one))) - 1, 0)]
            yield self.at(commit)
            commit = next((one for one in parents.get(commit, [])[1:] if holds(self.at(one))), None)

    def at(self, revision: str) -> Revision:
        assert self._change.git
        return Revision(self._change.git, revision, self._change.settings)

    @cached_property
    def _dropped(self) -> set[str]:
        change = self._change
        fork = self.fork(change.befores)
        messages = self._log("--format=%B%x00", since=[fork] if fork else change.befores).split("\0")
        dropped: set[str] = set()
        for message in [change.message or "", *messages]:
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
        options = (
            "-U0",
            "--format=",
            "--full-history",
            "--diff-merges=first-parent",
            "--no-ext-diff",
            "--text",
        )
        change = self._change
        patches = self._ask("log", *options, "--no-color", "--all", *change.tips, "--", change.settings.tree)
        return set(find_ids(patches or ""))

    def _log(self, *options: str, since: Sequence[Revision]) -> str:
        if not self._change.tips or not since or {*self._change.tips} <= {one.revision for one in since}:
            return ""
        ends = [*self._change.tips, *(f"^{one.revision}" for one in since)]
        return self._ask("log", "--no-show-signature", "--encoding=UTF-8", *options, *ends, "--") or ""

    def _ask(self, *args: str) -> str | None:
        if args not in self._answers:
            self._answers[args] = self._change.git.ask(*args) if self._change.git else None
        return self._answers[args]
