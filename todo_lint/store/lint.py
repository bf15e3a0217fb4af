"""The checker, run in process on everything a transaction writes."""

from __future__ import annotations

from operator import attrgetter

from todo_lint.check.run import CHECKS, run_checks
from todo_lint.repo.change import Change
from todo_lint.rules.rule import ERROR
from todo_lint.store.errors import Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection

    from todo_lint.formats.tree.model import Tree
    from todo_lint.rules.rule import Finding

_SHOWN = 5
_WORDING = attrgetter("title", "complexity", "criteria", "commands", "regression", "ref", "lane")


def require_clean(change: Change, paths: Collection[str]) -> list[Finding]:
    """Refuse a change that leaves errors in these files, unless it mends some. Returns the warnings."""
    checks = [check for check, path in zip(CHECKS, change.settings.files, strict=True) if path in paths]
    if change.befores:
        change.focus = _rewritten(change.befores[0].tree, change.after.tree)
    findings = run_checks(change, checks)
    errors = [finding for finding in findings if finding.severity == ERROR]
    if errors and not _only_mends(change, checks, errors):
        lines = [f"{one.path}:{one.line}: {one.rule} {one.message}" for one in errors[:_SHOWN]]
        raise Refusal("the backlog would not pass todo-lint: " + "\n  ".join(lines), errors[0].hint)
    return [finding for finding in findings if finding.severity != ERROR]


def _rewritten(before: Tree, after: Tree) -> set[str]:
    """The tasks with more changed than their state. Only their commands and links need judging again."""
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
    old = {(one.rule, one.message) for one in run_checks(before, checks) if one.severity == ERROR}
    return {(one.rule, one.message) for one in errors} < old
