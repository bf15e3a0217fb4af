"""A base that takes only pull requests. Its claims and new roots live in the journal.

The base is shown as if it had them, and an edit of it is taken apart again, so no step knows the difference.
"""

from collections.abc import Mapping

from todo_lint.formats.ids import KINDS, is_within, prefix_of
from todo_lint.formats.messages import fitted, header, issue_footers
from todo_lint.formats.plan import edit as plan
from todo_lint.formats.tree import edit
from todo_lint.formats.tree.model import Task
from todo_lint.formats.tree.parse import parse_tree
from todo_lint.repo.change import Change
from todo_lint.repo.snapshot import Edited, Snapshot
from todo_lint.store.backends import arrivals, proposals
from todo_lint.store.backends.local import Local
from todo_lint.store.backlog import Backlog, require_clean
from todo_lint.store.branches import NEW_ROOTS, PROPOSALS, tree_of
from todo_lint.store.history import Commit, subject
from todo_lint.store.objects import PLANS
from todo_lint.store.pending import edits, has_new_words, named_by, refusing_hook
from todo_lint.store.queue import NoQueue
from todo_lint.store.remarks import LeftUncommitted, PullRequest, Remark, Renumbered


class _WithJournal(Backlog):
    def uncommitted(self, branch: str) -> dict[str, str]:
        """Return the edits that wait. On the base, those are the journal's claims and new roots.

        What is typed on the base counts only once a pull request has brought it.
        """
        return {self.settings.tree: self._overlay()} if branch == self.base else super().uncommitted(branch)

    def unproposed(self, checkout: str) -> list[str]:
        head, branch = self.clone.head_of(checkout)
        files = self.at(head)
        typed = edits(self.clone, checkout, files) if branch == self.base else {}
        paths = (path for path in self.settings.files if path in typed and files.exists(path))
        return [path for path in paths if has_new_words({path: typed[path]}, files)]

    def as_change(self, branch: str, after: Snapshot, commit: str | None) -> Change:
        change = super().as_change(branch, after, commit)
        change.journal_ids = self.known_ids()
        return change

    def known_ids(self) -> frozenset[str]:
        """Return the IDs that an edit may name. A `From:` on the base may outlive a dropped waiting root."""
        origins = (task.origin for task in self.committed(self.base).tree.tasks if task.origin)
        return frozenset((*self.on(self.base).tree.by_id, *origins))

    def untracked_plans(self, checkout: str, tasks: list[Task], files: Snapshot) -> dict[str, str]:
        """Return the checkout's new plans that these tasks name, unless a hook refuses them."""
        head = self.clone.head_of(checkout)[0]
        typed = edits(self.clone, checkout, self.at(head))
        new = {
            path: text
            for path, text in typed.items()
            if path.startswith(f"{PLANS}/") and not files.exists(path) and not self.at(head).exists(path)
        }
        plans = {path: new[path] for path in named_by(tasks, Edited(files, new)) & new.keys()}
        # The hooks are asked about the plans alone, so on a commit that the server has.
        if plans and (hook := refusing_hook(self.branches, checkout, self.branches.base_tip, plans)):
            self.left_uncommitted.append(LeftUncommitted(hook, sorted(plans)))
            return {}
        return plans

    def _overlay(self) -> str:
        base, waiting = self.committed(self.base), self.journal.waiting_roots
        text = base.tree.text or edit.EMPTY
        for root in waiting.roots:
            if root.id not in base.tree.by_id and not base.archive.archives(root.id):
                text = edit.put(text, edit.source(waiting.text, root.id))
        for root_id, record in self.journal.trees.items():
            if "claim" in record and root_id in base.tree.by_id and not base.tree.by_id[root_id].blocked:
                text = edit.update(text, root_id, state=record["claim"]["state"])
        return text


