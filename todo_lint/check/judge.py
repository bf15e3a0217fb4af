"""The three occasions on which `todo-lint` judges: the files, a push, and a commit message."""

from __future__ import annotations

from todo_lint.check.run import CHECKS, check_message, in_order, run_checks
from todo_lint.check.touched import touches_backlog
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

_SCISSORS = " ------------------------ >8 ------------------------"


def is_other_commit(checkout: Checkout) -> bool:
    """A commit that plainly touches no backlog file. Loading the TOML parser would add half to its wait."""
    git = checkout.git
    return bool(
        git
        and checkout.in_commit
        and checkout.keeps_usual_files()
        and not touches_backlog(staged_change(git, Settings()))
    )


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


def judge_message(checkout: Checkout, path: str, text: str) -> list[Finding]:
    git, settings = checkout.git, checkout.settings()
    lines = stored_lines(text, _comment_mark(git, text))
    change = place(git, staged_change(git, settings)) if git else Change(checkout.working_files(settings))
    change.message = "\n".join(lines.values())
    findings, numbers = check_message(change), list(lines)
    for finding in findings:
        finding.path, finding.line = path, numbers[finding.line - 1]
    return findings


def stored_lines(text: str, mark: str = "#") -> dict[int, str]:
    """The lines of a message that git will keep, by their number in the file."""
    kept = {}
    for number, line in enumerate(map(str.rstrip, text.removeprefix("\ufeff").split("\n")), 1):
        if line.endswith(_SCISSORS):
            break
        if not line.startswith(mark):
            kept[number] = line
    return kept


def _comment_mark(git: GitReader | None, text: str) -> str:
    """The setting costs a process, and matters only where a comment could pass for the subject."""
    mark = git.ask("config", "core.commentChar") if git and not text.lstrip()[:1].isalnum() else None
    return mark if mark and mark != "auto" else "#"
