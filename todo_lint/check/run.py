"""Run the rule families that have something to look at, and settle what is reported."""

from __future__ import annotations

import sys

from todo_lint.check.touched import may_have_matrix, only_touched, touches_backlog, touches_settings
from todo_lint.repo.change import Change

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence

    from todo_lint.rules.rule import Finding

CHECKS = ("tree", "changelog", "phases")

# A damaged file parses as an empty one, which would set off these rules in the other files.
_NEED_TREE = {"D1", "D4", "D5", "D7", "D8", "D9", "PH5", "M1", "M3"}
_NEED_CHANGELOG = {"I7", "R1", "G3", "PH2", "PH4", "PH5", "M1", "M3"}


def run_checks(change: Change, checks: Sequence[str] = CHECKS) -> list[Finding]:
    """The findings of the named checks, at the levels that the settings give, in the files' order."""
    # This family settles its own level, which the change must not be able to lower.
    weakened = list(_run("weakening", change)) if "tree" in checks and touches_settings(change) else []
    if change.in_commit and not touches_backlog(change):
        return weakened
    from todo_lint.rules import files

    paths = [path for check, path in zip(CHECKS, change.settings.files, strict=True) if check in checks]
    found = [*files.check_history(change, paths), *files.check_files(change, paths)]
    for family in _families(change, checks):
        found += _run(family, change)
    if change.befores and change.git and change.git.unfetched:
        from todo_lint.repo.gaps import not_fetched

        alone = Change(change.after, gap=not_fetched(change.git.unfetched))
        # A before that could not be read has passed for an empty one, so no comparison can be trusted.
        if any(before.damage(path) for before in change.befores for path in change.settings.files):
            return run_checks(alone, checks)
        found += files.check_history(alone, paths)
    return _settle(change, _without_cascades(change, found)) + weakened


def check_message(change: Change) -> list[Finding]:
    """The M rules. A damaged file is left to the hook that checks the files."""
    found = _without_cascades(change, list(_run("messages", change)))
    return _settle(change, [finding for finding in found if finding.rule.startswith("M")])


def _families(change: Change, checks: Sequence[str]) -> Iterator[str]:
    after, settings = change.after, change.settings
    if "tree" in checks and after.text(settings.tree) is not None:
        yield "shape"
        if after.tree.is_task_tree:
            yield from ("integrity", "claims")
            if change.focus is None or change.focus:
                yield from ("commands", "advice")
            if may_have_matrix(after):
                yield "matrix"
            if settings.schema:
                yield "policy"
    if "changelog" in checks and not after.damage(settings.changelog):
        snapshots = (after, *change.befores)
        has_tree = any(files.text(settings.tree) is not None for files in snapshots)
        if has_tree or any(files.text(settings.changelog) is not None for files in snapshots):
            yield "releases"
        if has_tree:
            yield "drains"
    if "phases" in checks and after.text(settings.plan) is not None:
        yield "phases"


def _run(family: str, change: Change) -> Iterable[Finding]:
    name = f"todo_lint.rules.{family}"
    __import__(name)  # importlib itself would be one more import
    found: Iterable[Finding] = sys.modules[name].check(change)
    return found


def _without_cascades(change: Change, found: list[Finding]) -> list[Finding]:
    """Where a finding may only come from another file's damage, the damage is reported in its place."""
    from todo_lint.rules.files import check_files

    for path, codes in ((change.settings.tree, _NEED_TREE), (change.settings.changelog, _NEED_CHANGELOG)):
        if any(finding.rule in codes for finding in found) and change.after.damage(path):
            found = [*(one for one in found if one.rule not in codes), *check_files(change, [path])]
    return found


def _settle(change: Change, found: list[Finding]) -> list[Finding]:
    for finding in found:
        finding.severity = change.settings.rules.get(finding.rule, finding.severity)
    kept = [finding for finding in found if finding.severity != "off"]
    return in_order(only_touched(change, kept) if change.in_commit else kept, change.settings.files)


def in_order(found: Iterable[Finding], paths: Sequence[str]) -> list[Finding]:
    """Each finding once, by file, line and column."""
    unique = {(one.path, one.line, one.column, one.rule, one.message): one for one in found}
    rank = {path: number for number, path in enumerate(paths)}
    return [unique[key] for key in sorted(unique, key=lambda key: (rank.get(key[0], len(rank)), key[:4]))]
