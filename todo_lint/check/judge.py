"""What `todo-lint` judges when it is run on the files, and when it is run on a push."""

from __future__ import annotations

from todo_lint.check.run import CHECKS, in_order, run_checks
from todo_lint.check.touched import touches_backlog, touches_settings
from todo_lint.repo.change import Change
from todo_lint.repo.commit import place, staged_change
from todo_lint.repo.errors import UsageError
from todo_lint.repo.settings import Settings
from todo_lint.repo.snapshot import Revision

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.repo.checkout import Checkout
    from todo_lint.repo.git import GitReader
    from todo_lint.rules.rule import Finding


def is_other_commit(checkout: Checkout) -> bool:
    """A commit that plainly touches no backlog file or setting. Parsing TOML would add half to its wait."""
    if not checkout.git or not checkout.in_commit or not checkout.keeps_usual_files():
        return False
    change = staged_change(checkout.git, Settings())
    return not touches_backlog(change) and not touches_settings(change)


def find_change(checkout: Checkout, settings: Settings, since: str | None, history: bool) -> Change:
    git = checkout.git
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
    """A finding names its branch where the working files are not what was judged."""
    from todo_lint.repo.branches import Branches
    from todo_lint.repo.push import find_pushes, pushed_change

    branches, found = Branches(git), []
    for push in find_pushes(git, branches, remote, lines):
        git.unfetched.clear()
        findings = run_checks(pushed_change(git, branches, push), CHECKS)
        for finding in findings:
            if push.tip != git.commit_id("HEAD"):
                finding.message += f" (on {push.source or push.target})"
        found += findings
    return in_order(found, list(dict.fromkeys(finding.path for finding in found)))
