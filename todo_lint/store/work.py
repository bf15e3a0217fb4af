"""The work in one checkout: seeing that a commit would hold just what the tests see, and committing it."""

import os
import shlex
from collections import Counter
from collections.abc import Collection
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple

from todo_lint.formats import readme
from todo_lint.formats.ids import KINDS, prefix_of, task_of_branch
from todo_lint.formats.messages import folded, header, issue_footers
from todo_lint.formats.text import Pattern
from todo_lint.formats.tree.model import Task
from todo_lint.repo.git import GitReader, on_disk
from todo_lint.repo.snapshot import README, Folder
from todo_lint.store import changes, git, lending, objects, worktrees
from todo_lint.store.changes import Status
from todo_lint.store.clone import Clone, require_idle, unfinished
from todo_lint.store.errors import Conflict, Declined, Refusal, listed
from todo_lint.store.history import UNFINISHED
from todo_lint.store.remarks import LeftUntracked, Remark, WorkRefused
from todo_lint.store.suggestions import FINISH

# It stands near the top of the status page, and tells a page of ours from a file of the user's.
PAGE_SIGNATURE = b'name="generator" content="todo-flow report"'

_MARKER = Pattern(rb"(?m)^(<{7}|>{7}) ")
_CONVENTIONAL = Pattern(r"[a-z][a-z0-9]*(\([^()]+\))?!?: \S")
_TRAILERS = Pattern(r"(?:[\w-]+: .*\n?)+")
_SCOPE = Pattern(r"[\w.-]+")
_LONGEST_SCOPE = 30


class Inspection(NamedTuple):
    """A checkout's work, as it stood before the tests ran."""

    status: Status
    tree: str  # what a commit would hold
    parents: list[str]  # and what it would follow
    source: str  # the tree's fingerprint
    has_untracked: bool  # files that the tests see, and the tree lacks


