"""What each command of `todo-lint` does. Every hook loads this module, so a command imports its own needs."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping, Sequence

from todo_lint.check.run import CHECKS, find_change, is_other_commit, judge_push, run_checks
from todo_lint.cli.terminal import completion, prepare_streams, write
from todo_lint.repo.change import Change
from todo_lint.repo.checkout import Checkout, point_at
from todo_lint.repo.errors import Gap, UsageError
from todo_lint.repo.git import TEXT_CHECK, on_disk
from todo_lint.repo.snapshot import Revision

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.rules.rule import Finding


# The commands that hooks call, with the positional arguments that git and pre-commit give them.
_HOOK_CALLS = {
    "tree": ["path"],
    "changelog": ["path"],
    "phases": ["path"],
    "push": ["remote", "url"],
    "tests": ["remote", "url"],
    "message": ["file"],
}


class Arguments:
    """Every argument of the command line, with its default."""

    command: str | None = None
    path: str | None = None
    base: str | None = None
    no_history = fix = strict = False
    format = "text"
    remote: str | None = None
    url: str | None = None
    rule: str | None = None
    file: str | None = None
    name = shell = ""

    def __init__(self, given: Mapping[str, object]) -> None:
        vars(self).update(given)


def run(words: list[str]) -> int:
    """Run the command that the words name, and return the exit status."""
    prepare_streams()
    try:
        arguments = _parse(words)
    finally:
        write("")  # --help prints and exits from inside the parser
    if os.environ.get(TEXT_CHECK) and arguments.command in (None, *_HOOK_CALLS):
        return 0  # the commit only carries a text to the user's scanners
    match arguments.command:
        case "push":
            return _report(_push(arguments), arguments)
        case "message":
            return _report(_message(arguments), arguments)
        case "tests":
            return _tests(arguments)
        case "verify":
            return _report(_verify(arguments), arguments)
        case "explain":
            from todo_lint.cli.explain import explain

            write(explain(arguments.rule))
        case "export":
            from todo_lint.cli.export import export

            return export()
        case "schema":
            from todo_lint.cli.export import schema

            return schema(arguments.name)
        case "completion":
            from todo_lint.cli.lint_arguments import build_parser

            write(completion(build_parser(), arguments.shell) + "\n")
        case None | "tree" | "changelog" | "phases":
            return _report(_files(arguments), arguments)
        case _:
            raise UsageError(f"{arguments.command} takes no arguments or flags", "leave them out")
    return 0


def _parse(words: list[str]) -> Arguments:
    """Read a hook's own call directly, since argparse is slow to load, and anything else through argparse."""
    if not words:
        return Arguments({})
    command, *values = words
    names = _HOOK_CALLS.get(command)
    if names and len(values) <= len(names) and not any(value.startswith("-") for value in values):
        return Arguments({"command": command, **dict(zip(names, values, strict=False))})
    from todo_lint.cli.lint_arguments import parse

    return Arguments(parse(words))


def _files(arguments: Arguments) -> list[Finding]:
    """Run the checks on the files, mending them first under `--fix`."""
    checks = [arguments.command] if arguments.command else CHECKS
    with Checkout(arguments.path) as checkout:
        is_plain = not (checkout.path or arguments.base or arguments.no_history or arguments.fix)
        if is_plain and is_other_commit(checkout):
            return []
        settings, path = checkout.settings(), checkout.path
        is_other_file = path not in settings.files
        if path:
            if os.path.isdir(os.path.join(checkout.top, path)):
                raise UsageError(f"{arguments.path} is a folder", "name the file in it")
            point_at(settings, "plan" if arguments.command == "phases" else checks[0], path)
        change = find_change(checkout, settings, arguments.base, history=not arguments.no_history)
        # A mistyped path must not pass. A commit may be on a branch that does not have the file yet.
        sides = (change.after, *change.befores)
        if path and is_other_file and not checkout.in_commit and not any(side.exists(path) for side in sides):
            raise UsageError(f"{arguments.path} does not exist", "check the path")
        _show_caveats(change.caveats)
        found = run_checks(change, checks)
        # In a commit the index is judged, and the working files may need mending though it does not.
        if arguments.fix and (checkout.in_commit or any(finding.fix for finding in found)):
            fixed = _fixed(checkout, change, checks)
            return found if fixed is change else run_checks(fixed, checks)
        return found


