"""Find the change to judge, run the rule families that have something to look at, and settle the findings.

This is the hook's path: a family is imported only when there is a file for it to judge.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from todo_lint.check.touched import may_have_matrix, only_touched, touches_backlog, touches_settings
from todo_lint.repo.change import Change
from todo_lint.repo.checkout import Checkout
from todo_lint.repo.commit import place, staged_change
from todo_lint.repo.errors import UsageError
from todo_lint.repo.git import LIST_BRANCHES, GitReader
from todo_lint.repo.settings import Settings
from todo_lint.repo.snapshot import Revision

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.rules.rule import Finding

CHECKS = ("tree", "changelog", "phases")

# A damaged file parses as an empty one, which would set off these rules in the other files.
_NEED_TREE = {"D1", "D4", "D5", "D7", "D8", "D9", "PH5", "M1", "M3"}
_NEED_ARCHIVE = {"I7", "R1", "G3", "PH2", "PH4", "PH5", "M1", "M3"}


def is_other_commit(checkout: Checkout) -> bool:
    """Whether a commit plainly touches no backlog file or setting.

    No TOML is parsed, which would add half to its wait.
    """
    if not checkout.git or not checkout.in_commit or not checkout.keeps_usual_files():
        return False
    change = staged_change(checkout.git, Settings())
    return not touches_backlog(change) and not touches_settings(change)


def find_change(checkout: Checkout, settings: Settings, since: str | None, history: bool) -> Change:
    """Choose what to judge: the index inside a commit, and else the working files. `since` is `--base`."""
    git = checkout.git
    if git and history:
        git.ask_ahead(*LIST_BRANCHES)
    if git and checkout.in_commit and not since:
        if not history:
            return Change(Revision(git, "", settings))
        change = staged_change(git, settings)
        return place(git, change) if touches_backlog(change) else change
    files = checkout.working_files(settings)
    if not git and since:
        raise UsageError("--base needs a git repository", "run it inside one, or leave --base out")
    if not git or not history:
        return Change(files)
    from todo_lint.repo.compare import working_change

    return working_change(git, files, since)


def judge_push(git: GitReader, remote: str | None, lines: str | None) -> list[Finding]:
    """Judge each pushed branch.

    A finding names its branch where the working files are not what was judged.
    """
    from todo_lint.repo.branches import Branches
    from todo_lint.repo.compare import find_pushes, pushed_change

    branches, found = Branches(git), []
    for push in find_pushes(git, branches, remote, lines):
        git.unfetched.clear()
        findings = run_checks(pushed_change(git, branches, push), CHECKS)
        for finding in findings:
            if push.tip != git.commit_id("HEAD"):
                finding.message += f" (on {push.source or push.target})"
        found += findings
    return in_order(found, list(dict.fromkeys(finding.path for finding in found)))


def run_checks(change: Change, checks: Sequence[str] = CHECKS) -> list[Finding]:
    """Run the named checks. Their findings come at the levels that the settings give, in the files' order."""
    weakened = _weakenings(change) if "tree" in checks else []
    if change.in_commit and not touches_backlog(change):
        return weakened
    from todo_lint.rules import files

    paths = [path for path, check in checks_by_file(change).items() if check in checks]
    found = [*files.check_history(change, paths), *files.check_files(change, paths)]
    if "tree" in checks:
        found += _tree_findings(change)
    if "changelog" in checks:
        found += _changelog_findings(change)
    if "phases" in checks:
        found += _plan_findings(change)
    if change.befores and change.git and change.git.unfetched:
        from todo_lint.repo.compare import not_fetched

        alone = Change(change.after, gap=not_fetched(change.git.unfetched))
        # A before that could not be read has passed for an empty one, so no comparison can be trusted.
        if any(before.damage(path) for before in change.befores for path in checks_by_file(change)):
            return run_checks(alone, checks)
        found += files.check_history(alone, paths)
    return _settle(change, _without_cascades(change, found)) + weakened


def checks_by_file(change: Change) -> dict[str, str]:
    """The check that judges each file."""
    settings = change.settings
    return {settings.tree: "tree", **dict.fromkeys(change.changelogs, "changelog"), settings.plan: "phases"}


def check_message(change: Change) -> list[Finding]:
    """Run the M rules. A damaged file is left to the hook that checks the files."""
    from todo_lint.rules import commit_messages

    found = _without_cascades(change, list(commit_messages.check(change)))
    return _settle(change, [finding for finding in found if finding.rule.startswith("M")])


def _tree_findings(change: Change) -> Iterator[Finding]:
    if change.after.text(change.settings.tree) is None:
        return
    from todo_lint.rules import task_tree

    yield from task_tree.check(change)
    if not change.after.tree.is_task_tree:
        return
    from todo_lint.rules import claims

    yield from claims.check(change)
    if change.focus is None or change.focus:
        from todo_lint.rules import advice, commands

        yield from commands.check(change)
        yield from advice.check(change)
    if may_have_matrix(change.after):
        from todo_lint.rules import matrix

        yield from matrix.check(change)
    if change.settings.schema:
        from todo_lint.rules import policy

        yield from policy.check_schema(change)


def _changelog_findings(change: Change) -> Iterator[Finding]:
    settings, snapshots = change.settings, (change.after, *change.befores)
    has_tree = any(files.text(settings.tree) is not None for files in snapshots)
    found: list[Finding] = []
    for path in change.changelogs:
        if not change.after.damage(path) and any(files.text(path) is not None for files in snapshots):
            from todo_lint.rules import changelog

            found += changelog.check(change, path)
    yield from found
    if has_tree and not any(map(change.after.damage, settings.archives)):
        from todo_lint.rules import drains

        yield from drains.check(change, are_releases_refused=any(finding.rule == "C1" for finding in found))


def _plan_findings(change: Change) -> Iterator[Finding]:
    if change.after.text(change.settings.plan) is not None:
        from todo_lint.rules import phase_plan

        yield from phase_plan.check(change)


def _weakenings(change: Change) -> list[Finding]:
    """Run S2. It settles its own level, which the change must not be able to lower."""
    if not touches_settings(change):
        return []
    from todo_lint.rules import policy

    return list(policy.check_weakening(change))


def _without_cascades(change: Change, found: list[Finding]) -> list[Finding]:
    """Replace the findings that may only come from another file's damage with that damage."""
    from todo_lint.rules.files import check_files

    needs = {change.settings.tree: _NEED_TREE} | dict.fromkeys(change.settings.archives, _NEED_ARCHIVE)
    for path, codes in needs.items():
        if any(finding.rule in codes for finding in found) and change.after.damage(path):
            found = [
                *(finding for finding in found if finding.rule not in codes),
                *check_files(change, [path]),
            ]
    return found


def _settle(change: Change, found: list[Finding]) -> list[Finding]:
    """Give each finding its configured level, and leave out those that are not to be shown."""
    for finding in found:
        finding.severity = change.settings.rules.get(finding.rule, finding.severity)
    kept = [finding for finding in found if finding.severity != "off"]
    return in_order(only_touched(change, kept) if change.in_commit else kept, change.settings.files)


def in_order(found: Iterable[Finding], paths: Sequence[str]) -> list[Finding]:
    """Sort the findings by file, line and column, and drop repeats."""
    unique = {
        (finding.path, finding.line, finding.column, finding.rule, finding.message): finding
        for finding in found
    }
    rank = {path: number for number, path in enumerate(paths)}
    return [unique[key] for key in sorted(unique, key=lambda key: (rank.get(key[0], len(rank)), key[:4]))]
