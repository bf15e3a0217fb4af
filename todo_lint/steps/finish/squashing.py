"""The one commit as which a root lands under `landing = "squash"`: its words, and the hooks' consent."""

import re

from todo_lint.formats.messages import folded, is_breaking, issue_footers, shortened
from todo_lint.steps.finish.job import Job
from todo_lint.steps.finish.records import Record, wrapped
from todo_lint.steps.session import Session
from todo_lint.steps.site import set_up
from todo_lint.store import hooks, objects, replaying
from todo_lint.store.history import UNFINISHED, Commit
from todo_lint.store.transaction import Transaction

_SUBJECT = re.compile(r"([a-z][a-z0-9]*(?:\([^()\n]+\))?)!?: ")
_TRAILERS = re.compile(r"(?:[\w-]+: .*\n?)+")


class Squash:
    """The one commit that a root lands as.

    It is prepared outside the lock, and before the tree's turn, since hooks may take long.
    """

    def __init__(self, session: Session, job: Job, subject: str | None) -> None:
        self._session, self._job = session, job
        first = (subject or "").strip().partition("\n")[0]
        self._subject = "" if issue_footers(first) else first
        self._commits: dict[Record, Commit] = {}
        self._has_met_hook = False
        self._committed_on: str | None = None
        self._base_seen: str | None = None

    def commit_for(self, record: Record) -> Commit | None:
        """Return the commit with this evidence. None until it is prepared."""
        return self._commits.get(record)

    def note_commit(self, parent: str) -> None:
        """Hear that work was just committed, through the hooks."""
        self._commits, self._committed_on = {}, parent

    def prepare(self, record: Record) -> None:
        """Word the commit. Hooks see it in the branch's checkout, so with hooks it waits for one."""
        if record in self._commits:
            return
        session, job, txn = self._session, self._job, self._session.read()
        # Until the next try to land has replayed the tree, what a rewritten base lost looks like its work.
        was, self._base_seen = self._base_seen, txn.branches.base_tip
        if was != self._base_seen and replaying.needs_replay(txn.backlog, job.root_id, job.branch):
            return
        commit = self._draft(txn, record)
        if txn.branches.may_have_hooks(*hooks.OF_COMMITS):
            if txn.checkouts.of.get(job.branch) != job.checkout:
                return
            set_up(session, job.checkout, job.root_id)
            self._check_changes(txn)
            commit = commit._replace(message=hooks.check_message(session.clone, job.checkout, commit.message))
        self._commits[record] = commit

    def _check_changes(self, txn: Transaction) -> None:
        """Show the pre-commit hook all the work, unless it has just seen that in one commit."""
        clone, job, tip = txn.clone, self._job, txn.branches.require_tip(self._job.branch)
        start = clone.fork(tip, txn.branches.base_tip)
        if self._has_met_hook or not start:
            return
        if objects.source_id(clone, self._committed_on or tip) != objects.source_id(clone, start):
            source = job.work.source() or ""
            hooks.check_changes(clone, job.checkout, start)
            job.work.require_source(source, "in a commit hook")
        self._has_met_hook = True

    def _draft(self, txn: Transaction, record: Record) -> Commit:
        """Keep the authors, and all that the commits of work say beside their own evidence."""
        job = self._job
        work = txn.history.work_on(job.branch)
        subject = self._choose_subject(txn, work)
        author = work[0].author if work else None
        labels = tuple(line.partition(": ")[0] + ": " for line in record.evidence)
        ids = {task.id for task in job.task.subtree()}
        ours = {f"{key}: {task_id}" for key in ("Refs", UNFINISHED) for task_id in ids}
        body, trailers = [], []
        for commit in work:
            first, *paragraphs = commit.message.split("\n\n")
            if ids.intersection(commit.refs):  # `done` made it, and put the evidence last
                evidence = [text for text in paragraphs if any(f"\n{name}" in f"\n{text}" for name in labels)]
                paragraphs = [text for text in paragraphs if text not in evidence[-1:]]
            if paragraphs and _TRAILERS.fullmatch(paragraphs[-1]):
                trailers += [line for line in paragraphs.pop().split("\n") if line not in ours]
            if commit.author and commit.author != author:
                trailers.append("Co-authored-by: {} <{}>".format(*commit.author))
            body += [wrapped(f"* {first}")] if first != subject else []
            body += paragraphs
        if any(is_breaking(commit.message) for commit in work):
            subject = shortened(_SUBJECT.sub(r"\1!: ", subject, count=1))
        footer = "\n".join([*dict.fromkeys(trailers), f"Refs: {job.root_id}"])
        return Commit("\n\n".join(filter(None, [subject, *body, folded(record.paragraph), footer])), author)

    def _choose_subject(self, txn: Transaction, work: list[Commit]) -> str:
        """Take the caller's, or that of a lone task's work, or else make one of the title."""
        job = self._job
        finished = [commit for commit in work if not commit.is_unfinished]
        made_by_done = [commit for commit in finished if job.root_id in commit.refs]
        message = (made_by_done or finished)[0].message if made_by_done or len(finished) == 1 else ""
        if not self._subject and not job.task.children and _SUBJECT.match(message):
            return message.partition("\n")[0]
        return job.work.subject_for(job.task, txn.history.changed_by(job.branch), self._subject)
