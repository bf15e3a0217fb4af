"""Which baseline a task is judged by. It is read from commits, as the agent under test can edit its State."""

from __future__ import annotations

from todo_lint.flow.verify.baseline import Baseline, key_of, recall
from todo_lint.formats.tree.model import ACTIVE
from todo_lint.store import objects

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.store.view import View

FEWER_TESTS, RESULT = "Fewer-tests", "Result"  # commit trailers


def last_start(view: View, task_id: str, branch: str) -> tuple[str | None, Baseline | None]:
    """The commit that last started the task on this branch, and its baseline. `task_id` is a pattern."""
    pattern = f"--grep=^chore\\(backlog\\): (start|resume) {task_id}$"
    layout = "--format=%H %s %(trailers:key=Passing,valueonly,separator=%x20)"
    span = f"{view.require_tip(view.base)}..{view.require_tip(branch)}"
    for row in view.clone.ask(
        "log", "--topo-order", "--extended-regexp", pattern, layout, span, "--"
    ).splitlines():
        commit, _, _, started, *passed = row.split()
        task = view.at(commit).tree.by_id.get(started)
        if task and task.marker == ACTIVE:
            text = task.state.get("baseline")
            return commit, Baseline(text, int(passed[0]) if passed else 0) if text else None
    return None, None


def as_of_now(view: View, known: Baseline, start: str, branch: str, command: str) -> Baseline:
    """A start's baseline, after the removals accepted since and what merges of the base brought."""
    base, tip = view.require_tip(view.base), view.require_tip(branch)
    if tip == start:
        return known
    commit, accepted = _trailer(view, f"{FEWER_TESTS}: ", tip, f"^{start}", f"^{base}")
    if (count := accepted.removesuffix(")").rpartition(" to ")[2]).isdecimal():
        start, known = commit, Baseline.counting(known.failures, int(count))
    first, last = (view.clone.fork(one, base) for one in (start, tip))
    if not first or not last or first == last:
        return known
    then = _result_at(view, first, command) or known
    now = _result_at(view, last, command, since=first)
    return known.moved(then, now) if now else known


def resumed(view: View, task_id: str, branch: str, command: str) -> Baseline | None:
    start, known = last_start(view, task_id, branch)
    return as_of_now(view, known, start, branch, command) if start and known else None


def trusted(view: View, root_id: str, branch: str, command: str, measured: Baseline) -> Baseline | None:
    """Unverified work on the branch must not pass for the starting point, with its failures and deletions."""
    clone = view.clone
    if not clone.has_git:
        return measured
    tip = view.require_tip(branch)
    fork = clone.fork(tip, view.require_tip(view.base)) or tip
    if fork == tip or objects.source_id(clone, tip) in (
        objects.source_id(clone, fork),
        clone.recall("trusted", root_id),
    ):
        return measured
    earlier = resumed(view, f"{root_id}[.0-9]*", branch, command) or _result_at(view, fork, command)
    return measured.no_looser_than(earlier)


def result_trailer(source: str, command: str, result: Baseline) -> str:
    """Tells other clones how the regression stands once this source lands."""
    return f"{RESULT}: {key_of(source, command)} {result}"


def _result_at(view: View, commit: str, command: str, since: str | None = None) -> Baseline | None:
    source = objects.source_id(view.clone, commit)
    known = recall(view.clone, source, command)
    if known or not since:
        return known
    _, stored = _trailer(view, f"{RESULT}: {key_of(source, command)} ", commit, f"^{since}")
    return Baseline.parse(stored) if stored.partition(" ")[0].isdecimal() else None


def _trailer(view: View, lead: str, *revisions: str) -> tuple[str, str]:
    """The newest commit with a line that starts so, and the rest of the line."""
    found = view.clone.ask(
        "log", "-1", "--topo-order", "--basic-regexp", f"--grep=^{lead}", "--format=%H%n%B", *revisions, "--"
    )
    return found.partition("\n")[0], found.partition(f"\n{lead}")[2].partition("\n")[0]
