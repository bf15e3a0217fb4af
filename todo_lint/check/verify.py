"""`todo-lint verify`: proving each archive entry that is new in a change."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from todo_lint.check.arrivals import Arrival, Arrivals
from todo_lint.check.project_tests import project_environment
from todo_lint.check.run import in_order
from todo_lint.formats.ids import prefix_of
from todo_lint.formats.markdown import code, code_spans, code_text
from todo_lint.formats.tree.model import OPEN, PLACEHOLDER
from todo_lint.proof import git, wording
from todo_lint.proof.proving import prove
from todo_lint.proof.runs import Site
from todo_lint.proof.verdict import Case, Fault
from todo_lint.proof.verdict import Finding as ProofFinding
from todo_lint.proof.waivers import WAIVABLE
from todo_lint.repo.change import Change
from todo_lint.repo.checkout import settings_at
from todo_lint.repo.git import GitReader, native
from todo_lint.repo.snapshot import Revision
from todo_lint.rules.files import check_files, check_history
from todo_lint.rules.proof import V1, V2
from todo_lint.rules.rule import Finding

_ABOUT_ONE_TASK = frozenset({Fault.NOT_RED, Fault.NO_CHANGE, Fault.CORRECTED})


def verify(reader: GitReader, change: Change, *, is_push: bool = False) -> list[Finding]:
    """Return the findings on a change's new entries. In a push, those that the helper proved here pass."""
    paths = list(change.settings.archives)
    found = [*check_history(change, paths), *check_files(change, paths)]
    if change.befores and not found:
        found += _Verifier(reader, change, is_push).findings()
    # The levels are part of the measure, so the change has no say in them.
    levels = (
        settings_at(reader, change.befores[-1].revision).rules if change.befores else change.settings.rules
    )
    for finding in found:
        finding.severity = levels.get(finding.rule, finding.severity)
    return in_order((finding for finding in found if finding.severity != "off"), paths)


@dataclass
class _Proof:
    standing: list[ProofFinding] = field(default_factory=list)
    waived: list[ProofFinding] = field(default_factory=list)


