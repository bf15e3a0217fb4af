"""Several clones and a server. A transaction counts once the server has accepted its one atomic push.

That push holds backlog steps and nothing else that the server lacks. Work goes only from its own checkout,
through the user's pre-push hook. What the user typed into the backlog is put to their hooks first.
"""

import os
import time
from collections.abc import Iterable, Mapping, Sequence

from todo_lint.formats.ids import task_of_branch
from todo_lint.repo.change import JOURNAL
from todo_lint.repo.git import HEADS, git_folder, parents
from todo_lint.repo.writing import write_atomically
from todo_lint.store import git, lending, pending, publishing, server, worktrees
from todo_lint.store.backends.local import Local
from todo_lint.store.backends.salvage import salvage, talk_since
from todo_lint.store.branches import Base, Branches
from todo_lint.store.clone import Clone, unfinished
from todo_lint.store.errors import Busy, Conflict, Declined, LostRace, Refusal, TextRefused
from todo_lint.store.journal import Attachment
from todo_lint.store.notes import Intent, Updates
from todo_lint.store.remarks import Remark
from todo_lint.store.suggestions import FINISH
from todo_lint.store.work import Work


class _SharedBranches(Branches):
    """The branches of a clone with a remote. Each ref has two copies, ours and the server's."""

    def __init__(self, clone: Clone, base: Base) -> None:
        self.remote = clone.remote or ""
        super().__init__(clone, base)

    def new_commit(self, tree: str, parents: Sequence[str], message: str) -> str:
        # A server takes the push of a commit that it already has for a success, so each must be unique.
        step = "" if self.token in message else f"\n\nStep: {self.token}"
        return super().new_commit(tree, parents, message + step)

    def move(self, branch: str, commit: str | None) -> None:
        if commit and branch not in self.moved:
            self.give_way(HEADS + branch)
        super().move(branch, commit)

    def follow(self, branch: str) -> None:
        self.share(branch)
        self.only_here[HEADS + branch] = self.tip(branch)

    def copies_of(self, ref: str) -> list[str]:
        return [ref, server.tracking_ref(self.remote, ref)]

    def newest(self, ref: str) -> str | None:
        ours, theirs = self.refs.get(ref), self.on_server(ref)
        if not ours or not theirs or self._is_protected(ref):
            return theirs or ours
        # Ours counts only if it is ahead, and not by commits that the server has had and dropped.
        is_ahead = self.clone.fork(ours, theirs) == theirs
        return ours if ours == theirs or (is_ahead and not self._was_dropped(ref, theirs)) else theirs

    def on_server(self, ref: str) -> str | None:
        return self.refs.get(server.tracking_ref(self.remote, ref))

    def is_ahead(self, branch: str) -> bool:
        """Say whether our copy has commits for the server's, from before this transaction."""
        ours = self.local.get(branch)
        return bool(ours) and ours != self.on_server(HEADS + branch) and ours == self.newest(HEADS + branch)

    def was_deleted_elsewhere(self, branch: str) -> bool:
        return not self.on_server(HEADS + branch)

    def has_stray_base(self) -> bool:
        ours, theirs = self.local.get(self.base.name), self.on_server(HEADS + self.base.name)
        return bool(self.base.is_protected and ours and theirs and self.clone.fork(ours, theirs) != ours)

    def unsent_work(self, branch: str) -> set[str]:
        """Return the branch's commits of work that the server lacks.

        Work is any commit that changes more than the three files, whatever its subject.
        """
        ours, theirs = self.local.get(branch), self.on_server(HEADS + branch)
        fork = ours and theirs and self.clone.fork(ours, theirs)
        if not ours or ours == fork:
            return set()
        # A commit that was pushed to some other branch was not thereby meant for the base.
        known = fork if branch == self.base.name and fork else f"--remotes={self.remote}"
        # Of a merge, --remerge-diff shows only what was changed by hand.
        options = ("-z", "--format=/%H", "--name-only", "--no-renames", "--root", "--remerge-diff")
        log = self.clone.ask("log", *options, "--ignore-submodules=none", ours, "--not", known, "--")
        work, commit = set(), ""
        for word in filter(None, (row.lstrip("\n") for row in log.split("\0"))):
            if word.startswith("/"):
                commit = word[1:]
            elif word not in self.clone.settings.files:
                work.add(commit)
        return work

    @property
    def pushes_base(self) -> bool:
        return not (self.base.is_protected or self.base.is_users_own)

    def pushes(self, refs: Mapping[str, str | None]) -> Updates:
        """Return the moves to push.

        A task's branch stays behind while it has work that never passed the pre-push hook.
        """
        base = HEADS + self.base.name
        unpushed = {*self.only_here, *([] if self.pushes_base else [base])}
        refs = {ref: new for ref, new in refs.items() if ref not in unpushed and new != self.on_server(ref)}
        if tips := {ref: new for ref, new in refs.items() if new and ref != JOURNAL}:
            self.require_base_sent(tips.values())
            work = {
                commit for name in self.local if name != self.base.name for commit in self.unsent_work(name)
            }
            behind = {ref for ref, tip in tips.items() if self._contains(tip, work)}
            if base in behind:
                raise Conflict(f"work that {self.remote} lacks would land", FINISH.within("run {} for it"))
            refs = {ref: new for ref, new in refs.items() if ref not in behind}
        return {ref: (self.on_server(ref), new) for ref, new in refs.items()}

    def require_base_sent(self, tips: Iterable[str]) -> None:
        """Refuse to push what is built on the user's own unpushed commits."""
        remote, base = self.remote, self.base.name
        private = set() if self.base.is_users_own else self.unsent_work(base)
        if any(self._contains(tip, private) for tip in tips):
            raise Conflict(
                f"{base} has commits that {remote} lacks, and todo-flow does not push them for you",
                f"push them with `git push {remote} {base}`, or move them to a branch of their own and"
                f" put {base} back to {remote}/{base}; then repeat the command",
            )

    def give_way(self, ref: str) -> bool:
        """Check that our copy can move to the server's, with nothing lost and nothing brought back.

        If it was rewritten on the server, ours is kept under another name, and the result is True.
        """
        branch, ours, theirs = ref.removeprefix(HEADS), self.refs.get(ref), self.on_server(ref)
        if not ours or not theirs or self.newest(ref) == ours or self._is_protected(ref):
            return False
        if self.clone.fork(ours, theirs) == ours:
            was_rewound_here = task_of_branch(branch) and self._fork_point(ref, theirs) == theirs
            if not was_rewound_here:
                return False
        elif ref == JOURNAL or (branch != self.base.name and self.last_shared(ref) == ours):
            self.only_here[f"refs/todo/superseded/{self.token}-{ours[:8]}"] = ours
            return True
        raise Conflict(
            f"{branch} and {self.remote}/{branch} have diverged",
            f"on {branch}, run `git pull --rebase {self.remote} {branch}`, or if you rewrote it on purpose,"
            f" `{server.forced_push(self.remote, branch)}`; then repeat the command",
        )

    def last_shared(self, ref: str) -> str | None:
        """Return the newest commit of our copy that the server's has ever been at, as its reflog tells."""
        return self._fork_point(server.tracking_ref(self.remote, ref), self.refs[ref])

    def _was_dropped(self, ref: str, theirs: str) -> bool:
        """Say whether the server's copy has had commits of ours beyond `theirs`, and has them no longer."""
        shared = self.last_shared(ref)
        if not shared or shared == theirs:
            return False
        # A reader holds no lock, so another command may have fetched since `theirs` was read.
        tracking = server.tracking_ref(self.remote, ref)
        fetched = self.clone.git.ask("rev-list", "--walk-reflogs", "--max-count=1", tracking, "--")
        return not self.clone.is_ancestor(shared, fetched or tracking)

    def _fork_point(self, ref: str, commit: str) -> str | None:
        return self.clone.git.ask("merge-base", "--fork-point", ref, commit)

    def _is_protected(self, ref: str) -> bool:
        return self.base.is_protected and ref == HEADS + self.base.name

    def _contains(self, tip: str, commits: Iterable[str]) -> bool:
        return any(self.clone.is_ancestor(commit, tip) for commit in commits)