class Work:
    """Inspects and commits one checkout's work.

    Nothing here runs under the lock, since the user's hooks may take long.
    """

    def __init__(self, clone: Clone, checkout: str) -> None:
        self.clone, self.checkout = clone, checkout

    def source_changes(self) -> list[str]:
        """Return the tracked files with uncommitted changes, backlog files aside."""
        status = changes.glance(self.clone, self.checkout)
        paths = [path for path in status if not objects.is_backlog(self.clone, path)]
        if README in paths:
            committed = GitReader(self.checkout).ask("cat-file", "blob", f"HEAD:{README}")
            if readme.is_same_source(Folder(self.checkout, self.clone.settings).text(README), committed):
                paths.remove(README)
        return paths

    def require_committed(self, hint: str) -> None:
        if paths := self.source_changes():
            self._require_submodules_current(changes.status_of(self.checkout))
            raise Conflict(f"uncommitted changes are in the way in {self.checkout}: {listed(paths)}", hint)

    def source(self) -> str | None:
        """Return the fingerprint of what a commit would hold now."""
        return objects.source_id(self.clone, self._working_tree())

    def inspect(self, *, ignore_untracked: bool, must_be_clean: bool = False) -> Inspection | None:
        """Take the work down. Refuses conflicts, and files that the tests would see and a commit lack."""
        checkout = self.checkout
        status, parents = changes.status_of(checkout, untracked=True), [self.clone.head_of(checkout)[0]]
        if unfinished(checkout) == "merge":
            self._require_resolved(status)
            parents += self.clone.ask("rev-parse", "MERGE_HEAD", checkout=checkout).split()
        else:
            self._require_settled(status)
        if must_be_clean and (paths := [*changes.edited(status), *changes.strays(status, checkout)]):
            raise Conflict(
                f"uncommitted files are in the way of the tests in {checkout}: {listed(paths)}",
                "move them away, or run `git stash -u` there; then repeat the command",
            )
        unseen = self._left_out_of_commit(status)
        if unseen and not ignore_untracked:
            raise unseen
        tree = self._working_tree()
        return Inspection(status, tree, parents, objects.source_id(self.clone, tree), bool(unseen))

    def running(self) -> AbstractContextManager[object]:
        """Surround a command's run, so that the files that it makes are not taken for the user's."""
        return changes.noting_made(self.checkout)

    def require_as_inspected(self, seen: Inspection, *, ignore_untracked: bool) -> None:
        """Refuse if the runs changed the source, or showed an untracked file to be none of theirs."""
        self.require_source(seen.source, "while they were being verified")
        if not ignore_untracked and (refusal := self._strays(seen.status)):
            raise refusal

    def require_source(self, source: str, when: str) -> None:
        if self.source() != source:
            raise Refusal(
                f"tracked files changed {when}; the task stays active and no attempt is spent",
                (
                    "look at `git diff`",
                    FINISH.within(", then run {}"),
                    "; untrack any file that the tests rewrite",
                ),
            )

    def conclude_merge(self) -> None:
        """Commit a merge that stopped at conflicts, once they are resolved."""
        if unfinished(self.checkout) != "merge":
            require_idle(self.checkout)
            return
        self._require_resolved(changes.status_of(self.checkout))
        self._commit("--no-edit", "--cleanup=strip")
        self.push()

    def commit(self, task: Task, paths: Collection[str], message: str | None, evidence: str = "") -> None:
        """Commit the work. The message's first line is the subject, and the rest is kept as it is."""
        message = (message or "").strip()
        first, _, body = message.partition("\n")
        if issue_footers(first):  # footers alone were given
            first, body = "", message
        subject = self.subject_for(task, paths, first)
        if subject.endswith("…"):
            body = f"{folded(first or task.title)}\n\n{body}"
        _, branch = self.clone.head_of(self.checkout)
        if task_of_branch(branch) != task.id:
            raise Conflict(
                f"{self.checkout} is now on {branch or 'a detached HEAD'}, not on the branch of {task.id}",
                "switch back, then repeat the command",
            )
        # Git reads only the last paragraph as trailers, so ours joins those that the message ends in.
        text, _, last = body.strip("\n").rpartition("\n\n")
        text, trailers = (text, f"{last}\n") if _TRAILERS.fullmatch(last) else (body, "")
        footers = issue_footers(text)
        text = "\n".join(line for line in text.split("\n") if line not in footers)
        paragraphs = (subject, text, folded(evidence), "\n".join(footers), f"{trailers}Refs: {task.id}")
        self._commit("--cleanup=whitespace", "--message=" + "\n\n".join(paragraphs))

    def subject_for(self, task: Task, paths: Collection[str], given: str = "") -> str:
        """Return the subject that was given, or else the task's title, as a Conventional Commit's."""
        subject = " ".join((given or task.title).split())
        if subject == task.title or not _CONVENTIONAL.match(subject):
            return header(f"{KINDS[prefix_of(task.id)][1]}{self._scope(paths)}", subject)
        return subject

    def push(self) -> None:
        """Send the branch's work to the server, if there is one."""

    def set_aside(self, task: Task) -> list[Remark]:
        """Commit unfinished work to the task's branch. Returns what had to stay in the checkout."""
        if unfinished(self.checkout):
            return []
        status = changes.status_of(self.checkout, untracked=True)
        self._require_settled(status)
        left: list[Remark] = []
        try:
            if paths := changes.edited(status):
                self.commit(task, paths, f"{header('chore(wip)', task.title)}\n\n{UNFINISHED}: {task.id}")
            self.push()
        except Declined:
            left.append(WorkRefused(task.id, self.checkout))
        if strays := changes.strays(status, self.checkout):
            left.append(LeftUntracked(task.id, self.checkout, strays))
        return left

    def _commit(self, *options: str) -> None:
        worktrees.install_hooks(self.clone, self.checkout)
        # This waits for git's lock, and raises Busy if it stays held. The commit's words may be translated.
        git.run(self.checkout, "update-index", "--force-write-index")
        try:
            # A change that was staged and then undone on disk adds up to nothing.
            with lending.hook_files(self.clone, self.checkout):
                git.run_as_user(self.checkout, "commit", "--all", "--allow-empty", "--quiet", *options)
        except git.GitFailed as failure:
            raise Declined("git or a hook refused the commit", failure.words) from failure

    def _scope(self, paths: Collection[str]) -> str:
        """Return the top folder with the most changes. Tests count only where nothing else changed."""
        source = [path for path in paths if not objects.is_backlog(self.clone, path)]
        others = [path for path in source if not path.startswith(("test/", "tests/", "spec/"))]
        folders = Counter(path.partition("/")[0] for path in others or source if "/" in path)
        best = min(folders, key=lambda name: (-folders[name], name), default="")
        return f"({'-'.join(_SCOPE.findall(best))[:_LONGEST_SCOPE]})" if _SCOPE.search(best) else ""

    def _working_tree(self) -> str:
        # A command that proves nothing should not wait for proof/ to load.
        from todo_lint.proof.git import working_tree

        return working_tree(Path(self.checkout))

    def _left_out_of_commit(self, status: Status) -> Refusal | None:
        """Find anything that could pass the tests here and be missing from the commit."""
        checkout = self.checkout
        if paths := changes.undeclared_submodules(status, checkout):
            return Refusal(
                f"a commit would hold none of the files of these git repositories: {listed(paths)}",
                "unstage each; then ignore it, move its .git away, or make it a submodule",
            )
        # What an earlier run made is judged after this one, which may write it again.
        made = changes.made_in(checkout)
        if refusal := self._strays({name: letters for name, letters in status.items() if name not in made}):
            return refusal
        if paths := changes.edited_submodules(checkout):
            return Refusal(
                f"edits inside a submodule would be tested but not committed: {listed(paths)}",
                "commit them there and `git add` the submodule, or pass --ignore-untracked",
            )
        if paths := changes.unwatched_edits(checkout):
            return Refusal(
                f"edits that git was told not to see would be tested but not committed: {listed(paths)}",
                "unmark them with `git update-index --no-assume-unchanged` or `--no-skip-worktree`,"
                " or pass --ignore-untracked",
            )
        return None

    def _strays(self, status: Status) -> Refusal | None:
        paths = [
            path
            for path in changes.strays(status, self.checkout)
            if path not in self.clone.settings.files
            and not (path.endswith(".html") and PAGE_SIGNATURE in self._content(path)[:200])
        ]
        if not paths:
            return None
        # Git would read a leading colon as a pattern.
        names = [f"./{path}" if path.startswith(":") else path for path in paths[:50]]
        place = "" if os.path.realpath(".") == self.checkout else f"-C {shlex.quote(self.checkout)} "
        return Refusal(
            f"untracked files would be tested but not committed: {listed(paths)}",
            f"run `git {place}add -- {shlex.join(names)}`, or ignore them, or pass --ignore-untracked",
        )

    def _require_settled(self, status: Status) -> None:
        """Refuse conflicts and stale submodules, which `git commit -a` would take as they stand."""
        if paths := changes.unmerged(status):
            raise Conflict(
                f"conflicts remain in: {listed(paths)}", "resolve and `git add` them, then repeat the command"
            )
        self._require_submodules_current(status)

    def _require_resolved(self, status: Status) -> None:
        """Refuse what is left of a merge's conflicts. A file whose markers are gone need not be staged."""
        unmerged = changes.unmerged(status)
        staged = git.run(self.checkout, "ls-files", "--resolve-undo", "-z").split("\0")[:-1]
        conflicted = {*unmerged, *(row.partition("\t")[2] for row in staged)}
        if paths := sorted(path for path in conflicted if _MARKER.search(self._content(path))):
            raise Conflict(
                f"conflicts remain in: {listed(paths)}", ("resolve them", FINISH.within(", then run {}"))
            )
        if paths := [path for path in unmerged if not self._had_markers(path, status[path])]:
            raise Conflict(
                f"conflicts remain in: {listed(paths)}",
                ("`git add` the version to keep, or `git rm` the file", FINISH.within("; then run {}")),
            )
        self._require_submodules_current(status)

    def _had_markers(self, path: str, letters: str) -> bool:
        """Say whether git marked the conflict. Only then does no marker show that somebody chose a side."""
        if letters not in ("UU", "AA") or b"\0" in self._content(path):
            return False
        driver = git.run(self.checkout, "check-attr", "merge", "--", path).rpartition(" ")[2]
        return (
            driver in ("unspecified", "set", "text") or not changes.compare(self.checkout, [path], ":2")[path]
        )

    def _require_submodules_current(self, status: Status) -> None:
        if paths := changes.stale_submodules(status, self.checkout):
            raise Conflict(
                f"submodules in {self.checkout} are behind the commit that git records: {listed(paths)}",
                "there, run `git submodule update`, or `git add` one that you put back on purpose",
            )

    def _content(self, name: str) -> bytes:
        """Read a file. A link or a folder counts as binary."""
        path = on_disk(self.checkout, name)
        return b"\0" if os.path.islink(path) or not os.path.isfile(path) else Path(path).read_bytes()
