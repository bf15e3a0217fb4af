"""The command line of `todo-lint`. A hook's own call, which has no flags, is read without this module."""

from __future__ import annotations

import argparse

from todo_lint.check.run import CHECKS
from todo_lint.cli.terminal import SHELLS
from todo_lint.formats.text import nearest
from todo_lint.repo.errors import UsageError

TYPE_CHECKING = False  # a hook with flags comes through here
if TYPE_CHECKING:
    from typing import NoReturn

COMMANDS = {
    "tree": "check the task tree, TODO.md",
    "changelog": "check the changelog, CHANGELOG.md",
    "phases": "check the phase plan, .claude/TODO.md",
    "push": "check what is being pushed (the pre-push hook)",
    "message": "check a commit message (the commit-msg hook)",
    "tests": "run the project's test command",
    "verify": "prove each new archive entry by running its commands",
    "explain": "describe a rule with examples, or list them all",
    "export": "print the three files as JSON",
    "schema": "print a published JSON Schema",
    "claude": "serve a Claude Code hook event from standard input",
    "statusline": "print one line of progress",
    "completion": "print a completion script for bash or zsh",
}
SCHEMAS = ("export", "findings", "settings", "tasks")

_USAGE = """todo-lint [tree|changelog|phases] [PATH] [--base REV | --no-history] [--fix] [--strict]
                 [--format text|json|github]
       todo-lint COMMAND ..."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(message, f"see `{self.prog} --help`")


class _PrintVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version  # slower to load than a whole check

        print(f"todo-lint {version('todo-lint')}")
        parser.exit()


def parse(words: list[str]) -> dict[str, object]:
    """Read the command line into the arguments that it gives, by name."""
    given = vars(build_parser().parse_args(_with_command(words)))
    command = given.get("command")
    for flag in ("base", "no_history", "fix"):
        commands = (None, *CHECKS, "verify") if flag == "base" else (None, *CHECKS)
        if given.get(flag) and command not in commands:
            raise UsageError(f"--{flag.replace('_', '-')} does not go with {command}", "leave it out")
    if "base" in given and (given.get("no_history") or not given["base"]):
        raise UsageError("--base needs a revision, and cannot go with --no-history", "give one of the two")
    return given


def build_parser() -> argparse.ArgumentParser:
    """Build the parser. Flags may stand before or after the command, so no default is ever written."""
    parser = _Parser(
        prog="todo-lint",
        usage=_USAGE,
        description="Check TODO.md, CHANGELOG.md and the phase plan, and the change made to them. "
        "With no command, all three are checked.",
        epilog="Exit status: 0 no error, 1 errors, 2 wrong usage or settings.",
        allow_abbrev=False,
        argument_default=argparse.SUPPRESS,
    )
    parser.add_argument("--version", action=_PrintVersion, nargs=0, help="print the version")
    _add_check_flags(parser)

    group = parser.add_subparsers(dest="command", metavar="COMMAND", title="commands", prog="todo-lint")
    commands = {
        name: group.add_parser(
            name, help=purpose, description=purpose, allow_abbrev=False, argument_default=argparse.SUPPRESS
        )
        for name, purpose in COMMANDS.items()
    }
    for name in CHECKS:
        _add_file(commands[name], "path", "another file to check; its companions are looked for beside it")
        _add_check_flags(commands[name])
    for name in ("push", "tests", "verify"):
        _add_optional(commands[name], "remote", "the remote's name, as git passes it")
        _add_optional(commands[name], "url", "the remote's address, as git passes it")
    _add_file(commands["message"], "file", "the file that holds the message")
    _add_base(commands["verify"])
    for name in ("push", "message", "verify"):
        _add_report_flags(commands[name])
    _add_optional(commands["explain"], "rule", "a code such as I7")
    commands["schema"].add_argument("name", choices=SCHEMAS)
    commands["completion"].add_argument("shell", choices=SHELLS)
    return parser


def _add_optional(parser: argparse.ArgumentParser, name: str, purpose: str) -> argparse.Action:
    return parser.add_argument(name, nargs="?", metavar=name.upper(), help=purpose)


def _add_file(parser: argparse.ArgumentParser, name: str, purpose: str) -> None:
    """Add an optional path, which the completion scripts complete as a file."""
    action = _add_optional(parser, name, purpose)
    vars(action)["complete"] = {"bash": "_shtab_compgen_files", "zsh": "_files"}


def _add_base(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--base", metavar="REV", help="compare with the merge base of REV")


def _add_check_flags(parser: argparse.ArgumentParser) -> None:
    _add_base(parser)
    parser.add_argument("--no-history", action="store_true", help="judge the files alone")
    parser.add_argument(
        "--fix", action="store_true", help="mend the working files where one result is plainly right"
    )
    _add_report_flags(parser)


def _add_report_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--strict", action="store_true", help="fail on warnings too")
    parser.add_argument("--format", choices=("text", "json", "github"), help="how to print the findings")


def _with_command(words: list[str]) -> list[str]:
    """Put the check that its name suggests before a PATH that has none."""
    for place, word in enumerate(words):
        if word.startswith("-") or words[place - 1 : place] in (["--base"], ["--format"]):
            continue
        if word in COMMANDS:
            break
        folder, _, name = f"/{word}".replace("\\", "/").lower().rpartition("/")
        guess = {"changelog.md": "changelog", "todo.md": "phases" if folder.endswith("/.claude") else "tree"}
        if name in guess:
            return [*words[:place], guess[name], *words[place:]]
        close = nearest(word, COMMANDS)
        hint = (
            f"did you mean {close[0]}?" if close else "name a check before a path, or see `todo-lint --help`"
        )
        raise UsageError(f"unknown command {word}", hint)
    return words
