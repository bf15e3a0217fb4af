"""`verify`: all that `done` would check, with no branch moved and no attempt spent."""

from dataclasses import asdict
from pathlib import Path

from todo_lint.flow import presence
from todo_lint.flow.board import Board
from todo_lint.flow.branches import committable
from todo_lint.flow.branches.merges import merge_subject
from todo_lint.flow.branches.preparing import set_up
from todo_lint.flow.describe import describe
from todo_lint.flow.finish.job import Job, current_job
from todo_lint.flow.finish.judging import Judgement, Request, Work, judge, refusal_for
from todo_lint.flow.finish.proving import inspect, require_as_inspected
from todo_lint.flow.replies import Reply
from todo_lint.flow.session import Session
from todo_lint.proof import git
from todo_lint.store import checkouts, merging, objects
from todo_lint.store.clone import unfinished
from todo_lint.store.errors import Busy, OtherBase, Refusal, VerificationFailed
from todo_lint.store.transaction import Transaction


def verify(
    session: Session,
    *,
    subject: str | None = None,
    waive: str | None = None,
    ignore_untracked: bool = False,
    fewer_tests: str | None = None,
) -> Reply:
    """Prove the active task as `done` would with these options. Raises VerificationFailed if it would not."""
    request = Request(subject, waive, fewer_tests, ignore_untracked)
    session.transact(lambda _: None)  # for the server's news
    # What these transactions stage is never published.
    try:
        job = current_job(session, txn := Transaction(session.clone))
    except OtherBase:
        job = current_job(session, txn := Transaction(session.clone))
    try:
        judgement = _judge(session, txn, job, request)
    except (Busy, VerificationFailed):
        raise
    except Refusal as refusal:
        raise VerificationFailed(refusal.message, refusal.hint) from refusal
    notes = list(judgement.record.evidence)
    if job.rewording.stops:
        notes.append(f"{job.root_id} was changed on {txn.base}: `done` will stop once, to show how.")
    needs_review = not job.task.parent and presence.needs_review(txn, job.root_id)
    return {
        "message": f"{job.task.id} is proved. Nothing was committed.",
        "task": describe(Board(txn), job.task, job.checkout),
        "passed": judgement.verdict.evidence.passed,
        "evidence": asdict(judgement.verdict.evidence),
        "notes": notes,
        "command": f'todo-flow review {job.root_id} -m "what to look at"'
        if needs_review
        else "todo-flow done",
    }


def _judge(session: Session, txn: Transaction, job: Job, request: Request) -> Judgement:
    """Judge the work as it stands, and then as it will be once the upstream is merged in."""
    clone = session.clone
    if not clone.has_git:
        return _require_proved(judge(session, txn, job, request, None), "")
    set_up(session, job.checkout, job.root_id)
    parents = [clone.head_of(job.checkout)[0]]
    found = checkouts.changes(job.checkout, untracked=True)
    if unfinished(job.checkout) == "merge":
        committable.require_resolved(found, job.checkout)
        parents += clone.ask("rev-parse", "MERGE_HEAD", checkout=job.checkout).split()
    else:
        committable.require_settled(found, job.checkout)
    has_untracked = inspect(session, found, job.checkout, request)
    tree = git.working_tree(Path(job.checkout))
    ours = objects.write_commit(clone, tree, parents, "work")
    judgement = judge(session, txn, job, request, Work(tree, ours, has_untracked=has_untracked))
    _require_proved(judgement, "")
    require_as_inspected(session, found, job.checkout, request, objects.source_id(clone, tree))

    theirs = txn.require_tip(job.upstream)
    fork = clone.fork(ours, theirs)
    if not fork or objects.source_id(clone, fork) == objects.source_id(clone, theirs):
        return judgement
    tree = merging.merged_tree(txn, fork, ours, theirs, merge_subject(job.upstream, job.branch))
    merged = Work(tree, objects.write_commit(clone, tree, [ours, theirs], "work"), False, has_untracked)
    return _require_proved(judge(session, txn, job, request, merged), f"with {job.upstream} merged in, ")


def _require_proved(judgement: Judgement, when: str) -> Judgement:
    if findings := judgement.verdict.findings:
        then = "fix it, then" if judgement.verdict.red else "then"
        raise refusal_for(findings, when, f"{then} run `todo-flow verify`", "todo-flow done")
    return judgement