class _Verifier:
    def __init__(self, reader: GitReader, change: Change, is_push: bool) -> None:
        self._reader, self._change, self._is_push = reader, change, is_push
        self._checkout = Path(reader.top)
        common = self._checkout / native(git.run(self._checkout, "rev-parse", "--git-common-dir"))
        self._common = common.resolve()
        self._working = git.working_tree(self._checkout)
        self._after = (
            git.run(self._checkout, "rev-parse", f"{change.tips[0]}^{{tree}}") if is_push else self._working
        )
        self._history = Arrivals(reader, change, self._after)
        self._all = list(self._history)
        self._arrivals = [arrival for arrival in self._all if not arrival.is_bare_sign_off]

    def findings(self) -> Iterator[Finding]:
        for arrival in self._all:
            entry = arrival.entry
            path = self._change.after.path_of(entry)
            wrong = self._history.wrongly_signed_off(arrival)
            for task in wrong:
                hint = (
                    f"give it back {', '.join(map(code, task.commands))}, and prove it with `todo-flow done`"
                )
                yield V1.at(path, entry.line, f"{task.id} is signed off, but it had a command", hint)
            if wrong or arrival.is_bare_sign_off:
                continue
            if not self._case(arrival).checks:
                hint = "name the commands that prove it after `Validated:`"
                yield V1.at(path, entry.line, f"{entry.id} has no command to prove it", hint)
                continue
            proof = self._prove_as_it_arrives(arrival)
            for finding in proof.standing:
                yield V1.at(path, entry.line, f"{entry.id}: {wording.found(finding)}", _hint(finding))
            if entry.waived:
                aside = "; ".join(map(wording.found, proof.waived))
                hint = f"judge the reason{f' for this: {aside}' if aside else ''}"
                yield V2.at(path, entry.line, f"{entry.id} is waived: {entry.waived}", hint)

    def _prove_as_it_arrives(self, arrival: Arrival) -> _Proof:
        """Prove an entry. A branch lands as a whole, so its later commits count, for better and for worse."""
        at_tip = self._history.at_tip(arrival)
        if not at_tip:
            return self._prove(arrival)
        later = [other for other in self._arrivals if not self._history.came_by(other, arrival.commit)]
        if not later:
            return self._prove(at_tip)
        proof = self._prove(arrival)
        if proof.standing:
            made_good = self._prove(at_tip)
            return proof if made_good.standing else made_good
        # The later entries answer for the regression, and one with a waiver for what it took away.
        if not any(other.entry.waived for other in later) and not self._is_proved(arrival):
            checks_alone = Case(self._case(at_tip).checks, None, work=at_tip.commit)
            proof.standing += prove(checks_alone, self._site(at_tip)).findings
        return proof

    def _case(self, arrival: Arrival) -> Case:
        """Take the commands from the task as it stood, and the rest of the measure from the base."""
        entry, task = arrival.entry, arrival.task
        base = Revision(self._reader, arrival.start, settings_at(self._reader, arrival.start))
        planned = base.tree.by_id.get(entry.id or "")
        own = task.commands if task and task.commands and not entry.signed_off else entry.validated
        # After a squash, only the entry knows of a check that was corrected on the branch.
        if entry.waived and entry.validated:
            own = entry.validated
        elif task and task.branch and task.marker == OPEN:
            own = (*own, *entry.validated)
        # A child that was taken out of the tree, and yet is archived with it, has its check from the base.
        tasks = {
            child.id: child
            for root in filter(None, (planned, task))
            for child in root.subtree()
            if child.parent and (root is task or (child.id in entry.includes and child.has_check))
        }
        children = (child for child in tasks.values() if child.id not in entry.dropped)
        below = [command for child in children for command in child.commands]
        regression = (task and task.regression) or base.test_command
        # After a squash the task is the base's copy, and only a waiver tells which commands were replaced.
        if entry.waived and task and task.marker == OPEN:
            olds = _replaced_in(entry.waived)
            below = [command for command in below if not any(_is_part(command, old) for old in olds)]
            if regression in olds:
                now = Revision(self._reader, arrival.commit, settings_at(self._reader, arrival.commit))
                if now.test_command != regression:
                    regression = now.test_command
                # If it was a check too, the waiver may mean that one, so it still runs.
                elif not any(regression in member.commands for member in task.subtree()):
                    regression = None
        checks = tuple(dict.fromkeys((*own, *below, *arrival.child_checks)))
        planned_regression = (planned.regression or base.test_command) if planned else regression
        return Case(
            checks,
            regression,
            arrival.start,
            arrival.commit,
            needs_red=prefix_of(entry.id or "") in ("FEAT", "FIX"),
            is_leaf=not (entry.includes or (task and task.children)),
            replaced=tuple(
                command
                for command in (planned.commands if planned else ())
                if command not in (*checks, PLACEHOLDER)
            ),
            replaced_regression=planned_regression if planned_regression != regression else None,
            is_corrected=True,
        )

    def _prove(self, arrival: Arrival) -> _Proof:
        """Prove an entry at one commit, and set aside what is waived."""
        proof = _Proof()
        if self._is_proved(arrival):
            return proof
        case, site = self._case(arrival), self._site(arrival)
        found = prove(case, site).findings
        # An entry that was typed may lack the checks of children that a squash erased. Their tests count.
        known = {task.id for task in arrival.task.subtree()} if arrival.task else set()
        is_not_red = any(finding.fault is Fault.NOT_RED for finding in found)
        lacks_checks = not arrival.child_checks and not known.issuperset(arrival.entry.includes)
        if is_not_red and case.regression and lacks_checks:
            found = prove(replace(case, checks=(*case.checks, case.regression)), site).findings
        waivable = self._waivable(arrival)
        for finding in found:
            (proof.waived if finding.fault in waivable else proof.standing).append(finding)
        return proof

    def _waivable(self, arrival: Arrival) -> frozenset[Fault]:
        """Return what an entry's waiver sets aside, or that of another whose work is proved with it."""
        if arrival.entry.waived:
            return WAIVABLE
        if any(other.entry.waived and self._history.comes_with(other, arrival) for other in self._arrivals):
            return WAIVABLE - _ABOUT_ONE_TASK
        return frozenset()

    def _is_proved(self, arrival: Arrival) -> bool:
        site = self._site(arrival)
        return self._is_push and site.memory.is_proved(arrival.entry.text, site.source_of(arrival.commit))

    def _site(self, arrival: Arrival) -> Site:
        is_linked = (self._checkout / ".git").is_file() and self._common.name == ".git"
        site = Site(
            self._checkout,
            self._common.parent if is_linked else self._checkout,
            self._common / "todo",
            self._reader,
            settings_at(self._reader, arrival.start),
            project_environment(),
            f"{arrival.entry.id}-verify",
        )
        return replace(site, holds_work=site.source_of(arrival.commit) == site.source_of(self._working))


def _replaced_in(waiver: str) -> list[str]:
    """Return the checks and the regression whose correction a waiver records."""
    spans = code_spans(waiver)
    return [
        code_text(waiver[start:stop]) for start, stop in spans if waiver.startswith(" was replaced", stop)
    ]


def _is_part(command: str, check: str) -> bool:
    return f" && {command} && " in f" && {check} && "


def _hint(finding: ProofFinding) -> str:
    parts = [wording.mend(finding), *wording.pointers(finding)]
    if finding.fault in WAIVABLE:
        parts.append("if that cannot be, end the entry with `Waived: reason.`, which people will read")
    return "; ".join(parts)
