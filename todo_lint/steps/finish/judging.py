"""Putting a job's work to `proof`, and applying the waivers to what that finds."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import chain

from todo_lint.formats.ids import prefix_of
from todo_lint.proof import wording
from todo_lint.proof.memory import Baseline
from todo_lint.proof.proving import prove
from todo_lint.proof.results import Result, Summary
from todo_lint.proof.runs import Site
from todo_lint.proof.verdict import Case, Fault, Finding, Verdict
from todo_lint.proof.waivers import LOST_TESTS, RECORDED, WAIVABLE, Waiver, set_aside
from todo_lint.repo.snapshot import Folder
from todo_lint.steps.describe import regression_of
from todo_lint.steps.finish.job import Job
from todo_lint.steps.finish.manual import require_no_source, require_sign_off
from todo_lint.steps.finish.records import Record, Records
from todo_lint.steps.session import Session
from todo_lint.steps.site import site_for
from todo_lint.steps.start_commit import start_of, verified_part
from todo_lint.store.errors import Refusal, VerificationFailed
from todo_lint.store.suggestions import WAIVE, Hint, Suggestion, hint_from
from todo_lint.store.transaction import Transaction

_TYPE = re.compile(r"([a-z]+)(\([^()]*\))?!?: ")
UNTRACKED = Waiver("verified beside files that are not committed (--ignore-untracked)")


@dataclass(frozen=True)
class Request:
    """What the caller of `done`, `review` or `verify` said."""

    subject: str | None = None
    waive: str | None = None
    fewer_tests: str | None = None
    ignore_untracked: bool = False
    signed_off: str | None = None

    def __post_init__(self) -> None:
        if any(reason is not None and not reason.strip() for reason in (self.waive, self.fewer_tests)):
            raise Refusal("a waiver needs a reason", "say why, in words that a reviewer can judge")


@dataclass(frozen=True)
class Candidate:
    """The work that is to be judged, as git holds it."""

    tree: str
    tip: str  # the newest commit under it
    is_checked_out: bool = True
    has_untracked: bool = False  # files that the tests see, and the tree lacks


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict  # with the findings that no waiver sets aside
    record: Record
    site: Site


def judge(
    session: Session,
    txn: Transaction,
    job: Job,
    request: Request,
    candidate: Candidate | None,
    adapt: Callable[[Site], Site] = lambda site: site,
) -> Judgement:
    """Prove the work. Without commits there is no candidate, only the files.

    Raises Refusal for a task that cannot be run.
    """
    task = job.task
    site = replace(
        site_for(session, txn, job.checkout, task.id), holds_work=not candidate or candidate.is_checked_out
    )
    site, records = adapt(site), Records(txn, task, job.branch)
    signed_off = request.signed_off or (records.own.signed_off if records.own and task.is_manual else None)
    require_sign_off(task, signed_off, txn.files, txn.backlog.committed(txn.base))
    if signed_off and candidate:
        require_no_source(txn, job, candidate.tree, candidate.tip)
    verdict = prove(_case(txn, site, job, request, candidate, records), site) if job.commands else Verdict()
    for finding in verdict.findings:
        if finding.fault is Fault.FORBIDDEN:
            raise Refusal(wording.found(finding), hint_from(wording.mend(finding)))

    inherited = [waiver for record in records.of_descendants.values() for waiver in record.waivers]
    earlier = records.own.waivers if records.own else ()
    verdict.findings, used = set_aside(verdict.findings, [*inherited, *earlier])
    new = _new_waivers(verdict.findings, request, records)
    verdict.findings, _ = set_aside(verdict.findings, new)
    untracked = [UNTRACKED] if candidate and candidate.has_untracked else []
    waivers = tuple(dict.fromkeys([*inherited, *used, *new, *untracked]))
    evidence = verdict.evidence
    evidence.waived = list(dict.fromkeys(waiver.reason for waiver in waivers))
    was_red = bool(evidence.red_checks or evidence.not_seen_red) or _was_red(records)
    below = (
        wording.lines_for_parent(child.task_id, child.evidence) for child in records.of_descendants.values()
    )
    lines = (*chain.from_iterable(below), *wording.evidence_lines(evidence))
    lines += (wording.sign_off(signed_off),) if signed_off else ()
    record = Record(task.id, " && ".join(task.commands), lines, waivers, was_red, signed_off)
    return Judgement(verdict, record, site)


def refusal_for(findings: list[Finding], when: str, then: Hint, waive: Suggestion) -> VerificationFailed:
    """Say what was found, how to mend it, what to run `then`, and last the command that can waive it."""
    lines = []
    for finding in findings:
        details = [*wording.output_of(finding), *wording.pointers(finding)]
        lines.append("\n  ".join([wording.found(finding), *details]))
    mends = "; ".join(dict.fromkeys(map(wording.mend, findings)))
    hint = then if findings[0].fault is Fault.RED else (hint_from(mends), "; ", then)
    if all(finding.fault in WAIVABLE for finding in findings):
        clause = ". Failing that, {} puts a reason in the changelog that people will read"
        hint = hint, waive.plus(WAIVE).within(clause)
    refusal = VerificationFailed(when + "\n".join(lines), hint)
    refusal.summary = when + "; ".join(map(wording.found, findings))
    return refusal


def try_again(verdict: Verdict, command: Suggestion) -> Hint:
    return ("fix it", command.within(", then run {}")) if verdict.red else command.within("then run {}")


def _case(
    txn: Transaction, site: Site, job: Job, request: Request, candidate: Candidate | None, records: Records
) -> Case:
    task, replaced = job.task, records.replaced()
    # Only where the base has no test command does the work's own count, or one that is not committed yet.
    typed = (Folder(path, txn.settings).test_command for path in (job.checkout, txn.clone.home))
    regression = regression_of(task, txn.files) or next(filter(None, typed), None)
    kind = _TYPE.match((request.subject or "").strip())
    is_exempt = bool(task.parent and kind and kind[1] not in ("feat", "fix")) or _was_red(records)
    case = Case(
        job.commands,
        regression,
        baseline=site.memory.baseline(task.id, regression) if regression else None,
        needs_red=prefix_of(task.id) in ("FEAT", "FIX") and not is_exempt,
        is_leaf=not task.children,
        replaced=replaced.checks,
        replaced_regression=replaced.regression,
        is_corrected=replaced.is_corrected,
    )
    if not candidate:
        return replace(case, baseline=case.baseline or _stated_baseline(job, regression))
    verified = verified_part(txn, task, candidate.tip) if task.children else None
    return replace(case, start=start_of(txn, task, candidate.tip), work=candidate.tree, verified=verified)


def _stated_baseline(job: Job, regression: str | None) -> Baseline | None:
    """Return the count in State, for when nothing else is known of the start."""
    count, _, word = job.task.state.get("baseline", "").partition(" ")
    if not regression or word != "passing":
        return None
    return Baseline(None, Result(regression, 0, summary=Summary(int(count), 0), finished=True))


def _was_red(records: Records) -> bool:
    return any(record.was_red for record in records.of_descendants.values())


def _new_waivers(findings: list[Finding], request: Request, records: Records) -> list[Waiver]:
    """Give each finding to the narrowest reason that there is for it."""
    by_reason: dict[str, list[Finding]] = {}
    for finding in findings:
        reason = request.waive if finding.fault in WAIVABLE else None
        if finding.fault in LOST_TESTS:
            reason = request.fewer_tests or reason or records.fewer_tests
        elif finding.fault in RECORDED:
            reason = wording.found(finding) + (f": {reason}" if reason else "")
        if reason:
            by_reason.setdefault(reason, []).append(finding)
    return [Waiver.of(reason, covered) for reason, covered in by_reason.items()]