class _PushedWork(Work):
    def __init__(self, clone: Clone, checkout: str, base: Base) -> None:
        super().__init__(clone, checkout)
        self._base = base

    def push(self) -> None:
        """Push the work. If the pre-push hook refuses, our commits are undone and their changes stay staged.

        Otherwise the next push would carry them along, under the commit that mends them.
        """
        head, branch = self.clone.head_of(self.checkout)
        try:
            self._send(_SharedBranches(self.clone, self._base), branch)
        except Declined:
            ours = self.clone.notes.unpushed.get(branch) or []
            while head in ours and not unfinished(self.checkout) and not self._is_sent(head):
                head = self._undo(head)
            raise
        self.clone.notes.unpushed.drop(branch)

    def _commit(self, *options: str) -> None:
        super()._commit(*options)
        (head, branch), unpushed = self.clone.head_of(self.checkout), self.clone.notes.unpushed
        unpushed.put([*(unpushed.get(branch) or []), head], branch)

    def _send(self, branches: _SharedBranches, branch: str) -> None:
        remote, checkout = branches.remote, self.checkout
        # A commit of ours that holds only typed backlog text meets the hook here too, where it can be undone.
        is_ours = branches.local.get(branch) in (self.clone.notes.unpushed.get(branch) or [])
        if not (branches.unsent_work(branch) or (is_ours and branches.may_have_hooks("pre-push"))):
            return
        branches.require_base_sent([branches.local[branch]])
        from todo_lint.store import hooks  # few commands need it

        worktrees.install_hooks(self.clone, checkout)
        env = hooks.variables_in(self.clone, checkout) if branches.may_have_hooks("pre-push") else None
        options = ("--porcelain", "--no-follow-tags", "--recurse-submodules=no")
        spec = f"{HEADS}{branch}:{HEADS}{branch}"
        try:
            push = (*server.from_anywhere(self.clone, remote), "push", *options, "--", remote, spec)
            with lending.hook_files(self.clone, checkout):
                git.run_as_user(checkout, *push, env=env, limit=self.clone.settings.timeout)
        except git.GitFailed as failure:
            # The words are in the user's language. Only the status and the porcelain rows can be read.
            if "\t[rejected]" in failure.output:
                raise Conflict(
                    f"{branch} and {remote}/{branch} have diverged",
                    f"run `git pull --rebase {remote} {branch}` in {checkout}, then repeat the command",
                ) from failure
            if failure.code != 1 or "\t[remote failure]" in failure.output:
                raise Busy(
                    f"cannot push {branch} to {remote}: {failure.errors}", "repeat the command"
                ) from failure
            raise Declined(f"a hook or {remote} refused the push", failure.words) from failure

    def _is_sent(self, commit: str) -> bool:
        return bool(self.clone.ask("for-each-ref", "--contains", commit, f"refs/remotes/{self.clone.remote}"))

    def _undo(self, commit: str) -> str:
        """Take the checkout's last commit back, and return its parent. A merge is then in progress again."""
        first, *merged = parents(self.clone.git, commit)
        if merged:
            message = self.clone.ask("log", "-1", "--format=%B", commit, "--")
            write_atomically(os.path.join(git_folder(self.checkout), "MERGE_MSG"), message)
            write_atomically(os.path.join(git_folder(self.checkout), "MERGE_HEAD"), f"{merged[0]}\n")
        git.run(self.checkout, "update-ref", "-m", "todo-flow: refused", "HEAD", first, commit)
        return first


