"""The backlog files on each branch, and linted edits of them."""

from collections.abc import Collection, Mapping
from functools import cached_property
from operator import attrgetter

from todo_lint.check.run import checks_by_file, run_checks
from todo_lint.formats.tree.model import Tree
from todo_lint.repo.change import Change
from todo_lint.repo.git import HEADS, behind_links
from todo_lint.repo.snapshot import Edited, Folder, Revision, Snapshot
from todo_lint.rules.rule import ERROR, Finding
from todo_lint.store import objects, pending
from todo_lint.store.branches import Branches
from todo_lint.store.checkouts import Checkouts
from todo_lint.store.errors import Refusal
from todo_lint.store.journal import Journal
from todo_lint.store.remarks import LeftUncommitted
from todo_lint.store.suggestions import hint_from

_ERRORS_SHOWN = 5
_WORDING = attrgetter("title", "complexity", "criteria", "commands", "regression", "ref", "lane")


class Backlog:
    """The files as people see them: as committed, with the edits that wait in a checkout."""

    def __init__(self, branches: Branches, checkouts: Checkouts, journal: Journal) -> None:
        self.branches, self.checkouts, self.journal = branches, checkouts, journal
        self.clone, self.settings, self.base = branches.clone, branches.clone.settings, branches.base.name
        self.warnings: list[Finding] = []  # the checker's, about the last edit
        self.left_uncommitted: list[LeftUncommitted] = []
        self.writes: dict[str, dict[str, tuple[str, str]]] = {}  # checkout: path: the old text and the new
        self.carried: dict[str, dict[str, str]] = {}  # branch: the typed edits that its new commits include
        self.revisions: dict[str, Revision] = {}
        self._seen: dict[tuple[str, str | None], Snapshot] = {}  # by branch and tip
        self._typed: dict[str, dict[str, str]] = {}

    def at(self, commit: str) -> Revision:
        if commit not in self.revisions:
            self.revisions[commit] = Revision(self.clone.git, commit, self.settings)
        return self.revisions[commit]

    def committed(self, branch: str) -> Snapshot:
        return self.at(self.branches.tip(branch) or HEADS + branch)

    def on(self, branch: str) -> Snapshot:
        """Return the branch's files, with what is not committed yet."""
        key = branch, self.branches.tip(branch)
        if key not in self._seen:
            texts = {**self.ignored, **self.uncommitted(branch)}
            self._seen[key] = Edited(self.committed(branch), texts) if texts else self.committed(branch)
        return self._seen[key]

    def uncommitted(self, branch: str) -> dict[str, str]:
        """Return the edits that wait in the branch's checkout, as they would be committed on its tip."""
        if branch not in self.checkouts.of:
            return {}
        head = self.at(self.branches.local.get(branch, HEADS + branch))
        if branch not in self._typed:
            self._typed[branch] = pending.edits(self.clone, self.checkouts.of[branch], head)
        carried = self.carried.get(branch, {})
        typed = {path: text for path, text in self._typed[branch].items() if path not in carried}
        return pending.carried_to(self.committed(branch), head, self.checkouts.of[branch], typed)

    def unproposed(self, checkout: str) -> list[str]:
        """List the files with text typed on the base, in this checkout, that no command will bring there."""
        return []

    @cached_property
    def ignored(self) -> dict[str, str]:
        """A phase plan that git ignores, as `.claude/` often is. It lives in the main checkout alone."""
        path, home = self.settings.plan, self.clone.home
        if self.committed(self.base).exists(path):
            return {}
        text = Folder(home, self.settings).text(path)
        if text is None:  # a plan that is begun behind a link must not take the link's place in a commit
            return {} if behind_links(home, path) else {path: ""}
        return {path: text} if pending.kept_out(self.clone, home, [path]) else {}

    def write(self, branch: str, texts: Mapping[str, str]) -> None:
        """Leave edits uncommitted in the branch's checkout."""
        before = self.on(branch)
        after = Edited(before, texts)
        self.lint(branch, after, texts)
        self.show_as(branch, after)
        for path, text in texts.items():
            self._rewrite(self.checkouts.of[branch], path, before.text(path) or "", text)

    def commit(self, branch: str, texts: Mapping[str, str], message: str) -> None:
        """Commit edits, along with those that wait in the branch's checkout."""
        old = self.branches.require_tip(branch)
        texts, waiting = self.write_ignored(texts), self.uncommitted(branch)
        private = self._not_to_carry(branch, waiting, Edited(self.at(old), {**waiting, **texts}))
        carried = {path: text for path, text in waiting.items() if path not in private}
        # An edit may only take back one that waits, as when a task is dropped before it was ever committed.
        takes_back = any(texts.get(path, text) != text for path, text in carried.items())
        texts = {path: text for path, text in {**carried, **texts}.items() if text != self.at(old).text(path)}
        if texts or takes_back:
            new = self.branches.new_commit(objects.write_files(self.clone, old, texts), [old], message)
            self.lint(branch, self.at(new), texts, new)
            self.branches.move(branch, new)
        for path in carried:
            self.carried.setdefault(branch, {})[path] = self._typed[branch][path]

    def write_ignored(self, texts: Mapping[str, str]) -> dict[str, str]:
        """Write the texts that no commit can hold to the main checkout, and return the others."""
        for path in texts.keys() & self.ignored.keys():
            self._rewrite(self.clone.home, path, self.ignored[path], texts[path])
            self.ignored[path] = texts[path]
        return {path: text for path, text in texts.items() if path not in self.ignored}

    def show_as(self, branch: str, files: Snapshot) -> None:
        """Let later reads see an edit that does not move the branch."""
        self._seen[branch, self.branches.tip(branch)] = files

    def lint(self, branch: str, after: Snapshot, paths: Collection[str], commit: str | None = None) -> None:
        """Refuse unless these files of `after` pass as the branch's next state."""
        self.warnings = require_clean(self.as_change(branch, after, commit), paths)

    def as_change(self, branch: str, after: Snapshot, commit: str | None) -> Change:
        tip = self.branches.tip(branch)
        newest = commit or tip
        return Change(
            after,
            [self.at(tip)] if tip else [],
            git=self.clone.git,
            tips=[newest] if newest else [],
            branch=branch,
            base=self.base,
            base_tip=self.branches.tip(self.base),
            targets_base=branch == self.base,
        )

    def _not_to_carry(self, branch: str, waiting: Mapping[str, str], after: Snapshot) -> set[str]:
        """Return the waiting edits that stay uncommitted: private notes, and plans that a hook refuses."""
        if not waiting:
            return set()
        checkout = self.checkouts.of[branch]
        private = pending.private_plans(self.clone, checkout, waiting, after)
        private.update(path for left in self.left_uncommitted for path in left.paths if path in waiting)
        if plans := sorted(waiting.keys() - private - {*self.settings.files}):
            texts = {path: self._typed[branch][path] for path in plans}
            if hook := pending.refusing_hook(self.branches, checkout, self.branches.local[branch], texts):
                self.left_uncommitted.append(LeftUncommitted(hook, plans))
                private.update(plans)
        return private

    def _rewrite(self, checkout: str, path: str, old: str, new: str) -> None:
        files = self.writes.setdefault(checkout, {})
        files[path] = files[path][0] if path in files else old, new


