"""The changes that one step stages: linted commits, ref moves and checkouts. Every write is made of them."""

from __future__ import annotations

import os
from functools import cached_property

from todo_lint.formats.ids import task_of_branch
from todo_lint.repo.change import JOURNAL, Change
from todo_lint.repo.git import HEADS
from todo_lint.repo.snapshot import Edited
from todo_lint.store import moves, objects
from todo_lint.store.errors import Busy, Conflict
from todo_lint.store.lint import require_clean
from todo_lint.store.pending import private_plans
from todo_lint.store.view import PROPOSALS, View

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterator, Mapping, Sequence

    from todo_lint.repo.snapshot import Snapshot
    from todo_lint.rules.rule import Finding
    from todo_lint.store.clone import Clone
    from todo_lint.store.records import Intent, Move, Receipt


class Transaction(View):
    """A view that takes changes. They show in its own reads, and nowhere else until it is published."""

    def __init__(self, clone: Clone) -> None:
        super().__init__(clone)
        # Makes commits unique: a server takes a push of a commit that it already has for a success.
        self.token = os.urandom(8).hex()
        self.warnings: list[Finding] = []
        self.notes: list[str] = []  # for the caller, whatever the step's own answer is
        self._refused: set[str] = set()
        self.proposal: str | None = None  # the branch that carries edits to a protected base
        self._unshared: dict[str, str | None] = {}  # refs to set here and not on the remote
        self.moved: set[str] = set()
        self._carried: dict[str, dict[str, str]] = {}
        self._switches: dict[str, str] = {}
        self._old_worktrees: list[str] = []
        self._writes: dict[str, dict[str, tuple[str, str]]] = {}  # by checkout

    def commit(self, branch: str, texts: Mapping[str, str], message: str) -> None:
        """Commit backlog files, along with the edits that wait in the branch's checkout."""
        if not self.clone.has_git:
            self.write(branch, texts)
            return
        texts = self._without_ignored(texts)
        if branch == self.base and self.is_protected:
            self._propose(texts, message)
            return
        old = self.require_tip(branch)
        waiting = self.pending(branch)
        private = self._not_to_carry(branch, Edited(self.at(old), {**waiting, **texts})) if waiting else set()
        carried = {path: text for path, text in waiting.items() if path not in private}
        texts = {path: text for path, text in {**carried, **texts}.items() if text != self.at(old).text(path)}
        if texts:
            new = self.create_commit(objects.write_files(self.clone, old, texts), [old], message)
            self.lint(branch, self.at(new), texts, new)
            self.move(branch, new)
        if carried:
            self._carried.setdefault(branch, {}).update({path: self._typed[branch][path] for path in carried})
        self._pending[branch] = {path: waiting[path] for path in private}

    def write(self, branch: str, texts: Mapping[str, str]) -> None:
        """Leave backlog edits uncommitted in the branch's checkout."""
        before = self.files(branch)
        after = Edited(before, texts)
        self.lint(branch, after, texts)
        self._files[branch] = after
        for path, text in texts.items():
            self._rewrite(self.checkouts[branch], path, before.text(path) or "", text)

    def create_commit(self, tree: str, parents: Sequence[str], message: str) -> str:
        if self.clone.remote and self.token not in message:
            message += f"\n\nStep: {self.token}"
        return objects.write_commit(self.clone, tree, parents, message, sign=self.signs)

    def lint(self, branch: str, after: Snapshot, paths: Collection[str], commit: str | None = None) -> None:
        """Judge `after` as the next state of the branch."""
        tip = self.tip(branch)
        change = Change(
            after,
            [self.at(tip)] if tip else [],
            git=self.clone.git if self.clone.has_git else None,
            tips=[one for one in [commit or tip] if one],
            branch=branch or None,
            base=self.base or None,
            base_tip=self.tip(self.base),
            targets_base=self.clone.has_git and branch == self.base,
        )
        if self.is_protected:
            change.journal_ids = frozenset(self.files(self.base).tree.by_id)
        self.warnings = require_clean(change, paths)

    def move(self, branch: str, commit: str | None) -> None:
        """Point a branch at a commit, creating it if need be. None deletes it."""
        if commit and branch not in self.moved:
            self._give_way_to_remote(HEADS + branch)
        self._tips[branch] = commit
        self.moved.add(branch)
        self._files.pop(branch, None)
        if branch not in self._carried:
            self._pending.pop(branch, None)
        if task_id := task_of_branch(branch):
            if commit:
                self.task_branches[task_id] = branch
            else:
                self.task_branches.pop(task_id, None)

    def discard(self, branch: str) -> None:
        """Delete a branch from this clone alone."""
        self.move(branch, None)
        self._unshared[HEADS + branch] = None

    def follow(self, branch: str) -> None:
        """Bring the local branch up to the remote's, and push nothing."""
        self.move(branch, self.require_tip(branch))
        self._unshared[HEADS + branch] = self._tips[branch]

    def share(self, branch: str) -> None:
        """Bring the branch level here and on the remote."""
        self.move(branch, self.require_tip(branch))

    def check_out(self, path: str, branch: str) -> None:
        """Put the checkout on the branch, making a worktree if there is none. "" detaches it at the base."""
        if branch:
            self.share(branch)
        self._switches[path] = branch

    def remove_worktree(self, path: str) -> None:
        """It stays, off its branch, if it holds anything that would be lost."""
        self._switches.pop(path, None)
        self._old_worktrees += [] if path in self._old_worktrees else [path]

    def intent(self, receipt: Receipt | None) -> Intent | None:
        """All that was staged, or None if that is nothing."""
        if self.base in self.moved and self.has_stray_base:
            self._tips[self.base] = self._unshared[HEADS + self.base] = self.local[HEADS + self.base]
        refs: dict[str, str | None] = {}
        if "journal" in vars(self):
            self._give_way_to_remote(JOURNAL)
            refs[JOURNAL] = self.journal.save(self.token) or self.journal.commit
        refs |= {HEADS + branch: self._tips[branch] for branch in self.moved}
        shared = {ref: new for ref, new in refs.items() if self._is_shared(ref)}
        refs |= self._unshared
        shared = self._without_unsent_work(shared) if self.clone.remote else shared
        intent: Intent = {
            "refs": {ref: (old, new) for ref, new in refs.items() if (old := self.local.get(ref)) != new},
            "pushes": {ref: (old, new) for ref, new in shared.items() if (old := self.on_remote(ref)) != new},
            "remote": None,
            "moves": list(self._moves()),
            "new_worktrees": {path: branch for path, branch in self._switches.items() if _is_vacant(path)},
            "old_worktrees": self._old_worktrees,
            "writes": [{"path": path, "files": files} for path, files in self._writes.items()],
            "receipt": None,
        }
        if not any(intent.values()):
            return None
        self._require_not_rebasing(intent["refs"])
        intent["remote"], intent["receipt"] = self.clone.remote, receipt
        return intent

    def _not_to_carry(self, branch: str, after: Snapshot) -> set[str]:
        """The waiting edits that stay uncommitted: private notes, and plans that the user's hooks refuse."""
        checkout, waiting = self.checkouts[branch], self.pending(branch)
        private = private_plans(self.clone, checkout, waiting, after)
        others = waiting.keys() - private - {*self.settings.files} - self._refused
        if others:
            from todo_lint.store.hooks import objection

            texts = {path: self._typed[branch][path] for path in others}
            if stage := objection(self.clone, checkout, self.local[HEADS + branch], texts):
                self._refused |= others
                self.notes.append(
                    f"Left uncommitted, as your {stage} hook refuses: {', '.join(sorted(others))}"
                )
        return private | (self._refused & waiting.keys())

    def _without_unsent_work(self, refs: Mapping[str, str | None]) -> dict[str, str | None]:
        """A task's branch stays behind while it has work that never passed the pre-push hook."""
        from todo_lint.store import sending

        tips = {
            ref: new for ref, new in refs.items() if new and ref != JOURNAL and new != self.on_remote(ref)
        }
        if not tips:
            return dict(refs)
        sending.require_base_sent(self, tips.values())
        branches = [ref.removeprefix(HEADS) for ref in self.local if ref.startswith(HEADS)]
        work = {one for name in branches if name != self.base for one in sending.unsent_work(self, name)}
        behind = {ref for ref, tip in tips.items() if sending.contains(self.clone, tip, work)}
        if HEADS + self.base in behind:
            raise Conflict(f"work that {self.clone.remote} lacks would land", "run `todo-flow done` for it")
        return {ref: new for ref, new in refs.items() if ref not in behind}

    def _moves(self) -> Iterator[Move]:
        for path in {*self._switches, *(self.checkouts[one] for one in self.moved & self.checkouts.keys())}:
            if path in self._old_worktrees or _is_vacant(path):
                continue
            current = self.branch_in(path)
            old, was = (self.local.get(HEADS + current), current) if current else self.clone.head_of(path)
            final = self._switches.get(path, was)
            new = self.require_tip(final or self.base)
            if old and (old != new or final != was):
                yield moves.plan_move(self, path, (was, old), (final, new), self._carried.get(was, {}))

    def _require_not_rebasing(self, refs: Collection[str]) -> None:
        wanted = {*refs, *(HEADS + branch for branch in self._switches.values())} - {JOURNAL}
        for branch, folder in self.clone.rebasing().items() if wanted else ():
            if HEADS + branch in wanted:
                raise Busy(f"{branch} is being rebased or bisected ({folder})", "finish that, then repeat")

    def _is_shared(self, ref: str) -> bool:
        keeps_base = self.is_protected or self.base == self.clone.own_branch
        is_local = ref in self._unshared or (keeps_base and ref == HEADS + self.base)
        return bool(self.clone.remote) and not is_local

    def _propose(self, texts: Mapping[str, str], message: str) -> None:
        """Claims and new roots go to the journal, and anything else to a branch for a pull request."""
        from todo_lint.store import proposals
        from todo_lint.store.protected import absorb

        base, path = self.committed(self.base), self.settings.tree
        edited, offered = Edited(self.files(self.base), texts), proposals.on_offer(self.journal)
        rest = {**texts, path: absorb(base, self.journal, edited.tree.text, self.token)}
        rest = {name: text for name, text in rest.items() if text != (base.text(name) or "")}
        self.warnings = require_clean(Change(edited), {*texts} & {path})
        self._files[self.base] = edited
        if (offer := proposals.on_offer(self.journal)) != offered:
            self.journal.state["settled"] = self.require_tip(self.base)
            # A root's lane and its box in the plan go with it.
            is_withdrawal = {*offer.split("\n")} <= {*offered.split("\n")}
            branch = proposals.update(
                self, offered, message.partition("\n")[0], {} if is_withdrawal else rest
            )
            if not is_withdrawal:
                self.proposal, rest = branch, {}
        if rest:
            self.proposal = self.proposal or PROPOSALS + self.token[:8]
            self.move(self.proposal, self._tips.get(self.proposal) or self.require_tip(self.base))
            self.commit(self.proposal, rest, message)

    def _without_ignored(self, texts: Mapping[str, str]) -> dict[str, str]:
        for path in texts.keys() & self.ignored.keys():
            self._rewrite(self.clone.home, path, self.ignored[path], texts[path])
            self.ignored[path] = texts[path]
        return {path: text for path, text in texts.items() if path not in self.ignored}

    def _rewrite(self, checkout: str, path: str, old: str, new: str) -> None:
        files = self._writes.setdefault(checkout, {})
        files[path] = files[path][0] if path in files else old, new

    def _give_way_to_remote(self, ref: str) -> None:
        """See that moving our copy to the remote's loses nothing, and brings nothing back."""
        clone, branch = self.clone, ref.removeprefix(HEADS)
        ours, theirs = self.local.get(ref), self.on_remote(ref)
        if not ours or not theirs or self._newest(ref) == ours or (self.is_protected and branch == self.base):
            return
        if clone.fork(ours, theirs) == ours:
            was_rewound_here = task_of_branch(branch) and clone.fork_point(ref, theirs) == theirs
            if not was_rewound_here:
                return
        elif ref == JOURNAL or (branch != self.base and self.last_shared(ref) == ours):
            # It was rewritten on the server, or never counted there. It stays within reach.
            self._unshared[f"refs/todo/superseded/{self.token}-{ours[:8]}"] = ours
            if ref == JOURNAL:
                from todo_lint.store.salvage import salvage

                salvage(self, ours, self.last_shared(ref) or clone.fork(ours, theirs))
            return
        raise Conflict(
            f"{branch} and {clone.remote}/{branch} have diverged",
            f"on {branch}, run `git pull --rebase {clone.remote} {branch}`, or if you rewrote it on purpose,"
            f" `git push --force-with-lease {clone.remote} {branch}`; then repeat the command",
        )

    @cached_property
    def signs(self) -> bool:
        """`git commit-tree` does not read this setting itself."""
        return self.clone.ask("config", "--bool", "--default=false", "commit.gpgsign") == "true"


def _is_vacant(path: str) -> bool:
    return not os.path.exists(os.path.join(path, ".git"))
