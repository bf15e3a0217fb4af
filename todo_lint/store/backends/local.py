"""One clone, whose lock decides every race. The other back ends with git build on it."""

import os
from collections.abc import Collection, Iterator, Mapping

from todo_lint.formats.ids import parent_of, prefix_of, with_new_id
from todo_lint.formats.tree import edit
from todo_lint.formats.tree.model import Task
from todo_lint.merge.tree import collisions
from todo_lint.repo.change import JOURNAL
from todo_lint.repo.git import HEADS
from todo_lint.repo.snapshot import Folder
from todo_lint.store import merging, moves, objects, replaying
from todo_lint.store.branches import Base, tree_of
from todo_lint.store.errors import Busy
from todo_lint.store.history import Commit, subject
from todo_lint.store.notes import Intent, Move, OwnClaim
from todo_lint.store.numbering import Numbering
from todo_lint.store.queue import Queue
from todo_lint.store.transaction import NO_GIT, Transaction, empty_intent
from todo_lint.store.work import Work


class Local(Transaction):
    queue_type = Queue

    def intent(self) -> Intent:
        read, switches = self.branches.refs, self.checkouts.switches
        refs = {JOURNAL: self.journal.save(self.branches.token) or self.journal.commit}
        refs |= {HEADS + branch: tip for branch, tip in self.branches.moved.items()}
        intent = empty_intent()
        intent["pushes"] = self.branches.pushes(refs)
        refs |= self.branches.only_here
        intent["refs"] = {ref: (read.get(ref), new) for ref, new in refs.items() if read.get(ref) != new}
        intent["moves"] = list(self._moves())
        intent["new_worktrees"] = {path: branch for path, branch in switches.items() if _is_vacant(path)}
        intent["old_worktrees"] = self.checkouts.removals
        intent["writes"] = [{"path": path, "files": files} for path, files in self.backlog.writes.items()]
        if any(intent.values()):
            self._require_not_rebasing({*intent["refs"], *(HEADS + branch for branch in switches.values())})
        return intent

    def commit(self, branch: str, texts: Mapping[str, str], message: str) -> None:
        if (root_id := tree_of(branch)) and self._has_no_commit(branch):
            message += f"\n\n{replaying.BEGINS}{root_id}"
        self.backlog.commit(branch, texts, message)

    def edit_base(self, texts: Mapping[str, str], message: str) -> None:
        if self.checkouts.branch_here == self.base and not self.is_shared:
            self.backlog.write(self.base, texts)
        else:
            self.commit(self.base, texts, message)

    def base_of_checkout(self, *, to_edit: bool) -> Base | None:
        """Return the current branch, such as a release branch, if it is to serve as the base.

        People edit the backlog that they see. It also serves while that edit waits, or if the real base has
        no backlog.
        """
        if self.is_shared or self.checkouts.branch_here is not None:
            return None
        branch = self.clone.ask("branch", "--show-current", checkout=self.clone.here)
        path, working = self.settings.tree, Folder(self.clone.here, self.settings)
        if not branch or branch == self.base or not working.exists(path):
            return None
        is_the_only_one = not self.backlog.committed(self.base).exists(path)
        is_edited = working.differs(self.backlog.at(HEADS + branch), path)
        return Base(branch) if to_edit or is_the_only_one or is_edited else None

    def placed(self, task: Task, step: str) -> dict[str, str]:
        state = {name: value for name, value in task.state.items() if name != NO_GIT}
        place = f"{self.branches.name_for(task)} from {self.branches.name_for(task.parent)}"
        return {**state, "branch": place, "next": step}

    def claim(self, root: Task, state: dict[str, str], *, in_place: bool) -> None:
        self.set_task(self.base, root.id, self.claim_message(root), state=state)
        since = self.branches.local.get(self.base) or self.branches.base_tip
        self.clone.notes.claims.put(OwnClaim(self.base, self.branches.token, since, in_place), root.id)

    def claim_message(self, root: Task) -> str:
        """Return the message of the commit that claims a root.

        Its trailer tells this claim from any other of the same tree, which TODO.md has no room for.
        """
        return (
            f"{subject('claim', root.id)} on {self.branches.name_for(root)}\n\nClaim: {self.branches.token}"
        )

    def owns_claim(self, root_id: str) -> bool:
        """Say whether the root's live claim is this clone's.

        It is, if no other has come since this clone's, or since its branch began if it was claimed by hand.
        """
        noted = self.clone.notes.claims.get(root_id)
        since = noted.since if noted else self.branches.local.get(self.branches.of_tasks.get(root_id, ""))
        if not since or not self.clone.git.commit_id(since):
            return False
        options = ("--no-patch", "--format=%(trailers:key=Claim,valueonly)", f"-Gtodo/{root_id}")
        span = f"{since}..{self.branches.base_tip}"
        tokens = self.clone.ask("log", *options, span, "--", self.settings.tree).split()
        return not tokens or bool(noted and tokens[0] == noted.token)

    def trees_here(self) -> list[str]:
        root_id = tree_of(self.checkouts.branch_here)
        return [root_id] if root_id else []

    def work_in(self, checkout: str) -> Work:
        return Work(self.clone, checkout)

    def bring_in(self, branch: str, source: str) -> None:
        if source == self.base and replaying.replay_tree(self.backlog, tree_of(branch) or "", branch):
            return
        ours, theirs = self.branches.require_tip(branch), self.branches.require_tip(source)
        fork = self.clone.fork(ours, theirs)
        if fork and fork not in (ours, theirs):
            self._renumber_collisions(branch, fork, theirs)
        merging.merge(self.backlog, branch, source)

    def merge_child(self, branch: str, upstream: str, checkout: str) -> None:
        merging.merge(self.backlog, upstream, branch)
        self.checkouts.switch(checkout, upstream)
        self.branches.move(branch, None)

    @property
    def squashes(self) -> bool:
        return self.settings.landing == "squash"

    def deliver(self, root_id: str, *, land: bool, squash: Commit | None = None) -> bool:
        branches, branch = self.branches, self.branches.of_tasks[root_id]
        if not land:
            branches.share(branch)
            if self.settings.rebase_pull_requests:
                replaying.straighten(self.backlog, branch)
            return False
        # The branch has all of the base, so what lands is exactly its tree.
        tip, message = branches.require_tip(branch), merging.merge_subject(branch, self.base)
        tree, base = f"{tip}^{{tree}}", branches.base_tip
        if squash:  # its message stays as the hooks saw it
            env = dict(zip(("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL"), squash.author or (), strict=False))
            commit = objects.write_commit(
                self.clone, tree, [base], squash.message, sign=branches.signs, env=env
            )
        else:
            commit = branches.new_commit(tree, [base, tip], message)
        self.backlog.lint(self.base, self.backlog.at(commit), self.settings.files, commit)
        branches.move(self.base, commit)
        self.checkouts.vacate(branch)
        branches.move(branch, None)
        return True

    def _has_no_commit(self, branch: str) -> bool:
        tip = self.branches.require_tip(branch)
        return self.clone.fork(tip, self.branches.base_tip) == tip

    def _renumber_collisions(self, branch: str, fork: str, theirs: str) -> None:
        """Give our task another ID where both sides made one with the same, unless it is claimed."""
        backlog, settings = self.backlog, self.settings
        old, ours, other = backlog.at(fork).tree, backlog.committed(branch).tree, backlog.at(theirs)
        added = [task for task in ours.tasks if task.id not in old.by_id]
        if not added:
            return
        taken = {*collisions(old.text, ours.text, other.tree.text)}
        taken |= {task.id for task in added if not task.parent and other.archive.archives(task.id)}
        for task in (task for task in added if task.id in taken and not task.branch):
            numbering, parent = Numbering(self, branch), parent_of(task.id)
            new_id = numbering.child(parent) if parent else numbering.root(prefix_of(task.id))
            files = backlog.on(branch)
            texts = {settings.tree: edit.renumber(files.tree.text, task.id, new_id)}
            if plan := files.text(settings.plan):
                texts[settings.plan] = with_new_id(plan, task.id, new_id)
            why = f"Renumbered from {task.id}, which the base has."
            self.commit(branch, texts, f"{subject('edit', new_id)}\n\n{why}")

    def _moves(self) -> Iterator[Move]:
        """Plan how each checkout follows its moved branch, or changes to another."""
        checkouts, branches = self.checkouts, self.branches
        following = (path for branch, path in checkouts.of.items() if branch in branches.moved)
        for path in {*checkouts.switches, *following}:
            if path in checkouts.removals or _is_vacant(path):
                continue
            current = checkouts.branch_in(path)
            old, was = (branches.local.get(current), current) if current else self.clone.head_of(path)
            final = checkouts.switches.get(path, was)
            new = branches.only_here.get(HEADS + (final or self.base)) or branches.require_tip(
                final or self.base
            )
            if old and (old != new or final != was):
                yield moves.plan_move(self.backlog, path, (was, old), (final, new))

    def _require_not_rebasing(self, refs: Collection[str]) -> None:
        for branch, folder in self.clone.rebasing().items():
            if HEADS + branch in refs:
                raise Busy(f"{branch} is being rebased or bisected ({folder})", "finish that, then repeat")


def _is_vacant(path: str) -> bool:
    return not os.path.exists(os.path.join(path, ".git"))