class Remote(Local):
    branches_type = _SharedBranches
    branches: _SharedBranches
    is_shared = True

    @staticmethod
    def fetch(clone: Clone, base: Base) -> None:
        server.fetch(clone, clone.remote or "", HEADS + base.name)

    @staticmethod
    def screen(
        clone: Clone, base: Base, given: object, attached: Sequence[Attachment], remarks: list[Remark]
    ) -> list[Attachment]:
        if not _SharedBranches(clone, base).may_have_hooks("pre-commit", "pre-push"):
            return list(attached)
        from todo_lint.store import screening  # few projects need it

        def fetch() -> Branches:
            with publishing.lock(clone):
                Remote.fetch(clone, base)
            return _SharedBranches(clone, base)

        # The server may have a new rule, or the mend of a failing test.
        return screening.screen(fetch(), given, attached, remarks, fetch)

    def refetch(self, seconds: float) -> None:
        fetched = self.clone.notes.fetched
        if abs(time.time() - (fetched.get() or 0)) < seconds:
            return
        fetched.put(time.time())  # so that the others that wait here do not line up for the lock
        try:
            with publishing.lock(self.clone):
                self.fetch(self.clone, self.branches.base)
        finally:
            fetched.put(time.time())

    def intent(self) -> Intent:
        branches = self.branches
        if self.base in branches.moved and branches.has_stray_base():
            branches.only_here[HEADS + self.base] = branches.local[self.base]
        if branches.give_way(JOURNAL):
            ours, theirs = branches.refs[JOURNAL], branches.on_server(JOURNAL) or ""
            salvage(self, ours, branches.last_shared(JOURNAL) or self.clone.fork(ours, theirs))
        intent = super().intent()
        intent["remote"] = branches.remote if intent["pushes"] else None
        if JOURNAL in intent["pushes"]:
            self._screen_unsent_talk()
        # The base's commits may also leave under another branch.
        for branch in filter(branches.exists, dict.fromkeys([self.base, *branches.moved])):
            self._put_to_hooks(branch, intent["pushes"])
        return intent

    def work_in(self, checkout: str) -> Work:
        return _PushedWork(self.clone, checkout, self.branches.base)

    def _screen_unsent_talk(self) -> None:
        """Put to the hooks the comments and attachments that this clone stored while it used no remote."""
        clone, branches = self.clone, self.branches
        ours, theirs = branches.refs.get(JOURNAL), branches.on_server(JOURNAL)
        fork = ours and theirs and clone.fork(ours, theirs)
        if not ours or ours == fork or not branches.may_have_hooks("pre-commit", "pre-push"):
            return
        from todo_lint.store import screening  # few commands need it

        talk = talk_since(clone, ours, (theirs and branches.last_shared(JOURNAL)) or fork)
        texts = [comment["text"] for comments, _ in talk.values() for comment in comments]
        try:
            attached = [file for _, files in talk.values() for file in files]
            screening.screen(_SharedBranches(clone, branches.base), texts, attached, self.remarks)
        except TextRefused as refusal:
            what = "comments and attachments that were stored without a remote"
            raise Refusal(
                "\n  ".join([f"this would push {what}, and a hook refuses them", *refusal.words]),
                "to go on without this clone's comments, attachments and handles, set them aside with"
                f" `git update-ref refs/todo/private/{ours[:8]} {JOURNAL} && git update-ref -d {JOURNAL}`",
            ) from refusal

    def _put_to_hooks(self, branch: str, pushes: Updates) -> None:
        """Refuse to carry backlog text that the user typed, or committed, if their hooks refuse it."""
        branches, carried = self.branches, self.backlog.carried.get(branch, {})
        typed = {path: text for path, text in carried.items() if path in self.settings.files}
        is_typed = bool(typed) and pending.has_new_words(typed, self.backlog.at(branches.local[branch]))
        has_plans = carried.keys() != typed.keys()  # which have met the hooks, though not on this branch
        is_ahead = bool(pushes) and branches.is_ahead(branch)
        if not ((is_typed or has_plans or is_ahead) and branches.may_have_hooks("pre-commit", "pre-push")):
            return
        from todo_lint.store import hooks, screening  # few commands need them

        clone, checkout = self.clone, self.checkouts.of.get(branch, self.clone.here)
        ours, old = branches.local[branch], branches.on_server(HEADS + branch) or ""
        new = pushes.get(HEADS + branch, (None, None))[1]
        tips = [tip for ref, (_, tip) in pushes.items() if tip and ref != JOURNAL]
        sends_ours = is_ahead and any(clone.is_ancestor(ours, tip) for tip in tips)

        def check_push(commit: str) -> None:
            if branches.may_have_hooks("pre-push") and not hooks.check_push(
                clone, checkout, branch, old, commit
            ):
                raise LostRace

        try:
            # The user's commits come first and alone: an edit on top would hide what they still hold.
            what, remedy = f"unpushed commits on {branch}", "amend them, or push them yourself"
            if sends_ours:
                check_push(ours)
                if old and branch == self.base and branches.may_have_hooks("pre-commit"):
                    screening.check_commits(clone, old, ours)
            if is_typed or has_plans:
                what = f"uncommitted edits of {', '.join(carried)}"
                remedy = "mend what it reports, commit and push them yourself, or undo them and use `add`"
            if is_typed and branches.may_have_hooks("pre-commit"):
                hooks.check_files(clone, checkout, ours, carried)
            if new and (is_typed or has_plans or (is_ahead and not sends_ours)):
                check_push(new)
        except Declined as refusal:
            raise Refusal(
                "\n  ".join([f"this would push your {what}, and a hook refuses them", *refusal.words]),
                f"on {branch} in {checkout}, {remedy}; then repeat",
            ) from refusal