def require_clean(change: Change, paths: Collection[str]) -> list[Finding]:
    """Refuse a change that leaves errors in these files, unless it mends some. Returns the warnings."""
    checks = [check for path, check in checks_by_file(change).items() if path in paths]
    if change.befores:
        change.focus = _rewritten(change.befores[0].tree, change.after.tree)
    findings = run_checks(change, checks)
    errors = [finding for finding in findings if finding.severity == ERROR]
    if errors and not _only_mends(change, checks, errors):
        lines = [f"{error.path}:{error.line}: {error.rule} {error.message}" for error in errors]
        shown = "\n  ".join(lines[:_ERRORS_SHOWN])
        raise Refusal(f"the backlog would not pass todo-lint: {shown}", hint_from(errors[0].hint))
    return [finding for finding in findings if finding.severity != ERROR]


def _rewritten(before: Tree, after: Tree) -> set[str]:
    """Return the tasks with more changed than their state. Only their commands and links are judged again."""
    return {
        task.id
        for task in after.tasks
        if (old := before.by_id.get(task.id)) is not task and (not old or _WORDING(old) != _WORDING(task))
    }


def _only_mends(change: Change, checks: list[str], errors: list[Finding]) -> bool:
    if not change.befores:
        return False
    before = Change(change.befores[0], git=change.git, base=change.base, base_tip=change.base_tip)
    before.focus = change.focus
    old = {(found.rule, found.message) for found in run_checks(before, checks) if found.severity == ERROR}
    return {(error.rule, error.message) for error in errors} < old