def _fixed(checkout: Checkout, change: Change, checks: Sequence[str]) -> Change:
    """Mend the working files, and return what is left to judge."""
    from todo_lint.check.fix import fix_files

    fixed = fix_files(change, checkout.working_files(change.settings), checks)
    if not fixed:
        return change
    from todo_lint.repo.writing import sweep_drafts

    for path in fixed:
        sweep_drafts(on_disk(checkout.top, path))
    if isinstance(change.after, Revision):  # the index is still what is judged
        print(f"todo-lint: fixed {', '.join(fixed)}; `git add` and commit again", file=sys.stderr)
        return change
    return change.with_after(checkout.working_files(change.settings))


def _push(arguments: Arguments) -> list[Finding]:
    from todo_lint.repo.compare import gits_lines, is_under_lefthook, no_pushed_branches

    with Checkout() as checkout:
        if not checkout.git:
            raise UsageError("push needs a git repository", "run it from a pre-push hook")
        text = _hook_input()
        lines = gits_lines(checkout.git, text, arguments.url)
        if text == "" and lines is None and is_under_lefthook(checkout.git):
            _show_caveats([no_pushed_branches()])
        return judge_push(checkout.git, arguments.remote, lines)


def _message(arguments: Arguments) -> list[Finding]:
    from todo_lint.check.message import judge_message

    with Checkout() as checkout:
        return judge_message(checkout, arguments.file)


def _verify(arguments: Arguments) -> list[Finding]:
    """Prove the new archive entries: as a pre-push hook those that are pushed, and otherwise those that
    `todo-lint` would judge.
    """
    import signal

    from todo_lint.check.verify import verify
    from todo_lint.repo.branches import Branches
    from todo_lint.repo.compare import find_pushes, gits_lines, pushed_change, working_change

    # So that a command under verification is ended with us.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with Checkout() as checkout:
        git = checkout.git
        if not git:
            raise UsageError("verify needs a git repository", "run it inside one")
        if arguments.base or not (arguments.remote or os.environ.get("PRE_COMMIT_REMOTE_NAME")):
            change = working_change(git, checkout.working_files(checkout.settings()), arguments.base)
            _show_caveats(change.caveats)
            return verify(git, change)
        branches = Branches(git)
        lines = gits_lines(git, _hook_input(patience=0.2), arguments.url)
        pushes = find_pushes(git, branches, arguments.remote, lines)
        changes = (pushed_change(git, branches, push) for push in pushes)
        return [finding for change in changes for finding in verify(git, change, is_push=True)]


def _tests(arguments: Arguments) -> int:
    from todo_lint.check.project_tests import run_tests
    from todo_lint.repo.branches import Branches
    from todo_lint.repo.compare import find_pushes, gits_lines

    with Checkout() as checkout:
        git, files = checkout.git, checkout.working_files(checkout.settings())
        if git and (head := git.commit_id("HEAD")):
            lines = gits_lines(git, _hook_input(patience=0.2), arguments.url)
            for push in find_pushes(git, Branches(git), arguments.remote, lines):
                if push.tip != head:
                    name = push.source or push.target
                    write(f"todo-lint: the pushed tip of {name} is not HEAD; testing the working files\n")
        status = run_tests(files)
    if status:
        print(f"todo-lint: the test command failed with status {status}", file=sys.stderr)
    return int(status != 0)


def _hook_input(patience: float | None = None) -> str | None:
    """Read what git wrote to a pre-push hook. None where there is a person, or nobody, at the other end."""
    if sys.stdin is None or sys.stdin.isatty():
        return None
    if patience and os.name == "posix":  # Windows cannot wait on a pipe, and reads to its end
        import select

        if not select.select([sys.stdin], [], [], patience)[0]:
            return None
    return os.fsdecode(sys.stdin.buffer.read())


def _show_caveats(caveats: list[Gap]) -> None:
    for caveat in caveats:
        from todo_lint.cli.reporting import show_caveat

        show_caveat(caveat)


def _report(findings: list[Finding], arguments: Arguments) -> int:
    """Print the findings, and return the exit status that they call for."""
    if findings or arguments.format == "json":
        from todo_lint.cli.reporting import show

        show(findings, arguments.format)
    return int(any(arguments.strict or finding.severity == "error" for finding in findings))