class Protected(Local):
    backlog_type = _WithJournal
    backlog: _WithJournal
    queue_type = NoQueue  # the host has its own
    is_shared = True
    takes_pull_requests = True

    def is_behind(self) -> bool:
        return arrivals.has_clash(self)

    def catch_up(self) -> list[Remark] | None:
        was_offering = proposals.open_branch(self)
        new_ids = arrivals.settle(self)
        if new_ids is None:
            return None
        remarks: list[Remark] = [Renumbered(old_id, new_id, self.base) for old_id, new_id in new_ids.items()]
        if (branch := proposals.open_branch(self)) and branch != was_offering:
            remarks.append(self._pull_request_for(branch))
        return remarks

    def commit(self, branch: str, texts: Mapping[str, str], message: str) -> None:
        if branch == self.base:
            self._propose(self.backlog.write_ignored(texts), message)
        else:
            super().commit(branch, texts, message)

    def owns_claim(self, root_id: str) -> bool:
        claim, noted = self.journal.trees.get(root_id, {}).get("claim"), self.clone.notes.claims.get(root_id)
        if not claim:
            return super().owns_claim(root_id)
        return (
            claim["token"] == noted.token
            if noted
            else self.branches.of_tasks.get(root_id) in self.branches.local
        )

    def release(self, root: Task, state: dict[str, str], message: str) -> None:
        fields: dict[str, object] = {"state": state}
        known = self.backlog.committed(self.base).tree.by_id.get(root.id)
        branch = self.branches.of_tasks.get(root.id)
        if known and not known.branch:  # it never had the claim, so it stays as it is
            fields["state"] = known.state
        elif not known and branch and (own := self.backlog.committed(branch).tree.by_id.get(root.id)):
            # It is proposed again, in the words of its branch, which the base would otherwise conflict with.
            fields |= {name: getattr(own, name) for name in ("title", "criteria", "commands", "regression")}
        self.set_task(self.base, root.id, message, **fields)

    def open_tree(self, root: Task) -> bool:
        """Give a claimed root its branch.

        The claim is the branch's first commit, and brings along a root or plan that the base lacks.
        """
        is_new = super().open_tree(root)
        if is_new:
            branch = self.branches.name_for(root)
            text = edit.put(self.backlog.on(branch).tree.text, edit.source(self.files.tree.text, root.id))
            texts = {**self._proposed_plans(root), self.settings.tree: text}
            self.backlog.commit(branch, texts, self.claim_message(root))
        return is_new

    def bring_in(self, branch: str, source: str) -> None:
        super().bring_in(branch, source)
        # The base may get a root or its box, by its proposal, only after the branch has drained it.
        root_id, files, texts = tree_of(branch) or "", self.backlog.on(branch), {}
        if not files.archive.archives(root_id):
            return
        if root_id in files.tree.by_id:
            texts[self.settings.tree] = edit.remove(files.tree.text, root_id)
        named = (box.task_id for box in files.plan.boxes if box.task_id and box.is_open)
        if ids := [name for name in named if is_within(name, root_id) and files.archive.archives(name)]:
            texts[self.settings.plan] = plan.tick(files.text(self.settings.plan) or "", ids)
        if texts:
            self.commit(branch, texts, subject("edit", root_id))

    @property
    def squashes(self) -> bool:
        """Never, as the host decides how a pull request lands."""
        return False

    def deliver(self, root_id: str, *, land: bool, squash: Commit | None = None) -> bool:
        branch = self.branches.of_tasks[root_id]
        entry = self.backlog.on(branch).archive.archive_entry(root_id)
        kind = (entry.type if entry else None) or KINDS[prefix_of(root_id)][1]
        self.pull_request = self._pull_request_for(branch)._replace(
            title=header(kind, entry.title if entry else "finish", f" ({root_id})"),
            footers=tuple(issue_footers(self.history.messages(Task(root_id), branch))),
        )
        return super().deliver(root_id, land=False)

    def _propose(self, texts: Mapping[str, str], message: str) -> None:
        """Send claims and new roots to the journal, and anything else to a branch for a pull request."""
        base, path = self.backlog.committed(self.base), self.settings.tree
        texts = {**self._plans_to_propose(Edited(self.files, texts)), **texts}
        edited, offered = Edited(self.files, texts), proposals.on_offer(self.journal)
        gone = self.journal.waiting_roots.by_id.keys() - edited.tree.by_id.keys()
        proposals.close_boxes(self, gone, edited)
        change = Change(edited)
        change.journal_ids = self.backlog.known_ids() - self.files.tree.by_id.keys()
        rest = {**texts, path: self._absorb(base, edited.tree.text)}
        rest = {name: text for name, text in rest.items() if text != (base.text(name) or "")}
        self.backlog.warnings = require_clean(change, {*texts} & {path})
        self.backlog.show_as(self.base, edited)
        if (offer := proposals.on_offer(self.journal)) != offered:
            self.journal.state["settled"] = self.branches.base_tip
            is_withdrawal = {*offer.split("\n")} <= {*offered.split("\n")}
            # A root's lane and its box in the plan go with it.
            branch = proposals.update(
                self, offered, message.partition("\n")[0], {} if is_withdrawal else rest
            )
            if not is_withdrawal:
                self.pull_request, rest = self._pull_request_for(branch) if branch else None, {}
        if rest:
            branch = self.pull_request.branch if self.pull_request else PROPOSALS + self.branches.token[:8]
            self.branches.open(branch, self.base)
            self.backlog.commit(branch, rest, message)
            title = fitted(message).partition("\n")[0]
            self.pull_request = self._pull_request_for(branch)._replace(title=title)

    def _plans_to_propose(self, edited: Snapshot) -> dict[str, str]:
        """Return the untracked plans here that the edit's new `Ref:` links name."""
        known = self.files.tree.by_id
        tasks = [
            task for task in edited.tree.tasks if task.ref and task.ref != known.get(task.id, Task("")).ref
        ]
        plans = self.backlog.untracked_plans(self.clone.here, tasks, edited) if tasks else {}
        # One that is proposed already is edited there, where a reviewer may have changed it too.
        offered = self.backlog.committed(proposals.open_branch(self) or self.base)
        return {path: text for path, text in plans.items() if not offered.exists(path)}

    def _proposed_plans(self, root: Task) -> dict[str, str]:
        """Return the plans that the tree names, and that only the proposal has so far."""
        if not (branch := proposals.open_branch(self)):
            return {}
        offered = self.backlog.committed(branch)
        paths = (path for path in named_by(root.subtree(), offered) if path.startswith(f"{PLANS}/"))
        return {path: text for path in paths if not self.files.exists(path) and (text := offered.text(path))}

    def _absorb(self, base: Snapshot, edited: str) -> str:
        """Store the edited tree's claims and new roots. Returns what is left for a pull request."""
        journal, waiting, rest = self.journal, edit.EMPTY, edited
        for root in parse_tree(edited).roots:
            known = base.tree.by_id.get(root.id)
            if root.branch and not (known and known.branch):
                claim = journal.record(root.id).setdefault(
                    "claim", {"state": {}, "token": self.branches.token}
                )
                claim["state"] = root.state
                rest = edit.update(rest, root.id, state=known.state) if known else rest
            elif root.id in journal.trees:
                journal.record(root.id).pop("claim", None)
            if not known:
                waiting = edit.put(waiting, edit.source(edited, root.id))
                rest = edit.remove(rest, root.id)
        journal.set_waiting_roots(waiting)
        # Taking a root out again may leave another blank line than there was.
        return base.tree.text if rest.split() == (base.tree.text or edit.EMPTY).split() else rest

    def _pull_request_for(self, branch: str) -> PullRequest:
        remote, offers_roots = self.clone.remote, branch.startswith(NEW_ROOTS)
        url = self.clone.git.ask("config", f"remote.{remote or 'origin'}.url") or ""
        is_new = not offers_roots or branch.endswith(self.branches.token[:8])
        return PullRequest(self.base, branch, remote, "gitlab" in url, is_new, offers_roots)
