"""`todo-lint message`: a commit message as git will store it, judged against what is staged."""

from __future__ import annotations

import os

from todo_lint.check.run import check_message
from todo_lint.formats.text import BOM
from todo_lint.repo.change import Change
from todo_lint.repo.checkout import Checkout
from todo_lint.repo.commit import place, staged_change
from todo_lint.repo.errors import UsageError
from todo_lint.repo.snapshot import MAX_BYTES
from todo_lint.rules.rule import Finding

_SCISSORS = " ------------------------ >8 ------------------------"
_NAME_THE_FILE = "name the file that holds the commit message"


def judge_message(checkout: Checkout, path: str | None) -> list[Finding]:
    """Run the M rules on the message in a file, and place their findings on its lines."""
    path = path or _withheld_file(checkout)
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            text = file.read(MAX_BYTES)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}", _NAME_THE_FILE) from None
    git, settings = checkout.git, checkout.settings()
    lines = stored_lines(text, _comment_mark(checkout, text))
    change = place(git, staged_change(git, settings)) if git else Change(checkout.working_files(settings))
    change.message = "\n".join(lines.values())
    findings, numbers = check_message(change), list(lines)
    for finding in findings:
        finding.path, finding.line = path, numbers[finding.line - 1]
    return findings


def stored_lines(text: str, mark: str | None = "#") -> dict[int, str]:
    """The lines of a message that git will keep, by their number in the file."""
    kept = {}
    for number, line in enumerate(map(str.rstrip, text.removeprefix(BOM).split("\n")), 1):
        if line.endswith(_SCISSORS):
            break
        if not (mark and line.startswith(mark)):
            kept[number] = line
    return kept


def _comment_mark(checkout: Checkout, text: str) -> str | None:
    """Find what starts a comment line, or None where git keeps them.

    Git's settings cost a process, and matter only where a comment could pass for the subject.
    """
    if not checkout.git or text.lstrip()[:1].isalnum():
        return "#"
    rows = checkout.git.ask("config", "--get-regexp", r"^(core\.comment(char|string)|commit\.cleanup)$") or ""
    pairs = (row.partition(" ") for row in rows.split("\n"))
    config = {key.replace("string", "char"): value for key, _, value in pairs}  # two names, and the last wins
    # Git keeps the comments of a message that no editor saw, as in `git commit -m "#12 Mend it"`.
    is_unedited = checkout.in_commit and os.environ.get("GIT_EDITOR") == ":"
    if is_unedited and config.get("commit.cleanup") != "strip":
        return None
    mark = config.get("core.commentchar", "auto")
    return "#" if mark == "auto" else mark


def _withheld_file(checkout: Checkout) -> str:
    """Find git's own message file, for a hook that was given none.

    A top-level `files` or `exclude` in pre-commit's config keeps the message's file from the hook.
    """
    git = checkout.git if os.environ.get("PRE_COMMIT") else None
    paths = git and git.ask("rev-parse", "--git-path", "COMMIT_EDITMSG", "--git-path", "MERGE_MSG")
    if written := list(filter(os.path.exists, (paths or "").split("\n"))):
        return max(written, key=os.path.getmtime)
    raise UsageError("message needs a FILE", _NAME_THE_FILE)
