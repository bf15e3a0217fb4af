"""I10, and the W rules that judge the commands of a `Done when`."""

from __future__ import annotations

from todo_lint.formats.command.judge import looks_like_check, refusal, weaknesses
from todo_lint.formats.markdown import code, code_spans, code_text
from todo_lint.formats.tree.model import DONE_WHEN
from todo_lint.rules import samples
from todo_lint.rules.rule import ERROR, WARNING, Example, Rule
from todo_lint.rules.task_tree import I3

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from todo_lint.formats.command.judge import Flaw
    from todo_lint.formats.tree.model import Task, Tree
    from todo_lint.repo.change import Change
    from todo_lint.rules.rule import Finding


def _checked_by(command: str) -> Example:
    return Example(samples.tree(samples.task("FEAT-001", done_when=f"a month exports; `{command}`")))


_GOOD = _checked_by("pytest tests/test_export.py")

I10 = Rule(
    "I10",
    ERROR,
    "A command is forbidden",
    "An agent runs these commands unattended, so they may only test. Refused are raised privileges (`sudo`), "
    "discarding uncommitted work (`git checkout`, `restore`, `stash`, `clean`, `reset --hard`), other "
    "destruction (`chmod -R`, `mkfs`, `dd`), publishing (`git push`, `npm publish`, `twine upload`, `docker "
    "push`, `mvn deploy`), code that is in no file (`eval`, `exec`, `sh -c`, `python -c`, `node -e`), "
    "running a download, reading credential files, and output sent outside the repository. A command may "
    "remove files and folders that it names inside the repository, as in `rm -rf build`, but not `.`, `*`, "
    "`.git`, a folder in a variable, or what `find` or `xargs` comes upon. Every part of a chain, pipe or "
    "substitution is judged, also behind `env`, `uv run` and the like. This is a safety net and not a "
    "sandbox: a script can still do anything.",
    bad=_checked_by("git checkout -- . && pytest tests/test_export.py"),
    good=_GOOD,
)
W1 = Rule(
    "W1",
    WARNING,
    "`Done when` only checks that text or files exist",
    "`grep`, `test`, `cat` and their like pass as soon as the words are there, whether or not the code "
    "works. One command that runs something is enough to end the warning.",
    bad=_checked_by("grep -q export_csv src/invoices.py"),
    good=_GOOD,
)
W2 = Rule(
    "W2",
    WARNING,
    "Tests are chosen by a name filter",
    "A filter such as `-k`, `-run`, `-t` or `--filter` may match nothing, or only old tests, and many "
    "runners call that a success. A file or a full test ID fails when it is missing.",
    bad=_checked_by("pytest -k export"),
    good=_GOOD,
)
W3 = Rule(
    "W3",
    WARNING,
    "A command is no known runner",
    "The program is not known to test, lint, type-check or build, so somebody should see what it does before "
    'an agent runs it. Name your own in the `runners` setting: `runners = ["just", "mise run"]`.',
    bad=_checked_by("./check-export"),
    good=_GOOD,
)
W4 = Rule(
    "W4",
    WARNING,
    "A test runner is piped into another command",
    "A pipe has the status of its last command, so failing tests go unnoticed unless `pipefail` is set. "
    "`todo-flow done` shortens the output itself.",
    bad=_checked_by("pytest tests/test_export.py | tail -3"),
    good=_GOOD,
)
W6 = Rule(
    "W6",
    WARNING,
    "A command may download and run code",
    "`npx -y`, `uvx`, `bunx`, `dlx`, `pip install` and `npm install` run whatever the registry serves that "
    "day. Put the tool in the project's lockfile and install it before the task. Installing exactly what a "
    "lockfile says, as `npm ci` does, is not reported.",
    bad=_checked_by("npx -y jest export.test.js"),
    good=_checked_by("npx --no-install jest export.test.js"),
)
W7 = Rule(
    "W7",
    WARNING,
    "A flag lets the command pass with no test run",
    "Under `--collect-only`, `--passWithNoTests`, `--no-run` or `-DskipTests`, success says nothing about "
    "the behaviour.",
    bad=_checked_by("pytest --collect-only tests/test_export.py"),
    good=_GOOD,
)
W12 = Rule(
    "W12",
    WARNING,
    "A test command is quoted in the criteria, and is not run",
    "Where commands follow the criteria, only they are run. A test, lint or build command in the words "
    "before them reads as a check and proves nothing. List it with the commands, or escape its backticks if "
    "it is only mentioned.",
    bad=Example(
        samples.tree(samples.task("FEAT-001", done_when="`pytest tests/test_export.py` passes; `ruff check`"))
    ),
    good=Example(
        samples.tree(samples.task("FEAT-001", done_when="`export()` writes a month; `pytest tests/export`"))
    ),
)
_RULES = {rule.code: rule for rule in (I3, I10, W1, W2, W3, W4, W6, W7)}


def check(change: Change) -> Iterator[Finding]:
    tree, settings = change.after.tree, change.settings
    for task in change.tasks_in_focus:
        for command, flaw in _flaws(task, settings.runners):
            line, column = _place(tree, task, command)
            message = f"{task.id}: {flaw.message}"
            yield _RULES[flaw.code].at(settings.tree, line, message, flaw.hint, column=column, span=task.span)
        for quoted in _idle_checks(task, settings.runners):
            line, column = _place(tree, task, quoted)
            message = f"{task.id}: {code(quoted):.80} is part of the criteria, and is not run"
            hint = "to run it, list it with the commands behind the `;`; if not, escape its backticks"
            yield W12.at(settings.tree, line, message, hint, column=column, span=task.span)


def _idle_checks(task: Task, runners: Sequence[str]) -> list[str]:
    criteria = task.typed.get("criteria", "")
    quoted = dict.fromkeys(code_text(criteria[start:stop]) for start, stop in code_spans(criteria))
    run = {*task.commands, task.regression, *(task.regression or "").split(" && ")}
    return [text for text in quoted if text not in run and looks_like_check(text, runners)]


def _flaws(task: Task, runners: Sequence[str]) -> list[tuple[str, Flaw]]:
    commands = list(dict.fromkeys(filter(None, (*task.commands, task.regression))))
    errors = [(command, flaw) for command in commands if (flaw := refusal(command))]
    return errors + [(commands[index], flaw) for index, flaw in weaknesses(commands, runners)]


def _place(tree: Tree, task: Task, command: str) -> tuple[int, int]:
    """Where the command stands; the start of the field if a formatter has wrapped it."""
    first, last = task.lines_of(DONE_WHEN)
    for number in range(first, last + 1):
        if (at := tree.lines[number - 1].find(f"`{command}`")) >= 0:
            return number, at + 2
    return task.place(DONE_WHEN)
